// A little of each thing that the text can hold.
#flip = affine_map<(i, j) -> (j, i)>
!row = tensor<?xf32, #flip>

module @outer attributes {some.version = 3 : i32} {
  func.func private @declared(i32 {some.role = "count"}, !row) -> (f32 {some.unit})

  func.func @"odd name"(%n: i32, %row: !row) -> f32 attributes {no_inline} {
    %0 = call @declared(%n, %row) : (i32, !row) -> f32
    %f = constant @declared : (i32, !row) -> f32
    %1 = call_indirect %f(%n, %row) : (i32, !row) -> f32
    %2 = arith.addf %0, %1 fastmath<nnan,ninf> {some.note = [1, {deep}]} : f32
    return %2 : f32
  }

  func.func @used_before_defined(%go: i1) -> i64 {
    cf.br ^define
  ^use(%passed: i64):
    %sum = arith.addi %pair#1, %passed overflow<nsw> : i64
    cf.cond_br %go, ^use(%sum : i64), ^leave
  ^define:
    %pair:2, %last = "some.source"() <{seed = 1}> {extra} : () -> (i64, i64, i1)
    cf.br ^use(%pair#0 : i64)
  ^leave:
    return %sum : i64
  }

  module {
    "some.graph"() ({
      %0 = "some.node"(%1) : (i8) -> i8
      %1 = "some.node"(%0) : (i8) -> i8
    }, {}, { ^empty: }) : () -> ()
  }

  func.func @constants() -> (tensor<2xf32>, tensor<2x2xbf16>, i32) {
    %0 = arith.constant dense_resource<weights> : tensor<2xf32>
    %1 = arith.constant dense<[[0.1, -1.0e30], [0x7FC0, 3.]]> : tensor<2x2xbf16>
    %2 = builtin.unrealized_conversion_cast %0, %1 : tensor<2xf32>, tensor<2x2xbf16> to i32
    return %0, %1, %2 : tensor<2xf32>, tensor<2x2xbf16>, i32
  }
}

{-#
  dialect_resources: {
    builtin: {
      weights: "0x040000000000803F00000040"
    }
  }
#-}
