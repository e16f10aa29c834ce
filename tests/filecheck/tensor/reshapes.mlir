// RUN: anyshape-opt %s --canonicalize | filecheck %s

// CHECK-LABEL: @own_shape
// CHECK-NEXT: return %arg0, %arg0
func.func @own_shape(%t: tensor<?x3xf32>) -> (tensor<?x3xf32>, tensor<?x3xf32>) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %n = tensor.dim %t, %c0 : tensor<?x3xf32>
  %shape = tensor.from_elements %n, %c3 : tensor<2xindex>
  %a = tensor.reshape %t(%shape) : (tensor<?x3xf32>, tensor<2xindex>) -> tensor<?x3xf32>
  %b = tensor.collapse_shape %t [[0], [1]] : tensor<?x3xf32> into tensor<?x3xf32>
  return %a, %b : tensor<?x3xf32>, tensor<?x3xf32>
}

// CHECK-LABEL: @reshape_twice
// CHECK-NEXT: %reshape = tensor.reshape %arg0(%arg2)
// CHECK-NEXT: return %reshape
func.func @reshape_twice(%t: tensor<?x?xf32>, %a: tensor<3xindex>, %b: tensor<2xindex>) -> tensor<?x?xf32> {
  %cube = tensor.reshape %t(%a) : (tensor<?x?xf32>, tensor<3xindex>) -> tensor<?x?x?xf32>
  %square = tensor.reshape %cube(%b) : (tensor<?x?x?xf32>, tensor<2xindex>) -> tensor<?x?xf32>
  return %square : tensor<?x?xf32>
}

// CHECK-LABEL: @of_known_elements
// CHECK-NEXT: arith.constant dense<{{.}}[1, 2], [3, 4]]> : tensor<2x2xi8>
// CHECK-NEXT: tensor.splat %arg0 : tensor<6xi8>
// CHECK-NEXT: tensor.from_elements %arg0, %arg1 : tensor<2x1xi8>
// CHECK-NEXT: return
func.func @of_known_elements(%x: i8, %y: i8) -> (tensor<2x2xi8>, tensor<6xi8>, tensor<2x1xi8>) {
  %numbers = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi8>
  %all = tensor.splat %x : tensor<2x3xi8>
  %pair = tensor.from_elements %x, %y : tensor<2xi8>
  %a = tensor.expand_shape %numbers [[0, 1]] output_shape [2, 2] : tensor<4xi8> into tensor<2x2xi8>
  %b = tensor.collapse_shape %all [[0, 1]] : tensor<2x3xi8> into tensor<6xi8>
  %c = tensor.expand_shape %pair [[0, 1]] output_shape [2, 1] : tensor<2xi8> into tensor<2x1xi8>
  return %a, %b, %c : tensor<2x2xi8>, tensor<6xi8>, tensor<2x1xi8>
}

// CHECK-LABEL: @weights_are_held_once
// CHECK: tensor.collapse_shape
func.func @weights_are_held_once() -> (tensor<512x512xf32>, tensor<262144xf32>) {
  %weights = arith.constant dense_resource<__elided__> : tensor<512x512xf32>
  %flat = tensor.collapse_shape %weights [[0, 1]] : tensor<512x512xf32> into tensor<262144xf32>
  return %weights, %flat : tensor<512x512xf32>, tensor<262144xf32>
}

// CHECK-LABEL: @and_back
// CHECK-NEXT: return %arg0
func.func @and_back(%t: tensor<?x1x4xf32>, %n: index) -> tensor<?x1x4xf32> {
  %flat = tensor.collapse_shape %t [[0, 1], [2]] : tensor<?x1x4xf32> into tensor<?x4xf32>
  %back = tensor.expand_shape %flat [[0], [1, 2]] output_shape [%n, 1, 4] : tensor<?x4xf32> into tensor<?x1x4xf32>
  return %back : tensor<?x1x4xf32>
}

