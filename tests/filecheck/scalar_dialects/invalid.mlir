// RUN: anyshape-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: f32) {
  // expected-error @below {{must be signless-integer-like}}
  %0 = arith.addi %x, %x : f32
  return
}

// -----

func.func @f(%x: i32, %y: i64) {
  // expected-error @below {{same type for all operands}}
  %0 = "arith.addi"(%x, %y) : (i32, i64) -> i32
  return
}

// -----

func.func @f(%x: i32) {
  // expected-error @below {{cast incompatible}}
  %0 = arith.extsi %x : i32 to i16
  return
}

// -----

func.func @f(%x: i32) {
  // expected-error @below {{cast incompatible}}
  %0 = arith.index_cast %x : i32 to i64
  return
}

// -----

func.func @f(%x: tensor<2xi8>) {
  // expected-error @below {{differ only in their elements}}
  %0 = arith.extui %x : tensor<2xi8> to tensor<?xi32>
  return
}

// -----

func.func @f(%c: tensor<2xi1>, %x: tensor<3xf32>) {
  // expected-error @below {{differ only in their elements}}
  %0 = arith.select %c, %x, %x : tensor<2xi1>, tensor<3xf32>
  return
}

// -----

func.func @f() {
  // expected-error @below {{must be signless}}
  %0 = arith.constant 1 : ui8
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{must produce one value}}
  %0 = affine.apply affine_map<(d0) -> (d0, d0)>(%n)
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{statically non-positive}}
  %0:2 = affine.delinearize_index %n into (0) : index, index
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{a basis element for each index}}
  %0 = affine.linearize_index [%n] by (2, 3) : index
  return
}

// -----

func.func @f(%c: i1) {
  // expected-error @below {{must have an else block}}
  %0 = scf.if %c -> i1 {
    scf.yield %c : i1
  }
  return
}

// -----

func.func @f(%n: index, %c: i1) {
  // expected-error @below {{passes (index) from its body to its iter_args, which are (i1)}}
  %0 = scf.for %i = %n to %n step %n iter_args(%a = %c) -> i1 {
    scf.yield %i : index
  }
  return
}

// -----

func.func @f(%c: i1) {
  // expected-error @below {{passes (i1) from the 'before' region}}
  scf.while : () -> () {
    scf.condition(%c) %c : i1
  } do {
    scf.yield
  }
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{duplicate case value}}
  scf.index_switch %n case 1 {} case 1 {} default {}
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{expected 1 bounds}}
  scf.forall (%i) in (%n, %n) {}
  return
}

// -----

func.func @f(%n: index, %t: tensor<1xf32>) {
  %0 = scf.forall (%i) in (%n) shared_outs(%o = %t) -> tensor<1xf32> {
    scf.forall.in_parallel {
      // expected-error @below {{only insert into an output block argument}}
      tensor.parallel_insert_slice %t into %t[0] [1] [1] : tensor<1xf32> into tensor<1xf32>
    }
  }
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{1 results but 0 reductions}}
  %0 = scf.parallel (%i) = (%n) to (%n) step (%n) init (%n) -> index {}
  return
}

// -----

func.func @f(%c: i1) {
  // expected-error @below {{cannot all be zero}}
  cf.cond_br %c weights([0, 0]), ^done, ^done
^done:
  return
}
