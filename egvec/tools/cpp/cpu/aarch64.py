"""The intrinsics of <arm_neon.h>."""

import re
from collections.abc import Sequence

from egvec.ir.intrinsic import VectorIntrinsic
from egvec.ir.types import F32, F64, Element
from egvec.target.simd import CHUNK
from egvec.tools.cpp.cpu.isa import Isa, Mask, Register, of_bytes

_CALL = r"(= .*)@llvm\.aarch64\.neon\."
_KINDS = {"u": "uint", "s": "int", "f": "float"}
_MACROS = {"neon": "__ARM_NEON", "dotprod": "__ARM_FEATURE_DOTPROD", "i8mm": "__ARM_FEATURE_MATMUL_INT8"}
# Each with the kind of its lanes, and the widest of those.
_LANEWISE = {
    **{f"llvm.{sign}{name}": (name, sign, 32) for sign in "us" for name in ("min", "max")},
    **{f"llvm.{sign}{name}.sat": (f"q{name}", sign, 64) for sign in "us" for name in ("add", "sub")},
    "llvm.abs": ("abs", "s", 64),
    "llvm.ctpop": ("cnt", "u", 8),
}
_ON_FLOATS = {"fma": "fma", "sqrt": "sqrt", "floor": "rndm", "ceil": "rndp", "trunc": "rnd", "round": "rnda"}
_ON_FLOATS |= {"roundeven": "rndn", "rint": "rndx", "nearbyint": "rndi"}


def _cast(x: str, kind: str, width: int) -> str:
    return f"({_KINDS[kind]}{width}x{CHUNK // width}_t){x}"


class AArch64(Isa):
    half, constraint, title = "__fp16", "w", "little-endian AArch64"
    base, fused, most_widening = "neon", "neon", 2
    machine = "defined(__AARCH64EL__) && !defined(__ILP32__)"
    extends_high_half = shifts_bytes = True
    synonyms = (
        (rf"{_CALL}([us](?:min|max))\.", r"\1@llvm.\2."),
        (rf"{_CALL}([us])q(add|sub)\.", r"\1@llvm.\2\3.sat."),
        (rf"{_CALL}abs(\.\w+\(.*)\)", r"\1@llvm.abs\2, i1 false)"),
        (
            r"%([\w.]+) = .*@llvm\.aarch64\.neon\.vcvthf2fp\((.*)\).*",
            r"%a.\1 = bitcast \2 to <4 x half>\n  %\1 = fpext <4 x half> %a.\1 to <4 x float>",
        ),
        *(
            (
                rf"%([\w.]+) = .*@llvm\.aarch64\.neon\.{name}\.v2i64\((<2 x i32> .*), (<2 x i32> .*)\).*",
                rf"%a.\1 = {cast} \2 to <2 x i64>\n  %b.\1 = {cast} \3 to <2 x i64>\n"
                r"  %\1 = mul <2 x i64> %a.\1, %b.\1",
            )
            for name, cast in (("smull", "sext"), ("umull", "zext"))
        ),
    )

    def macro(self, feature: str) -> str:
        return _MACROS[feature]

    def row(self, intrinsic: VectorIntrinsic, bits: int, arguments: Sequence[str]) -> str:
        self.needs(*intrinsic.features)
        roles = [role for role in intrinsic.arguments if isinstance(role, int)]
        passed = [
            _cast(x, intrinsic.signs[n], intrinsic.type_of(n).bits) for x, n in zip(arguments, roles, strict=True)
        ]
        if table := re.match(r"vqtbl([234])", intrinsic.in_c):
            passed = [f"((uint8x16x{table[1]}_t){{{{{', '.join(passed[:-1])}}}}})", passed[-1]]
        return f"{intrinsic.in_c}({', '.join(passed)})"

    def lanewise(self, opcode: str, element: Element, bits: int, operands: Sequence[str]) -> str | None:
        name, kind, widest = _LANEWISE.get(opcode, ("", "", 0))
        if element in (F32, F64) and (own := _ON_FLOATS.get(opcode.removeprefix("llvm."))):
            name, kind, widest = own, "f", 64
        if element.width > widest:
            return None
        ordered = [operands[2], *operands[:2]] if name == "fma" else operands
        return f"v{name}q_{kind}{element.width}({', '.join(_cast(x, kind, element.width) for x in ordered)})"

    def extended(self, x: str, sign: str, narrow: int, wide: int, bits: int, is_high: bool) -> str:
        half = f"vget_{'high' if is_high else 'low'}_{sign}{narrow}({_cast(x, sign, narrow)})"
        return f"vcvt_f32_f16({half})" if sign == "f" else f"vmovl_{sign}{narrow}({half})"

    def low_product(self, a: str, b: str, sign: str, bits: int) -> str:
        return f"vmull_{sign}32({', '.join(f'vmovn_{sign}64({_cast(x, sign, 64)})' for x in (a, b))})"

    def shuffle_or_zero(self, x: Register, mask: Mask) -> str:
        indices = of_bytes([255 if at is None else at for at in mask])
        return f"vqtbl1q_u8({_cast(x.text, 'u', 8)}, {_cast(indices, 'u', 8)})"
