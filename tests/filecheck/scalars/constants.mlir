// RUN: anyshape-opt %s --split-input-file --canonicalize | filecheck %s

func.func @integers_wrap() -> (i8, i8, i8, i8, i8, i8, i8, i8) {
  %big = arith.constant 100 : i8
  %three = arith.constant 3 : i8
  %neg = arith.constant -7 : i8
  %0 = arith.addi %big, %big : i8
  %1 = arith.muli %big, %three : i8
  %2 = arith.subi %neg, %big : i8
  %3 = arith.shli %big, %three : i8
  %4 = arith.shrsi %neg, %three : i8
  %5 = arith.shrui %neg, %three : i8
  %6 = arith.maxui %neg, %big : i8
  %7 = arith.minsi %neg, %big : i8
  return %0, %1, %2, %3, %4, %5, %6, %7 : i8, i8, i8, i8, i8, i8, i8, i8
}
// CHECK-LABEL: @integers_wrap(
// CHECK:      return %c-56_i8, %c44_i8, %c-107_i8, %c32_i8, %c-1_i8, %c31_i8, %c-7_i8, %c-7_i8 :

// -----

func.func @divisions_round_each_their_own_way() -> (i8, i8, i8, i8, i8, i8, i8) {
  %a = arith.constant -7 : i8
  %b = arith.constant 2 : i8
  %0 = arith.divsi %a, %b : i8
  %1 = arith.floordivsi %a, %b : i8
  %2 = arith.ceildivsi %a, %b : i8
  %3 = arith.remsi %a, %b : i8
  %4 = arith.divui %a, %b : i8
  %5 = arith.ceildivui %a, %b : i8
  %6 = arith.remui %a, %b : i8
  return %0, %1, %2, %3, %4, %5, %6 : i8, i8, i8, i8, i8, i8, i8
}
// CHECK-LABEL: @divisions_round_each_their_own_way(
// CHECK:      return %c-3_i8, %c-4_i8, %c-3_i8, %c-1_i8, %c124_i8, %c125_i8, %c1_i8 :

// -----

// Division by zero, MIN / -1 and a shift by the whole width are left for run time.
func.func @undefined_results_stay() -> (i8, i8, i8, i8, i8, i8) {
  %zero = arith.constant 0 : i8
  %min = arith.constant -128 : i8
  %minus = arith.constant -1 : i8
  %eight = arith.constant 8 : i8
  %0 = arith.divsi %min, %zero : i8
  %1 = arith.remui %min, %zero : i8
  %2 = arith.divsi %min, %minus : i8
  %3 = arith.floordivsi %min, %minus : i8
  %4 = arith.shli %minus, %eight : i8
  %5 = math.ipowi %zero, %minus : i8
  return %0, %1, %2, %3, %4, %5 : i8, i8, i8, i8, i8, i8
}
// CHECK-LABEL: @undefined_results_stay(
// CHECK:      %0 = arith.divsi %c-128_i8, %c0_i8 : i8
// CHECK-NEXT: %1 = arith.remui %c-128_i8, %c0_i8 : i8
// CHECK-NEXT: %2 = arith.divsi %c-128_i8, %c-1_i8 : i8
// CHECK-NEXT: %3 = arith.floordivsi %c-128_i8, %c-1_i8 : i8
// CHECK-NEXT: %4 = arith.shli %c-1_i8, %c8_i8 : i8
// CHECK-NEXT: %5 = math.ipowi %c0_i8, %c-1_i8 : i8
// CHECK-NEXT: return %0, %1, %2, %3, %4, %5 :

// -----

// 2048 + 1 is a tie in f16, and 256 + 1 in bf16.
func.func @floats_round_to_their_type() -> (f16, bf16) {
  %a = arith.constant 2048.0 : f16
  %b = arith.constant 1.0 : f16
  %c = arith.constant 256.0 : bf16
  %d = arith.constant 1.0 : bf16
  %0 = arith.addf %a, %b : f16
  %1 = arith.addf %c, %d : bf16
  return %0, %1 : f16, bf16
}
// CHECK-LABEL: @floats_round_to_their_type(
// CHECK-NEXT: %cst = arith.constant 2.048000e+03 : f16
// CHECK-NEXT: %cst_0 = arith.constant 2.560000e+02 : bf16
// CHECK-NEXT: return %cst, %cst_0 :

