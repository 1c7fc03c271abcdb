"""The C++ types of a function in the header.

A function from MLIR takes words. One from LLVM IR may have callers already, each of which must get the same values or
fail to compile. So a parameter has its own type where the IR tells it. Otherwise it takes only the arguments that every
type it may have had would take alike, or it is an array of words, which no such caller passes.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from egvec.frontend.llvm import module as llvm
from egvec.ir.types import F32, WORD, Type
from egvec.tools.cpp.mangling import FLOATS, CppType
from egvec.tools.cpp.pure import LeftOut, Pure
from egvec.tools.cpp.pure_llvm import POINTER, attributes_of, result_attributes

# An "unsure" result is a class that holds bits whose type the IR does not tell. A "reference" is to memory.
Kind = Literal["integer", "float", "unsure", "words", "pointer", "reference"]

UNSIGNED = {8: "unsigned char", 16: "unsigned short", 32: "unsigned", 64: "unsigned long long"}
_EXTENDED = {("i1", "zeroext"): "bool", ("i8", "signext"): "signed char", ("i16", "signext"): "short"}
_EXTENDED |= {("i8", "zeroext"): "unsigned char", ("i16", "zeroext"): "unsigned short"}
_INTEGER, _NOT_INTEGER = "egvec::is_whole<{}>::value", "!egvec::is_whole<{}>::value"
_POINTER = "egvec::is_plain_pointer<{}>::value"
_READ_WORDS = "const unsigned (&{})"
_OF_REFERENCES = {"dereferenceable", "byval", "byref", "sret"}
_OF_POINTERS = {"noundef", *_OF_REFERENCES}  # clang gives none of these to a struct in a register.


def words_in(type: Type) -> int:
    return -(-type.bits // WORD)


class CppValue(NamedTuple):
    """A parameter or a result."""

    name: str
    kind: Kind
    declarator: str  # With {} for the name.
    condition: str = ""  # What must hold of an argument's type, with {} for that.
    declared: str = ""  # Of a `void *`: the user's own declarator, where it is known.
    refuses_lists: bool = False  # Of words: the user's type would have read a list in braces in another way.

    @property
    def type(self) -> str:
        return self.declarator.format("").strip()

    @property
    def own_type(self) -> str:
        return self.declared.format("").strip() or self.type

    @property
    def is_address(self) -> bool:
        return self.kind in ("pointer", "reference")

    @property
    def hides_type(self) -> bool:
        return self.kind in ("unsure", "words") or self.type == "unsigned"

    def to_bits(self, value: str, width: int) -> str:
        """A scalar as an unsigned number, which has 32 bits unless it needs 64."""
        if self.kind == "float":
            return f"egvec::bit_cast<{UNSIGNED[width]}>({value})"
        wide = UNSIGNED[WORD if width <= WORD else 2 * WORD]
        return f"{value}.value" if self.kind == "unsure" else value if self.type == wide else f"({wide}){value}"

    def from_bits(self, bits: str, width: int) -> str:
        if self.kind == "float":
            return f"egvec::bit_cast<{self.type}>({'(unsigned short)' * (width == 16)}{bits})"
        if self.kind == "unsure":
            return f"({UNSIGNED.get(width, 'unsigned')}){bits}" if width < WORD else bits
        return bits if self.type == "unsigned" else f"({self.type})({bits}{' & 1' * (self.type == 'bool')})"


@dataclass(frozen=True)
class Signature:
    parameters: tuple[CppValue, ...]  # One for each of the source's, in its order.
    results: tuple[CppValue, ...]
    result_pointer: int | None = None  # The parameter through which a struct is returned. It is passed last.
    is_exact: bool = False  # The parameters are of just the types that the user wrote.

    @property
    def returned(self) -> CppValue | None:
        return next((each for each in self.results if each.kind != "words"), None)

    def in_order(self, parameters: Sequence[str], results: Sequence[str]) -> list[str]:
        """Given a text for each parameter and each result, picks those that a call passes, in the call's order."""
        passed = list(parameters)
        if self.result_pointer is not None:
            passed.append(passed.pop(self.result_pointer))
        return passed + [text for text, slot in zip(results, self.results) if slot.kind == "words"]


def _words(name: str, count: int, is_written: bool = False, kind: Kind = "words") -> CppValue:
    return CppValue(name, kind, f"{'const ' * (not is_written)}unsigned (&{{}})[{count}]")


def on_words(pure: Pure, names: Sequence[str]) -> Signature:
    def scalar(name: str, type: Type) -> CppValue:
        return CppValue(name, "float", "float {}") if type == Type(F32) else CppValue(name, "integer", "unsigned {}")

    parameters = (
        scalar(name, type) if type.bits <= WORD else _words(name, words_in(type))
        for name, type in zip(names, pure.parameters)
    )
    results = (
        scalar("result", type) if type.bits <= WORD and not number else _words("result", words_in(type), True)
        for number, (_, type) in enumerate(pure.results)
    )
    return Signature(tuple(parameters), tuple(results))


