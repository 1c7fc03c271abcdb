"""The intrinsics of <immintrin.h>."""

from collections.abc import Sequence

from egvec.ir.intrinsic import VectorIntrinsic
from egvec.ir.types import F32, F64, Element
from egvec.target.simd import CHUNK
from egvec.tools.cpp.cpu.isa import Isa, Mask, Register, coarsest, generic_shuffle, of_bytes
from egvec.tools.cpp.cpu.values import c_type

# Each with its widest lanes before AVX-512, and with it.
_ON_INTEGERS = {
    **{f"llvm.{sign}{name}": (f"{name}_ep{own}", 32, 64) for sign, own in ("uu", "si") for name in ("min", "max")},
    **{f"llvm.{sign}{name}.sat": (f"{name}s_ep{own}", 16, 16) for sign, own in ("uu", "si") for name in ("add", "sub")},
    "llvm.abs": ("abs_epi", 32, 64),
}
_BYTES = CHUNK // 8
_ON_FLOATS = {"llvm.fma": "fmadd", "llvm.sqrt": "sqrt"}


def _call(name: str, bits: int, *arguments: str) -> str:
    return f"_mm{bits if bits > CHUNK else ''}_{name}({', '.join(arguments)})"


def _cast(x: str, bits: int, suffix: str = "i") -> str:
    return f"(__m{bits}{suffix}){x}"


def _stays_in_chunks(mask: Mask) -> bool:
    return all(at is None or at % len(mask) // _BYTES == place // _BYTES for place, at in enumerate(mask))


def _in_two_steps(mask: Mask, unit: int, registers: int) -> tuple[list[Mask], Mask] | None:
    """Shuffles of whole units that bring to each chunk what it needs, in so many registers, and the one that then
    stays in chunks. A unit is so many bytes."""
    room, size = _BYTES // unit, len(mask)
    firsts: list[list[int | None]] = [[None] * size for _ in range(registers)]
    second = list(mask)
    for start in range(0, size, _BYTES):
        own = {place: at for place, at in enumerate(mask[start : start + _BYTES], start) if at is not None}
        units = sorted({at // unit for at in own.values()})
        if len(units) > room * registers:
            return None
        for place, at in own.items():
            register, slot = divmod(units.index(at // unit), room)
            first = start + slot * unit
            firsts[register][first : first + unit] = range(at - at % unit, at - at % unit + unit)
            second[place] = register * size + first + at % unit
    return list(firsts), second


class X86(Isa):
    half, constraint, title = "_Float16", "v", "x86-64"
    base, fused, most_widening = "avx2", "fma", 8
    extends_high_half = shifts_bytes = False
    machine = "defined(__x86_64__) && !defined(__ILP32__)"

    def uses(self, bits: int) -> None:
        if bits > 256:
            self.needs("avx512bw+avx512dq+avx512vl")

    def macro(self, feature: str) -> str:
        return f"__{feature.upper()}__"

    def row(self, intrinsic: VectorIntrinsic, bits: int, arguments: Sequence[str]) -> str:
        self.needs(*intrinsic.features)
        name = intrinsic.in_c.removeprefix("_mm{}_")
        passed = [_cast(x, bits) if isinstance(role, int) else x for x, role in zip(arguments, intrinsic.arguments)]
        if (name, bits) == ("permutexvar_epi32", 256):  # Under that name it needs AVX-512.
            return _call("permutevar8x32_epi32", bits, *passed)
        return _call(name, bits, *(passed[::-1] if name.startswith("permutexvar") else passed))

    def lanewise(self, opcode: str, element: Element, bits: int, operands: Sequence[str]) -> str | None:
        if opcode in _ON_FLOATS and element in (F32, F64):
            suffix = "d" * (element == F64)
            return _call(f"{_ON_FLOATS[opcode]}_p{suffix or 's'}", bits, *(_cast(x, bits, suffix) for x in operands))
        if opcode not in _ON_INTEGERS:
            return None
        name, before, with_avx512 = _ON_INTEGERS[opcode]
        if element.width > (with_avx512 if bits > 256 else before):
            return None
        return _call(f"{name}{element.width}", bits, *(_cast(x, bits) for x in operands))

    def extended(self, x: str, sign: str, narrow: int, wide: int, bits: int, is_high: bool) -> str:
        name = "cvtph_ps" if sign == "f" else f"cvtep{'i' if sign == 's' else 'u'}{narrow}_epi{wide}"
        self.needs(*["f16c"] * (sign == "f"))
        return _call(name, bits, _cast(x, max(CHUNK, bits * narrow // wide)))

    def low_product(self, a: str, b: str, sign: str, bits: int) -> str:
        return _call("mul_epi32" if sign == "s" else "mul_epu32", bits, _cast(a, bits), _cast(b, bits))

    def shuffle(self, a: Register, b: Register, mask: Mask) -> str:
        width, lanes = coarsest(mask)
        if a.bits == 256 and width < 32 and not _stays_in_chunks(mask):  # GCC would take up to nine instructions.
            if a == b:
                return self.shuffle_or_zero(a, mask)
            if steps := _in_two_steps(mask, _BYTES, 2):
                first, second = (Register(self.shuffle(a, b, each), a.bits) for each in steps[0])
                return self.shuffle(first, second, steps[1])
            of_each = ([None if at is None or at // 32 != number else at % 32 for at in mask] for number in (0, 1))
            return _call("or_si256", 256, *(_cast(self.shuffle_or_zero(*each), 256) for each in zip((a, b), of_each)))
        # GCC finds vshufps only for floats.
        return generic_shuffle(a, b, "f" if width == 32 and a != b else "u", width, lanes)

    def shuffle_or_zero(self, x: Register, mask: Mask) -> str:
        if _stays_in_chunks(mask):
            indices = of_bytes([128 if at is None else at % _BYTES for at in mask])
            return _call("shuffle_epi8", x.bits, _cast(*x), _cast(indices, x.bits))
        if steps := _in_two_steps(mask, 8, 1) or _in_two_steps(mask, 4, 1):
            [first], second = steps
            return self.shuffle_or_zero(Register(self.shuffle(x, x, first), x.bits), second)
        kept = of_bytes([0 if at is None else 255 for at in mask])
        return f"(({c_type('u', 8, x.bits)}){generic_shuffle(x, x, 'u', *coarsest(mask))} & {kept})"

    def part(self, whole: Register, number: int, bits: int) -> str:
        x = _cast(whole.text, whole.bits)
        if not number:
            return _call(f"castsi{whole.bits}_si{bits}", whole.bits, x)
        name = (
            "extracti128_si256" if whole.bits == 256 else "extracti64x4_epi64" if bits == 256 else "extracti32x4_epi32"
        )
        return _call(name, whole.bits, x, str(number))

    def joined(self, low: Register, high: Register | None) -> str:
        bits, x = 2 * low.bits, _cast(*low)
        if not high:
            return _call(f"zextsi{low.bits}_si{bits}", bits, x)
        name = "inserti128_si256" if bits == 256 else "inserti64x4"
        return _call(name, bits, _call(f"castsi{low.bits}_si{bits}", bits, x), _cast(*high), "1")

    def repeated(self, part: Register, bits: int) -> str:
        name = "broadcastsi128_si256" if bits == 256 else "broadcast_i32x4" if part.bits == CHUNK else "broadcast_i64x4"
        return _call(name, bits, _cast(*part))
