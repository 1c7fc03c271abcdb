"""Puts a header for a CPU together, of the functions that have changed and those that work on vectors."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import partial

from egvec.errors import InputError
from egvec.frontend.llvm.setting import backend_of
from egvec.target.model import Target
from egvec.tools.cpp.cpu.aarch64 import AArch64
from egvec.tools.cpp.cpu.checking import check
from egvec.tools.cpp.cpu.from_mlir import as_llvm
from egvec.tools.cpp.cpu.function import Written, written
from egvec.tools.cpp.cpu.isa import Isa
from egvec.tools.cpp.cpu.values import typedefs_for
from egvec.tools.cpp.cpu.x86 import X86
from egvec.tools.cpp.functions import LlvmExport, MlirExport, Text, functions_in, namesakes, symbols_of
from egvec.tools.cpp.names import identifier, is_identifier
from egvec.tools.cpp.pure import LeftOut

_ISAS: dict[str, type[X86 | AArch64]] = {"x86": X86, "aarch64": AArch64}
_WHOLE = """// Written by egvec for {chip}. It is C and C++, for GCC from 12 on and for clang.
// Each function has its own name and is `static inline`, unless EGVEC_NAME(name) and EGVEC_LINKAGE say otherwise.
#ifndef EGVEC_{digest}
#define EGVEC_{digest}
#if !(defined(__clang__) || __GNUC__ >= 12)
#error "This header needs GCC 12 or later, or clang."
{refusals}#else
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic"
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <{include}>

#ifndef EGVEC_NAME
#define EGVEC_NAME(name) name
#endif
#ifndef EGVEC_LINKAGE
#define EGVEC_LINKAGE static inline
#endif
{macros}
{declarations}

{functions}
#pragma GCC diagnostic pop
#endif
#endif
"""
_BARRIER = '(T, constraint, ...) ({ T egvec_x = __VA_ARGS__; __asm__("" : constraint(egvec_x)); egvec_x; })'
_MACROS = {
    "EGVEC_HIDDEN": f"// Keeps a product from being fused with a sum.\n#define EGVEC_HIDDEN{_BARRIER}",
    "EGVEC_FROZEN": f"""#ifdef __clang__  // A value that may be anything must not spoil what is made of it.
#define EGVEC_FROZEN{_BARRIER}
#else
#define EGVEC_FROZEN(T, constraint, ...) (__VA_ARGS__)
#endif""",
    "EGVEC_BOOL": "#ifdef __cplusplus\n#define EGVEC_BOOL bool\n#else\n#define EGVEC_BOOL _Bool\n#endif",
    "EGVEC_SYMBOL": """#define EGVEC_STRING(x) #x
#define EGVEC_PREFIXED(prefix, name) EGVEC_STRING(prefix) name
#define EGVEC_SYMBOL(name) EGVEC_PREFIXED(__USER_LABEL_PREFIX__, name)""",
}


def isa_of(target: Target) -> Isa:
    return _ISAS[target.model.machine.backend or ""](target.register_bits)


def header(inputs: Sequence[Text], results: Sequence[Text], target: Target) -> tuple[str, list[str]]:
    """With a note on each function."""
    functions, whole = functions_in(results), isa_of(target)
    symbols, taken, kept, notes = symbols_of(functions), set[str](), list[Written](), list[str]()
    for old, function in zip(functions_in(inputs), functions, strict=True):
        try:
            export = as_llvm(function) if isinstance(function, MlirExport) else _worth_writing(function, old, target)
            name, isa = _name_of(function, symbols), isa_of(target)
            taken.add(name := name if is_identifier(name) and name not in taken else identifier(name, taken))
            own = written(export.function, export.module, isa, f"EGVEC_LINKAGE {{}} EGVEC_NAME({name})")
            whole_needs = whole.features | isa.features
            trusted = check(own, isa, target, partial(_text, isa=isa, target=target))
        except (LeftOut, InputError) as why:
            notes.append(f"@{function.name} is not in the header, as {why}")
            continue
        whole.features = whole_needs
        kept.append(own)
        proved = "its arithmetic is proved, as clang compiles it" + f", but for {', '.join(trusted)}" * bool(trusted)
        notes.append(f"@{function.name}: {proved}{f'; it is named {name}' * (name != function.name)}{own.remark}")
    if not kept:
        raise InputError("; ".join(notes) or "there is no function to write")
    return _text(kept, whole, target), notes


def _worth_writing(function: LlvmExport, old: LlvmExport | MlirExport, target: Target) -> LlvmExport:
    """GCC does better with the user's own text of a plain function than with what LLVM has made of it."""
    is_same = isinstance(old, LlvmExport) and str(old.function) == str(function.function)
    if is_same and not any(each.type.startswith("<") for each in function.function.body):
        raise LeftOut("it is unchanged")
    if backend_of(function.module) not in ("", target.model.machine.backend):
        raise LeftOut(f"it is for {function.module.triple}")
    if function.may_be_specialized():
        raise LeftOut("it is static, so LLVM may have fitted it to its callers; mark it `used`")
    return function


def _name_of(function: LlvmExport | MlirExport, symbols: Sequence[str]) -> str:
    """Its symbol, where a call by its name might have meant another function, or have passed a reference."""
    if isinstance(function, MlirExport):
        return function.name
    has_references = any("dereferenceable(" in each.source for each in function.function.parameters)
    is_plain = function.name == function.symbol or (not has_references and len(namesakes(function.name, symbols)) == 1)
    return function.name if is_plain else function.symbol


def _refusals(isa: Isa, chip: str) -> Iterator[str]:
    yield f'#elif !({isa.machine})\n#error "This header is for {isa.title}."\n'
    for choices in isa.features:
        tests = (" && ".join(f"defined({isa.macro(name)})" for name in each.split("+")) for each in choices)
        needed = " or ".join(each.replace("+", ", ") for each in choices)
        yield f"#elif !({' || '.join(f'({test})' if choices[1:] else test for test in tests)})\n"
        yield f'#error "This header needs {needed}: compile it for a CPU such as {chip}."\n'


def _text(functions: Sequence[Written], isa: Isa, target: Target) -> str:
    simd, chip = target.backend.simd, target.model.machine.chip or target.name
    assert simd
    declarations = list(dict.fromkeys(line for each in functions for line in each.declarations))
    code = "\n".join([*declarations, *(each.text for each in functions)])
    return _WHOLE.format(
        chip=chip,
        digest=hashlib.sha256(code.encode()).hexdigest()[:16].upper(),
        refusals="".join(_refusals(isa, chip)),
        include=simd.header,
        macros="".join(f"#ifndef {name}\n{text}\n#endif\n" for name, text in _MACROS.items() if name in code),
        declarations="\n".join([*typedefs_for(code, isa.half), *declarations]),
        functions="\n".join(each.text for each in functions),
    )
