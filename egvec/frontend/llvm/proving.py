"""LLVM IR as `verify` sees it: the kernel that the search sees, with all that its promises mean.

    i8 range(i8 0, 4) %x       %x = llvm.within(%t) {ranges = 0 4}      poison, where it is out of range
    call noundef i8 @llvm...   llvm.defined(%r)                         undefined, where that is poison
    llvm.assume(i1 %c)         llvm.assumed(%c within 1..1)             the same, and where it is false

`llvm.implied` is `llvm.defined` for what the op beside it needs anyway, such as a load of its address. All other
promises are listed on their op, so that it can be checked that the new function makes none that the old one did not.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from egvec.analysis.assumptions import Range
from egvec.frontend.dialects.forms import new_name
from egvec.frontend.dialects.llvm_names import flag_attributes
from egvec.frontend.llvm import promises
from egvec.frontend.llvm.constants import plain_type, spelled_constant
from egvec.frontend.llvm.instructions import AsOp, arguments_of, shuffle_mask
from egvec.frontend.llvm.known import assumption_in, limits_of_values
from egvec.frontend.llvm.module import NAME, Function, Module, Statement, renamed, without_comments
from egvec.frontend.llvm.promises import LIMITS, Interval, Limits, Promise
from egvec.frontend.llvm.reader import KernelReader
from egvec.ir.dataflow import type_of
from egvec.ir.kernel import Kernel, Name, Operation
from egvec.ir.terms import splat
from egvec.ir.types import I1, Type


def on_lines_of(written: Function, printed: Function) -> Function:
    """A label goes on the line of its first instruction."""
    lines, body = [each.line for each in written.body if each.opcode not in ("", "label")][::-1], []
    for each in printed.body:
        if each.opcode:
            body.append(replace(each, line=lines[-1] if each.opcode == "label" else lines.pop()))
    return replace(printed, line=written.line, body=tuple(body))


def symbols_of(module: Module) -> Iterator[tuple[str, str]]:
    """All that a function may name, with what the module says of it. A GPU's intrinsics are the same everywhere."""
    yield from ((f"@{function.name}", "define") for function in module.functions)
    pattern = rf"(?m)^\s*(?:([@%]{NAME})\s*=|declare [^@]*(@(?!llvm\.(?:amdgcn|nvvm)\.){NAME})).*"
    for found in re.finditer(pattern, without_comments(module.outside)):
        text = re.sub(r",? !dbg !\d+| dso_local\b| local_unnamed_addr\b", "", found[0])
        yield found[1] or found[2], module.resolved(text)


def machine_of(module: Module) -> str:
    """What the module says that bears on its instructions, other than arithmetic."""
    lists = re.findall(r"(?m)^\s*!(?:llvm\.module\.flags|nvvm\.annotations)\s*=(.*)", module.outside)
    flags = (module.metadata(node) for each in lists for node in module.children(each))
    assembly = re.findall(r"(?m)^\s*module asm (.*)", module.outside)
    return " ".join(
        [module.triple, module.layout, *assembly, *(each for each in flags if not re.search("Dwarf|Debug", each))]
    )


def _listed(found: Sequence[Promise]) -> str:
    return ";".join(sorted(map(str, found)))


def _like(name: Name) -> Name:
    return Name(name.spelled_type, name.type, text=name.text)


