"""One island's search as plain data: all that goes into it, and all that comes out."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from egvec.analysis.assumptions import Range
from egvec.driver.measuring import Count
from egvec.driver.workers.cache import digest
from egvec.frontend.dialects.forms import Form
from egvec.frontend.function import Language
from egvec.ir.encoding import Encoded, decode
from egvec.ir.ops import without_bitcasts
from egvec.ir.program import Program, with_reordering
from egvec.ir.terms import pieces, split_bits
from egvec.search.rewrite.syntax import Rule
from egvec.target.model import Cost, Target
from egvec.target.price import price_program

LEAST_GAIN = 0.5  # A predicted gain below half an instruction is noise.


@dataclass
class Choice:
    """One form of an island, as it comes back from a worker."""

    text: str  # A function with the island's arguments and results.
    cost: Cost
    legal: bool
    rank: tuple[float, ...]  # By the model. The least is the best.
    share: float = 1  # Of its work, how much has to be done each time, where a loop leaves some inputs the same.
    measured: Count | None = None  # By the real compilers.
    relied_on: str = ""
    form: Form | None = None  # None for the input.

    def score(self, target: Target) -> float:
        """Of the work that it does each time."""
        return round(self.share * target.score(self.measured.total if self.measured else self.cost), 3)


@dataclass
class Solution:
    input: Choice
    stop: str
    best: Choice | None = None  # Proved, and better than the input.
    unproved: list[str] = field(default_factory=list)
    refuted: list[str] = field(default_factory=list)
    unmeasured: str = ""  # Why the compilers did not take the input.
    saving_by_reordering: int = 0
    saving_without_poison: int = 0


class Bound(NamedTuple):
    value: int  # Among the island's inputs, and then the values at which it is cut.
    range: Range
    words: str  # For the report.


@dataclass(frozen=True)
class Problem:
    island: Encoded
    target: Target
    threads: int
    language: Language = "mlir"
    text: str = ""  # The island as a function, where it is to be measured or shown.
    dialect: str = "vector"
    frequencies: tuple[float, ...] = ()  # How often each input changes, for each time that the island runs.
    lacks: tuple[str, ...] = ()  # Ops that the user's MLIR does not have.
    reassoc: bool = False
    rules: tuple[Rule, ...] = ()  # The user's own, already proved.
    compilers: str = ""  # The versions of those that are to pick the form. With none, the model does.
    is_whole: bool = False  # The island is all of its function, whose count is wanted even if it stays.
    cautious: bool = True  # Whether a small gain that is not measured is taken for none.
    hints: bool = True  # Whether to find out what `reassoc` would save, and what possible poison costs.
    flags: tuple[str, ...] = ()  # The other fast-math flags that the user grants, if the island can use any.
    bounds: tuple[Bound, ...] = ()  # The ranges that the user assumes.
    cut: Encoded = ()  # The island, cut at each of its own values that has a range.

    @property
    def key(self) -> str:
        rules = [(rule.left, rule.right, rule.guards, rule.subsumes) for rule in self.rules]
        return digest(vars(self) | {"target": self.target.digest, "rules": rules})

    def at_lower_bound(self, program: Program) -> Solution | None:
        """The answer with no search, if the island costs no more than an instruction for each word that it computes.

        What the user grants or assumes may make even that instruction needless.
        """
        if self.rules or self.flags or self.bounds or self.reassoc or not self.target.allows_program(program):
            return None
        words = {word for root in program.roots for word in split_bits(root, self.target.register_bits)}
        computed = {word for word in without_bitcasts(list(words)) if any(s.args for s, _, _ in pieces(word))}
        cost = price_program(program, self.target)
        if self.target.score(cost) - LEAST_GAIN >= self.target.score(Cost(len(computed), len(computed))):
            return None
        return Solution(Choice(self.text, cost, True, ()), "not needed")

    def program(self) -> Program:
        program = replace(decode(self.island), flushed=tuple(self.target.legal.flushed))
        return with_reordering(program) if self.reassoc else program
