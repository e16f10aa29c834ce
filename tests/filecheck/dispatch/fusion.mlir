// RUN: anyshape-opt %s --linalg-fuse-elementwise-ops | filecheck %s
// RUN: anyshape-opt %s --pass-pipeline="builtin.module(func.func(linalg-fuse-elementwise-ops))" | filecheck %s

// CHECK-LABEL: func.func @producer_into_consumer
// CHECK: cf.assert
// CHECK: linalg.generic {{.*}} ins(%arg0, %arg1 :
// CHECK-NEXT: ^bb0
// CHECK-NEXT: math.exp
// CHECK-NEXT: arith.addf
// CHECK-NOT: linalg.generic
func.func @producer_into_consumer(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %0 = math.exp %x : tensor<?xf32>
  %1 = arith.addf %0, %y : tensor<?xf32>
  return %1 : tensor<?xf32>
}

// CHECK-LABEL: func.func @through_a_slice_into_a_reduction
// CHECK-NOT: tensor.extract_slice
// CHECK: linalg.generic {{.*}}iterator_types = ["reduction"]} ins(%arg0
// CHECK: math.exp
// CHECK-NEXT: arith.addf
// CHECK-NOT: linalg.generic
func.func @through_a_slice_into_a_reduction(%x: tensor<20xf32>) -> tensor<f32> {
  %zero = arith.constant dense<0.0> : tensor<f32>
  %0 = math.exp %x : tensor<20xf32>
  %1 = tensor.extract_slice %0[1] [8] [2] : tensor<20xf32> to tensor<8xf32>
  %2 = linalg.reduce { arith.addf } ins(%1 : tensor<8xf32>) outs(%zero : tensor<f32>) dimensions = [0]
  return %2 : tensor<f32>
}

// CHECK-LABEL: func.func @broadcast_would_repeat_work
// CHECK: math.exp
// CHECK-NEXT: linalg.yield
// CHECK: linalg.generic
// CHECK-NOT: math.exp
// CHECK: arith.addf
func.func @broadcast_would_repeat_work(%x: tensor<8xf32>, %y: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %0 = math.exp %x : tensor<8xf32>
  %1 = linalg.broadcast ins(%0 : tensor<8xf32>) outs(%y : tensor<4x8xf32>) dimensions = [0]
  %2 = arith.addf %1, %y : tensor<4x8xf32>
  return %2 : tensor<4x8xf32>
}

