"""Seeded random GPU kernels in C++, with helper functions, and with no undefined behaviour.

The arithmetic is on `int`, with a bound on each value so that none overflows. Floats are made finite, so that no NaN's
bits can differ. Memory is reached through types that may alias, and each thread keeps to a part of its own.
"""

import random
from typing import NamedTuple

from gpu_on_cpu import Launch

FLUSH = "-fgpu-flush-denormals-to-zero"
THREADS, ROUNDS, STRIDE = 2, 3, 128  # A round of a thread touches less than STRIDE bytes, however the pointers overlap.
_BUFFER = THREADS * ROUNDS * STRIDE
_BOUNDS = {"u8": 255, "signed char": 128, "u16": 65535, "short": 32768, "bool": 1}
_IN_MEMORY = {"u8": "u8", "signed char": "any_s8", "u16": "any_u16", "short": "any_s16", "u32": "any_u32"}
_IN_MEMORY |= {"float": "any_f32", "f16": "any_f16"}
_TOP = "".join(f"typedef {type} __attribute__((may_alias)) {name};\n" for type, name in list(_IN_MEMORY.items())[1:])
_TOP += """#define MIN(x, y) __builtin_elementwise_min((int)(x), (int)(y))
#define MAX(x, y) __builtin_elementwise_max((int)(x), (int)(y))
#define SMALL_float(x) __builtin_bit_cast(float, (x) & 0xbfffffff)
#define SMALL_f16(x) __builtin_bit_cast(f16, (u16)((x) & 0xbbff))
#ifdef __HIP__
#define THREAD __builtin_amdgcn_workitem_id_x()
#else
#define THREAD __nvvm_read_ptx_sreg_tid_x()
#endif
"""


class Number(NamedTuple):
    text: str
    bound: int  # On its magnitude.


class Kernel(NamedTuple):
    helpers: dict[str, str]  # The definition of each, by its name.
    text: str
    options: tuple[str, ...]
    launches: list[Launch]

    def source(self, header="", replaced=()):
        return _TOP + header + "".join(text for name, text in self.helpers.items() if name not in replaced) + self.text


def random_kernel(seed):
    return Generator(random.Random(seed)).kernel()


