// RUN: anyshape-opt %s --canonicalize | filecheck %s

// CHECK-LABEL: @everything
// CHECK-NEXT: return %arg0, %arg0
func.func @everything(%t: tensor<2x3xf32>, %u: tensor<2x3xf32>) -> (tensor<2x3xf32>, tensor<2x3xf32>) {
  %a = tensor.extract_slice %t[0, 0] [2, 3] [1, 1] : tensor<2x3xf32> to tensor<2x3xf32>
  %b = tensor.insert_slice %t into %u[0, 0] [2, 3] [1, 1] : tensor<2x3xf32> into tensor<2x3xf32>
  return %a, %b : tensor<2x3xf32>, tensor<2x3xf32>
}

// CHECK-LABEL: @everything_but_rearranged
// CHECK-NEXT: tensor.extract_slice %arg0[0, 2] [1, 3] [1, -1]
// CHECK-NEXT: tensor.extract_slice %arg0[0, 0] [1, 3] [1, 1]
func.func @everything_but_rearranged(%t: tensor<1x3xf32>) -> (tensor<1x3xf32>, tensor<3xf32>) {
  %reversed = tensor.extract_slice %t[0, 2] [1, 3] [1, -1] : tensor<1x3xf32> to tensor<1x3xf32>
  %row = tensor.extract_slice %t[0, 0] [1, 3] [1, 1] : tensor<1x3xf32> to tensor<3xf32>
  return %reversed, %row : tensor<1x3xf32>, tensor<3xf32>
}

