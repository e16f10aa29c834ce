// RUN: anyshape-opt %s --split-input-file --canonicalize | filecheck %s

func.func @neutral_operands(%x: i32) -> (i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %ones = arith.constant -1 : i32
  %0 = arith.addi %zero, %x : i32
  %1 = arith.subi %x, %zero : i32
  %2 = arith.muli %x, %one : i32
  %3 = arith.divsi %x, %one : i32
  %4 = arith.divui %x, %one : i32
  %5 = arith.ceildivsi %x, %one : i32
  %6 = arith.ceildivui %x, %one : i32
  %7 = arith.floordivsi %x, %one : i32
  %8 = arith.shli %x, %zero : i32
  %9 = arith.shrsi %x, %zero : i32
  %10 = arith.shrui %x, %zero : i32
  %11 = arith.andi %x, %ones : i32
  %12 = arith.ori %x, %zero : i32
  %13 = arith.xori %x, %zero : i32
  return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13 : i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32
}
// CHECK-LABEL: @neutral_operands(
// CHECK-NEXT: return %arg0, %arg0, %arg0, %arg0, %arg0, %arg0, %arg0, %arg0, %arg0, %arg0, %arg0, %arg0, %arg0, %arg0 :

// -----

func.func @neutral_only_on_the_right(%x: i32) -> (i32, i32, i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %0 = arith.subi %zero, %x : i32
  %1 = arith.divsi %one, %x : i32
  %2 = arith.divsi %x, %x : i32
  return %0, %1, %2 : i32, i32, i32
}
// CHECK-LABEL: @neutral_only_on_the_right(
// CHECK:      %0 = arith.subi %c0_i32, %arg0 : i32
// CHECK-NEXT: %1 = arith.divsi %c1_i32, %arg0 : i32
// CHECK-NEXT: %2 = arith.divsi %arg0, %arg0 : i32
// CHECK-NEXT: return %0, %1, %2 :

// -----

func.func @absorbing_operands(%x: i32) -> (i32, i32, i32, i32, i32, i32, i32, i32, i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %ones = arith.constant -1 : i32
  %0 = arith.muli %x, %zero : i32
  %1 = arith.remsi %x, %one : i32
  %2 = arith.remui %x, %one : i32
  %3 = arith.andi %x, %zero : i32
  %4 = arith.ori %x, %ones : i32
  %5 = arith.subi %x, %x : i32
  %6 = arith.xori %x, %x : i32
  %not = arith.xori %x, %ones : i32
  %7 = arith.andi %not, %x : i32
  %8 = arith.ori %x, %not : i32
  return %0, %1, %2, %3, %4, %5, %6, %7, %8 : i32, i32, i32, i32, i32, i32, i32, i32, i32
}
// CHECK-LABEL: @absorbing_operands(
// CHECK:      return %c0_i32, %c0_i32, %c0_i32, %c0_i32, %c-1_i32, %c0_i32, %c0_i32, %c0_i32, %c-1_i32 :

// -----

func.func @inverses(%a: i32, %b: i32) -> (i32, i32, i32, i32, i32) {
  %sum = arith.addi %a, %b : i32
  %diff = arith.subi %a, %b : i32
  %mix = arith.xori %a, %b : i32
  %0 = arith.addi %b, %diff : i32
  %1 = arith.subi %sum, %a : i32
  %2 = arith.subi %a, %diff : i32
  %3 = arith.xori %b, %mix : i32
  %4 = arith.subi %diff, %a : i32
  return %0, %1, %2, %3, %4 : i32, i32, i32, i32, i32
}
// CHECK-LABEL: @inverses(
// CHECK:      %0 = arith.subi %c0_i32, %arg1 : i32
// CHECK-NEXT: return %arg0, %arg1, %arg1, %arg0, %0 :

// -----

