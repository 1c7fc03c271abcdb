; Each function is compared with the first. The comment before it has a pattern for the verdict.
target triple = "x86_64-unknown-linux-gnu"
@twice = private constant [4 x i8] c"\00\02\04\06"

define void @plain(ptr noalias noundef %p, ptr noalias noundef %q) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %from = getelementptr i8, ptr %p, i64 %i
  %to = getelementptr i8, ptr %q, i64 %i
  %x = load i8, ptr %from
  %y = add i8 %x, %x
  store i8 %y, ptr %to
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 2
  br i1 %more, label %loop, label %end
end:
  ret void
}

; proved
define void @flag_that_holds(ptr noalias noundef readonly %p, ptr noalias noundef writeonly %q) memory(argmem: readwrite) {
  %x = load <2 x i8>, ptr %p, align 1
  %low = and <2 x i8> %x, splat (i8 127)
  %y = shl nuw <2 x i8> %low, splat (i8 1)
  store <2 x i8> %y, ptr %q, align 1
  ret void
}

; unknown: .* poison only where it was
define void @flag_that_fails(ptr noalias noundef %p, ptr noalias noundef %q) {
  %x = load <2 x i8>, ptr %p, align 1
  %y = shl nuw <2 x i8> %x, splat (i8 1)
  store <2 x i8> %y, ptr %q, align 1
  ret void
}

; proved
define void @poison_that_is_dropped(ptr noalias noundef %p, ptr noalias noundef %q) {
  %x = load <2 x i8>, ptr %p, align 1
  %wide = shufflevector <2 x i8> %x, <2 x i8> poison, <4 x i32> <i32 0, i32 1, i32 2, i32 poison>
  %sum = add <4 x i8> %wide, %wide
  %y = shufflevector <4 x i8> %sum, <4 x i8> poison, <2 x i32> <i32 0, i32 1>
  store <2 x i8> %y, ptr %q, align 1
  ret void
}

; unknown: .* poison only where it was
define void @poison_for_zero(ptr noalias noundef %p, ptr noalias noundef %q) {
  %x = load <2 x i8>, ptr %p, align 1
  %sum = add <2 x i8> %x, %x
  %y = or <2 x i8> %sum, <i8 0, i8 poison>
  store <2 x i8> %y, ptr %q, align 1
  ret void
}

; unknown: .* poison only where it was
define void @unset_local(ptr noalias noundef %p, ptr noalias noundef %q) {
  %local = alloca <2 x i8>, align 2
  %unset = load <2 x i8>, ptr %local, align 2
  %x = load <2 x i8>, ptr %p, align 1
  %sum = add <2 x i8> %x, %x
  %y = or <2 x i8> %sum, %unset
  store <2 x i8> %y, ptr %q, align 1
  ret void
}

; unknown: .* store at line \d+ is out of bounds
define void @past_a_local(ptr noalias noundef %p, ptr noalias noundef %q) {
  %local = alloca i8
  %x = load <2 x i8>, ptr %p, align 1
  store <2 x i8> %x, ptr %local, align 1
  %y = add <2 x i8> %x, %x
  store <2 x i8> %y, ptr %q, align 1
  ret void
}

; unknown: the new function's .* may be undefined
define void @past_a_table(ptr noalias noundef %p, ptr noalias noundef %q) {
  %first = load i8, ptr %p
  %index = zext i8 %first to i64
  %at = getelementptr [4 x i8], ptr @twice, i64 0, i64 %index
  %unused = load i8, ptr %at
  %x = load <2 x i8>, ptr %p, align 1
  %y = add <2 x i8> %x, %x
  store <2 x i8> %y, ptr %q, align 1
  ret void
}

; unknown: the new function's .* may be undefined
define void @dividing(ptr noalias noundef %p, ptr noalias noundef %q) {
  %x = load <2 x i8>, ptr %p, align 1
  %unused = udiv <2 x i8> splat (i8 1), %x
  %y = add <2 x i8> %x, %x
  store <2 x i8> %y, ptr %q, align 1
  ret void
}

; unknown: the new function's .* may be undefined
define void @assuming(ptr noalias noundef %p, ptr noalias noundef %q) {
  %first = load i8, ptr %p
  %is_small = icmp ult i8 %first, 9
  call void @llvm.assume(i1 %is_small)
  %x = load <2 x i8>, ptr %p, align 1
  %y = add <2 x i8> %x, %x
  store <2 x i8> %y, ptr %q, align 1
  ret void
}

; unknown: .* only the new function stores to %p\[0\]
define void @storing_back(ptr noalias noundef %p, ptr noalias noundef %q) {
  %x = load <2 x i8>, ptr %p, align 1
  store <2 x i8> %x, ptr %p, align 1
  %y = add <2 x i8> %x, %x
  store <2 x i8> %y, ptr %q, align 1
  ret void
}

; unknown: .* steps from %p to an address that may be out of bounds
define void @stepping_out(ptr noalias noundef %p, ptr noalias noundef %q) {
  %out = getelementptr inbounds i8, ptr %p, i64 8
  %back = getelementptr i8, ptr %out, i64 -8
  %x = load <2 x i8>, ptr %back, align 1
  %y = add <2 x i8> %x, %x
  store <2 x i8> %y, ptr %q, align 1
  ret void
}

; unknown: .* %q has gained the attribute readonly
define void @false_attribute(ptr noalias noundef %p, ptr noalias noundef readonly %q) {
  %x = load <2 x i8>, ptr %p, align 1
  %y = add <2 x i8> %x, %x
  store <2 x i8> %y, ptr %q, align 1
  ret void
}

; unknown: .* it has gained the attribute memory\(read\)
define void @false_effects(ptr noalias noundef %p, ptr noalias noundef %q) memory(read) {
  %x = load <2 x i8>, ptr %p, align 1
  %y = add <2 x i8> %x, %x
  store <2 x i8> %y, ptr %q, align 1
  ret void
}

; unknown: .* looks at the addresses
define void @by_its_address(ptr noalias noundef %p, ptr noalias noundef %q) {
  %address = ptrtoint ptr %p to i64
  %is_odd = trunc i64 %address to i1
  %x = load <2 x i8>, ptr %p, align 1
  %sum = add <2 x i8> %x, %x
  %y = select i1 %is_odd, <2 x i8> %x, <2 x i8> %sum
  store <2 x i8> %y, ptr %q, align 1
  ret void
}
