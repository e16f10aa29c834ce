// RUN: anyshape-opt %s --cse --allow-unregistered-dialect | filecheck %s

// CHECK-LABEL: @swapped_operands
// CHECK-NEXT: %0 = arith.addi
// CHECK-NEXT: %1 = arith.subi %arg0, %arg1
// CHECK-NEXT: %2 = arith.subi %arg1, %arg0
// CHECK-NEXT: return %0, %0, %1, %2
func.func @swapped_operands(%a: i32, %b: i32) -> (i32, i32, i32, i32) {
  %0 = arith.addi %a, %b : i32
  %1 = arith.addi %b, %a : i32
  %2 = arith.subi %a, %b : i32
  %3 = arith.subi %b, %a : i32
  return %0, %1, %2, %3 : i32, i32, i32, i32
}

// CHECK-LABEL: @two_zeros
// CHECK-NEXT: arith.constant 0.0
// CHECK-NEXT: arith.constant -0.0
func.func @two_zeros() -> (f32, f32) {
  %0 = arith.constant 0.0 : f32
  %1 = arith.constant -0.0 : f32
  return %0, %1 : f32, f32
}

// CHECK-LABEL: @reads
// CHECK-NEXT: %0 = memref.load
// CHECK-NEXT: memref.store %0
// CHECK-NEXT: %1 = memref.load
// CHECK-NEXT: return %0, %0, %1
func.func @reads(%m: memref<f32>, %n: memref<f32>) -> (f32, f32, f32) {
  %0 = memref.load %m[] : memref<f32>
  %1 = memref.load %m[] : memref<f32>
  memref.store %1, %n[] : memref<f32>
  %2 = memref.load %m[] : memref<f32>
  return %0, %1, %2 : f32, f32, f32
}

// CHECK-LABEL: @buffers_stay_apart
// CHECK-NEXT: memref.alloc
// CHECK-NEXT: memref.alloc
func.func @buffers_stay_apart() -> (memref<f32>, memref<f32>) {
  %0 = memref.alloc() : memref<f32>
  %1 = memref.alloc() : memref<f32>
  return %0, %1 : memref<f32>, memref<f32>
}

// CHECK-LABEL: @bodies
// CHECK: %[[ROWS:.+]] = tensor.generate
// CHECK: %[[COLUMNS:.+]] = tensor.generate
// CHECK-NOT: tensor.generate
// CHECK: return %[[ROWS]], %[[ROWS]], %[[COLUMNS]]
!grid = tensor<2x2xindex>
func.func @bodies() -> (!grid, !grid, !grid) {
  %0 = tensor.generate { ^bb0(%i: index, %j: index): tensor.yield %i : index } : !grid
  %1 = tensor.generate { ^bb0(%k: index, %l: index): tensor.yield %k : index } : !grid
  %2 = tensor.generate { ^bb0(%i: index, %j: index): tensor.yield %j : index } : !grid
  return %0, %1, %2 : !grid, !grid, !grid
}

// Only the entry block is sure to have run before the last.
// CHECK-LABEL: @dominance
// CHECK: %0 = arith.addi
// CHECK: ^bb1:
// CHECK-NEXT: %1 = arith.muli
// CHECK: ^bb2:
// CHECK-NEXT: %2 = arith.muli
// CHECK-NEXT: return %0, %2
func.func @dominance(%c: i1, %x: i32) -> (i32, i32) {
  %0 = arith.addi %x, %x : i32
  cf.cond_br %c, ^side, ^join
^side:
  %1 = arith.muli %x, %x : i32
  "some.sink"(%0, %1) : (i32, i32) -> ()
  cf.br ^join
^join:
  %2 = arith.addi %x, %x : i32
  %3 = arith.muli %x, %x : i32
  return %2, %3 : i32, i32
}

// CHECK-LABEL: @indices_of_nested_bodies
// CHECK: linalg.index 0
// CHECK: linalg.generic
// CHECK: linalg.index 0
#loop = {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
func.func @indices_of_nested_bodies(%t: tensor<4xindex>) -> tensor<4xindex> {
  %0 = linalg.generic #loop outs(%t : tensor<4xindex>) {
  ^bb0(%a: index):
    %i = linalg.index 0 : index
    %1 = linalg.generic #loop outs(%t : tensor<4xindex>) {
    ^bb0(%b: index):
      %j = linalg.index 0 : index
      linalg.yield %j : index
    } -> tensor<4xindex>
    %2 = tensor.extract %1[%i] : tensor<4xindex>
    linalg.yield %2 : index
  } -> tensor<4xindex>
  return %0 : tensor<4xindex>
}
