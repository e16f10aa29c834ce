// RUN: anyshape-opt %s --split-input-file --anyshape-resolve-shapes | filecheck %s

// CHECK-LABEL: @dim_is_arithmetic_on_arguments
// CHECK-DAG: %[[A:.*]] = tensor.dim %arg0
// CHECK-DAG: %[[B:.*]] = tensor.dim %arg1
// CHECK: %[[SUM:.*]] = arith.addi %[[A]], %[[B]]
// CHECK-NEXT: return %[[SUM]], %[[SUM]]
func.func @dim_is_arithmetic_on_arguments(%a: tensor<?xf32>, %b: tensor<?xf32>) -> (index, index) {
  %c0 = arith.constant 0 : index
  %ab = tensor.concat dim(0) %a, %b : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  %ba = tensor.concat dim(0) %b, %a : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  %n = tensor.dim %ab, %c0 : tensor<?xf32>
  %m = tensor.dim %ba, %c0 : tensor<?xf32>
  return %n, %m : index, index
}

// -----

// CHECK-LABEL: @used_quotient_needs_a_divisor
// CHECK: cf.assert {{.*}} needs its axis 0 to be at least 1
// CHECK-NOT: arith.divsi
// CHECK: %[[S:.*]] = tensor.dim %arg0, %c1
// CHECK: tensor.empty(%[[S]])
func.func @used_quotient_needs_a_divisor(%x: tensor<?x?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %b = tensor.dim %x, %c0 : tensor<?x?xf32>
  %s = tensor.dim %x, %c1 : tensor<?x?xf32>
  %count = arith.muli %b, %s : index
  %rest = arith.divsi %count, %b : index
  %e = tensor.empty(%rest) : tensor<?xf32>
  return %e : tensor<?xf32>
}

// -----

// CHECK-LABEL: @discarded_quotient_needs_nothing
// CHECK-NOT: cf.assert
// CHECK-NOT: arith.divsi
// CHECK: return
func.func @discarded_quotient_needs_nothing(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %one = arith.divsi %n, %n : index
  %inferred = arith.cmpi slt, %n, %c0 : index
  %size = arith.select %inferred, %one, %n : index
  %e = tensor.empty(%size) : tensor<?xf32>
  return %e : tensor<?xf32>
}

// -----

// CHECK-LABEL: @returned_quotient_stays
// CHECK: %[[Q:.*]] = arith.divsi
// CHECK: return %[[Q]]
func.func @returned_quotient_stays(%x: tensor<?xf32>) -> index {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %one = arith.divsi %n, %n : index
  return %one : index
}

// -----

// CHECK-LABEL: @narrow_cast_is_no_identity
// CHECK: arith.remui
func.func @narrow_cast_is_no_identity(%x: tensor<?xf32>) -> index {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %byte = arith.index_cast %n : index to i8
  %back = arith.index_cast %byte : i8 to index
  return %back : index
}

// -----

// CHECK-LABEL: @data_may_wrap_around
// CHECK: %[[LESS:.*]] = arith.cmpi slt
// CHECK: return %[[LESS]]
func.func @data_may_wrap_around(%x: i64) -> i1 {
  %one = arith.constant 1 : i64
  %next = arith.addi %x, %one : i64
  %less = arith.cmpi slt, %x, %next : i64
  return %less : i1
}

// -----

// CHECK-LABEL: @loop_that_keeps_one_axis
// CHECK: %[[COLUMNS:.*]] = tensor.dim %arg0, %c1
// CHECK: %[[GROWN:.*]] = scf.for
// CHECK: %[[ROWS:.*]] = tensor.dim %[[GROWN]], %c0
// CHECK: return %[[ROWS]], %[[COLUMNS]]
func.func @loop_that_keeps_one_axis(%x: tensor<?x?xf32>, %n: index) -> (index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%t = %x) -> tensor<?x?xf32> {
    %more = tensor.concat dim(0) %t, %x : (tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
    scf.yield %more : tensor<?x?xf32>
  }
  %rows = tensor.dim %r, %c0 : tensor<?x?xf32>
  %columns = tensor.dim %r, %c1 : tensor<?x?xf32>
  return %rows, %columns : index, index
}

// -----

// CHECK-LABEL: @sizes_computed_in_tensors
// CHECK: %[[N:.*]] = tensor.dim %arg0
// CHECK: %[[TRIPLE:.*]] = arith.muli %[[N]], %c3
// CHECK-NEXT: return %[[TRIPLE]]
func.func @sizes_computed_in_tensors(%x: tensor<?xf32>) -> index {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %head = tensor.from_elements %n : tensor<1xindex>
  %tail = arith.constant dense<3> : tensor<1xindex>
  %shape = tensor.concat dim(0) %head, %tail : (tensor<1xindex>, tensor<1xindex>) -> tensor<2xindex>
  %one = arith.constant dense<1> : tensor<index>
  %product = linalg.reduce { arith.muli } ins(%shape : tensor<2xindex>) outs(%one : tensor<index>) dimensions = [0]
  %count = tensor.extract %product[] : tensor<index>
  return %count : index
}
