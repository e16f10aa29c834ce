// RUN: anyshape-opt %s --canonicalize | filecheck %s

// CHECK-LABEL: @constant_sizes
// CHECK: %alloc = memref.alloc(%arg0) {alignment = 64 : i64} : memref<3x?xf32>
// CHECK-NEXT: memref.cast %alloc : memref<3x?xf32> to memref<?x?xf32>
// CHECK-NEXT: memref.alloca(%c-1) : memref<?xf32>
func.func @constant_sizes(%n: index) -> (memref<?x?xf32>, memref<?xf32>) {
  %three = arith.constant 3 : index
  %negative = arith.constant -1 : index
  %a = memref.alloc(%three, %n) {alignment = 64} : memref<?x?xf32>
  %b = memref.alloca(%negative) : memref<?xf32>
  return %a, %b : memref<?x?xf32>, memref<?xf32>
}

// CHECK-LABEL: @never_read
// CHECK-NEXT: return
func.func @never_read(%i: index, %x: f32) {
  %buffer = memref.alloc() : memref<4xf32>
  memref.store %x, %buffer[%i] : memref<4xf32>
  memref.dealloc %buffer : memref<4xf32>
  return
}

// CHECK-LABEL: @escapes
// CHECK-NEXT: memref.alloc
// CHECK-NEXT: memref.cast
// CHECK-NEXT: memref.store %cast
// CHECK-NEXT: memref.alloc
// CHECK-NEXT: memref.store
func.func @escapes(%open: memref<memref<?xf32>>, %exact: memref<memref<4xf32>>) {
  %a = memref.alloc() : memref<4xf32>
  %cast = memref.cast %a : memref<4xf32> to memref<?xf32>
  memref.store %cast, %open[] : memref<memref<?xf32>>
  %b = memref.alloc() : memref<4xf32>
  memref.store %b, %exact[] : memref<memref<4xf32>>
  return
}

// CHECK-LABEL: @through_casts
// CHECK-NEXT: memref.load %arg0[%arg2] {nontemporal = true} : memref<4xf32>
// CHECK-NEXT: memref.store %{{.*}}, %arg0[%arg3] : memref<4xf32>
// CHECK-NEXT: memref.copy %arg0, %arg1 : memref<4xf32> to memref<?xf32>
// CHECK-NEXT: memref.dealloc %arg0
// CHECK-NEXT: return %arg0
func.func @through_casts(%m: memref<4xf32>, %other: memref<?xf32>, %i: index, %j: index) -> memref<4xf32> {
  %open = memref.cast %m : memref<4xf32> to memref<?xf32>
  %x = memref.load %open[%i] {nontemporal = true} : memref<?xf32>
  memref.store %x, %open[%j] : memref<?xf32>
  memref.copy %open, %other : memref<?xf32> to memref<?xf32>
  memref.dealloc %open : memref<?xf32>
  %back = memref.cast %open : memref<?xf32> to memref<4xf32>
  return %back : memref<4xf32>
}

// CHECK-LABEL: @cast_of_unranked
// CHECK: memref.load %cast
func.func @cast_of_unranked(%m: memref<*xf32>, %i: index) -> f32 {
  %line = memref.cast %m : memref<*xf32> to memref<?xf32>
  %x = memref.load %line[%i] : memref<?xf32>
  return %x : f32
}

// CHECK-LABEL: @copy_nothing
// CHECK-NEXT: return
func.func @copy_nothing(%m: memref<?xf32>, %none: memref<0xf32>) {
  memref.copy %m, %m : memref<?xf32> to memref<?xf32>
  memref.copy %none, %m : memref<0xf32> to memref<?xf32>
  return
}

// The strides say that the axis left out is the second, not the first.
// CHECK-LABEL: @constant_box
// CHECK-NEXT: memref.subview %arg0[2, 0, 0] [1, 1, 2] [1, 1, 2] : memref<4x5x6xf32> to memref<1x2xf32, strided<[30, 2], offset: 60>>
// CHECK-NEXT: memref.cast
func.func @constant_box(%m: memref<4x5x6xf32>) -> memref<1x?xf32, strided<[30, ?], offset: ?>> {
  %c2 = arith.constant 2 : index
  %view = memref.subview %m[%c2, 0, 0] [1, 1, %c2] [1, 1, %c2] : memref<4x5x6xf32> to memref<1x?xf32, strided<[30, ?], offset: ?>>
  return %view : memref<1x?xf32, strided<[30, ?], offset: ?>>
}

