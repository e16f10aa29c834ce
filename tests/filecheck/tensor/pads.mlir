// RUN: anyshape-opt %s --canonicalize | filecheck %s

// CHECK-LABEL: @by_nothing
// CHECK: %padded = tensor.pad %arg0 nofold
// CHECK: return %arg0, %arg1, %padded
func.func @by_nothing(%t: tensor<?xf32>, %u: tensor<4xf32>, %n: index, %x: f32) -> (tensor<?xf32>, tensor<4xf32>, tensor<?xf32>) {
  %a = tensor.pad %t low[0] high[0] { ^bb0(%i: index): tensor.yield %x : f32 } : tensor<?xf32> to tensor<?xf32>
  %b = tensor.pad %u low[0] high[%n] { ^bb0(%i: index): tensor.yield %x : f32 } : tensor<4xf32> to tensor<4xf32>
  %c = tensor.pad %t nofold low[0] high[0] { ^bb0(%i: index): tensor.yield %x : f32 } : tensor<?xf32> to tensor<?xf32>
  return %a, %b, %c : tensor<?xf32>, tensor<4xf32>, tensor<?xf32>
}

// CHECK-LABEL: @more_static
// CHECK-NEXT: tensor.pad %arg0 low[2] high[1]
// CHECK: tensor<4xf32> to tensor<7xf32>
// CHECK-NEXT: tensor.cast
func.func @more_static(%t: tensor<4xf32>, %x: f32) -> tensor<?xf32> {
  %c2 = arith.constant 2 : index
  %open = tensor.cast %t : tensor<4xf32> to tensor<?xf32>
  %r = tensor.pad %open low[%c2] high[1] { ^bb0(%i: index): tensor.yield %x : f32 } : tensor<?xf32> to tensor<?xf32>
  return %r : tensor<?xf32>
}

// CHECK-LABEL: @types_would_contradict
// CHECK: tensor.pad %cast
func.func @types_would_contradict(%t: tensor<4xf32>, %x: f32) -> tensor<9xf32> {
  %open = tensor.cast %t : tensor<4xf32> to tensor<?xf32>
  %r = tensor.pad %open low[0] high[1] { ^bb0(%i: index): tensor.yield %x : f32 } : tensor<?xf32> to tensor<9xf32>
  return %r : tensor<9xf32>
}

// CHECK-LABEL: @cast_of_pad
// CHECK: tensor<?xf32> to tensor<8xf32>
// CHECK-NEXT: return %padded
func.func @cast_of_pad(%t: tensor<?xf32>, %n: index, %x: f32) -> tensor<8xf32> {
  %r = tensor.pad %t low[0] high[%n] { ^bb0(%i: index): tensor.yield %x : f32 } : tensor<?xf32> to tensor<?xf32>
  %eight = tensor.cast %r : tensor<?xf32> to tensor<8xf32>
  return %eight : tensor<8xf32>
}

// CHECK-LABEL: @guarded_cast_of_pad
// CHECK: tensor<?xf32> to tensor<?xf32>
// CHECK-NEXT: scf.if
// CHECK-NEXT: tensor.cast %padded
func.func private @use(tensor<8xf32>)
func.func @guarded_cast_of_pad(%t: tensor<?xf32>, %n: index, %x: f32, %is_eight: i1) {
  %r = tensor.pad %t low[0] high[%n] { ^bb0(%i: index): tensor.yield %x : f32 } : tensor<?xf32> to tensor<?xf32>
  scf.if %is_eight {
    %eight = tensor.cast %r : tensor<?xf32> to tensor<8xf32>
    func.call @use(%eight) : (tensor<8xf32>) -> ()
  }
  return
}

// CHECK-LABEL: @pad_of_pad
// CHECK-NEXT: %[[HIGH:.*]] = affine.apply #{{.*}}()[%arg1]
// CHECK-NEXT: tensor.pad %arg0 low[4] high[%[[HIGH]]]
// CHECK-NOT: tensor.pad
func.func @pad_of_pad(%t: tensor<?xf32>, %n: index, %x: f32) -> tensor<?xf32> {
  %a = tensor.pad %t low[1] high[2] { ^bb0(%i: index): tensor.yield %x : f32 } : tensor<?xf32> to tensor<?xf32>
  %b = tensor.pad %a low[3] high[%n] { ^bb0(%i: index): tensor.yield %x : f32 } : tensor<?xf32> to tensor<?xf32>
  return %b : tensor<?xf32>
}

// CHECK-LABEL: @pads_with_other_values
// CHECK: tensor.pad %arg0
// CHECK: tensor.pad %padded
// CHECK: tensor.pad %padded_0
func.func @pads_with_other_values(%t: tensor<?xindex>, %x: index, %y: index) -> tensor<?xindex> {
  %a = tensor.pad %t low[1] high[1] { ^bb0(%i: index): tensor.yield %x : index } : tensor<?xindex> to tensor<?xindex>
  %b = tensor.pad %a low[1] high[1] { ^bb0(%i: index): tensor.yield %y : index } : tensor<?xindex> to tensor<?xindex>
  %c = tensor.pad %b low[1] high[1] { ^bb0(%i: index): tensor.yield %i : index } : tensor<?xindex> to tensor<?xindex>
  return %c : tensor<?xindex>
}

// CHECK-LABEL: @one_axis_at_a_time
// CHECK: %extracted_slice = tensor.extract_slice %arg0[3, 5] [%arg1, %arg2] [1, 1]
// CHECK-NEXT: tensor.pad %extracted_slice low[0, 0] high[%arg3, %arg4]
// CHECK-NOT: tensor.pad
func.func @one_axis_at_a_time(%t: tensor<20x20xf32>, %m: index, %n: index, %p: index, %q: index) -> tensor<6x7xf32> {
  %x = arith.constant 0.0 : f32
  %rows = tensor.extract_slice %t[3, 0] [%m, 20] [1, 1] : tensor<20x20xf32> to tensor<?x20xf32>
  %band = tensor.pad %rows low[0, 0] high[%p, 0] { ^bb0(%i: index, %j: index): tensor.yield %x : f32 } : tensor<?x20xf32> to tensor<6x20xf32>
  %columns = tensor.extract_slice %band[0, 5] [6, %n] [1, 1] : tensor<6x20xf32> to tensor<6x?xf32>
  %tile = tensor.pad %columns low[0, 0] high[0, %q] { ^bb0(%i: index, %j: index): tensor.yield %x : f32 } : tensor<6x?xf32> to tensor<6x7xf32>
  return %tile : tensor<6x7xf32>
}

// CHECK-LABEL: @padded_axis_is_cut
// CHECK: tensor.extract_slice %padded[1, 5]
func.func @padded_axis_is_cut(%t: tensor<20x20xf32>, %m: index, %n: index, %p: index, %q: index) -> tensor<5x7xf32> {
  %x = arith.constant 0.0 : f32
  %rows = tensor.extract_slice %t[3, 0] [%m, 20] [1, 1] : tensor<20x20xf32> to tensor<?x20xf32>
  %band = tensor.pad %rows low[0, 0] high[%p, 0] { ^bb0(%i: index, %j: index): tensor.yield %x : f32 } : tensor<?x20xf32> to tensor<6x20xf32>
  %columns = tensor.extract_slice %band[1, 5] [5, %n] [1, 1] : tensor<6x20xf32> to tensor<5x?xf32>
  %tile = tensor.pad %columns low[0, 0] high[0, %q] { ^bb0(%i: index, %j: index): tensor.yield %x : f32 } : tensor<5x?xf32> to tensor<5x7xf32>
  return %tile : tensor<5x7xf32>
}
