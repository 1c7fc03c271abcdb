"""Seeded random GPU kernels that walk over arrays of structs, as those of quantized formats do.

They have rolled and unrolled inner loops, branches, switches, tables and local arrays. Some skip bytes, and some store
to what they go on to load. Each buffer is as long and as aligned as it has to be, and no more.
"""

import random
from typing import NamedTuple

from cpp_kernels import ROUNDS, THREADS, Generator, Kernel, Number
from gpu_on_cpu import Launch

_SIZES = {"u8": 1, "signed char": 1, "any_u16": 2, "any_s16": 2, "any_u32": 4, "any_f16": 2, "any_f32": 4}
_BOUNDS = {"u8": 255, "signed char": 128, "any_u16": 65535, "any_s16": 32768}
_KEEP_ROLLED = ("-mllvm", "-unroll-threshold=0", "-mllvm", "-unroll-threshold-aggressive=0")


class Struct(NamedTuple):
    """A head, and then an array."""

    head: str
    type: str
    count: int
    alignment: int

    @property
    def size(self):
        used = max(_SIZES[self.head], _SIZES[self.type]) + self.count * _SIZES[self.type]
        return used + -used % self.alignment

    def definition(self, name):
        return f"struct alignas({self.alignment}) {name} {{ {self.head} head; {self.type} v[{self.count}]; }};\n"


def random_block_kernel(seed):
    return _BlockGenerator(random.Random(seed)).kernel()


