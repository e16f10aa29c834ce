// RUN: anyshape-opt %s --canonicalize | filecheck %s

// CHECK-LABEL: @static_axis
// CHECK: %c7 = arith.constant 7
// CHECK: %dim = tensor.dim %arg0, %c0
// CHECK: return %c7, %dim
func.func @static_axis(%t: tensor<?x7xf32>) -> (index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %known = tensor.dim %t, %c1 : tensor<?x7xf32>
  %open = tensor.dim %t, %c0 : tensor<?x7xf32>
  return %known, %open : index, index
}

// CHECK-LABEL: @axis_that_is_not_there
// CHECK: tensor.dim %{{.*}}, %c-1
// CHECK: tensor.dim %{{.*}}, %c2
func.func @axis_that_is_not_there(%n: index) -> (index, index) {
  %below = arith.constant -1 : index
  %above = arith.constant 2 : index
  %t = tensor.empty(%n) : tensor<?x7xf32>
  %a = tensor.dim %t, %below : tensor<?x7xf32>
  %b = tensor.dim %t, %above : tensor<?x7xf32>
  return %a, %b : index, index
}

// CHECK-LABEL: @carried
// CHECK-NEXT: return %arg2, %arg3, %arg2, %arg3
func.func @carried(%t: tensor<?x?x?xf32>, %m: memref<9x9x9xf32>, %p: index, %q: index) -> (index, index, index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %empty = tensor.empty(%p) : tensor<3x?xf32>
  %slice = tensor.extract_slice %t[0, 0, 0] [%p, 1, %q] [1, 1, 1] : tensor<?x?x?xf32> to tensor<?x?xf32>
  %buffer = memref.alloc(%p) : memref<?xf32>
  %view = memref.subview %m[0, 0, 0] [1, %p, %q] [1, 1, 1] : memref<9x9x9xf32> to memref<?x?xf32, strided<[9, 1]>>
  %a = tensor.dim %empty, %c1 : tensor<3x?xf32>
  %b = tensor.dim %slice, %c1 : tensor<?x?xf32>
  %c = memref.dim %buffer, %c0 : memref<?xf32>
  %d = memref.dim %view, %c1 : memref<?x?xf32, strided<[9, 1]>>
  return %a, %b, %c, %d : index, index, index, index
}

// CHECK-LABEL: @through_casts
// CHECK-NEXT: tensor.dim %arg0, %arg2 : tensor<*xf32>
// CHECK-NEXT: memref.dim %arg1, %arg2 : memref<?x3xf32>
// CHECK-NEXT: return
func.func @through_casts(%t: tensor<*xf32>, %m: memref<?x3xf32>, %axis: index) -> (index, index) {
  %ranked = tensor.cast %t : tensor<*xf32> to tensor<?x?xf32>
  %unranked = memref.cast %m : memref<?x3xf32> to memref<*xf32>
  %a = tensor.dim %ranked, %axis : tensor<?x?xf32>
  %b = memref.dim %unranked, %axis : memref<*xf32>
  return %a, %b : index, index
}

// A dim of a tensor without axes would not verify.
// CHECK-LABEL: @cast_of_rank_zero
// CHECK: tensor.dim %cast
func.func @cast_of_rank_zero(%t: tensor<f32>, %axis: index) -> index {
  %unranked = tensor.cast %t : tensor<f32> to tensor<*xf32>
  %size = tensor.dim %unranked, %axis : tensor<*xf32>
  return %size : index
}

// CHECK-LABEL: @through_updates
// CHECK-NEXT: tensor.dim %arg0, %arg3
// CHECK-NEXT: return
func.func @through_updates(%t: tensor<?xf32>, %part: tensor<2xf32>, %x: f32, %axis: index) -> index {
  %filled = linalg.fill ins(%x : f32) outs(%t : tensor<?xf32>) -> tensor<?xf32>
  %patched = tensor.insert_slice %part into %filled[1] [2] [1] : tensor<2xf32> into tensor<?xf32>
  %size = tensor.dim %patched, %axis : tensor<?xf32>
  return %size : index
}

// CHECK-LABEL: @of_reshape
// CHECK-NEXT: %extracted = tensor.extract %arg1[%arg2]
// CHECK-NEXT: arith.index_cast %extracted : i16 to index
func.func @of_reshape(%t: tensor<?xf32>, %shape: tensor<2xi16>, %axis: index) -> index {
  %r = tensor.reshape %t(%shape) : (tensor<?xf32>, tensor<2xi16>) -> tensor<?x?xf32>
  %size = tensor.dim %r, %axis : tensor<?x?xf32>
  return %size : index
}

// CHECK-LABEL: @shape_is_read_before_it_changes
// CHECK: %[[SIZE:.*]] = memref.load %arg1[%c1]
// CHECK-NEXT: memref.store
// CHECK-NEXT: return %[[SIZE]]
func.func @shape_is_read_before_it_changes(%m: memref<?xf32>, %shape: memref<2xindex>) -> index {
  %c1 = arith.constant 1 : index
  %r = memref.reshape %m(%shape) : (memref<?xf32>, memref<2xindex>) -> memref<?x?xf32>
  memref.store %c1, %shape[%c1] : memref<2xindex>
  %size = memref.dim %r, %c1 : memref<?x?xf32>
  return %size : index
}

// CHECK-LABEL: @axis_comes_after_the_reshape
// CHECK-NOT: memref.load
// CHECK: memref.dim
func.func @axis_comes_after_the_reshape(%m: memref<?xf32>, %shape: memref<2xindex>, %i: index) -> index {
  %r = memref.reshape %m(%shape) : (memref<?xf32>, memref<2xindex>) -> memref<?x?xf32>
  %axis = arith.muli %i, %i : index
  %size = memref.dim %r, %axis : memref<?x?xf32>
  return %size : index
}

// The axis may be out of range wherever the branch is not taken.
// CHECK-LABEL: @guarded_axis
// CHECK-NOT: memref.load
// CHECK: scf.if
// CHECK-NEXT: memref.dim
func.func @guarded_axis(%m: memref<?xf32>, %shape: memref<?xindex>, %axis: index, %valid: i1) -> index {
  %r = memref.reshape %m(%shape) : (memref<?xf32>, memref<?xindex>) -> memref<*xf32>
  %size = scf.if %valid -> index {
    %d = memref.dim %r, %axis : memref<*xf32>
    scf.yield %d : index
  } else {
    scf.yield %axis : index
  }
  return %size : index
}

// CHECK-LABEL: @no_arithmetic_is_added
// CHECK: tensor.dim %collapsed
func.func @no_arithmetic_is_added(%t: tensor<?x3xf32>) -> index {
  %c0 = arith.constant 0 : index
  %flat = tensor.collapse_shape %t [[0, 1]] : tensor<?x3xf32> into tensor<?xf32>
  %size = tensor.dim %flat, %c0 : tensor<?xf32>
  return %size : index
}
