// RUN: anyshape-opt %s --inline | filecheck %s

// CHECK-NOT: @double
// CHECK-NOT: @quadruple
func.func private @double(%x: f32) -> f32 {
  %0 = arith.addf %x, %x : f32
  return %0 : f32
}

util.func private @quadruple(%x: f32) -> f32 {
  %0 = func.call @double(%x) : (f32) -> f32
  %1 = func.call @double(%0) : (f32) -> f32
  util.return %1 : f32
}

// CHECK-LABEL: @nested
// CHECK-NEXT: %0 = arith.addf %arg0, %arg0
// CHECK-NEXT: %1 = arith.addf %0, %0
// CHECK-NEXT: util.return %1
util.func @nested(%x: f32) -> f32 {
  %0 = util.call @quadruple(%x) : (f32) -> f32
  util.return %0 : f32
}

func.func private @outside()

func.func private @for_ever() {
  call @for_ever() : () -> ()
  return
}

func.func private @kept() attributes {no_inline} {
  return
}

// CHECK-LABEL: @left_alone
// CHECK-NEXT: call @outside
// CHECK-NEXT: call @for_ever
// CHECK-NEXT: call @kept
func.func @left_alone() {
  call @outside() : () -> ()
  call @for_ever() : () -> ()
  call @kept() : () -> ()
  return
}

func.func private @branches(%c: i1, %x: f32) -> f32 {
  cf.cond_br %c, ^early, ^late
^early:
  return %x : f32
^late:
  %0 = math.exp %x : f32
  return %0 : f32
}

// The body of an scf.if is one block, so the second call has no room for three.
// CHECK-LABEL: @several_blocks
// CHECK-NEXT: cf.cond_br %arg0, ^bb2(%arg1 : f32), ^bb1
// CHECK: math.exp
// CHECK: ^bb2(%[[RESULT:.+]]: f32):
// CHECK-NEXT: scf.if
// CHECK-NEXT: func.call @branches(%arg0, %[[RESULT]])
func.func @several_blocks(%c: i1, %x: f32, %d: i1) {
  %0 = call @branches(%c, %x) : (i1, f32) -> f32
  scf.if %d {
    %1 = func.call @branches(%c, %0) : (i1, f32) -> f32
  }
  return
}
