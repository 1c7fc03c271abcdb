// The value of the thread whose number differs by `mask`.
#pragma once

DEVICE float shuffle_xor(float x, int mask) {
#ifdef __NVPTX__
  return __nvvm_shfl_sync_bfly_f32(~0u, x, mask, 31);
#else
  return __builtin_bit_cast(float, __builtin_amdgcn_ds_bpermute((THREAD ^ mask) << 2, __builtin_bit_cast(int, x)));
#endif
}
