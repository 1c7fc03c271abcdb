#include <time.h>

typedef void Kernel(const void *a, const void *b, void *out, long n, int k);

long nanoseconds(Kernel *kernel, const void *a, const void *b, void *out, long n, long calls) {
  struct timespec start, end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  while (calls--) kernel(a, b, out, n, 77);
  clock_gettime(CLOCK_MONOTONIC, &end);
  return (end.tv_sec - start.tv_sec) * 1000000000L + end.tv_nsec - start.tv_nsec;
}
