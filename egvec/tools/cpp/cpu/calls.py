"""Calls that do more than compute: hints, copies of memory, and functions that the linker will find."""

import re

from egvec.frontend.llvm.constants import PLAIN_TYPE
from egvec.frontend.llvm.module import NAME, Statement, bracketed, split_list
from egvec.tools.cpp.cpu.operands import Operands, linked_name
from egvec.tools.cpp.cpu.values import c_type
from egvec.tools.cpp.pure import LeftOut

HINT = re.compile(r"(tail )?call void @llvm\.(assume|lifetime|dbg|prefetch|experimental\.noalias|donothing)\b")
_CALL = re.compile(rf"(?:(?:no)?tail )?call ([^@\"]*)@({NAME})\(")
_ARGUMENT = re.compile(rf"(ptr|{PLAIN_TYPE}) (.*?)(getelementptr .*|\S+)")
_UNUSUAL = re.compile(
    r"\b(byval|byref|sret|inreg|inalloca|nest|swift\w+|\w+cc|cc|\w+_pcs|returns_twice|addrspace)\b|\.\.\."
)


def is_passed_plainly(text: str) -> bool:
    """Whether a head or a call passes its values as C does those types."""
    return not _UNUSUAL.search(re.sub(rf'[%@]{NAME}|"[^"]*"', "", text))


def _passed_type(operands: Operands, type: str, attributes: str) -> str:
    if type in ("ptr", "void"):
        return "char *" if type == "ptr" else "void"
    layout = operands.layout_for(operands.plain(type))
    if layout.bits or not (layout.is_exact or type == "i1"):
        raise LeftOut(f"it passes a {type} to or from another function")
    return c_type("s", layout.width) if "signext" in attributes else layout.c_type


def call(statement: Statement, operands: Operands) -> str:
    module, code = operands.module, statement.code
    if not (found := _CALL.match(code)):
        raise LeftOut("it has assembly, or a call through a pointer")
    callee, inside = found[2], bracketed(code, found.end() - 1)
    arguments = [each for text in split_list(inside) if (each := _ARGUMENT.fullmatch(text))]
    defined = next((each.head for each in module.functions if each.name == callee), "")
    if len(arguments) != len(split_list(inside)) or not is_passed_plainly(
        module.with_attributes(code).replace("...", "")
    ):
        raise LeftOut(f"it calls @{callee}" + ", which a header cannot reach" * ("internal" in defined))
    types = [_passed_type(operands, each[1], each[2]) for each in arguments]
    values = [
        operands.pointer(each[3]) if each[1] == "ptr" else f"({type}){operands.value(each[1], each[3]).lane(0)}"
        for each, type in zip(arguments, types)
    ]
    if (copy := re.match(r"llvm\.(memcpy|memmove|memset)\.", callee)) and arguments[3][3] == "false":
        return f"__builtin_{copy[1]}({', '.join(values[:3])})"
    if callee == "llvm.trap":
        return "__builtin_trap()"
    if callee.startswith("llvm.") or (statement.type == "i1" and "zeroext" not in found[1]):
        raise LeftOut(f"it calls @{callee}")
    declared = re.search(rf"(?m)^declare ([^@]*)@{re.escape(callee)}\(", module.outside)
    link = linked_name(callee, declared[1] if declared else defined.partition("@")[0])
    result = _passed_type(operands, statement.type, found[1])
    if fixed := re.search(r"\(([^()]*), \.\.\.\)", found[1]):
        types = [*types[: len(split_list(fixed[1]))], "..."]
    elif "..." in found[1]:
        raise LeftOut(f"it calls @{callee}, which has no prototype")
    operands.outside[f"{result} egvec_call_{callee}({', '.join(types) or 'void'}) {link};"] = None
    return f"egvec_call_{callee}({', '.join(values)})"
