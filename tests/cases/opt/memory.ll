; Bytes that are only 2-aligned, by the word of a later load, become one load and a dot product.
; CASE: on sm_80
; COUNT 1: load <4 x i8>, ptr %p, align 2
; COUNT 1: call i32 @llvm.nvvm.idp4a
; LACKS: load i8
; VERIFIED
define i32 @sum(ptr %p, ptr %out) {
  %a = load i8, ptr %p, align 1
  %p1 = getelementptr inbounds i8, ptr %p, i64 1
  %b = load i8, ptr %p1, align 1
  %p2 = getelementptr inbounds i8, ptr %p, i64 2
  %c = load i8, ptr %p2, align 1
  %p3 = getelementptr inbounds i8, ptr %p, i64 3
  %d = load i8, ptr %p3, align 1
  %p4 = getelementptr inbounds i8, ptr %p, i64 4
  %scale = load half, ptr %p4, align 2
  store half %scale, ptr %out, align 2
  %wa = sext i8 %a to i32
  %wb = sext i8 %b to i32
  %wc = sext i8 %c to i32
  %wd = sext i8 %d to i32
  %ab = add i32 %wa, %wb
  %cd = add i32 %wc, %wd
  %all = add i32 %ab, %cd
  ret i32 %all
}
; -----
; Each load follows a store that it may overlap, so all stay.
; CASE: on gfx1100
; UNCHANGED
define void @halve(ptr align 4 %p, ptr align 4 %q) {
  %a = load i8, ptr %p, align 4
  %ha = lshr i8 %a, 1
  store i8 %ha, ptr %q, align 4
  %p1 = getelementptr inbounds i8, ptr %p, i64 1
  %b = load i8, ptr %p1, align 1
  %hb = lshr i8 %b, 1
  %q1 = getelementptr inbounds i8, ptr %q, i64 1
  store i8 %hb, ptr %q1, align 1
  %p2 = getelementptr inbounds i8, ptr %p, i64 2
  %c = load i8, ptr %p2, align 2
  %hc = lshr i8 %c, 1
  %q2 = getelementptr inbounds i8, ptr %q, i64 2
  store i8 %hc, ptr %q2, align 2
  %p3 = getelementptr inbounds i8, ptr %p, i64 3
  %d = load i8, ptr %p3, align 1
  %hd = lshr i8 %d, 1
  %q3 = getelementptr inbounds i8, ptr %q, i64 3
  store i8 %hd, ptr %q3, align 1
  ret void
}
; -----
; In place, no store overlaps a later load. The loop is unrolled, and its bytes are one word.
; CASE: on gfx1100
; COUNT 1: load <4 x i8>
; COUNT 1: store <4 x i8>
; LACKS: phi|br i1
; SAYS: unrolled the loop at line 7 \(a trusted step\)
; SAYS: measured and weighted by trip counts
; VERIFIED
define void @halve(ptr align 4 %p) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i8, ptr %p, i64 %i
  %x = load i8, ptr %at, align 1
  %y = lshr i8 %x, 1
  store i8 %y, ptr %at, align 1
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 4
  br i1 %done, label %end, label %loop
end:
  ret void
}
; -----
; The user has asked that it is not unrolled.
; CASE: on gfx1100
; UNCHANGED
define void @halve(ptr align 4 %p) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i8, ptr %p, i64 %i
  %x = load i8, ptr %at, align 1
  %y = lshr i8 %x, 1
  store i8 %y, ptr %at, align 1
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 4
  br i1 %done, label %end, label %loop, !llvm.loop !0
end:
  ret void
}
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}
; -----
; A local array between two rolled loops goes into registers.
; CASE: on sm_80
; LACKS: alloca|call void @llvm.lifetime|store
; COUNT 1: call i32 @llvm.nvvm.idp4a
; VERIFIED
define i32 @unpacked(i32 %word, ptr align 4 %x) {
  %array = alloca [4 x i8], align 1
  call void @llvm.lifetime.start.p0(ptr %array)
  br label %1
1:
  %i = phi i32 [ 0, %0 ], [ %next, %1 ]
  %amount = shl i32 %i, 3
  %moved = lshr i32 %word, %amount
  %byte = trunc i32 %moved to i8
  %code = and i8 %byte, 15
  %to = getelementptr inbounds i8, ptr %array, i32 %i
  store i8 %code, ptr %to, align 1
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, 4
  br i1 %done, label %2, label %1
2:
  %j = phi i32 [ 0, %1 ], [ %further, %2 ]
  %sum = phi i32 [ 0, %1 ], [ %more, %2 ]
  %from = getelementptr inbounds i8, ptr %array, i32 %j
  %w = load i8, ptr %from, align 1
  %at = getelementptr inbounds i8, ptr %x, i32 %j
  %a = load i8, ptr %at, align 1
  %ww = sext i8 %w to i32
  %wa = sext i8 %a to i32
  %product = mul i32 %ww, %wa
  %more = add i32 %sum, %product
  %further = add i32 %j, 1
  %over = icmp eq i32 %further, 4
  br i1 %over, label %3, label %2
3:
  call void @llvm.lifetime.end.p0(ptr %array)
  ret i32 %more
}
; -----
; A switch that adds or subtracts is a product by a weight.
; CASE: on sm_80
; LACKS: switch
; COUNT 2: call i32 @llvm.nvvm.idp4a
; SAYS: made selects of the branch at line \d+
; VERIFIED
define i32 @ternary(i32 %word, ptr align 4 %x) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %join ]
  %sum = phi i32 [ 0, %entry ], [ %more, %join ]
  %amount = shl i32 %i, 2
  %moved = lshr i32 %word, %amount
  %code = and i32 %moved, 3
  %at = getelementptr inbounds i8, ptr %x, i32 %i
  %byte = load i8, ptr %at, align 1
  %a = sext i8 %byte to i32
  switch i32 %code, label %join [
    i32 0, label %down
    i32 2, label %up
  ]
