"""Seeded kernels of plain C, in the shapes that egvec vectorizes. None has undefined behaviour on any data.

    uint64_t kernel(const void *a, const void *b, void *out, long n, int k)

Each says how many bytes of a buffer its n rounds touch, so that the buffer can end just there.
"""

import random
from typing import NamedTuple

_INT = 2**31 - 1
_NARROW = ["uint8_t"] * 4 + ["int8_t"] * 2 + ["uint16_t", "int16_t"]

_CLAMPS = [
    "x < low ? low : x > high ? high : x",
    "x >= high ? high : x <= low ? low : x",
    "(unsigned)x - low > (unsigned)(high - low) ? (x < low ? low : high) : x",
    "(unsigned)x - low > (unsigned)(high - low) ? (low & x >> 31) | (high & ~x >> 31) : x",
    # These are only nearly clamps.
    "x < low ? low : x >= high - 1 ? high : x",
    "x < low ? low : x > high ? high : x == high - 77 ? 0 : x",
    "x < low ? low : x > high ? high : (unsigned)x - 50 < 3 ? 50 : x",
]


class Number(NamedTuple):
    """An expression of type int."""

    text: str
    most: int  # Of its magnitude.


def size_of(type):
    return 4 if type == "float" else int(type.strip("uint_")) // 8


def typed(text, type):
    """Words are halved, so that they too can be negated."""
    return Number(text, 1 << 8 * size_of(type)) if size_of(type) < 4 else Number(f"((int){text} >> 1)", 1 << 30)


