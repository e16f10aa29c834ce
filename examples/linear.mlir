// y = max(x @ w, 0) for any number of rows.
func.func @main(%x: tensor<?x3xf32> {anyshape.name = "x", anyshape.axes = ["rows", ""]})
    -> (tensor<?x2xf32> {anyshape.name = "y"}) {
  %w = arith.constant dense<[[1.0, -1.0], [2.0, 0.5], [-1.0, 1.0]]> : tensor<3x2xf32>
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %x, %c0 : tensor<?x3xf32>
  %zeros = tensor.splat %zero[%rows] : tensor<?x2xf32>
  %product = linalg.matmul ins(%x, %w : tensor<?x3xf32>, tensor<3x2xf32>)
                           outs(%zeros : tensor<?x2xf32>) -> tensor<?x2xf32>
  %y = arith.maximumf %product, %zeros : tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}
