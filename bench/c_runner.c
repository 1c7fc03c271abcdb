// Runs `kernel` and `reference` on the same memory, and exits with 1 if they leave it or return anything different.
// The buffers end at an unmapped page, or start at one, or overlap. So an access out of bounds is a crash.
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

typedef uint64_t Kernel(const void *a, const void *b, void *out, long n, int k);
Kernel kernel, reference;
static const long round_bytes[3] = {ROUND_BYTES}, more_bytes = MORE_BYTES;

enum { AREA = 1 << 18, LONGEST = 300 };
enum Placing { AT_THE_END, AT_THE_START, OVERLAPPING };
static uint8_t *areas[3], given[3][AREA], expected[3][AREA];

static uint32_t next(void) {
  static uint64_t state = 1;
  return (state = state * 6364136223846793005u + 1442695040888963407u) >> 32;
}

// With random bytes, with a mix of edge values, or with one of them throughout.
static void fill(uint8_t *bytes, long size) {
  static const uint8_t edges[] = {0x00, 0x01, 0x7F, 0x80, 0xFF};
  int kind = next() % 4, one = next() % 5;
  for (long at = 0; at < size; at++) bytes[at] = kind < 2 ? next() : edges[kind == 2 ? next() % 5 : one];
}

static int differs(long n, enum Placing placing) {
  long sizes[3], most = 0;
  for (int i = 0; i < 3; i++) {
    sizes[i] = n * round_bytes[i] + (n && !i ? more_bytes : 0);
    most = sizes[i] > most ? sizes[i] : most;
  }
  long watched = 3 * most + 4096, first = placing == AT_THE_END ? AREA - watched : 0;
  uint8_t *at[3];
  for (int i = 0; i < 3; i++) {
    at[i] = areas[i] + (placing == AT_THE_END ? AREA - sizes[i] : placing == OVERLAPPING ? most + 2048 : 0);
    fill(given[i], watched);
  }
  if (placing == OVERLAPPING) {
    long reach = next() % 2 ? most + 8 : 4L << next() % 9;
    at[2] = at[next() % 2] + (next() % 4 ? (long)(next() % (2 * reach)) - reach : 0) / 4 * 4;
  }
  int k = next();
  for (int i = 0; i < 3; i++) memcpy(areas[i] + first, given[i], watched);
  uint64_t result = reference(at[0], at[1], at[2], n, k);
  for (int i = 0; i < 3; i++) memcpy(expected[i], areas[i] + first, watched), memcpy(areas[i] + first, given[i], watched);
  int is_different = result != kernel(at[0], at[1], at[2], n, k) && RETURNS;
  for (int i = 0; i < 3; i++) is_different |= memcmp(expected[i], areas[i] + first, watched) != 0;
  if (is_different) printf("different with n = %ld and placing %d\n", n, placing);
  return is_different;
}

int main(void) {
  uint8_t *all = mmap(0, 7 * AREA, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int i = 0; i < 3; i++) mprotect(areas[i] = all + (2 * i + 1) * AREA, AREA, PROT_READ | PROT_WRITE);
  long longest = (AREA - 4096) / 3 / (round_bytes[0] + round_bytes[1] + round_bytes[2] + more_bytes);
  for (long n = 0; n < LONGEST && n < longest; n += n < 70 ? 1 : n % 64 < 2 || n % 64 > 61 ? 1 : 15)
    for (int turn = 0; turn < (MAY_OVERLAP ? 5 : 2); turn++)
      if (differs(n, turn < OVERLAPPING ? turn : OVERLAPPING)) return 1;
  return 0;
}
