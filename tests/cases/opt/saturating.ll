; CASE: on sm_86
; COUNT 4: cvt.rni.s32.f32
; COUNT 2: cvt.pack.sat.s8
; VERIFIED
define <4 x i8> @quantize(<4 x float> noundef %x) {
  %whole = call <4 x float> @llvm.roundeven.v4f32(<4 x float> %x)
  %r = call <4 x i8> @llvm.fptosi.sat.v4i8.v4f32(<4 x float> %whole)
  ret <4 x i8> %r
}
; -----
; CASE: on sm_80
; COUNT 2: cvt.pack.sat.u8
; LACKS: call.*maxnum
; VERIFIED
define <4 x i8> @clamped(<4 x float> noundef %x) {
  %low = call <4 x float> @llvm.maxnum.v4f32(<4 x float> %x, <4 x float> zeroinitializer)
  %both = call <4 x float> @llvm.minnum.v4f32(<4 x float> %low, <4 x float> splat (float 255.0))
  %r = fptoui <4 x float> %both to <4 x i8>
  ret <4 x i8> %r
}
; -----
; CASE: on gfx1100
; COUNT 4: call i32 @llvm.amdgcn.cvt.pk.u8.f32
; VERIFIED
define i32 @to_bytes(<4 x float> noundef %x) {
  %bytes = call <4 x i8> @llvm.fptoui.sat.v4i8.v4f32(<4 x float> %x)
  %r = bitcast <4 x i8> %bytes to i32
  ret i32 %r
}
; -----
; CASE: on gfx1201
; COUNT 2: v_sat_pk_u8_i16
; VERIFIED
define i32 @halves_to_bytes(<4 x i16> noundef %x) {
  %low = call <4 x i16> @llvm.smax.v4i16(<4 x i16> %x, <4 x i16> zeroinitializer)
  %both = call <4 x i16> @llvm.umin.v4i16(<4 x i16> %low, <4 x i16> splat (i16 255))
  %bytes = trunc <4 x i16> %both to <4 x i8>
  %r = bitcast <4 x i8> %bytes to i32
  ret i32 %r
}
; -----
; CASE: on gfx942
; COUNT 1: @llvm.amdgcn.sdot4\(i32 %\S+, i32 %\S+, i32 %c, i1 true\)
; VERIFIED
define i32 @saturating_dot(i32 noundef %a, i32 noundef %b, i32 noundef %c) {
  %av = bitcast i32 %a to <4 x i8>
  %bv = bitcast i32 %b to <4 x i8>
  %x = sext <4 x i8> %av to <4 x i32>
  %y = sext <4 x i8> %bv to <4 x i32>
  %products = mul <4 x i32> %x, %y
  %sum = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %products)
  %r = call i32 @llvm.sadd.sat.i32(i32 %c, i32 %sum)
  ret i32 %r
}
