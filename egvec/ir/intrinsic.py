"""How a machine instruction is spelled in MLIR. The reader and the writer both go by this."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

from egvec.ir.types import I32, Element, Type, parse_type


@dataclass(frozen=True)
class Constant:
    value: int
    element: Element = I32


@dataclass(frozen=True)
class Parameter:
    """A constant that is the op's parameter with that number."""

    number: int
    element: Element = I32


@dataclass(frozen=True)
class Ignored:
    """An argument that has no bearing on the result, so that any is read."""

    written: int | Constant


Argument = int | Constant | Parameter | Ignored  # A number stands for that operand of the op.


@dataclass(frozen=True)
class Intrinsic:
    name: str  # Of an LLVM intrinsic or an MLIR op, or the text of assembly. Each `{}` is a parameter of the op.
    arguments: tuple[Argument, ...] = (0, 1, 2)
    kind: Literal["call", "assembly", "op", "vector"] = "call"
    attributes: Callable[..., dict[str, str]] | None = None  # Of an MLIR op, from the parameters.
    types: str = ""  # Of the op's operands and then its result, as in "f32 f32 vector<2xf16>". By default all are i32.
    chips: tuple[str, ...] = ()  # Those that it is for, where LLVM would also write it for others.
    varies: bool = False  # Whether it has another meaning on others.
    is_for_proofs: bool = False  # It has no price, so only `verify` reads it.
    register: str = "r"  # The constraint for a word in assembly.

    def type_of(self, number: int) -> Type:
        """Of that operand, or with -1 of the result."""
        type = parse_type(self.types.split()[number]) if self.types else Type(I32)
        assert type
        return type

    @property
    def constraints(self) -> str:
        """Of assembly: the result and each argument is a register."""
        return "=" + ",".join(self.register * (1 + len(self.arguments)))


@dataclass(frozen=True)
class VectorIntrinsic(Intrinsic):
    """An instruction on a CPU's whole registers. `name` has the intrinsics for 128, 256 and 512 bits, with "-" for
    one that there is not, and `types` has the elements of the vectors."""

    kind: Literal["vector"] = "vector"
    in_c: str = ""  # Its name in the maker's header, with `{}` for the prefix of the register's size.
    signs: str = ""  # Of each of `types`, where C tells signed vectors from unsigned ones.
    features: tuple[str, ...] = ()  # It needs one of these. One such as "a+b" stands for two.
    also_read: str = ""  # Intrinsics that do the same on other elements.

    @property
    def names(self) -> dict[int, str]:
        return {128 << number: f"llvm.{name}" for number, name in enumerate(self.name.split()) if name != "-"}

    def is_among(self, features: Collection[str]) -> bool:
        return not self.features or any(set(each.split("+")) <= set(features) for each in self.features)

    def at(self, bits: int) -> Intrinsic:
        """For registers of that size."""
        elements = (self.type_of(number).element for number in range(len(self.types.split())))
        types = " ".join(str(Type(element, (bits // element.width,))) for element in elements)
        return Intrinsic(self.names[bits], self.arguments, types=types)
