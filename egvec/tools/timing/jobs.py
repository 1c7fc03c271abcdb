"""Makes a job of two functions of LLVM IR: what their arguments are for, and a harness that calls each."""

import re
from collections.abc import Iterator, Mapping, Sequence

from egvec.analysis.arguments import accesses_through, lengths_of
from egvec.errors import InputError, ToolError
from egvec.frontend.llvm.constants import plain_type
from egvec.frontend.llvm.function import LlvmFunction
from egvec.frontend.llvm.setting import attributes_of
from egvec.ir.dataflow import type_of
from egvec.ir.kernel import Kernel, Name, Operation
from egvec.ir.types import Element, Type
from egvec.tools.timing.records import Buffer, Job, Number, Where

HARNESS = "egvec.harness"
SLOT = 1024  # Bytes for each argument, and for the result.
_PASSED_OTHERWISE = re.compile(r"\b(byval|byref|sret|inalloca|preallocated|nest|swift\w+)\b")
_ROLLED = '"llvm.loop.unroll.disable"'
_OF_THE_CALL = r'"(?:target-cpu|target-features|min-legal-vector-width|prefer-vector-width)"="[^"]*"'


def job_for(pair: Sequence[LlvmFunction], chip: str, given: Mapping[int, float], where: Where, timeout: float) -> Job:
    """`given` has values for arguments, by their numbers."""
    if problem := next((each.problem for each in pair if each.problem), ""):
        raise ToolError(problem)
    old, new = (f"{f.source.result} ({', '.join(each.type for each in f.source.parameters)})" for f in pair)
    if old != new:
        raise InputError(f"{pair[1].file.name}:{pair[1].line}: @{pair[1].name} has the type {new}, and not {old}")
    kernels, source = [each.read(1) for each in pair], pair[0].source
    lengths = {kernel.arguments.index(name) for kernel in kernels for name in lengths_of(kernel)}
    arguments = list[Number | Buffer]()
    for number, parameter in enumerate(source.parameters):
        if found := _PASSED_OTHERWISE.search(parameter.source.removesuffix(parameter.name)):
            raise ToolError(f"its argument {parameter.name} is {found[0]}")
        if parameter.type == "ptr":
            arguments.append(_buffer(kernels, number))
        else:
            type = _type(parameter.type, f"its argument {parameter.name}")
            arguments.append(Number(parameter.name, type, number in lengths, given.get(number)))
    result = None if source.result == "void" else _type(source.result, "its result")
    has_floats = any(name.type and name.type.element.is_float for name in kernels[0].names)
    is_partial = bool(re.search(r"\b(fpto[su]i|fast|nnan|ninf|nofpclass)\b", str(source)))
    first, second = (_module(each) + _harness(each) for each in pair)
    return Job((first, second), chip, tuple(arguments), result, has_floats, is_partial, where, timeout)


def is_kept_rolled(function: LlvmFunction) -> bool:
    """Whether no loop may be unrolled. That is the work of a flag, by which IR from before the vectorizers is made."""
    hints = [node for each in function.source.body if each.opcode and (node := each.attachments.get("llvm.loop"))]
    return bool(hints) and all(_ROLLED in function.file.input.metadata(node) for node in hints)


def _module(function: LlvmFunction) -> str:
    text = function.alone().readable()
    return text.replace(_ROLLED, '"egvec.unused"') if is_kept_rolled(function) else text


def _type(spelled: str, what: str) -> Type:
    type = plain_type(spelled)
    if not type or type.bits > 8 * SLOT or (type.shape and type.element.width % 8):
        raise ToolError(f"{what} is of type {spelled}")
    return type


def _buffer(kernels: Sequence[Kernel], number: int) -> Buffer:
    """Intrinsics load any integers as i64, so the first function says what the data are."""
    pointers = [kernel.arguments[number] for kernel in kernels]
    first, second = map(accesses_through, kernels, pointers)
    alignments = [op.access.alignment for op in first + second if op.access]
    alignments += [each.pointee.alignment for each in pointers if each.pointee]
    loaded = (each for op in first if op.results for each in _elements(op.results[0], list(op.results[0].users)))
    values = (op.operands[0] for op in first + second if not op.results)
    stored = (each for value in values for each in _elements(value, [value.definer] if value.definer else []))
    return Buffer(pointers[0].text, max(alignments, default=1), frozenset(loaded), frozenset(stored))


def _elements(value: Name, neighbours: Sequence[Operation]) -> Iterator[Element]:
    """Of a value that is loaded or stored. C often moves a half as an integer, with a cast beside the access."""
    cast = (name for op in neighbours if op.name == "llvm.bitcast" for name in (*op.operands, *op.results))
    floats = [name.type.element for name in cast if name.type and name.type.element.is_float]
    yield from floats or [type_of(value).element]


def _harness(function: LlvmFunction) -> str:
    """It calls through a pointer, so that nothing is inlined or hoisted. Each call steps the pointers on."""
    source = function.source
    loads, calls, passed = [], [], []
    for number, parameter in enumerate(source.parameters):
        loads.append(f"%slot{number} = getelementptr i8, ptr %slots, i64 {number * SLOT}")
        if parameter.type == "ptr":
            loads.append(f"%pair{number} = load {{ptr, i64}}, ptr %slot{number}, align 1")
            loads.append(f"%first{number} = extractvalue {{ptr, i64}} %pair{number}, 0")
            loads.append(f"%step{number} = extractvalue {{ptr, i64}} %pair{number}, 1")
            calls.append(f"%offset{number} = mul i64 %done, %step{number}")
            calls.append(f"%x{number} = getelementptr i8, ptr %first{number}, i64 %offset{number}")
        else:
            loads.append(f"%x{number} = load {parameter.type}, ptr %slot{number}, align 1")
        passed.append(
            " ".join(
                [parameter.type, *re.findall(r"\b(?:signext|zeroext|inreg)(?= )", parameter.source), f"%x{number}"]
            )
        )
    convention = "".join(re.findall(r"\b\w+cc ", source.head.partition("@")[0]))
    call = f"call {convention}{source.result} %function({', '.join(passed)})"
    calls += [call] if source.result == "void" else [f"%r = {call}", f"store {source.result} %r, ptr %result, align 1"]
    attributes = " ".join(re.findall(_OF_THE_CALL, attributes_of(source, function.file.input)))
    lines = [
        f"@{HARNESS}.function = global ptr @{source.name}",
        f"define void @{HARNESS}(ptr %slots, ptr %result, i64 %calls) {attributes} {{",
        "entry:",
        f"%function = load ptr, ptr @{HARNESS}.function",
        *loads,
        "br label %again",
        "again:",
        "%done = phi i64 [0, %entry], [%next, %again]",
        *calls,
        "%next = add i64 %done, 1",
        "%more = icmp ult i64 %next, %calls",
        "br i1 %more, label %again, label %end",
        "end:",
        "ret void",
        "}",
    ]
    return "".join(f"\n{line}" for line in lines)
