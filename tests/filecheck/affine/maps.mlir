// RUN: anyshape-opt %s --split-input-file --canonicalize | filecheck %s

func.func @constants_and_operands(%n: index) -> (index, index, index, index) {
  %c = arith.constant -7 : index
  %0 = affine.apply affine_map<(d0) -> (d0 floordiv 2)>(%c)
  %1 = affine.apply affine_map<(d0) -> (d0 mod 4)>(%c)
  %2 = affine.apply affine_map<(d0, d1) -> (d1)>(%c, %n)
  %3 = affine.max affine_map<(d0) -> (d0, d0 ceildiv 2)>(%c)
  return %0, %1, %2, %3 : index, index, index, index
}
// CHECK-LABEL: @constants_and_operands(
// CHECK:      return %c-4, %c1, %arg0, %c-3 :

// -----

func.func @composition(%m: index, %n: index) -> (index) {
  %a = affine.apply affine_map<(d0)[s0] -> (d0 * 3 + s0 - 2)>(%m)[%n]
  %0 = affine.apply affine_map<(d0, d1) -> (d0 * 2 - d1 * 6 + 1)>(%a, %m)
  return %0 : index
}
// CHECK: #map = affine_map<()[s0] -> (s0 * 2 - 3)>
// CHECK-LABEL: @composition(
// CHECK-NEXT: %0 = affine.apply #map()[%arg1]
// CHECK-NEXT: return %0 :

// -----

func.func @common_factors(%n: index) -> (index, index, index) {
  %a = affine.apply affine_map<(d0) -> (d0 * 6 + 4)>(%n)
  %0 = affine.apply affine_map<(d0) -> (d0 floordiv 4)>(%a)
  %1 = affine.apply affine_map<(d0) -> (d0 mod 2)>(%a)
  %2 = affine.apply affine_map<(d0) -> (d0 ceildiv 2)>(%a)
  return %0, %1, %2 : index, index, index
}
// CHECK: #map = affine_map<()[s0] -> ((s0 * 3) floordiv 2 + 1)>
// CHECK: #map1 = affine_map<()[s0] -> (s0 * 3 + 2)>
// CHECK-LABEL: @common_factors(
// CHECK:      %0 = affine.apply #map()[%arg0]
// CHECK-NEXT: %1 = affine.apply #map1()[%arg0]
// CHECK-NEXT: return %0, %c0, %1 :

// -----

func.func @quotient_and_remainder(%n: index) -> (index, index, index) {
  %q = affine.apply affine_map<(d0) -> (d0 floordiv 8)>(%n)
  %r = affine.apply affine_map<(d0) -> (d0 mod 8)>(%n)
  %0 = affine.apply affine_map<(d0, d1) -> (d0 * 8 + d1)>(%q, %r)
  %1 = affine.apply affine_map<(d0, d1) -> (d0 - d1 * 8)>(%n, %q)
  %2 = affine.apply affine_map<(d0) -> (d0 floordiv 16)>(%r)
  return %0, %1, %2 : index, index, index
}
// CHECK: #map = affine_map<()[s0] -> (s0 mod 8)>
// CHECK-LABEL: @quotient_and_remainder(
// CHECK:      %0 = affine.apply #map()[%arg0]
// CHECK-NEXT: return %arg0, %0, %c0 :

// -----

func.func @division_by_a_symbol(%m: index, %n: index) -> (index, index, index) {
  %a = affine.apply affine_map<()[s0, s1] -> (s0 * s1)>()[%m, %n]
  %0 = affine.apply affine_map<()[s0, s1] -> (s0 floordiv s1)>()[%a, %n]
  %1 = affine.apply affine_map<()[s0, s1] -> (s0 mod s1)>()[%a, %n]
  %2 = affine.apply affine_map<()[s0, s1] -> ((s0 + 1) floordiv s1)>()[%a, %n]
  return %0, %1, %2 : index, index, index
}
// CHECK: #map = affine_map<()[s0, s1] -> ((s0 * s1 + 1) floordiv s0)>
// CHECK-LABEL: @division_by_a_symbol(
// CHECK:      %0 = affine.apply #map()[%arg1, %arg0]
// CHECK-NEXT: return %arg0, %c0, %0 :

// -----

func.func @division_by_zero_stays() -> (index) {
  %zero = arith.constant 0 : index
  %c = arith.constant 5 : index
  %0 = affine.apply affine_map<()[s0, s1] -> (s0 floordiv s1)>()[%c, %zero]
  return %0 : index
}
// CHECK: #map = affine_map<() -> (5 floordiv 0)>
// CHECK-LABEL: @division_by_zero_stays(
// CHECK-NEXT: %0 = affine.apply #map()
// CHECK-NEXT: return %0 :

// -----

func.func @one_candidate(%n: index) -> (index) {
  %0 = affine.min affine_map<(d0, d1) -> (d0 + 2, d1 + 2)>(%n, %n)
  return %0 : index
}
// CHECK: #map = affine_map<()[s0] -> (s0 + 2)>
// CHECK-LABEL: @one_candidate(
// CHECK-NEXT: %0 = affine.apply #map()[%arg0]
// CHECK-NEXT: return %0 :

// -----

func.func @candidates_are_sorted(%m: index, %n: index) -> (index) {
  %0 = affine.max affine_map<()[s0, s1] -> (s0 + s1, 9, s1 * 2)>()[%m, %n]
  return %0 : index
}
// CHECK: #map = affine_map<()[s0, s1] -> (9, s1 * 2, s0 + s1)>
// CHECK-LABEL: @candidates_are_sorted(
// CHECK-NEXT: %0 = affine.max #map()[%arg0, %arg1]
// CHECK-NEXT: return %0 :

// -----

// A max among the candidates of a min does not merge.
func.func @nested_extremes(%m: index, %n: index) -> (index) {
  %a = affine.min affine_map<()[s0] -> (s0, 16)>()[%m]
  %b = affine.max affine_map<()[s0] -> (s0, 0)>()[%n]
  %0 = affine.min affine_map<()[s0, s1] -> (s0, s1)>()[%a, %b]
  return %0 : index
}
// CHECK: #map = affine_map<()[s0] -> (0, s0)>
// CHECK: #map1 = affine_map<()[s0, s1] -> (16, s1, s0)>
// CHECK-LABEL: @nested_extremes(
// CHECK-NEXT: %0 = affine.max #map()[%arg1]
// CHECK-NEXT: %1 = affine.min #map1()[%0, %arg0]
// CHECK-NEXT: return %1 :