class ProofReader(KernelReader):
    def __init__(self, function: Function, module: Module) -> None:
        super().__init__(function, module)
        self.limits = limits_of_values(function, module)
        self.flags = {each.name: flags for each in function.body if each.opcode == "phi" and (flags := _flags(each))}
        # What a definition gives is one value, and what its users see is another, as it may have become poison.
        limited = [name for name, own in self.limits.items() if own.ranges and not own.is_defined]
        self.raw = {name: self.names[name] for name in [*limited, *self.flags]}
        self.names |= {name: _like(value) for name, value in self.raw.items()}
        self.indices: dict[str, list[Name]] = {}  # Of each address: those that its flags may make poison.
        before_name = promises.without_promises(function.head.partition("@")[0])[1]
        result = plain_type(function.result)
        self.returned = promises.limits_in(before_name, result.element) if result else Limits([], False)

    def defined(self, name: str) -> Name:
        return self.raw.get(name, self.names[name])

    def begin(self) -> None:
        for parameter in self.function.parameters:
            self._limit(parameter.name, "llvm.implied")

    def enter(self) -> None:
        for name in (phi.name for phi, _ in self.phis[self.block] if phi.name in self.flags):
            operands = [self.operand("i1", "true"), self.raw[name], self.operand(self.raw[name].spelled_type, "poison")]
            self.emit("llvm.select", operands, [self.names[name]], **self.flags[name])

    def finish(self, kernel: Kernel) -> None:
        function = self.function
        for name, own in self.limits.items():
            self.defined(name).is_defined |= own.is_defined
        head = re.sub(r" !(dbg|prof) !\d+|\{\s*$", "", without_comments(function.head))
        head = renamed(head, dict.fromkeys(self.names, "%")).replace(f"@{function.name}", "@f", 1)
        text, promised = promises.without_promises(self.module.resolved(head))
        if plain_type(function.result):  # The range of the result is modelled, so it may be gained.
            place = promises.words_in(text).index("@f")
            promised = [each for each in promised if each.place > place or not re.match("range|nofpclass", each.word)]
        kernel.attributes = {"head": text + " big-endian" * self.module.is_big_endian, "promises": _listed(promised)}

    def _limit(self, name: str, check: str) -> None:
        if name in self.raw:
            self._within(self.raw[name], self.limits[name].ranges, self.names[name])
        elif name in self.limits and self.limits[name].is_defined:
            self._check(check, self._within(self.names[name], self.limits[name].ranges))

    def _within(self, value: Name, ranges: Sequence[Sequence[Interval]], result: Name | None = None) -> Name:
        for number, intervals in enumerate(ranges, 1):
            inside = result if result and number == len(ranges) else _like(value)
            bounds = " ".join(str(bound) for interval in intervals for bound in interval)
            self.emit("llvm.within", [value], [inside], ranges=bounds)
            value = inside
        return value

    def _check(self, op: str, value: Name) -> None:
        self.emit(op, [value], [new_name(Type(I1, (type_of(value).lanes,)))])

    def instruction(self, statement: Statement) -> None:
        if (condition := assumption_in(statement)) and not self._unmodelled_promises(statement):
            return self._check("llvm.assumed", self._within(self.operand("i1", condition), [[(1, 0)]]))
        super().instruction(statement)
        if self.position in self.lookups:
            self._check("llvm.defined", self.defined(statement.name))  # Out of range, the load is undefined.
            self._limit(statement.name, "llvm.defined")

    def reads(self, op: AsOp) -> bool:
        return True

    def modelled(self, op: AsOp, statement: Statement) -> None:
        if self._unmodelled_promises(statement):
            return self.opaque(statement)
        if op.name == "llvm.bitcast" and self.module.is_big_endian:
            cast = _like(self.names[statement.name])
            self.emit(op.name, [self._reversed(self.operand(*op.operands[0]))], [cast])
            self.emit(op.name, [self._reversed(cast)], [self.names[statement.name]])
        else:
            super().modelled(op, statement)
        self._limit(statement.name, "llvm.defined")

    def _unmodelled_promises(self, statement: Statement) -> list[str]:
        found = [each.word for each in promises.in_metadata(statement, self.module) if not LIMITS.match(each.word)]
        if statement.opcode == "call":
            group = statement.code.rpartition(")")[2]
            words = (each[0] for each in re.finditer(r"[^\s(]+(\(.*?\))?", self.module.with_attributes(group)))
            found += [word for word in words if word != "convergent" and not promises.ALWAYS_TRUE.fullmatch(word)]
        return found

    def _as_passed(self, value: Name, argument: str) -> Name:
        limits = promises.limits_in(promises.without_promises(argument)[1], type_of(value).element)
        number, size = value.number, 1 << type_of(value).element.width
        # Inlining leaves a parameter's range on a constant, which must stay a constant to be read as a control.
        if number is not None and all(
            any((number - low) % size < (end - low) % size for low, end in each) for each in limits.ranges
        ):
            return value
        value = self._within(value, limits.ranges)
        if limits.is_defined:
            self._check("llvm.defined", value)
        return value

    def _reversed(self, value: Name) -> Name:
        """On a big-endian machine, lane 0 is in the highest bits."""
        if not value.type or value.type.lanes == 1:
            return value
        mask = shuffle_mask(reversed(range(value.type.lanes)))
        return self.emit("llvm.shufflevector", [value, value], [_like(value)], mask=mask).results[0]

    def opaque(self, statement: Statement) -> None:
        pointer = re.search(rf"\bptr(?: addrspace\(\d+\))? (%{NAME})(?:, align \d+)?$", statement.code)
        for index in self.indices.get(pointer[1], ()) if pointer and statement.opcode in ("load", "store") else ():
            self._check("llvm.implied", index)
        super().opaque(statement)
        if bounds := self.entries.get(statement.name):
            self._is_an_entry(self.defined(statement.name), bounds)
        self._limit(statement.name, "llvm.implied")

    def _is_an_entry(self, loaded: Name, bounds: Range) -> None:
        """A load from a constant gives nothing else, in any run that is defined."""
        type, loaded.is_defined = type_of(loaded), True
        size = 1 << type.element.width
        if bounds.high - bounds.low + 1 < size:
            self._check("llvm.implied", self._within(loaded, [[(bounds.low % size, (bounds.high + 1) % size)]]))
        if bounds.zeros:
            mask = self.operand(
                loaded.spelled_type, spelled_constant(splat(bounds.zeros, type.element.width, type.lanes), type)
            )
            [never_set] = self.emit("llvm.and", [loaded, mask], [_like(loaded)]).results
            self._check("llvm.implied", self._within(never_set, [[(0, 1)]]))

    def emit_own(self, name: str, operands: Sequence[Name], statement: Statement, **attributes: str) -> Operation:
        operands, promised = list(operands), promises.in_metadata(statement, self.module)
        if "text" in attributes or statement.opcode == "call":
            text, promised = promises.of_instruction(self.with_holes(statement)[0], statement, self.module)
            attributes |= {"text": text} if "text" in attributes else {}
        if name in ("llvm.call_intrinsic", "llvm.inline_asm") and statement.opcode == "call":
            operands = list(map(self._as_passed, operands, arguments_of(statement)))
        elif name == "llvm.return" and operands:
            operands = [self._within(operands[0], self.returned.ranges)]
            if self.returned.is_defined:
                self._check("llvm.implied", operands[0])
        elif name == "getelementptr" and (step := self.steps.get(statement.name)) and not step.is_global:
            variables = iter(operands[1:])
            limited = [self._within(next(variables), each.ranges) for each in step.variables]
            bounded = [index for index, each in zip(limited, step.variables) if each.ranges]
            self.indices[statement.name] = self.indices.get(step.base, []) + bounded
            operands[1:] = limited
            if not step.goes_back:
                attributes["step"] = " ".join(map(str, [step.offset, *(each.scale for each in step.variables)]))
        elif name == "getelementptr" and re.search(rf", ptr[^,]* %{NAME}, i\d+ %{NAME}$", statement.code):
            attributes["step"] = "0 0"  # Its scale is not known, so only an index of 0 can be followed.
        attributes |= {"promises": _listed(promised)} if promised else {}
        return super().emit_own(name, operands, statement, **attributes)


def _flags(phi: Statement) -> dict[str, str]:
    return flag_attributes(phi.code.partition("[")[0].split())
