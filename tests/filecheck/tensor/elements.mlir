// RUN: anyshape-opt %s --canonicalize | filecheck %s

// CHECK-LABEL: @of_constants
// CHECK-DAG: %[[HALF:.*]] = arith.constant 5.000000e-01 : f16
// CHECK-DAG: %c-4_i8 = arith.constant -4 : i8
// CHECK: return %c-4_i8, %[[HALF]]
func.func @of_constants(%i: index) -> (i8, f16) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %table = arith.constant dense<[[1, 2, 3], [-4, 5, 6]]> : tensor<2x3xi8>
  %halves = arith.constant dense<0.5> : tensor<1000000000000xf16>
  %a = tensor.extract %table[%c1, %c0] : tensor<2x3xi8>
  %b = tensor.extract %halves[%i] : tensor<1000000000000xf16>
  return %a, %b : i8, f16
}

// Position [0, 3] is within the data, but not within the shape; and there are no unsigned scalar constants.
// CHECK-LABEL: @constants_that_stay
// CHECK: tensor.extract %{{.*}}[%c0, %c3]
// CHECK: tensor.extract %{{.*}}[%c0] : tensor<2xui8>
// CHECK: tensor.extract %{{.*}}[%c0] : tensor<2xf32>
func.func @constants_that_stay() -> (i8, ui8, f32) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %table = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi8>
  %bytes = arith.constant dense<[1, 200]> : tensor<2xui8>
  %absent = arith.constant dense_resource<__elided__> : tensor<2xf32>
  %a = tensor.extract %table[%c0, %c3] : tensor<2x3xi8>
  %b = tensor.extract %bytes[%c0] : tensor<2xui8>
  %c = tensor.extract %absent[%c0] : tensor<2xf32>
  return %a, %b, %c : i8, ui8, f32
}

// CHECK-LABEL: @of_known_elements
// CHECK-NEXT: return %arg1, %arg0, %arg1
func.func @of_known_elements(%x: f32, %y: f32, %t: tensor<?xf32>, %i: index) -> (f32, f32, f32) {
  %c1 = arith.constant 1 : index
  %pair = tensor.from_elements %x, %y : tensor<2xf32>
  %all = tensor.splat %x : tensor<9xf32>
  %updated = tensor.insert %y into %t[%i] : tensor<?xf32>
  %a = tensor.extract %pair[%c1] : tensor<2xf32>
  %b = tensor.extract %all[%i] : tensor<9xf32>
  %c = tensor.extract %updated[%i] : tensor<?xf32>
  return %a, %b, %c : f32, f32, f32
}

// CHECK-LABEL: @at_unknown_places
// CHECK: tensor.extract %from_elements[%arg3]
// CHECK: tensor.extract %inserted[%arg4]
func.func @at_unknown_places(%x: f32, %y: f32, %t: tensor<?xf32>, %i: index, %j: index) -> (f32, f32) {
  %pair = tensor.from_elements %x, %y : tensor<2xf32>
  %updated = tensor.insert %y into %t[%i] : tensor<?xf32>
  %a = tensor.extract %pair[%i] : tensor<2xf32>
  %b = tensor.extract %updated[%j] : tensor<?xf32>
  return %a, %b : f32, f32
}

// CHECK-LABEL: @of_generate
// CHECK-NEXT: %[[SQUARE:.*]] = arith.muli %arg0, %arg0
// CHECK-NEXT: return %[[SQUARE]]
func.func @of_generate(%at: index) -> index {
  %squares = tensor.generate {
  ^bb0(%i: index):
    %square = arith.muli %i, %i : index
    tensor.yield %square : index
  } : tensor<8xindex>
  %one = tensor.extract %squares[%at] : tensor<8xindex>
  return %one : index
}

// CHECK-LABEL: @of_generate_that_reads_memory
// CHECK: tensor.extract %generated
func.func @of_generate_that_reads_memory(%m: memref<8xf32>, %at: index, %x: f32) -> f32 {
  %snapshot = tensor.generate {
  ^bb0(%i: index):
    %old = memref.load %m[%i] : memref<8xf32>
    tensor.yield %old : f32
  } : tensor<8xf32>
  memref.store %x, %m[%at] : memref<8xf32>
  %one = tensor.extract %snapshot[%at] : tensor<8xf32>
  return %one : f32
}