// The new ops promise nothing about overflow.
func.func @constants_gather(%x: i32) -> (i32, i32, i32, i32, i32, i32, i32, i32, i32, i32) {
  %c = arith.constant 5 : i32
  %d = arith.constant 100 : i32
  %plus = arith.addi %x, %c overflow<nsw> : i32
  %less = arith.subi %x, %c : i32
  %from = arith.subi %c, %x : i32
  %times = arith.muli %x, %c : i32
  %0 = arith.addi %plus, %d : i32
  %1 = arith.addi %less, %d : i32
  %2 = arith.addi %from, %d : i32
  %3 = arith.subi %plus, %d : i32
  %4 = arith.subi %d, %plus : i32
  %5 = arith.subi %less, %d : i32
  %6 = arith.subi %from, %d : i32
  %7 = arith.subi %d, %less : i32
  %8 = arith.subi %d, %from : i32
  %9 = arith.muli %times, %d : i32
  return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9 : i32, i32, i32, i32, i32, i32, i32, i32, i32, i32
}
// CHECK-LABEL: @constants_gather(
// CHECK:      %0 = arith.addi %arg0, %c105_i32 : i32
// CHECK-NEXT: %1 = arith.addi %arg0, %c95_i32 : i32
// CHECK-NEXT: %2 = arith.subi %c105_i32, %arg0 : i32
// CHECK-NEXT: %3 = arith.addi %arg0, %c-95_i32 : i32
// CHECK-NEXT: %4 = arith.subi %c95_i32, %arg0 : i32
// CHECK-NEXT: %5 = arith.subi %arg0, %c105_i32 : i32
// CHECK-NEXT: %6 = arith.subi %c-95_i32, %arg0 : i32
// CHECK-NEXT: %7 = arith.subi %c105_i32, %arg0 : i32
// CHECK-NEXT: %8 = arith.addi %arg0, %c95_i32 : i32
// CHECK-NEXT: %9 = arith.muli %arg0, %c500_i32 : i32
// CHECK-NEXT: return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9 :

// -----

func.func @adding_a_negation(%x: i32, %y: i32) -> (i32) {
  %minus = arith.constant -1 : i32
  %neg = arith.muli %y, %minus : i32
  %0 = arith.addi %neg, %x : i32
  return %0 : i32
}
// CHECK-LABEL: @adding_a_negation(
// CHECK-NEXT: %0 = arith.subi %arg0, %arg1 : i32
// CHECK-NEXT: return %0 :

// -----

func.func @repeated_operands(%a: i32, %b: i32) -> (i32, i32, i32, i32, i32) {
  %both = arith.andi %a, %b : i32
  %either = arith.ori %a, %b : i32
  %0 = arith.andi %b, %both : i32
  %1 = arith.ori %either, %a : i32
  %2 = arith.andi %a, %a : i32
  %3 = arith.ori %a, %a : i32
  %4 = arith.andi %either, %both : i32
  return %0, %1, %2, %3, %4 : i32, i32, i32, i32, i32
}
// CHECK-LABEL: @repeated_operands(
// CHECK-NEXT: %0 = arith.andi %arg0, %arg1 : i32
// CHECK-NEXT: %1 = arith.ori %arg0, %arg1 : i32
// CHECK-NEXT: %2 = arith.andi %1, %0 : i32
// CHECK-NEXT: return %0, %1, %arg0, %arg0, %2 :

// -----

func.func @extremes(%x: i8) -> (i8, i8, i8, i8, i8, i8, i8, i8, i8, i8, i8, i8, i8) {
  %min = arith.constant -128 : i8
  %max = arith.constant 127 : i8
  %zero = arith.constant 0 : i8
  %ones = arith.constant -1 : i8
  %0 = arith.maxsi %x, %min : i8
  %1 = arith.maxsi %x, %max : i8
  %2 = arith.minsi %x, %min : i8
  %3 = arith.minsi %x, %max : i8
  %4 = arith.maxui %x, %zero : i8
  %5 = arith.maxui %x, %ones : i8
  %6 = arith.minui %x, %zero : i8
  %7 = arith.minui %x, %ones : i8
  %8 = arith.maxsi %x, %x : i8
  %9 = arith.minsi %x, %x : i8
  %10 = arith.maxui %x, %x : i8
  %11 = arith.minui %x, %x : i8
  %12 = arith.maxsi %x, %zero : i8
  return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12 : i8, i8, i8, i8, i8, i8, i8, i8, i8, i8, i8, i8, i8
}
// CHECK-LABEL: @extremes(
// CHECK:      %0 = arith.maxsi %arg0, %c0_i8 : i8
// CHECK-NEXT: return %arg0, %c127_i8, %c-128_i8, %arg0, %arg0, %c-1_i8, %c0_i8, %arg0, %arg0, %arg0, %arg0, %arg0, %0 :

