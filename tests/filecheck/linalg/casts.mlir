// RUN: anyshape-opt %s --canonicalize | filecheck %s

// CHECK-LABEL: @sizes_spread_along_loops
// CHECK-NEXT: %[[B:.*]] = tensor.cast %arg1 : tensor<?x?xf32> to tensor<5x?xf32>
// CHECK-NEXT: %[[C:.*]] = tensor.cast %arg2 : tensor<?x?xf32> to tensor<2x?xf32>
// CHECK-NEXT: %[[R:.*]] = linalg.matmul ins(%arg0, %[[B]] : {{.*}} outs(%[[C]] :
// CHECK-NEXT: tensor.cast %[[R]] : tensor<2x?xf32> to tensor<?x?xf32>
func.func @sizes_spread_along_loops(%a: tensor<2x5xf32>, %b: tensor<?x?xf32>, %c: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %0 = tensor.cast %a : tensor<2x5xf32> to tensor<?x?xf32>
  %1 = linalg.matmul ins(%0, %b : tensor<?x?xf32>, tensor<?x?xf32>) outs(%c : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %1 : tensor<?x?xf32>
}

// The op can only fail, but folding the cast would make the whole module invalid.
// CHECK-LABEL: @sizes_that_disagree
// CHECK-NEXT: tensor.cast
// CHECK-NEXT: linalg.exp ins(%cast : tensor<?xf32>)
func.func @sizes_that_disagree(%a: tensor<2xf32>, %b: tensor<3xf32>) -> tensor<3xf32> {
  %0 = tensor.cast %a : tensor<2xf32> to tensor<?xf32>
  %1 = linalg.exp ins(%0 : tensor<?xf32>) outs(%b : tensor<3xf32>) -> tensor<3xf32>
  return %1 : tensor<3xf32>
}

// CHECK-LABEL: @cast_of_result
// CHECK-NEXT: %[[INIT:.*]] = tensor.cast %arg1 : tensor<?xf32> to tensor<7xf32>
// CHECK-NEXT: %[[R:.*]] = linalg.fill {{.*}} outs(%[[INIT]] : tensor<7xf32>)
// CHECK-NEXT: return %[[R]]
func.func @cast_of_result(%x: f32, %init: tensor<?xf32>) -> tensor<7xf32> {
  %0 = linalg.fill ins(%x : f32) outs(%init : tensor<?xf32>) -> tensor<?xf32>
  %1 = tensor.cast %0 : tensor<?xf32> to tensor<7xf32>
  return %1 : tensor<7xf32>
}

func.func private @consume(tensor<7xf32>)

// CHECK-LABEL: @cast_in_a_branch
// CHECK-NEXT: linalg.fill {{.*}} -> tensor<?xf32>
// CHECK-NEXT: scf.if
// CHECK-NEXT: tensor.cast
func.func @cast_in_a_branch(%x: f32, %init: tensor<?xf32>, %is_seven: i1) {
  %0 = linalg.fill ins(%x : f32) outs(%init : tensor<?xf32>) -> tensor<?xf32>
  scf.if %is_seven {
    %1 = tensor.cast %0 : tensor<?xf32> to tensor<7xf32>
    func.call @consume(%1) : (tensor<7xf32>) -> ()
  }
  return
}

// CHECK-LABEL: @cast_behind_an_assert
// CHECK-NEXT: linalg.fill {{.*}} -> tensor<?xf32>
// CHECK-NEXT: cf.assert
// CHECK-NEXT: tensor.cast
func.func @cast_behind_an_assert(%x: f32, %init: tensor<?xf32>, %is_seven: i1) -> tensor<7xf32> {
  %0 = linalg.fill ins(%x : f32) outs(%init : tensor<?xf32>) -> tensor<?xf32>
  cf.assert %is_seven, "seven elements"
  %1 = tensor.cast %0 : tensor<?xf32> to tensor<7xf32>
  return %1 : tensor<7xf32>
}

// CHECK-LABEL: @softmax
// CHECK-NEXT: linalg.softmax dimension(0) ins(%arg0 : tensor<3xf32>) outs(%arg0 : tensor<3xf32>)
// CHECK-NEXT: tensor.cast
func.func @softmax(%a: tensor<3xf32>) -> tensor<?xf32> {
  %0 = tensor.cast %a : tensor<3xf32> to tensor<?xf32>
  %1 = linalg.softmax dimension(0) ins(%0 : tensor<?xf32>) outs(%0 : tensor<?xf32>) -> tensor<?xf32>
  return %1 : tensor<?xf32>
}

// CHECK-LABEL: @softmax_behind_an_assumption
// CHECK-NEXT: tensor.cast
// CHECK-NEXT: linalg.softmax dimension(0) ins(%cast : tensor<3xf32>)
func.func @softmax_behind_an_assumption(%a: tensor<?xf32>) -> tensor<3xf32> {
  %0 = tensor.cast %a : tensor<?xf32> to tensor<3xf32>
  %1 = linalg.softmax dimension(0) ins(%0 : tensor<3xf32>) outs(%0 : tensor<3xf32>) -> tensor<3xf32>
  return %1 : tensor<3xf32>
}

// CHECK-LABEL: @buffers
// CHECK-NEXT: %[[RANKED:.*]] = memref.cast %arg1
// CHECK-NEXT: linalg.abs ins(%arg0 : memref<3xf32>) outs(%[[RANKED]] : memref<?xf32>)
func.func @buffers(%a: memref<3xf32>, %b: memref<*xf32>) {
  %0 = memref.cast %a : memref<3xf32> to memref<?xf32>
  %1 = memref.cast %b : memref<*xf32> to memref<?xf32>
  linalg.abs ins(%0 : memref<?xf32>) outs(%1 : memref<?xf32>)
  return
}
