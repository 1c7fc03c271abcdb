"""Proves the text of each instruction that computes with numbers.

The instruction becomes a small function of LLVM IR, which loads its operands and stores its result. That is written as
C just as the whole function was, and clang compiles it back. What comes back must refine what went in.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from egvec.errors import InputError, ToolError
from egvec.frontend.llvm.constants import spelled_type
from egvec.frontend.llvm.instructions import FLAGS, as_op, without_promises
from egvec.frontend.llvm.module import Function, Module, Statement, locals_in, renamed, symbols_in
from egvec.frontend.llvm.parsing import read_module
from egvec.graphs import postorder
from egvec.ir.ops import drop_poison
from egvec.ir.types import integer
from egvec.target.model import Target
from egvec.toolchain import tools
from egvec.toolchain.clang import cpu_options, required_clang
from egvec.tools.cpp.checking import INFERRED
from egvec.tools.cpp.cpu.function import Written, written
from egvec.tools.cpp.cpu.isa import Isa
from egvec.tools.cpp.cpu.operands import OVERLOADS, Operands
from egvec.tools.cpp.effects import refines_with_memory
from egvec.tools.cpp.pure import LeftOut
from egvec.tools.cpp.pure_llvm import of_llvm

_OPTIONS = ("-x", "c++", "-O1", "-ffreestanding", "-ffp-contract=off", "-fno-math-errno", "-w", "-S", "-emit-llvm")
_NO_BARRIERS = [f"-DEGVEC_{name}(T, constraint, ...)=(__VA_ARGS__)" for name in ("HIDDEN", "FROZEN")]
_NO_BRANCHES = ("-mllvm", "-instcombine-code-sinking=0", "-mllvm", "-two-entry-phi-node-folding-threshold=100")
# LLVM makes poison of the lanes of a mask that have no bearing on the result.
_BITWISE = re.compile(r"= (and|or|xor) .*")


def check(own: Written, isa: Isa, target: Target, header_of: Callable[[Sequence[Written]], str]) -> list[str]:
    """Gives the intrinsics whose meaning egvec lacks. Of those it is only seen that clang calls the same one again."""
    probes = dict(_probe(unit, own.operands) for unit in own.units)
    text = "".join(f"define void @egvec_check{number}{probe}" for number, probe in enumerate(probes))
    declarations = {line for probe in probes for line in _declarations(probe)}
    before = read_module("the instructions", (text + "".join(sorted(declarations))).encode())
    in_c = [written(each, before, isa, f'extern "C" {{}} {each.name}') for each in before.functions]
    after = _compiled(header_of([own, *in_c]), isa, target)
    compiled = {each.name: each for each in after.functions}
    trusted = (
        _compared(function, before, compiled[function.name], after, statement)
        for function, statement in zip(before.functions, probes.values())
    )
    return sorted({name for names in trusted for name in names})


def _declarations(probe: str) -> Iterable[str]:
    """LLVM declares the portable intrinsics by itself."""
    for code in re.findall(r"= (call .*@llvm\.(?:x86|aarch64)\..*)", probe):
        result, callee = re.findall(r"call (.*) (@[\w.]+)\(", code)[0]
        op = as_op(Statement(code, 0, "call", type=result))
        assert op
        yield f"declare {result} {callee}({', '.join(type for type, _ in op.operands)})\n"


def _probe(unit: Sequence[Statement], operands: Operands) -> tuple[str, Statement]:
    """The function's text from its parameters on. Its values are held as the real ones are, and it has no flags."""
    statements, lines = list(dict.fromkeys(unit)), list[str]()
    read = dict.fromkeys(name for each in statements for name in locals_in(each.code))
    inputs = [name for name in read if name not in {each.name for each in statements}]
    names = {name: f"%x{number}" for number, name in enumerate([*inputs, *(each.name for each in statements)])}

    def held(name: str) -> str:
        layout = operands.layout(name)
        return spelled_type(layout.type if layout.is_exact else layout.type._replace(element=integer(layout.width)))

    for number, name in enumerate(inputs):
        layout, new = operands.layout(name), names[name]
        lines.append(f"{new}{'.held' * (not layout.is_exact)} = load {held(name)}, ptr %p{number}, align 1")
        if layout.is_mask:
            lines.append(f"{new} = icmp slt {held(name)} {new}.held, zeroinitializer")
        elif not layout.is_exact:
            lines.append(f"{new} = trunc {held(name)} {new}.held to {operands.types[name]}")
    for each in _in_order(statements):
        code = re.sub(rf"^(?:tail )?(\w+ ){FLAGS}| #\d+$", r"\1", without_promises(each).code)
        code = re.sub(r"\bundef\b", "poison", renamed(code, names)).replace("llvm.fmuladd", "llvm.fma")
        lines.append(f"{names[each.name]} = {code}")
    root, layout = unit[0], operands.layout(unit[0].name)
    if not layout.is_exact:
        lines.append(
            f"%held = {'sext' if layout.is_mask else 'zext'} {root.type} {names[root.name]} to {held(root.name)}"
        )
    lines.append(f"store {held(root.name)} {names[root.name] if layout.is_exact else '%held'}, ptr %out, align 1")
    parameters = ", ".join([*(f"ptr %p{number}" for number in range(len(inputs))), "ptr noalias %out"])
    return f"({parameters}) {{\n" + "".join(f"  {line}\n" for line in lines) + "  ret void\n}\n", root


def _in_order(statements: Sequence[Statement]) -> list[Statement]:
    by_name = {each.name: each for each in statements}
    return postorder(statements[0], lambda each: [by_name[name] for name in locals_in(each.code) if name in by_name])


def _compiled(source: str, isa: Isa, target: Target) -> Module:
    command = [required_clang(), *cpu_options(target), *_OPTIONS, *_NO_BARRIERS, *_NO_BRANCHES, "-", "-o", "-"]
    try:
        text = INFERRED.sub("", tools.execute("clang", list(command), text=source).output.decode())
        text = _BITWISE.sub(lambda found: re.sub(r"(i\d+) (?:poison|undef)", r"\1 0", found[0]), text)
        for pattern, portable in isa.synonyms:
            text = re.sub(pattern, portable, text)
        return read_module("clang's output", text.encode())
    except (InputError, ToolError) as error:
        raise LeftOut(f"its C could not be read back: {error}") from None


def _compared(old: Function, before: Module, new: Function, after: Module, statement: Statement) -> set[str]:
    def intrinsics(function: Function) -> set[str]:
        return {OVERLOADS.sub("", name) for name in symbols_in(str(function)) if name != function.name}

    what = f"its C for `{statement.code[:60]}`"
    try:
        reference = of_llvm(before, old, 1, is_reference=True)
    except LeftOut:
        if intrinsics(old) and intrinsics(old) == intrinsics(new):
            return intrinsics(old)
        raise LeftOut(f"{what} cannot be checked") from None
    try:
        actual = of_llvm(after, new, 1)
    except LeftOut as why:
        raise LeftOut(f"{what} could not be read back, as {why}") from None
    if statement.opcode in ("fptosi", "fptoui"):  # The barrier, which is left out here, ends its poison.
        actual = replace(actual, program=actual.program.with_roots(drop_poison(actual.program.roots)))
    verdict = refines_with_memory(reference, actual, 1)
    if verdict.result != "proved":
        how = "is not proved" if verdict.result == "unknown" else "is wrong, which is a bug in egvec"
        raise LeftOut(f"{what} {how}: {verdict.detail}")
    return set()
