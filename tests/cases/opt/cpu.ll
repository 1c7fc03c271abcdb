; A function that names no CPU comes to name the target's.
; CASE: on neoverse-v2
; COUNT 1: "target-cpu"="neoverse-v2"
; LACKS: mul <64 x i32>
; CHANGED
define i32 @dot(ptr %p, ptr %q) {
  %a = load <64 x i8>, ptr %p
  %b = load <64 x i8>, ptr %q
  %x = zext <64 x i8> %a to <64 x i32>
  %y = sext <64 x i8> %b to <64 x i32>
  %z = sub <64 x i32> %x, splat (i32 8)
  %m = mul <64 x i32> %z, %y
  %s = call i32 @llvm.vector.reduce.add.v64i32(<64 x i32> %m)
  ret i32 %s
}
; -----
; LLVM compiles intrinsics of 512 bits only where that width is said to be needed.
; CASE: on its chip
; COUNT 1: "min-legal-vector-width"="512"
; LACKS: mul <64 x i32>
; CHANGED
target triple = "x86_64-unknown-linux-gnu"
define i32 @dot(ptr %p, ptr %q) "min-legal-vector-width"="0" "target-cpu"="icelake-server" {
  %a = load <64 x i8>, ptr %p
  %b = load <64 x i8>, ptr %q
  %x = zext <64 x i8> %a to <64 x i32>
  %y = sext <64 x i8> %b to <64 x i32>
  %z = sub <64 x i32> %x, splat (i32 8)
  %m = mul <64 x i32> %z, %y
  %s = call i32 @llvm.vector.reduce.add.v64i32(<64 x i32> %m)
  ret i32 %s
}
; -----
; Its features go beyond those of its CPU's name.
; CASE: on its chip
; COUNT 0: vpdpbusd\.512
; SAYS: measured
; LACKS: mul <64 x i32>
; CHANGED
target triple = "x86_64-unknown-linux-gnu"
define i32 @dot(ptr %p, ptr %q) "target-cpu"="x86-64" "target-features"="+avx2,+avxvnni" {
  %a = load <64 x i8>, ptr %p
  %b = load <64 x i8>, ptr %q
  %x = zext <64 x i8> %a to <64 x i32>
  %y = sext <64 x i8> %b to <64 x i32>
  %z = sub <64 x i32> %x, splat (i32 8)
  %m = mul <64 x i32> %z, %y
  %s = call i32 @llvm.vector.reduce.add.v64i32(<64 x i32> %m)
  ret i32 %s
}
