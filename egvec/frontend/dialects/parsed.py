"""One op as plain data, which is all that the readers see of it."""

import re
from dataclasses import dataclass

from egvec.flags import FAST_MATH
from egvec.frontend.dialects.llvm_names import UNIT_FLAGS
from egvec.ir.program import Value
from egvec.ir.terms import Term
from egvec.ir.types import Type

MAX_PRODUCTS = 1 << 12
_UNIT_FLAGS = {
    **{attribute: flag for flag, attribute in UNIT_FLAGS.items()},
    "no_signed_wrap": "nsw",
    "no_unsigned_wrap": "nuw",
}


class NotModelled(Exception):
    """The op stays as it is. The argument, if there is one, says why."""


def numbers_in(attribute: str) -> list[int]:
    return [int(number) for number in re.findall(r"(?<![\w-])-?\d+", attribute)]


@dataclass
class Parsed:
    """A reader takes the attributes that it understands. An op with any left over is not modelled."""

    name: str
    attributes: dict[str, str]
    operands: list[Value]
    results: list[Type]
    warp_size: int
    most_products: int = MAX_PRODUCTS  # In a contraction.
    mask: Value | None = None  # That of a `vector.mask` around it.

    @property
    def terms(self) -> list[Term]:
        return [operand.term for operand in self.operands]

    @property
    def result(self) -> Type:
        return self.results[0]

    def take(self, key: str, default: str = "") -> str:
        return self.attributes.pop(key, default)

    def take_numbers(self, key: str) -> list[int]:
        return numbers_in(self.take(key))

    def take_enum(self, key: str, default: str = "") -> str:
        found = re.search(r"(\w+)>$", self.take(key))
        return found[1] if found else default

    def take_flags(self) -> tuple[str, ...]:
        flags = {flag for key, flag in _UNIT_FLAGS.items() if self.attributes.pop(key, None)}
        for key in ("fastmath", "fastmathFlags", "overflowFlags"):
            flags |= set(re.findall(r"\w+", self.take(key).partition("<")[2]))
        return tuple(sorted((flags | set(FAST_MATH) if "fast" in flags else flags) - {"none", "fast"}))

    def constant(self, index: int) -> int:
        term = self.terms[index]
        if term.kind != "const":
            raise NotModelled("an operand is not constant")
        return int(term.data)
