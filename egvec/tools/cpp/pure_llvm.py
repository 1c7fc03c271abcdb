"""Reads a function of LLVM IR as a `Pure`. Each access is listed as it stands, and what is not known is refused."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, repeat

from egvec.analysis.addresses import Addresses
from egvec.analysis.assumptions import Range
from egvec.frontend.dialects.parsed import NotModelled
from egvec.frontend.dialects.read.llvm import poison_outside
from egvec.frontend.llvm.constants import PLAIN_TYPE
from egvec.frontend.llvm.module import Function, Module, Parameter, Statement, split_list
from egvec.frontend.llvm.reader import KernelReader, cannot_read
from egvec.frontend.llvm.setting import setting_of
from egvec.ir.dataflow import type_of
from egvec.ir.kernel import Access, Kernel, Name, Operation
from egvec.ir.ops import drop_poison, may_be_poison
from egvec.ir.program import Program, Value
from egvec.ir.terms import Op, Term, concat, lanewise, substitute, variable
from egvec.ir.types import I32, I64, WORD, Type, flat, integer
from egvec.tools.cpp.pure import Footprint, LeftOut, Pure, check_shape

Path = tuple[int, ...]  # The indices that lead to a field.
POINTER = r"ptr( addrspace\([0-5]\))?"  # The spaces that a C++ pointer reaches.
# These can only make a function less defined.
_HINT = re.compile(r"(tail )?call void @llvm\.(assume|experimental\.noalias\.scope\.decl)\(")
_HIDING = re.compile(r'(tail )?call [^"]* asm "", "=v,0"\(')  # How a HIP header keeps a product from being fused.


def of_llvm(module: Module, function: Function, warp_size: int, is_reference: bool = False) -> Pure:
    """A reference is what a header must refine. Poison in it excuses any value in the header.

    So there a value is poison outside the range that the function states for it, and a `freeze` must really end poison.
    """
    if why := "it is a kernel" if function.is_kernel else cannot_read(function, module):
        raise LeftOut(why)
    kernel = KernelReader(function, module).read(warp_size)
    check_shape(kernel, setting_of(function, module))
    walker, ranges = _Walker(module, kernel, is_reference), kernel.known if is_reference else {}
    for number, (name, parameter) in enumerate(zip(kernel.arguments, function.parameters)):
        if name.type:
            walker.terms[name] = _within(Value(variable(number, name.type.bits), name.type), ranges.get(name))
        elif not re.fullmatch(POINTER, parameter.type):
            raise LeftOut(f"it takes a {parameter.type}")
        walker.inputs.append(name.type or Type(I64))
    for op in (op for op in kernel.ops if op.source):
        statement = function.body[op.source.position]
        try:
            walker.step(op, statement)
            for name in (name for name in op.results if name in ranges and name in walker.terms):
                walker.terms[name] = _within(walker.value(name), ranges[name])
        except NotModelled:
            raise LeftOut(f"the {statement.opcode} at line {statement.line} is not plain arithmetic") from None
    program = Program(tuple(walker.inputs), (*walker.results, *walker.stored), exact_nans=True)
    return Pure(program, tuple(walker.loads), tuple(walker.stores))


def _within(value: Value, bounds: Range | None) -> Term:
    return poison_outside(value, [(bounds.low, bounds.high + 1)]) if bounds else value.term


def attributes_of(parameter: Parameter) -> list[str]:
    return re.findall(r"\w+", parameter.source.removesuffix(parameter.name))


def result_attributes(function: Function) -> list[str]:
    """The words before the function's name, among which they are."""
    return function.head.partition("@")[0].split()


