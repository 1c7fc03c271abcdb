// proved: a transfer that may leave its row is a masked load
func.func @a(%m: memref<?x?xi8>, %i: index, %j: index, %p: i8) -> vector<4xi8> { %r = vector.transfer_read %m[%i, %j], %p : memref<?x?xi8>, vector<4xi8> return %r : vector<4xi8> }
func.func @b(%m: memref<?x?xi8>, %i: index, %j: index, %p: i8) -> vector<4xi8> { %1 = arith.constant 1 : index %n = memref.dim %m, %1 : memref<?x?xi8> %left = arith.subi %n, %j : index %k = vector.create_mask %left : vector<4xi1> %ps = vector.broadcast %p : i8 to vector<4xi8> %r = vector.maskedload %m[%i, %j], %k, %ps : memref<?x?xi8>, vector<4xi1>, vector<4xi8> into vector<4xi8> return %r : vector<4xi8> }
// -----
// refuted: a load is widened past the end
func.func @a(%m: memref<3xi8>) -> i8 { %0 = arith.constant 0 : index %r = memref.load %m[%0] : memref<3xi8> return %r : i8 }
func.func @b(%m: memref<3xi8>) -> i8 { %0 = arith.constant 0 : index %v = vector.load %m[%0] : memref<3xi8>, vector<4xi8> %r = vector.extract %v[0] : i8 from vector<4xi8> return %r : i8 }
// -----
// refuted: stores to two arguments change places
func.func @a(%m: memref<i8>, %n: memref<i8>, %x: i8, %y: i8) { memref.store %x, %m[] : memref<i8> memref.store %y, %n[] : memref<i8> return }
func.func @b(%m: memref<i8>, %n: memref<i8>, %x: i8, %y: i8) { memref.store %y, %n[] : memref<i8> memref.store %x, %m[] : memref<i8> return }
// -----
// unknown: a store that another argument's load may see is dropped
func.func @a(%m: memref<i8>, %n: memref<1xi8>, %x: i8, %y: i8) -> i8 { %0 = arith.constant 0 : index memref.store %x, %m[] : memref<i8> %r = memref.load %n[%0] : memref<1xi8> memref.store %y, %m[] : memref<i8> return %r : i8 }
func.func @b(%m: memref<i8>, %n: memref<1xi8>, %x: i8, %y: i8) -> i8 { %0 = arith.constant 0 : index memref.store %y, %m[] : memref<i8> %r = memref.load %n[%0] : memref<1xi8> return %r : i8 }
// -----
// refuted: a stored value is passed to a load at another index
func.func @a(%m: memref<8xi8>, %i: index, %j: index, %x: i8) -> i8 { memref.store %x, %m[%i] : memref<8xi8> %r = memref.load %m[%j] : memref<8xi8> return %r : i8 }
func.func @b(%m: memref<8xi8>, %i: index, %j: index, %x: i8) -> i8 { memref.store %x, %m[%i] : memref<8xi8> return %x : i8 }
// -----
// unknown: a load crosses a call
func.func private @g()
func.func @a(%m: memref<i8>) -> i8 { func.call @g() : () -> () %r = memref.load %m[] : memref<i8> return %r : i8 }
func.func @b(%m: memref<i8>) -> i8 { %r = memref.load %m[] : memref<i8> func.call @g() : () -> () return %r : i8 }
// -----
// unknown: a buffer that a call has seen is taken to be the function's own
func.func private @g(memref<i8>)
func.func @a(%x: i8) -> i8 { %m = memref.alloca() : memref<i8> memref.store %x, %m[] : memref<i8> func.call @g(%m) : (memref<i8>) -> () %r = memref.load %m[] : memref<i8> return %r : i8 }
func.func @b(%x: i8) -> i8 { %m = memref.alloca() : memref<i8> memref.store %x, %m[] : memref<i8> func.call @g(%m) : (memref<i8>) -> () return %x : i8 }
// -----
// proved: a buffer of the function's own goes
func.func @a(%m: memref<i8>, %x: i8) -> i8 { %t = memref.alloca() : memref<i8> memref.store %x, %t[] : memref<i8> memref.store %x, %m[] : memref<i8> %r = memref.load %t[] : memref<i8> return %r : i8 }
func.func @b(%m: memref<i8>, %x: i8) -> i8 { memref.store %x, %m[] : memref<i8> return %x : i8 }
// -----
// refuted: a guarded division is made always
func.func @a(%x: i8, %y: i8, %c: i1) -> i8 { %r = scf.if %c -> i8 { %q = arith.divui %x, %y : i8 scf.yield %q : i8 } else { scf.yield %x : i8 } return %r : i8 }
func.func @b(%x: i8, %y: i8, %c: i1) -> i8 { %q = arith.divui %x, %y : i8 %r = arith.select %c, %q, %x : i8 return %r : i8 }
// -----
// proved: a subview is folded into its load
func.func @a(%m: memref<8x8xi8>, %i: index, %j: index) -> i8 { %s = memref.subview %m[%i, 2] [1, 3] [1, 2] : memref<8x8xi8> to memref<3xi8, strided<[2], offset: ?>> %r = memref.load %s[%j] : memref<3xi8, strided<[2], offset: ?>> return %r : i8 }
func.func @b(%m: memref<8x8xi8>, %i: index, %j: index) -> i8 { %k = affine.apply affine_map<(d) -> (2 * d + 2)>(%j) %r = memref.load %m[%i, %k] : memref<8x8xi8> return %r : i8 }
// -----
// proved: rows are collapsed
func.func @a(%m: memref<4x2xi8>, %i: index) -> vector<2xi8> { %0 = arith.constant 0 : index %r = vector.load %m[%i, %0] : memref<4x2xi8>, vector<2xi8> return %r : vector<2xi8> }
func.func @b(%m: memref<4x2xi8>, %i: index) -> vector<2xi8> { %f = memref.collapse_shape %m [[0, 1]] : memref<4x2xi8> into memref<8xi8> %k = arith.addi %i, %i : index %r = vector.load %f[%k] : memref<8xi8>, vector<2xi8> return %r : vector<2xi8> }
// -----
// unknown: a product with no flag is fused
func.func @a(%x: f16, %y: f16, %z: f16) -> f16 { %p = arith.mulf %x, %y : f16 %r = arith.addf %p, %z fastmath<contract> : f16 return %r : f16 }
func.func @b(%x: f16, %y: f16, %z: f16) -> f16 { %r = math.fma %x, %y, %z : f16 return %r : f16 }
// -----
// proved: disjoint indices come back out of their sum
func.func @a(%i: index, %j: index) -> index { %l = affine.linearize_index disjoint [%i, %j] by (4, 8) : index %d:2 = affine.delinearize_index %l into (4, 8) : index, index return %d#1 : index }
func.func @b(%i: index, %j: index) -> index { return %j : index }
// -----
// refuted: indices are taken to be disjoint
func.func @a(%i: index, %j: index) -> index { %l = affine.linearize_index [%i, %j] by (4, 8) : index return %l : index }
func.func @b(%i: index, %j: index) -> index { %l = affine.linearize_index disjoint [%i, %j] by (4, 8) : index return %l : index }
// -----
// proved: a masked contraction leaves out the products that are off
func.func @a(%a: vector<2x2xi8>, %b: vector<2xi8>, %c: vector<2xi8>) -> vector<2xi8> { %k = vector.constant_mask [2, 1] : vector<2x2xi1> %r = vector.mask %k { vector.contract {indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>], iterator_types = ["parallel", "reduction"]} %a, %b, %c : vector<2x2xi8>, vector<2xi8> into vector<2xi8> } : vector<2x2xi1> -> vector<2xi8> return %r : vector<2xi8> }
func.func @b(%a: vector<2x2xi8>, %b: vector<2xi8>, %c: vector<2xi8>) -> vector<2xi8> { %f = vector.shape_cast %a : vector<2x2xi8> to vector<4xi8> %x = vector.shuffle %f, %f [0, 2] : vector<4xi8>, vector<4xi8> %y = vector.shuffle %b, %b [0, 0] : vector<2xi8>, vector<2xi8> %p = arith.muli %x, %y : vector<2xi8> %r = arith.addi %p, %c : vector<2xi8> return %r : vector<2xi8> }
// -----
// refuted: the mask of a contraction is transposed
func.func @a(%a: vector<2x2xi8>, %b: vector<2xi8>, %c: vector<2xi8>) -> vector<2xi8> { %k = vector.constant_mask [1, 2] : vector<2x2xi1> %r = vector.mask %k { vector.contract {indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>], iterator_types = ["parallel", "reduction"]} %a, %b, %c : vector<2x2xi8>, vector<2xi8> into vector<2xi8> } : vector<2x2xi1> -> vector<2xi8> return %r : vector<2xi8> }
func.func @b(%a: vector<2x2xi8>, %b: vector<2xi8>, %c: vector<2xi8>) -> vector<2xi8> { %f = vector.shape_cast %a : vector<2x2xi8> to vector<4xi8> %x = vector.shuffle %f, %f [0, 2] : vector<4xi8>, vector<4xi8> %y = vector.shuffle %b, %b [0, 0] : vector<2xi8>, vector<2xi8> %p = arith.muli %x, %y : vector<2xi8> %r = arith.addi %p, %c : vector<2xi8> return %r : vector<2xi8> }
// -----
// unknown: nnan would make the lanes that are off poison
func.func @a(%x: vector<2xf32>) -> f32 { %k = vector.constant_mask [1] : vector<2xi1> %r = vector.mask %k { vector.reduction <minnumf>, %x fastmath<nnan> : vector<2xf32> into f32 } : vector<2xi1> -> f32 return %r : f32 }
func.func @b(%x: vector<2xf32>) -> f32 { %r = vector.extract %x[1] : f32 from vector<2xf32> return %r : f32 }
// -----
// proved: an affine map gives the strides
func.func @a(%m: memref<4xi8, affine_map<(d0) -> (d0 * 2)>>) -> i8 { %0 = arith.constant 0 : index %1 = arith.constant 1 : index %r = memref.load %m[%1] : memref<4xi8, affine_map<(d0) -> (d0 * 2)>> return %r : i8 }
func.func @b(%m: memref<4xi8, affine_map<(d0) -> (d0 * 2)>>) -> i8 { %0 = arith.constant 0 : index %1 = arith.constant 1 : index %f = memref.reinterpret_cast %m to offset: [0], sizes: [7], strides: [1] : memref<4xi8, affine_map<(d0) -> (d0 * 2)>> to memref<7xi8> %i = arith.constant 2 : index %r = memref.load %f[%i] : memref<7xi8> return %r : i8 }
// -----
// refuted: the stride of an affine map is passed over
func.func @a(%m: memref<4xi8, affine_map<(d0) -> (d0 * 2)>>) -> i8 { %0 = arith.constant 0 : index %1 = arith.constant 1 : index %r = memref.load %m[%1] : memref<4xi8, affine_map<(d0) -> (d0 * 2)>> return %r : i8 }
func.func @b(%m: memref<4xi8, affine_map<(d0) -> (d0 * 2)>>) -> i8 { %0 = arith.constant 0 : index %1 = arith.constant 1 : index %f = memref.reinterpret_cast %m to offset: [0], sizes: [7], strides: [1] : memref<4xi8, affine_map<(d0) -> (d0 * 2)>> to memref<7xi8> %i = arith.constant 1 : index %r = memref.load %f[%i] : memref<7xi8> return %r : i8 }
// -----
// proved: a loop of one trip is its body
func.func @a(%x: i8) -> i8 { %0 = arith.constant 0 : index %4 = arith.constant 4 : index %e = arith.constant 4 : index %r = scf.for %i = %0 to %e step %4 iter_args(%y = %x) -> i8 { %z = "test.op"(%y, %i) : (i8, index) -> i8 scf.yield %z : i8 } return %r : i8 }
func.func @b(%x: i8) -> i8 { %0 = arith.constant 0 : index %z = "test.op"(%x, %0) : (i8, index) -> i8 return %z : i8 }
// -----
// unknown: a loop of two trips is not its body
func.func @a(%x: i8) -> i8 { %0 = arith.constant 0 : index %4 = arith.constant 4 : index %e = arith.constant 5 : index %r = scf.for %i = %0 to %e step %4 iter_args(%y = %x) -> i8 { %z = "test.op"(%y, %i) : (i8, index) -> i8 scf.yield %z : i8 } return %r : i8 }
func.func @b(%x: i8) -> i8 { %0 = arith.constant 0 : index %z = "test.op"(%x, %0) : (i8, index) -> i8 return %z : i8 }
// -----
// proved: a branch that is never taken goes
func.func @a(%x: i8) { %c = arith.constant false scf.if %c { "test.op"(%x) : (i8) -> () } return }
func.func @b(%x: i8) { return }
// -----
// unknown: a branch that is always taken goes
func.func @a(%x: i8) { %c = arith.constant true scf.if %c { "test.op"(%x) : (i8) -> () } return }
func.func @b(%x: i8) { return }
// -----
// proved: two barriers are one, and shared memory is freed
func.func @a(%x: i8) -> i8 { %0 = arith.constant 0 : index %m = memref.alloc() : memref<1xi8, #gpu.address_space<workgroup>> memref.store %x, %m[%0] : memref<1xi8, #gpu.address_space<workgroup>> gpu.barrier gpu.barrier %r = memref.load %m[%0] : memref<1xi8, #gpu.address_space<workgroup>> memref.dealloc %m : memref<1xi8, #gpu.address_space<workgroup>> return %r : i8 }
func.func @b(%x: i8) -> i8 { %0 = arith.constant 0 : index %m = memref.alloc() : memref<1xi8, #gpu.address_space<workgroup>> %v = vector.broadcast %x : i8 to vector<1xi8> vector.store %v, %m[%0] : memref<1xi8, #gpu.address_space<workgroup>>, vector<1xi8> gpu.barrier %r = memref.load %m[%0] : memref<1xi8, #gpu.address_space<workgroup>> memref.dealloc %m : memref<1xi8, #gpu.address_space<workgroup>> return %r : i8 }
// -----
// unknown: the only barrier goes
func.func @a(%x: i8) -> i8 { %0 = arith.constant 0 : index %m = memref.alloc() : memref<1xi8, #gpu.address_space<workgroup>> memref.store %x, %m[%0] : memref<1xi8, #gpu.address_space<workgroup>> gpu.barrier %r = memref.load %m[%0] : memref<1xi8, #gpu.address_space<workgroup>> memref.dealloc %m : memref<1xi8, #gpu.address_space<workgroup>> return %r : i8 }
func.func @b(%x: i8) -> i8 { %0 = arith.constant 0 : index %m = memref.alloc() : memref<1xi8, #gpu.address_space<workgroup>> %v = vector.broadcast %x : i8 to vector<1xi8> vector.store %v, %m[%0] : memref<1xi8, #gpu.address_space<workgroup>>, vector<1xi8>  %r = memref.load %m[%0] : memref<1xi8, #gpu.address_space<workgroup>> memref.dealloc %m : memref<1xi8, #gpu.address_space<workgroup>> return %r : i8 }
// -----
// proved: the low word of a product of indices
func.func @a(%x: i32) -> i32 { %i = arith.index_cast %x : i32 to index %c = arith.constant 65536 : index %p = arith.muli %i, %c : index %q = arith.muli %p, %c : index %r = arith.index_cast %q : index to i32 return %r : i32 }
func.func @b(%x: i32) -> i32 { %r = arith.constant 0 : i32 return %r : i32 }
// -----
// refuted: all of a product of indices
func.func @a(%x: i32) -> i64 { %i = arith.index_cast %x : i32 to index %c = arith.constant 65536 : index %p = arith.muli %i, %c : index %q = arith.muli %p, %c : index %r = arith.index_cast %q : index to i64 return %r : i64 }
func.func @b(%x: i32) -> i64 { %r = arith.constant 0 : i64 return %r : i64 }
// -----
// proved: a binding has the size that it is given
func.func @a(%n: index) -> index { %0 = arith.constant 0 : index %o = arith.constant 0 : index %m = hal.interface.binding.subspan layout(#hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>]>) binding(0) offset(%o) : memref<?xi8>{%n} %r = memref.dim %m, %0 : memref<?xi8> return %r : index }
func.func @b(%n: index) -> index { %0 = arith.constant 0 : index %o = arith.constant 0 : index %m = hal.interface.binding.subspan layout(#hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>]>) binding(0) offset(%o) : memref<?xi8>{%n} return %n : index }
// -----
// unknown: one byte is reached from two offsets of a binding
func.func @a(%n: index) -> i8 { %0 = arith.constant 0 : index %o = arith.constant 1 : index %m = hal.interface.binding.subspan layout(#hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>]>) binding(0) offset(%o) : memref<4xi8> %r = memref.load %m[%0] : memref<4xi8> return %r : i8 }
func.func @b(%n: index) -> i8 { %0 = arith.constant 0 : index %o = arith.constant 0 : index %m = hal.interface.binding.subspan layout(#hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>]>) binding(0) offset(%o) : memref<4xi8> %1 = arith.constant 1 : index %r = memref.load %m[%1] : memref<4xi8> return %r : i8 }
// -----
// proved: a loop that only reads goes
func.func @a(%m: memref<?xi8>, %n: index, %x: i8) { %0 = arith.constant 0 : index %1 = arith.constant 1 : index scf.for %i = %0 to %n step %1 { %y = memref.load %m[%i] : memref<?xi8> } return }
func.func @b(%m: memref<?xi8>, %n: index, %x: i8) { %0 = arith.constant 0 : index %1 = arith.constant 1 : index  return }
// -----
// refuted: a loop that only reads comes
func.func @a(%m: memref<?xi8>, %n: index, %x: i8) { %0 = arith.constant 0 : index %1 = arith.constant 1 : index  return }
func.func @b(%m: memref<?xi8>, %n: index, %x: i8) { %0 = arith.constant 0 : index %1 = arith.constant 1 : index scf.for %i = %0 to %n step %1 { %y = memref.load %m[%i] : memref<?xi8> } return }
// -----
// refuted: a loop that writes goes
func.func @a(%m: memref<?xi8>, %n: index, %x: i8) { %0 = arith.constant 0 : index %1 = arith.constant 1 : index scf.for %i = %0 to %n step %1 { memref.store %x, %m[%i] : memref<?xi8> } return }
func.func @b(%m: memref<?xi8>, %n: index, %x: i8) { %0 = arith.constant 0 : index %1 = arith.constant 1 : index  return }
// -----
// proved: a loop no longer carries what it only hands on
func.func @a(%n: index, %x: i8, %y: i8) -> i8 { %0 = arith.constant 0 : index %1 = arith.constant 1 : index %r:2 = scf.for %i = %0 to %n step %1 iter_args(%s = %x, %k = %y) -> (i8, i8) { %t = arith.addi %s, %k : i8 scf.yield %t, %k : i8, i8 } return %r#0 : i8 }
func.func @b(%n: index, %x: i8, %y: i8) -> i8 { %0 = arith.constant 0 : index %1 = arith.constant 1 : index %r = scf.for %i = %0 to %n step %1 iter_args(%s = %x) -> i8 { %t = arith.addi %s, %y : i8 scf.yield %t : i8 } return %r : i8 }
// -----
// refuted: a loop no longer carries what changes
func.func @a(%n: index, %x: i8, %y: i8) -> i8 { %0 = arith.constant 0 : index %1 = arith.constant 1 : index %r:2 = scf.for %i = %0 to %n step %1 iter_args(%s = %x, %k = %y) -> (i8, i8) { %t = arith.addi %s, %k : i8 scf.yield %t, %s : i8, i8 } return %r#0 : i8 }
func.func @b(%n: index, %x: i8, %y: i8) -> i8 { %0 = arith.constant 0 : index %1 = arith.constant 1 : index %r = scf.for %i = %0 to %n step %1 iter_args(%s = %x) -> i8 { %t = arith.addi %s, %y : i8 scf.yield %t : i8 } return %r : i8 }
// -----
// proved: a tensor is collapsed by rows
func.func @a(%t: tensor<2x3xi8>) -> i8 { %0 = arith.constant 0 : index %1 = arith.constant 1 : index %2 = arith.constant 2 : index %3 = arith.constant 3 : index %c = tensor.collapse_shape %t [[0, 1]] : tensor<2x3xi8> into tensor<6xi8> %r = tensor.extract %c[%3] : tensor<6xi8> return %r : i8 }
func.func @b(%t: tensor<2x3xi8>) -> i8 { %0 = arith.constant 0 : index %1 = arith.constant 1 : index %2 = arith.constant 2 : index %3 = arith.constant 3 : index %r = tensor.extract %t[%1, %0] : tensor<2x3xi8> return %r : i8 }
// -----
// refuted: a tensor is collapsed by columns
func.func @a(%t: tensor<2x3xi8>) -> i8 { %0 = arith.constant 0 : index %1 = arith.constant 1 : index %2 = arith.constant 2 : index %3 = arith.constant 3 : index %c = tensor.collapse_shape %t [[0, 1]] : tensor<2x3xi8> into tensor<6xi8> %r = tensor.extract %c[%3] : tensor<6xi8> return %r : i8 }
func.func @b(%t: tensor<2x3xi8>) -> i8 { %0 = arith.constant 0 : index %1 = arith.constant 1 : index %2 = arith.constant 2 : index %3 = arith.constant 3 : index %r = tensor.extract %t[%1, %1] : tensor<2x3xi8> return %r : i8 }
// -----
// proved: a tensor is expanded by rows
func.func @a(%t: tensor<6xi8>) -> i8 { %0 = arith.constant 0 : index %1 = arith.constant 1 : index %2 = arith.constant 2 : index %3 = arith.constant 3 : index %c = tensor.expand_shape %t [[0, 1]] output_shape [2, 3] : tensor<6xi8> into tensor<2x3xi8> %r = tensor.extract %c[%1, %0] : tensor<2x3xi8> return %r : i8 }
func.func @b(%t: tensor<6xi8>) -> i8 { %0 = arith.constant 0 : index %1 = arith.constant 1 : index %2 = arith.constant 2 : index %3 = arith.constant 3 : index %r = tensor.extract %t[%3] : tensor<6xi8> return %r : i8 }
// -----
// refuted: a tensor is expanded by columns
func.func @a(%t: tensor<6xi8>) -> i8 { %0 = arith.constant 0 : index %1 = arith.constant 1 : index %2 = arith.constant 2 : index %3 = arith.constant 3 : index %c = tensor.expand_shape %t [[0, 1]] output_shape [2, 3] : tensor<6xi8> into tensor<2x3xi8> %r = tensor.extract %c[%1, %0] : tensor<2x3xi8> return %r : i8 }
func.func @b(%t: tensor<6xi8>) -> i8 { %0 = arith.constant 0 : index %1 = arith.constant 1 : index %2 = arith.constant 2 : index %3 = arith.constant 3 : index %r = tensor.extract %t[%1] : tensor<6xi8> return %r : i8 }
// -----
// proved: a tensor's elements are listed by rows
func.func @a(%x: i8, %y: i8) -> i8 { %0 = arith.constant 0 : index %1 = arith.constant 1 : index %t = tensor.from_elements %x, %y, %x, %x : tensor<2x2xi8> %r = tensor.extract %t[%0, %1] : tensor<2x2xi8> return %r : i8 }
func.func @b(%x: i8, %y: i8) -> i8 { return %y : i8 }
// -----
// refuted: a tensor's elements are listed by columns
func.func @a(%x: i8, %y: i8) -> i8 { %0 = arith.constant 0 : index %1 = arith.constant 1 : index %t = tensor.from_elements %x, %y, %x, %x : tensor<2x2xi8> %r = tensor.extract %t[%0, %1] : tensor<2x2xi8> return %r : i8 }
func.func @b(%x: i8, %y: i8) -> i8 { return %x : i8 }
// -----
// proved: an immutable global is loaded later
util.global private @g : i32
func.func @a() -> i32 { %g = util.global.load immutable @g : i32 "test.op"() : () -> () return %g : i32 }
func.func @b() -> i32 { "test.op"() : () -> () %g = util.global.load immutable @g : i32 return %g : i32 }
// -----
// unknown: a mutable global is loaded later
util.global private mutable @g : i32
func.func @a() -> i32 { %g = util.global.load @g : i32 "test.op"() : () -> () return %g : i32 }
func.func @b() -> i32 { "test.op"() : () -> () %g = util.global.load @g : i32 return %g : i32 }
// -----
// unknown: an alignment is assumed that was not
func.func @before(%m: memref<64xi8>) -> vector<4xi8> {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %r = vector.load %m[%c8] : memref<64xi8>, vector<4xi8>
  return %r : vector<4xi8>
}
func.func @after(%m: memref<64xi8>) -> vector<4xi8> {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %a = memref.assume_alignment %m, 16 : memref<64xi8>
  %r = vector.load %a[%c8] : memref<64xi8>, vector<4xi8>
  return %r : vector<4xi8>
}
// -----
// proved: a load states the alignment that was assumed
func.func @before(%m: memref<64xi8>) -> vector<4xi8> {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %a = memref.assume_alignment %m, 16 : memref<64xi8>
  %r = vector.load %a[%c8] : memref<64xi8>, vector<4xi8>
  return %r : vector<4xi8>
}
func.func @after(%m: memref<64xi8>) -> vector<4xi8> {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %r = vector.load %m[%c8] {alignment = 8 : i64} : memref<64xi8>, vector<4xi8>
  return %r : vector<4xi8>
}
// -----
// unknown: a load states more than follows from it
func.func @before(%m: memref<64xi8>) -> vector<4xi8> {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %a = memref.assume_alignment %m, 16 : memref<64xi8>
  %r = vector.load %a[%c8] : memref<64xi8>, vector<4xi8>
  return %r : vector<4xi8>
}
func.func @after(%m: memref<64xi8>) -> vector<4xi8> {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %r = vector.load %m[%c8] {alignment = 16 : i64} : memref<64xi8>, vector<4xi8>
  return %r : vector<4xi8>
}
// -----
// unknown: a store to SPIR-V's shared memory, which another thread reads, goes
func.func @before(%x: i32) -> i32 {
  %one = arith.constant 1 : index
  %id = gpu.thread_id x
  %next = arith.addi %id, %one : index
  %shared = memref.alloc() : memref<64xi32, #spirv.storage_class<Workgroup>>
  memref.store %x, %shared[%id] : memref<64xi32, #spirv.storage_class<Workgroup>>
  gpu.barrier
  %r = memref.load %shared[%next] : memref<64xi32, #spirv.storage_class<Workgroup>>
  return %r : i32
}
func.func @after(%x: i32) -> i32 {
  %one = arith.constant 1 : index
  %id = gpu.thread_id x
  %next = arith.addi %id, %one : index
  %shared = memref.alloc() : memref<64xi32, #spirv.storage_class<Workgroup>>
  gpu.barrier
  %r = memref.load %shared[%next] : memref<64xi32, #spirv.storage_class<Workgroup>>
  return %r : i32
}
// -----
// refuted: a loop from below zero loses a trip
func.func @before(%x: i8) -> i8 {
  %start = arith.constant -1 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %r = scf.for %i = %start to %two step %one iter_args(%sum = %x) -> i8 : i32 {
    %next = arith.addi %sum, %x : i8
    scf.yield %next : i8
  }
  return %r : i8
}
func.func @after(%x: i8) -> i8 {
  %times = arith.constant 3 : i8
  %r = arith.muli %x, %times : i8
  return %r : i8
}
// -----
// proved: an unsigned loop is unrolled
func.func @before(%x: i8) -> i8 {
  %start = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %r = scf.for unsigned %i = %start to %two step %one iter_args(%sum = %x) -> i8 : i32 {
    %next = arith.addi %sum, %x : i8
    scf.yield %next : i8
  }
  return %r : i8
}
func.func @after(%x: i8) -> i8 {
  %times = arith.constant 3 : i8
  %r = arith.muli %x, %times : i8
  return %r : i8
}
// -----
// unknown: an unsigned loop from a large number is taken for a signed one
func.func @before(%x: i8) -> i8 {
  %start = arith.constant -1 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %r = scf.for unsigned %i = %start to %two step %one iter_args(%sum = %x) -> i8 : i32 {
    %next = arith.addi %sum, %x : i8
    scf.yield %next : i8
  }
  return %r : i8
}
func.func @after(%x: i8) -> i8 {
  %times = arith.constant 4 : i8
  %r = arith.muli %x, %times : i8
  return %r : i8
}
