// RUN: anyshape-opt %s --split-input-file --canonicalize | filecheck %s

// A float may be NaN.
func.func @with_itself(%x: i32, %f: f32) -> (i1, i1, i1) {
  %0 = arith.cmpi sle, %x, %x : i32
  %1 = arith.cmpi ugt, %x, %x : i32
  %2 = arith.cmpf oeq, %f, %f : f32
  return %0, %1, %2 : i1, i1, i1
}
// CHECK-LABEL: @with_itself(
// CHECK:      %0 = arith.cmpf oeq, %arg1, %arg1 : f32
// CHECK-NEXT: return %true, %false, %0 :

// -----

func.func @constant_goes_last(%x: i32) -> (i1) {
  %c = arith.constant 7 : i32
  %0 = arith.cmpi ult, %c, %x : i32
  return %0 : i1
}
// CHECK-LABEL: @constant_goes_last(
// CHECK:      %0 = arith.cmpi ugt, %arg0, %c7_i32 : i32
// CHECK-NEXT: return %0 :

// -----

func.func @extensions(%a: i8, %b: i8, %bit: i1) -> (i1, i1, i1) {
  %zero = arith.constant 0 : i32
  %sa = arith.extsi %a : i8 to i32
  %sb = arith.extsi %b : i8 to i32
  %wide = arith.extui %bit : i1 to i32
  %0 = arith.cmpi eq, %sa, %sb : i32
  %1 = arith.cmpi ne, %wide, %zero : i32
  %2 = arith.cmpi ne, %sa, %zero : i32
  return %0, %1, %2 : i1, i1, i1
}
// CHECK-LABEL: @extensions(
// CHECK:      %0 = arith.extsi %arg0 : i8 to i32
// CHECK-NEXT: %1 = arith.cmpi eq, %arg0, %arg1 : i8
// CHECK-NEXT: %2 = arith.cmpi ne, %0, %c0_i32 : i32
// CHECK-NEXT: return %1, %arg2, %2 :

// -----

func.func @negation(%a: i32, %b: i32) -> (i1) {
  %true = arith.constant true
  %less = arith.cmpi slt, %a, %b : i32
  %0 = arith.xori %less, %true : i1
  return %0 : i1
}
// CHECK-LABEL: @negation(
// CHECK-NEXT: %0 = arith.cmpi sge, %arg0, %arg1 : i32
// CHECK-NEXT: return %0 :

// -----

func.func @select_of_equals(%a: i32, %b: i32) -> (i32, i32, i32) {
  %eq = arith.cmpi eq, %a, %b : i32
  %ne = arith.cmpi ne, %b, %a : i32
  %lt = arith.cmpi slt, %a, %b : i32
  %0 = arith.select %eq, %a, %b : i32
  %1 = arith.select %ne, %a, %b : i32
  %2 = arith.select %lt, %a, %b : i32
  return %0, %1, %2 : i32, i32, i32
}
// CHECK-LABEL: @select_of_equals(
// CHECK-NEXT: %0 = arith.cmpi slt, %arg0, %arg1 : i32
// CHECK-NEXT: %1 = arith.select %0, %arg0, %arg1 : i32
// CHECK-NEXT: return %arg1, %arg0, %1 :

// -----

func.func @with_nan(%x: f32) -> (i1, i1) {
  %nan = arith.constant 0x7FC00000 : f32
  %0 = arith.cmpf oge, %x, %nan : f32
  %1 = arith.cmpf ult, %nan, %x : f32
  return %0, %1 : i1, i1
}
// CHECK-LABEL: @with_nan(
// CHECK:      return %false, %true :

// -----

func.func @converted_integers(%x: i8) -> (i1, i1, i1, i1, i1) {
  %half = arith.constant 6.5 : f32
  %neg = arith.constant -6.5 : f32
  %far = arith.constant 200.0 : f32
  %f = arith.sitofp %x : i8 to f32
  %0 = arith.cmpf oge, %f, %half : f32
  %1 = arith.cmpf ule, %f, %neg : f32
  %2 = arith.cmpf oeq, %f, %half : f32
  %3 = arith.cmpf olt, %f, %far : f32
  %4 = arith.cmpf uno, %f, %half : f32
  return %0, %1, %2, %3, %4 : i1, i1, i1, i1, i1
}
// CHECK-LABEL: @converted_integers(
// CHECK:      %0 = arith.cmpi sgt, %arg0, %c6_i8 : i8
// CHECK-NEXT: %1 = arith.cmpi slt, %arg0, %c-6_i8 : i8
// CHECK-NEXT: return %0, %1, %false, %true, %false :

// -----

// 2^24 + 1 converts to 2^24 too.
func.func @conversion_may_round(%x: i32) -> (i1) {
  %limit = arith.constant 16777216.0 : f32
  %f = arith.sitofp %x : i32 to f32
  %0 = arith.cmpf oeq, %f, %limit : f32
  return %0 : i1
}
// CHECK-LABEL: @conversion_may_round(
// CHECK-NEXT: %cst = arith.constant 0x4B800000 : f32
// CHECK-NEXT: %0 = arith.sitofp %arg0 : i32 to f32
// CHECK-NEXT: %1 = arith.cmpf oeq, %0, %cst : f32
// CHECK-NEXT: return %1 :
