// RUN: anyshape-opt %s --split-input-file --allow-unregistered-dialect --anyshape-structure-control-flow | filecheck %s

func.func @index_switch(%n: index) {
  scf.index_switch %n
  case 7 {
    "test.seven"() : () -> ()
    scf.yield
  }
  default {
    "test.other"() : () -> ()
  }
  return
}
// CHECK-LABEL: @index_switch(
// CHECK:      %0 = arith.cmpi eq, %arg0, %c7 : index
// CHECK:      %1 = arith.select %0, %c1, %c0 : index
// CHECK:      %2 = arith.cmpi ult, %1, %c1_0 : index
// CHECK-NEXT: scf.if %2 {
// CHECK-NEXT:   "test.other"() : () -> ()
// CHECK-NEXT: } else {
// CHECK-NEXT:   "test.seven"() : () -> ()
// CHECK-NEXT: }
// CHECK-NEXT: return

// -----

func.func @parallel(%n: index, %step: index, %x: index) -> index {
  %0 = scf.parallel (%i, %j) = (%x, %x) to (%n, %n) step (%step, %step) init (%x) -> index {
    scf.reduce(%j : index) {
    ^bb0(%a: index, %b: index):
      %sum = arith.addi %a, %b : index
      scf.reduce.return %sum : index
    }
  }
  return %0 : index
}
// CHECK-LABEL: @parallel(
// CHECK-NEXT: %0 = scf.for %arg3 = %arg2 to %arg0 step %arg1 iter_args(%arg4 = %arg2) -> (index) {
// CHECK-NEXT:   %1 = scf.for %arg5 = %arg2 to %arg0 step %arg1 iter_args(%arg6 = %arg4) -> (index) {
// CHECK-NEXT:     %2 = arith.addi %arg6, %arg5 : index
// CHECK-NEXT:     scf.yield %2 : index
// CHECK-NEXT:   }
// CHECK-NEXT:   scf.yield %1 : index
// CHECK-NEXT: }
// CHECK-NEXT: return %0 :

// -----

func.func @digits(%x: index, %n: index) -> index {
  %0:2 = affine.delinearize_index %x into (8) : index, index
  %1 = affine.linearize_index [%0#1, %0#0] by (%n) : index
  return %1 : index
}
// CHECK: #map = affine_map<()[s0] -> (s0 floordiv 8)>
// CHECK: #map1 = affine_map<()[s0] -> (s0 mod 8)>
// CHECK: #map2 = affine_map<()[s0, s1, s2] -> (s0 * s2 + s1)>
// CHECK-LABEL: @digits(
// CHECK-NEXT: %0 = affine.apply #map()[%arg0]
// CHECK-NEXT: %1 = affine.apply #map1()[%arg0]
// CHECK-NEXT: %2 = affine.apply #map2()[%1, %0, %arg1]
// CHECK-NEXT: return %2 :

// -----

func.func @carry_and_poison(%x: i32) -> i1 {
  %any = ub.poison : i32
  %sum, %carry = arith.addui_extended %x, %any : i32, i1
  return %carry : i1
}
// CHECK-LABEL: @carry_and_poison(
// CHECK:      %0 = arith.addi %arg0, %c0_i32 : i32
// CHECK-NEXT: %1 = arith.cmpi ult, %0, %arg0 : i32
// CHECK-NEXT: return %1 :

// -----

// Only the first select may choose between different shapes.
func.func @selects(%c: i1, %s: tensor<?xf32>, %t: tensor<?xf32>, %u: tensor<2xf32>) {
  %0 = arith.select %c, %s, %t : tensor<?xf32>
  %1 = arith.select %c, %u, %u : tensor<2xf32>
  return
}
// CHECK-LABEL: @selects(
// CHECK-NEXT: %0 = scf.if %arg0 -> (tensor<?xf32>) {
// CHECK-NEXT:   scf.yield %arg1 : tensor<?xf32>
// CHECK-NEXT: } else {
// CHECK-NEXT:   scf.yield %arg2 : tensor<?xf32>
// CHECK-NEXT: }
// CHECK-NEXT: %1 = arith.select %arg0, %arg3, %arg3 : tensor<2xf32>
// CHECK-NEXT: return
