"""HIP's helpers are clang's builtins and vector types. An empty `asm` keeps a product from being fused with a sum."""

import re

from egvec.ir.intrinsic import Argument, Constant, Ignored, Intrinsic, Parameter
from egvec.ir.ops import definition
from egvec.ir.terms import Op
from egvec.ir.types import Type, flat
from egvec.tools.cpp.helpers import OPERANDS, InlineHelper

NAME = "HIP"
MAY_FLUSH = True
GUARD = """#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#error "These functions need exact floats: compile them without -ffast-math and -ffinite-math-only."
#endif
"""
_EXACT = "#pragma clang fp contract(off) reassociate(off)"
_IN_ORDER = "#pragma clang fp reassociate(off)"
_TYPES = {"f16": "_Float16", "bf16": "__bf16", "f32": "float", "f64": "double"}
_INTEGERS = {16: "short", 32: "int", 64: "long long"}
_ON_FLOATS = {"addf": "{} + {}", "subf": "{} - {}", "mulf": "{} * {}", "divf": "{} / {}", "fence": "{}"}
_ON_HALF_WORDS = {"addi": "{} + {}", "subi": "{} - {}", "muli": "{} * {}"}
_ON_HALF_WORDS |= {"shli": "{} << {}", "shrui": "{} >> {}", "shrsi": "{} >> {}"}
_ELEMENTWISE = {"fma": "fma", "minnumf": "min", "maxnumf": "max", "minimumf": "minimum", "maximumf": "maximum"}
_ELEMENTWISE |= {name: name for name in ("floor", "ceil", "trunc", "round", "roundeven")}
_ELEMENTWISE |= {"minui": "min", "minsi": "min", "maxui": "max", "maxsi": "max", "absi": "abs"}
_ELEMENTWISE |= {f"{sign}{name}sat": f"{name}_sat" for sign in "us" for name in ("add", "sub")}
_SIGNED = ("shrsi", "minsi", "maxsi", "absi", "saddsat", "ssubsat", "sitofp", "fptosi")
_CASTS = ("extf", "truncf", "sitofp", "uitofp", "fptosi", "fptoui")
_ORDERED = {"eq": "{0} == {1}", "lt": "{0} < {1}", "le": "{0} <= {1}", "gt": "{0} > {1}", "ge": "{0} >= {1}"}
_ORDERED |= {"ne": "{0} < {1} || {0} > {1}", "rd": "{0} == {0} && {1} == {1}"}
_OPPOSITES = {"eq": "ne", "ne": "eq", "lt": "ge", "le": "gt", "gt": "le", "ge": "lt", "no": "rd"}
# Where clang's builtin is not named after LLVM's intrinsic.
_BUILTINS = {"llvm.fshr.i32": "__builtin_amdgcn_alignbit({0}, {1}, {2})"}
_BUILTINS |= {"llvm.amdgcn.mul.u24.i32": "({0} & 0xffffff) * ({1} & 0xffffff)"}
_BUILTINS |= {"llvm.amdgcn.mul.i24.i32": "(unsigned)((int)({0} << 8) >> 8) * (unsigned)((int)({1} << 8) >> 8)"}
_BUILTINS |= {"llvm.amdgcn.fmed3.f32": "__builtin_amdgcn_fmed3f({0}, {1}, {2})"}
_BUILTINS |= {"llvm.canonicalize.f32": "__builtin_canonicalizef({0})"}
_BUILTINS |= {"llvm.amdgcn.bitop3.i32": "__builtin_amdgcn_bitop3_b32({0}, {1}, {2}, {3})"}


def clang_options(chip: str) -> list[str]:
    return ["-x", "hip", f"--offload-arch={chip}"]


