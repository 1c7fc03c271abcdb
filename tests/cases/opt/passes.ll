; What a loop does not change leaves it.
; CASE: on gfx1100 --no-measure
; COUNT 1: (?s)mul i32 %a, %b.*loop:
define void @hoisted(ptr %p, i32 noundef %a, i32 noundef %b, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr i32, ptr %p, i32 %i
  %x = load i32, ptr %at
  %scale = mul i32 %a, %b
  %y = xor i32 %x, %scale
  store i32 %y, ptr %at
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %end, label %loop
end:
  ret void
}
; -----
; A division may trap, so it stays behind its guard.
; CASE: on gfx1100 --no-measure
; COUNT 1: divide:\n  %q = udiv
define void @guarded(ptr %p, i32 noundef %a, i32 noundef %b, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %zero = icmp eq i32 %b, 0
  br i1 %zero, label %latch, label %divide
divide:
  %q = udiv i32 %a, %b
  store volatile i32 %q, ptr %p
  br label %latch
latch:
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %end, label %loop
end:
  ret void
}
; -----
; Halves that come and go in pairs cross the phi as one register.
; CASE: on sm_80 --no-measure
; COUNT 1: phi <2 x half>
; VERIFIED
; LACKS: phi half
define void @paired(ptr %in, ptr %out, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %low = phi half [ 0xH0000, %entry ], [ %new.low, %loop ]
  %high = phi half [ 0xH0000, %entry ], [ %new.high, %loop ]
  %half = insertelement <2 x half> poison, half %low, i32 0
  %pair = insertelement <2 x half> %half, half %high, i32 1
  store volatile <2 x half> %pair, ptr %out
  %new = load volatile <2 x half>, ptr %in
  %new.low = extractelement <2 x half> %new, i32 0
  %new.high = extractelement <2 x half> %new, i32 1
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %end, label %loop
end:
  ret void
}
; -----
; A small constant table goes into registers.
; CASE: on gfx1100 --no-measure
; LACKS: load i8
; COUNT 1: call i32 @llvm.amdgcn.perm
@table = private constant [8 x i8] c"\00\01\02\03\04\06\08\0C"
define i8 @looked_up(i32 noundef %x) {
  %code = and i32 %x, 7
  %at = getelementptr inbounds [8 x i8], ptr @table, i32 0, i32 %code
  %y = load i8, ptr %at
  ret i8 %y
}


; -----
; A promise of a range does not hold of a value whose high bits have changed.
; CASE: on gfx1100
; LACKS: range\(i64
define i32 @f(ptr %p, i32 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i1, %loop ]
  %acc = phi <2 x i64> [ zeroinitializer, %entry ], [ %acc1, %loop ]
  %v = load volatile <2 x i32>, ptr %p, align 8
  %w = zext <2 x i32> %v to <2 x i64>
  %acc1 = add <2 x i64> %acc, %w
  %i1 = add i32 %i, 1
  %c = icmp ult i32 %i1, %n
  br i1 %c, label %loop, label %exit
exit:
  %s = call range(i64 0, -9223372036854775808) i64 @llvm.vector.reduce.add.v2i64(<2 x i64> %acc)
  %t = trunc i64 %s to i32
  ret i32 %t
}
declare i64 @llvm.vector.reduce.add.v2i64(<2 x i64>)
; -----
; Nor does `noundef` hold above the loop's guard.
; CASE: on gfx1100 --no-measure
; LACKS: umin.i32\(i32 noundef
define void @f(ptr %p, i32 %a, i32 %b, i32 noundef %n) {
entry:
  %x = add nsw i32 %a, %b
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %i1, %body ]
  %c = icmp slt i32 %i, %n
  br i1 %c, label %body, label %exit
body:
  %m = call i32 @llvm.umin.i32(i32 noundef %x, i32 77)
  store volatile i32 %m, ptr %p, align 4
  %i1 = add i32 %i, 1
  br label %head
exit:
  ret void
}
declare i32 @llvm.umin.i32(i32, i32)