class _Walker:
    def __init__(self, module: Module, kernel: Kernel, is_reference: bool) -> None:
        self.function: Function = kernel.source
        self.types, self.is_reference = module.types, is_reference
        self.numbers = {name: number for number, name in enumerate(kernel.arguments)}
        self.addresses = Addresses(kernel)
        self.terms: dict[Name, Term] = {}
        self.fields: dict[Name, dict[Path, Value]] = {}  # Of each struct that is being filled.
        self.inputs, self.results, self.stored = list[Type](), list[Value](), list[Value]()
        self.loads, self.stores = list[Footprint](), list[Footprint]()

    def value(self, operand: Name) -> Value:
        if operand.literal:
            return operand.literal
        if operand not in self.terms:
            raise NotModelled
        return Value(self.terms[operand], type_of(operand))

    def step(self, op: Operation, statement: Statement) -> None:
        operands = op.operands
        if statement.opcode == "getelementptr" or _HINT.match(statement.code):
            return
        if op.access:
            self._access(op.access, op, statement)
        elif op.name == "insertvalue" and re.match(f"{PLAIN_TYPE} ", split_list(statement.code)[1]):
            path = tuple(map(int, split_list(statement.code)[2:]))
            self.fields[op.results[0]] = self.fields.get(operands[0], {}) | {path: self.value(operands[-1])}
        elif op.name == "llvm.return":
            self.results = [self._struct(each) if each in self.fields else self._extended(each) for each in operands]
        elif op.name == "llvm.freeze":
            self.terms[op.results[0]] = self._frozen(self.value(operands[0]).term)
        elif _HIDING.match(statement.code) and not self.is_reference:
            self.terms[op.results[0]] = self.value(operands[0]).term
        elif op.meaning is None:
            raise NotModelled
        else:
            terms = [self.value(each).term for each in operands]
            self.terms |= {name: substitute(term, terms) for name, term in op.meaning.items()}

    def _frozen(self, term: Term) -> Term:
        if self.is_reference:
            [term] = drop_poison([term])
            if may_be_poison([term], ()):
                raise NotModelled
        return term

    def _extended(self, result: Name) -> Value:
        """The word that a caller gets, where the function says how a narrow result fills it."""
        value, attributes = self.value(result), result_attributes(self.function)
        for attribute, name in (("signext", "extsi"), ("zeroext", "extui")):
            if attribute in attributes and value.type.bits < WORD and value.type.shape is None:
                return Value(lanewise(Op(name, (value.type.element,), I32), value.term), Type(I32))
        return value

    def _struct(self, struct: Name) -> Value:
        """A returned struct as one value: its fields one after another, with no padding."""
        fields = self.fields[struct]
        if list(islice(self._paths(self.function.result), len(fields) + 1)) != sorted(fields):
            raise LeftOut("it does not set each field of its result")
        values = [fields[path] for path in sorted(fields)]
        if any(value.type.bits % 8 for value in values):
            raise LeftOut("its results are not whole bytes")
        term, elements = concat(*(value.term for value in values)), {value.type.element for value in values}
        element = elements.pop() if len(elements) == 1 else integer(8)
        return Value(term, flat(element, term.bits // element.width))

    def _paths(self, type: str) -> Iterator[Path]:
        type = self.types.get(type, type).strip()
        if array := re.fullmatch(r"\[(\d+) x (.*)\]", type):
            parts: Iterable[str] = repeat(array[2], int(array[1]))
        elif struct := re.fullmatch(r"<?\{(.*)\}>?", type):
            parts = split_list(struct[1])
        else:
            yield ()
            return
        yield from ((number, *path) for number, part in enumerate(parts) for path in self._paths(part))

    def _access(self, access: Access, op: Operation, statement: Statement) -> None:
        (root, indices), offset = self.addresses.of(op.operands[-1])
        if indices or not isinstance(root, Name) or root not in self.numbers:
            raise LeftOut(f"the {statement.opcode} at line {statement.line} is at no constant offset from a parameter")
        place = Footprint(self.numbers[root], offset, access.size, access.alignment)
        if not access.is_store:
            if any(self._may_overlap(place, store) for store in self.stores):
                raise LeftOut(f"the load at line {statement.line} may read what the function has stored")
            type = type_of(op.results[0])
            self.terms[op.results[0]] = variable(len(self.inputs), type.bits)
            self.inputs.append(type)
            self.loads.append(place)
        elif self._has(place, "byval"):
            raise LeftOut("it writes to its own copy of a struct")
        elif len(op.operands) != 2:
            raise NotModelled
        else:
            self.stored.append(self.value(op.operands[0]))
            self.stores.append(place)

    def _may_overlap(self, a: Footprint, b: Footprint) -> bool:
        if a.pointer == b.pointer:
            return a.offset < b.offset + b.size and b.offset < a.offset + a.size
        return not any(self._has(each, "noalias") or self._has(each, "byval") for each in (a, b))

    def _has(self, place: Footprint, attribute: str) -> bool:
        return attribute in attributes_of(self.function.parameters[place.pointer])
