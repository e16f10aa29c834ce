// RUN: anyshape-opt %s --split-input-file --allow-unregistered-dialect --canonicalize | filecheck %s

// Unsigned, -1 is the largest bound of all.
func.func @no_iterations(%n: i32) {
  %c2 = arith.constant 2 : i32
  %minus = arith.constant -1 : i32
  scf.for %i = %n to %n step %c2 : i32 {
    "test.a"() : () -> ()
  }
  scf.for %i = %c2 to %minus step %c2 : i32 {
    "test.b"() : () -> ()
  }
  scf.for unsigned %i = %c2 to %minus step %c2 : i32 {
    "test.c"() : () -> ()
  }
  return
}
// CHECK-LABEL: @no_iterations(
// CHECK:      scf.for unsigned %arg1 = %c2_i32 to %c-1_i32 step %c2_i32  : i32 {
// CHECK-NEXT:   "test.c"() : () -> ()
// CHECK-NEXT: }
// CHECK-NEXT: return

// -----

// Without nsw the upper bound may wrap, and the loop not run.
func.func @one_iteration(%n: index) {
  %c3 = arith.constant 3 : index
  %sure = arith.addi %n, %c3 overflow<nsw> : index
  %unsure = arith.addi %n, %c3 : index
  scf.for %i = %n to %sure step %c3 {
    "test.a"(%i) : (index) -> ()
  }
  scf.for %i = %n to %unsure step %c3 {
    "test.b"(%i) : (index) -> ()
  }
  return
}
// CHECK-LABEL: @one_iteration(
// CHECK:      %0 = arith.addi %arg0, %c3 : index
// CHECK-NEXT: "test.a"(%arg0) : (index) -> ()
// CHECK-NEXT: scf.for %arg1 = %arg0 to %0 step %c3 {
// CHECK-NEXT:   "test.b"(%arg1) : (index) -> ()
// CHECK-NEXT: }
// CHECK-NEXT: return

// -----

func.func @empty_body(%n: index, %x: i32, %y: i32) -> (i32, i32) {
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %0 = scf.for %i = %c1 to %c9 step %c1 iter_args(%a = %x) -> i32 {
    scf.yield %y : i32
  }
  %1 = scf.for %i = %c1 to %n step %c1 iter_args(%a = %x) -> i32 {
    scf.yield %y : i32
  }
  return %0, %1 : i32, i32
}
// CHECK-LABEL: @empty_body(
// CHECK:      %0 = scf.for %arg3 = %c1 to %arg0 step %c1 iter_args(%arg4 = %arg1) -> (i32) {
// CHECK-NEXT:   scf.yield %arg2 : i32
// CHECK-NEXT: }
// CHECK-NEXT: return %arg2, %0 :

// -----

func.func @carried_values(%n: index, %x: i32, %y: i32) -> (i32, i32, i32, i32) {
  %c1 = arith.constant 1 : index
  %0:5 = scf.for %i = %c1 to %n step %c1 iter_args(%fixed = %x, %a = %x, %twin = %x, %other = %y, %unread = %y)
      -> (i32, i32, i32, i32, i32) {
    %next = "test.step"(%fixed, %a, %twin, %other) : (i32, i32, i32, i32) -> i32
    scf.yield %fixed, %next, %next, %next, %next : i32, i32, i32, i32, i32
  }
  return %0#0, %0#1, %0#2, %0#3 : i32, i32, i32, i32
}
// CHECK-LABEL: @carried_values(
// CHECK:      %0:2 = scf.for %arg3 = %c1 to %arg0 step %c1 iter_args(%arg4 = %arg1, %arg5 = %arg2) -> (i32, i32) {
// CHECK-NEXT:   %1 = "test.step"(%arg1, %arg4, %arg4, %arg5) : (i32, i32, i32, i32) -> i32
// CHECK-NEXT:   scf.yield %1, %1 : i32, i32
// CHECK-NEXT: }
// CHECK-NEXT: return %arg1, %0#0, %0#0, %0#1 :

// -----

// The call may return another size, so only the first value gets the static type.
func.func @casts_of_carried_tensors(%n: index, %t: tensor<8xindex>) -> (tensor<?xindex>, tensor<?xindex>) {
  %c1 = arith.constant 1 : index
  %cast = tensor.cast %t : tensor<8xindex> to tensor<?xindex>
  %0:2 = scf.for %i = %c1 to %n step %c1 iter_args(%a = %cast, %b = %cast) -> (tensor<?xindex>, tensor<?xindex>) {
    %same = tensor.insert %i into %a[%i] : tensor<?xindex>
    %resized = "test.resize"(%b) : (tensor<?xindex>) -> tensor<?xindex>
    scf.yield %same, %resized : tensor<?xindex>, tensor<?xindex>
  }
  return %0#0, %0#1 : tensor<?xindex>, tensor<?xindex>
}
// CHECK-LABEL: @casts_of_carried_tensors(
// CHECK:      %cast = tensor.cast %arg1 : tensor<8xindex> to tensor<?xindex>
// CHECK-NEXT: %0:2 = scf.for %arg2 = %c1 to %arg0 step %c1 iter_args(%arg3 = %arg1, %arg4 = %cast) -> (tensor<8xindex>, tensor<?xindex>) {
// CHECK-NEXT:   %inserted = tensor.insert %arg2 into %arg3[%arg2] : tensor<8xindex>
// CHECK-NEXT:   %1 = "test.resize"(%arg4) : (tensor<?xindex>) -> tensor<?xindex>
// CHECK-NEXT:   scf.yield %inserted, %1 : tensor<8xindex>, tensor<?xindex>
// CHECK-NEXT: }
// CHECK-NEXT: %cast_0 = tensor.cast %0#0 : tensor<8xindex> to tensor<?xindex>
// CHECK-NEXT: return %cast_0, %0#1 :

