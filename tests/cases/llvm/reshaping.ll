; A constant within a stored expression is not the stored value.
; HAS: store i32 ptrtoint
; LACKS: store <
@s = internal addrspace(3) global [64 x i8] undef, align 16
define void @f(ptr align 16 %p, i32 %x) {
  %q = getelementptr i8, ptr %p, i64 4
  store i32 %x, ptr %p, align 4
  store i32 ptrtoint (ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @s, i32 16) to i32), ptr %q, align 4
  ret void
}
; -----
; Floats are not folded, though assembly takes them as integers: the NaN would be another than the chip's.
; HAS: sub.f16x2
; LACKS: phi
target triple = "nvptx64-nvidia-cuda"
define i32 @f(i32 %x) {
e:
  br label %l
l:
  %i = phi i32 [31744, %e], [%n, %l]
  %h = call i32 asm "sub.f16x2 $0, $1, $2;", "=r,r,r"(i32 %i, i32 %i)
  %r = lshr i32 %h, %x
  %n = add i32 %i, 1
  %c = icmp ult i32 %n, 31745
  br i1 %c, label %l, label %o
o:
  ret i32 %r
}
; -----
; A block whose address is taken stays.
; HAS: br i1
@address = global ptr blockaddress(@f, %a)
define i32 @f(i1 %k) {
e:
  br i1 %k, label %a, label %j
a:
  br label %j
j:
  %y = phi i32 [ 1, %a ], [ 2, %e ]
  ret i32 %y
}
; -----
; The address of a lookup comes after its index, which is now a lane.
; HAS: load <4 x i8>
@t = private constant [4 x i8] c"\01\05\07\09"
define i8 @lk(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 1
  %a = load i8, ptr %p, align 4
  %g = getelementptr inbounds i8, ptr @t, i8 %a
  %v = load i8, ptr %g
  %b = load i8, ptr %q
  %q2 = getelementptr i8, ptr %p, i64 2
  %c = load i8, ptr %q2
  %q3 = getelementptr i8, ptr %p, i64 3
  %d = load i8, ptr %q3
  %s = add i8 %v, %b
  %s2 = add i8 %c, %d
  %s3 = add i8 %s, %s2
  ret i8 %s3
}
; -----
; An address that is made after a barrier does not hinder the proof.
; HAS: load <2 x i16>
declare void @bar(...)
define i32 @afterbar(ptr %p, ptr %o, i32 %i) {
  %a = load i16, ptr %p, align 4
  %q = getelementptr i8, ptr %p, i64 2
  %b = load i16, ptr %q, align 2
  %s = add i16 %a, %b
  call void @bar()
  %j = xor i32 %i, 5
  %r = getelementptr i16, ptr %o, i32 %j
  store i16 %s, ptr %r, align 2
  ret i32 0
}
; -----
; The cases of a switch lead to its default, which cannot be reached.
; HAS: switch
declare void @bar(...)
define i32 @sw2(i32 %k, i32 %x) {
e:
  %z = mul i32 %x, 3
  call void @bar(i32 %z)
  switch i32 %k, label %u [ i32 0, label %a
   i32 1, label %a ]
a:
  br label %u
u:
  unreachable
}
; -----
; Phis swap their values, and are spelled tightly.
; HAS: %r = phi i32 \[ 1, %e \], \[ %x, %"l p" \]
@t = private constant [4 x i8] c"\01\05\07\09"
declare void @bar(...)
define i32 @ptrs(ptr %p, i32 %x, i1 %q) {
e:
  br i1 %q, label %"l p", label %o
"l p":
  %i = phi i32 [0, %e], [%n, %"l p"]
  %a = phi i32 [undef, %e], [%b, %"l p"]
  %b = phi i32 [%x, %e], [%a, %"l p"]
  %pp = phi ptr [@t, %e], [%pn, %"l p"]
  %v = load i8, ptr %pp
  %c0 = icmp eq i32 %i, 0
  %pn = select i1 %c0, ptr %p, ptr null
  store i32 %i, ptr %p
  %n = add i32 %i, 1
  %c = icmp ult i32 %n, 2
  br i1 %c, label %"l p", label %o
o:
  %r = phi i32[%a, %"l p"],[1, %e]
  %r2 = phi ptr [%pp, %"l p"],[null, %e]
  call void (...) @bar(ptr %r2)
  ret i32 %r
}
; -----
; A block that is joined to another keeps its debug records.
; HAS: #dbg_value\(i32 %egvec
; LACKS: phi
define i32 @f(ptr %p0) !dbg !3 {
e:
  %p = getelementptr i8, ptr %p0, i64 4
  %x = load i32, ptr %p
    #dbg_value(i32 %x, !5, !DIExpression(), !6)
  %c = icmp eq i32 %x, 0
  br i1 %c, label %a, label %j
a:
  br label %j
j:
  %y = phi i32 [1, %a], [%x, %e]
    #dbg_value(i32 %y, !5, !DIExpression(), !6)
  ret i32 %y
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, unit: !0, spFlags: DISPFlagDefinition, type: !4)
!4 = !DISubroutineType(types: !{})
!5 = !DILocalVariable(name: "v", scope: !3)
!6 = !DILocation(line: 1, scope: !3)
; -----
; A store of a lane that is loaded again later parts the loads.
; LACKS: load <4
define i8 @f(ptr align 4 %p) {
  %p1 = getelementptr i8, ptr %p, i64 1
  %p2 = getelementptr i8, ptr %p, i64 2
  %p3 = getelementptr i8, ptr %p, i64 3
  %a = load i8, ptr %p
  %b = load i8, ptr %p1
  store i8 %a, ptr %p3
  %c = load i8, ptr %p2
  %d = load i8, ptr %p3
  %ab = add i8 %a, %b
  %cd = add i8 %c, %d
  %y = add i8 %ab, %cd
  ret i8 %y
}
; -----
; An unsigned index that may wrap has neighbours only within its low zeros.
; HAS: load <2 x i16>, ptr %first, align 2
; HAS: %far = load i16
define i16 @f(ptr %p, i32 %n) {
  %i = shl i32 %n, 1
  %j = add i32 %i, 1
  %k = add i32 %i, 2
  %wi = zext i32 %i to i64
  %wj = zext i32 %j to i64
  %wk = zext i32 %k to i64
  %first = getelementptr i16, ptr %p, i64 %wi
  %second = getelementptr i16, ptr %p, i64 %wj
  %third = getelementptr i16, ptr %p, i64 %wk
  %a = load i16, ptr %first, align 2
  %b = load i16, ptr %second, align 2
  %far = load i16, ptr %third, align 2
  %ab = add i16 %a, %b
  %y = add i16 %ab, %far
  ret i16 %y
}
; -----
; The words start after an odd byte that is put to another use.
; HAS: ptr %p, i64 1\n.* = load <4 x i8>
; HAS: %scale = load i8
define i8 @f(ptr %p) {
  %scale = load i8, ptr %p
  %p1 = getelementptr i8, ptr %p, i64 1
  %p2 = getelementptr i8, ptr %p, i64 2
  %p3 = getelementptr i8, ptr %p, i64 3
  %p4 = getelementptr i8, ptr %p, i64 4
  %a = load i8, ptr %p1
  %b = load i8, ptr %p2
  %c = load i8, ptr %p3
  %d = load i8, ptr %p4
  %ab = add i8 %a, %b
  %cd = add i8 %c, %d
  %sum = add i8 %ab, %cd
  %y = mul i8 %sum, %scale
  ret i8 %y
}
