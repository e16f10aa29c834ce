// RUN: anyshape-opt %s --split-input-file --allow-unregistered-dialect --scf-for-loop-canonicalization | filecheck %s

func.func @kept_shape(%t: tensor<?xindex>, %n: index, %c: i1) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %t) -> tensor<?xindex> {
    %size = tensor.dim %a, %c0 : tensor<?xindex>
    %next = scf.if %c -> tensor<?xindex> {
      %written = tensor.insert %size into %a[%i] : tensor<?xindex>
      scf.yield %written : tensor<?xindex>
    } else {
      scf.yield %a : tensor<?xindex>
    }
    scf.yield %next : tensor<?xindex>
  }
  "test.use"(%0) : (tensor<?xindex>) -> ()
  %size = tensor.dim %0, %c0 : tensor<?xindex>
  return %size : index
}
// CHECK-LABEL: @kept_shape(
// CHECK:      %0 = scf.for %arg3 = %c0 to %arg1 step %c1 iter_args(%arg4 = %arg0) -> (tensor<?xindex>) {
// CHECK-NEXT:   %dim_0 = tensor.dim %arg0, %c0 : tensor<?xindex>
// CHECK-NEXT:   %1 = scf.if %arg2 -> (tensor<?xindex>) {
// CHECK-NEXT:     %inserted = tensor.insert %dim_0 into %arg4[%arg3] : tensor<?xindex>
// CHECK-NEXT:     scf.yield %inserted : tensor<?xindex>
// CHECK-NEXT:   } else {
// CHECK-NEXT:     scf.yield %arg4 : tensor<?xindex>
// CHECK-NEXT:   }
// CHECK-NEXT:   scf.yield %1 : tensor<?xindex>
// CHECK-NEXT: }
// CHECK-NEXT: "test.use"(%0) : (tensor<?xindex>) -> ()
// CHECK-NEXT: %dim = tensor.dim %arg0, %c0 : tensor<?xindex>
// CHECK-NEXT: return %dim :

// -----

func.func @swapped_tensors(%s: tensor<?xf32>, %t: tensor<?xf32>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %s, %b = %t) -> (tensor<?xf32>, tensor<?xf32>) {
    scf.yield %b, %a : tensor<?xf32>, tensor<?xf32>
  }
  %size = tensor.dim %0#0, %c0 : tensor<?xf32>
  return %size : index
}
// CHECK-LABEL: @swapped_tensors(
// CHECK:      %0:2 = scf.for %arg3 = %c0 to %arg2 step %c1 iter_args(%arg4 = %arg0, %arg5 = %arg1) -> (tensor<?xf32>, tensor<?xf32>) {
// CHECK-NEXT:   scf.yield %arg5, %arg4 : tensor<?xf32>, tensor<?xf32>
// CHECK-NEXT: }
// CHECK-NEXT: %dim = tensor.dim %0#0, %c0 : tensor<?xf32>
// CHECK-NEXT: return %dim :

// -----

// The last tile of 8 is whole up to 24, and not up to 20.
func.func @whole_tiles() {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c20 = arith.constant 20 : index
  scf.for %i = %c0 to %c20 step %c8 {
    %whole = affine.min affine_map<(d0) -> (8, 24 - d0)>(%i)
    %partial = affine.min affine_map<(d0) -> (8, 20 - d0)>(%i)
    %positive = affine.max affine_map<(d0) -> (0, 16 - d0)>(%i)
    "test.use"(%whole, %partial, %positive) : (index, index, index) -> ()
  }
  return
}
// CHECK: #map = affine_map<(d0) -> (8, -d0 + 20)>
// CHECK: #map1 = affine_map<(d0) -> (-d0 + 16)>
// CHECK-LABEL: @whole_tiles(
// CHECK:      scf.for %arg0 = %c0 to %c20 step %c8 {
// CHECK-NEXT:   %0 = affine.min #map(%arg0)
// CHECK-NEXT:   %1 = affine.apply #map1(%arg0)
// CHECK-NEXT:   "test.use"(%c8, %0, %1) : (index, index, index) -> ()
// CHECK-NEXT: }
// CHECK-NEXT: return

// -----

func.func @dynamic_bounds(%n: index) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %end = affine.apply affine_map<()[s0] -> (s0 * 4)>()[%n]
  scf.for %i = %c0 to %end step %c4 {
    %whole = affine.min affine_map<(d0)[s0] -> (4, s0 - d0)>(%i)[%end]
    scf.forall (%j) = (0) to (%i) step (3) {
      %gap = affine.max affine_map<(d0, d1) -> (1, d0 - d1)>(%i, %j)
      %unknown = affine.min affine_map<(d0, d1) -> (3, d0 - d1)>(%i, %j)
      "test.use"(%whole, %gap, %unknown) : (index, index, index) -> ()
    }
  }
  return
}
// CHECK: #map = affine_map<()[s0] -> (s0 * 4)>
// CHECK: #map1 = affine_map<(d0, d1) -> (d0 - d1)>
// CHECK: #map2 = affine_map<(d0, d1) -> (3, d0 - d1)>
// CHECK-LABEL: @dynamic_bounds(
// CHECK:      %0 = affine.apply #map()[%arg0]
// CHECK-NEXT: scf.for %arg1 = %c0 to %0 step %c4 {
// CHECK-NEXT:   scf.forall (%arg2) = (0) to (%arg1) step (3) {
// CHECK-NEXT:     %1 = affine.apply #map1(%arg1, %arg2)
// CHECK-NEXT:     %2 = affine.min #map2(%arg1, %arg2)
// CHECK-NEXT:     "test.use"(%c4, %1, %2) : (index, index, index) -> ()
// CHECK-NEXT:   }
// CHECK-NEXT: }
// CHECK-NEXT: return
