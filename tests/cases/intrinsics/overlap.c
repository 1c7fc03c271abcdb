// Each function is compared with the first. The comment before it has a pattern for the verdict.
#include <immintrin.h>

void plain(const float *x, float *y, float scale) {
    for (int i = 0; i < 8; i++) y[i] = x[i] * scale;
}

// unknown: the values are the same, but %1 and %0 were taken to be apart
void at_once(const float *x, float *y, float scale) { _mm256_storeu_ps(y, _mm256_loadu_ps(x) * scale); }

// refuted: %1\[\d+:\d+\]
void dividing(const float *x, float *y, float scale) { _mm256_storeu_ps(y, _mm256_loadu_ps(x) / (1 / scale)); }
