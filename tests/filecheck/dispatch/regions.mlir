// RUN: anyshape-opt %s --iree-dispatch-creation-form-dispatch-regions | filecheck %s

!T = tensor<?x32xf32>

// CHECK-LABEL: func.func @product_and_epilogue
// CHECK: %[[ROWS:.+]] = tensor.dim %arg0
// CHECK: flow.dispatch.region -> (tensor<?x32xf32>{%[[ROWS]]})
// CHECK: linalg.fill
// CHECK: linalg.matmul
// CHECK-NOT: flow.
// CHECK: linalg.tanh
// CHECK-NEXT: flow.return
// CHECK-NOT: flow.dispatch.region
func.func @product_and_epilogue(%x: !T, %w: tensor<32x32xf32>) -> !T {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %x, %c0 : !T
  %empty = tensor.empty(%rows) : !T
  %0 = linalg.fill ins(%zero : f32) outs(%empty : !T) -> !T
  %1 = linalg.matmul ins(%x, %w : !T, tensor<32x32xf32>) outs(%0 : !T) -> !T
  %2 = linalg.tanh ins(%1 : !T) outs(%empty : !T) -> !T
  return %2 : !T
}

// Every tile of the product reads all of its right factor.
// CHECK-LABEL: func.func @right_factor
// CHECK: flow.dispatch.region
// CHECK: linalg.exp
// CHECK-NEXT: flow.return
// CHECK: flow.dispatch.region
// CHECK: linalg.matmul
func.func @right_factor(%x: tensor<?x?xf32>, %w: !T, %sums: !T) -> !T {
  %0 = linalg.exp ins(%w : !T) outs(%w : !T) -> !T
  %1 = linalg.matmul ins(%x, %0 : tensor<?x?xf32>, !T) outs(%sums : !T) -> !T
  return %1 : !T
}

// CHECK-LABEL: func.func @host_reads_in_between
// CHECK: linalg.exp
// CHECK-NEXT: flow.return
// CHECK: tensor.extract
// CHECK: flow.dispatch.region
// CHECK: linalg.tanh
func.func @host_reads_in_between(%x: tensor<8xf32>) -> (f32, tensor<8xf32>) {
  %c0 = arith.constant 0 : index
  %0 = linalg.exp ins(%x : tensor<8xf32>) outs(%x : tensor<8xf32>) -> tensor<8xf32>
  %1 = tensor.extract %0[%c0] : tensor<8xf32>
  %2 = linalg.tanh ins(%0 : tensor<8xf32>) outs(%x : tensor<8xf32>) -> tensor<8xf32>
  return %1, %2 : f32, tensor<8xf32>
}

// CHECK-LABEL: func.func @already_a_dispatch
// CHECK: flow.dispatch.region
// CHECK-NOT: flow.dispatch.region
// CHECK: return
func.func @already_a_dispatch(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = flow.dispatch.region -> (tensor<8xf32>) {
    %1 = linalg.exp ins(%x : tensor<8xf32>) outs(%x : tensor<8xf32>) -> tensor<8xf32>
    flow.return %1 : tensor<8xf32>
  }
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: func.func @buffers
// CHECK-NOT: flow.dispatch.region
func.func @buffers(%x: memref<?xf32>, %y: memref<?xf32>) {
  linalg.exp ins(%x : memref<?xf32>) outs(%y : memref<?xf32>)
  return
}
