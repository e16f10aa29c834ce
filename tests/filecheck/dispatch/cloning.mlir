// RUN: anyshape-opt %s --allow-unregistered-dialect --iree-dispatch-creation-clone-producers-into-dispatch-regions | filecheck %s --check-prefixes CHECK,PLAIN
// RUN: anyshape-opt %s --allow-unregistered-dialect --iree-dispatch-creation-clone-producers-into-dispatch-regions=aggressive | filecheck %s --check-prefixes CHECK,AGGRESSIVE

#each = affine_map<(i) -> (i)>
#pointwise = {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
!row = tensor<4xf32>

// CHECK-LABEL: @cheap_producers_move_in
// CHECK-NEXT: flow.dispatch.region
// CHECK-DAG: arith.constant
// CHECK-DAG: tensor.empty
// CHECK: linalg.fill
// CHECK-NEXT: linalg.add
func.func @cheap_producers_move_in(%a: !row) -> !row {
  %one = arith.constant 1.0 : f32
  %empty = tensor.empty() : !row
  %ones = linalg.fill ins(%one : f32) outs(%empty : !row) -> !row
  %0 = flow.dispatch.region -> (!row) {
    %1 = linalg.add ins(%a, %ones : !row, !row) outs(%empty : !row) -> !row
    flow.return %1 : !row
  }
  return %0 : !row
}

// %width feeds the dispatch's size, and %start does not. The dispatch itself stays though it is unused.
// CHECK-LABEL: @sizes_stay_on_the_host
// CHECK-NEXT: %[[WIDTH:.*]] = arith.index_cast %arg0
// CHECK-NEXT: %[[SIZE:.*]] = affine.apply
// CHECK-NEXT: flow.dispatch.region
// CHECK-NEXT: %[[START:.*]] = arith.index_cast %arg1
// CHECK-NEXT: tensor.extract_slice %arg2[%[[START]]] [%[[SIZE]]] [%[[WIDTH]]]
func.func @sizes_stay_on_the_host(%w: i32, %s: i32, %a: tensor<?xf32>) {
  %width = arith.index_cast %w : i32 to index
  %start = arith.index_cast %s : i32 to index
  %size = affine.apply affine_map<(n) -> (n * 3)>(%width)
  %0 = flow.dispatch.region -> (tensor<?xf32>{%size}) {
    %1 = tensor.extract_slice %a[%start] [%size] [%width] : tensor<?xf32> to tensor<?xf32>
    flow.return %1 : tensor<?xf32>
  }
  return
}

// CHECK-LABEL: @updated_in_place
// CHECK-NEXT: linalg.fill
// CHECK-NEXT: flow.dispatch.region
// CHECK-NEXT: tensor.insert_slice
func.func @updated_in_place(%x: f32, %a: !row, %part: tensor<2xf32>) -> !row {
  %filled = linalg.fill ins(%x : f32) outs(%a : !row) -> !row
  %0 = flow.dispatch.region -> (!row) {
    %1 = tensor.insert_slice %part into %filled[1] [2] [1] : tensor<2xf32> into !row
    flow.return %1 : !row
  }
  return %0 : !row
}

// A widening is repeated where it is read. Any other generic becomes a dispatch.
// CHECK-LABEL: @generics
// CHECK-NEXT: %[[NEGATED:.*]] = flow.dispatch.region
// CHECK: arith.negf
// CHECK: flow.dispatch.region
// CHECK: %[[WIDE:.*]] = linalg.generic
// CHECK: arith.extf
// CHECK: linalg.mul ins(%[[WIDE]], %[[NEGATED]] :
func.func @generics(%a: tensor<4xf16>, %b: !row) -> !row {
  %wide = linalg.generic #pointwise ins(%a : tensor<4xf16>) outs(%b : !row) {
  ^bb0(%x: f16, %out: f32):
    %y = arith.extf %x : f16 to f32
    linalg.yield %y : f32
  } -> !row
  %negated = linalg.generic #pointwise ins(%b : !row) outs(%b : !row) {
  ^bb0(%x: f32, %out: f32):
    %y = arith.negf %x : f32
    linalg.yield %y : f32
  } -> !row
  %0 = flow.dispatch.region -> (!row) {
    %1 = linalg.mul ins(%wide, %negated : !row, !row) outs(%b : !row) -> !row
    flow.return %1 : !row
  }
  return %0 : !row
}

// CHECK-LABEL: @scatter_indices
// PLAIN-NEXT: linalg.add
// CHECK-NEXT: flow.dispatch.region
// AGGRESSIVE-NEXT: linalg.add
// CHECK-NEXT: iree_linalg_ext.scatter
func.func @scatter_indices(%a: !row, %i: tensor<4xi32>) -> !row {
  %doubled = linalg.add ins(%i, %i : tensor<4xi32>, tensor<4xi32>) outs(%i : tensor<4xi32>) -> tensor<4xi32>
  %0 = flow.dispatch.region -> (!row) {
    %1 = "iree_linalg_ext.scatter"(%a, %doubled, %a) : (!row, tensor<4xi32>, !row) -> !row
    flow.return %1 : !row
  }
  return %0 : !row
}
