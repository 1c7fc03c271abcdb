; An unchanged kernel is reported whole.
; CASE: on its chip
; UNCHANGED
; SAYS: @bump: 5 -> 5 instructions, measured
target triple = "nvptx64-nvidia-cuda"

$bump = comdat any

define ptx_kernel void @bump(ptr noundef %p) "target-cpu"="sm_80" comdat {
  %x = load i32, ptr %p, align 4
  %y = add nsw i32 %x, 1
  store i32 %y, ptr %p, align 4
  ret void
}
; -----
; This gains only if `opt -O3` runs again, which users do not do.
; CASE: on its chip
; UNCHANGED
; SAYS: left out the new form
target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @k(ptr %a, ptr %b, ptr %o) "target-cpu"="sm_80" {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %i = zext i32 %t to i64
  %pa = getelementptr i32, ptr %a, i64 %i
  %x = load i32, ptr %pa, align 4
  %pb = getelementptr i32, ptr %b, i64 %i
  %y = load i32, ptr %pb, align 4
  %po = getelementptr [4 x float], ptr %o, i64 %i
  %xs0 = lshr i32 %x, 24
  %x0 = trunc i32 %xs0 to i8
  %y0 = trunc i32 %y to i8
  %m0 = mul i8 %x0, %y0
  %f0 = sitofp i8 %m0 to float
  %r0 = fmul float %f0, 2.500000e-01
  %p0 = getelementptr i8, ptr %po, i64 0
  store volatile float %r0, ptr %p0, align 4
  %xs1 = lshr i32 %x, 16
  %x1 = trunc i32 %xs1 to i8
  %ys1 = lshr i32 %y, 8
  %y1 = trunc i32 %ys1 to i8
  %m1 = mul i8 %x1, %y1
  %f1 = sitofp i8 %m1 to float
  %r1 = fmul float %f1, 2.500000e-01
  %p1 = getelementptr i8, ptr %po, i64 4
  store volatile float %r1, ptr %p1, align 4
  %xs2 = lshr i32 %x, 8
  %x2 = trunc i32 %xs2 to i8
  %ys2 = lshr i32 %y, 16
  %y2 = trunc i32 %ys2 to i8
  %m2 = mul i8 %x2, %y2
  %f2 = sitofp i8 %m2 to float
  %r2 = fmul float %f2, 2.500000e-01
  %p2 = getelementptr i8, ptr %po, i64 8
  store volatile float %r2, ptr %p2, align 4
  %x3 = trunc i32 %x to i8
  %ys3 = lshr i32 %y, 24
  %y3 = trunc i32 %ys3 to i8
  %m3 = mul i8 %x3, %y3
  %f3 = sitofp i8 %m3 to float
  %r3 = fmul float %f3, 2.500000e-01
  %p3 = getelementptr i8, ptr %po, i64 12
  store volatile float %r3, ptr %p3, align 4
  ret void
}
; -----
; What the back end cannot compile stays as it is.
; CASE: on its chip
; UNCHANGED
; SAYS: the whole function could not be counted
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n) "target-cpu"="gfx1100" comdat {
start:
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  br label %again
again:
  %i = phi i32 [ %thread, %start ], [ %next, %again ]
  %at = getelementptr [2 x i32], ptr addrspace(1) %p, i32 %i
  %second = getelementptr i32, ptr addrspace(1) %at, i32 1
  %av = load <4 x i8>, ptr addrspace(1) %at, align 4
  %bv = load <4 x i8>, ptr addrspace(1) %second, align 4
  %x = sext <4 x i8> %av to <4 x i32>
  %y = sext <4 x i8> %bv to <4 x i32>
  %products = mul <4 x i32> %x, %y
  %r = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %products)
  store i32 %r, ptr addrspace(1) %at, align 4
  call void @llvm.nvvm.membar.gl()
  %next = add i32 %i, 32
  %more = icmp ult i32 %next, %n
  br i1 %more, label %again, label %end
