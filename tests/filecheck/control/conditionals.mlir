// RUN: anyshape-opt %s --split-input-file --allow-unregistered-dialect --canonicalize | filecheck %s

func.func @asserts(%c: i1) {
  %true = arith.constant true
  %false = arith.constant false
  cf.assert %true, "proved"
  cf.assert %c, "unknown"
  cf.assert %false, "fails"
  return
}
// CHECK-LABEL: @asserts(
// CHECK:      cf.assert %arg0, "unknown"
// CHECK-NEXT: cf.assert %false, "fails"
// CHECK-NEXT: return

// -----

func.func @known_branch(%x: i32) -> i32 {
  %false = arith.constant false
  %0 = scf.if %false -> i32 {
    %a = "test.then"() : () -> i32
    scf.yield %a : i32
  } else {
    %b = "test.else"() : () -> i32
    scf.yield %b : i32
  }
  scf.if %false {
    "test.never"() : () -> ()
  }
  return %0 : i32
}
// CHECK-LABEL: @known_branch(
// CHECK-NEXT: %0 = "test.else"() : () -> i32
// CHECK-NEXT: return %0 :

// -----

// Without an else there is nothing to swap with.
func.func @negated_condition(%c: i1) {
  %true = arith.constant true
  %not = arith.xori %c, %true : i1
  scf.if %not {
    "test.a"() : () -> ()
  } else {
    "test.b"() : () -> ()
  }
  "test.between"() : () -> ()
  scf.if %not {
    "test.c"() : () -> ()
  } else {
  }
  return
}
// CHECK-LABEL: @negated_condition(
// CHECK-NEXT: scf.if %arg0 {
// CHECK-NEXT:   "test.b"() : () -> ()
// CHECK-NEXT: } else {
// CHECK-NEXT:   "test.a"() : () -> ()
// CHECK-NEXT: }
// CHECK-NEXT: "test.between"() : () -> ()
// CHECK-NEXT: scf.if %arg0 {
// CHECK-NEXT: } else {
// CHECK-NEXT:   "test.c"() : () -> ()
// CHECK-NEXT: }
// CHECK-NEXT: return

// -----

func.func @neighbours(%c: i1, %other: i1) {
  %0 = scf.if %c -> i32 {
    %a = "test.a"() : () -> i32
    scf.yield %a : i32
  } else {
    %b = "test.b"() : () -> i32
    scf.yield %b : i32
  }
  scf.if %c {
    "test.use"(%0, %c) : (i32, i1) -> ()
  } else {
    "test.use"(%0, %c) : (i32, i1) -> ()
  }
  scf.if %other {
    "test.c"() : () -> ()
  }
  return
}
// CHECK-LABEL: @neighbours(
// CHECK:      scf.if %arg0 {
// CHECK-NEXT:   %0 = "test.a"() : () -> i32
// CHECK-NEXT:   "test.use"(%0, %true) : (i32, i1) -> ()
// CHECK-NEXT: } else {
// CHECK-NEXT:   %0 = "test.b"() : () -> i32
// CHECK-NEXT:   "test.use"(%0, %false) : (i32, i1) -> ()
// CHECK-NEXT: }
// CHECK-NEXT: scf.if %arg1 {
// CHECK-NEXT:   "test.c"() : () -> ()
// CHECK-NEXT: }
// CHECK-NEXT: return

// -----

func.func @nested(%a: i1, %b: i1, %x: i32, %y: i32) -> (i32, i32) {
  %0:2 = scf.if %a -> (i32, i32) {
    %1 = scf.if %b -> i32 {
      %v = "test.value"() : () -> i32
      scf.yield %v : i32
    } else {
      scf.yield %x : i32
    }
    scf.yield %1, %x : i32, i32
  } else {
    scf.yield %x, %y : i32, i32
  }
  return %0#0, %0#1 : i32, i32
}
// CHECK-LABEL: @nested(
// CHECK-NEXT: %0 = arith.andi %arg0, %arg1 : i1
// CHECK-NEXT: %1 = arith.select %arg0, %arg2, %arg3 : i32
// CHECK-NEXT: %2 = scf.if %0 -> (i32) {
// CHECK-NEXT:   %3 = "test.value"() : () -> i32
// CHECK-NEXT:   scf.yield %3 : i32
// CHECK-NEXT: } else {
// CHECK-NEXT:   scf.yield %arg2 : i32
// CHECK-NEXT: }
// CHECK-NEXT: return %2, %1 :

// -----

func.func @nested_with_other_defaults(%a: i1, %b: i1, %x: i32, %y: i32) -> i32 {
  %0 = scf.if %a -> i32 {
    %1 = scf.if %b -> i32 {
      %v = "test.value"() : () -> i32
      scf.yield %v : i32
    } else {
      scf.yield %x : i32
    }
    scf.yield %1 : i32
  } else {
    scf.yield %y : i32
  }
  return %0 : i32
}
// CHECK-LABEL: @nested_with_other_defaults(
// CHECK-NEXT: %0 = scf.if %arg0 -> (i32) {
// CHECK-NEXT:   %1 = scf.if %arg1 -> (i32) {
// CHECK-NEXT:     %2 = "test.value"() : () -> i32
// CHECK-NEXT:     scf.yield %2 : i32
// CHECK-NEXT:   } else {
// CHECK-NEXT:     scf.yield %arg2 : i32
// CHECK-NEXT:   }
// CHECK-NEXT:   scf.yield %1 : i32
// CHECK-NEXT: } else {
// CHECK-NEXT:   scf.yield %arg3 : i32
// CHECK-NEXT: }
// CHECK-NEXT: return %0 :

