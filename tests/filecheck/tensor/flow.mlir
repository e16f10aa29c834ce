// RUN: anyshape-opt %s --canonicalize | filecheck %s

// CHECK-LABEL: @ties
// CHECK-NEXT: %[[TIED:.*]] = flow.tensor.tie_shape %arg1 : tensor<?xf32>{%arg2}
// CHECK-NEXT: return %arg0, %[[TIED]]
func.func @ties(%t: tensor<4xf32>, %u: tensor<?xf32>, %n: index) -> (tensor<4xf32>, tensor<?xf32>) {
  %a = flow.tensor.tie_shape %t : tensor<4xf32>
  %b = flow.tensor.tie_shape %u : tensor<?xf32>{%n}
  return %a, %b : tensor<4xf32>, tensor<?xf32>
}

// CHECK-LABEL: @reshapes
// CHECK-NEXT: %[[SWAPPED:.*]] = flow.tensor.reshape %arg0 : tensor<?x?xf32>{%arg1, %arg2} -> tensor<?x?xf32>{%arg2, %arg1}
// CHECK-NEXT: return %arg0, %[[SWAPPED]]
func.func @reshapes(%t: tensor<?x?xf32>, %m: index, %n: index, %count: index) -> (tensor<?x?xf32>, tensor<?x?xf32>) {
  %flat = flow.tensor.reshape %t : tensor<?x?xf32>{%m, %n} -> tensor<?xf32>{%count}
  %a = flow.tensor.reshape %flat : tensor<?xf32>{%count} -> tensor<?x?xf32>{%m, %n}
  %b = flow.tensor.reshape %flat : tensor<?xf32>{%count} -> tensor<?x?xf32>{%n, %m}
  return %a, %b : tensor<?x?xf32>, tensor<?x?xf32>
}

// CHECK-LABEL: @constants
// CHECK-NEXT: arith.constant dense<1> : tensor<2xi8>
// CHECK-NEXT: flow.tensor.dynamic_constant dense<2> : tensor<2xi8> -> tensor<?xi8>
func.func @constants() -> (tensor<2xi8>, tensor<?xi8>) {
  %a = flow.tensor.constant dense<1> : tensor<2xi8>
  %b = flow.tensor.dynamic_constant dense<2> : tensor<2xi8> -> tensor<?xi8>
  return %a, %b : tensor<2xi8>, tensor<?xi8>
}

// CHECK-LABEL: @constant_kept_elsewhere
// CHECK-NEXT: flow.tensor.constant #flow.parameter.named<"net"::"bias"> : tensor<3xf16>
func.func @constant_kept_elsewhere() -> tensor<3xf16> {
  %bias = flow.tensor.constant #flow.parameter.named<"net"::"bias"> : tensor<3xf16>
  return %bias : tensor<3xf16>
}
