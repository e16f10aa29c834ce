// RUN: anyshape-opt %s --split-input-file --verify-diagnostics

func.func @f(%t: tensor<f32>, %i: index) {
  // expected-error@+1 {{has an axis}}
  tensor.dim %t, %i : tensor<f32>
  return
}

// -----

func.func @f(%t: tensor<2xf32>) {
  // expected-error@+1 {{cannot cast}}
  tensor.cast %t : tensor<2xf32> to tensor<2xi32>
  return
}

// -----

func.func @f(%t: tensor<2xf32>) {
  // expected-error@+1 {{cannot cast}}
  tensor.bitcast %t : tensor<2xf32> to tensor<2xi16>
  return
}

// -----

func.func @f(%n: index) {
  // expected-error@+1 {{expects 0 dynamic sizes, but has 1}}
  tensor.empty(%n) : tensor<2xf32>
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error@+1 {{expects 1 dynamic sizes, but has 0}}
  tensor.splat %x : tensor<?xf32>
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error@+1 {{expects 2 elements, but has 1}}
  tensor.from_elements %x : tensor<2xf32>
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error@+1 {{has a f32 as an element}}
  tensor.from_elements %x : tensor<1xf64>
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error@+1 {{2 arguments of type index}}
  tensor.generate { ^bb0(%i: index): tensor.yield %x : f32 } : tensor<2x2xf32>
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error@+1 {{has a f32 as an element}}
  tensor.generate { ^bb0(%i: index): tensor.yield %x : f32 } : tensor<2xi8>
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error@+1 {{must be directly in}}
  tensor.yield %x : f32
  return
}

// -----

func.func @f(%t: tensor<2x2xf32>, %i: index) {
  // expected-error@+1 {{expects 2 indices}}
  tensor.extract %t[%i] : tensor<2x2xf32>
  return
}

// -----

func.func @f(%t: tensor<4xf32>) {
  // expected-error@+1 {{negative offsets}}
  tensor.extract_slice %t[-1] [1] [1] : tensor<4xf32> to tensor<1xf32>
  return
}

// -----

func.func @f(%t: tensor<4xf32>) {
  // expected-error@+1 {{sizes that do not give}}
  tensor.extract_slice %t[0] [2] [1] : tensor<4xf32> to tensor<?xf32>
  return
}

// -----

func.func @f(%t: tensor<4xf32>) {
  // expected-error@+1 {{out of bounds along axis 0}}
  tensor.extract_slice %t[1] [2] [3] : tensor<4xf32> to tensor<2xf32>
  return
}

// -----

func.func @f(%t: tensor<4xf32>) {
  // expected-error@+1 {{out of bounds along axis 0}}
  tensor.extract_slice %t[5] [0] [1] : tensor<4xf32> to tensor<0xf32>
  return
}

// -----

func.func @f(%t: tensor<4xf32>) {
  // expected-error@+1 {{must be directly in}}
  tensor.parallel_insert_slice %t into %t[0] [4] [1] : tensor<4xf32> into tensor<4xf32>
  return
}

// -----

