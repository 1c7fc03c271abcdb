"""The table of ops, and what one row of it says."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from egvec.ir.intrinsic import Intrinsic
from egvec.ir.terms import Term

Meaning = Callable[..., Any]  # Takes the Op and one Bits for each operand.
Role = Literal["value", "poison", "trap"]
# An op over operand numbers and other patterns, such as ("ori", ("andi", 0, 1), 2).
Pattern = int | tuple[Any, ...]


@dataclass(frozen=True)
class Definition:
    name: str
    # Typing, as operands > result. Lower case letters are integer types and upper case ones float types, `*` is
    # either, `1` is i1, `o`, `h`, `w` and `q` are i8 to i64, and `d` is two lanes of `a`. One letter is one type.
    typing: str
    value: Meaning | None = None
    poison: Meaning | None = None  # When the op makes poison from operands that are not. May give None for never.
    trap: Meaning | None = None  # When it is undefined behaviour.
    mlir: str = ""
    spirv: str = ""
    commutative: bool = False
    associative: bool = False
    # An op without a `value` means what it expands to: a pattern of other ops, or a term built by a function.
    pattern: Pattern | None = None
    expand: Callable[..., Term] | None = None
    intrinsic: Intrinsic | None = None  # Only a machine instruction has one.
    crosses_threads: bool = False
    source: Callable[..., int | None] | None = None  # Of an exchange: which thread a thread reads, by the parameters.
    reduces: bool = False  # Across threads. Its parameters are the combining op, the cluster's size, and its stride.
    is_idiom: bool = False  # Only the search knows it, so rules must lower it.
    accumulates: bool = False  # Its last operand is added to the rest of its result.
    byte_signs: tuple[tuple[str, tuple[Any, ...]], ...] = ()  # Of a dot product of bytes: "us" and the like.
    variants: tuple[tuple[str, tuple[Any, ...]], ...] = ()  # The parameters that it takes, each with its name in rules.
    example: tuple[Any, ...] = ()  # Typical parameters, for calibration. By default, those of the first variant.

    @property
    def examples(self) -> list[tuple[Any, ...]]:
        """Parameters for each variant, or one typical set."""
        return [self.example] if self.example or not self.variants else [params for _, params in self.variants]

    @property
    def on_floats(self) -> bool:
        return self.typing != self.typing.lower()


OPS: dict[str, Definition] = {}  # `ir.ops` adds the portable rows, and `target.backends` the machine instructions.


def register(rows: Iterable[Definition]) -> None:
    for row in rows:
        if OPS.setdefault(row.name, row) is not row:
            raise ValueError(f"two ops are named '{row.name}'")
