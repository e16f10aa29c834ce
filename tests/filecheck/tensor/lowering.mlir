// RUN: anyshape-opt %s --anyshape-lower-tensor-ops | filecheck %s

// CHECK-LABEL: @generate
// CHECK-NEXT: %[[INIT:.*]] = tensor.empty(%arg0) : tensor<2x?xindex>
// CHECK-NEXT: linalg.generic {{.*}} outs(%[[INIT]] : tensor<2x?xindex>)
// CHECK: %[[J:.*]] = linalg.index 1
// CHECK-NEXT: linalg.yield %[[J]]
func.func @generate(%n: index) -> tensor<2x?xindex> {
  %r = tensor.generate %n { ^bb0(%i: index, %j: index): tensor.yield %j : index } : tensor<2x?xindex>
  return %r : tensor<2x?xindex>
}

// CHECK-LABEL: @splats
// CHECK: linalg.yield %arg0
// CHECK: linalg.yield %arg0
func.func @splats(%x: f32, %n: index) -> (tensor<?xf32>, tensor<?xf32>) {
  %a = tensor.splat %x[%n] : tensor<?xf32>
  %b = flow.tensor.splat %x : tensor<?xf32>{%n}
  return %a, %b : tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @gather
// CHECK: %[[ROW:.*]] = linalg.index 0
// CHECK-NEXT: %[[I:.*]] = linalg.index 1
// CHECK-NEXT: %extracted = tensor.extract %arg1[%[[ROW]], %c0]
// CHECK-NEXT: %[[J:.*]] = arith.index_cast %extracted
// CHECK-NEXT: tensor.extract %arg0[%[[I]], %[[J]]]
func.func @gather(%t: tensor<3x9xf32>, %at: tensor<?x1xi32>) -> tensor<?x3xf32> {
  %r = tensor.gather %t[%at] gather_dims([1]) : (tensor<3x9xf32>, tensor<?x1xi32>) -> tensor<?x3xf32>
  return %r : tensor<?x3xf32>
}

// The expand_shape needs the source to have a slice for each row of the indices, as the scatter did.
// CHECK-LABEL: @scatter
// CHECK: %dim = tensor.dim %arg2, %c0
// CHECK: %expanded = tensor.expand_shape %arg0 {{.}}[0], [1]] output_shape [%dim, 3]
// CHECK: scf.for %[[ROW:.*]] = %c0 to %dim
// CHECK-NEXT: %extracted_slice = tensor.extract_slice %expanded[%[[ROW]], 0] [1, 3] [1, 1]
// CHECK-NEXT: %extracted = tensor.extract %arg2[%[[ROW]], %c0]
// CHECK-NEXT: tensor.insert_slice %extracted_slice into %{{.*}}[0, %extracted] [3, 1] [1, 1]
func.func @scatter(%parts: tensor<?x3xf32>, %t: tensor<3x9xf32>, %at: tensor<?x1xindex>) -> tensor<3x9xf32> {
  %r = tensor.scatter %parts into %t[%at] scatter_dims([1]) unique
      : (tensor<?x3xf32>, tensor<3x9xf32>, tensor<?x1xindex>) -> tensor<3x9xf32>
  return %r : tensor<3x9xf32>
}

// CHECK-LABEL: @stated_sizes_stay_required
// CHECK: %[[TIED:.*]] = tensor.expand_shape %arg0 {{.}}[0]] output_shape [%arg1]
// CHECK-NEXT: %[[RESULT:.*]] = tensor.expand_shape %[[TIED]] {{.}}[0]] output_shape [%arg2]
// CHECK-NEXT: %[[SOURCE:.*]] = tensor.expand_shape %[[RESULT]] {{.}}[0]] output_shape [%arg3]
// CHECK-NEXT: %from_elements = tensor.from_elements %c2, %arg4
// CHECK-NEXT: tensor.reshape %[[SOURCE]](%from_elements)
func.func @stated_sizes_stay_required(%t: tensor<?xf32>, %p: index, %q: index, %r: index, %half: index) -> tensor<2x?xf32> {
  %a = flow.dispatch.region -> (tensor<?xf32>{%q}) {
    %tied = flow.tensor.tie_shape %t : tensor<?xf32>{%p}
    flow.return %tied : tensor<?xf32>
  }
  %b = flow.tensor.reshape %a : tensor<?xf32>{%r} -> tensor<2x?xf32>{%half}
  return %b : tensor<2x?xf32>
}

// CHECK-LABEL: @the_rest
// CHECK: tensor.cast %cst : tensor<2xi8> to tensor<?xi8>
// CHECK-NEXT: tensor.empty(%c1) : tensor<?xf32>
// CHECK-NEXT: tensor.rank %arg0
func.func @the_rest(%any: tensor<*xf32>) -> (tensor<?xi8>, tensor<?xf32>, index) {
  %a = flow.tensor.dynamic_constant dense<2> : tensor<2xi8> -> tensor<?xi8>
  %one = tensor.rank %a : tensor<?xi8>
  %b = flow.tensor.empty : tensor<?xf32>{%one}
  %c = tensor.rank %any : tensor<*xf32>
  return %a, %b, %c : tensor<?xi8>, tensor<?xf32>, index
}
