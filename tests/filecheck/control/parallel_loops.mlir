// RUN: anyshape-opt %s --split-input-file --allow-unregistered-dialect --canonicalize | filecheck %s

func.func @trivial_dimensions(%n: index) {
  %c4 = arith.constant 4 : index
  scf.forall (%i, %j, %k) = (3, 0, 0) to (5, %n, %c4) step (2, 1, 1) {
    "test.a"(%i, %j, %k) : (index, index, index) -> ()
  }
  scf.forall (%i, %j) in (%n, 0) {
    "test.never"() : () -> ()
  }
  return
}
// CHECK-LABEL: @trivial_dimensions(
// CHECK:      scf.forall (%arg1, %arg2) in (%arg0, 4) {
// CHECK-NEXT:   "test.a"(%c3, %arg1, %arg2) : (index, index, index) -> ()
// CHECK-NEXT: }
// CHECK-NEXT: return

// -----

func.func @mapped_dimensions_stay() {
  scf.forall (%i) = (3) to (4) step (1) {
    "test.a"(%i) : (index) -> ()
  } {mapping = [#gpu.thread<x>]}
  return
}
// CHECK-LABEL: @mapped_dimensions_stay(
// CHECK:      scf.forall (%arg0) = (3) to (4) step (1) {
// CHECK-NEXT:   "test.a"(%c3) : (index) -> ()
// CHECK-NEXT: } {mapping = [#gpu.thread<x>]}
// CHECK-NEXT: return

// -----

func.func @one_iteration_writes_in_order(%t: tensor<8xf32>, %part: tensor<2xf32>) -> tensor<8xf32> {
  %0 = scf.forall (%i) in (1) shared_outs(%out = %t) -> tensor<8xf32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%i] [2] [1] : tensor<2xf32> into tensor<8xf32>
      tensor.parallel_insert_slice %part into %out[5] [2] [1] : tensor<2xf32> into tensor<8xf32>
    }
  }
  return %0 : tensor<8xf32>
}
// CHECK-LABEL: @one_iteration_writes_in_order(
// CHECK-NEXT: %inserted_slice = tensor.insert_slice %arg1 into %arg0[0] [2] [1] : tensor<2xf32> into tensor<8xf32>
// CHECK-NEXT: %inserted_slice_0 = tensor.insert_slice %arg1 into %inserted_slice[5] [2] [1] : tensor<2xf32> into tensor<8xf32>
// CHECK-NEXT: return %inserted_slice_0 :

// -----

func.func @shared_outputs(%t: tensor<8xf32>, %u: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
  %0:3 = scf.forall (%i) in (8) shared_outs(%read = %u, %unused = %t, %out = %t)
      -> (tensor<8xf32>, tensor<8xf32>, tensor<8xf32>) {
    %part = tensor.extract_slice %read[%i] [1] [1] : tensor<8xf32> to tensor<1xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %unused[%i] [1] [1] : tensor<1xf32> into tensor<8xf32>
      tensor.parallel_insert_slice %part into %out[%i] [1] [1] : tensor<1xf32> into tensor<8xf32>
    }
  }
  return %0#0, %0#2 : tensor<8xf32>, tensor<8xf32>
}
// CHECK-LABEL: @shared_outputs(
// CHECK-NEXT: %0 = scf.forall (%arg2) in (8) shared_outs(%arg3 = %arg0) -> (tensor<8xf32>) {
// CHECK-NEXT:   %extracted_slice = tensor.extract_slice %arg1[%arg2] [1] [1] : tensor<8xf32> to tensor<1xf32>
// CHECK-NEXT:   scf.forall.in_parallel {
// CHECK-NEXT:     tensor.parallel_insert_slice %extracted_slice into %arg3[%arg2] [1] [1] : tensor<1xf32> into tensor<8xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
// CHECK-NEXT: return %arg1, %0 :

// -----

func.func @cast_of_shared_output(%t: tensor<8xf32>, %part: tensor<1xf32>) -> tensor<?xf32> {
  %cast = tensor.cast %t : tensor<8xf32> to tensor<?xf32>
  %0 = scf.forall (%i) in (4) shared_outs(%out = %cast) -> tensor<?xf32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%i] [1] [1] : tensor<1xf32> into tensor<?xf32>
    }
  }
  return %0 : tensor<?xf32>
}
// CHECK-LABEL: @cast_of_shared_output(
// CHECK-NEXT: %0 = scf.forall (%arg2) in (4) shared_outs(%arg3 = %arg0) -> (tensor<8xf32>) {
// CHECK-NEXT:   scf.forall.in_parallel {
// CHECK-NEXT:     tensor.parallel_insert_slice %arg1 into %arg3[%arg2] [1] [1] : tensor<1xf32> into tensor<8xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }
// CHECK-NEXT: %cast = tensor.cast %0 : tensor<8xf32> to tensor<?xf32>
// CHECK-NEXT: return %cast :

// -----

func.func @dim_of_forall(%s: tensor<?xf32>, %t: tensor<?xf32>, %part: tensor<1xf32>) -> index {
  %c0 = arith.constant 0 : index
  %0:2 = scf.forall (%i) in (4) shared_outs(%a = %s, %b = %t) -> (tensor<?xf32>, tensor<?xf32>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %a[%i] [1] [1] : tensor<1xf32> into tensor<?xf32>
      tensor.parallel_insert_slice %part into %b[%i] [1] [1] : tensor<1xf32> into tensor<?xf32>
    }
  }
  %size = tensor.dim %0#1, %c0 : tensor<?xf32>
  return %size : index
}
// CHECK-LABEL: @dim_of_forall(
// CHECK:      %dim = tensor.dim %arg1, %c0 : tensor<?xf32>
// CHECK-NEXT: return %dim :

// -----

func.func @one_reduction_step(%x: index) -> index {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %0 = scf.parallel (%i) = (%c2) to (%c3) step (%c2) init (%x) -> index {
    scf.reduce(%i : index) {
    ^bb0(%a: index, %b: index):
      %product = arith.muli %a, %b : index
      scf.reduce.return %product : index
    }
  }
  return %0 : index
}
// CHECK-LABEL: @one_reduction_step(
// CHECK:      %0 = arith.muli %arg0, %c2 : index
// CHECK-NEXT: return %0 :

// -----

// The innermost bound depends on a loop around it.
func.func @nested_parallel(%m: index, %n: index) {
  %c1 = arith.constant 1 : index
  scf.parallel (%i) = (%c1) to (%m) step (%c1) {
    scf.parallel (%j) = (%c1) to (%n) step (%c1) {
      scf.parallel (%k) = (%c1) to (%j) step (%c1) {
        "test.a"(%i, %j, %k) : (index, index, index) -> ()
      }
    }
  }
  return
}
// CHECK-LABEL: @nested_parallel(
// CHECK:      scf.parallel (%arg2, %arg3) = (%c1, %c1) to (%arg0, %arg1) step (%c1, %c1) {
// CHECK-NEXT:   scf.parallel (%arg4) = (%c1) to (%arg3) step (%c1) {
// CHECK-NEXT:     "test.a"(%arg2, %arg3, %arg4) : (index, index, index) -> ()
// CHECK-NEXT:     scf.reduce
// CHECK-NEXT:   }
// CHECK-NEXT:   scf.reduce
// CHECK-NEXT: }
// CHECK-NEXT: return
