// RUN: anyshape-opt %s --split-input-file --canonicalize | filecheck %s

func.func @constants() -> (index, index, index, index) {
  %c = arith.constant -23 : index
  %five = arith.constant 5 : index
  %two = arith.constant 2 : index
  %a, %b, %d = affine.delinearize_index %c into (3, %five) : index, index, index
  %0 = affine.linearize_index [%two, %two] by (%five) : index
  return %a, %b, %d, %0 : index, index, index, index
}
// CHECK-LABEL: @constants(
// CHECK:      return %c-2, %c1, %c2, %c12 :

// -----

func.func @one_digit(%x: index, %y: index, %z: index, %n: index) -> (index, index) {
  %a = affine.delinearize_index %x into (%n) : index
  %0 = affine.linearize_index [%y] by (%n) : index
  return %a, %0 : index, index
}
// CHECK-LABEL: @one_digit(
// CHECK-NEXT: return %arg0, %arg1 :

// -----

func.func @unit_bounds(%x: index, %y: index, %z: index, %n: index) -> (index, index, index, index) {
  %a, %b, %c, %d = affine.delinearize_index %x into (1, %n, 1) : index, index, index, index
  return %a, %b, %c, %d : index, index, index, index
}
// CHECK-LABEL: @unit_bounds(
// CHECK:      %0:2 = affine.delinearize_index %arg0 into (%arg3) : index, index
// CHECK-NEXT: return %0#0, %c0, %0#1, %c0 :

// -----

// Without `disjoint`, a digit may exceed its bound of 1.
func.func @zero_digits(%x: index, %y: index, %z: index, %n: index) -> (index, index, index) {
  %zero = arith.constant 0 : index
  %0 = affine.linearize_index [%zero, %x, %y] by (7, 3, %n) : index
  %1 = affine.linearize_index disjoint [%x, %y, %z] by (3, 1, %n) : index
  %2 = affine.linearize_index [%x, %y, %z] by (3, 1, %n) : index
  return %0, %1, %2 : index, index, index
}
// CHECK-LABEL: @zero_digits(
// CHECK-NEXT: %0 = affine.linearize_index [%arg0, %arg1] by (3, %arg3) : index
// CHECK-NEXT: %1 = affine.linearize_index disjoint [%arg0, %arg2] by (3, %arg3) : index
// CHECK-NEXT: %2 = affine.linearize_index [%arg0, %arg1, %arg2] by (3, 1, %arg3) : index
// CHECK-NEXT: return %0, %1, %2 :

// -----

func.func @split_of_join(%x: index, %y: index, %z: index, %n: index) -> (index, index, index) {
  %j = affine.linearize_index disjoint [%x, %y, %z] by (2, %n, 5) : index
  %a, %b, %c = affine.delinearize_index %j into (%n, 5) : index, index, index
  return %a, %b, %c : index, index, index
}
// CHECK-LABEL: @split_of_join(
// CHECK-NEXT: return %arg0, %arg1, %arg2 :

// -----

func.func @split_of_overlapping_join(%x: index, %y: index, %z: index, %n: index) -> (index, index) {
  %j = affine.linearize_index [%x, %y] by (2, 5) : index
  %a, %b = affine.delinearize_index %j into (2, 5) : index, index
  return %a, %b : index, index
}
// CHECK-LABEL: @split_of_overlapping_join(
// CHECK-NEXT: %0 = affine.linearize_index [%arg0, %arg1] by (2, 5) : index
// CHECK-NEXT: %1:2 = affine.delinearize_index %0 into (2, 5) : index, index
// CHECK-NEXT: return %1#0, %1#1 :

// -----

func.func @split_of_join_with_one_tail(%x: index, %y: index, %z: index, %n: index) -> (index, index, index) {
  %j = affine.linearize_index disjoint [%x, %y, %z] by (6, 4, %n) : index
  %a, %b, %c = affine.delinearize_index %j into (3, 8, %n) : index, index, index
  return %a, %b, %c : index, index, index
}
// CHECK-LABEL: @split_of_join_with_one_tail(
// CHECK-NEXT: %0 = affine.linearize_index disjoint [%arg0, %arg1] by (6, 4) : index
// CHECK-NEXT: %1:2 = affine.delinearize_index %0 into (3, 8) : index, index
// CHECK-NEXT: return %1#0, %1#1, %arg2 :