// CHECK-LABEL: func.func @producer_is_needed_whole
// CHECK: math.exp
// CHECK-NEXT: linalg.yield
// CHECK-NOT: math.exp
// CHECK: math.tanh
func.func @producer_is_needed_whole(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %0 = math.exp %x : tensor<?xf32>
  %1 = math.tanh %0 : tensor<?xf32>
  return %0, %1 : tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: func.func @buffers
// CHECK-NEXT: linalg.exp
// CHECK-NEXT: linalg.exp
func.func @buffers(%x: memref<?xf32>, %y: memref<?xf32>) {
  linalg.exp ins(%x : memref<?xf32>) outs(%y : memref<?xf32>)
  linalg.exp ins(%y : memref<?xf32>) outs(%x : memref<?xf32>)
  return
}

// CHECK-LABEL: func.func @gathered_tensor_keeps_the_layout_of_its_input
// CHECK: math.exp
// CHECK-NEXT: linalg.yield
// CHECK-NEXT: -> tensor<8x4xf32>
// CHECK: tensor.extract {{.*}} : tensor<8x4xf32>
func.func @gathered_tensor_keeps_the_layout_of_its_input(%x: tensor<8x4xf32>, %at: tensor<3xindex>) -> tensor<3xf32> {
  %zero = arith.constant 0 : index
  %turned = tensor.empty() : tensor<4x8xf32>
  %0 = linalg.transpose ins(%x : tensor<8x4xf32>) outs(%turned : tensor<4x8xf32>) permutation = [1, 0]
  %1 = math.exp %0 : tensor<4x8xf32>
  %empty = tensor.empty() : tensor<3xf32>
  %2 = linalg.map ins(%at : tensor<3xindex>) outs(%empty : tensor<3xf32>) (%j: index, %out: f32) {
    %e = tensor.extract %1[%zero, %j] : tensor<4x8xf32>
    linalg.yield %e : f32
  }
  return %2 : tensor<3xf32>
}

// CHECK-LABEL: func.func @gathered_axis_of_two_loops_is_made_whole
// CHECK: tensor.extract {{.*}} : tensor<32xf32>
func.func @gathered_axis_of_two_loops_is_made_whole(%x: tensor<8x4xf32>, %at: tensor<3xindex>) -> tensor<3xf32> {
  %0 = tensor.collapse_shape %x [[0, 1]] : tensor<8x4xf32> into tensor<32xf32>
  %1 = math.exp %0 : tensor<32xf32>
  %empty = tensor.empty() : tensor<3xf32>
  %2 = linalg.map ins(%at : tensor<3xindex>) outs(%empty : tensor<3xf32>) (%j: index, %out: f32) {
    %e = tensor.extract %1[%j] : tensor<32xf32>
    linalg.yield %e : f32
  }
  return %2 : tensor<3xf32>
}

// CHECK-LABEL: func.func @pad_reads_through_a_reshape_without_dividing
// CHECK-NOT: affine.apply
// CHECK: tensor.extract %arg0
// CHECK-NEXT: math.exp
// CHECK-NOT: linalg.generic
func.func @pad_reads_through_a_reshape_without_dividing(%x: tensor<5x7xf32>, %zero: f32) -> tensor<7x9xf32> {
  %0 = tensor.collapse_shape %x [[0, 1]] : tensor<5x7xf32> into tensor<35xf32>
  %1 = math.exp %0 : tensor<35xf32>
  %2 = tensor.expand_shape %1 [[0, 1]] output_shape [5, 7] : tensor<35xf32> into tensor<5x7xf32>
  %3 = tensor.pad %2 low[1, 1] high[1, 1] {
  ^bb0(%i: index, %j: index):
    tensor.yield %zero : f32
  } : tensor<5x7xf32> to tensor<7x9xf32>
  return %3 : tensor<7x9xf32>
}

// CHECK-LABEL: func.func @value_for_each_small_group_is_spread
// CHECK: %[[TABLE:.+]] = linalg.generic {{.*}} ins(%arg1 : tensor<8xf32>) outs({{.*}} : tensor<8x4xf32>)
// CHECK: linalg.generic {{.*}} ins(%arg0, %[[TABLE]] :
func.func @value_for_each_small_group_is_spread(%x: tensor<50x8x4xf32>, %mean: tensor<8xf32>) -> tensor<50x8x4xf32> {
  %0 = linalg.broadcast ins(%mean : tensor<8xf32>) outs(%x : tensor<50x8x4xf32>) dimensions = [0, 2]
  %1 = arith.subf %x, %0 : tensor<50x8x4xf32>
  return %1 : tensor<50x8x4xf32>
}

// CHECK-LABEL: func.func @group_that_fills_a_vector
// CHECK: linalg.generic {{.*}} ins(%arg0, %arg1 :
// CHECK-NOT: linalg.generic
func.func @group_that_fills_a_vector(%x: tensor<50x8x16xf32>, %mean: tensor<8xf32>) -> tensor<50x8x16xf32> {
  %0 = linalg.broadcast ins(%mean : tensor<8xf32>) outs(%x : tensor<50x8x16xf32>) dimensions = [0, 2]
  %1 = arith.subf %x, %0 : tensor<50x8x16xf32>
  return %1 : tensor<50x8x16xf32>
}

// CHECK-LABEL: func.func @weights_follow_what_they_multiply
// CHECK: arith.constant dense<{{\[}}[1.0{{.*}}, 3.0{{.*}}], [2.0{{.*}}, 4.0{{.*}}]]>
func.func @weights_follow_what_they_multiply(%x: tensor<9x2x2xf32>, %y: tensor<9xf32>) -> tensor<9xf32> {
  %w = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %0 = linalg.contract indexing_maps = [
      affine_map<(n, i, j) -> (n, i, j)>, affine_map<(n, i, j) -> (j, i)>, affine_map<(n, i, j) -> (n)>]
      ins(%x, %w : tensor<9x2x2xf32>, tensor<2x2xf32>) outs(%y : tensor<9xf32>) -> tensor<9xf32>
  return %0 : tensor<9xf32>
}

// CHECK-LABEL: func.func @constant_is_turned_to_run_along_the_last_axis
// CHECK: arith.constant dense<{{\[}}[1.0{{.*}}, 3.0{{.*}}], [2.0{{.*}}, 4.0{{.*}}]]>
func.func @constant_is_turned_to_run_along_the_last_axis(%x: tensor<9x2x2xf32>) -> tensor<9x2x2xf32> {
  %w = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %0 = linalg.elementwise kind=#linalg.elementwise_kind<add> indexing_maps = [
      affine_map<(n, i, j) -> (n, i, j)>, affine_map<(n, i, j) -> (j, i)>, affine_map<(n, i, j) -> (n, i, j)>]
      ins(%x, %w : tensor<9x2x2xf32>, tensor<2x2xf32>) outs(%x : tensor<9x2x2xf32>) -> tensor<9x2x2xf32>
  return %0 : tensor<9x2x2xf32>
}

