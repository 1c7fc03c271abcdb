// What a GPU kernel needs to run on the CPU: a main function that launches it, and the GPU's instructions.
// These are written out as the manuals describe them, and share no code with egvec. Each takes and gives words.
typedef unsigned u32;
typedef unsigned char u8;
typedef _Float16 f16;
typedef __bf16 bf16;
typedef float f32;
extern "C" long read(int, void *, unsigned long), write(int, const void *, unsigned long);
extern "C" void kernel(u8 *a, u8 *b, u8 *out, int n);

extern "C" u8 *mmap(void *, unsigned long, int, int, int, long);
extern "C" int mprotect(void *, unsigned long, int);

enum { MOST_BYTES = 1 << 16, WARP = 32, MOST_EXCHANGES = 64, MISALIGNED = 4 };
static struct { u32 a, b, out, n, threads, flushes, size; } launch;
static u8 first[MOST_BYTES], touched[MOST_BYTES], *memory;
static u32 thread, exchanges, sent[MOST_EXCHANGES][WARP];
static bool is_settled;

// Standard input has launches, each followed by its memory, which is put just before an unmapped page.
// The threads run one after another, again and again, until what they send one another no longer changes.
int main() {
  u8 *const end = mmap(0, 2 * MOST_BYTES, 3, 0x22, -1, 0) + MOST_BYTES;
  mprotect(end, MOST_BYTES, 0);
  while (read(0, &launch, sizeof launch) > 0 && read(0, first, launch.size) > 0) {
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(launch.flushes ? 0x9fc0 : 0x1f80);
#endif
    do {
      __builtin_memcpy(memory = end - launch.size, first, launch.size);
      __builtin_memset(touched, 0, launch.size);
      for (is_settled = true, thread = 0; exchanges = 0, thread < launch.threads; ++thread)
        kernel(memory + launch.a, memory + launch.b, memory + launch.out, launch.n);
    } while (!is_settled);
    write(1, memory, launch.size);
    write(1, touched, launch.size);
  }
}

// Called before each access, with 1 for a load and 2 for a store.
extern "C" void touch(u8 *pointer, u32 size, u32 alignment, u32 kind) {
  if ((unsigned long)pointer % alignment) touched[0] |= MISALIGNED;
  for (u8 *at = pointer; at < pointer + size; ++at)
    if (memory <= at && at < memory + launch.size) touched[at - memory] |= kind;
}
static u32 exchanged(u32 value, u32 source) {
  u32 *const values = sent[exchanges++];
  is_settled &= values[thread] == value;
  values[thread] = value;
  return values[source % WARP];
}

static int field(u32 word, int at, int width, bool is_signed = false) {
  const u32 top = word << (32 - width * (at + 1));
  return is_signed ? (int)top >> (32 - width) : top >> (32 - width);
}
static int clamp(int x, int low, int high) { return x < low ? low : x > high ? high : x; }
static int distance(u32 a, u32 b, int at) { return __builtin_abs(field(a, at, 8) - field(b, at, 8)); }
static unsigned long long pair(u32 high, u32 low) { return (unsigned long long)high << 32 | low; }

// The lanes that `lane` gives, side by side, and their sum.
template <class F> static u32 packed(int count, F lane) {
  u32 word = 0;
  for (int at = 0; at < count; ++at) word |= (u32)field(lane(at), 0, 32 / count) << at * (32 / count);
  return word;
}
template <class F> static u32 sum(int count, u32 start, F lane) {
  for (int at = 0; at < count; ++at) start += lane(at);
  return start;
}
static u32 dot(int count, bool a_signed, u32 a, bool b_signed, u32 b, u32 c) {
  return sum(count, c, [=](int at) { return field(a, at, 32 / count, a_signed) * field(b, at, 32 / count, b_signed); });
}
static u32 added(u32 a, u32 b, bool clamps, bool is_signed) {
  if (!clamps) return a + b;
  return is_signed ? __builtin_elementwise_add_sat((int)a, (int)b) : __builtin_elementwise_add_sat(a, b);
}
static u32 to_word(double x, bool is_signed) {
  const double low = is_signed ? -0x1p31 : 0, high = is_signed ? 0x1p31 - 1 : 0x1p32 - 1;
  return x != x ? 0 : (long long)(x < low ? low : x > high ? high : x);
}
static u32 dot2(bool a_signed, u32 a, bool b_signed, u32 b, bool high, u32 c) {
  return sum(2, c, [=](int at) { return field(a, at, 16, a_signed) * field(b, at + 2 * high, 8, b_signed); });
}
static u32 bit_field(u32 a, u32 start, u32 size, bool is_signed) {
  const u32 moved = is_signed ? (int)a >> (start & 31) : a >> (start & 31);
  return size & 31 ? field(moved, 0, size & 31, is_signed) : 0;
}
static u32 saturated(u32 x, int width, bool is_signed) {
  const int half = 1 << (width - 1);
  return field(is_signed ? clamp(x, -half, half - 1) : clamp(x, 0, 2 * half - 1), 0, width);
}
template <class T> static T as(u32 word) {
  T value;
  __builtin_memcpy(&value, &word, sizeof value);
  return value;
}
template <class T> static u32 bits(T value) {
  u32 word = 0;
  __builtin_memcpy(&word, &value, sizeof value);
  return word;
}
static u32 half_toward_zero(u32 a) {
  const f16 nearest = as<f32>(a);
  return bits(nearest) - (__builtin_fabsf(nearest) > __builtin_fabsf(as<f32>(a)));
}