// -----

// The tensors may differ in shape, so they stay in the branches.
func.func @results(%c: i1, %x: i32, %y: i32, %s: tensor<?xf32>, %t: tensor<?xf32>) -> (i32, i32, tensor<?xf32>) {
  %0:4 = scf.if %c -> (i32, i32, i32, tensor<?xf32>) {
    %unused = "test.value"() : () -> i32
    scf.yield %unused, %x, %x, %s : i32, i32, i32, tensor<?xf32>
  } else {
    scf.yield %y, %x, %y, %t : i32, i32, i32, tensor<?xf32>
  }
  return %0#1, %0#2, %0#3 : i32, i32, tensor<?xf32>
}
// CHECK-LABEL: @results(
// CHECK-NEXT: %0 = arith.select %arg0, %arg1, %arg2 : i32
// CHECK-NEXT: %1 = scf.if %arg0 -> (tensor<?xf32>) {
// CHECK-NEXT:   %2 = "test.value"() : () -> i32
// CHECK-NEXT:   scf.yield %arg3 : tensor<?xf32>
// CHECK-NEXT: } else {
// CHECK-NEXT:   scf.yield %arg4 : tensor<?xf32>
// CHECK-NEXT: }
// CHECK-NEXT: return %arg1, %0, %1 :

// -----

func.func @switches(%n: index, %x: i32) -> (i32, i32) {
  %c4 = arith.constant 4 : index
  %0 = scf.index_switch %c4 -> i32
  case 4 {
    %a = "test.four"() : () -> i32
    scf.yield %a : i32
  }
  default {
    scf.yield %x : i32
  }
  %1 = scf.index_switch %n -> i32
  case 4 {
    scf.yield %0 : i32
  }
  default {
    scf.yield %x : i32
  }
  return %0, %1 : i32, i32
}
// CHECK-LABEL: @switches(
// CHECK-NEXT: %0 = "test.four"() : () -> i32
// CHECK-NEXT: %1 = scf.index_switch %arg0 -> i32
// CHECK-NEXT: case 4 {
// CHECK-NEXT:   scf.yield %0 : i32
// CHECK-NEXT: }
// CHECK-NEXT: default {
// CHECK-NEXT:   scf.yield %arg1 : i32
// CHECK-NEXT: }
// CHECK-NEXT: return %0, %1 :

// -----

func.func @execute_region() {
  scf.execute_region {
    "test.a"() : () -> ()
    scf.yield
  }
  scf.execute_region no_inline {
    "test.b"() : () -> ()
    scf.yield
  }
  return
}
// CHECK-LABEL: @execute_region(
// CHECK-NEXT: "test.a"() : () -> ()
// CHECK-NEXT: scf.execute_region no_inline {
// CHECK-NEXT:   "test.b"() : () -> ()
// CHECK-NEXT:   scf.yield
// CHECK-NEXT: }
// CHECK-NEXT: return

// -----

// The body of a loop cannot take several blocks.
func.func @execute_region_of_blocks(%c: i1, %n: index) {
  scf.execute_region {
    cf.cond_br %c, ^more, ^done
  ^more:
    "test.a"() : () -> ()
    cf.br ^done
  ^done:
    scf.yield
  }
  scf.forall (%i) in (%n) {
    scf.execute_region {
      cf.br ^again
    ^again:
      %more = "test.b"() : () -> i1
      cf.cond_br %more, ^again, ^done
    ^done:
      scf.yield
    }
  }
  return
}
// CHECK-LABEL: @execute_region_of_blocks(
// CHECK-NEXT: cf.cond_br %arg0, ^bb1, ^bb2
// CHECK-NEXT: b1:
// CHECK-NEXT: "test.a"() : () -> ()
// CHECK-NEXT: cf.br ^bb2
// CHECK-NEXT: b2:
// CHECK-NEXT: scf.forall (%arg2) in (%arg1) {
// CHECK-NEXT:   scf.execute_region {
// CHECK-NEXT:     cf.br ^bb1
// CHECK-NEXT:   ^bb1:
// CHECK-NEXT:     %0 = "test.b"() : () -> i1
// CHECK-NEXT:     cf.cond_br %0, ^bb1, ^bb2
// CHECK-NEXT:   ^bb2:
// CHECK-NEXT:     scf.yield
// CHECK-NEXT:   }
// CHECK-NEXT: }
// CHECK-NEXT: return

// -----

// The outer test keeps a division by zero from deciding a branch.
func.func @nested_guard(%x: i32, %y: i32) {
  %zero = arith.constant 0 : i32
  %safe = arith.cmpi ne, %y, %zero : i32
  %rest = arith.remsi %x, %y : i32
  %divides = arith.cmpi eq, %rest, %zero : i32
  scf.if %safe {
    scf.if %divides {
      "test.a"() : () -> ()
    }
  }
  return
}
// CHECK-LABEL: @nested_guard(
// CHECK:      %0 = arith.cmpi ne, %arg1, %c0_i32 : i32
// CHECK-NEXT: %1 = arith.remsi %arg0, %arg1 : i32
// CHECK-NEXT: %2 = arith.cmpi eq, %1, %c0_i32 : i32
// CHECK-NEXT: scf.if %0 {
// CHECK-NEXT:   scf.if %2 {
// CHECK-NEXT:     "test.a"() : () -> ()
// CHECK-NEXT:   }
// CHECK-NEXT: }
// CHECK-NEXT: return
