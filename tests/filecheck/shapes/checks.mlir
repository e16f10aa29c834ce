// RUN: anyshape-opt %s --split-input-file --anyshape-resolve-shapes | filecheck %s

// CHECK-LABEL: @checked_once_at_entry
// CHECK: cf.assert %{{.*}}, "arg1 has shape {1}, but the addf on line {{[0-9]+}} needs its axis 0 to match axis 0 of arg0, which is {0[0]}" {anyshape.input_check}
// CHECK-NOT: cf.assert
// CHECK: math.exp
// CHECK-NOT: cf.assert
// CHECK: return
func.func @checked_once_at_entry(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %e = math.exp %a : tensor<?xf32>
  %sum = arith.addf %e, %b : tensor<?xf32>
  %n = tensor.dim %a, %c0 : tensor<?xf32>
  %m = tensor.dim %b, %c0 : tensor<?xf32>
  %same = arith.cmpi eq, %n, %m : index
  cf.assert %same, "lengths differ"
  return %sum : tensor<?xf32>
}

// -----

// CHECK-LABEL: @a_branch_keeps_its_checks_and_its_facts
// CHECK-NOT: cf.assert
// CHECK: %[[N:.*]] = tensor.dim %arg0
// CHECK-NOT: cf.assert
// CHECK: scf.if
// CHECK-NEXT: cf.assert %{{.*}}, "tensor.cast needs axis 0 to have the size that its result type states"{{$}}
// CHECK: return %[[N]]
func.func @a_branch_keeps_its_checks_and_its_facts(%x: tensor<?xf32>, %c: i1) -> index {
  %c0 = arith.constant 0 : index
  scf.if %c {
    %four = tensor.cast %x : tensor<?xf32> to tensor<4xf32>
  }
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  return %n : index
}

// -----

// CHECK-LABEL: @tiles_are_proved_in_bounds
// CHECK-NOT: cf.assert
// CHECK: return
func.func @tiles_are_proved_in_bounds(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %r = scf.forall (%i) = (0) to (%n) step (8) shared_outs(%out = %x) -> tensor<?xf32> {
    %size = affine.min affine_map<(i)[n] -> (8, n - i)>(%i)[%n]
    %tile = tensor.extract_slice %x[%i] [%size] [1] : tensor<?xf32> to tensor<?xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %tile into %out[%i] [%size] [1] : tensor<?xf32> into tensor<?xf32>
    }
  }
  return %r : tensor<?xf32>
}

// -----

// CHECK-LABEL: @a_parallel_write_is_checked_in_the_body
// CHECK: scf.forall
// CHECK: cf.assert %{{.*}}, "tensor.parallel_insert_slice needs its slice to lie within axis 0"
// CHECK-NEXT: scf.forall.in_parallel
func.func @a_parallel_write_is_checked_in_the_body(%x: tensor<?xf32>, %one: tensor<1xf32>) -> tensor<?xf32> {
  %r = scf.forall (%i) in (5) shared_outs(%out = %x) -> tensor<?xf32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %one into %out[%i] [1] [1] : tensor<1xf32> into tensor<?xf32>
    }
  }
  return %r : tensor<?xf32>
}

// -----

// CHECK-LABEL: @data_is_checked_in_place
// CHECK: cf.assert %{{.*}}, "scf.for needs a positive step"{{$}}
// CHECK-NEXT: scf.for
func.func @data_is_checked_in_place(%step: index, %x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c9 = arith.constant 9 : index
  %r = scf.for %i = %c0 to %c9 step %step iter_args(%y = %x) -> f32 {
    %z = arith.addf %y, %y : f32
    scf.yield %z : f32
  }
  return %r : f32
}
