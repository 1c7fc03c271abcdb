"""What LLVM IR says of memory: its accesses, what its pointers point to, and which instructions leave it alone."""

import re
from collections.abc import Callable

from egvec.frontend.llvm.constants import PLAIN_TYPE, plain_type, spelled_type
from egvec.frontend.llvm.layout import bytes_of
from egvec.frontend.llvm.module import NAME, Function, Module, Parameter, Statement, split_list, without_comments
from egvec.ir.dataflow import type_of
from egvec.ir.kernel import Access, Name, Operation, Pointee

CACHE_HINTS = ("invariant.load", "nontemporal", "amdgpu.noclobber")
_ACCESS = re.compile(rf"(load|store) ({PLAIN_TYPE})(?: .*)?, ptr(?: addrspace\(\d+\))? (%{NAME})(?:, align (\d+))?")
_TOUCHING = ("load", "store", "call", "fence", "atomicrmw", "cmpxchg", "va_arg", "alloca")
_ENDING = ("br", "ret", "switch", "unreachable", "resume")
_ONLY_STATING = ("llvm.assume", "llvm.experimental.noalias.scope.decl")
# With no other words: the linker or the host may give any other global another size or other contents.
_DEFINITION = re.compile(
    r"(?:(?:private|internal|linkonce_odr|weak_odr|dso_local|hidden|protected|\w*unnamed_addr|addrspace\(\d+\)) )*"
    r"(constant|global) (.*)"
)
_SHARED = "addrspace(3) "  # A workgroup's memory. No parameter of a kernel points to a variable there.


def access_of(statement: Statement) -> Access | None:
    """Of a number or a vector whose lanes are whole bytes, through a pointer in a register."""
    found = _ACCESS.fullmatch(statement.code) if statement.opcode in ("load", "store") else None
    if not (found and (type := plain_type(found[2]))) or type.element.width % 8:
        return None
    hints = "".join(f", !{kind} {node}" for kind, node in statement.attachments.items() if kind in CACHE_HINTS)
    return Access(type.bits // 8, int(found[4] or 1), found[1] == "store", hints)


def as_memory_instruction(op: Operation, spelled: Callable[[Name], str]) -> str:
    """Of a new load or store, or a step by a constant from one byte that is accessed to another."""
    pointer = f"{op.operands[-1].spelled_type} {spelled(op.operands[-1])}"
    if op.stride:
        return f"getelementptr inbounds i8, {pointer}, i64 {op.stride.offset}"
    assert op.access
    value = op.operands[0] if op.access.is_store else op.results[0]
    what = spelled_type(type_of(value)) + (f" {spelled(value)}" if op.access.is_store else "")
    return f"{op.name} {what}, {pointer}, align {op.access.alignment}{op.access.hints}"


def pointer_of(access: Statement) -> str:
    found = _ACCESS.fullmatch(access.code)
    return found[3] if found else ""


def is_inert(statement: Statement, module: Module) -> bool:
    """Whether it touches no memory, and the next instruction is sure to run."""
    if statement.opcode != "call":
        return statement.opcode not in (*_TOUCHING, *_ENDING)
    if not (callee := re.match(r'[^@"]*@(llvm\.[\w.]+)\(', statement.code)):
        return False
    attributes = module.declared.get(callee[1], "")
    only_computes = "memory(none)" in attributes and "willreturn" in attributes and "convergent" not in attributes
    return only_computes or callee[1] in _ONLY_STATING


def keeps_loop(statement: Statement, module: Module) -> bool:
    """A scope of `noalias` that starts anew on each trip would become one for all of them."""
    if statement.opcode == "call":
        return "@llvm.experimental.noalias.scope.decl(" in statement.code
    hints = statement.attachments.get("llvm.loop") if statement.opcode == "br" else None
    return bool(hints and re.search(r"llvm\.loop\.(unroll\.disable|disable_nonforced)", module.metadata(hints)))


def _alignment(text: str) -> int:
    found = re.search(r"\balign[ (](\d+)", re.sub(r'"[^"]*"', "", text))
    return int(found[1]) if found else 1


def parameter_pointee(parameter: Parameter) -> Pointee:
    attributes = re.sub(r'"[^"]*"', "", parameter.source.removesuffix(parameter.name))
    return Pointee("own" if "noalias" in attributes.split() else "any", _alignment(attributes))


def alloca_pointee(statement: Statement) -> Pointee:
    return Pointee("own", _alignment(statement.code))


def global_pointee(name: str, function: Function, module: Module) -> Pointee | None:
    """None for an alias, which may be another name for any global."""
    text = without_comments(module.globals.get(name, "")).strip()
    if not (found := _DEFINITION.fullmatch(text)):
        return Pointee("any") if re.match(r"external [\w() ]*?\b(constant|global) ", text) else None
    contents = bytes_of(split_list(found[2])[0], module) if found[1] == "constant" else None
    is_own = function.is_kernel and _SHARED in text[: found.start(1)]
    return Pointee("own" if is_own else "global", _alignment(found[2]), contents or b"")
