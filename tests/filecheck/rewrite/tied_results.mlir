// RUN: anyshape-opt %s --mlir-print-op-generic | anyshape-opt | filecheck %s

// CHECK: util.func private @in_place(%arg0: i32, %arg1: tensor<3xf32>) -> %arg1{{$}}
util.func private @in_place(%count: i32, %data: tensor<3xf32>) -> %data

// CHECK: util.func private @retyped(%arg0: tensor<3xf32>) -> (i1, %arg0 as tensor<3xi32> {my.note})
util.func private @retyped(%data: tensor<3xf32>) -> (i1, %data as tensor<3xi32> {my.note})

// CHECK: util.func public @caller(%arg0: i32, %arg1: tensor<3xf32>) -> %arg1 as tensor<3xi32> {
// CHECK: %0 = util.call @in_place(%arg0, %arg1) : (i32, tensor<3xf32>) -> %arg1
// CHECK: util.call @retyped(%0) : (tensor<3xf32>) -> (i1, %0 as tensor<3xi32>)
util.func @caller(%n: i32, %x: tensor<3xf32>) -> %x as tensor<3xi32> {
  %y = util.call @in_place(%n, %x) : (i32, tensor<3xf32>) -> %x
  %ok, %z = util.call @retyped(%y) : (tensor<3xf32>) -> (i1, %y as tensor<3xi32>)
  util.return %z : tensor<3xi32>
}
