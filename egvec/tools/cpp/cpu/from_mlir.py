"""A pure function of MLIR as one of LLVM IR, which is proved to be the same.

A vector that C does not have is passed as the bits of one that it does, with lane 0 lowest. Results after the first
are stored through pointers that follow the parameters.
"""

from egvec.frontend.dialects.write.builders import Unwritable
from egvec.frontend.dialects.write.writer import write_form
from egvec.frontend.llvm.constants import spelled_constant, spelled_type
from egvec.frontend.llvm.instructions import as_instruction
from egvec.frontend.llvm.parsing import read_module
from egvec.ir.kernel import Name
from egvec.ir.program import Program, Value
from egvec.ir.terms import concat, const, part, substitute, variable
from egvec.ir.types import F16, F32, F64, I8, Type, flat, integer
from egvec.tools.cpp.cpu.values import power_of_two
from egvec.tools.cpp.functions import LlvmExport, MlirExport
from egvec.tools.cpp.pure import LeftOut
from egvec.tools.cpp.pure_llvm import of_llvm
from egvec.verify.refinement import refines


def _passed(type: Type) -> Type:
    element, bits = type.element, max(8, power_of_two(type.bits))
    if element not in (F16, F32, F64):
        element = (
            integer(bits) if type.shape is None else integer(element.width) if element.width in (16, 32, 64) else I8
        )
    return flat(element, bits // element.width)


def _padded(value: Value) -> Value:
    spare = (type := _passed(value.type)).bits - value.type.bits
    return Value(concat(value.term, const(0, spare)) if spare else value.term, type)


def as_llvm(function: MlirExport) -> LlvmExport:
    program = function.read(1).program
    if not program.outputs:
        raise LeftOut("it has no result")
    types = tuple(map(_passed, program.inputs))
    inputs = [
        part(variable(number, new.bits), 0, old.bits) for number, (old, new) in enumerate(zip(program.inputs, types))
    ]
    outputs = tuple(_padded(Value(substitute(term, inputs), type)) for term, type in program.outputs)
    try:
        module = read_module(function.name, _text(types, outputs).encode())
    except Unwritable as why:
        raise LeftOut(f"LLVM IR has no op for it: {why}") from None
    [own] = module.functions
    read = of_llvm(module, own, 1).program
    if refines(Program(read.inputs, outputs), read).result != "proved":
        raise LeftOut("its LLVM IR is not proved")
    return LlvmExport(module, own)


def _text(types: tuple[Type, ...], outputs: tuple[Value, ...]) -> str:
    ops, inputs, (first, *others) = write_form(types, outputs, "llvm").as_function()
    names = {name: f"%arg{number}" for number, name in enumerate(inputs)}
    lines, declarations = list[str](), set[str]()

    def spelled(name: Name) -> str:
        return spelled_constant(*name.literal) if name.literal else names[name]

    for op in (op for op in ops if not op.is_literal):
        code, declaration = as_instruction(op, spelled)
        names[op.results[0]] = f"%x{len(names)}"
        lines.append(f"{names[op.results[0]]} = {code}")
        declarations.add(declaration)
    result, *stored = (spelled_type(each.type) for each in outputs)
    lines += (
        f"store {type} {spelled(name)}, ptr %out{at}, align 1" for at, (type, name) in enumerate(zip(stored, others), 1)
    )
    parameters = [f"{spelled_type(type)} {names[name]}" for type, name in zip(types, inputs)]
    parameters += (f"ptr %out{at}" for at in range(1, len(outputs)))
    head = f"define {result} @function({', '.join(parameters)}) {{"
    return "\n".join([head, *lines, f"ret {result} {spelled(first)}", "}", *sorted(declarations), ""])