// -----

// Only a product that cannot wrap, in the division's own sense, divides back.
func.func @quotient_of_product(%a: i32, %b: i32) -> (i32, i32) {
  %p = arith.muli %a, %b overflow<nsw> : i32
  %0 = arith.divsi %p, %a : i32
  %1 = arith.divui %p, %a : i32
  return %0, %1 : i32, i32
}
// CHECK-LABEL: @quotient_of_product(
// CHECK-NEXT: %0 = arith.muli %arg0, %arg1 overflow<nsw> : i32
// CHECK-NEXT: %1 = arith.divui %0, %arg0 : i32
// CHECK-NEXT: return %arg1, %1 :

// -----

func.func @float_identities(%x: f32, %y: f32) -> (f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32) {
  %zero = arith.constant 0.0 : f32
  %minus = arith.constant -0.0 : f32
  %one = arith.constant 1.0 : f32
  %inf = arith.constant 0x7F800000 : f32
  %ninf = arith.constant 0xFF800000 : f32
  %nan = arith.constant 0x7FC00000 : f32
  %0 = arith.addf %x, %minus : f32
  %1 = arith.subf %x, %zero : f32
  %2 = arith.mulf %x, %one : f32
  %3 = arith.divf %x, %one : f32
  %4 = arith.maximumf %x, %ninf : f32
  %5 = arith.minimumf %x, %inf : f32
  %6 = arith.maxnumf %x, %nan : f32
  %7 = arith.minnumf %x, %nan : f32
  %8 = arith.maximumf %x, %x : f32
  %9 = arith.minimumf %x, %x : f32
  %10 = arith.maxnumf %x, %x : f32
  %11 = arith.minnumf %x, %x : f32
  %nx = arith.negf %x : f32
  %ny = arith.negf %y : f32
  %12 = arith.negf %nx : f32
  %13 = arith.mulf %nx, %ny : f32
  %14 = arith.divf %nx, %ny : f32
  %15 = arith.mulf %x, %zero fastmath<nnan,nsz> : f32
  return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15 : f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32, f32
}
// CHECK-LABEL: @float_identities(
// CHECK-NEXT: %cst = arith.constant 0.000000e+00 : f32
// CHECK-NEXT: %0 = arith.mulf %arg0, %arg1 : f32
// CHECK-NEXT: %1 = arith.divf %arg0, %arg1 : f32
// CHECK-NEXT: return %arg0, %arg0, %arg0, %arg0, %arg0, %arg0, %arg0, %arg0, %arg0, %arg0, %arg0, %arg0, %arg0, %0, %1, %cst :

// -----

// Each of these differs from its apparent value at -0, an infinity or NaN.
func.func @not_identities_for_floats(%x: f32) -> (f32, f32, f32, f32) {
  %zero = arith.constant 0.0 : f32
  %ninf = arith.constant 0xFF800000 : f32
  %0 = arith.addf %x, %zero : f32
  %1 = arith.mulf %x, %zero : f32
  %2 = arith.subf %x, %x : f32
  %3 = arith.maxnumf %x, %ninf : f32
  return %0, %1, %2, %3 : f32, f32, f32, f32
}
// CHECK-LABEL: @not_identities_for_floats(
// CHECK-NEXT: %cst = arith.constant 0.000000e+00 : f32
// CHECK-NEXT: %cst_0 = arith.constant 0xFF800000 : f32
// CHECK-NEXT: %0 = arith.addf %arg0, %cst : f32
// CHECK-NEXT: %1 = arith.mulf %arg0, %cst : f32
// CHECK-NEXT: %2 = arith.subf %arg0, %arg0 : f32
// CHECK-NEXT: %3 = arith.maxnumf %arg0, %cst_0 : f32
// CHECK-NEXT: return %0, %1, %2, %3 :

// -----

