"""A whole function in C, which takes and gives its values as the IR's does.

The IR does not say what a pointer is to, so each is a `void *`. Nor does it give an integer's sign, unless it has debug
info or the integer is narrow.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from egvec.frontend.llvm.module import Function, Module, Parameter, Statement, split_list
from egvec.frontend.llvm.reader import cannot_read
from egvec.frontend.llvm.setting import setting_of
from egvec.tools.cpp.cpu import memory
from egvec.tools.cpp.cpu.body import Body
from egvec.tools.cpp.cpu.calls import is_passed_plainly
from egvec.tools.cpp.cpu.isa import Isa
from egvec.tools.cpp.cpu.operands import Operands
from egvec.tools.cpp.cpu.values import c_type
from egvec.tools.cpp.names import identifier
from egvec.tools.cpp.pure import LeftOut
from egvec.tools.cpp.pure_llvm import attributes_of, result_attributes

_OWN_NAMES = re.compile(r"v\d|next_|local_|at_|egvec|result$|restrict$|[A-Z_]+$")


class Written(NamedTuple):
    text: str
    declarations: list[str]
    units: list[list[Statement]]  # As a `Body` has them.
    operands: Operands
    remark: str


def written(function: Function, module: Module, isa: Isa, declarator: str) -> Written:
    """`declarator` has `{}` for the result's type, and ends in the name."""
    if why := cannot_read(function, module):
        raise LeftOut(why)
    if not is_passed_plainly(function.head.replace("fastcc", "")):
        raise LeftOut("it is variadic, or passes a value in memory or in another convention than C's")
    if setting_of(function, module).flushed:
        raise LeftOut("it may flush subnormal floats, or change how they round")
    result_sign, *signs = _declared_signs(function, module)
    if result_sign == "struct" and function.result != "void":
        raise LeftOut("it returns a struct")
    operands, attributes = Operands(function, module, isa), result_attributes(function)
    result = _passed(operands, function.result, attributes, result_sign)
    body = Body(function, module, isa, result)
    lines, parameters, copies, taken = body.lines(), list[str](), list[str](), set[str]()
    signs = signs if len(signs) == len(function.parameters) else [""] * len(function.parameters)
    for parameter, sign in zip(function.parameters, signs):
        name = identifier(parameter.name, set())
        name = identifier(f"arg_{name}" if _OWN_NAMES.match(name) else name, taken)
        type = _passed(operands, parameter.type, attributes_of(parameter), sign)
        parameters.append(f"{type}{' ' * type[-1].isalnum()}{name}")
        copies += _copied(body.operands, parameter, name, "\n".join(lines))
    head = f"{declarator.format(result)}({', '.join(parameters) or 'void'}) {{"
    is_unsure = re.search(r"i(8|16|32|64)", function.result) and not (
        result_sign or {"signext", "zeroext"} & set(attributes)
    )
    remark = "; its result is taken to be signed, as the IR has no debug info (-g) to tell" * bool(is_unsure)
    return Written(
        "\n".join([head, *copies, *lines, "}\n"]), list(body.operands.outside), body.units, body.operands, remark
    )


def _passed(operands: Operands, type: str, attributes: list[str], sign: str) -> str:
    if type == "void":
        return type
    if type == "ptr":
        is_read = {"readonly", "readnone"} & set(attributes)
        return (
            f"{'const ' * bool(is_read)}void *{'__restrict' * ('noalias' in attributes and 'define' not in attributes)}"
        )
    if type == "i1":
        return "EGVEC_BOOL"
    layout = operands.layout_for(operands.plain(type))
    if not layout.is_exact or layout.type.bits.bit_count() != 1:
        raise LeftOut(f"it takes or gives a {type}, which C does not have")
    kind = "f" if layout.kind == "f" else "u" if sign == "u" or "zeroext" in attributes else "s"
    return c_type(kind, layout.width, layout.type.bits if layout.bits else 0)


def _copied(operands: Operands, parameter: Parameter, name: str, body: str) -> Iterator[str]:
    """Into the variables that the body has for it."""
    type, parts = operands.c_type(parameter.name), operands.parts(parameter.name)
    values = [f"({type.strip()}){name}"]
    if parameter.type.startswith("<"):
        values = list(memory.loaded(operands.isa, f"(char *)&{name}", operands.layout(parameter.name)).parts)
    used = [f"  {type}{part} = {value};" for part, value in zip(parts, values) if re.search(rf"\b{part}\b", body)]
    yield from used or [f"  (void){name};"]


def _declared_signs(function: Function, module: Module) -> list[str]:
    """Of the result and then each parameter, by the debug info: "u", "s", "struct", or nothing."""

    def field(node: str, name: str) -> str:
        found = re.search(rf"\b{name}: (!\d+|!\{{[^{{}}]*\}})", module.node(node))
        return found[1] if found else ""

    def sign(type: str) -> str:
        text = module.node(type)
        if re.search(r"DW_TAG_(structure|class|union)_type|DW_ATE_complex", text):
            return "struct"
        if encoding := re.search(r"DW_ATE_(\w+)", text):
            return "s" if encoding[1].startswith("signed") else "u"
        return (
            sign(base)
            if not re.search("pointer|reference", text.partition(",")[0]) and (base := field(type, "baseType"))
            else ""
        )

    own = re.search(r"!dbg (!\d+)", function.head)
    types = module.node(field(field(own[1], "type"), "types")) if own else ""
    return [sign(each) for each in split_list(types[2:-1])] or [""]
