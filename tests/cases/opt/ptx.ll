; Six bits cannot saturate, so the subtraction is plain, and then part of the sum. `sideeffect` changes nothing.
; CASE: on sm_80
; CHANGED
; LACKS: vsub4|sideeffect
; VERIFIED
define i32 @biased_dot(i32 noundef %w, i32 noundef %x) {
  %codes = and i32 %w, 1061109567
  %d = call noundef i32 asm "vsub4.s32.s32.s32.sat $0,$1,$2,$3;", "=r,r,r,r"(i32 range(i32 0, 1073741824) %codes, i32 538976288, i32 0)
  %r = call i32 asm sideeffect "dp4a.s32.s32 $0, $1, $2, $3;", "=r,r,r,r"(i32 %d, i32 %x, i32 0)
  ret i32 %r
}
; -----
; CASE: on sm_80
; CHANGED
; LACKS: vset4
; VERIFIED
define i32 @is_set(i32 noundef %w) {
  %bits = and i32 %w, 67372036
  %r = call i32 asm "vset4.u32.u32.ne $0,$1,$2,$3;", "=r,r,r,r"(i32 %bits, i32 0, i32 0)
  ret i32 %r
}
; -----
; As cuda_fp16.hpp makes halves of bytes, and scales them.
; CASE: on sm_80
; CHANGED
; LACKS: cvt\.|itofp
; COUNT 1: fmul contract <2 x half>
; VERIFIED
define i32 @scaled_bytes(i32 noundef %w, i32 noundef %scale) {
  %a = and i32 %w, 255
  %b = call i32 asm "bfe.u32 $0, $1, $2, 8;", "=r,r,n"(i32 %w, i32 8)
  %x = call i16 asm "cvt.rn.f16.s32 $0, $1;", "=h,r"(i32 %a)
  %y = call i16 asm "cvt.rn.f16.s32 $0, $1;", "=h,r"(i32 %b)
  %pair = call i32 asm "{  mov.b32 $0, {$1,$2};}\0A", "=r,h,h"(i16 %x, i16 %y)
  %r = call i32 asm "{mul.f16x2 $0,$1,$2;\0A}", "=r,r,r"(i32 %pair, i32 %scale)
  ret i32 %r
}
; -----
; A stated rounding forbids fusing, which no plain op can.
; CASE: on sm_80
; CHANGED
; COUNT 1: asm "mul.rn.f16x2
; SAYS: it states its rounding
; VERIFIED
define i32 @unfused(i32 noundef %w, i32 noundef %scale) {
  %bits = and i32 %w, 16843009
  %x = call i32 asm "vmin4.u32.u32.u32 $0,$1,$2,$3;", "=r,r,r,r"(i32 %bits, i32 33686018, i32 0)
  %r = call i32 asm "mul.rn.f16x2 $0,$1,$2;", "=r,r,r"(i32 %x, i32 %scale)
  ret i32 %r
}
; -----
; Several results, as Triton has them.
; CASE: on sm_80
; CHANGED
; LACKS: extractvalue|cvt\.rn
; VERIFIED
define <4 x half> @widened(<4 x i8> noundef %x) {
  %1 = call { <2 x half>, <2 x half> } asm "{ .reg .u8 b<4>; .reg .f16 h<4>; mov.b32 {b0, b1, b2, b3}, $2; \0A cvt.rn.f16.u8 h0, b0; cvt.rn.f16.u8 h1, b1; cvt.rn.f16.u8 h2, b2; cvt.rn.f16.u8 h3, b3; mov.b32 $0, {h0, h1}; mov.b32 $1, {h2, h3}; } // Done", "=r,=r,r"(<4 x i8> %x)
  %2 = extractvalue { <2 x half>, <2 x half> } %1, 0
  %3 = extractvalue { <2 x half>, <2 x half> } %1, 1
  %4 = shufflevector <2 x half> %2, <2 x half> %3, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  ret <4 x half> %4
}
; -----
; Such assembly that stays is written as it was, or where its operand is new, once for each result.
; CASE: on sm_80
; CHANGED
; COUNT 1: asm "add.rn.f32 \$0, \$2, \$2; mul.rn.f32 \$1, \$2, \$2;", "=f,=f,f"\(float %y\)
; COUNT 2: asm "add.rn.f32 \$0, \$2, \$2; mul.rn.f32 \$1, \$2, \$2;", "=f,=f,r"\(i32 %egvec
; VERIFIED
define void @kept(i32 noundef %w, float noundef %y, ptr %p) {
  %1 = and i32 %w, 16843009
  %2 = call i32 asm "vmin4.u32.u32.u32 $0,$1,$2,$3;", "=r,r,r,r"(i32 %1, i32 33686018, i32 0)
  %3 = call { float, float } asm "add.rn.f32 $0, $2, $2; mul.rn.f32 $1, $2, $2;", "=f,=f,r"(i32 %2)
  %4 = call { float, float } asm "add.rn.f32 $0, $2, $2; mul.rn.f32 $1, $2, $2;", "=f,=f,f"(float %y)
  %5 = extractvalue { float, float } %3, 0
  %6 = extractvalue { float, float } %4, 0
  %7 = extractvalue { float, float } %3, 1
  %8 = extractvalue { float, float } %4, 1
  store volatile float %5, ptr %p
  store volatile float %6, ptr %p
  store volatile float %7, ptr %p
  store volatile float %8, ptr %p
  ret void
}