def helper(op: Op, lanes: int) -> InlineHelper | None:
    if intrinsic := definition(op).intrinsic:
        return _instruction(op, intrinsic) if lanes == 1 else None
    elements, is_signed = (*op.operands, op.result), op.name in _SIGNED
    on_floats = any(element.is_float for element in elements) and op.name != "select"
    is_known = all(str(each) in _TYPES or (each.width in (1, *_INTEGERS) and not each.is_float) for each in elements)
    if not is_known or not (on_floats or lanes > 1) or (lanes > 1 and len(set(elements)) > 1):
        return None
    values = [_typed(name, flat(element, lanes), is_signed) for name, element in zip(OPERANDS, op.operands)]
    type = _spelled(flat(op.result, lanes), is_signed) if op.result.width > 1 else "bool"
    if op.name in _ELEMENTWISE:
        result = f"__builtin_elementwise_{_ELEMENTWISE[op.name]}({', '.join(values)})"
    elif op.name in _ON_FLOATS | _ON_HALF_WORDS:
        result = (_ON_FLOATS | _ON_HALF_WORDS)[op.name].format(*values)
    elif op.name in _CASTS and op.params in ((), ("to_nearest_even",)):
        result = f"({type}){values[0]}"
    elif op.name == "cmpf" and op.params[0] not in ("true", "false"):
        ordering, test = op.params[0][0], op.params[0][1:]
        holds = _ORDERED[test] if ordering == "o" else f"!({_ORDERED[_OPPOSITES[test]]})"
        return InlineHelper(op, 1, f"{_EXACT}\nreturn {holds.format(*values)};")
    else:
        return None
    may_fuse = "contract" in op.flags
    steps = [_IN_ORDER if may_fuse else _EXACT] * on_floats + [f"auto r = {result};"]
    if op.name in ("mulf", "fence") and not may_fuse:  # -ffp-contract=fast overrides the pragma.
        steps.append('asm("" : "+v"(r));')
    return InlineHelper(op, lanes, "\n".join([*steps, f"return {_bits('r', op.result.width * lanes)};"]))


def _spelled(type: Type, is_signed: bool = False) -> str:
    element = _TYPES.get(str(type.element)) or "unsigned " * (not is_signed) + _INTEGERS[type.element.width]
    return f"{element} __attribute__((ext_vector_type({type.lanes})))" if type.lanes > 1 else element


def _typed(word: str, type: Type, is_signed: bool = False) -> str:
    if str(type) == "i32" and not is_signed:
        return word
    return f"__builtin_bit_cast({_spelled(type, is_signed)}, {'(unsigned short)' * (type.bits == 16)}{word})"


def _bits(value: str, width: int) -> str:
    return f"__builtin_bit_cast(unsigned {_INTEGERS[width]}, {value})"


def _instruction(op: Op, intrinsic: Intrinsic) -> InlineHelper:
    name = intrinsic.name.format(*op.params)

    def written(argument: Argument) -> str:
        match argument:
            case Constant(value, element):
                return _typed(f"0x{value:x}u", Type(element)) if element.is_float else str(value)
            case Parameter(number):
                return str(int(op.params[number]))
            case Ignored(anything):
                return written(anything)
        return _typed(OPERANDS[argument], intrinsic.type_of(argument), ".sdot2" in name)

    arguments = list(map(written, intrinsic.arguments))
    if intrinsic.kind == "assembly":
        text, inputs = name.replace("$", "%"), ", ".join(f'"v"({argument})' for argument in arguments)
        return InlineHelper(op, 1, f'unsigned r;\nasm("{text}" : "=v"(r) : {inputs});\nreturn r;')
    builtin = re.sub(r"^llvm\.(.*?)(\.i32)?$", r"__builtin_\1", name).replace(".", "_")
    call = _BUILTINS[name].format(*arguments) if name in _BUILTINS else f"{builtin}({', '.join(arguments)})"
    body = f"return {call if str(intrinsic.type_of(-1)) == 'i32' else _bits(call, 32)};"
    if lanes := re.fullmatch(r"llvm\.amdgcn\.sdot([48])", name):  # From RDNA 3 on, clang has only the mixed one.
        mixed = f"return __builtin_amdgcn_sudot{lanes[1]}(true, a, true, b, c, {arguments[-1]});"
        body = f"#if defined(__GFX11__) || defined(__GFX12__)\n{mixed}\n#else\n{body}\n#endif"
    if intrinsic.varies:
        others = " && ".join(f"!defined(__{chip}__)" for chip in intrinsic.chips)
        refusal = f'#error "{builtin} means something else on this chip."'
        body = f"#if defined(__HIP_DEVICE_COMPILE__) && {others}\n{refusal}\n#endif\n{body}"
    return InlineHelper(op, 1, body)