// CHECK-LABEL: @same_box
// CHECK-NEXT: %inserted_slice = tensor.insert_slice %arg2 into %arg0[%arg3] [2] [3]
// CHECK-NEXT: return %arg1, %arg0, %inserted_slice
func.func @same_box(%t: tensor<?xf32>, %a: tensor<2xf32>, %b: tensor<2xf32>, %i: index) -> (tensor<2xf32>, tensor<?xf32>, tensor<?xf32>) {
  %with_a = tensor.insert_slice %a into %t[%i] [2] [3] : tensor<2xf32> into tensor<?xf32>
  %read_back = tensor.extract_slice %with_a[%i] [2] [3] : tensor<?xf32> to tensor<2xf32>
  %old = tensor.extract_slice %t[%i] [2] [3] : tensor<?xf32> to tensor<2xf32>
  %put_back = tensor.insert_slice %old into %t[%i] [2] [3] : tensor<2xf32> into tensor<?xf32>
  %with_b = tensor.insert_slice %b into %with_a[%i] [2] [3] : tensor<2xf32> into tensor<?xf32>
  return %read_back, %put_back, %with_b : tensor<2xf32>, tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @other_box
// CHECK-NEXT: %inserted_slice = tensor.insert_slice
// CHECK-NEXT: tensor.extract_slice %inserted_slice
// CHECK-NEXT: %[[OLD:.*]] = tensor.extract_slice %arg0
// CHECK-NEXT: tensor.insert_slice %[[OLD]] into %arg0
// CHECK-NEXT: tensor.insert_slice %arg2 into %inserted_slice
func.func @other_box(%t: tensor<?xf32>, %a: tensor<2xf32>, %b: tensor<2xf32>, %i: index) -> (tensor<2xf32>, tensor<?xf32>, tensor<?xf32>) {
  %with_a = tensor.insert_slice %a into %t[%i] [2] [3] : tensor<2xf32> into tensor<?xf32>
  %read = tensor.extract_slice %with_a[%i] [2] [1] : tensor<?xf32> to tensor<2xf32>
  %old = tensor.extract_slice %t[0] [2] [3] : tensor<?xf32> to tensor<2xf32>
  %moved = tensor.insert_slice %old into %t[%i] [2] [3] : tensor<2xf32> into tensor<?xf32>
  %with_b = tensor.insert_slice %b into %with_a[1] [2] [3] : tensor<2xf32> into tensor<?xf32>
  return %read, %moved, %with_b : tensor<2xf32>, tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @empty_box
// CHECK-NEXT: return %arg0
func.func @empty_box(%t: tensor<?x4xf32>, %nothing: tensor<0x4xf32>, %i: index) -> tensor<?x4xf32> {
  %r = tensor.insert_slice %nothing into %t[%i, 0] [0, 4] [1, 1] : tensor<0x4xf32> into tensor<?x4xf32>
  return %r : tensor<?x4xf32>
}

// The axis that is left out is the last one, although the first turns out to have size 1 too.
// CHECK-LABEL: @constant_box
// CHECK-NEXT: tensor.extract_slice %arg0[1, 0, 0] [1, %arg1, 1] [1, 1, 1] : tensor<?x?x?xf32> to tensor<1x?xf32>
// CHECK-NEXT: tensor.cast
func.func @constant_box(%t: tensor<?x?x?xf32>, %n: index) -> tensor<?x?xf32> {
  %c1 = arith.constant 1 : index
  %r = tensor.extract_slice %t[%c1, 0, 0] [%c1, %n, 1] [%c1, 1, 1] : tensor<?x?x?xf32> to tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

// CHECK-LABEL: @constant_box_of_a_thread
// CHECK: %cast = tensor.cast %arg1 : tensor<?xf32> to tensor<2xf32>
// CHECK-NEXT: scf.forall.in_parallel
// CHECK-NEXT: tensor.parallel_insert_slice %cast into %{{.*}} [2] [4]
func.func @constant_box_of_a_thread(%t: tensor<8xf32>, %part: tensor<?xf32>) -> tensor<8xf32> {
  %c2 = arith.constant 2 : index
  %r = scf.forall (%i) in (4) shared_outs(%o = %t) -> tensor<8xf32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %o[%i] [%c2] [4] : tensor<?xf32> into tensor<8xf32>
    }
  }
  return %r : tensor<8xf32>
}

// Code that never runs may be out of bounds, and must still verify.
// CHECK-LABEL: @literals_would_not_verify
// CHECK: tensor.extract_slice %arg0[%c9] [1] [1]
// CHECK: tensor.extract_slice %arg0[0] [%c-1] [1]
// CHECK: tensor.extract_slice %cast[9] [1] [1]
func.func @literals_would_not_verify(%t: tensor<4xf32>) -> (tensor<1xf32>, tensor<?xf32>, tensor<1xf32>) {
  %far = arith.constant 9 : index
  %negative = arith.constant -1 : index
  %open = tensor.cast %t : tensor<4xf32> to tensor<?xf32>
  %a = tensor.extract_slice %t[%far] [1] [1] : tensor<4xf32> to tensor<1xf32>
  %b = tensor.extract_slice %t[0] [%negative] [1] : tensor<4xf32> to tensor<?xf32>
  %c = tensor.extract_slice %open[9] [1] [1] : tensor<?xf32> to tensor<1xf32>
  return %a, %b, %c : tensor<1xf32>, tensor<?xf32>, tensor<1xf32>
}

// CHECK-LABEL: @casts_that_forget
// CHECK-NEXT: tensor.extract_slice %arg0[1] [%arg2] [1] : tensor<8xf32> to tensor<?xf32>
// CHECK-NEXT: tensor.insert_slice %arg1 into %arg0[1] [3] [1] : tensor<3xf32> into tensor<8xf32>
// CHECK-NEXT: tensor.cast
// CHECK-NEXT: return
func.func @casts_that_forget(%t: tensor<8xf32>, %part: tensor<3xf32>, %n: index) -> (tensor<?xf32>, tensor<?xf32>) {
  %open = tensor.cast %t : tensor<8xf32> to tensor<?xf32>
  %open_part = tensor.cast %part : tensor<3xf32> to tensor<?xf32>
  %a = tensor.extract_slice %open[1] [%n] [1] : tensor<?xf32> to tensor<?xf32>
  %b = tensor.insert_slice %open_part into %open[1] [%n] [1] : tensor<?xf32> into tensor<?xf32>
  return %a, %b : tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @cast_that_assumes
// CHECK: tensor.extract_slice %cast
func.func @cast_that_assumes(%t: tensor<?xf32>) -> tensor<2xf32> {
  %eight = tensor.cast %t : tensor<?xf32> to tensor<8xf32>
  %r = tensor.extract_slice %eight[1] [2] [1] : tensor<8xf32> to tensor<2xf32>
  return %r : tensor<2xf32>
}

// CHECK-LABEL: @assumed_size_stays_in_its_branch
// CHECK-NEXT: tensor.extract_slice %arg0[0] [%arg1] [1]
// CHECK-NEXT: scf.if
// CHECK-NEXT: tensor.extract_slice %arg0[0] [4] [1]
func.func private @use(tensor<4xf32>)
func.func @assumed_size_stays_in_its_branch(%t: tensor<?xf32>, %n: index, %is_four: i1) -> tensor<?xf32> {
  %head = tensor.extract_slice %t[0] [%n] [1] : tensor<?xf32> to tensor<?xf32>
  scf.if %is_four {
    %four = tensor.cast %head : tensor<?xf32> to tensor<4xf32>
    func.call @use(%four) : (tensor<4xf32>) -> ()
  }
  return %head : tensor<?xf32>
}