// -----

func.func @split_of_last_digit(%x: index, %y: index, %z: index, %n: index) -> (index, index, index, index) {
  %j = affine.linearize_index disjoint [%x, %y, %z] by (3, 2, 20) : index
  %a, %b, %c, %d = affine.delinearize_index %j into (2, 3, 4, 5) : index, index, index, index
  return %a, %b, %c, %d : index, index, index, index
}
// CHECK-LABEL: @split_of_last_digit(
// CHECK-NEXT: %0 = affine.linearize_index disjoint [%arg0, %arg1] by (3, 2) : index
// CHECK-NEXT: %1:2 = affine.delinearize_index %0 into (2, 3) : index, index
// CHECK-NEXT: %2:2 = affine.delinearize_index %arg2 into (4, 5) : index, index
// CHECK-NEXT: return %1#0, %1#1, %2#0, %2#1 :

// -----

func.func @split_across_digits(%x: index, %y: index, %z: index, %n: index) -> (index, index, index) {
  %j = affine.linearize_index disjoint [%x, %y] by (4, 6) : index
  %a, %b, %c = affine.delinearize_index %j into (2, 3, 4) : index, index, index
  return %a, %b, %c : index, index, index
}
// CHECK-LABEL: @split_across_digits(
// CHECK-NEXT: %0 = affine.linearize_index disjoint [%arg0, %arg1] by (4, 6) : index
// CHECK-NEXT: %1:3 = affine.delinearize_index %0 into (2, 3, 4) : index, index, index
// CHECK-NEXT: return %1#0, %1#1, %1#2 :

// -----

func.func @join_of_split(%x: index, %y: index, %z: index, %n: index) -> (index) {
  %a, %b, %c = affine.delinearize_index %x into (2, %n, 5) : index, index, index
  %0 = affine.linearize_index [%a, %b, %c] by (%n, 5) : index
  return %0 : index
}
// CHECK-LABEL: @join_of_split(
// CHECK-NEXT: return %arg0 :

// -----

func.func @join_of_part_of_a_split(%x: index, %y: index, %z: index, %n: index) -> (index, index) {
  %a, %b, %c, %d = affine.delinearize_index %x into (2, 3, %n, 7) : index, index, index, index
  %0 = affine.linearize_index [%y, %b, %c, %z] by (9, 3, %n, 4) : index
  %1 = arith.addi %a, %c : index
  return %0, %1 : index, index
}
// CHECK: #map = affine_map<()[s0] -> (s0 * 3)>
// CHECK-LABEL: @join_of_part_of_a_split(
// CHECK-NEXT: %0 = affine.apply #map()[%arg3]
// CHECK-NEXT: %1:3 = affine.delinearize_index %arg0 into (2, %0, 7) : index, index, index
// CHECK-NEXT: %2:2 = affine.delinearize_index %1#1 into (3, %arg3) : index, index
// CHECK-NEXT: %3 = affine.linearize_index [%arg1, %1#1, %arg2] by (9, %0, 4) : index
// CHECK-NEXT: %4 = arith.addi %1#0, %2#1 : index
// CHECK-NEXT: return %3, %4 :

// -----

func.func @join_under_other_bounds(%x: index, %y: index, %z: index, %n: index) -> (index, index) {
  %a, %b = affine.delinearize_index %x into (2, 5) : index, index
  %0 = affine.linearize_index [%a, %b] by (2, 6) : index
  %1 = affine.linearize_index [%b, %a] by (5, 2) : index
  return %0, %1 : index, index
}
// CHECK-LABEL: @join_under_other_bounds(
// CHECK-NEXT: %0:2 = affine.delinearize_index %arg0 into (2, 5) : index, index
// CHECK-NEXT: %1 = affine.linearize_index [%0#0, %0#1] by (2, 6) : index
// CHECK-NEXT: %2 = affine.linearize_index [%0#1, %0#0] by (5, 2) : index
// CHECK-NEXT: return %1, %2 :
