; LLVM sinks the last sum into the branch.
; CASE: on sm_80
; COUNT 1: call i32 @llvm.nvvm.redux.sync.add
; LACKS: call i32 @llvm.nvvm.shfl
target triple = "nvptx64-nvidia-cuda"
define void @f(i32 %x, i1 %first, ptr %p) {
  %o16 = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %x, i32 16, i32 31)
  %s16 = add i32 %x, %o16
  %o8 = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %s16, i32 8, i32 31)
  %s8 = add i32 %s16, %o8
  %o4 = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %s8, i32 4, i32 31)
  %s4 = add i32 %s8, %o4
  %o2 = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %s4, i32 2, i32 31)
  %s2 = add i32 %s4, %o2
  %o1 = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %s2, i32 1, i32 31)
  br i1 %first, label %store, label %end
store:
  %s1 = add i32 %s2, %o1
  store i32 %s1, ptr %p
  br label %end
end:
  ret void
}
; -----
; CASE: on sm_80
; COUNT 1: call i32 @llvm.nvvm.shfl
target triple = "nvptx64-nvidia-cuda"
define i32 @f(i32 %x, i32 %y) {
  %a = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %x, i32 1, i32 31)
  %b = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %y, i32 1, i32 31)
  %r = add i32 %a, %b
  ret i32 %r
}
; -----
; CASE: on sm_80
; UNCHANGED
; SAYS: not for the whole warp
target triple = "nvptx64-nvidia-cuda"
define i32 @f(i32 %x, i32 %y) {
  %a = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 65535, i32 %x, i32 1, i32 31)
  %b = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 65535, i32 %y, i32 1, i32 31)
  %r = add i32 %a, %b
  ret i32 %r
}
; -----
; The calls of the two arms meet one another.
; CASE: on sm_80
; UNCHANGED
; SAYS: some threads may be inactive
target triple = "nvptx64-nvidia-cuda"
define i32 @f(i32 %x, i32 %y, i1 %low) {
  br i1 %low, label %one, label %other
one:
  %a = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %x, i32 1, i32 31)
  %b = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %y, i32 1, i32 31)
  %r = add i32 %a, %b
  ret i32 %r
other:
  %oa = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %x, i32 1, i32 31)
  %ob = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %y, i32 1, i32 31)
  %or = xor i32 %oa, %ob
  ret i32 %or
}
; -----
; Each step keeps its sources, so it does not matter which threads are active.
; CASE: on gfx1100
; COUNT 1: call i32 @llvm.amdgcn.permlanex16.*i1 false, i1 true
; COUNT 2: call i32 @llvm.amdgcn.update.dpp.*i1 true
; LACKS: call i32 @llvm.amdgcn.ds.bpermute
target triple = "amdgcn-amd-amdhsa"
define i32 @f(i32 %x) {
  %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %aother = xor i32 %lane, 16
  %aat = shl i32 %aother, 2
  %a = call i32 @llvm.amdgcn.ds.bpermute(i32 %aat, i32 %x)
  %bother = xor i32 %lane, 1
  %bat = shl i32 %bother, 2
  %b = call i32 @llvm.amdgcn.ds.bpermute(i32 %bat, i32 %a)
  %cother = xor i32 %lane, 1
  %cat = shl i32 %cother, 2
  %c = call i32 @llvm.amdgcn.ds.bpermute(i32 %cat, i32 %b)
  ret i32 %c
}
; -----
; This counts only the first 32 threads of 64.
; CASE: on gfx942
; UNCHANGED
target triple = "amdgcn-amd-amdhsa"
define i32 @f(i32 %x) {
  %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %aother = xor i32 %lane, 1
  %aat = shl i32 %aother, 2
  %a = call i32 @llvm.amdgcn.ds.bpermute(i32 %aat, i32 %x)
  ret i32 %a
}
; -----
; CASE: on gfx942
; COUNT 1: call i32 @llvm.amdgcn.update.dpp
target triple = "amdgcn-amd-amdhsa"
define i32 @f(i32 %x) {
  %low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)
  %aother = xor i32 %lane, 1
  %aat = shl i32 %aother, 2
  %a = call i32 @llvm.amdgcn.ds.bpermute(i32 %aat, i32 %x)
  ret i32 %a
}
; -----
; Two steps do not cancel where a neighbour is inactive.
; CASE: on gfx1100
; UNCHANGED
target triple = "amdgcn-amd-amdhsa"
define i32 @f(i32 %x) {
  %a = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x, i32 177, i32 15, i32 15, i1 true)
  %b = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %a, i32 177, i32 15, i32 15, i1 true)
  ret i32 %b
}
