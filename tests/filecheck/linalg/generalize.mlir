// RUN: anyshape-opt %s --linalg-generalize-named-ops | filecheck %s --check-prefix NAMED
// RUN: anyshape-opt %s --convert-elementwise-to-linalg | filecheck %s --check-prefix SCALAR
// RUN: anyshape-opt %s --anyshape-lower-to-generic | filecheck %s --check-prefix ALL

// NAMED: #map = affine_map<(d0, d1, d2, d3) -> (d0, d1 * 2 + d3 * 3, d2)>
// NAMED-LABEL: @pooling
// NAMED-NEXT: linalg.generic {{.*}} ["parallel", "parallel", "parallel", "reduction"]
// NAMED: arith.extui %in : i8 to i32
// NAMED-NEXT: arith.maxui %out
// SCALAR-LABEL: @pooling
// SCALAR-NEXT: linalg.pooling_nwc_max_unsigned
func.func @pooling(%a: tensor<1x?x2xi8>, %window: tensor<3xi8>, %init: tensor<1x?x2xi32>) -> tensor<1x?x2xi32> {
  %0 = linalg.pooling_nwc_max_unsigned {strides = dense<2> : tensor<1xi64>, dilations = dense<3> : tensor<1xi64>}
      ins(%a, %window : tensor<1x?x2xi8>, tensor<3xi8>) outs(%init : tensor<1x?x2xi32>) -> tensor<1x?x2xi32>
  return %0 : tensor<1x?x2xi32>
}

// NAMED-LABEL: @scalar_ops
// NAMED-NOT: linalg.generic
// SCALAR-LABEL: @scalar_ops
// SCALAR: %[[SIZE:.*]] = tensor.dim %arg0
// SCALAR-NEXT: %[[FLAGS:.*]] = tensor.empty(%[[SIZE]]) : tensor<?xi1>
// SCALAR-NEXT: linalg.generic {{.*}} outs(%[[FLAGS]] :
// SCALAR: arith.cmpf olt, %in, %in_{{.*}} : f32
// SCALAR: linalg.generic {{.*}} ins(%arg2, %arg0, %arg1 : i1, {{.*}} outs(%arg0 :
// SCALAR: arith.select
// SCALAR: } -> tensor<?xf32>
// SCALAR-NEXT: arith.andi %arg2, %arg2 : i1
func.func @scalar_ops(%a: tensor<?xf32>, %b: tensor<?xf32>, %flag: i1) -> (tensor<?xi1>, tensor<?xf32>, i1) {
  %0 = arith.cmpf olt, %a, %b : tensor<?xf32>
  %1 = arith.select %flag, %a, %b : tensor<?xf32>
  %2 = arith.andi %flag, %flag : i1
  return %0, %1, %2 : tensor<?xi1>, tensor<?xf32>, i1
}

// NAMED-LABEL: @softmax
// NAMED-NEXT: linalg.softmax
// ALL-LABEL: @softmax
// ALL-NOT: linalg.fill
// ALL: arith.maxnumf
// ALL: math.exp
// ALL: arith.addf
// ALL: arith.divf
// ALL: linalg.softmax dimension(0) ins(%arg1 : memref
func.func @softmax(%a: tensor<2x?xf32>, %buffer: memref<2xf32>) -> tensor<2x?xf32> {
  %0 = linalg.softmax dimension(1) ins(%a : tensor<2x?xf32>) outs(%a : tensor<2x?xf32>) -> tensor<2x?xf32>
  linalg.softmax dimension(0) ins(%buffer : memref<2xf32>) outs(%buffer : memref<2xf32>)
  return %0 : tensor<2x?xf32>
}

// ALL-LABEL: @relayout
// ALL-NEXT: tensor.pad %arg0 low[0, 0] high[1, 0]
// ALL: tensor.expand_shape %padded {{.*}} output_shape [2, 4, 3]
// ALL-NEXT: linalg.generic {{.*}} outs(%arg1 :
// ALL: linalg.generic
// ALL: tensor.collapse_shape {{.*}} into tensor<8x3xi8>
// ALL-NEXT: tensor.extract_slice %collapsed[0, 0] [7, 3] [1, 1]
func.func @relayout(%a: tensor<7x3xi8>, %b: tensor<2x3x4xi8>, %pad: i8) -> tensor<7x3xi8> {
  %0 = linalg.pack %a padding_value(%pad : i8) inner_dims_pos = [0] inner_tiles = [4] into %b
      : tensor<7x3xi8> -> tensor<2x3x4xi8>
  %1 = linalg.unpack %0 inner_dims_pos = [0] inner_tiles = [4] into %a : tensor<2x3x4xi8> -> tensor<7x3xi8>
  return %1 : tensor<7x3xi8>
}