def as_declared(
    function: llvm.Function, pure: Pure, declared: list[CppType] | None, is_by_clang: bool, is_overloaded: bool
) -> Signature:
    """`declared` is what the symbol says of the parameters."""
    types = ["ptr" if re.fullmatch(POINTER, each.type) else each.type for each in function.parameters]
    # The calling convention may have split a struct, dropped one, or added a pointer for the result.
    is_exact = True
    if declared is None or len(declared) != len(types) or any(a.llvm not in ("", b) for a, b in zip(declared, types)):
        declared, is_exact = [CppType("")] * len(types), False
    result_pointer = next((n for n, each in enumerate(function.parameters) if "sret" in attributes_of(each)), None)
    used = {name for statement in function.body for name in llvm.locals_in(statement.code)}
    parameters = []
    for number, (each, type, own) in enumerate(zip(function.parameters, pure.parameters, declared)):
        if types[number] == "ptr":
            if is_by_clang and each.name in used and not own.llvm and not _OF_POINTERS & set(attributes_of(each)):
                raise LeftOut("it takes a struct that holds a pointer")
            parameters.append(_address(each, number, pure, own.declarator, is_overloaded))
        elif own.declarator:
            parameters.append(_scalar(each.name, each.type, own.declarator))
        elif is_by_clang and each.name in used and (type.shape or "noundef" not in attributes_of(each)):
            # A vector, or a struct in a register. A number would have been converted to those, and not taken as bits.
            parameters.append(_words(each.name, words_in(type)))
        else:
            parameters.append(_undeclared(each, type))
    results = tuple(_result(function, type, is_by_clang) for _, type in pure.results)
    parameters = [
        slot._replace(refuses_lists=is_by_clang and not own.declarator and slot.declarator.startswith(_READ_WORDS))
        for slot, own in zip(parameters, declared)
    ]
    is_exact &= all(a.declarator == b.declarator for a, b in zip(parameters, declared))
    is_exact &= all(each.kind != "words" for each in results)
    return Signature(tuple(parameters), results, result_pointer, is_exact)


def _scalar(name: str, type: str, declarator: str) -> CppValue:
    """An integer that is passed for a 16-bit float is more likely its bits than a number, so it is refused."""
    return CppValue(
        name, "float" if type in FLOATS else "integer", declarator, _NOT_INTEGER * (type in ("half", "bfloat"))
    )


def _known_type(type: str, attributes: Sequence[str]) -> str:
    extended = (spelled for (own, attribute), spelled in _EXTENDED.items() if own == type and attribute in attributes)
    return FLOATS.get(type) or next(extended, "bool" * (type == "i1"))


def _undeclared(parameter: llvm.Parameter, type: Type) -> CppValue:
    if spelled := _known_type(parameter.type, attributes_of(parameter)):
        return _scalar(parameter.name, parameter.type, f"{spelled} {{}}")
    if type.bits > WORD and parameter.type != "i64":
        return _words(parameter.name, words_in(type))
    # Any integer becomes the same bits in a signed type as in an unsigned one. A float does not.
    return CppValue(parameter.name, "integer", f"{UNSIGNED[max(type.bits, WORD)]} {{}}", _INTEGER)


def _address(parameter: llvm.Parameter, number: int, pure: Pure, declarator: str, is_overloaded: bool) -> CppValue:
    is_written = any(place.pointer == number for place in pure.stores)
    if "&" in declarator:
        return CppValue(parameter.name, "reference", declarator)
    if not _OF_REFERENCES & set(attributes_of(parameter)):
        if is_overloaded and declarator:
            return CppValue(parameter.name, "pointer", declarator)
        own = declarator * ("void" not in declarator)
        return CppValue(parameter.name, "pointer", f"{'const ' * (not is_written)}void *{{}}", _POINTER, own)
    # A reference to a type that is not known. It may have been bound to a converted copy of its argument.
    places = [place for place in (*pure.loads, *pure.stores) if place.pointer == number]
    if any(place.offset < 0 for place in places):
        raise LeftOut("it reaches before the start of a reference")
    size = max((place.offset + place.size for place in places), default=1)
    return _words(parameter.name, -(-size // 4), is_written, "reference")


def _result(function: llvm.Function, type: Type, is_by_clang: bool) -> CppValue:
    """`type` is that of the word, where the function extends its result."""
    attributes = result_attributes(function)
    is_struct = function.result[0] in "%["
    # On AMD a small one comes in a register. Unlike a number, it is not `noundef` in C++, and it is not extended.
    is_struct |= is_by_clang and "noundef" not in attributes and function.name.startswith("_Z")
    is_struct |= is_by_clang and type.bits < WORD and type.shape is None and not type.element.is_float
    if is_struct:
        return _words("result", words_in(type), True)
    if spelled := _known_type(function.result, attributes):
        return CppValue("result", "float" if function.result in FLOATS else "integer", f"{spelled} {{}}")
    if not re.fullmatch(r"i\d+", function.result):
        is_word = type.bits <= WORD
        return (
            CppValue("result", "unsure", "egvec::bits<unsigned> {}")
            if is_word
            else _words("result", words_in(type), True)
        )
    if type.bits == WORD:
        return CppValue("result", "unsure", "egvec::word {}")
    if type.bits in UNSIGNED:
        return CppValue("result", "unsure", f"egvec::bits<{UNSIGNED[type.bits]}> {{}}")
    return _words("result", words_in(type), True)
