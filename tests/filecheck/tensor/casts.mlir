// RUN: anyshape-opt %s --canonicalize | filecheck %s

// CHECK-LABEL: @there_and_back
// CHECK-NEXT: return %arg0, %arg1
func.func @there_and_back(%t: tensor<3x?xf32>, %bits: tensor<3xi32>) -> (tensor<3x?xf32>, tensor<3xi32>) {
  %any = tensor.cast %t : tensor<3x?xf32> to tensor<*xf32>
  %back = tensor.cast %any : tensor<*xf32> to tensor<3x?xf32>
  %floats = tensor.bitcast %bits : tensor<3xi32> to tensor<3xf32>
  %integers = tensor.bitcast %floats : tensor<3xf32> to tensor<3xi32>
  return %back, %integers : tensor<3x?xf32>, tensor<3xi32>
}

// CHECK-LABEL: @middle_type_says_more
// CHECK: to tensor<3x?xf32>
// CHECK: to tensor<?x5xf32>
// CHECK: to tensor<?xf32>
// CHECK: to tensor<*xf32>
func.func @middle_type_says_more(%t: tensor<?x?xf32>, %u: tensor<*xf32>) -> (tensor<?x5xf32>, tensor<*xf32>) {
  %rows = tensor.cast %t : tensor<?x?xf32> to tensor<3x?xf32>
  %columns = tensor.cast %rows : tensor<3x?xf32> to tensor<?x5xf32>
  %line = tensor.cast %u : tensor<*xf32> to tensor<?xf32>
  %any = tensor.cast %line : tensor<?xf32> to tensor<*xf32>
  return %columns, %any : tensor<?x5xf32>, tensor<*xf32>
}

// CHECK-LABEL: @ends_disagree
// CHECK: tensor<3xf32> to tensor<?xf32>
// CHECK: tensor<?xf32> to tensor<5xf32>
func.func @ends_disagree(%t: tensor<3xf32>) -> tensor<5xf32> {
  %open = tensor.cast %t : tensor<3xf32> to tensor<?xf32>
  %wrong = tensor.cast %open : tensor<?xf32> to tensor<5xf32>
  return %wrong : tensor<5xf32>
}

// CHECK-LABEL: @constant_sizes
// CHECK: tensor.empty(%arg0) : tensor<3x?xf32>
// CHECK-NEXT: tensor.cast
// CHECK: tensor.splat %arg1 : tensor<3xf32>
// CHECK: tensor.empty(%c-3) : tensor<?xf32>
func.func @constant_sizes(%n: index, %x: f32) -> (tensor<?x?xf32>, tensor<?xf32>, tensor<?xf32>) {
  %three = arith.constant 3 : index
  %negative = arith.constant -3 : index
  %a = tensor.empty(%three, %n) : tensor<?x?xf32>
  %b = tensor.splat %x[%three] : tensor<?xf32>
  %c = tensor.empty(%negative) : tensor<?xf32>
  return %a, %b, %c : tensor<?x?xf32>, tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @cast_of_empty
// CHECK-NEXT: %[[EMPTY:.*]] = tensor.empty(%arg1) : tensor<3x?xf32>
// CHECK-NEXT: return %[[EMPTY]]
func.func @cast_of_empty(%m: index, %n: index) -> tensor<3x?xf32> {
  %empty = tensor.empty(%m, %n) : tensor<?x?xf32>
  %rows = tensor.cast %empty : tensor<?x?xf32> to tensor<3x?xf32>
  return %rows : tensor<3x?xf32>
}

// CHECK-LABEL: @rank
// CHECK: %rank = tensor.rank %arg1
// CHECK: return %c2, %rank, %c1
func.func @rank(%t: tensor<?x?xf32>, %u: tensor<*xf32>, %m: memref<?xf32>) -> (index, index, index) {
  %a = tensor.rank %t : tensor<?x?xf32>
  %b = tensor.rank %u : tensor<*xf32>
  %c = memref.rank %m : memref<?xf32>
  return %a, %b, %c : index, index, index
}

// CHECK-LABEL: @concat_of_one
// CHECK-NEXT: return %arg0
func.func @concat_of_one(%t: tensor<?xf32>) -> tensor<?xf32> {
  %same = tensor.concat dim(0) %t : (tensor<?xf32>) -> tensor<?xf32>
  return %same : tensor<?xf32>
}

// CHECK-LABEL: @concat_shares_other_axes
// CHECK-NEXT: %cast = tensor.cast %arg0 : tensor<?x?xf32> to tensor<?x6xf32>
// CHECK-NEXT: tensor.concat dim(0) %cast, %arg1 : (tensor<?x6xf32>, tensor<2x6xf32>) -> tensor<?x6xf32>
func.func @concat_shares_other_axes(%a: tensor<?x?xf32>, %b: tensor<2x6xf32>) -> tensor<?x?xf32> {
  %both = tensor.concat dim(0) %a, %b : (tensor<?x?xf32>, tensor<2x6xf32>) -> tensor<?x?xf32>
  return %both : tensor<?x?xf32>
}
