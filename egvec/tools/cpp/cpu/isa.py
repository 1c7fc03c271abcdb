"""What a header needs to know of a CPU's intrinsics. An expression that is passed or given is of any vector type."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from egvec.ir.intrinsic import VectorIntrinsic
from egvec.ir.types import Element
from egvec.tools.cpp.cpu.values import c_type


class Register(NamedTuple):
    text: str
    bits: int


def zeros(bits: int) -> Register:
    return Register(f"(({c_type('u', 8, bits)}){{0}})", bits)


def of_bytes(lanes: Sequence[int]) -> str:
    return f"(({c_type('u', 8, 8 * len(lanes))}){{{', '.join(map(str, lanes))}}})"


Mask = Sequence[int | None]  # Lanes of one register and then of another, with None for any.


def coarsest(mask: Mask) -> tuple[int, Mask]:
    """A shuffle of bytes as one of the widest lanes that it moves whole, with their width."""
    width = 8
    while width < 64:
        pairs = [
            {(at // 2, at % 2 == side) for side, at in enumerate(two) if at is not None}
            for two in zip(mask[::2], mask[1::2])
        ]
        if any(len(pair) > 1 or not all(is_in_place for _, is_in_place in pair) for pair in pairs):
            break
        width, mask = 2 * width, [min(pair)[0] if pair else None for pair in pairs]
    return width, mask


def generic_shuffle(a: Register, b: Register, kind: str, width: int, mask: Mask) -> str:
    """A lane that may be anything stays in place, as clang would make poison of it."""
    type, lanes = c_type(kind, width, a.bits), (str(lane if at is None else at) for lane, at in enumerate(mask))
    return f"__builtin_shufflevector(({type}){a.text}, ({type}){b.text}, {', '.join(lanes)})"


class Isa(ABC):
    half: str  # The type of 16-bit floats that both compilers have.
    constraint: str  # Of a vector register in assembly.
    machine: str  # A condition on macros, which holds where the code is compiled for such a CPU.
    title: str
    base: str  # The feature that all its functions need.
    fused: str  # The one that a fused multiply-add needs.
    most_widening: int  # By how many times one instruction extends lanes.
    extends_high_half: bool
    shifts_bytes: bool
    # clang's names for some intrinsics, with the portable ones that mean the same, as patterns and replacements.
    synonyms: Sequence[tuple[str, str]] = ()

    def __init__(self, widest: int) -> None:
        self.widest = widest
        # An ordered set. Of each, one is needed; "a+b" stands for two.
        self.features: dict[tuple[str, ...], None] = {(self.base,): None}

    def needs(self, *choices: str) -> None:
        if choices:
            self.features[choices] = None

    def uses(self, bits: int) -> None:  # noqa: B027
        """Notes what registers of that size need."""

    @abstractmethod
    def macro(self, feature: str) -> str: ...

    @abstractmethod
    def row(self, intrinsic: VectorIntrinsic, bits: int, arguments: Sequence[str]) -> str:
        """The arguments are in LLVM's order."""

    @abstractmethod
    def lanewise(self, opcode: str, element: Element, bits: int, operands: Sequence[str]) -> str | None:
        """A portable intrinsic of LLVM, if it is one instruction."""

    @abstractmethod
    def extended(self, x: str, sign: str, narrow: int, wide: int, bits: int, is_high: bool) -> str:
        """The first lanes of the smallest register that has them. The sign "f" makes floats of halves."""

    @abstractmethod
    def low_product(self, a: str, b: str, sign: str, bits: int) -> str:
        """Of the low halves of 64-bit lanes."""

    def shuffle(self, a: Register, b: Register, mask: Mask) -> str:
        """Of bytes."""
        return generic_shuffle(a, b, "u", *coarsest(mask))

    @abstractmethod
    def shuffle_or_zero(self, x: Register, mask: Mask) -> str:
        """Of bytes, with zero for None. GCC would take the zeros from a second register."""

    def part(self, whole: Register, number: int, bits: int) -> str:
        """This and the next two are asked only of a CPU with registers of several sizes."""
        raise NotImplementedError

    def joined(self, low: Register, high: Register | None) -> str:
        raise NotImplementedError

    def repeated(self, part: Register, bits: int) -> str:
        raise NotImplementedError
