// Pairs of functions, with the verdict on the second as a replacement for the first.
// unknown: nsz lets a sum with zero go
func.func @a(%x: f32) -> f32 { %z = arith.constant 0.0 : f32 %r = arith.addf %x, %z fastmath<nsz> : f32 return %r : f32 }
func.func @b(%x: f32) -> f32 { return %x : f32 }
// -----
// unknown: the sign of a zero under nsz shows in a quotient
func.func @a(%x: f32, %y: f32) -> f32 { %z = arith.constant 0.0 : f32 %s = arith.addf %x, %z fastmath<nsz> : f32 %r = arith.divf %y, %s : f32 return %r : f32 }
func.func @b(%x: f32, %y: f32) -> f32 { %r = arith.divf %y, %x : f32 return %r : f32 }
// -----
// refuted: nsz excuses no other constant
func.func @a(%x: f32) -> f32 { %z = arith.constant 1.0 : f32 %r = arith.addf %x, %z fastmath<nsz> : f32 return %r : f32 }
func.func @b(%x: f32) -> f32 { return %x : f32 }
// -----
// proved: contract lets a product and a sum fuse
func.func @a(%x: f32, %y: f32, %z: f32) -> f32 { %p = arith.mulf %x, %y fastmath<contract> : f32 %r = arith.addf %p, %z fastmath<contract> : f32 return %r : f32 }
func.func @b(%x: f32, %y: f32, %z: f32) -> f32 { %r = math.fma %x, %y, %z : f32 return %r : f32 }
// -----
// refuted: fused without contract
func.func @a(%x: f32, %y: f32, %z: f32) -> f32 { %p = arith.mulf %x, %y : f32 %r = arith.addf %p, %z : f32 return %r : f32 }
func.func @b(%x: f32, %y: f32, %z: f32) -> f32 { %r = math.fma %x, %y, %z : f32 return %r : f32 }
// -----
// unknown: arcp lets a division become a product
func.func @a(%x: f16) -> f16 { %k = arith.constant 3.0 : f16 %r = arith.divf %x, %k fastmath<arcp> : f16 return %r : f16 }
func.func @b(%x: f16) -> f16 { %k = arith.constant 0.33333 : f16 %r = arith.mulf %x, %k : f16 return %r : f16 }
// -----
// unknown: reassoc lets constants be summed first
func.func @a(%x: f16) -> f16 { %j = arith.constant 2048.0 : f16 %k = arith.constant 1.0 : f16 %s = arith.addf %x, %j fastmath<reassoc> : f16 %r = arith.addf %s, %k fastmath<reassoc> : f16 return %r : f16 }
func.func @b(%x: f16) -> f16 { %j = arith.constant 2048.0 : f16 %r = arith.addf %x, %j : f16 return %r : f16 }
// -----
// refuted: reassoc does not let a sum lose its start
func.func @a(%x: vector<8xf32>, %s: f32) -> f32 { %r = vector.reduction <add>, %x, %s fastmath<reassoc> : vector<8xf32> into f32 return %r : f32 }
func.func @b(%x: vector<8xf32>, %s: f32) -> f32 { %r = vector.reduction <add>, %x fastmath<reassoc> : vector<8xf32> into f32 return %r : f32 }
// -----
// proved: nnan makes a NaN poison, so any value will do
func.func @a(%x: f32) -> i1 { %r = arith.cmpf oeq, %x, %x fastmath<nnan> : f32 return %r : i1 }
func.func @b(%x: f32) -> i1 { %r = arith.constant true return %r : i1 }
// -----
// refuted: a new nnan
func.func @a(%x: f32, %y: f32) -> f32 { %r = arith.addf %x, %y : f32 return %r : f32 }
func.func @b(%x: f32, %y: f32) -> f32 { %r = arith.addf %x, %y fastmath<nnan> : f32 return %r : f32 }
// -----
// unknown: an op without a known meaning is folded
func.func @a() -> f32 { %z = arith.constant 0.0 : f32 %r = math.exp %z : f32 return %r : f32 }
func.func @b() -> f32 { %r = arith.constant 1.0 : f32 return %r : f32 }
// -----
// unknown: an op without a known meaning is brought in
func.func @a(%x: f32) -> f32 { %r = arith.mulf %x, %x : f32 return %r : f32 }
func.func @b(%x: f32) -> f32 { %two = arith.constant 2.0 : f32 %r = math.powf %x, %two : f32 return %r : f32 }
// -----
// proved: an absolute value is the greater of a number and its negation
func.func @a(%x: i32) -> i32 { %z = arith.constant 0 : i32 %n = arith.subi %z, %x : i32 %r = arith.maxsi %x, %n : i32 return %r : i32 }
func.func @b(%x: i32) -> i32 { %r = math.absi %x : i32 return %r : i32 }
// -----
// unknown: a product by one flushes a subnormal
func.func @a(%x: f32) -> f32 attributes {denormal_fp_math = "preserve-sign"} { return %x : f32 }
func.func @b(%x: f32) -> f32 attributes {denormal_fp_math = "preserve-sign"} { %one = arith.constant 1.0 : f32 %r = arith.mulf %x, %one : f32 return %r : f32 }
// -----
// unknown: only the new function flushes subnormals
func.func @a(%x: f32) -> f32 { %r = arith.addf %x, %x : f32 return %r : f32 }
func.func @b(%x: f32) -> f32 attributes {denormal_fp_math = "preserve-sign"} { %r = arith.addf %x, %x : f32 return %r : f32 }
// -----
// proved: the ops that may flush are the same
func.func @a(%x: f32) -> f32 attributes {denormal_fp_math = "preserve-sign"} { %n = arith.negf %x : f32 %y = arith.negf %n : f32 %r = arith.addf %y, %x : f32 return %r : f32 }
func.func @b(%x: f32) -> f32 attributes {denormal_fp_math = "preserve-sign"} { %r = arith.addf %x, %x : f32 return %r : f32 }
// -----
// proved: no float of the new form is tiny, so flushing cannot reach it
func.func @a(%x: i8, %s: f32) -> f32 attributes {denormal_fp_math = "preserve-sign"} { %f = arith.uitofp %x : i8 to f32 %r = arith.mulf %f, %s : f32 return %r : f32 }
func.func @b(%x: i8, %s: f32) -> f32 attributes {denormal_fp_math = "preserve-sign"} { %k = arith.constant 0x4B000000 : i32 %m = arith.constant 8388608.0 : f32 %w = arith.extui %x : i8 to i32 %o = arith.ori %w, %k : i32 %g = arith.bitcast %o : i32 to f32 %f = arith.subf %g, %m : f32 %r = arith.mulf %f, %s : f32 return %r : f32 }
// -----
// unknown: the new form scales a subnormal
func.func @a(%x: i8) -> f32 attributes {denormal_fp_math = "preserve-sign"} { %f = arith.uitofp %x : i8 to f32 return %f : f32 }
func.func @b(%x: i8) -> f32 attributes {denormal_fp_math = "preserve-sign"} { %k = arith.constant 12 : i32 %m = arith.constant 0x7E800000 : f32 %n = arith.constant 2048.0 : f32 %w = arith.extui %x : i8 to i32 %o = arith.shli %w, %k : i32 %g = arith.bitcast %o : i32 to f32 %f = arith.mulf %g, %m : f32 %r = arith.mulf %f, %n : f32 return %r : f32 }
// -----
// proved: which is right where subnormals are kept
func.func @a(%x: i8) -> f32 { %f = arith.uitofp %x : i8 to f32 return %f : f32 }
func.func @b(%x: i8) -> f32 { %k = arith.constant 12 : i32 %m = arith.constant 0x7E800000 : f32 %n = arith.constant 2048.0 : f32 %w = arith.extui %x : i8 to i32 %o = arith.shli %w, %k : i32 %g = arith.bitcast %o : i32 to f32 %f = arith.mulf %g, %m : f32 %r = arith.mulf %f, %n : f32 return %r : f32 }
// -----
// unknown: the way between two normal numbers leads through a subnormal
func.func @a(%x: i8) -> f32 attributes {denormal_fp_math = "preserve-sign"} { %f = arith.uitofp %x : i8 to f32 %k = arith.constant 0.5 : f32 %r = arith.mulf %f, %k : f32 return %r : f32 }
func.func @b(%x: i8) -> f32 attributes {denormal_fp_math = "preserve-sign"} { %f = arith.uitofp %x : i8 to f32 %k = arith.constant 0.5 : f32 %t = arith.constant 0x00800000 : f32 %m = arith.constant 0x7E800000 : f32 %h = arith.mulf %f, %k : f32 %g = arith.mulf %h, %t : f32 %r = arith.mulf %g, %m : f32 return %r : f32 }
// -----
// unknown: a NaN whose bits were open gets some
func.func @a(%x: bf16) -> i32 { %f = arith.extf %x : bf16 to f32 %r = arith.bitcast %f : f32 to i32 return %r : i32 }
func.func @b(%x: bf16) -> i32 { %k = arith.constant 16 : i32 %q = arith.constant 0x7FC00000 : i32 %h = arith.bitcast %x : bf16 to i16 %w = arith.extui %h : i16 to i32 %s = arith.shli %w, %k : i32 %n = arith.cmpf uno, %x, %x : bf16 %r = arith.select %n, %q, %s : i32 return %r : i32 }
// -----
// refuted: a constant is folded wrongly
func.func @a() -> f32 { %x = arith.constant 1.5 : f32 %r = arith.mulf %x, %x : f32 return %r : f32 }
func.func @b() -> f32 { %r = arith.constant 2.5 : f32 return %r : f32 }
// -----
// refuted: one value in four billion
func.func @a(%x: i32) -> i1 { %k = arith.constant 1234567891 : i32 %r = arith.cmpi eq, %x, %k : i32 return %r : i1 }
func.func @b(%x: i32) -> i1 { %r = arith.constant false return %r : i1 }
// -----
// refuted: a cluster is not the whole warp
func.func @a(%x: f32) -> f32 { %r = gpu.subgroup_reduce add %x : (f32) -> f32 return %r : f32 }
func.func @b(%x: f32) -> f32 { %r = gpu.subgroup_reduce add %x cluster(size = 16) : (f32) -> f32 return %r : f32 }
// -----
// unknown: a scale is converted as the lowering sees fit
func.func @a(%x: f32, %s: f32) -> f8E5M2 { %r = arith.scaling_truncf %x, %s : f32, f32 to f8E5M2 return %r : f8E5M2 }
func.func @b(%x: f32, %s: f32) -> f8E5M2 { %e = arith.truncf %s : f32 to f8E8M0FNU %w = arith.extf %e : f8E8M0FNU to f32 %q = arith.divf %x, %w : f32 %r = arith.truncf %q : f32 to f8E5M2 return %r : f8E5M2 }
// -----
// unknown: a NaN that is only stored must keep its bits
func.func @a(%x: f32, %m: memref<f32>) { memref.store %x, %m[] : memref<f32> return }
func.func @b(%x: f32, %m: memref<f32>) { %k = arith.constant 1.0 : f32 %r = arith.mulf %x, %k : f32 memref.store %r, %m[] : memref<f32> return }
// -----
// unknown: a negation keeps a NaN's payload, and a difference need not
func.func @a(%x: f16) -> f16 { %r = arith.negf %x : f16 return %r : f16 }
func.func @b(%x: f16) -> f16 { %z = arith.constant -0.0 : f16 %r = arith.subf %z, %x : f16 return %r : f16 }
// -----
// proved: arithmetic may give the NaN that it was given
func.func @a(%x: f16) -> f16 { %z = arith.constant -0.0 : f16 %r = arith.subf %z, %x : f16 return %r : f16 }
func.func @b(%x: f16) -> f16 { %r = arith.negf %x : f16 return %r : f16 }