// -----

func.func @while_values(%x: i32, %y: i32) -> (i32, i32, i32) {
  %0:4 = scf.while (%fixed = %x, %a = %y, %unread = %y) : (i32, i32, i32) -> (i32, i32, i32, i32) {
    %go, %v, %w = "test.head"(%fixed, %a) : (i32, i32) -> (i1, i32, i32)
    scf.condition(%go) %fixed, %v, %v, %w : i32, i32, i32, i32
  } do {
  ^bb0(%fixed: i32, %v: i32, %twin: i32, %unused: i32):
    %next = "test.body"(%v, %twin) : (i32, i32) -> i32
    scf.yield %fixed, %next, %v : i32, i32, i32
  }
  return %0#0, %0#1, %0#2 : i32, i32, i32
}
// CHECK-LABEL: @while_values(
// CHECK-NEXT: %0 = scf.while (%arg2 = %arg1) : (i32) -> i32 {
// CHECK-NEXT:   %1:3 = "test.head"(%arg0, %arg2) : (i32, i32) -> (i1, i32, i32)
// CHECK-NEXT:   scf.condition(%1#0) %1#1 : i32
// CHECK-NEXT: } do {
// CHECK-NEXT: ^bb0(%arg2: i32):
// CHECK-NEXT:   %1 = "test.body"(%arg2, %arg2) : (i32, i32) -> i32
// CHECK-NEXT:   scf.yield %1 : i32
// CHECK-NEXT: }
// CHECK-NEXT: return %arg0, %0, %0 :

// -----

// Only the loop's own comparison, and its opposite, are known in the body.
func.func @while_condition(%n: i32) -> i1 {
  %0:2 = scf.while : () -> (i32, i1) {
    %v = "test.value"() : () -> i32
    %go = arith.cmpi slt, %v, %n : i32
    scf.condition(%go) %v, %go : i32, i1
  } do {
  ^bb0(%v: i32, %go: i1):
    %opposite = arith.cmpi sge, %v, %n : i32
    %unsigned = arith.cmpi ult, %v, %n : i32
    "test.use"(%go, %opposite, %unsigned) : (i1, i1, i1) -> ()
    scf.yield
  }
  return %0#1 : i1
}
// CHECK-LABEL: @while_condition(
// CHECK:      %0:2 = scf.while : () -> (i32, i1) {
// CHECK-NEXT:   %1 = "test.value"() : () -> i32
// CHECK-NEXT:   %2 = arith.cmpi slt, %1, %arg0 : i32
// CHECK-NEXT:   scf.condition(%2) %1, %2 : i32, i1
// CHECK-NEXT: } do {
// CHECK-NEXT: ^bb0(%arg1: i32, %arg2: i1):
// CHECK-NEXT:   %1 = arith.cmpi ult, %arg1, %arg0 : i32
// CHECK-NEXT:   "test.use"(%true, %false, %1) : (i1, i1, i1) -> ()
// CHECK-NEXT:   scf.yield
// CHECK-NEXT: }
// CHECK-NEXT: return %0#1 :

// -----

func.func @while_order(%x: i32, %y: f32) -> (f32, i32) {
  %0:2 = scf.while (%a = %x, %b = %y) : (i32, f32) -> (f32, i32) {
    %go = "test.head"() : () -> i1
    scf.condition(%go) %b, %a : f32, i32
  } do {
  ^bb0(%b: f32, %a: i32):
    %next:2 = "test.body"(%a, %b) : (i32, f32) -> (i32, f32)
    scf.yield %next#0, %next#1 : i32, f32
  }
  return %0#0, %0#1 : f32, i32
}
// CHECK-LABEL: @while_order(
// CHECK-NEXT: %0:2 = scf.while (%arg2 = %arg0, %arg3 = %arg1) : (i32, f32) -> (i32, f32) {
// CHECK-NEXT:   %1 = "test.head"() : () -> i1
// CHECK-NEXT:   scf.condition(%1) %arg2, %arg3 : i32, f32
// CHECK-NEXT: } do {
// CHECK-NEXT: ^bb0(%arg2: i32, %arg3: f32):
// CHECK-NEXT:   %1:2 = "test.body"(%arg2, %arg3) : (i32, f32) -> (i32, f32)
// CHECK-NEXT:   scf.yield %1#0, %1#1 : i32, f32
// CHECK-NEXT: }
// CHECK-NEXT: return %0#1, %0#0 :
