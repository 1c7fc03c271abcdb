; A nibble times a power of two is exact in bf16, so the adds that round it go.
; CASE: on gfx1100 --no-measure
; CHANGED
; LACKS: add .*32767
define <2 x i16> @exact(<2 x i4> %codes, i8 %scale) {
  %value = sitofp <2 x i4> %codes to <2 x float>
  %byte = zext i8 %scale to i32
  %factor = shl i32 %byte, 23
  %one = insertelement <2 x i32> poison, i32 %factor, i64 0
  %both = shufflevector <2 x i32> %one, <2 x i32> poison, <2 x i32> zeroinitializer
  %factors = bitcast <2 x i32> %both to <2 x float>
  %product = fmul <2 x float> %value, %factors
  %bits = bitcast <2 x float> %product to <2 x i32>
  %high = lshr <2 x i32> %bits, splat (i32 16)
  %odd = and <2 x i32> %high, splat (i32 1)
  %nudged = add <2 x i32> %bits, splat (i32 32767)
  %even = add <2 x i32> %nudged, %odd
  %kept = lshr <2 x i32> %even, splat (i32 16)
  %narrow = trunc <2 x i32> %kept to <2 x i16>
  %is_nan = fcmp uno <2 x float> %product, zeroinitializer
  %result = select <2 x i1> %is_nan, <2 x i16> splat (i16 32767), <2 x i16> %narrow
  ret <2 x i16> %result
}
; -----
; Times a number with a mantissa, it is not.
; CASE: on gfx1100 --no-measure
; COUNT 1: (?s)add [^\n]*32767.*
define <2 x i16> @inexact(<2 x i4> %codes, i8 %scale) {
  %value = sitofp <2 x i4> %codes to <2 x float>
  %byte = zext i8 %scale to i32
  %mantissa = shl i32 %byte, 15
  %factor = or i32 %mantissa, 1065353216
  %one = insertelement <2 x i32> poison, i32 %factor, i64 0
  %both = shufflevector <2 x i32> %one, <2 x i32> poison, <2 x i32> zeroinitializer
  %factors = bitcast <2 x i32> %both to <2 x float>
  %product = fmul <2 x float> %value, %factors
  %bits = bitcast <2 x float> %product to <2 x i32>
  %high = lshr <2 x i32> %bits, splat (i32 16)
  %odd = and <2 x i32> %high, splat (i32 1)
  %nudged = add <2 x i32> %bits, splat (i32 32767)
  %even = add <2 x i32> %nudged, %odd
  %kept = lshr <2 x i32> %even, splat (i32 16)
  %narrow = trunc <2 x i32> %kept to <2 x i16>
  %is_nan = fcmp uno <2 x float> %product, zeroinitializer
  %result = select <2 x i1> %is_nan, <2 x i16> splat (i16 32767), <2 x i16> %narrow
  ret <2 x i16> %result
}
; -----
; The sign goes into the lookup's bytes, the product stays in pairs, and one condition selects whole words.
; CASE: on sm_80 --no-measure
; COUNT 2: fmul <2 x bfloat>
; LACKS: select <. x i1>
; COUNT 1: -2139062144
define <4 x i16> @guarded(<4 x i4> %codes, <4 x bfloat> %scales, i1 %is_bad) {
  %code = zext <4 x i4> %codes to <4 x i16>
  %size = and <4 x i16> %code, splat (i16 7)
  %is_normal = icmp ugt <4 x i16> %size, splat (i16 1)
  %moved = shl <4 x i16> %size, splat (i16 6)
  %normal = add <4 x i16> %moved, splat (i16 16128)
  %small = mul <4 x i16> %size, splat (i16 16128)
  %magnitude = select <4 x i1> %is_normal, <4 x i16> %normal, <4 x i16> %small
  %top = shl <4 x i16> %code, splat (i16 12)
  %sign = and <4 x i16> %top, splat (i16 -32768)
  %bits = or <4 x i16> %magnitude, %sign
  %value = bitcast <4 x i16> %bits to <4 x bfloat>
  %product = fmul <4 x bfloat> %value, %scales
  %finite = call <4 x bfloat> @llvm.minnum.v4bf16(<4 x bfloat> %product, <4 x bfloat> splat (bfloat 0xR7F7F))
  %halves = bitcast <4 x bfloat> %finite to <4 x i16>
  %result = select i1 %is_bad, <4 x i16> splat (i16 32704), <4 x i16> %halves
  ret <4 x i16> %result
}
; -----
; A count of the thresholds that are passed is a binary search.
; CASE: on sm_80 --no-measure
; COUNT 4: fcmp
define i32 @level(float %x) {
  %above0 = fcmp ogt float %x, -12.25
  %one0 = zext i1 %above0 to i32
  %above1 = fcmp oge float %x, -9.0
  %one1 = zext i1 %above1 to i32
  %sum1 = add i32 %one0, %one1
  %above2 = fcmp ogt float %x, -6.25
  %one2 = zext i1 %above2 to i32
  %sum2 = add i32 %sum1, %one2
  %above3 = fcmp oge float %x, -4.0
  %one3 = zext i1 %above3 to i32
  %sum3 = add i32 %sum2, %one3
  %above4 = fcmp ogt float %x, -2.25
  %one4 = zext i1 %above4 to i32
  %sum4 = add i32 %sum3, %one4
  %above5 = fcmp oge float %x, -1.0
  %one5 = zext i1 %above5 to i32
  %sum5 = add i32 %sum4, %one5
  %above6 = fcmp ogt float %x, -0.25
  %one6 = zext i1 %above6 to i32
  %sum6 = add i32 %sum5, %one6
  %above7 = fcmp oge float %x, 0.0
  %one7 = zext i1 %above7 to i32
  %sum7 = add i32 %sum6, %one7
  %above8 = fcmp ogt float %x, 0.25
  %one8 = zext i1 %above8 to i32
  %sum8 = add i32 %sum7, %one8
  %above9 = fcmp oge float %x, 1.0
  %one9 = zext i1 %above9 to i32
  %sum9 = add i32 %sum8, %one9
  %above10 = fcmp ogt float %x, 2.25
  %one10 = zext i1 %above10 to i32
  %sum10 = add i32 %sum9, %one10
  %above11 = fcmp oge float %x, 4.0
  %one11 = zext i1 %above11 to i32
  %sum11 = add i32 %sum10, %one11
  %above12 = fcmp ogt float %x, 6.25
  %one12 = zext i1 %above12 to i32
  %sum12 = add i32 %sum11, %one12
  %above13 = fcmp oge float %x, 9.0
  %one13 = zext i1 %above13 to i32
  %sum13 = add i32 %sum12, %one13
  %above14 = fcmp ogt float %x, 12.25
  %one14 = zext i1 %above14 to i32
  %sum14 = add i32 %sum13, %one14
  ret i32 %sum14
}
; -----
; Integer code for fp8 becomes a product, and its NaN keeps its bits.
; CASE: on gfx1100 --no-measure
; COUNT 1: fmul <2 x half>
; LACKS: icmp
define <2 x i16> @fp8(<2 x i8> %bytes) {
  %wide = zext <2 x i8> %bytes to <2 x i16>
  %size = and <2 x i16> %wide, splat (i16 127)
  %moved = shl <2 x i16> %size, splat (i16 7)
  %normal = add <2 x i16> %moved, splat (i16 8192)
  %is0 = icmp eq <2 x i16> %size, splat (i16 0)
  %upto0 = select <2 x i1> %is0, <2 x i16> splat (i16 0), <2 x i16> %normal
  %is1 = icmp eq <2 x i16> %size, splat (i16 1)
  %upto1 = select <2 x i1> %is1, <2 x i16> splat (i16 6144), <2 x i16> %upto0
  %is2 = icmp eq <2 x i16> %size, splat (i16 2)
  %upto2 = select <2 x i1> %is2, <2 x i16> splat (i16 7168), <2 x i16> %upto1
  %is3 = icmp eq <2 x i16> %size, splat (i16 3)
  %upto3 = select <2 x i1> %is3, <2 x i16> splat (i16 7680), <2 x i16> %upto2
  %is4 = icmp eq <2 x i16> %size, splat (i16 4)
  %upto4 = select <2 x i1> %is4, <2 x i16> splat (i16 8192), <2 x i16> %upto3
  %is5 = icmp eq <2 x i16> %size, splat (i16 5)
  %upto5 = select <2 x i1> %is5, <2 x i16> splat (i16 8448), <2 x i16> %upto4
  %is6 = icmp eq <2 x i16> %size, splat (i16 6)
  %upto6 = select <2 x i1> %is6, <2 x i16> splat (i16 8704), <2 x i16> %upto5
  %is7 = icmp eq <2 x i16> %size, splat (i16 7)
  %upto7 = select <2 x i1> %is7, <2 x i16> splat (i16 8960), <2 x i16> %upto6
  %is8 = icmp eq <2 x i16> %size, splat (i16 127)
  %upto8 = select <2 x i1> %is8, <2 x i16> splat (i16 32256), <2 x i16> %upto7
  ret <2 x i16> %upto8
}
; -----
; Bytes share a shift whose amount is known, from before the loop, to leave their fields room.
; CASE: on gfx1100 --no-measure
; COUNT 1: lshr i32 %\S+, %
; LACKS: lshr <
define void @fields(ptr %p, i8 %thread, i32 %n) {
entry:
  %twice = shl nuw i8 %thread, 1
  %amount = and i8 %twice, 6
  %one = insertelement <4 x i8> poison, i8 %amount, i64 0
  %amounts = shufflevector <4 x i8> %one, <4 x i8> poison, <4 x i32> zeroinitializer
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr i32, ptr %p, i32 %i
  %bytes = load <4 x i8>, ptr %at
  %moved = lshr <4 x i8> %bytes, %amounts
  %fields = and <4 x i8> %moved, splat (i8 3)
  store <4 x i8> %fields, ptr %at
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %end, label %loop
end:
  ret void
}
; -----
; Of two words, a permute picks the byte that holds each nibble, and one shift does the rest.
; CASE: on sm_80 --no-measure
; COUNT 1: prmt\(i32 %\S+, i32 %\S+, i32 %
; LACKS: ashr
define void @nibbles(ptr %p, i32 %thread, i32 %n) {
entry:
  %amount = and i32 %thread, 28
  %one = insertelement <2 x i32> poison, i32 %amount, i64 0
  %amounts = shufflevector <2 x i32> %one, <2 x i32> poison, <2 x i32> zeroinitializer
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr i64, ptr %p, i32 %i
  %words = load <2 x i32>, ptr %at
  %moved = ashr <2 x i32> %words, %amounts
  %fields = and <2 x i32> %moved, splat (i32 15)
  %halves = uitofp <2 x i32> %fields to <2 x half>
  store <2 x half> %halves, ptr %at
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %end, label %loop
end:
  ret void
}
; -----
; With subnormals flushed, a byte still goes into a mantissa, as no float on that way is tiny.
; CASE: on sm_80 --no-measure
; SAYS: subnormals are flushed
; LACKS: uitofp
define <4 x float> @flushed(<4 x i8> %bytes, <4 x float> %scales) "denormal-fp-math-f32"="preserve-sign" {
  %values = uitofp <4 x i8> %bytes to <4 x float>
  %centred = fsub <4 x float> %values, splat (float 128.0)
  %result = fmul <4 x float> %centred, %scales
  ret <4 x float> %result
}
; -----
; Four accumulators that are only summed become one, with a dot product. The sum comes after a merge.
; CASE: on gfx1100 --no-measure
; LACKS: add nsw
; SAYS: carries 4 accumulators as 1
; COUNT 1: call i32 @llvm.amdgcn.\w*dot4
define i32 @dot(ptr %a, ptr %b, i32 %n) {
entry:
  %is_empty = icmp eq i32 %n, 0
  br i1 %is_empty, label %end, label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sums = phi <4 x i32> [ zeroinitializer, %entry ], [ %added, %loop ]
  %at = getelementptr i32, ptr %a, i32 %i
  %bt = getelementptr i32, ptr %b, i32 %i
  %x = load <4 x i8>, ptr %at
  %y = load <4 x i8>, ptr %bt
  %wide_x = sext <4 x i8> %x to <4 x i32>
  %wide_y = sext <4 x i8> %y to <4 x i32>
  %products = mul nsw <4 x i32> %wide_x, %wide_y
  %added = add nsw <4 x i32> %sums, %products
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %end, label %loop
end:
  %last = phi <4 x i32> [ zeroinitializer, %entry ], [ %added, %loop ]
  %total = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %last)
  ret i32 %total
}
; -----
; Narrow products, and their narrow sum, are read through their extension.
; CASE: on gfx1100 --no-measure
; COUNT 1: call i32 @llvm.amdgcn.\w*dot4
; LACKS: mul
define i32 @narrow_products(<4 x i8> %codes, <4 x i8> %y) {
  %nibbles = and <4 x i8> %codes, splat (i8 15)
  %a = zext <4 x i8> %nibbles to <4 x i16>
  %b = sext <4 x i8> %y to <4 x i16>
  %products = mul <4 x i16> %a, %b
  %low = shufflevector <4 x i16> %products, <4 x i16> poison, <2 x i32> <i32 0, i32 1>
  %high = shufflevector <4 x i16> %products, <4 x i16> poison, <2 x i32> <i32 2, i32 3>
  %pairs = add <2 x i16> %low, %high
  %wide = sext <2 x i16> %pairs to <2 x i32>
  %total = call i32 @llvm.vector.reduce.add.v2i32(<2 x i32> %wide)
  ret i32 %total
}
