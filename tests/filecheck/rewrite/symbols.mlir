// RUN: anyshape-opt %s --iree-util-fold-globals --symbol-dce | filecheck %s

// CHECK: module {
// CHECK-NEXT: util.global private mutable @counter = 0 : i32
// CHECK-NEXT: util.global public mutable @shared = 1 : i32
// CHECK-NEXT: util.global private @unset : i32
// CHECK-NEXT: func.func private @mentioned()
// CHECK-NEXT: util.func public @main
util.global private @weights : tensor<?xf32> = dense<[1.0, 2.0]> : tensor<2xf32>
util.global private mutable @never_stored = 7 : i32
util.global private mutable @counter = 0 : i32
util.global public mutable @shared = 1 : i32
util.global private @unset : i32
func.func private @mentioned()
func.func private @ping() {
  call @pong() : () -> ()
  return
}
func.func private @pong() {
  call @ping() : () -> ()
  return
}

// CHECK-NEXT: arith.constant dense<[1.000000e+00, 2.000000e+00]>
// CHECK-NEXT: tensor.cast
// CHECK-NEXT: arith.constant 7
// CHECK-NEXT: util.global.load @counter
// CHECK-NEXT: util.global.load @shared
// CHECK-NEXT: util.global.load immutable @unset
util.func @main() attributes {some.list = [{at = @mentioned}]} {
  %0 = util.global.load @weights : tensor<?xf32>
  %1 = util.global.load @never_stored : i32
  %2 = util.global.load @counter : i32
  %3 = util.global.load @shared : i32
  %4 = util.global.load immutable @unset : i32
  util.global.store %1, @counter : i32
  util.return
}
