// RUN: anyshape-opt %s --canonicalize | filecheck %s

!plain = tensor<8xi32>
!packed = tensor<2x4xi32>

// CHECK-LABEL: @splats
// CHECK-DAG: %[[PACKED:.*]] = arith.constant dense<5> : tensor<2x4xi32>
// CHECK-DAG: %[[PLAIN:.*]] = arith.constant dense<5> : tensor<7xi32>
// CHECK: %[[PADDED:.*]] = linalg.pack %[[PLAIN]]
// CHECK-NEXT: return %[[PACKED]], %[[PADDED]]
func.func @splats(%into: !packed, %other: i32) -> (!packed, !packed) {
  %five = arith.constant 5 : i32
  %fives = arith.constant dense<5> : tensor<7xi32>
  %0 = linalg.pack %fives padding_value(%five : i32) inner_dims_pos = [0] inner_tiles = [4] into %into : tensor<7xi32> -> !packed
  %1 = linalg.pack %fives padding_value(%other : i32) inner_dims_pos = [0] inner_tiles = [4] into %into : tensor<7xi32> -> !packed
  return %0, %1 : !packed, !packed
}

// CHECK-LABEL: @there_and_back
// CHECK-NEXT: return %arg0, %arg1
func.func @there_and_back(%a: !plain, %b: !packed, %pad: i32) -> (!plain, !packed) {
  %0 = linalg.pack %a padding_value(%pad : i32) inner_dims_pos = [0] inner_tiles = [4] into %b : !plain -> !packed
  %1 = linalg.unpack %0 inner_dims_pos = [0] inner_tiles = [4] into %a : !packed -> !plain
  %2 = linalg.unpack %b inner_dims_pos = [0] inner_tiles = [4] into %a : !packed -> !plain
  %3 = linalg.pack %2 inner_dims_pos = [0] inner_tiles = [4] into %b : !plain -> !packed
  return %1, %3 : !plain, !packed
}

// CHECK-LABEL: @padding_replaces_the_tail
// CHECK-NEXT: linalg.unpack
// CHECK-NEXT: linalg.pack %unpack padding_value
func.func @padding_replaces_the_tail(%a: tensor<7xi32>, %b: !packed, %pad: i32) -> !packed {
  %0 = linalg.unpack %b inner_dims_pos = [0] inner_tiles = [4] into %a : !packed -> tensor<7xi32>
  %1 = linalg.pack %0 padding_value(%pad : i32) inner_dims_pos = [0] inner_tiles = [4] into %b : tensor<7xi32> -> !packed
  return %1 : !packed
}

// %a may have 8 elements and %c only 7.
// CHECK-LABEL: @unpack_may_cut_short
// CHECK-NEXT: linalg.pack
// CHECK-NEXT: linalg.unpack
func.func @unpack_may_cut_short(%a: tensor<?xi32>, %b: !packed, %c: tensor<?xi32>) -> tensor<?xi32> {
  %0 = linalg.pack %a inner_dims_pos = [0] inner_tiles = [4] into %b : tensor<?xi32> -> !packed
  %1 = linalg.unpack %0 inner_dims_pos = [0] inner_tiles = [4] into %c : !packed -> tensor<?xi32>
  return %1 : tensor<?xi32>
}

// CHECK-LABEL: @unpack_over_fill
// CHECK-NEXT: linalg.unpack %arg1 {{.*}} into %arg0
func.func @unpack_over_fill(%a: !plain, %b: !packed, %x: i32) -> !plain {
  %0 = linalg.fill ins(%x : i32) outs(%a : !plain) -> !plain
  %1 = linalg.unpack %b inner_dims_pos = [0] inner_tiles = [4] into %0 : !packed -> !plain
  return %1 : !plain
}

// CHECK-LABEL: @slice_within_the_last_tile
// CHECK-NEXT: %[[DEST:.*]] = tensor.extract_slice %arg0[0] [5] [1]
// CHECK-NEXT: linalg.unpack %arg1 {{.*}} into %[[DEST]]
func.func @slice_within_the_last_tile(%a: !plain, %b: !packed) -> tensor<5xi32> {
  %0 = linalg.unpack %b inner_dims_pos = [0] inner_tiles = [4] into %a : !packed -> !plain
  %1 = tensor.extract_slice %0[0] [5] [1] : !plain to tensor<5xi32>
  return %1 : tensor<5xi32>
}

// CHECK-LABEL: @slice_that_drops_a_tile
// CHECK-NEXT: linalg.unpack
// CHECK-NEXT: tensor.extract_slice
func.func @slice_that_drops_a_tile(%a: !plain, %b: !packed) -> tensor<4xi32> {
  %0 = linalg.unpack %b inner_dims_pos = [0] inner_tiles = [4] into %a : !packed -> !plain
  %1 = tensor.extract_slice %0[0] [4] [1] : !plain to tensor<4xi32>
  return %1 : tensor<4xi32>
}

// The untiled axis and the tile become static. The tiled axis could be anything from 5 to 8.
// CHECK-LABEL: @static_sizes
// CHECK-NEXT: %[[DEST:.*]] = tensor.cast %arg1 : tensor<?x?xi32> to tensor<?x3xi32>
// CHECK-NEXT: linalg.unpack %arg0 {{.*}} inner_tiles = [4] into %[[DEST]]
func.func @static_sizes(%a: tensor<3x2x4xi32>, %b: tensor<?x?xi32>, %tile: index) -> tensor<?x?xi32> {
  %0 = tensor.cast %a : tensor<3x2x4xi32> to tensor<?x?x?xi32>
  %1 = linalg.unpack %0 outer_dims_perm = [1, 0] inner_dims_pos = [0] inner_tiles = [%tile] into %b
      : tensor<?x?x?xi32> -> tensor<?x?xi32>
  return %1 : tensor<?x?xi32>
}

// CHECK-LABEL: @static_sizes_that_cannot_fit
// CHECK-NEXT: tensor.cast
// CHECK-NEXT: linalg.pack %cast
func.func @static_sizes_that_cannot_fit(%a: tensor<7xi32>, %b: !packed) -> !packed {
  %0 = tensor.cast %a : tensor<7xi32> to tensor<?xi32>
  %1 = linalg.pack %0 inner_dims_pos = [0] inner_tiles = [4] into %b : tensor<?xi32> -> !packed
  return %1 : !packed
}
