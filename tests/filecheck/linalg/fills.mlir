// RUN: anyshape-opt %s --canonicalize | filecheck %s

// CHECK: #map = affine_map<()[s0] -> (s0 + 7)>
!row = tensor<6xf32>
!grid = tensor<2x3xf32>

// CHECK-LABEL: @extract
// CHECK-NEXT: return %arg0
func.func @extract(%x: f32, %a: !row, %i: index) -> f32 {
  %0 = linalg.fill ins(%x : f32) outs(%a : !row) -> !row
  %1 = tensor.extract %0[%i] : !row
  return %1 : f32
}

// CHECK-LABEL: @reshape
// CHECK-NEXT: %[[INIT:.*]] = tensor.expand_shape %arg1
// CHECK-NEXT: linalg.fill ins(%arg0 : f32) outs(%[[INIT]] :
func.func @reshape(%x: f32, %a: !row) -> !grid {
  %0 = linalg.fill ins(%x : f32) outs(%a : !row) -> !row
  %1 = tensor.expand_shape %0 [[0, 1]] output_shape [2, 3] : !row into !grid
  return %1 : !grid
}

// CHECK-LABEL: @concat
// CHECK-NEXT: %[[X:.*]] = linalg.fill ins(%arg0
// CHECK-NEXT: %[[Y:.*]] = linalg.fill ins(%arg1
// CHECK-NEXT: %[[INIT:.*]] = tensor.concat dim(0) %arg2, %arg2
// CHECK-NEXT: linalg.fill ins(%arg0 : f32) outs(%[[INIT]] :
// CHECK-NEXT: tensor.concat dim(0) %[[X]], %[[Y]]
func.func @concat(%x: f32, %y: f32, %a: !row) -> (tensor<12xf32>, tensor<12xf32>) {
  %0 = linalg.fill ins(%x : f32) outs(%a : !row) -> !row
  %1 = linalg.fill ins(%y : f32) outs(%a : !row) -> !row
  %same = tensor.concat dim(0) %0, %0 : (!row, !row) -> tensor<12xf32>
  %mixed = tensor.concat dim(0) %0, %1 : (!row, !row) -> tensor<12xf32>
  return %same, %mixed : tensor<12xf32>, tensor<12xf32>
}

// CHECK-LABEL: @pad
// CHECK-NEXT: %[[SIZE:.*]] = affine.apply #map()[%arg2]
// CHECK-NEXT: %[[INIT:.*]] = tensor.empty(%[[SIZE]])
// CHECK-NEXT: linalg.fill ins(%arg0 : f32) outs(%[[INIT]] :
func.func @pad(%x: f32, %a: !row, %n: index) -> tensor<?xf32> {
  %0 = linalg.fill ins(%x : f32) outs(%a : !row) -> !row
  %1 = tensor.pad %0 low[1] high[%n] {
  ^bb0(%i: index):
    tensor.yield %x : f32
  } : !row to tensor<?xf32>
  return %1 : tensor<?xf32>
}

// CHECK-LABEL: @pad_with_the_other_zero
// CHECK: tensor.pad
func.func @pad_with_the_other_zero(%a: !row) -> tensor<7xf32> {
  %zero = arith.constant 0.0 : f32
  %negative = arith.constant -0.0 : f32
  %0 = linalg.fill ins(%zero : f32) outs(%a : !row) -> !row
  %1 = tensor.pad %0 low[1] high[0] {
  ^bb0(%i: index):
    tensor.yield %negative : f32
  } : !row to tensor<7xf32>
  return %1 : tensor<7xf32>
}

// CHECK-LABEL: @moves
// CHECK-NEXT: %[[R:.*]] = linalg.fill ins(%arg0 : f32) outs(%arg3 :
// CHECK-NEXT: return %[[R]]
func.func @moves(%x: f32, %a: !row, %b: !grid, %c: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %0 = linalg.fill ins(%x : f32) outs(%a : !row) -> !row
  %1 = linalg.copy ins(%0 : !row) outs(%a : !row) -> !row
  %2 = linalg.pack %1 inner_dims_pos = [0] inner_tiles = [3] into %b : !row -> !grid
  %3 = linalg.transpose ins(%2 : !grid) outs(%c : tensor<3x2xf32>) permutation = [1, 0]
  return %3 : tensor<3x2xf32>
}

// CHECK-LABEL: @moves_that_change_elements
// CHECK-NEXT: linalg.fill
// CHECK-NEXT: linalg.copy
// CHECK-NEXT: linalg.pack
func.func @moves_that_change_elements(%x: f32, %y: f32, %a: !row, %b: tensor<6xi8>, %c: tensor<2x4xf32>)
    -> (tensor<6xi8>, tensor<2x4xf32>) {
  %0 = linalg.fill ins(%x : f32) outs(%a : !row) -> !row
  %1 = linalg.copy ins(%0 : !row) outs(%b : tensor<6xi8>) -> tensor<6xi8>
  %2 = linalg.pack %0 padding_value(%y : f32) inner_dims_pos = [0] inner_tiles = [4] into %c : !row -> tensor<2x4xf32>
  return %1, %2 : tensor<6xi8>, tensor<2x4xf32>
}

// CHECK-LABEL: @copy_over_fill
// CHECK-NEXT: linalg.copy ins(%arg2 : {{.*}} outs(%arg1 :
func.func @copy_over_fill(%x: f32, %a: !row, %b: !row) -> !row {
  %0 = linalg.fill ins(%x : f32) outs(%a : !row) -> !row
  %1 = linalg.copy ins(%b : !row) outs(%0 : !row) -> !row
  return %1 : !row
}

// The padding is spaced out by the stride too.
// CHECK-LABEL: @insert_pad
// CHECK-NOT: tensor.pad
// CHECK: tensor.insert_slice %arg1 into %{{.*}}[12] [6] [2]
func.func @insert_pad(%x: f32, %a: !row, %b: tensor<30xf32>) -> tensor<30xf32> {
  %0 = linalg.fill ins(%x : f32) outs(%b : tensor<30xf32>) -> tensor<30xf32>
  %1 = tensor.insert_slice %a into %0[0] [6] [1] : !row into tensor<30xf32>
  %2 = tensor.pad %a low[3] high[0] {
  ^bb0(%i: index):
    tensor.yield %x : f32
  } : !row to tensor<9xf32>
  %3 = tensor.insert_slice %2 into %1[6] [9] [2] : tensor<9xf32> into tensor<30xf32>
  return %3 : tensor<30xf32>
}

// CHECK-LABEL: @insert_pad_over_an_insert
// CHECK: tensor.pad
func.func @insert_pad_over_an_insert(%x: f32, %a: !row, %b: tensor<30xf32>) -> tensor<30xf32> {
  %0 = linalg.fill ins(%x : f32) outs(%b : tensor<30xf32>) -> tensor<30xf32>
  %1 = tensor.insert_slice %a into %0[0] [6] [1] : !row into tensor<30xf32>
  %2 = tensor.pad %a low[3] high[0] {
  ^bb0(%i: index):
    tensor.yield %x : f32
  } : !row to tensor<9xf32>
  %3 = tensor.insert_slice %2 into %1[5] [9] [1] : tensor<9xf32> into tensor<30xf32>
  return %3 : tensor<30xf32>
}