end:
  ret void
}
$k = comdat any
; -----
; An assumption after a call that may not return says nothing of what comes before.
; CASE: on its chip
; COUNT 1: icmp ult i32 %x, 1000
target triple = "amdgcn-amd-amdhsa"
define void @f(i32 noundef %x) "target-cpu"="gfx1100" {
  %small = icmp ult i32 %x, 1000
  %t = select i1 %small, i32 %x, i32 7
  call void @use(i32 %t)
  %c = icmp ult i32 %x, 256
  call void @llvm.assume(i1 %c)
  ret void
}
declare void @use(i32)
; -----
; Without noundef, a value out of its range is only poison, and a new form would freeze it.
; CASE: on its chip
; COUNT 1: , 230
target triple = "amdgcn-amd-amdhsa"
define i32 @f(i32 range(i32 0, 200) %x, i32 %y) "target-cpu"="gfx1100" {
  %clamped = call i32 @llvm.umin.i32(i32 %x, i32 200)
  %s = xor i32 %clamped, %y
  %small = icmp ult i32 %x, 230
  %t = select i1 %small, i32 %s, i32 7
  ret i32 %t
}
; -----
; This function gains alone. But with the constant that its kernel passes, ptxas folds it only as it stands.
; CASE: on its chip
; UNCHANGED
; SAYS: costs its caller @k more
target triple = "nvptx64-nvidia-cuda"
define internal void @spread(ptr %p, i32 noundef %w) noinline "target-cpu"="sm_80" {
  %up0 = shl i32 %w, 28
  %signed0 = ashr i32 %up0, 28
  %unsigned0 = lshr i32 %up0, 28
  %less0 = sub i32 %signed0, %unsigned0
  %biased0 = add i32 %less0, -3
  %float0 = sitofp i32 %biased0 to float
  %at0 = getelementptr i8, ptr %p, i64 0
  store float %float0, ptr %at0, align 4
  %up1 = shl i32 %w, 24
  %signed1 = ashr i32 %up1, 28
  %unsigned1 = lshr i32 %up1, 28
  %less1 = sub i32 %signed1, %unsigned1
  %biased1 = add i32 %less1, -3
  %float1 = sitofp i32 %biased1 to float
  %at1 = getelementptr i8, ptr %p, i64 4
  store float %float1, ptr %at1, align 4
  %up2 = shl i32 %w, 20
  %signed2 = ashr i32 %up2, 28
  %unsigned2 = lshr i32 %up2, 28
  %less2 = sub i32 %signed2, %unsigned2
  %biased2 = add i32 %less2, -3
  %float2 = sitofp i32 %biased2 to float
  %at2 = getelementptr i8, ptr %p, i64 8
  store float %float2, ptr %at2, align 4
  %up3 = shl i32 %w, 16
  %signed3 = ashr i32 %up3, 28
  %unsigned3 = lshr i32 %up3, 28
  %less3 = sub i32 %signed3, %unsigned3
  %biased3 = add i32 %less3, -3
  %float3 = sitofp i32 %biased3 to float
  %at3 = getelementptr i8, ptr %p, i64 12
  store float %float3, ptr %at3, align 4
  %up4 = shl i32 %w, 12
  %signed4 = ashr i32 %up4, 28
  %unsigned4 = lshr i32 %up4, 28
  %less4 = sub i32 %signed4, %unsigned4
  %biased4 = add i32 %less4, -3
  %float4 = sitofp i32 %biased4 to float
  %at4 = getelementptr i8, ptr %p, i64 16
  store float %float4, ptr %at4, align 4
  %up5 = shl i32 %w, 8
  %signed5 = ashr i32 %up5, 28
  %unsigned5 = lshr i32 %up5, 28
  %less5 = sub i32 %signed5, %unsigned5
  %biased5 = add i32 %less5, -3
  %float5 = sitofp i32 %biased5 to float
  %at5 = getelementptr i8, ptr %p, i64 20
  store float %float5, ptr %at5, align 4
  %up6 = shl i32 %w, 4
  %signed6 = ashr i32 %up6, 28
  %unsigned6 = lshr i32 %up6, 28
  %less6 = sub i32 %signed6, %unsigned6
  %biased6 = add i32 %less6, -3
  %float6 = sitofp i32 %biased6 to float
  %at6 = getelementptr i8, ptr %p, i64 24
  store float %float6, ptr %at6, align 4
  %up7 = shl i32 %w, 0
  %signed7 = ashr i32 %up7, 28
  %unsigned7 = lshr i32 %up7, 28
  %less7 = sub i32 %signed7, %unsigned7
  %biased7 = add i32 %less7, -3
  %float7 = sitofp i32 %biased7 to float
  %at7 = getelementptr i8, ptr %p, i64 28
  store float %float7, ptr %at7, align 4
  ret void
}
define ptx_kernel void @k(ptr %p) "target-cpu"="sm_80" {
  call void @spread(ptr %p, i32 1)
  ret void
}


; -----
; The wide sum is read after the loop, so to carry it in a word would only add conversions.
; CASE: on sm_80 --no-measure
; UNCHANGED
; SAYS: left out repacking, as the whole function is predicted not to gain
define i64 @nr(ptr noundef %p) {
e:
  br label %l
l:
  %i = phi i32 [ 0, %e ], [ %i1, %l ]
  %s = phi i64 [ 0, %e ], [ %s1, %l ]
  %q = getelementptr i16, ptr %p, i32 %i
  %v = load i16, ptr %q
  %x = zext i16 %v to i64
  %s1 = add nuw nsw i64 %s, %x
  %i1 = add nuw nsw i32 %i, 1
  %c = icmp eq i32 %i1, 1000
  br i1 %c, label %d, label %l
d:
  ret i64 %s1
}
