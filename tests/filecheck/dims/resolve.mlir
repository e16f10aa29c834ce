// RUN: anyshape-opt %s --resolve-shaped-type-result-dims | filecheck %s
// RUN: anyshape-opt %s --resolve-ranked-shaped-type-result-dims | filecheck %s

// CHECK-DAG: #[[$PRODUCT:.*]] = affine_map<()[s0, s1] -> ((s0 * s1) * 3)>
// CHECK-DAG: #[[$PADDED:.*]] = affine_map<()[s0, s1] -> (s0 + s1 + 2)>
// CHECK-DAG: #[[$JOINED:.*]] = affine_map<()[s0] -> (s0 * 2 + 5)>

// CHECK-LABEL: @collapse
// CHECK: %[[A:.*]] = tensor.dim %arg0, %c0
// CHECK: %[[B:.*]] = tensor.dim %arg0, %c2
// CHECK: affine.apply #[[$PRODUCT]]()[%[[A]], %[[B]]]
func.func @collapse(%t: tensor<?x3x?xf32>) -> index {
  %c0 = arith.constant 0 : index
  %flat = tensor.collapse_shape %t [[0, 1, 2]] : tensor<?x3x?xf32> into tensor<?xf32>
  %size = tensor.dim %flat, %c0 : tensor<?xf32>
  return %size : index
}

// CHECK-LABEL: @pad
// CHECK: %dim = tensor.dim %arg0, %c0
// CHECK: affine.apply #[[$PADDED]]()[%dim, %arg1]
func.func @pad(%t: tensor<?xf32>, %n: index, %x: f32) -> index {
  %c0 = arith.constant 0 : index
  %padded = tensor.pad %t low[%n] high[2] {
  ^bb0(%i: index):
    tensor.yield %x : f32
  } : tensor<?xf32> to tensor<?xf32>
  %size = tensor.dim %padded, %c0 : tensor<?xf32>
  return %size : index
}

// CHECK-LABEL: @concat
// CHECK: %dim = tensor.dim %arg0, %c0
// CHECK: %[[ROWS:.*]] = affine.apply #[[$JOINED]]()[%dim]
// CHECK: return %[[ROWS]], %c8
func.func @concat(%a: tensor<?x?xf32>, %b: tensor<5x8xf32>) -> (index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %all = tensor.concat dim(0) %a, %b, %a : (tensor<?x?xf32>, tensor<5x8xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
  %rows = tensor.dim %all, %c0 : tensor<?x?xf32>
  %columns = tensor.dim %all, %c1 : tensor<?x?xf32>
  return %rows, %columns : index, index
}

// CHECK-LABEL: @expand
// CHECK-NEXT: return %arg2, %arg2
func.func @expand(%t: tensor<?xf32>, %m: memref<?xf32>, %n: index) -> (index, index) {
  %c1 = arith.constant 1 : index
  %a = tensor.expand_shape %t [[0, 1]] output_shape [2, %n] : tensor<?xf32> into tensor<2x?xf32>
  %b = memref.expand_shape %m [[0, 1]] output_shape [2, %n] : memref<?xf32> into memref<2x?xf32>
  %p = tensor.dim %a, %c1 : tensor<2x?xf32>
  %q = memref.dim %b, %c1 : memref<2x?xf32>
  return %p, %q : index, index
}

// CHECK-LABEL: @chain_of_ops
// CHECK-NEXT: arith.constant 1
// CHECK-NEXT: %dim = tensor.dim %arg1, %c1
// CHECK-NEXT: return %dim
func.func @chain_of_ops(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>, %c: tensor<?x?xf32>) -> index {
  %c1 = arith.constant 1 : index
  %product = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x?xf32>) outs(%c : tensor<?x?xf32>) -> tensor<?x?xf32>
  %negated = arith.negf %product : tensor<?x?xf32>
  %size = tensor.dim %negated, %c1 : tensor<?x?xf32>
  return %size : index
}

// The loops need not reach all of an init that is indexed by a sum.
// CHECK-LABEL: @init_larger_than_the_loops
// CHECK: %dim = tensor.dim %arg1, %c0
// CHECK-NEXT: return %dim
func.func @init_larger_than_the_loops(%a: tensor<?x?xf32>, %init: tensor<?xf32>) -> index {
  %c0 = arith.constant 0 : index
  %sums = linalg.generic {
    indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i + j)>],
    iterator_types = ["reduction", "reduction"]
  } ins(%a : tensor<?x?xf32>) outs(%init : tensor<?xf32>) {
  ^bb0(%x: f32, %old: f32):
    %new = arith.addf %x, %old : f32
    linalg.yield %new : f32
  } -> tensor<?xf32>
  %size = tensor.dim %sums, %c0 : tensor<?xf32>
  return %size : index
}

// CHECK-LABEL: @shared_output
// CHECK: scf.forall
// CHECK-NEXT: tensor.dim %arg0, %c0
func.func @shared_output(%t: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %r = scf.forall (%i) in (1) shared_outs(%o = %t) -> tensor<?xf32> {
    %n = tensor.dim %o, %c0 : tensor<?xf32>
    %part = tensor.empty(%n) : tensor<?xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %o[0] [%n] [1] : tensor<?xf32> into tensor<?xf32>
    }
  }
  return %r : tensor<?xf32>
}

// CHECK-LABEL: @loop_that_grows
// CHECK: iter_args(%[[HELD:.*]] = %arg0, %{{.*}} = %c0)
// CHECK-NEXT: tensor.dim %[[HELD]], %c0
func.func @loop_that_grows(%t: tensor<?xf32>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%held = %t, %last = %c0) -> (tensor<?xf32>, index) {
    %size = tensor.dim %held, %c0 : tensor<?xf32>
    %twice = tensor.concat dim(0) %held, %held : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    scf.yield %twice, %size : tensor<?xf32>, index
  }
  return %r#1 : index
}

// CHECK-LABEL: @axis_chosen_at_run_time
// CHECK: tensor.dim %collapsed, %arg1
func.func @axis_chosen_at_run_time(%t: tensor<?x?x?xf32>, %axis: index) -> index {
  %flat = tensor.collapse_shape %t [[0, 1], [2]] : tensor<?x?x?xf32> into tensor<?x?xf32>
  %size = tensor.dim %flat, %axis : tensor<?x?xf32>
  return %size : index
}
