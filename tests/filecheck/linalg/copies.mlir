// RUN: anyshape-opt %s --canonicalize | filecheck %s

#same = affine_map<(i, j) -> (i, j)>
#diagonal = affine_map<(i) -> (i, i)>
!square = tensor<3x3xf32>

// CHECK-LABEL: @identity
// CHECK-NEXT: return %arg0
func.func @identity(%a: !square, %b: !square) -> !square {
  %0 = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel", "parallel"]}
      ins(%a : !square) outs(%b : !square) {
  ^bb0(%x: f32, %y: f32):
    linalg.yield %x : f32
  } -> !square
  %1 = linalg.transpose ins(%0 : !square) outs(%b : !square) permutation = [0, 1]
  %2 = linalg.broadcast ins(%1 : !square) outs(%b : !square) dimensions = []
  %3 = linalg.copy ins(%2 : !square) outs(%2 : !square) -> !square
  return %3 : !square
}

// Equal maps are not enough: the rest of the result comes from the init.
// CHECK-LABEL: @diagonal
// CHECK-NEXT: linalg.generic
func.func @diagonal(%a: !square, %b: !square) -> !square {
  %0 = linalg.generic {indexing_maps = [#diagonal, #diagonal], iterator_types = ["parallel"]}
      ins(%a : !square) outs(%b : !square) {
  ^bb0(%x: f32, %y: f32):
    linalg.yield %x : f32
  } -> !square
  return %0 : !square
}

// CHECK-LABEL: @buffers
// CHECK-NEXT: linalg.copy ins(%arg0 : memref<3xf32>) outs(%arg1 : memref<3xf32>)
// CHECK-NEXT: return
func.func @buffers(%a: memref<3xf32>, %b: memref<3xf32>, %none: memref<2x0xf32>, %x: f32) {
  linalg.copy ins(%a : memref<3xf32>) outs(%a : memref<3xf32>)
  linalg.copy ins(%a : memref<3xf32>) outs(%b : memref<3xf32>)
  linalg.fill ins(%x : f32) outs(%none : memref<2x0xf32>)
  return
}

// CHECK-LABEL: @index_of_unit_loop
// CHECK-NOT: linalg.index 0
// CHECK: %[[J:.*]] = linalg.index 1
// CHECK-NEXT: linalg.yield %[[J]]
func.func @index_of_unit_loop(%init: tensor<1x?xindex>) -> tensor<1x?xindex> {
  %0 = linalg.generic {indexing_maps = [#same], iterator_types = ["parallel", "parallel"]}
      outs(%init : tensor<1x?xindex>) {
  ^bb0(%y: index):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %sum = arith.addi %i, %j : index
    linalg.yield %sum : index
  } -> tensor<1x?xindex>
  return %0 : tensor<1x?xindex>
}

// CHECK-LABEL: @two_transposes
// CHECK-NEXT: linalg.transpose ins(%arg0 : {{.*}} outs(%arg2 : {{.*}} permutation = [2, 1, 0]
// CHECK-NEXT: return
func.func @two_transposes(%a: tensor<2x3x4xi8>, %b: tensor<3x4x2xi8>, %c: tensor<4x3x2xi8>) -> tensor<4x3x2xi8> {
  %0 = linalg.transpose ins(%a : tensor<2x3x4xi8>) outs(%b : tensor<3x4x2xi8>) permutation = [1, 2, 0]
  %1 = linalg.transpose ins(%0 : tensor<3x4x2xi8>) outs(%c : tensor<4x3x2xi8>) permutation = [1, 0, 2]
  return %1 : tensor<4x3x2xi8>
}

// CHECK-LABEL: @two_broadcasts
// CHECK-NEXT: linalg.broadcast ins(%arg0 : {{.*}} outs(%arg2 : {{.*}} dimensions = [0, 2]
// CHECK-NEXT: return
func.func @two_broadcasts(%a: tensor<3xi8>, %b: tensor<3x4xi8>, %c: tensor<2x3x4xi8>) -> tensor<2x3x4xi8> {
  %0 = linalg.broadcast ins(%a : tensor<3xi8>) outs(%b : tensor<3x4xi8>) dimensions = [1]
  %1 = linalg.broadcast ins(%0 : tensor<3x4xi8>) outs(%c : tensor<2x3x4xi8>) dimensions = [0]
  return %1 : tensor<2x3x4xi8>
}

// CHECK-LABEL: @transpose_of_broadcast
// CHECK: %[[SMALL:.*]] = linalg.transpose ins(%arg0 : {{.*}} tensor<4x2xi8>) permutation = [1, 0]
// CHECK-NEXT: linalg.broadcast ins(%[[SMALL]] : {{.*}} outs(%arg2 : {{.*}} dimensions = [0]
func.func @transpose_of_broadcast(%a: tensor<2x4xi8>, %b: tensor<2x3x4xi8>, %c: tensor<3x4x2xi8>) -> tensor<3x4x2xi8> {
  %0 = linalg.broadcast ins(%a : tensor<2x4xi8>) outs(%b : tensor<2x3x4xi8>) dimensions = [1]
  %1 = linalg.transpose ins(%0 : tensor<2x3x4xi8>) outs(%c : tensor<3x4x2xi8>) permutation = [1, 2, 0]
  return %1 : tensor<3x4x2xi8>
}

// CHECK-LABEL: @shared_broadcast
// CHECK-NEXT: linalg.broadcast
// CHECK-NEXT: linalg.transpose
// CHECK-NEXT: return
func.func @shared_broadcast(%a: tensor<3xf32>, %b: !square) -> (!square, !square) {
  %0 = linalg.broadcast ins(%a : tensor<3xf32>) outs(%b : !square) dimensions = [1]
  %1 = linalg.transpose ins(%0 : !square) outs(%b : !square) permutation = [1, 0]
  return %0, %1 : !square, !square
}