// CHECK-LABEL: @view_of_cast
// CHECK-NEXT: memref.subview %arg0[1, 0] [2, 3] [1, 1] : memref<4x6xf32> to memref<2x3xf32, strided<[6, 1], offset: 6>>
// CHECK-NEXT: memref.cast
func.func @view_of_cast(%m: memref<4x6xf32>) -> memref<2x3xf32, strided<[?, 1], offset: ?>> {
  %open = memref.cast %m : memref<4x6xf32> to memref<?x?xf32>
  %view = memref.subview %open[1, 0] [2, 3] [1, 1] : memref<?x?xf32> to memref<2x3xf32, strided<[?, 1], offset: ?>>
  return %view : memref<2x3xf32, strided<[?, 1], offset: ?>>
}

// CHECK-LABEL: @view_of_everything
// CHECK-NEXT: %cast = memref.cast %arg0 : memref<4x6xf32> to memref<4x6xf32, strided<[6, 1]>>
// CHECK-NEXT: return %cast
func.func @view_of_everything(%m: memref<4x6xf32>) -> memref<4x6xf32, strided<[6, 1]>> {
  %view = memref.subview %m[0, 0] [4, 6] [1, 1] : memref<4x6xf32> to memref<4x6xf32, strided<[6, 1]>>
  return %view : memref<4x6xf32, strided<[6, 1]>>
}

// CHECK-LABEL: @view_of_view
// CHECK-NEXT: %subview = memref.subview %arg0[%arg1] [%arg2] [1]
// CHECK-NEXT: %[[SHORTER:.*]] = memref.subview %subview[0] [%arg1] [1]
// CHECK-NEXT: return %subview, %[[SHORTER]]
!view = memref<?xf32, strided<[1], offset: ?>>
func.func @view_of_view(%m: memref<?xf32>, %i: index, %n: index) -> (!view, !view) {
  %view = memref.subview %m[%i] [%n] [1] : memref<?xf32> to !view
  %same = memref.subview %view[0] [%n] [1] : !view to !view
  %shorter = memref.subview %view[0] [%i] [1] : !view to !view
  return %same, %shorter : !view, !view
}

// CHECK-LABEL: @regrouped_buffers
// CHECK-SAME: (%[[A:.+]]: memref<6x5xi8>)
// CHECK-NEXT: %[[FLAT:.+]] = memref.collapse_shape %[[A]] {{.+}} : memref<6x5xi8> into memref<30xi8>
// CHECK-NEXT: %[[AGAIN:.+]] = memref.collapse_shape %[[A]] {{.+}} : memref<6x5xi8> into memref<30xi8>
// CHECK-NEXT: %[[CAST:.+]] = memref.cast %[[AGAIN]] : memref<30xi8> to memref<?xi8>
// CHECK-NEXT: return %[[A]], %[[FLAT]], %[[CAST]]
func.func @regrouped_buffers(%a: memref<6x5xi8>) -> (memref<6x5xi8>, memref<30xi8>, memref<?xi8>) {
  %split = memref.expand_shape %a [[0, 1], [2]] output_shape [2, 3, 5] : memref<6x5xi8> into memref<2x3x5xi8>
  %back = memref.collapse_shape %split [[0, 1], [2]] : memref<2x3x5xi8> into memref<6x5xi8>
  %flat = memref.collapse_shape %split [[0, 1, 2]] : memref<2x3x5xi8> into memref<30xi8>
  %vague = memref.cast %a : memref<6x5xi8> to memref<?x?xi8>
  %some = memref.collapse_shape %vague [[0, 1]] : memref<?x?xi8> into memref<?xi8>
  return %back, %flat, %some : memref<6x5xi8>, memref<30xi8>, memref<?xi8>
}

// CHECK-LABEL: @strided_buffers_keep_their_steps
// CHECK-NEXT: memref.expand_shape
// CHECK-NEXT: memref.expand_shape
func.func @strided_buffers_keep_their_steps(%a: memref<8xi8, strided<[3]>>) -> memref<2x2x2xi8, strided<[12, 6, 3]>> {
  %two = memref.expand_shape %a [[0, 1]] output_shape [2, 4]
      : memref<8xi8, strided<[3]>> into memref<2x4xi8, strided<[12, 3]>>
  %three = memref.expand_shape %two [[0], [1, 2]] output_shape [2, 2, 2]
      : memref<2x4xi8, strided<[12, 3]>> into memref<2x2x2xi8, strided<[12, 6, 3]>>
  return %three : memref<2x2x2xi8, strided<[12, 6, 3]>>
}
