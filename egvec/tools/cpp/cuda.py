"""CUDA's helpers are PTX. That needs no header, and no compiler option fuses, reorders or flushes it.

The exception is an op that the user lets the compiler fuse.
"""

import re
from collections.abc import Sequence

from egvec.ir.idioms import SATURATING_CASTS
from egvec.ir.intrinsic import Constant, Ignored, Intrinsic
from egvec.ir.ops import definition
from egvec.ir.terms import Op
from egvec.ir.types import Element
from egvec.tools.cpp.helpers import FUSING, OPERANDS, InlineHelper

NAME = "CUDA"
MAY_FLUSH = False
GUARD = ""
_ARITHMETIC = {
    "addf": "add.rn",
    "subf": "sub.rn",
    "mulf": "mul.rn",
    "fma": "fma.rn",
    "minnumf": "min",
    "maxnumf": "max",
}
_ARITHMETIC |= {"minimumf": "min.NaN", "maximumf": "max.NaN"}
_ROUNDINGS = {"floor": "rmi", "ceil": "rpi", "trunc": "rzi", "roundeven": "rni"}
_RELATIONS = {f"o{test}": test for test in ("eq", "ne", "lt", "le", "gt", "ge")} | {"ord": "num", "uno": "nan"}
_RELATIONS |= {f"u{test}": f"{test}u" for test in ("eq", "ne", "lt", "le", "gt", "ge")}
_REGISTERS = {16: ("unsigned short", "h"), 32: ("unsigned", "r"), 64: ("unsigned long long", "l")}
# The PTX of LLVM's intrinsics.
_CALLS = {
    r"llvm\.nvvm\.prmt": "prmt.b32",
    r"llvm\.nvvm\.idp4a\.(\w)\.(\w)": r"dp4a.\g<1>32.\g<2>32",
    r"llvm\.nvvm\.idp2a\.(\w)\.(\w)": r"dp2a.HALF.\g<1>32.\g<2>32",
    r"llvm\.nvvm\.ff2(b?f16x2)\.rn": r"cvt.rn.\1.f32",
    r"llvm\.nvvm\.(e\dm\dx2)\.to\.f16x2\.rn": r"cvt.rn.f16x2.\1",
}


def clang_options(chip: str) -> list[str]:
    return ["-x", "cuda", f"--cuda-gpu-arch={chip}"]


def helper(op: Op, lanes: int) -> InlineHelper | None:
    if intrinsic := definition(op).intrinsic:
        return _instruction(op, intrinsic) if lanes == 1 else None
    if "contract" in op.flags and op.result.width >= 32:
        return _fusing(op)
    if mnemonic := _mnemonic(op, lanes):
        return _assembly(op, lanes, _on_registers(mnemonic, len(op.operands)), tuple(range(len(op.operands))))
    if op.name == "cmpf" and lanes == 1 and op.params[0] in _RELATIONS and str(op.operands[0]) != "bf16":
        test = f"setp.{_RELATIONS[op.params[0]]}.{op.operands[0]} p, $1, $2"
        return _assembly(op, 1, f"{{ .reg .pred p; {test}; selp.u32 $0, 1, 0, p; }}", (0, 1))
    return None


def _fusing(op: Op) -> InlineHelper:
    """Plain C++, which the compiler's options treat as they treat the user's."""
    type, size = "float" if op.result.width == 32 else "double", op.result.width // 8
    copy = "__builtin_memcpy(&{}, &{}, " + f"{size});"
    steps = [f"{type} x, y;", copy.format("x", "a"), copy.format("y", "b"), f"x = x {FUSING[op.name]} y;"]
    return InlineHelper(op, 1, "\n".join([*steps, copy.format("a", "x"), "return a;"]))


def _mnemonic(op: Op, lanes: int) -> str:
    source, result = op.operands[0], op.result
    if "contract" in op.flags:  # With no rounding stated, ptxas may fuse it.
        return f"{op.name[:-1]}.{result}{'x2' * (lanes > 1)}"
    if op.name in _ARITHMETIC and str(result) in ("f16", "bf16", "f32", "f64"):
        return f"{_ARITHMETIC[op.name]}.{result}{'x2' * (lanes > 1)}"
    if lanes > 1 or not all(map(_is_plain, (source, result))):
        return ""
    if op.name == "divf" and result.width >= 32:
        return f"div.rn.{result}"
    if op.name in _ROUNDINGS:
        return f"cvt.{_ROUNDINGS[op.name]}.{result}.{result}"
    sign = "u" if op.name in ("uitofp", "fptoui", "fptouisat") else "s"
    return {
        "extf": f"cvt.{result}.{source}",
        "truncf": f"cvt.rn.{result}.{source}" * (op.params in ((), ("to_nearest_even",))),
        **dict.fromkeys(("sitofp", "uitofp"), f"cvt.rn.{result}.{sign}{source.width}"),
        **dict.fromkeys(("fptosi", "fptoui", *SATURATING_CASTS), f"cvt.rzi.{sign}{result.width}.{source}"),
    }.get(op.name, "")


def _is_plain(element: Element) -> bool:
    return element.width in _REGISTERS


def _on_registers(mnemonic: str, count: int) -> str:
    return f"{mnemonic} {', '.join(f'${number}' for number in range(count + 1))};"


def _instruction(op: Op, intrinsic: Intrinsic) -> InlineHelper | None:
    name = intrinsic.name.format(*op.params)
    given = [each.written if isinstance(each, Ignored) else each for each in intrinsic.arguments]
    order = tuple(each for each in given if isinstance(each, int))
    if intrinsic.kind == "assembly":
        return _assembly(op, 1, name, order, [each.value for each in given if isinstance(each, Constant)])
    if name == "llvm.fshr.i32":  # PTX has the low word first.
        return _assembly(op, 1, _on_registers("shf.r.wrap.b32", 3), (order[1], order[0], order[2]))
    for pattern, mnemonic in _CALLS.items():
        if found := re.fullmatch(pattern, name):
            text = found.expand(mnemonic).replace("HALF", "hi" if op.params[2:] == (1,) else "lo")
            return _assembly(op, 1, _on_registers(text, len(order)), order)
    return None


def _assembly(op: Op, lanes: int, text: str, order: tuple[int, ...], constants: Sequence[int] = ()) -> InlineHelper:
    """The constants follow the operands, in registers too."""
    intrinsic = definition(op).intrinsic

    def register(number: int) -> tuple[str, str]:
        element = (*op.operands, op.result)[number]
        return _REGISTERS.get(intrinsic.type_of(number).bits if intrinsic else element.width * lanes, _REGISTERS[32])

    inputs = []
    for number in order:
        type, letter = register(number)
        inputs.append(f'"{letter}"({f"({type})" * (letter == "h")}{OPERANDS[number]})')
    inputs += [f'"r"({constant})' for constant in constants]
    type, letter = register(-1)
    body = f'{type} r;\nasm("{text.replace("$", "%")}" : "={letter}"(r) : {", ".join(inputs)});\nreturn r;'
    return InlineHelper(op, lanes, body)
