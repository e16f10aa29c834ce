// RUN: anyshape-opt %s --canonicalize --allow-unregistered-dialect | filecheck %s

// The leading constant keeps its place, and each later one goes to the front.
// CHECK-LABEL: @constants
// CHECK-NEXT: arith.constant 3
// CHECK-NEXT: arith.constant 2
// CHECK-NEXT: arith.constant 1
// CHECK-NOT: arith.constant
// CHECK: "some.region"
// CHECK-NEXT: arith.constant 1
func.func @constants(%c: i1) {
  %one = arith.constant 1 : i32
  "some.sink"(%one) : (i32) -> ()
  %two = arith.constant 2 : i32
  scf.if %c {
    %again = arith.constant 1 : i32
    %three = arith.constant 3 : i32
    "some.sink"(%again, %two, %three) : (i32, i32, i32) -> ()
  }
  "some.region"() ({
    %inner = arith.constant 1 : i32
    "some.sink"(%inner) : (i32) -> ()
  }) : () -> ()
  return
}

// CHECK-LABEL: @constant_to_the_right
// CHECK: arith.muli %arg0, %c5_i32
// CHECK: arith.divui %c5_i32, %arg0
func.func @constant_to_the_right(%x: i32) -> (i32, i32) {
  %five = arith.constant 5 : i32
  %0 = arith.muli %five, %x : i32
  %1 = arith.divui %five, %x : i32
  return %0, %1 : i32, i32
}

// %idle only feeds itself, and nothing branches to ^lost.
// CHECK-LABEL: @dead_cycle
// CHECK: ^bb1(%[[KEPT:[0-9]+]]: i32):
// CHECK-NEXT: %[[NEXT:.+]]:2 = "some.step"(%[[KEPT]])
// CHECK-NEXT: cf.cond_br %[[NEXT]]#1, ^bb1(%[[NEXT]]#0 : i32), ^bb2
// CHECK-NOT: some.lost
func.func @dead_cycle(%x: i32) {
  cf.br ^loop(%x, %x : i32, i32)
^loop(%idle: i32, %kept: i32):
  %square = arith.muli %idle, %idle : i32
  %next, %more = "some.step"(%kept) : (i32) -> (i32, i1)
  cf.cond_br %more, ^loop(%square, %next : i32, i32), ^done
^lost:
  "some.lost"(%idle) : (i32) -> ()
  cf.br ^lost
^done:
  return
}

// CHECK-LABEL: @indirect_calls
// CHECK-NEXT: call @dead_cycle(%arg0)
// CHECK-NEXT: call_indirect %arg1(%arg0)
func.func @indirect_calls(%x: i32, %unknown: (i32) -> ()) {
  %known = constant @dead_cycle : (i32) -> ()
  call_indirect %known(%x) : (i32) -> ()
  call_indirect %unknown(%x) : (i32) -> ()
  return
}

// CHECK-LABEL: @conversions
// CHECK: %[[ONWARD:.+]] = builtin.unrealized_conversion_cast %{{.+}} : i64 to f32
// CHECK-NEXT: return %arg0, %[[ONWARD]]
func.func @conversions(%x: i32) -> (i32, f32) {
  %0 = builtin.unrealized_conversion_cast %x : i32 to i64
  %1 = builtin.unrealized_conversion_cast %0 : i64 to i32
  %2 = builtin.unrealized_conversion_cast %0 : i64 to f32
  return %1, %2 : i32, f32
}
