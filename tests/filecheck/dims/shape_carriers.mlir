// RUN: anyshape-opt %s --iree-fold-dim-over-shape-carrying-op | filecheck %s

// CHECK-LABEL: @every_carrier
// CHECK-NOT: dim
// CHECK: return %arg1, %arg2, %arg3, %arg2, %arg3
func.func @every_carrier(%t: tensor<?xf32>, %p: index, %q: index, %r: index) -> (index, index, index, index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %tied = flow.tensor.tie_shape %t : tensor<?xf32>{%p}
  %square = flow.tensor.reshape %tied : tensor<?xf32>{%p} -> tensor<?x?xf32>{%q, %r}
  %both:2 = flow.dispatch.region -> (tensor<?xf32>{%p}, tensor<?x?xf32>{%q, %r}) {
    flow.return %tied, %square : tensor<?xf32>, tensor<?x?xf32>
  }
  %scratch = memref.alloca(%q) : memref<2x?xf32>
  %blank = flow.tensor.empty : tensor<?xf32>{%r}
  %a = tensor.dim %tied, %c0 : tensor<?xf32>
  %b = tensor.dim %square, %c0 : tensor<?x?xf32>
  %c = tensor.dim %both#1, %c1 : tensor<?x?xf32>
  %d = memref.dim %scratch, %c1 : memref<2x?xf32>
  %e = tensor.dim %blank, %c0 : tensor<?xf32>
  return %a, %b, %c, %d, %e : index, index, index, index, index
}

// CHECK-LABEL: @nothing_carries_these
// CHECK: tensor.dim %arg0, %c0
// CHECK: tensor.dim %{{.*}}, %arg2
// CHECK: tensor.dim %{{.*}}, %c0
func.func @nothing_carries_these(%t: tensor<?xf32>, %n: index, %axis: index) -> (index, index, index) {
  %c0 = arith.constant 0 : index
  %tied = flow.tensor.tie_shape %t : tensor<?xf32>{%n}
  %hidden = flow.tensor.dynamic_constant dense<1.0> : tensor<3xf32> -> tensor<?xf32>
  %a = tensor.dim %t, %c0 : tensor<?xf32>
  %b = tensor.dim %tied, %axis : tensor<?xf32>
  %c = tensor.dim %hidden, %c0 : tensor<?xf32>
  return %a, %b, %c : index, index, index
}
