// RUN: anyshape-opt %s --split-input-file --allow-unregistered-dialect --canonicalize | filecheck %s

func.func @known_edges(%x: i32, %y: i32) -> i32 {
  %false = arith.constant false
  %flag = arith.constant -1 : i8
  cf.cond_br %false, ^done(%x : i32), ^choose
^choose:
  cf.switch %flag : i8, [default: ^done(%x : i32), 255: ^done(%y : i32)]
^done(%r: i32):
  return %r : i32
}
// CHECK-LABEL: @known_edges(
// CHECK-NEXT: return %arg1 :

// -----

func.func @one_destination(%c: i1, %x: i32, %y: i32) -> (i32, i32) {
  cf.cond_br %c, ^forward(%x : i32), ^done(%y, %y : i32, i32)
^forward(%a: i32):
  cf.br ^done(%a, %y : i32, i32)
^done(%r: i32, %s: i32):
  return %r, %s : i32, i32
}
// CHECK-LABEL: @one_destination(
// CHECK-NEXT: %0 = arith.select %arg0, %arg1, %arg2 : i32
// CHECK-NEXT: return %0, %arg2 :

// -----

func.func @forwarding_in_a_circle(%c: i1) {
  cf.cond_br %c, ^a, ^b
^a:
  cf.br ^b
^b:
  cf.br ^a
}
// CHECK-LABEL: @forwarding_in_a_circle(
// CHECK-NEXT: cf.cond_br %arg0, ^bb1, ^bb2
// CHECK-NEXT: b1:
// CHECK-NEXT: cf.br ^bb2
// CHECK-NEXT: b2:
// CHECK-NEXT: cf.br ^bb1

// -----

// ^join is entered both ways, so it knows nothing of the condition.
func.func @outcome_of_a_branch(%c: i1) {
  cf.cond_br %c, ^taken, ^join
^taken:
  "test.a"(%c) : (i1) -> ()
  cf.br ^join
^join:
  "test.b"(%c) : (i1) -> ()
  return
}
// CHECK-LABEL: @outcome_of_a_branch(
// CHECK:      cf.cond_br %arg0, ^bb1, ^bb2
// CHECK-NEXT: b1:
// CHECK-NEXT: "test.a"(%true) : (i1) -> ()
// CHECK-NEXT: cf.br ^bb2
// CHECK-NEXT: b2:
// CHECK-NEXT: "test.b"(%arg0) : (i1) -> ()
// CHECK-NEXT: return

// -----

func.func @outcome_of_a_switch(%flag: i32, %x: i32, %y: i32) -> i32 {
  cf.switch %flag : i32, [default: ^other, 1: ^one, 9: ^other]
^one:
  "test.one"() : () -> ()
  cf.switch %flag : i32, [default: ^done(%x : i32), 1: ^done(%y : i32)]
^other:
  cf.switch %flag : i32, [default: ^done(%x : i32), 1: ^done(%y : i32), 9: ^done(%flag : i32)]
^done(%r: i32):
  return %r : i32
}
// CHECK-LABEL: @outcome_of_a_switch(
// CHECK-NEXT: cf.switch %arg0 : i32, [
// CHECK-NEXT:   default: ^bb2,
// CHECK-NEXT:   1: ^bb1
// CHECK-NEXT: ]
// CHECK-NEXT: b1:
// CHECK-NEXT: "test.one"() : () -> ()
// CHECK-NEXT: cf.br ^bb3(%arg2 : i32)
// CHECK-NEXT: b2:
// CHECK-NEXT: cf.switch %arg0 : i32, [
// CHECK-NEXT:   default: ^bb3(%arg1 : i32),
// CHECK-NEXT:   9: ^bb3(%arg0 : i32)
// CHECK-NEXT: ]
// CHECK-NEXT: b3(%0: i32):
// CHECK-NEXT: return %0 :

// -----

// CHECK-LABEL: @outcomes_in_the_order_of_the_edges
// CHECK-NEXT: %[[TRUE:.+]] = arith.constant true
// CHECK-NEXT: %[[FALSE:.+]] = arith.constant false
// CHECK: "my.first"(%[[TRUE]])
// CHECK: "my.second"(%[[FALSE]])
func.func @outcomes_in_the_order_of_the_edges(%flag: i1) {
  cf.cond_br %flag, ^yes, ^no
^yes:
  "my.first"(%flag) : (i1) -> ()
  return
^no:
  "my.second"(%flag) : (i1) -> ()
  return
}

// -----

// CHECK-LABEL: @joined_block_takes_the_earlier_place
// CHECK: "my.first"
// CHECK: "my.second"
func.func @joined_block_takes_the_earlier_place(%flag: i1) {
  cf.cond_br %flag, ^again, ^no
^again:
  cf.cond_br %flag, ^yes, ^no
^no:
  "my.second"() : () -> ()
  return
^yes:
  "my.first"() : () -> ()
  return
}