// An equal count decides neither of two open sizes, nor one that is beside a 0.
// CHECK-LABEL: @and_back_to_other_sizes
// CHECK: tensor.expand_shape %{{.*}} output_shape [%arg2, %arg3]
// CHECK: tensor.expand_shape %{{.*}} output_shape [%arg2, 0]
func.func @and_back_to_other_sizes(%t: tensor<?x?xf32>, %none: tensor<?x0xf32>, %m: index, %n: index) -> (tensor<?x?xf32>, tensor<?x0xf32>) {
  %p = tensor.collapse_shape %t [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %a = tensor.expand_shape %p [[0, 1]] output_shape [%m, %n] : tensor<?xf32> into tensor<?x?xf32>
  %q = tensor.collapse_shape %none [[0, 1]] : tensor<?x0xf32> into tensor<?xf32>
  %b = tensor.expand_shape %q [[0, 1]] output_shape [%m, 0] : tensor<?xf32> into tensor<?x0xf32>
  return %a, %b : tensor<?x?xf32>, tensor<?x0xf32>
}

// CHECK-LABEL: @twice
// CHECK-NEXT: tensor.collapse_shape %arg0 {{.}}[0], [1, 2, 3]]
// CHECK-NEXT: tensor.expand_shape %arg1 {{.}}[0, 1, 2]] output_shape [2, 3, 5]
// CHECK-NEXT: return
func.func @twice(%t: tensor<2x?x3x?xf32>, %u: tensor<30xf32>) -> (tensor<2x?xf32>, tensor<2x3x5xf32>) {
  %p = tensor.collapse_shape %t [[0], [1], [2, 3]] : tensor<2x?x3x?xf32> into tensor<2x?x?xf32>
  %a = tensor.collapse_shape %p [[0], [1, 2]] : tensor<2x?x?xf32> into tensor<2x?xf32>
  %q = tensor.expand_shape %u [[0, 1]] output_shape [6, 5] : tensor<30xf32> into tensor<6x5xf32>
  %b = tensor.expand_shape %q [[0, 1], [2]] output_shape [2, 3, 5] : tensor<6x5xf32> into tensor<2x3x5xf32>
  return %a, %b : tensor<2x?xf32>, tensor<2x3x5xf32>
}

// CHECK-LABEL: @collapse_of_expand
// CHECK: %[[ROWS:.*]] = arith.muli %arg1, %c3
// CHECK-NEXT: tensor.expand_shape %arg0 {{.}}[0, 1], [2]] output_shape [%[[ROWS]], 2, 7]
// CHECK-NEXT: tensor.collapse_shape %arg0 {{.}}[0, 1]]
// CHECK-NEXT: return
func.func @collapse_of_expand(%t: tensor<?x7xf32>, %n: index) -> (tensor<?x2x7xf32>, tensor<?xf32>) {
  %fine = tensor.expand_shape %t [[0, 1, 2], [3]] output_shape [%n, 3, 2, 7] : tensor<?x7xf32> into tensor<?x3x2x7xf32>
  %a = tensor.collapse_shape %fine [[0, 1], [2], [3]] : tensor<?x3x2x7xf32> into tensor<?x2x7xf32>
  %b = tensor.collapse_shape %fine [[0, 1, 2, 3]] : tensor<?x3x2x7xf32> into tensor<?xf32>
  return %a, %b : tensor<?x2x7xf32>, tensor<?xf32>
}

// CHECK-LABEL: @expand_of_collapse
// CHECK-NEXT: tensor.collapse_shape %arg0 {{.}}[0], [1, 2], [3]]
// CHECK-NEXT: tensor.expand_shape %arg1 {{.}}[0], [1, 2]] output_shape [%arg2, 2, 3]
// CHECK-NEXT: return
func.func @expand_of_collapse(%t: tensor<2x?x?x5xf32>, %u: tensor<?x6xf32>, %n: index) -> (tensor<2x?x5xf32>, tensor<?x2x3xf32>) {
  %p = tensor.collapse_shape %t [[0, 1, 2, 3]] : tensor<2x?x?x5xf32> into tensor<?xf32>
  %a = tensor.expand_shape %p [[0, 1, 2]] output_shape [2, %n, 5] : tensor<?xf32> into tensor<2x?x5xf32>
  %q = tensor.collapse_shape %u [[0, 1]] : tensor<?x6xf32> into tensor<?xf32>
  %b = tensor.expand_shape %q [[0, 1, 2]] output_shape [%n, 2, 3] : tensor<?xf32> into tensor<?x2x3xf32>
  return %a, %b : tensor<2x?x5xf32>, tensor<?x2x3xf32>
}

// CHECK-LABEL: @groups_that_straddle
// CHECK: tensor.collapse_shape %expanded
// CHECK: tensor.expand_shape %collapsed
func.func @groups_that_straddle(%t: tensor<6x5xf32>) -> (tensor<2x15xf32>, tensor<5x2x3xf32>) {
  %p = tensor.expand_shape %t [[0, 1], [2]] output_shape [2, 3, 5] : tensor<6x5xf32> into tensor<2x3x5xf32>
  %a = tensor.collapse_shape %p [[0], [1, 2]] : tensor<2x3x5xf32> into tensor<2x15xf32>
  %q = tensor.collapse_shape %t [[0, 1]] : tensor<6x5xf32> into tensor<30xf32>
  %b = tensor.expand_shape %q [[0, 1, 2]] output_shape [5, 2, 3] : tensor<30xf32> into tensor<5x2x3xf32>
  return %a, %b : tensor<2x15xf32>, tensor<5x2x3xf32>
}

// CHECK-LABEL: @of_cast
// CHECK: tensor.collapse_shape %arg0 {{.}}[0, 1]] : tensor<4x6xf32> into tensor<24xf32>
// CHECK: tensor.expand_shape %arg0 {{.}}[0, 1], [2]] output_shape [2, 2, 6] : tensor<4x6xf32> into tensor<2x2x6xf32>
// CHECK: tensor.expand_shape %cast {{.}}[0, 1], [2]] output_shape [%c3, 2, 6]
func.func @of_cast(%t: tensor<4x6xf32>) -> (tensor<?xf32>, tensor<?x2x6xf32>, tensor<?x2x6xf32>) {
  %right = arith.constant 2 : index
  %wrong = arith.constant 3 : index
  %open = tensor.cast %t : tensor<4x6xf32> to tensor<?x6xf32>
  %a = tensor.collapse_shape %open [[0, 1]] : tensor<?x6xf32> into tensor<?xf32>
  %b = tensor.expand_shape %open [[0, 1], [2]] output_shape [%right, 2, 6] : tensor<?x6xf32> into tensor<?x2x6xf32>
  %c = tensor.expand_shape %open [[0, 1], [2]] output_shape [%wrong, 2, 6] : tensor<?x6xf32> into tensor<?x2x6xf32>
  return %a, %b, %c : tensor<?xf32>, tensor<?x2x6xf32>, tensor<?x2x6xf32>
}
