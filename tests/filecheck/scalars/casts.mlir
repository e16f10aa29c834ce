// RUN: anyshape-opt %s --split-input-file --canonicalize | filecheck %s

// A zero extension of a sign extension is neither.
func.func @extension_chains(%x: i8) -> (i64, i64, i64, i64) {
  %s = arith.extsi %x : i8 to i16
  %u = arith.extui %x : i8 to i16
  %0 = arith.extsi %s : i16 to i64
  %1 = arith.extsi %u : i16 to i64
  %2 = arith.extui %u : i16 to i64
  %3 = arith.extui %s : i16 to i64
  return %0, %1, %2, %3 : i64, i64, i64, i64
}
// CHECK-LABEL: @extension_chains(
// CHECK-NEXT: %0 = arith.extsi %arg0 : i8 to i16
// CHECK-NEXT: %1 = arith.extsi %arg0 : i8 to i64
// CHECK-NEXT: %2 = arith.extui %arg0 : i8 to i64
// CHECK-NEXT: %3 = arith.extui %arg0 : i8 to i64
// CHECK-NEXT: %4 = arith.extui %0 : i16 to i64
// CHECK-NEXT: return %1, %2, %3, %4 :

// -----

func.func @truncations(%x: i16, %y: i64) -> (i16, i8, i32, i8, i64) {
  %wide = arith.extsi %x : i16 to i64
  %0 = arith.trunci %wide : i64 to i16
  %1 = arith.trunci %wide : i64 to i8
  %2 = arith.trunci %wide : i64 to i32
  %half = arith.trunci %y : i64 to i32
  %3 = arith.trunci %half : i32 to i8
  %4 = arith.extsi %half : i32 to i64
  return %0, %1, %2, %3, %4 : i16, i8, i32, i8, i64
}
// CHECK-LABEL: @truncations(
// CHECK-NEXT: %0 = arith.trunci %arg0 : i16 to i8
// CHECK-NEXT: %1 = arith.extsi %arg0 : i16 to i32
// CHECK-NEXT: %2 = arith.trunci %arg1 : i64 to i32
// CHECK-NEXT: %3 = arith.trunci %arg1 : i64 to i8
// CHECK-NEXT: %4 = arith.extsi %2 : i32 to i64
// CHECK-NEXT: return %arg0, %0, %1, %3, %4 :

// -----

func.func @high_bits(%x: i64) -> (i32, i32) {
  %c32 = arith.constant 32 : i64
  %c40 = arith.constant 40 : i64
  %a = arith.shrsi %x, %c32 : i64
  %b = arith.shrsi %x, %c40 : i64
  %0 = arith.trunci %a : i64 to i32
  %1 = arith.trunci %b : i64 to i32
  return %0, %1 : i32, i32
}
// CHECK-LABEL: @high_bits(
// CHECK:      %0 = arith.shrsi %arg0, %c40_i64 : i64
// CHECK-NEXT: %1 = arith.shrui %arg0, %c32_i64 : i64
// CHECK-NEXT: %2 = arith.trunci %1 : i64 to i32
// CHECK-NEXT: %3 = arith.trunci %0 : i64 to i32
// CHECK-NEXT: return %2, %3 :

// -----

func.func @bitwise_of_extensions(%a: i8, %b: i8) -> (i32, i32) {
  %sa = arith.extsi %a : i8 to i32
  %sb = arith.extsi %b : i8 to i32
  %ub = arith.extui %b : i8 to i32
  %0 = arith.andi %sa, %sb : i32
  %1 = arith.ori %sa, %ub : i32
  return %0, %1 : i32, i32
}
// CHECK-LABEL: @bitwise_of_extensions(
// CHECK-NEXT: %0 = arith.extsi %arg0 : i8 to i32
// CHECK-NEXT: %1 = arith.extui %arg1 : i8 to i32
// CHECK-NEXT: %2 = arith.andi %arg0, %arg1 : i8
// CHECK-NEXT: %3 = arith.extsi %2 : i8 to i32
// CHECK-NEXT: %4 = arith.ori %0, %1 : i32
// CHECK-NEXT: return %3, %4 :

// -----

