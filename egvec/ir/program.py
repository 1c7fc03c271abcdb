"""An island as terms, with the ops in which it is written."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from egvec.ir.ops import definition, is_op
from egvec.ir.terms import Term, lanewise, transform, walk
from egvec.ir.types import Type


class Value(NamedTuple):
    term: Term
    type: Type


class Step(NamedTuple):
    """One op, under the name that it has in a kernel."""

    name: str
    operands: tuple[Value, ...]
    results: tuple[Value, ...]
    computes: bool  # False where it only moves or regroups bits.


@dataclass(frozen=True)
class Program:
    inputs: tuple[Type, ...]
    outputs: tuple[Value, ...]
    steps: tuple[Step, ...] = ()
    maybe_poison: frozenset[int] = frozenset()  # The inputs that are not known to be free of poison.
    exact_nans: bool = False  # Whether a NaN from a constant or from integer ops must keep its bits, as in LLVM IR.
    flushed: tuple[str, ...] = ()  # The float types whose subnormals any op may take for zeros.

    @property
    def roots(self) -> list[Term]:
        return [output.term for output in self.outputs]

    def with_roots(self, roots: Sequence[Term]) -> Program:
        return replace(self, outputs=tuple(Value(root, output.type) for root, output in zip(roots, self.outputs)))

    @property
    def traps(self) -> list[Term]:
        """The ops that can trap. They run whether or not a result depends on them."""
        terms = walk([*self.roots, *(result.term for step in self.steps for result in step.results)])
        return [term for term in terms if term.kind == "lanewise" and definition(term.data).trap]


def with_reordering(program: Program) -> Program:
    """The program as if every float sum and product had the flag `reassoc`, but for those behind a fence."""

    def allow(term: Term) -> Term:
        if is_op(term, "fence") and is_op(exact := term.args[0], "addf", "mulf"):
            flags = tuple(flag for flag in exact.data.flags if flag != "reassoc")
            return lanewise(term.data, lanewise(exact.data._replace(flags=flags), *exact.args))
        if not is_op(term, "addf", "mulf"):
            return term
        return lanewise(term.data._replace(flags=tuple(sorted({*term.data.flags, "reassoc"}))), *term.args)

    return program.with_roots(transform(program.roots, allow))


# Whether the second program is proved to refine the first. The layers below the prover are handed one of these.
Prover = Callable[[Program, Program], bool]
