// CASE: founding/scale_inserts_truncf.mlir on gfx950
// COUNT 1: arith.scaling_truncf .* : vector<32xf32>, vector<32xf32> to vector<32xf4E2M1FN>
// COUNT 1: vector.broadcast .* : f32 to vector<32xf32>
// LACKS: vector.insert
// -----
// CASE: founding/scale_broadcast_unit_dim.mlir on gfx950
// COUNT 1: arith.scaling_truncf .* : vector<32xf32>, vector<32xf32> to vector<32xf4E2M1FN>
// COUNT 1: vector.broadcast .* : f32 to vector<32xf32>
// -----
// CASE: founding/u4_unpack_spirv.mlir on spirv-rdna3
// LACKS: Shift.*vector
// LACKS: = (arith|vector)\.
// -----
// CASE: founding/u4_unpack_spirv.mlir on generic --set shrui=0.5
// SAYS: 5 -> 4 instructions
// COUNT 1: ShiftRightLogical
// -----
// CASE: founding/u4_unpack_nonsplat_shift.mlir on gfx1100
// AT MOST 10
// -----
// CASE: founding/u4_unpack_nonsplat_shift.mlir on sm_80
// AT MOST 10
// -----
// CASE: founding/u4_unpack_nonsplat_shift.mlir on gfx1100 --portable
// LACKS: llvm\.
// AT MOST 24
// -----
// CASE: founding/interleave_narrow.mlir on spirv-rdna3
// LACKS: vector.interleave|vector<8x
// -----
// CASE: founding/shuffle_is_interleave.mlir on generic
// COUNT 1: vector.interleave
// LACKS: vector.shuffle
// -----
// CASE: founding/warp_reduction_of_argument.mlir on sm_80
// COUNT 5: gpu.shuffle +xor
// LACKS: warp_execute|gpu.shuffle +idx
// -----
// CASE: founding/loop_invariant_broadcast.mlir on aie2
// LACKS: (?s)scf.for.*vector.broadcast
// -----
// CASE: founding/loop_carried_unit_dim.mlir on generic
// COUNT 1: iter_args.*-> \(vector<8xf16>\)
