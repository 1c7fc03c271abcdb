; One intrinsic reads the formats of OCP on gfx1201, and the FNUZ ones on gfx942.
; CASE: on its chip
; COUNT 1: call float @llvm.amdgcn.cvt.f32.fp8\(i32 %w, i32 1\)
; VERIFIED
target triple = "amdgcn-amd-amdhsa"
define float @scaled_fp8(i32 noundef %w, float noundef %scale) "target-cpu"="gfx1201" {
  %moved = lshr i32 %w, 8
  %byte = and i32 %moved, 255
  %size = and i32 %moved, 127
  %placed = shl i32 %size, 20
  %small = bitcast i32 %placed to float
  %number = fmul float %small, 0x4770000000000000
  %is_negative = icmp ugt i32 %byte, 127
  %negated = fneg float %number
  %signed = select i1 %is_negative, float %negated, float %number
  %is_nan = icmp eq i32 %size, 127
  %x = select i1 %is_nan, float 0x7FF8000000000000, float %signed
  %r = fmul float %x, %scale
  ret float %r
}
; -----
; CASE: on its chip
; LACKS: cvt.f32.fp8
target triple = "amdgcn-amd-amdhsa"
define float @scaled_fp8(i32 noundef %w, float noundef %scale) "target-cpu"="gfx942" {
  %moved = lshr i32 %w, 8
  %byte = and i32 %moved, 255
  %size = and i32 %moved, 127
  %placed = shl i32 %size, 20
  %small = bitcast i32 %placed to float
  %number = fmul float %small, 0x4770000000000000
  %is_negative = icmp ugt i32 %byte, 127
  %negated = fneg float %number
  %signed = select i1 %is_negative, float %negated, float %number
  %is_nan = icmp eq i32 %size, 127
  %x = select i1 %is_nan, float 0x7FF8000000000000, float %signed
  %r = fmul float %x, %scale
  ret float %r
}
; -----
; CASE: on its chip
; COUNT 1: call float @llvm.amdgcn.cvt.f32.fp8\(i32 %w, i32 1\)
; VERIFIED
target triple = "amdgcn-amd-amdhsa"
define float @scaled_fp8(i32 noundef %w, float noundef %scale) "target-cpu"="gfx942" {
  %moved = lshr i32 %w, 8
  %byte = and i32 %moved, 255
  %size = and i32 %moved, 127
  %placed = shl i32 %size, 20
  %small = bitcast i32 %placed to float
  %number = fmul float %small, 0x4760000000000000
  %is_negative = icmp ugt i32 %byte, 127
  %negated = fneg float %number
  %signed = select i1 %is_negative, float %negated, float %number
  %is_nan = icmp eq i32 %byte, 128
  %x = select i1 %is_nan, float 0x7FF8000000000000, float %signed
  %r = fmul float %x, %scale
  ret float %r
}