down:
  %less = sub nsw i32 %sum, %a
  br label %join
up:
  %plus = add nsw i32 %sum, %a
  br label %join
join:
  %more = phi i32 [ %sum, %loop ], [ %less, %down ], [ %plus, %up ]
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, 8
  br i1 %done, label %end, label %loop
end:
  ret i32 %more
}
; -----
; An arm that may trap, or that loads, must not run on the other way.
; CASE: on gfx1100
; COUNT 2: br i1
; LACKS: select
define i32 @guarded(i32 %x, i32 %y, ptr %p) {
entry:
  %zero = icmp eq i32 %y, 0
  br i1 %zero, label %next, label %divide
divide:
  %q = udiv i32 %x, %y
  br label %next
next:
  %r = phi i32 [ 0, %entry ], [ %q, %divide ]
  br i1 %zero, label %end, label %read
read:
  %v = load i32, ptr %p, align 4
  br label %end
end:
  %s = phi i32 [ %r, %next ], [ %v, %read ]
  %both = and i32 %s, %x
  %either = or i32 %s, %x
  %total = add i32 %both, %either
  ret i32 %total
}
; -----
; No entry of a large table has a high bit, so the bytes add as words.
; CASE: on gfx1100
; COUNT 2: load i32
; LACKS: add <4 x i8>
; VERIFIED
@grid = private constant [80 x i8] c"\08\19\2B\08\19\08\08\2B\2B\19\08\19\2B\08\19\08\08\2B\2B\19\08\19\2B\08\19\08\08\2B\2B\19\08\19\2B\08\19\08\08\2B\2B\19\08\19\2B\08\19\08\08\2B\2B\19\08\19\2B\08\19\08\08\2B\2B\19\08\19\2B\08\19\08\08\2B\2B\19\08\19\2B\08\19\08\08\2B\2B\19", align 4
define i32 @both(i32 %i, i32 %j) {
  %p = getelementptr inbounds i32, ptr @grid, i32 %i
  %a = load i32, ptr %p, align 4
  %q = getelementptr inbounds i32, ptr @grid, i32 %j
  %b = load i32, ptr %q, align 4
  %x = bitcast i32 %a to <4 x i8>
  %y = bitcast i32 %b to <4 x i8>
  %sums = add <4 x i8> %x, %y
  %word = bitcast <4 x i8> %sums to i32
  ret i32 %word
}
; -----
; A product of a half and a small integer is exact in f32, so it is a product of halves.
; CASE: on sm_80
; LACKS: float
; VERIFIED
define <4 x half> @scaled(<4 x i8> %q, half %scale) {
  %wide = fpext contract half %scale to float
  %one = insertelement <4 x float> poison, float %wide, i32 0
  %all = shufflevector <4 x float> %one, <4 x float> poison, <4 x i32> zeroinitializer
  %x = sitofp <4 x i8> %q to <4 x float>
  %product = fmul contract <4 x float> %all, %x
  %y = fptrunc contract <4 x float> %product to <4 x half>
  ret <4 x half> %y
}
; -----
; A half does not hold every 16-bit integer.
; CASE: on sm_80
; LACKS: fmul [^\n]*half
define <4 x half> @scaled(<4 x i16> %q, half %scale) {
  %wide = fpext half %scale to float
  %one = insertelement <4 x float> poison, float %wide, i32 0
  %all = shufflevector <4 x float> %one, <4 x float> poison, <4 x i32> zeroinitializer
  %x = sitofp <4 x i16> %q to <4 x float>
  %product = fmul <4 x float> %all, %x
  %y = fptrunc <4 x float> %product to <4 x half>
  ret <4 x half> %y
}