class _BlockGenerator(Generator):
    def struct(self, type, count):
        head = self.one_of("u8", "any_u16", "any_u16", "any_u32")
        return Struct(head, type, count, max(_SIZES[head], _SIZES[type], self.one_of(1, 1, 4, 16)))

    def entry(self, name, struct):
        """One that trip `i` reads."""
        count, place = struct.count, self.one_of("i", "i", "i", "i / 2", "i ^ 1", "i * 2", "i + 1")
        pointer = f"((volatile const {struct.type} *){name}.v)" if self.chance(0.04) else f"{name}.v"
        return Number(f"{pointer}[({place}) % {count}]", _BOUNDS[struct.type])

    def code(self, entry):
        """A few bits of an entry."""
        width = self.one_of(1, 2, 4, 4)
        shift = self.one_of(0, 8 - width, f"{width} * (i % {8 // width})")
        return Number(f"({entry.text} >> {shift} & {2**width - 1})", 2**width - 1)

    def table(self, index):
        type, name = self.one_of("u8", "signed char", "any_s16"), f"table{len(self.helpers)}"
        least, mask = self.one_of(0, -64) if type != "u8" else 0, self.one_of(127, 15, 0x5A)
        entries = ", ".join(str((self.rng.getrandbits(7) & mask) + least) for _ in range(index.bound + 1))
        self.helpers[name] = f"static DEVICE const {type} {name}[] = {{{entries}}};\n"
        return Number(f"{name}[{index.text}]", 128)

    def value(self, leaves):
        """Statements that set the int `t`, and a bound on it."""
        numbers = [self.number(leaves, self.one_of(0, 1, 1, 2)) for _ in range(3)]
        (a, b, c), code = (each.text for each in numbers), leaves[0].text
        text = self.one_of(
            *[f"t = {a};"] * 3,
            f"if ({code} & 1) t = {a}; else if ({code} > 2) t = {b}; else t = {c};",
            f"switch ({code}) {{ case 0: t = {a}; break; case 1: case 3: t = {b}; break; default: t = {c}; }}",
            f"t = i < 3 ? {a} : {b};",
        )
        return f"int t; {text}", max(each.bound for each in numbers)

    def loop(self, trips, body):
        pragma = self.one_of("", "", '_Pragma("unroll") ', '_Pragma("unroll") ', '_Pragma("unroll 2") ')
        skip = self.maybe(
            0.15, self.one_of("if (i % 4 == 3) continue; ", "if (i == 5) continue; ", "if (r == 77) break; ")
        )
        head = self.one_of(*[f"int i = 0; i < {trips}; ++i"] * 3, f"int i = {trips - 1}; i >= 0; --i")
        return f"    {pragma}for ({head}) {{ {skip}{body} }}\n"

    def work(self, weights, acts, results):
        trips, entry = results.count, self.entry("w", weights)
        leaves = [code := self.code(entry), code, entry, self.entry("x", acts), Number("(w.head & 15)", 15)]
        if self.chance(0.4):
            leaves += [self.table(code if self.chance(0.7) else Number(f"({entry.text} & 63)", 63))] * 2
        (statements, bound), before = self.value(leaves), ""
        if self.chance(0.2):
            before = f"    int local[{trips}] = {{}};\n" + self.loop(trips, f"{statements} local[i] = t;")
            statements = "int t = local[i];"
        other = self.entry("x", acts).text
        if results.type in ("any_f16", "any_f32"):
            scale = self.one_of("(float)SMALL_f16(w.head)", "SMALL_f16(w.head)")
            stored = f"y.v[i] = {scale} * (t{' % 1024' * (bound > 1024)});"
        else:
            stored = f"y.v[{self.one_of('i', 'i', 'i ^ 1', 'i / 2')}] = t;"
        sums = f"r += (u32)t * {other};", f"if ({code.text} == 1) r += t; else if ({code.text} == 2) r -= t;"
        loop = self.loop(trips, f"{statements} {self.one_of(stored, stored, *sums, stored + ' ' + sums[0])}")
        return f"    {{\n{before}{loop}    }}\n" if before else loop

    def kernel(self):
        self.is_restrict = self.chance(0.7)
        weights = self.struct(self.one_of("u8", "u8", "signed char", "any_u16"), self.one_of(4, 6, 8, 16))
        acts = self.struct(self.one_of("signed char", "u8", "any_s16"), self.one_of(4, 7, 8, 16))
        kinds = ("u8", "any_s16", "any_u32") + ("any_f16", "any_f32") * self.is_restrict
        results = self.struct(self.one_of(*kinds), self.one_of(4, 6, 8, 8, 16))
        structs, restrict = (weights, acts, results), "__restrict " * self.is_restrict
        body = "".join(self.work(*structs) for _ in range(self.one_of(1, 1, 2)))
        text = "".join(struct.definition(name) for struct, name in zip(structs, "WXY"))
        text += f"""KERNEL void run(const W *{restrict}a, const X *{restrict}b, Y *{restrict}out, int n) {{
  u32 r = 1;
  _Pragma("nounroll") for (int j = 0; j < n; ++j) {{
    const W &w = a[j * {THREADS} + THREAD];
    const X &x = b[j * {THREADS} + THREAD];
    Y &y = out[j * {THREADS} + THREAD];
{body}    y.head = r;
  }}
}}
"""
        options = [self.one_of("-O2", "-O3"), "-ffp-contract=off", "-fno-strict-aliasing"]
        options += [*_KEEP_ROLLED] * self.chance(0.5) + ["-g"] * self.chance(0.15)
        tables, self.helpers = "".join(self.helpers.values()), {}
        return Kernel({}, tables + text, tuple(options), [self.launch_of(structs) for _ in range(24)])

    def launch_of(self, structs):
        """The buffers are laid out backwards from the end of the memory, which an unmapped page follows."""
        rounds, distances, taken = self.rng.randint(1, ROUNDS), {}, 0
        is_apart = self.is_restrict or self.chance(0.3)
        for number in self.rng.sample(range(3), 3):
            size, alignment = structs[number].size * rounds * THREADS, structs[number].alignment
            distances[number] = taken + -taken % alignment + size
            taken = distances[number] + 1 if is_apart else self.rng.randrange(8)
        memory = self.memory(max(distances.values()))
        return Launch(memory, *(len(memory) - distances[number] for number in range(3)), rounds, THREADS)