// CHECK-LABEL: @through_casts
// CHECK-NEXT: %extracted = tensor.extract %arg0[%arg1] : tensor<4xi64>
// CHECK-NEXT: arith.index_cast %extracted : i64 to index
func.func @through_casts(%t: tensor<4xi64>, %i: index) -> index {
  %indices = arith.index_cast %t : tensor<4xi64> to tensor<4xindex>
  %open = tensor.cast %indices : tensor<4xindex> to tensor<?xindex>
  %one = tensor.extract %open[%i] : tensor<?xindex>
  return %one : index
}

// CHECK-LABEL: @insert_into_cast
// CHECK-NEXT: %inserted = tensor.insert %arg1 into %arg0[%arg2] : tensor<4xf32>
// CHECK-NEXT: tensor.cast %inserted
func.func @insert_into_cast(%t: tensor<4xf32>, %x: f32, %i: index) -> tensor<?xf32> {
  %open = tensor.cast %t : tensor<4xf32> to tensor<?xf32>
  %updated = tensor.insert %x into %open[%i] : tensor<?xf32>
  return %updated : tensor<?xf32>
}

// CHECK-LABEL: @insert_into_splat
// CHECK: %[[ZEROS:.*]] = arith.constant dense<0.000000e+00>
// CHECK: %inserted = tensor.insert
// CHECK-NEXT: return %[[ZEROS]], %inserted
func.func @insert_into_splat(%i: index) -> (tensor<4xf32>, tensor<4xf32>) {
  %zeros = arith.constant dense<0.0> : tensor<4xf32>
  %zero = arith.constant 0.0 : f32
  %negative_zero = arith.constant -0.0 : f32
  %same = tensor.insert %zero into %zeros[%i] : tensor<4xf32>
  %other = tensor.insert %negative_zero into %zeros[%i] : tensor<4xf32>
  return %same, %other : tensor<4xf32>, tensor<4xf32>
}

// CHECK-LABEL: @made_of_constants
// CHECK-DAG: arith.constant dense<[1, 2]> : tensor<2xi32>
// CHECK-DAG: arith.constant dense<2> : tensor<1000000000000xi32>
// CHECK: tensor.from_elements %c1_i32, %arg0
// CHECK: tensor.splat %c1_i32[%arg1]
func.func @made_of_constants(%x: i32, %n: index) -> (tensor<2xi32>, tensor<1000000000000xi32>, tensor<2xi32>, tensor<?xi32>) {
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %a = tensor.from_elements %one, %two : tensor<2xi32>
  %b = tensor.splat %two : tensor<1000000000000xi32>
  %c = tensor.from_elements %one, %x : tensor<2xi32>
  %d = tensor.splat %one[%n] : tensor<?xi32>
  return %a, %b, %c, %d : tensor<2xi32>, tensor<1000000000000xi32>, tensor<2xi32>, tensor<?xi32>
}

// CHECK-LABEL: @parts_of_a_splat
// CHECK-DAG: arith.constant dense<7> : tensor<2xi32>
// CHECK-DAG: arith.constant dense<7> : tensor<5x1xi32>
// CHECK-DAG: arith.constant dense<> : tensor<0xi32>
// CHECK: tensor.extract_slice %{{.*}}[0] [%arg0] [1]
func.func @parts_of_a_splat(%n: index, %at: tensor<5x1xindex>) -> (tensor<2xi32>, tensor<5x1xi32>, tensor<0xi32>, tensor<?xi32>) {
  %sevens = arith.constant dense<7> : tensor<8xi32>
  %a = tensor.extract_slice %sevens[%n] [2] [1] : tensor<8xi32> to tensor<2xi32>
  %b = tensor.gather %sevens[%at] gather_dims([0]) : (tensor<8xi32>, tensor<5x1xindex>) -> tensor<5x1xi32>
  %c = tensor.extract_slice %sevens[0] [0] [1] : tensor<8xi32> to tensor<0xi32>
  %d = tensor.extract_slice %sevens[0] [%n] [1] : tensor<8xi32> to tensor<?xi32>
  return %a, %b, %c, %d : tensor<2xi32>, tensor<5x1xi32>, tensor<0xi32>, tensor<?xi32>
}
