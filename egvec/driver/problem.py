"""One island's search as plain data: all that goes into it, and all that comes out."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from egvec.assume.syntax import Range
from egvec.cost.target import Cost, Target
from egvec.ir.program import Program, with_reordering
from egvec.mlir.drafts import read_program
from egvec.rules.syntax import Rule
from egvec.workers.cache import digest


@dataclass
class Form:
    text: str  # A function with the island's arguments and results.
    cost: Cost
    legal: bool
    rank: tuple[float, ...]  # The least is the best.
    relied_on: str = ""


@dataclass
class Solution:
    """`proved` holds the forms that beat the input, the best first. With none, the input stays."""

    input: Form
    stop: str
    proved: list[Form] = field(default_factory=list)
    unproved: list[str] = field(default_factory=list)
    refuted: list[str] = field(default_factory=list)
    saving_by_reordering: int = 0


class Bound(NamedTuple):
    value: int  # Among the island's inputs, and then the results of its ops.
    range: Range
    words: str  # For the report.


@dataclass(frozen=True)
class Problem:
    text: str  # The island, as a function.
    target: Target
    threads: int
    dialect: str = "vector"
    maybe_poison: tuple[int, ...] = ()
    rates: tuple[float, ...] = ()  # How often each input changes, for each time that the island runs.
    lacks: tuple[str, ...] = ()  # Ops that the user's MLIR does not have.
    reassoc: bool = False
    rules: tuple[Rule, ...] = ()  # The user's own, already proved.
    wanted: int = 1  # More than one form is wanted where the real compilers are to pick.
    hints: bool = True  # Whether to find out what `reassoc` would save.
    flags: tuple[str, ...] = ()  # The other fast-math flags that the user grants, if the island can use any.
    bounds: tuple[Bound, ...] = ()  # The ranges that the user assumes.

    @property
    def key(self) -> str:
        rules = [(rule.left, rule.right, rule.guards, rule.subsumes) for rule in self.rules]
        return digest(vars(self) | {"target": self.target.digest, "rules": rules})

    def program(self) -> Program:
        program = replace(read_program(self.text, self.threads), maybe_poison=frozenset(self.maybe_poison))
        return with_reordering(program) if self.reassoc else program

    def solve(self) -> Solution:
        # A process that only hands out problems needs neither egglog nor z3.
        from egvec.driver.choose import choose
        from egvec.driver.choose_assuming import choose_assuming

        return choose_assuming(self) if self.flags or self.bounds else choose(self)
