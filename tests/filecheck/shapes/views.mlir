// RUN: anyshape-opt %s --split-input-file --anyshape-resolve-shapes | filecheck %s

// CHECK-LABEL: @regrouped
// CHECK-NOT: cf.assert
// CHECK: %[[R:.*]] = tensor.expand_shape %arg0 {{\[}}[0], [1], [2, 3]]
// CHECK-NEXT: return %[[R]]
func.func @regrouped(%x: tensor<?x?x6xf32>) -> tensor<?x?x2x3xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %b = tensor.dim %x, %c0 : tensor<?x?x6xf32>
  %s = tensor.dim %x, %c1 : tensor<?x?x6xf32>
  %shape = tensor.from_elements %b, %s, %c2, %c3 : tensor<4xindex>
  %r = tensor.reshape %x(%shape) : (tensor<?x?x6xf32>, tensor<4xindex>) -> tensor<?x?x2x3xf32>
  return %r : tensor<?x?x2x3xf32>
}

// -----

// CHECK-LABEL: @same_shape
// CHECK-NEXT: return %arg0
func.func @same_shape(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %shape = tensor.from_elements %n : tensor<1xindex>
  %r = tensor.reshape %x(%shape) : (tensor<?xf32>, tensor<1xindex>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// -----

// CHECK-LABEL: @shape_from_data
// CHECK: cf.assert %{{.*}}, "tensor.reshape needs {{.*}}elements
// CHECK: %[[FLAT:.*]] = tensor.collapse_shape %arg0 {{\[}}[0, 1]]
// CHECK: tensor.expand_shape %[[FLAT]] {{\[}}[0, 1]]
func.func @shape_from_data(%x: tensor<?x?xf32>, %shape: tensor<2xi32>) -> tensor<?x?xf32> {
  %r = tensor.reshape %x(%shape) : (tensor<?x?xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

// -----

// CHECK-LABEL: @decided_broadcast_is_a_copy
// CHECK-NOT: arith.select
// CHECK: linalg.generic {{.*}} ins(%arg0
// CHECK-NEXT: ^bb0(%[[IN:.*]]: f32, %{{.*}}: f32)
// CHECK-NEXT: linalg.yield %[[IN]]
func.func @decided_broadcast_is_a_copy(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %e = tensor.empty(%n) : tensor<?xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%e : tensor<?xf32>) {
  ^bb0(%out: f32):
    %i = linalg.index 0 : index
    %single = arith.cmpi eq, %n, %c1 : index
    %j = arith.select %single, %c0, %i : index
    %v = tensor.extract %x[%j] : tensor<?xf32>
    linalg.yield %v : f32
  } -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// -----

// CHECK-LABEL: @open_broadcast_is_a_stride
// CHECK: cf.assert {{.*}} {anyshape.input_check}
// CHECK: %[[STRIDE:.*]] = arith.select %{{.*}}, %c0, %c1
// CHECK: %[[VIEW:.*]] = tensor.extract_slice %arg0[0] [%{{.*}}] [%[[STRIDE]]]
// CHECK: linalg.generic {{.*}} ins(%[[VIEW]]
func.func @open_broadcast_is_a_stride(%x: tensor<?xf32>, %e: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%e : tensor<?xf32>) {
  ^bb0(%out: f32):
    %i = linalg.index 0 : index
    %single = arith.cmpi eq, %n, %c1 : index
    %j = arith.select %single, %c0, %i : index
    %v = tensor.extract %x[%j] : tensor<?xf32>
    linalg.yield %v : f32
  } -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// -----

// CHECK-LABEL: @read_that_may_be_out_of_range_stays
// CHECK: linalg.generic
// CHECK: tensor.extract %arg0
func.func @read_that_may_be_out_of_range_stays(%x: tensor<?xf32>, %e: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%e : tensor<?xf32>) {
  ^bb0(%out: f32):
    %i = linalg.index 0 : index
    %v = tensor.extract %x[%i] : tensor<?xf32>
    linalg.yield %v : f32
  } -> tensor<?xf32>
  return %r : tensor<?xf32>
}
