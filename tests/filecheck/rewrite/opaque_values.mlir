// RUN: anyshape-opt %s --canonicalize --cse | anyshape-opt --mlir-print-op-generic | anyshape-opt | filecheck %s

// CHECK: %[[A:.+]] = util.optimization_barrier %{{.+}} : tensor<2xf32>
// CHECK: %[[B:.+]] = util.unfoldable_constant dense<0.000000e+00> : tensor<2xf32>
// CHECK: %[[SUM:.+]] = arith.addf %[[A]], %[[B]]
// CHECK: check.expect_eq(%[[SUM]], %[[A]]) : tensor<2xf32>
// CHECK: check.expect_almost_eq(%[[SUM]], %[[A]]) : tensor<2xf32>
// CHECK: check.expect_almost_eq_const(%[[SUM]], dense<1.000000e+00> : tensor<2xf32>, atol 5.000000e-01, rtol 2.500000e-01)
func.func @nothing_folds() {
  %ones = arith.constant dense<1.0> : tensor<2xf32>
  %a = util.optimization_barrier %ones : tensor<2xf32>
  %b = util.unfoldable_constant dense<0.0> : tensor<2xf32>
  %sum = arith.addf %a, %b : tensor<2xf32>
  check.expect_eq(%sum, %a) : tensor<2xf32>
  check.expect_almost_eq(%sum, %a) : tensor<2xf32>
  check.expect_almost_eq_const(%sum, dense<1.0> : tensor<2xf32>, atol 0.5, rtol 0.25) : tensor<2xf32>
  return
}