#define DEFINE(name, ...) \
  extern "C" u32 gpu_##name(u32 a, u32 b, u32 c, u32 d, u32 e, u32 f) { return __VA_ARGS__; }
#define EACH(...) [=](int at) -> u32 { return __VA_ARGS__; }

DEFINE(amdgcn_workitem_id_x, thread)
DEFINE(amdgcn_workgroup_id_x, 0)
DEFINE(amdgcn_ds_bpermute, exchanged(b, a / 4))
DEFINE(amdgcn_perm, packed(4, [=](int at) -> u32 {
         const int choice = field(c, at, 8);
         if (choice < 8) return pair(a, b) >> 8 * choice;
         return choice < 12 ? -(pair(a, b) >> (16 * (choice - 8) + 15) & 1) : choice == 12 ? 0 : 255;
       }))
DEFINE(amdgcn_lerp, packed(4, EACH((field(a, at, 8) + field(b, at, 8) + (field(c, at, 8) & 1)) >> 1)))
DEFINE(amdgcn_sad_u8, sum(4, c, EACH(distance(a, b, at))))
#define CLAMPED_DOTS(count) \
  DEFINE(amdgcn_udot##count, added(dot(count, false, a, false, b, 0), c, d, false)) \
  DEFINE(amdgcn_sdot##count, added(dot(count, true, a, true, b, 0), c, d, true)) \
  DEFINE(amdgcn_sudot##count, added(dot(count, a, b, c, d, 0), e, f, true))
CLAMPED_DOTS(4) CLAMPED_DOTS(8)
DEFINE(amdgcn_udot2, dot(2, false, a, false, b, c))
DEFINE(amdgcn_sdot2, dot(2, true, a, true, b, c))
DEFINE(amdgcn_fmed3_f32, bits(__builtin_fminf(__builtin_fmaxf(as<f32>(a), as<f32>(b)), as<f32>(c))))  // For b <= c.
DEFINE(v_sat_pk_u8_i16, clamp(field(a, 0, 16, true), 0, 255) | clamp(field(a, 1, 16, true), 0, 255) << 8 | 0xdead0000)
DEFINE(amdgcn_alignbyte, pair(a, b) >> 8 * (c & 3))
DEFINE(amdgcn_ubfe_i32, bit_field(a, b, c, false))
DEFINE(amdgcn_sbfe_i32, bit_field(a, b, c, true))
DEFINE(amdgcn_mul_u24_i32, (u32)field(a, 0, 24) * field(b, 0, 24))
DEFINE(amdgcn_mul_i24_i32, (u32)field(a, 0, 24, true) * field(b, 0, 24, true))
DEFINE(amdgcn_cvt_pk_i16, saturated(a, 16, true) | saturated(b, 16, true) << 16)
DEFINE(amdgcn_cvt_pk_u16, (a < 0xffff ? a : 0xffff) | (b < 0xffff ? b : 0xffff) << 16)
DEFINE(amdgcn_cvt_pk_u8_f32,
       packed(4, EACH(at == b ? __builtin_fminf(__builtin_fmaxf(as<f32>(a), 0), 255) : field(c, at, 8))))
DEFINE(amdgcn_cvt_off_f32_i4, bits(field(a, 0, 4, true) / 16.f))
DEFINE(amdgcn_cvt_pkrtz, half_toward_zero(a) | half_toward_zero(b) << 16)

DEFINE(nvvm_read_ptx_sreg_tid_x, thread)
DEFINE(nvvm_read_ptx_sreg_ctaid_x, 0)
DEFINE(nvvm_shfl_sync_bfly_f32, exchanged(b, thread ^ c))
DEFINE(prmt_b32, packed(4, [=](int at) -> u32 {
         const u8 byte = pair(b, a) >> 8 * (field(c, at, 4) & 7);
         return field(c, at, 4) & 8 ? -(byte >> 7) : byte;
       }))
DEFINE(nvvm_prmt, gpu_prmt_b32(a, b, c, 0, 0, 0))
DEFINE(lop3_b32, packed(32, EACH(d >> (4 * field(a, at, 1) + 2 * field(b, at, 1) + field(c, at, 1)))))
DEFINE(shf_r_wrap_b32, pair(b, a) >> (c & 31))
DEFINE(vsub4_s32_s32_s32_sat, packed(4, EACH(clamp(field(a, at, 8, true) - field(b, at, 8, true), -128, 127))))
DEFINE(vabsdiff4_u32_u32_u32, packed(4, EACH(distance(a, b, at))))
DEFINE(vabsdiff4_u32_u32_u32_add, sum(4, c, EACH(distance(a, b, at))))

#define IS_SIGNED(letter) (#letter[0] == 's')
#define DOTS(x, y) \
  DEFINE(nvvm_idp4a_##x##_##y, dot(4, IS_SIGNED(x), a, IS_SIGNED(y), b, c)) \
  DEFINE(dp4a_##x##32_##y##32, dot(4, IS_SIGNED(x), a, IS_SIGNED(y), b, c)) \
  DEFINE(nvvm_idp2a_##x##_##y, dot2(IS_SIGNED(x), a, IS_SIGNED(y), b, c, d)) \
  DEFINE(dp2a_lo_##x##32_##y##32, dot2(IS_SIGNED(x), a, IS_SIGNED(y), b, false, c)) \
  DEFINE(dp2a_hi_##x##32_##y##32, dot2(IS_SIGNED(x), a, IS_SIGNED(y), b, true, c))
DOTS(u, u) DOTS(u, s) DOTS(s, u) DOTS(s, s)

#define PACK(x, width, end) \
  DEFINE(cvt_pack_sat_##x##width##end, \
         pair(0, c) << 2 * width | saturated(a, width, IS_SIGNED(x)) << width | saturated(b, width, IS_SIGNED(x)))
#define PACKS(x) PACK(x, 2, _s32_b32) PACK(x, 4, _s32_b32) PACK(x, 8, _s32_b32) PACK(x, 16, _s32)
PACKS(u) PACKS(s)

// Floats. One op on doubles, rounded to a type of at most 24 bits, gives what the op on that type would.
#define ON_FLOATS(name, T, ...) \
  extern "C" u32 gpu_##name##_##T(u32 a, u32 b, u32 c) { \
    const double x = as<T>(a), y = as<T>(b), z = as<T>(c); \
    return __VA_ARGS__; \
  }
#define ARITHMETIC(name, T, ...) \
  ON_FLOATS(name, T, bits((T)(__VA_ARGS__))) \
  DEFINE(name##_##T##x2, packed(2, EACH(gpu_##name##_##T(field(a, at, 16), field(b, at, 16), field(c, at, 16)))))
#define COMPARE(name, T, op) \
  ON_FLOATS(setp_##name, T, x == x && y == y && x op y) ON_FLOATS(setp_##name##u, T, x != x || y != y || x op y)
#define TO_WORDS(mode, T, round) \
  ON_FLOATS(cvt_##mode##_s32, T, to_word(__builtin_##round(x), true)) \
  ON_FLOATS(cvt_##mode##_u32, T, to_word(__builtin_##round(x), false))
#define FLOATS(T) \
  ARITHMETIC(add, T, x + y) ARITHMETIC(sub, T, x - y) ARITHMETIC(mul, T, x * y) \
  ARITHMETIC(add_rn, T, x + y) ARITHMETIC(sub_rn, T, x - y) ARITHMETIC(mul_rn, T, x * y) \
  ARITHMETIC(fma_rn, T, __builtin_fma(x, y, z)) \
  ARITHMETIC(min, T, __builtin_fmin(x, y)) ARITHMETIC(max, T, __builtin_fmax(x, y)) \
  COMPARE(eq, T, ==) COMPARE(ne, T, !=) COMPARE(lt, T, <) COMPARE(le, T, <=) COMPARE(gt, T, >) COMPARE(ge, T, >=) \
  ON_FLOATS(setp_num, T, x == x && y == y) ON_FLOATS(setp_nan, T, x != x || y != y) \
  TO_WORDS(rzi, T, trunc) TO_WORDS(rni, T, rint) TO_WORDS(rmi, T, floor) TO_WORDS(rpi, T, ceil) \
  DEFINE(cvt_rn_##T##_s32, bits((T)(double)(int)a)) DEFINE(cvt_rn_##T##_u32, bits((T)(double)a))
#define NARROWER(T) \
  ON_FLOATS(cvt_f32, T, bits((f32)x)) DEFINE(cvt_rn_##T##_f32, bits((T)as<f32>(a))) \
  DEFINE(cvt_rn_##T##x2_f32, bits((T)as<f32>(a)) << 16 | bits((T)as<f32>(b))) \
  DEFINE(nvvm_ff2##T##x2_rn, gpu_cvt_rn_##T##x2_f32(a, b, 0, 0, 0, 0))
FLOATS(f16) FLOATS(f32) NARROWER(f16) NARROWER(bf16)
