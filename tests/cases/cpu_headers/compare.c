// Runs each of FUNCTIONS as clang compiled it and as fast.h has it, and prints those that differ.
#define EGVEC_NAME(name) new_##name
#include "fast.h"
#include "fast.h"

#include <stdio.h>
#include <string.h>

typedef void Function(void *, void *, void *, long);
enum { SIZE = 1 << 15 };
static unsigned char a[SIZE] __attribute__((aligned(64))), b[SIZE] __attribute__((aligned(64)));
static unsigned char old_out[SIZE] __attribute__((aligned(64))), new_out[SIZE] __attribute__((aligned(64)));
static unsigned long long state = 1;

static void fill(unsigned char *bytes, int round) {
    static const unsigned char edges[] = {0, 0, 1, 0x7f, 0x80, 0xff, 0xff, 0x3f};
    for (int i = 0; i < SIZE; i++) {
        state = state * 6364136223846793005ull + 1442695040888963407ull;
        bytes[i] = round % 2 ? edges[state >> 61] : (unsigned char)(state >> 56);
        if (FINITE && i % 2) bytes[i] &= 0xbf;
    }
}

#ifdef __cplusplus
extern "C" {
#endif
#define F(name) Function name;
FUNCTIONS
#undef F
#ifdef __cplusplus
}
#endif

int main(void) {
    for (int round = 0; round < 40; round++) {
        fill(a, round), fill(b, round / 2), fill(old_out, 0);
        // In the last rounds the first input lies in the output.
#define F(name)                                                                                  \
    memcpy(new_out, old_out, SIZE);                                                              \
    name(OVERLAPS && round > 35 ? old_out + 8 : a, b, old_out, round);                           \
    new_##name(OVERLAPS && round > 35 ? new_out + 8 : a, b, new_out, round);                     \
    for (int i = 0; i < SIZE; i++)                                                               \
        if (old_out[i] != new_out[i]) return printf(#name " differs at byte %d in round %d\n", i, round), 1;
        FUNCTIONS
    }
    return 0;
}
