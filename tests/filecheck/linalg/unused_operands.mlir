// RUN: anyshape-opt %s --anyshape-drop-unused-operands | filecheck %s

#all = affine_map<(i, j) -> (i, j)>
#flipped = affine_map<(i, j) -> (j, i)>
#row = affine_map<(i, j) -> (i)>
#scalar = affine_map<(i, j) -> ()>
#max_and_place = {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}
!square = tensor<3x3xf32>

// CHECK-LABEL: @inputs
// CHECK-NEXT: %[[EMPTY:.*]] = tensor.empty()
// CHECK-NEXT: ins(%arg0, %arg0 : tensor<3x3xf32>, tensor<3x3xf32>) outs(%[[EMPTY]] :
// CHECK-NEXT: ^bb0(%in: f32, %[[FLIPPED:.*]]: f32, %out: f32)
// CHECK-NEXT: math.fma %in, %in, %[[FLIPPED]]
// CHECK-NEXT: arith.mulf %{{.*}}, %arg2
func.func @inputs(%a: !square, %b: !square, %scale: f32) -> !square {
  %0 = linalg.generic {indexing_maps = [#all, #all, #flipped, #all, #scalar, #all], iterator_types = ["parallel", "parallel"]}
      ins(%a, %a, %a, %b, %scale : !square, !square, !square, !square, f32) outs(%b : !square) {
  ^bb0(%x: f32, %again: f32, %flipped: f32, %unused: f32, %s: f32, %out: f32):
    %dead = arith.negf %unused : f32
    %sum = math.fma %x, %again, %flipped : f32
    %scaled = arith.mulf %sum, %s : f32
    linalg.yield %scaled : f32
  } -> !square
  return %0 : !square
}

// The input gives the inner loop its size, and the init stays as it is if that is 0.
// CHECK-LABEL: @shape_only
// CHECK-NEXT: ins(%arg0 : tensor<3x?xf32>) outs(%arg1 :
func.func @shape_only(%a: tensor<3x?xf32>, %init: tensor<3xindex>) -> tensor<3xindex> {
  %0 = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
      ins(%a : tensor<3x?xf32>) outs(%init : tensor<3xindex>) {
  ^bb0(%x: f32, %out: index):
    %j = linalg.index 1 : index
    linalg.yield %j : index
  } -> tensor<3xindex>
  return %0 : tensor<3xindex>
}

// CHECK-LABEL: @max_without_its_place
// CHECK-NEXT: outs(%arg1 : tensor<3xf32>)
// CHECK-NEXT: ^bb0
// CHECK-NEXT: arith.maximumf
// CHECK-NEXT: linalg.yield
func.func @max_without_its_place(%a: !square, %best: tensor<3xf32>, %at: tensor<3xindex>) -> tensor<3xf32> {
  %0:2 = linalg.generic #max_and_place ins(%a : !square) outs(%best, %at : tensor<3xf32>, tensor<3xindex>) {
  ^bb0(%x: f32, %old: f32, %place: index):
    %j = linalg.index 1 : index
    %better = arith.cmpf ogt, %x, %old : f32
    %new = arith.maximumf %x, %old : f32
    %chosen = arith.select %better, %j, %place : index
    linalg.yield %new, %chosen : f32, index
  } -> (tensor<3xf32>, tensor<3xindex>)
  return %0#0 : tensor<3xf32>
}

// CHECK-LABEL: @place_needs_its_max
// CHECK-NEXT: outs(%arg1, %arg2 :
func.func @place_needs_its_max(%a: !square, %best: tensor<3xf32>, %at: tensor<3xindex>) -> tensor<3xindex> {
  %0:2 = linalg.generic #max_and_place ins(%a : !square) outs(%best, %at : tensor<3xf32>, tensor<3xindex>) {
  ^bb0(%x: f32, %old: f32, %place: index):
    %j = linalg.index 1 : index
    %better = arith.cmpf ogt, %x, %old : f32
    %new = arith.maximumf %x, %old : f32
    %chosen = arith.select %better, %j, %place : index
    linalg.yield %new, %chosen : f32, index
  } -> (tensor<3xf32>, tensor<3xindex>)
  return %0#1 : tensor<3xindex>
}

// CHECK-LABEL: @checked_input
// CHECK-NEXT: ins(%arg0 : tensor<3x3xi1>) outs(%arg1 :
func.func @checked_input(%valid: tensor<3x3xi1>, %b: !square) -> !square {
  %0 = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%valid : tensor<3x3xi1>) outs(%b : !square) {
  ^bb0(%ok: i1, %out: f32):
    cf.assert %ok, "every element is valid"
    linalg.yield %out : f32
  } -> !square
  return %0 : !square
}