// CHECK-LABEL: func.func @constant_read_through_a_window_is_not_copied
// CHECK: arith.constant dense<{{.*}}> : tensor<4x1xf32>
// CHECK-NOT: arith.constant dense
func.func @constant_read_through_a_window_is_not_copied(%x: tensor<9x2xf32>, %y: tensor<9x3xf32>) -> tensor<9x3xf32> {
  %w = arith.constant dense<[[1.0], [2.0], [3.0], [4.0]]> : tensor<4x1xf32>
  %0 = linalg.generic {iterator_types = ["parallel", "parallel", "reduction"], indexing_maps = [
      affine_map<(n, i, k) -> (n, k)>, affine_map<(n, i, k) -> (i + k, 0)>, affine_map<(n, i, k) -> (n, i)>]}
      ins(%x, %w : tensor<9x2xf32>, tensor<4x1xf32>) outs(%y : tensor<9x3xf32>) {
  ^bb0(%a: f32, %b: f32, %most: f32):
    %sum = arith.addf %a, %b : f32
    %next = arith.maximumf %most, %sum : f32
    linalg.yield %next : f32
  } -> tensor<9x3xf32>
  return %0 : tensor<9x3xf32>
}

// CHECK-LABEL: func.func @reshape_that_would_divide_each_index_stays
// CHECK: math.exp
// CHECK: tensor.collapse_shape
// CHECK-NOT: affine.apply
// CHECK: math.tanh
func.func @reshape_that_would_divide_each_index_stays(%x: tensor<?x?xf32>, %n: index) -> tensor<?xf32> {
  %0 = math.exp %x : tensor<?x?xf32>
  %1 = tensor.collapse_shape %0 [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %2 = tensor.extract_slice %1[1] [%n] [1] : tensor<?xf32> to tensor<?xf32>
  %3 = math.tanh %2 : tensor<?xf32>
  return %3 : tensor<?xf32>
}

// CHECK-LABEL: func.func @concat_takes_the_size_that_does_not_come_from_data
// CHECK: %[[WIDTH:.+]] = tensor.dim %arg0, %c1
// CHECK: tensor.empty(%[[WIDTH]]) : tensor<5x?xf32>
func.func @concat_takes_the_size_that_does_not_come_from_data(%x: tensor<2x?xf32>, %size: f32) -> tensor<5x?xf32> {
  %whole = arith.fptosi %size : f32 to i64
  %n = arith.index_cast %whole : i64 to index
  %0 = tensor.splat %size[%n] : tensor<3x?xf32>
  %1 = tensor.concat dim(0) %0, %x : (tensor<3x?xf32>, tensor<2x?xf32>) -> tensor<5x?xf32>
  return %1 : tensor<5x?xf32>
}
