// RUN: anyshape-opt %s | anyshape-opt | filecheck %s
// RUN: anyshape-opt %s --mlir-print-op-generic | anyshape-opt | filecheck %s

// CHECK-LABEL: @tensors
func.func @tensors(%t: tensor<4x?xf32>, %n: index, %x: f32, %at: tensor<5x1xi32>) {
  // CHECK: tensor.extract_slice %arg0[%arg1, 0] [1, %arg1] [1, -2] {tag} : tensor<4x?xf32> to tensor<?xf32>
  %row = tensor.extract_slice %t[%n, 0][1, %n][1, -2] {tag} : tensor<4x?xf32> to tensor<?xf32>
  // CHECK: tensor.extract_slice %arg0[4, 0] [0, 1] [1, 1] : tensor<4x?xf32> to tensor<0xf32>
  %empty_at_the_end = tensor.extract_slice %t[4, 0] [0, 1] [1, 1] : tensor<4x?xf32> to tensor<0xf32>
  // CHECK: tensor.pad %extracted_slice nofold low[%arg1] high[1] {
  %padded = tensor.pad %row nofold low[%n] high[1] { ^bb0(%i: index): tensor.yield %x : f32 } : tensor<?xf32> to tensor<?xf32>
  // CHECK: tensor.gather %arg0[%arg3] gather_dims([0]) unique : (tensor<4x?xf32>, tensor<5x1xi32>) -> tensor<5x?xf32>
  %rows = tensor.gather %t[%at] gather_dims([0]) unique : (tensor<4x?xf32>, tensor<5x1xi32>) -> tensor<5x?xf32>
  // CHECK: tensor.from_elements {{ ?}}: tensor<0xindex>
  %nothing = tensor.from_elements : tensor<0xindex>
  return
}

// CHECK-LABEL: @memrefs
!skewed = memref<4x6xf32, affine_map<(i, j)[s] -> (i * s + j * 2 + 5)>>
func.func @memrefs(%n: index) {
  // CHECK: memref.alloc()[%arg0] {alignment = 8 : i64} : memref<4x6xf32, #map>
  %m = memref.alloc()[%n] {alignment = 8} : !skewed
  // CHECK: memref.subview %alloc[0, 1] [1, 4] [1, 1] : memref<4x6xf32, #map> to memref<4xf32, strided<[2], offset: 7>>
  %row = memref.subview %m[0, 1] [1, 4] [1, 1] : !skewed to memref<4xf32, strided<[2], offset: 7>>
  // CHECK: memref.expand_shape %subview
  %square = memref.expand_shape %row [[0, 1]] output_shape [2, 2]
      : memref<4xf32, strided<[2], offset: 7>> into memref<2x2xf32, strided<[4, 2], offset: 7>>
  // CHECK: memref.collapse_shape %expand_shape
  %line = memref.collapse_shape %square [[0, 1]]
      : memref<2x2xf32, strided<[4, 2], offset: 7>> into memref<4xf32, strided<[2], offset: 7>>
  return
}

// CHECK-LABEL: @flow
func.func @flow(%t: tensor<?xf32>, %n: index, %x: f32) {
  // CHECK: flow.dispatch.region[%arg1] -> (tensor<?xf32>{%arg1}, tensor<2xf32>) attributes {tag} {
  // CHECK: flow.tensor.splat %arg2 : tensor<2xf32> attributes {tag}
  // CHECK: } count(%arg3: index) -> (index, index, index) {
  %r:2 = flow.dispatch.region[%n] -> (tensor<?xf32>{%n}, tensor<2xf32>) attributes {tag} {
    %pair = flow.tensor.splat %x : tensor<2xf32> attributes {tag}
    flow.return %t, %pair : tensor<?xf32>, tensor<2xf32>
  } count(%size: index) -> (index, index, index) {
    flow.return %size, %size, %size : index, index, index
  }
  // CHECK: flow.dispatch.region -> () {
  // CHECK-NEXT: }
  flow.dispatch.region[] {}
  return
}
