// The loop is between two calls that may throw past a destructor.
// bytes per block: a=1 b=1 out=0
// x86-64-v3: vpmaddubsw
#include <stdint.h>

static volatile int calls;
static void (*volatile may_throw)() = [] { calls = calls + 1; };

struct Guard {
    ~Guard() { calls = 0; }
};

extern "C" uint64_t kernel(const uint8_t *codes, const int8_t *x, void *out, long n) {
    Guard guard;
    may_throw();
    int sum = 0;
    for (const uint8_t *end = codes + n; codes != end;) sum += (*codes++ >> 4) * *x++;
    may_throw();
    return sum;
}