class _Writer:
    def __init__(self, seed):
        self.rng, self.tables = random.Random(seed), []
        self.details = random.Random(f"details {seed}")  # Apart, so that a seed keeps its kernel's shape.
        self.pick = lambda *options: self.rng.choice(options)

    def table(self, index, bits):
        type = self.pick("int8_t", "uint8_t", "int16_t")
        entries = (self.rng.randrange(-128, 128) * self.pick(1, 1, 255) for _ in range(1 << bits))
        listed = ", ".join(f"({type}){entry}" for entry in entries)
        self.tables.append(f"static const {type} table{len(self.tables)}[] = {{{listed}}};")
        return typed(f"table{len(self.tables) - 1}[{index} & {(1 << bits) - 1}]", type)

    def of_one(self, x):
        shift, mask = self.rng.randrange(1, 9), self.pick(1, 3, 7, 15, 15, 31, 63, 127, 255, 0x1F0)
        factor = self.pick(-1, 2, 3, 29, 77, 127, 128, -128, 255, 257, -1000, 32767)
        low, high = self.pick((0, 255), (-128, 127), (-127, 127), (-32768, 32767), (0, 65535), (16, 235))
        divisor, type = self.pick(3, 5, 10, 16, 127, 255), self.pick(*_NARROW)
        field = f"({x.text} >> {self.rng.randrange(8)} & {mask})"
        return self.pick(
            lambda: Number(field, mask),
            lambda: Number(f"({field} - {(mask + 1) // 2})", mask),
            lambda: Number(f"({x.text} >> {shift})", (x.most >> shift) + 1),
            lambda: Number(f"(({x.text} + {1 << shift - 1}) >> {shift})", (x.most >> shift) + 2),
            lambda: Number(f"({x.text} * {factor})", x.most * abs(factor)),
            lambda: Number(f"({x.text} {self.pick('/', '/', '%')} {divisor})", x.most),
            lambda: Number(f"clamp({x.text}, {low}, {high})", max(-low, high)),
            lambda: Number(f"abs({x.text})", x.most),
            lambda: typed(f"({type}){x.text}", type),
            lambda: self.table(x.text, self.pick(2, 3, 4, 4, 5, 6)),
        )()

    def of_two(self, x, y):
        either, order = max(x.most, y.most), self.pick("<", ">", "<=", "==")
        return self.pick(
            Number(f"({x.text} + {y.text})", x.most + y.most),
            Number(f"({x.text} - {y.text})", x.most + y.most),
            Number(f"({x.text} * {y.text})", x.most * y.most),
            Number(f"(({x.text} + {y.text} + {self.pick(0, 1)}) >> 1)", x.most + y.most + 1),
            Number(f"abs({x.text} - {y.text})", x.most + y.most),
            Number(f"({x.text} {self.pick('&', '|', '^')} {y.text})", 2 * either),
            Number(f"({x.text} {order} {y.text} ? {self.pick(x.text, y.text, 7)} : {y.text})", max(7, either)),
            Number(f"({x.text} & {self.pick(1, 8, 128)} ? -{y.text} : {y.text})", y.most),
            Number(f"({x.text} >> ({y.text} & 7))", x.most),
        )

    def number(self, leaves, depth):
        if depth < 1:
            return self.rng.choice(leaves)
        x = self.number(leaves, depth - 1)
        is_unary = self.rng.random() < 0.5
        found = self.of_one(x) if is_unary else self.of_two(x, self.number(leaves, self.rng.randrange(depth)))
        return found if found.most < _INT - 256 else x

    def loop(self, body, steps):
        """`steps` has the elements by which each pointer goes on in a round. The body finds them in x, y and z."""
        own = {"x": "a", "y": "b", "z": "out"}
        if self.rng.random() < 0.7:
            counter = self.pick("long", "int", "size_t", "unsigned")
            up, down = (
                f"{counter} i = 0; i < {self.details.choice([f'({counter})', ''])}n; i++",
                "long i = n - 1; i >= 0; i--",
            )
            starts = " ".join(f"__auto_type {name} = {own[name]} + {steps[name]} * i;" for name in own)
            return f"for ({self.pick(up, up, up, up, down)}) {{\n    {starts}\n    {body}\n  }}"
        starts = " ".join(f"__auto_type {name} = {own[name]};" for name in own)
        onward = ", ".join(f"{name} += {steps[name]}" for name in own)
        test = self.pick("n--", "n-- > 0", f"x != a + {steps['x']} * n", f"x < a + {steps['x']} * n")
        return f"{starts}\n  for (; {test}; {onward}) {{\n    {body}\n  }}"

    def pixels(self):
        """Channels, a stencil, or a flat map, and maybe a total."""
        a, b = self.pick(*_NARROW, "int32_t"), self.pick(*_NARROW)
        out = self.pick(*_NARROW, "int32_t", "float")
        steps = {name: self.pick(1, 1, 1, 2, 3, 4) for name in "xyz"}
        reach = steps["x"] + self.pick(0, 0, 0, 1, 2)
        leaves = [typed(f"x[{at}]", a) for at in range(reach)] + [typed(f"y[{at}]", b) for at in range(steps["y"])]
        steady = self.details.choice(["k", "a[0]", "b[0]", "k" if out == "float" else "out[0]"])
        leaves += [Number(f"({steady} & 255)", 255)] * self.pick(0, 0, 1)
        leaves += [typed("z[0]", out)] * (out != "float" and self.rng.random() < 0.15)
        first, depth = self.number(leaves, self.pick(2, 3, 4)), self.pick(1, 2, 3)
        values = [first, *(self.number([*leaves, first], depth) for _ in range(steps["z"] - 1))]
        if self.rng.random() < 0.4 and steps["x"] >= steps["z"]:
            values = [Number(first.text.replace("x[0]", f"x[{at}]"), first.most) for at in range(steps["z"])]
        if self.details.random() < 0.3:
            values = [Number(f"clamp({value.text}, 0, 255)", 255) for value in values[:3]] + [Number("255", 255)]
            values = values[: steps["z"]]
        lines = [f"z[{at}] = {value.text}{' * 0.3f' * (out == 'float')};" for at, value in enumerate(values)]
        lines = self.pick(lines, lines, lines, [f"total += {first.text};"], [*lines, f"total -= {values[-1].text};"])
        return (a, b, out), steps, reach - steps["x"], "\n    ".join(lines)

    def weight(self, count):
        """Weight j of a block whose bytes start at q, and the number of those."""
        bits = self.pick(1, 2, 4, 4, 4, 8)
        size, each = count * bits // 8, 8 // bits
        place = self.pick((f"j / {each}", f"j % {each}"), (f"j % {size}", f"j / {size}"))
        field = f"(q[{place[0]}] >> {bits} * ({place[1]}) & {(1 << bits) - 1})"
        if bits < 8 and self.rng.random() < 0.2:
            field = f"({field} | (q[{size} + j / 8] >> j % 8 & 1) << {bits})"
            bits, size = bits + 1, size + count // 8
        plain = Number(field, 1 << bits)
        options = [plain, Number(f"({field} - {1 << bits - 1})", 1 << bits), Number(f"(int8_t){field}", 128)]
        return self.pick(*options, self.table(field, min(bits, 5)), self.number([plain], 2)), size

    def blocks(self):
        """Packed weights after a half scale. They are unpacked, or multiplied by a block of numbers and summed."""
        count, b = self.pick(8, 16, 32, 32, 32, 64, 128), self.pick("int8_t", "int8_t", "uint8_t", "int16_t")
        weight, size = self.weight(count)
        each = f"for (int j = 0; j < {count}; j++)"
        lines = ["const uint8_t *q = x + 2;", "float d = scale(x);"]
        if self.rng.random() < 0.3:
            type = self.pick("int8_t", "int16_t")
            lines += [f"{type} w[{count}];", f"{each} w[j] = {weight.text};"]
            weight = typed("w[j]", type)
        steps, out = {"x": size + 2, "y": count, "z": 1}, self.pick("int32_t", "float")
        if self.rng.random() < 0.25:
            steps["z"], out = count, self.pick("float", "int8_t", "int16_t")
            lines.append(f"{each} z[j] = {weight.text}{' * d' * (out == 'float')};")
        else:
            other = typed("y[j]", b)
            other = self.pick(other, other, other, self.of_one(other))
            term = self.pick(
                *[Number(f"{weight.text} * {other.text}", weight.most * other.most)] * 3, self.of_two(weight, other)
            )
            term = term if term.most < _INT else other if other.most < _INT else weight
            sum = self.pick("int", "int", "uint16_t") if term.most * count < _INT - 2**16 else "unsigned"
            lines += [f"{sum} sum = 0;", f"{each} sum += {term.text};"]
            stored = f"z[0] = sum{' * d' * (out == 'float')};"
            lines.append(self.pick(stored, stored, "total += sum;", "real += d * sum;", "real += d * sum;"))
        return ("uint8_t", b, out), steps, 0, "\n    ".join(lines)

    def flat(self):
        """One loop over the weights, whose bytes and scales are found by division. A row may start at any weight."""
        bits, count, b = self.pick(1, 2, 4, 4), self.pick(8, 16, 32), self.pick("int8_t", "uint8_t")
        counter, start = self.pick("int", "unsigned", "long", "size_t"), self.pick("0", "0", "k & 7", "k & 8")
        field = Number(f"(a[at / {8 // bits}] >> at % {8 // bits} * {bits} & {(1 << bits) - 1})", 1 << bits)
        other = self.pick("i", "i", "i & ~1", "i | 3", f"i / {count} * {count}", "i - i % 3")
        value = self.of_two(self.number([field], self.pick(0, 1)), typed(f"b[{other}]", b))
        value = value if value.most < _INT else field
        loop = f"""for ({counter} i = 0; i < ({counter})({count} * n); i++) {{
    {self.pick(counter, "int", "unsigned")} at = i + ({start});
    {self.pick("total +=", "out[i] =")} {value.text};
  }}"""
        steps = {"x": count * bits // 8, "y": count, "z": count}
        return ("uint8_t", b, self.pick("int8_t", "int16_t", "float")), steps, bits * (start != "0"), loop


def random_kernel(seed):
    writer = _Writer(seed)
    is_flat = seed % 7 == 6
    types, steps, beyond, body = writer.flat() if is_flat else writer.pick(writer.pixels, writer.blocks)()
    restrict, total = writer.pick("", "", "restrict"), writer.pick("uint32_t", "uint32_t", "uint64_t", "uint16_t")
    sizes = [steps[name] * size_of(type) for name, type in zip("xyz", types)]
    tables = "\n".join(writer.tables)
    parameters = f"const {types[0]} *a, const {types[1]} *b, {types[2]} *{restrict} out, long n, int k"
    head = f"uint64_t kernel({parameters})"
    if writer.details.random() < 0.15:  # So that each round loads them anew.
        names = "".join(f"#define {name} (given->{name})\n" for name in ("a", "b", "out", "n", "k"))
        head = f"""typedef struct {{ {parameters.replace(",", ";")}; }} Given;
__attribute__((noinline)) static uint64_t work(Given *given);
{head} {{ return work(&(Given){{a, b, out, n, k}}); }}
{names}static uint64_t work(Given *given)"""
    return f"""// bytes per block: a={sizes[0]} b={sizes[1]} out={sizes[2]}, and {beyond * size_of(types[0])} more of a
#include <stddef.h>
#include <stdint.h>
#define abs __builtin_abs

{tables}

static inline int clamp(int x, int low, int high) {{ return {writer.details.choice(_CLAMPS)}; }}

// Finite, as C does not say which of two NaNs a product has.
static inline float scale(const uint8_t *bytes) {{
  union {{ uint16_t bits; _Float16 half; }} each = {{(bytes[0] | bytes[1] << 8) & 0xBFFF}};
  return each.half;
}}

{head} {{
  {total} total = k;
  union {{ float real; uint32_t bits; }} result;
  float real = 0;
  {body if is_flat else writer.loop(body, steps)}
  result.real = real;
  return total + result.bits;
}}
"""
