// RUN: anyshape-opt %s | filecheck %s
// RUN: anyshape-opt %s --mlir-print-op-generic | anyshape-opt | filecheck %s

#mk = affine_map<(m, n, k) -> (m, k)>
#nk = affine_map<(m, n, k) -> (n, k)>
#kn = affine_map<(m, n, k) -> (k, n)>
#mn = affine_map<(m, n, k) -> (m, n)>
!square = tensor<3x3xf32>
!row = tensor<3xf32>

// CHECK-LABEL: @products
// CHECK-NEXT: linalg.matmul ins(
// CHECK-NEXT: linalg.matmul indexing_maps = [#map, #map1, #map2] {cast = #linalg.type_fn<cast_unsigned>} ins(
// CHECK-NEXT: linalg.contract indexing_maps = [#map, #map1, #map2] {note} ins(
func.func @products(%a: !square) {
  %0 = linalg.matmul indexing_maps = [#mk, #kn, #mn] ins(%a, %a : !square, !square) outs(%a : !square) -> !square
  %1 = linalg.matmul indexing_maps = [#mk, #nk, #mn] {cast = #linalg.type_fn<cast_unsigned>}
      ins(%a, %a : !square, !square) outs(%a : !square) -> !square
  %2 = linalg.contract indexing_maps = [#mk, #nk, #mn] ins(%a, %a : !square, !square) outs(%a : !square) {note} -> !square
  return
}

// CHECK-LABEL: @both_spellings
// CHECK-NEXT: linalg.elementwise kind=#linalg.elementwise_kind<exp> ins(%arg0 : tensor<3xf32>)
// CHECK-NEXT: linalg.elementwise kind=#linalg.elementwise_kind<sub> ins(%arg0, %arg0 :
func.func @both_spellings(%a: !row) {
  %0 = linalg.elementwise kind=#linalg.elementwise_kind<exp> ins(%a : !row) outs(%a : !row) -> !row
  %1 = linalg.elementwise <sub> ins(%a, %a : !row, !row) outs(%a : !row) -> !row
  return
}

// CHECK-LABEL: @bodies
// CHECK-NEXT: %mapped = linalg.map { arith.mulf {fastmath = #arith.fastmath<nnan>} } ins(
// CHECK-NEXT: %reduced = linalg.reduce { arith.subf } ins({{.*}} dimensions = [0]
// CHECK-NEXT: linalg.reduce ins({{.*}} dimensions = [1]
// CHECK-NEXT: (%in: f32, %init: f32) {
// CHECK-NEXT: arith.subf %in, %init
// CHECK: linalg.generic {doc = "zeros", {{.*}} outs(%arg1 : memref<f32>) attrs = {note} {
func.func @bodies(%a: !square, %cell: memref<f32>, %b: !row) {
  %0 = linalg.map { arith.mulf {fastmath = #arith.fastmath<nnan>} } ins(%b, %b : !row, !row) outs(%b : !row)
  %1 = linalg.reduce ins(%a : !square) outs(%b : !row) dimensions = [0] (%x: f32, %sum: f32) {
    %y = arith.subf %sum, %x : f32
    linalg.yield %y : f32
  }
  %2 = linalg.reduce ins(%a : !square) outs(%b : !row) dimensions = [1] (%x: f32, %sum: f32) {
    %y = arith.subf %x, %sum : f32
    linalg.yield %y : f32
  }
  linalg.generic {note, doc = "zeros", indexing_maps = [affine_map<() -> ()>], iterator_types = []} outs(%cell : memref<f32>) {
  ^bb0(%x: f32):
    %y = arith.subf %x, %x : f32
    linalg.yield %y : f32
  }
  return
}
