// RUN: anyshape-opt %s | filecheck %s
// RUN: anyshape-opt %s --mlir-print-op-generic | anyshape-opt | filecheck %s

// CHECK-LABEL: @scalars
func.func @scalars(%i: i32, %f: f32, %mask: tensor<?xi1>, %t: tensor<?xf32>) {
  // CHECK: arith.muli %arg0, %arg0 overflow<nsw, nuw> : i32
  %0 = arith.muli %i, %i overflow<nuw, nsw> : i32
  // CHECK: arith.shrsi %arg0, %arg0 exact : i32
  %1 = arith.shrsi %i, %i exact : i32
  // CHECK: arith.truncf %arg1 toward_zero fastmath<nnan,ninf> : f32 to bf16
  %2 = arith.truncf %f toward_zero fastmath<ninf, nnan> : f32 to bf16
  // CHECK: arith.cmpf une, %arg1, %arg1 fastmath<fast> : f32
  %3 = arith.cmpf une, %f, %f fastmath<fast> : f32
  // CHECK: arith.select %arg2, %arg3, %arg3 : tensor<?xi1>, tensor<?xf32>
  %4 = arith.select %mask, %t, %t : tensor<?xi1>, tensor<?xf32>
  // CHECK: %sum, %overflow = arith.addui_extended %arg0, %arg0 : i32, i1
  %5:2 = arith.addui_extended %i, %i : i32, i1
  // CHECK: math.clampf %arg1 to [%arg1, %arg1] : f32
  %6 = math.clampf %f to [%f, %f] : f32
  // CHECK: math.fpowi %arg1, %arg0 : f32, i32
  %7 = math.fpowi %f, %i : f32, i32
  // CHECK: ub.poison : tensor<2xf32>
  %8 = ub.poison <#ub.poison> : tensor<2xf32>
  return
}

// CHECK-LABEL: @indices
func.func @indices(%n: index) {
  // CHECK: affine.max #map(%arg0)[%arg0]
  %0 = affine.max affine_map<(d0)[s0] -> (d0, s0 mod 3)>(%n)[%n]
  // CHECK: affine.delinearize_index %arg0 into (4, %arg0) : index, index, index
  %1:3 = affine.delinearize_index %n into (4, %n) : index, index, index
  // CHECK: affine.linearize_index disjoint [%arg0, %arg0] by (5) : index
  %2 = affine.linearize_index disjoint [%n, %n] by (5) : index
  // CHECK: affine.linearize_index [%arg0] by (5) : index
  %3 = "affine.linearize_index"(%n)
      <{disjoint = false, operandSegmentSizes = array<i32: 1, 0>, static_basis = array<i64: 5>}> : (index) -> index
  return
}

// CHECK-LABEL: @structured
func.func @structured(%c: i1, %i: i8, %n: index, %t: tensor<?xf32>) {
  // CHECK: scf.for unsigned %arg4 = %arg1 to %arg1 step %arg1 iter_args(%arg5 = %arg0) -> (i1) : i8 {
  %0 = scf.for unsigned %k = %i to %i step %i iter_args(%a = %c) -> i1 : i8 {
    scf.yield %a : i1
  }
  // CHECK: scf.forall (%arg4, %arg5) in (%arg2, 3) shared_outs(%arg6 = %arg3) -> (tensor<?xf32>) {
  // CHECK-NEXT: scf.forall.in_parallel {
  %1 = scf.forall (%j, %k) = (0, 0) to (%n, 3) step (1, 1) shared_outs(%o = %t) -> tensor<?xf32> {
  }
  // CHECK: scf.while (%arg4 = %arg0) : (i1) -> () {
  // CHECK: } attributes {note}
  scf.while (%a = %c) : (i1) -> () {
    scf.condition(%a)
  } do {
    scf.yield %c : i1
  } attributes {note}
  // CHECK: scf.index_switch %arg2
  // CHECK-NEXT: case -2 {
  // CHECK: default {
  scf.index_switch %n
  case -2 {
    scf.yield
  }
  default {
  }
  // CHECK: scf.parallel (%arg4) = (%arg2) to (%arg2) step (%arg2) {
  // CHECK-NEXT: scf.reduce
  scf.parallel (%k) = (%n) to (%n) step (%n) {
  }
  return
}

// CHECK-LABEL: @branches
func.func @branches(%c: i1, %flag: i8) {
  // CHECK: cf.cond_br %arg0 weights([1, 9]), ^bb1, ^bb2(%arg1 : i8)
  cf.cond_br %c weights([1, 9]), ^choose, ^done(%flag : i8)
^choose:
  // CHECK: cf.switch %arg1 : i8, [
  // CHECK-NEXT: default: ^bb1,
  // CHECK-NEXT: -1: ^bb2(%arg1 : i8)
  // CHECK-NEXT: ]
  cf.switch %flag : i8, [default: ^choose, 255: ^done(%flag : i8)]
^done(%x: i8):
  return
}
