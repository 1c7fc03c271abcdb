// It needs no vendor's header, so that clang takes it as CUDA or HIP, and nvcc too.
#ifdef __NVCC__
#define THREAD threadIdx.x
#elif defined(__NVPTX__)
#define THREAD __nvvm_read_ptx_sreg_tid_x()
#else
#define THREAD __builtin_amdgcn_workitem_id_x()
#endif
#define GLOBAL __attribute__((global))

struct Row { float scale; signed char q[8]; };

namespace demo {
template <int N> GLOBAL void dot(const Row *__restrict a, const Row *__restrict b, float *__restrict out) {
  const Row &x = a[THREAD], &y = b[THREAD];
  int sum = 0;
  for (int i = 0; i < N; ++i) sum += x.q[i] * y.q[i];
  out[THREAD] = x.scale * y.scale * sum;
}
template GLOBAL void dot<4>(const Row *, const Row *, float *);
template GLOBAL void dot<8>(const Row *, const Row *, float *);
}

extern "C" GLOBAL void halve(const unsigned char *in, unsigned char *out) {
  const unsigned long at = THREAD * 16ul;
  for (int i = 0; i < 16; ++i) out[at + i] = in[at + i] / 2;
}

#ifdef WARN
#warning "as it should"
#endif
#ifdef WRONG
int wrong = "no number";
#endif