// Going through i8 wraps the index, so that pair stays.
func.func @index_round_trips(%x: i32, %i: index) -> (i32, index, index) {
  %a = arith.index_cast %x : i32 to index
  %0 = arith.index_cast %a : index to i32
  %b = arith.index_cast %i : index to i64
  %1 = arith.index_cast %b : i64 to index
  %c = arith.index_cast %i : index to i8
  %2 = arith.index_cast %c : i8 to index
  return %0, %1, %2 : i32, index, index
}
// CHECK-LABEL: @index_round_trips(
// CHECK-NEXT: %0 = arith.index_cast %arg1 : index to i8
// CHECK-NEXT: %1 = arith.index_cast %0 : i8 to index
// CHECK-NEXT: return %arg0, %arg1, %1 :

// -----

func.func @index_of_extension(%x: i8) -> (index, index, index) {
  %s = arith.extsi %x : i8 to i32
  %u = arith.extui %x : i8 to i32
  %0 = arith.index_cast %s : i32 to index
  %1 = arith.index_castui %u : i32 to index
  %2 = arith.index_castui %s : i32 to index
  return %0, %1, %2 : index, index, index
}
// CHECK-LABEL: @index_of_extension(
// CHECK-NEXT: %0 = arith.extsi %arg0 : i8 to i32
// CHECK-NEXT: %1 = arith.index_cast %arg0 : i8 to index
// CHECK-NEXT: %2 = arith.index_castui %arg0 : i8 to index
// CHECK-NEXT: %3 = arith.index_castui %0 : i32 to index
// CHECK-NEXT: return %1, %2, %3 :

// -----

func.func @bitcasts(%x: i16) -> (i16, bf16, i16) {
  %a = arith.bitcast %x : i16 to f16
  %0 = arith.bitcast %a : f16 to i16
  %1 = arith.bitcast %a : f16 to bf16
  %2 = arith.bitcast %x : i16 to i16
  return %0, %1, %2 : i16, bf16, i16
}
// CHECK-LABEL: @bitcasts(
// CHECK-NEXT: %0 = arith.bitcast %arg0 : i16 to bf16
// CHECK-NEXT: return %arg0, %0, %arg0 :

// -----

func.func @float_round_trips(%x: f32, %h: bf16) -> (f32, f16, f32, f16, f32) {
  %wide = arith.extf %x : f32 to f64
  %0 = arith.truncf %wide : f64 to f32
  %1 = arith.truncf %wide : f64 to f16
  %narrow = arith.truncf %x : f32 to f16
  %2 = arith.extf %narrow : f16 to f32
  %other = arith.extf %h : bf16 to f32
  %3 = arith.truncf %other : f32 to f16
  %loose = arith.truncf %x fastmath<contract> : f32 to f16
  %4 = arith.extf %loose fastmath<contract> : f16 to f32
  return %0, %1, %2, %3, %4 : f32, f16, f32, f16, f32
}
// CHECK-LABEL: @float_round_trips(
// CHECK-NEXT: %0 = arith.truncf %arg0 : f32 to f16
// CHECK-NEXT: %1 = arith.truncf %arg0 : f32 to f16
// CHECK-NEXT: %2 = arith.extf %1 : f16 to f32
// CHECK-NEXT: %3 = arith.extf %arg1 : bf16 to f32
// CHECK-NEXT: %4 = arith.truncf %3 : f32 to f16
// CHECK-NEXT: return %arg0, %0, %2, %4, %arg0 :

// -----

// An i64 is rounded on its way into f64, and rounding twice is not rounding once.
func.func @rounding_of_conversion(%x: i32, %y: i64) -> (f32, f32) {
  %a = arith.sitofp %x : i32 to f64
  %0 = arith.truncf %a : f64 to f32
  %b = arith.sitofp %y : i64 to f64
  %1 = arith.truncf %b : f64 to f32
  return %0, %1 : f32, f32
}
// CHECK-LABEL: @rounding_of_conversion(
// CHECK-NEXT: %0 = arith.sitofp %arg0 : i32 to f32
// CHECK-NEXT: %1 = arith.sitofp %arg1 : i64 to f64
// CHECK-NEXT: %2 = arith.truncf %1 : f64 to f32
// CHECK-NEXT: return %0, %2 :