// There is no constant of a dynamic shape.
func.func @splats_and_dynamic_shapes(%x: tensor<4xi32>, %y: tensor<?xi32>) -> (tensor<4xi32>, tensor<4xi32>, tensor<?xi32>) {
  %one = arith.constant dense<1> : tensor<4xi32>
  %0 = arith.muli %x, %one : tensor<4xi32>
  %1 = arith.subi %x, %x : tensor<4xi32>
  %2 = arith.subi %y, %y : tensor<?xi32>
  return %0, %1, %2 : tensor<4xi32>, tensor<4xi32>, tensor<?xi32>
}
// CHECK-LABEL: @splats_and_dynamic_shapes(
// CHECK-NEXT: %cst = arith.constant dense<0> : tensor<4xi32>
// CHECK-NEXT: %0 = arith.subi %arg1, %arg1 : tensor<?xi32>
// CHECK-NEXT: return %arg0, %cst, %0 :

// -----

func.func @extended_ops(%x: i32, %y: i32) -> (i32, i32, i1, i32, i32, i32, i1) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %low, %high = arith.mului_extended %x, %y : i32
  %0 = arith.addi %low, %y : i32
  %1, %2 = arith.addui_extended %x, %zero : i32, i1
  %3, %4 = arith.mulsi_extended %x, %one : i32
  %5, %6 = arith.addui_extended %x, %one : i32, i1
  return %0, %1, %2, %3, %4, %5, %6 : i32, i32, i1, i32, i32, i32, i1
}
// CHECK-LABEL: @extended_ops(
// CHECK:      %0 = arith.muli %arg0, %arg1 : i32
// CHECK-NEXT: %1 = arith.addi %0, %arg1 : i32
// CHECK-NEXT: %2 = arith.cmpi slt, %arg0, %c0_i32 : i32
// CHECK-NEXT: %3 = arith.extsi %2 : i1 to i32
// CHECK-NEXT: %sum, %overflow = arith.addui_extended %arg0, %c1_i32 : i32, i1
// CHECK-NEXT: return %1, %arg0, %false, %arg0, %3, %sum, %overflow :

// -----

func.func @selects(%c: i1, %x: i32, %y: i32, %z: i32) -> (i32, i32, i32, i32, i32, i32) {
  %true = arith.constant true
  %false = arith.constant false
  %not = arith.xori %c, %true : i1
  %0 = arith.select %c, %x, %x : i32
  %1 = arith.select %true, %x, %y : i32
  %2 = arith.select %false, %x, %y : i32
  %3 = arith.select %not, %x, %y : i32
  %inner = arith.select %c, %x, %y : i32
  %4 = arith.select %c, %inner, %z : i32
  %5 = arith.select %c, %z, %inner : i32
  return %0, %1, %2, %3, %4, %5 : i32, i32, i32, i32, i32, i32
}
// CHECK-LABEL: @selects(
// CHECK-NEXT: %0 = arith.select %arg0, %arg2, %arg1 : i32
// CHECK-NEXT: %1 = arith.select %arg0, %arg1, %arg3 : i32
// CHECK-NEXT: %2 = arith.select %arg0, %arg3, %arg2 : i32
// CHECK-NEXT: return %arg1, %arg1, %arg2, %0, %1, %2 :

// -----

func.func @select_of_zero_and_one(%c: i1) -> (i32, i32, i1, index) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %i0 = arith.constant 0 : index
  %i1 = arith.constant 1 : index
  %true = arith.constant true
  %false = arith.constant false
  %0 = arith.select %c, %one, %zero : i32
  %1 = arith.select %c, %zero, %one : i32
  %2 = arith.select %c, %true, %false : i1
  %3 = arith.select %c, %i1, %i0 : index
  return %0, %1, %2, %3 : i32, i32, i1, index
}
// CHECK-LABEL: @select_of_zero_and_one(
// CHECK:      %0 = arith.extui %arg0 : i1 to i32
// CHECK-NEXT: %1 = arith.xori %arg0, %true : i1
// CHECK-NEXT: %2 = arith.extui %1 : i1 to i32
// CHECK-NEXT: %3 = arith.select %arg0, %c1, %c0 : index
// CHECK-NEXT: return %0, %2, %arg0, %3 :