class Generator:
    def __init__(self, rng):
        self.rng, self.helpers = rng, {}
        self.is_restrict = self.chance(0.3)

    def chance(self, probability):
        return self.rng.random() < probability

    def one_of(self, *choices):
        return self.rng.choice(choices)

    def maybe(self, probability, text):
        return text if self.chance(probability) else ""

    def field(self, word, width):
        """Lane `i` of a word."""
        if self.chance(0.6):
            return Number(f"(int)({word} >> {width} * i & {2**width - 1})", 2**width - 1)
        if width >= 8:
            return Number(f"({'signed char' if width == 8 else 'short'})({word} >> {width} * i)", 2 ** (width - 1))
        return Number(f"((int)({word} << (32 - {width} * (i + 1))) >> {32 - width})", 2 ** (width - 1))

    def number(self, leaves, depth):
        if not depth:
            return self.rng.choice(leaves)
        (a, most), (b, other) = self.number(leaves, depth - 1), self.number(leaves, self.rng.randrange(depth))
        constant, larger = self.one_of(1, 3, 7, 8, 15, 100, 127, 255), max(most, other)
        found = self.one_of(
            Number(f"({a} {self.one_of('+', '-')} {b})", most + other),
            Number(f"({a} {self.one_of('+', '-')} {constant})", most + constant),
            Number(f"({a} * {b})", most * other),
            Number(f"({a} * {constant})", most * constant),
            Number(f"({a} {self.one_of(*'&|^')} {self.one_of(b, constant)})", 2 * max(larger, constant) + 1),
            Number(f"({a} {self.one_of('>> 1', '>> 4', '/ 3')})", most),
            Number(f"(({a} + {b} + 1) >> 1)", most + other + 1),
            Number(f"__builtin_abs({a} - {b})", most + other),
            Number(f"{self.one_of('MIN', 'MAX')}({a}, {b})", larger),
            Number(f"MIN(MAX({a} {self.one_of('+', '-')} {b}, {self.one_of('0), 255', '-128), 127')})", 255),
            Number(f"({a} {self.one_of('<', '==', '>=')} {b} ? {a} : {constant})", max(most, constant)),
        )
        return found if found.bound < 2**24 else Number(a, most)

    def work(self, words, scalar, source, destination):
        """Statements on lanes. They add to the u32 `r`, and may read and write through the pointers to bytes."""
        width = self.one_of(4, 8, 8, 8, 16)
        loop = self.maybe(0.9, '_Pragma("unroll") ') + f"for (int i = 0; i < {32 // width}; ++i)"
        leaves, steps = [self.field(word, width) for word in words * 2] + [scalar], []
        if source and self.chance(0.6):
            type = self.one_of("u8", "signed char", "short")
            loaded = f"(({self.maybe(0.1, 'volatile ')}const {_IN_MEMORY[type]} *){source})[i]"
            if self.chance(0.8):  # Otherwise each load follows a store that it may overlap.
                steps.append(f"{type} v[8]; {loop} v[i] = {loaded};")
                loaded = "v[i]"
            leaves += [Number(loaded, _BOUNDS[type])] * 3
        lane, bound = self.number(leaves, self.one_of(1, 1, 2))
        kind = self.one_of("pack", "sum", *("store", "float") * bool(destination))
        if kind == "pack":
            steps.append(f"u32 all = 0; {loop} all |= ((u32){lane} & {2**width - 1}) << {width} * i; r ^= all;")
        elif kind == "sum":
            steps.append(f"int all = 0; {loop} all += {lane}; r += all;")
        elif kind == "store":
            type = self.one_of("u8", "u8", "short", "u32")
            steps.append(
                f"{loop} (({_IN_MEMORY[type]} *){destination})[i{self.maybe(0.2 * (type == 'u8'), ' * 2')}] = {lane};"
            )
        else:
            type = "f16" if bound < 2**14 and self.chance(0.5) else "float"
            scale = self.one_of(f"SMALL_{type}({words[-1]})", f"({type})0.125", f"({type})1")
            offset = self.maybe(0.3, f" + SMALL_{type}({words[0]})")
            steps.append(f"{loop} (({_IN_MEMORY[type]} *){destination})[i] = ({type}){lane} * {scale}{offset};")
        if destination and self.chance(0.3):
            type, pointer = self.one_of("u8", "u16", "u32"), self.one_of(destination, source or destination)
            steps.append(f"(({_IN_MEMORY[type]} *){pointer})[{self.rng.randrange(3)}] = {words[0]} >> 3;")
        return f"{{ {' '.join(steps)} }}"

    def helper(self):
        """Adds one, and gives a statement that calls it."""
        name, narrow = f"helper{len(self.helpers)}", self.one_of(*_BOUNDS)
        arguments = {"u32 x": "x", "u32 y": self.one_of("y", "r"), f"{narrow} s": self.one_of("y >> 5", "(int)x >> 20")}
        steps, scalar = ["u32 r = 0;"], Number("s", _BOUNDS[narrow])
        source, destination = self.maybe(0.5, "from"), self.maybe(0.5, "to")
        if source:
            arguments["u8 *from"] = self.one_of("p", "q", "p + 4")
        if destination:
            arguments[f"u8 *{self.maybe(0.5 * self.is_restrict, '__restrict ')}to"] = self.one_of("o", "o + 4")
        if self.chance(0.2):
            arguments[self.one_of("int unused", "float unused")] = "j"
        if self.chance(0.2):
            arguments["u32 y"] += " & 255"
            steps.append("__builtin_assume(y < 256);")
        steps.append(self.work(["x", "y"], scalar, source, destination))
        result, value = self.one_of("u32", "u32", "int", "u64", "float", *_BOUNDS), "r"
        if result == "float":
            arguments["f16 h"], value = "SMALL_f16(y)", "(short)r * (float)h"
        parameters = self.rng.sample(list(arguments), len(arguments))
        kept = "DEVICE __attribute__((used))"
        start = self.one_of(
            *[kept, f'extern "C" {kept}'] * 3,
            f"static {kept} __attribute__((noinline))",
            "static DEVICE __attribute__((noinline))",
            "DEVICE inline __attribute__((always_inline))",
            f"template <int = 0> DEVICE {self.maybe(0.5, '__attribute__((noinline))')}",
        )
        self.helpers[name] = (
            f"{start} {result} {name}({', '.join(parameters)}) {{\n  {' '.join(steps)}\n  return {value};\n}}\n"
        )
        call = f"{name}({', '.join(arguments[each] for each in parameters)})"
        if result == "float":
            return f"r += __builtin_bit_cast(u32, {call});"
        # With the header, a use that depends on the sign must give the same or be refused.
        return f"r += (long long){f'({result})' * self.chance(0.8)}{call} >> 2;"

    def kernel(self):
        statements = [self.helper() for _ in range(self.one_of(1, 1, 2))]
        if self.chance(0.7):
            statements.append(self.work(["x", "y"], Number("n", ROUNDS), "q", "o"))
        self.rng.shuffle(statements)
        branches = ("if (x & 16) ", "if (j != 1) ", "if (y % 5 == 0) break; ")
        body = "".join(f"    {self.maybe(0.25, self.one_of(*branches))}{each}\n" for each in statements)
        restrict, is_template = "__restrict " * self.is_restrict, self.chance(0.5)
        aligned = self.maybe(0.6, "(u8 *)__builtin_assume_aligned({}, 16)") or "{}"
        pointers = ", ".join(
            f"*{own} = {aligned.format(f'{base} + at')}" for own, base in zip("pqo", ("a", "b", "out"))
        )
        bounds = self.maybe(0.3, self.one_of("__attribute__((launch_bounds(64))) ", "__attribute__((flatten)) "))
        text = f"""{"template <int K>" * is_template}
KERNEL {bounds}void run(u8 *{restrict}a, u8 *{restrict}b, u8 *{restrict}out, int n) {{
  {self.maybe(0.4, f"__builtin_assume(n > 0 && n <= {ROUNDS});")}
  u32 r = {"K" if is_template else 1};
  {self.maybe(0.5, '_Pragma("nounroll")')} for (int j = 0; j < n; ++j) {{
    const int at = (THREAD * {ROUNDS} + j) * {STRIDE};
    u8 {pointers};
    const u32 x = *({self.maybe(0.1, "volatile ")}any_u32 *)p, y = ((any_u32 *)q)[1];
{body}    ((any_u32 *)o)[12] = r;
  }}
}}
{"template KERNEL void run<5>(u8 *, u8 *, u8 *, int);" * is_template}
"""
        options = [self.one_of("-O1", "-O2", "-O3", "-O3"), f"-ffp-contract={self.one_of('off', 'on', 'fast')}"]
        rare = ("-g", "-fno-discard-value-names", "-fno-strict-aliasing", "-fno-slp-vectorize", FLUSH)
        options += [each for each in rare if self.chance(0.15)]
        return Kernel(self.helpers, text, tuple(options), [self.launch() for _ in range(24)])

    def memory(self, size):
        edges = self.one_of(0, 0.5, 0.9)
        return bytes(
            self.one_of(0, 0, 1, 127, 128, 255) if self.chance(edges) else byte for byte in self.rng.randbytes(size)
        )

    def launch(self):
        memory = self.memory(3 * _BUFFER)
        is_apart = self.is_restrict or self.chance(0.3)
        starts = [number * _BUFFER if is_apart else self.one_of(0, 0, 16, 32) for number in range(3)]
        return Launch(memory, *starts, self.rng.randint(1, ROUNDS), THREADS)