func.func @f(%t: tensor<4xf32>, %s: tensor<2xi32>) {
  // expected-error@+1 {{changes the number of elements}}
  tensor.reshape %t(%s) : (tensor<4xf32>, tensor<2xi32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%t: tensor<4xf32>, %s: tensor<?xi32>) {
  // expected-error@+1 {{exactly 1 sizes}}
  tensor.reshape %t(%s) : (tensor<4xf32>, tensor<?xi32>) -> tensor<?xf32>
  return
}

// -----

func.func @f(%t: tensor<2x3xf32>) {
  // expected-error@+1 {{in order}}
  tensor.collapse_shape %t [[1, 0]] : tensor<2x3xf32> into tensor<6xf32>
  return
}

// -----

func.func @f(%t: tensor<2x3xf32>) {
  // expected-error@+1 {{does not collapse to}}
  tensor.collapse_shape %t [[0, 1]] : tensor<2x3xf32> into tensor<?xf32>
  return
}

// -----

func.func @f(%t: tensor<6xf32>) {
  // expected-error@+1 {{expects 2 output sizes}}
  tensor.expand_shape %t [[0, 1]] output_shape [6] : tensor<6xf32> into tensor<2x3xf32>
  return
}

// -----

func.func @f(%t: tensor<2xf32>) {
  // expected-error@+1 {{disagree on the size of axis 0}}
  tensor.concat dim(0) %t, %t : (tensor<2xf32>, tensor<2xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @f(%t: tensor<2xf32>) {
  // expected-error@+1 {{joins along axis -1}}
  tensor.concat dim(-1) %t : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%t: tensor<2xf32>, %x: f32) {
  // expected-error@+1 {{do not pad}}
  tensor.pad %t low[1] high[1] { ^bb0(%i: index): tensor.yield %x : f32 } : tensor<2xf32> to tensor<5xf32>
  return
}

// -----

func.func @f(%t: tensor<2xf32>, %x: f32) {
  // expected-error@+1 {{expects 1 low amounts}}
  tensor.pad %t low[1, 1] high[1] { ^bb0(%i: index): tensor.yield %x : f32 } : tensor<2xf32> to tensor<4xf32>
  return
}

// -----

func.func @f(%t: tensor<2x3xf32>, %at: tensor<2xindex>) {
  // expected-error@+1 {{increasing order}}
  tensor.gather %t[%at] gather_dims([1, 0]) : (tensor<2x3xf32>, tensor<2xindex>) -> tensor<f32>
  return
}

// -----

func.func @f(%t: tensor<2x3xf32>, %at: tensor<1xindex>) {
  // expected-error@+1 {{the indices pick a tensor<2xf32>}}
  tensor.gather %t[%at] gather_dims([1]) : (tensor<2x3xf32>, tensor<1xindex>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%t: tensor<1xf32>, %at: tensor<1xindex>) {
  // expected-error@+1 {{unique}}
  tensor.scatter %t into %t[%at] scatter_dims([0]) : (tensor<1xf32>, tensor<1xf32>, tensor<1xindex>) -> tensor<1xf32>
  return
}

// -----

func.func @f() {
  // expected-error@+1 {{power of two}}
  memref.alloc() {alignment = 24} : memref<2xf32>
  return
}

// -----

func.func @f() {
  // expected-error@+1 {{expects 1 symbols}}
  memref.alloc() : memref<2xf32, strided<[?]>>
  return
}

// -----

func.func @f(%m: memref<2xf32>) {
  // expected-error@+1 {{cannot cast}}
  memref.cast %m : memref<2xf32> to memref<2xf32, strided<[2]>>
  return
}

// -----

func.func @f(%m: memref<2xf32>) {
  // expected-error@+1 {{cannot cast}}
  memref.cast %m : memref<2xf32> to memref<?xf32, 3>
  return
}

// -----

func.func @f(%m: memref<2xf32>, %x: f32) {
  // expected-error@+1 {{expects 1 indices}}
  memref.store %x, %m[] : memref<2xf32>
  return
}

// -----

func.func @f(%a: memref<2xf32>, %b: memref<3xf32>) {
  // expected-error@+1 {{cannot copy}}
  memref.copy %a, %b : memref<2xf32> to memref<3xf32>
  return
}

// -----

func.func @f(%m: memref<4xf32>) {
  // expected-error@+1 {{offset: 1}}
  memref.subview %m[1] [2] [1] : memref<4xf32> to memref<2xf32>
  return
}

// -----

func.func @f(%m: memref<4xf32, affine_map<(i) -> (i mod 2)>>) {
  // expected-error@+1 {{strided layout}}
  memref.subview %m[0] [2] [1] : memref<4xf32, affine_map<(i) -> (i mod 2)>> to memref<2xf32>
  return
}

// -----

func.func @f(%m: memref<2x3xf32, strided<[4, 1]>>) {
  // expected-error@+1 {{not contiguous}}
  memref.collapse_shape %m [[0, 1]] : memref<2x3xf32, strided<[4, 1]>> into memref<6xf32, strided<[1]>>
  return
}

// -----

func.func @f(%m: memref<6xf32, strided<[2]>>) {
  // expected-error@+1 {{strided<[6, 2]>}}
  memref.expand_shape %m [[0, 1]] output_shape [2, 3] : memref<6xf32, strided<[2]>> into memref<2x3xf32>
  return
}

// -----

func.func @f(%t: tensor<?xf32>) {
  // expected-error@+1 {{expects 1 dynamic sizes}}
  flow.tensor.tie_shape %t : tensor<?xf32>
  return
}

// -----

func.func @f(%t: tensor<2xf32>) {
  // expected-error@+1 {{other types}}
  flow.dispatch.region -> (tensor<3xf32>) { flow.return %t : tensor<2xf32> }
  return
}

// -----

func.func @f() {
  // expected-error@+1 {{holds a tensor<2xi8>}}
  flow.tensor.dynamic_constant dense<1> : tensor<2xi8> -> tensor<?x?xi8>
  return
}