// -----

func.func @zeros_and_nans() -> (f32, f32, f32, f32, i1, i1, i1) {
  %zero = arith.constant 0.0 : f32
  %minus = arith.constant -0.0 : f32
  %nan = arith.constant 0x7FC00000 : f32
  %0 = arith.maximumf %minus, %zero : f32
  %1 = arith.minimumf %zero, %minus : f32
  %2 = arith.maximumf %zero, %nan : f32
  %3 = arith.maxnumf %nan, %zero : f32
  %4 = arith.cmpf one, %nan, %zero : f32
  %5 = arith.cmpf une, %nan, %zero : f32
  %6 = arith.cmpf oeq, %minus, %zero : f32
  return %0, %1, %2, %3, %4, %5, %6 : f32, f32, f32, f32, i1, i1, i1
}
// CHECK-LABEL: @zeros_and_nans(
// CHECK-NEXT: %cst = arith.constant 0.000000e+00 : f32
// CHECK-NEXT: %cst_0 = arith.constant -0.000000e+00 : f32
// CHECK-NEXT: %cst_1 = arith.constant 0x7FC00000 : f32
// CHECK:      return %cst, %cst_0, %cst_1, %cst, %false, %true, %true :

// -----

// 2^60 + 2^36 + 1 is just above a tie in f32. Going through f64 would make it one.
func.func @conversion_rounds_once() -> (f32) {
  %a = arith.constant 1152921573326323713 : i64
  %0 = arith.sitofp %a : i64 to f32
  return %0 : f32
}
// CHECK-LABEL: @conversion_rounds_once(
// CHECK-NEXT: %cst = arith.constant 1.15292164E+18 : f32
// CHECK-NEXT: return %cst :

// -----

func.func @casts() -> (i32, i32, index, f32, i32, i32, f16) {
  %a = arith.constant -3 : i8
  %f = arith.constant -2.75 : f32
  %one = arith.constant 1.0 : f32
  %0 = arith.extsi %a : i8 to i32
  %1 = arith.extui %a : i8 to i32
  %2 = arith.index_castui %a : i8 to index
  %3 = arith.uitofp %a : i8 to f32
  %4 = arith.fptosi %f : f32 to i32
  %5 = arith.bitcast %one : f32 to i32
  %6 = arith.truncf %f : f32 to f16
  return %0, %1, %2, %3, %4, %5, %6 : i32, i32, index, f32, i32, i32, f16
}
// CHECK-LABEL: @casts(
// CHECK:      %cst = arith.constant 2.530000e+02 : f32
// CHECK:      %cst_0 = arith.constant -2.750000e+00 : f16
// CHECK-NEXT: return %c-3_i32, %c253_i32, %c253, %cst, %c-2_i32, %c1065353216_i32, %cst_0 :

// -----

func.func @lossy_casts_stay() -> (i8, f16) {
  %f = arith.constant 300.1 : f32
  %0 = arith.fptosi %f : f32 to i8
  %1 = arith.truncf %f : f32 to f16
  return %0, %1 : i8, f16
}
// CHECK-LABEL: @lossy_casts_stay(
// CHECK-NEXT: %cst = arith.constant 3.001000e+02 : f32
// CHECK-NEXT: %0 = arith.fptosi %cst : f32 to i8
// CHECK-NEXT: %1 = arith.truncf %cst : f32 to f16
// CHECK-NEXT: return %0, %1 :

// -----

