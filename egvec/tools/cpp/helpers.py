"""The small functions, on words, in which a header spells what C++ has no exact operator for."""

from dataclasses import dataclass
from typing import Protocol

from egvec.ir.terms import Op
from egvec.tools.cpp.integers import unsigned

INLINE = "static __device__ inline __attribute__((always_inline))"
OPERANDS = "abcd"
FUSING = {"addf": "+", "subf": "-", "mulf": "*"}


@dataclass(frozen=True)
class InlineHelper:
    op: Op
    lanes: int
    body: str  # On `OPERANDS`.

    @property
    def name(self) -> str:
        op, packed = self.op, f"x{self.lanes}" * (self.lanes > 1)
        types = dict.fromkeys(f"{element}{packed}" for element in (*op.operands, op.result))
        params = (f"{each:x}" if isinstance(each, int) else each for each in op.params if each != "vector")
        words = [op.name, *params, *op.flags, *(types if set(types) != {"i32"} else ())]
        return "_".join(words).replace(".", "_").replace("-", "_")

    def __str__(self) -> str:
        widths = (element.width * self.lanes for element in self.op.operands)
        parameters = ", ".join(f"{unsigned(width)} {name}" for width, name in zip(widths, OPERANDS))
        body = "".join(f"  {line}\n" for line in self.body.splitlines())
        return f"{INLINE} {unsigned(self.op.result.width * self.lanes)} {self.name}({parameters}) {{\n{body}}}"


class Language(Protocol):
    """What `cuda` and `hip` define."""

    NAME: str
    MAY_FLUSH: bool  # Whether an option that the header cannot detect flushes its subnormals.
    GUARD: str  # Lines that refuse options under which floats would not be exact.

    def helper(self, op: Op, lanes: int) -> InlineHelper | None:
        """The helper for the op on that many lanes of one word. None where integer C++ will do, or nothing will."""

    def clang_options(self, chip: str) -> list[str]: ...
