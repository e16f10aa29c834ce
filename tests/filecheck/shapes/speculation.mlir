// RUN: anyshape-opt %s --split-input-file --anyshape-resolve-shapes | filecheck %s

// CHECK-LABEL: func.func @open(
// CHECK: %[[SAME:.*]] = arith.cmpi eq
// CHECK: scf.if %[[SAME]]
// CHECK: call @open.fast(%arg0, %arg1)
// CHECK: else
// CHECK: call @open.general(%arg0, %arg1)
// CHECK-LABEL: func.func private @open.fast(
// CHECK-NOT: arith.select
// CHECK-LABEL: func.func private @open.general(
// CHECK: cf.assert
// CHECK: arith.select
func.func @open(%a: tensor<?xf32>, %b: tensor<?xf32>) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %a, %c0 : tensor<?xf32>
  %m = tensor.dim %b, %c0 : tensor<?xf32>
  %same = arith.cmpi eq, %n, %m : index
  %n1 = arith.cmpi eq, %n, %c1 : index
  %m1 = arith.cmpi eq, %m, %c1 : index
  %either = arith.ori %n1, %m1 : i1
  %fits = arith.ori %same, %either : i1
  cf.assert %fits, "cannot broadcast"
  %size = arith.select %n1, %m, %n : index
  return %size : index
}

// -----

// CHECK-LABEL: func.func @decided_by_a_later_op(
// CHECK-NOT: arith.select
// CHECK-NOT: func.func
func.func @decided_by_a_later_op(%a: tensor<?xf32>, %b: tensor<?xf32>) -> (index, tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %a, %c0 : tensor<?xf32>
  %m = tensor.dim %b, %c0 : tensor<?xf32>
  %same = arith.cmpi eq, %n, %m : index
  %n1 = arith.cmpi eq, %n, %c1 : index
  %m1 = arith.cmpi eq, %m, %c1 : index
  %either = arith.ori %n1, %m1 : i1
  %fits = arith.ori %same, %either : i1
  cf.assert %fits, "cannot broadcast"
  %size = arith.select %n1, %m, %n : index
  %sum = arith.addf %a, %b : tensor<?xf32>
  return %size, %sum : index, tensor<?xf32>
}