func.func @math() -> (f32, f32, f32, f32, f32, f32, i16, i16, i16) {
  %a = arith.constant 2.5 : f32
  %b = arith.constant -0.25 : f32
  %n = arith.constant 40 : i16
  %0 = math.round %a : f32
  %1 = math.roundeven %a : f32
  %2 = math.ceil %b : f32
  %3 = math.exp %b : f32
  %4 = math.fma %a, %a, %b : f32
  %5 = math.sqrt %b : f32
  %6 = math.ctlz %n : i16
  %7 = math.cttz %n : i16
  %8 = math.ctpop %n : i16
  return %0, %1, %2, %3, %4, %5, %6, %7, %8 : f32, f32, f32, f32, f32, f32, i16, i16, i16
}
// CHECK-LABEL: @math(
// CHECK:      %cst = arith.constant -2.500000e-01 : f32
// CHECK-NEXT: %cst_0 = arith.constant 3.000000e+00 : f32
// CHECK-NEXT: %cst_1 = arith.constant 2.000000e+00 : f32
// CHECK-NEXT: %cst_2 = arith.constant -0.000000e+00 : f32
// CHECK-NEXT: %cst_3 = arith.constant 0.778800785 : f32
// CHECK-NEXT: %cst_4 = arith.constant 6.000000e+00 : f32
// CHECK-NEXT: %0 = math.sqrt %cst : f32
// CHECK-NEXT: return %cst_0, %cst_1, %cst_2, %cst_3, %cst_4, %0, %c10_i16, %c3_i16, %c2_i16 :

// -----

func.func @two_results() -> (i8, i8, i8, i1) {
  %a = arith.constant -100 : i8
  %b = arith.constant 100 : i8
  %0, %1 = arith.mulsi_extended %a, %b : i8
  %2, %3 = arith.addui_extended %a, %b : i8, i1
  return %0, %1, %2, %3 : i8, i8, i8, i1
}
// CHECK-LABEL: @two_results(
// CHECK:      return %c-16_i8, %c-40_i8, %c0_i8, %true :

// -----

func.func @tensors() -> (tensor<3xi32>, tensor<3xi32>, tensor<1000000x1000000xf32>) {
  %a = arith.constant dense<[1, 2, 3]> : tensor<3xi32>
  %b = arith.constant dense<10> : tensor<3xi32>
  %c = arith.constant dense<2.0> : tensor<1000000x1000000xf32>
  %0 = arith.muli %a, %b : tensor<3xi32>
  %1 = arith.minsi %a, %b : tensor<3xi32>
  %2 = arith.mulf %c, %c : tensor<1000000x1000000xf32>
  return %0, %1, %2 : tensor<3xi32>, tensor<3xi32>, tensor<1000000x1000000xf32>
}
// CHECK-LABEL: @tensors(
// CHECK-NEXT: %cst = arith.constant dense<[10, 20, 30]> : tensor<3xi32>
// CHECK-NEXT: %cst_0 = arith.constant dense<[1, 2, 3]> : tensor<3xi32>
// CHECK-NEXT: %cst_1 = arith.constant dense<4.000000e+00> : tensor<1000000x1000000xf32>
// CHECK-NEXT: return %cst, %cst_0, %cst_1 :

// -----

func.func @poison(%c: i1, %x: i32) -> (i32, i32, i32) {
  %p = ub.poison : i32
  %0 = arith.addi %x, %p : i32
  %1 = arith.select %c, %p, %x : i32
  %2 = arith.select %c, %x, %p : i32
  return %0, %1, %2 : i32, i32, i32
}
// CHECK-LABEL: @poison(
// CHECK-NEXT: %0 = ub.poison : i32
// CHECK-NEXT: return %0, %arg1, %arg1 :

// -----

// CHECK-LABEL: @floats_without_a_finite_result
// CHECK-DAG: %[[LOW:.+]] = arith.constant 0xFF800000 : f32
// CHECK-DAG: %[[NAN:.+]] = arith.constant 0x7FC00000 : f32
// CHECK: return %[[LOW]], %[[NAN]], %[[NAN]], %[[NAN]]
func.func @floats_without_a_finite_result() -> (f32, f32, f32, f32) {
  %three = arith.constant 3.0 : f32
  %zero = arith.constant -0.0 : f32
  %low = arith.divf %three, %zero : f32
  %quotient = arith.divf %zero, %zero : f32
  %difference = arith.subf %low, %low : f32
  %remainder = arith.remf %three, %zero : f32
  return %low, %quotient, %difference, %remainder : f32, f32, f32, f32
}

// -----

// CHECK-LABEL: @too_wide_to_fold
// CHECK: arith.shrui
func.func @too_wide_to_fold() -> i100000 {
  %ones = arith.constant -1 : i100000
  %one = arith.constant 1 : i100000
  %half = arith.shrui %ones, %one : i100000
  return %half : i100000
}
