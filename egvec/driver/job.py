"""One function on its way through the passes: all that they are given, and all that they leave for one another."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from egvec.analysis.assumptions import Assumption
from egvec.analysis.islands import Survey, survey
from egvec.driver.assuming import Assumed
from egvec.driver.measuring import Count
from egvec.driver.problem import Problem, Solution
from egvec.driver.records import FunctionReport, LoopReport
from egvec.driver.solve import is_proved
from egvec.driver.workers.pool import Pool
from egvec.frontend.function import Function
from egvec.ir.kernel import Kernel, Name, Operation, Outcome
from egvec.ir.program import Prover
from egvec.search.rewrite.syntax import Rule
from egvec.target.model import Target
from egvec.target.traffic import Traffic
from egvec.toolchain.records import Compiled

# What can be left out of a function's result: the work of a pass, or the new form of the island with that number.
Change = Literal["unrolling", "widening", "repacking", "rerouting", "hoisting"] | int
# These run before the search, in this order. Leaving one out changes which islands there are.
RESHAPINGS: tuple[Change, ...] = ("unrolling", "widening", "repacking")


@dataclass(frozen=True)
class Options:
    """What decides the result, beside the input and the target."""

    compilers: str = ""  # The versions of those that measure. With none, the model decides.
    fast_math: frozenset[str] = frozenset()
    rules: tuple[Rule, ...] = ()  # The user's own, already proved.
    assume: tuple[Assumption, ...] = ()
    hints: bool = True  # Whether the report says what stands in the way of a gain, which takes another search.
    listed: bool = False  # Whether each problem has its island's text, for `explain`.
    counts_unchanged: bool = True  # Whether a function that stays as it is gets its count all the same.
    counts_whole: bool = True  # False where the caller has the whole function compiled, by a back end of its own.
    predicts: bool = True  # Whether the report has the model's costs, which are needed where nothing is counted.
    cautious: bool = True  # False where the caller measures the whole result, and so can risk a small gain.


Counts = dict[str, Callable[[], Count]]  # Of the function, under "", and of the kernels that call it. Each may wait.


@dataclass(frozen=True)
class Services:
    """What the passes call on. A compiler that hosts egvec brings its own back end, and keeps z3 out of its process."""

    pool: Pool
    count: Callable[[Function], Callable[[], Count]] | None = None  # By default, egvec's compilers count.
    prove: Prover = is_proved
    compile: Callable[[str], Compiled] | None = None  # A module for a CPU, from before its vectorizers on.


@dataclass
class Job:
    function: Function
    target: Target  # Restricted by the function's attributes, such as its chip and its warp size.
    options: Options
    services: Services
    omitted: frozenset[Change] = frozenset()

    report: FunctionReport = field(default_factory=FunctionReport)
    kernel: Kernel = field(init=False)
    survey: Survey = field(init=False)
    assumed: Assumed = field(init=False)
    loops: list[LoopReport] = field(default_factory=list)  # The input's loops.
    traffic: Traffic = field(init=False)  # The input's loads and stores.
    traffic_after: Traffic = field(init=False)
    widening_is_proved: Callable[[], bool] = lambda: True  # It waits for a worker.
    problems: list[Problem] = field(default_factory=list)  # One for each island of the survey.
    solutions: list[Callable[[], Solution]] = field(default_factory=list)  # Each waits for a worker.
    changes: list[Change] = field(default_factory=list)  # Those that were made.
    reordered: bool = False
    distributed: bool = False
    legalized: bool = False
    invalid: str = ""  # What the language's verifier says of the result.
    before: Counts = field(default_factory=dict)  # Empty where it is not compiled whole.
    after: Counts = field(default_factory=dict)

    @property
    def reshapings(self) -> list[Change]:
        return [change for change in RESHAPINGS if change in self.changes]

    @property
    def restructured(self) -> bool:
        """Whether the islands are other than the input's."""
        return self.reordered or self.distributed or bool(self.reshapings)

    @property
    def changed(self) -> bool:
        return self.restructured or bool(self.changes)

    def record(self, outcome: Outcome) -> bool:
        """Adds a pass's notes to the report, and gives whether the pass has changed anything."""
        self.report.notes += outcome.notes
        return outcome.changed

    def reread(self) -> None:
        """Writes the kernel and reads it back, after a pass that has left its analyses stale."""
        self.function.write(self.kernel)
        self.kernel = self.function.read(self.target.warp_size)
        self.assumed = Assumed(self.function, self.kernel, self.options.assume)
        self.resurvey()

    def resurvey(self) -> None:
        objection = self.target.misreads if self.target.may_misread else None
        self.survey = survey(self.kernel, objection, self.function.setting.poison)

    def is_foreign(self, op: Operation) -> bool:
        """Whether the op must stay as it is: it is host code under a GPU's model, or its module is big-endian."""
        return self.function.setting.is_foreign(op, self.target)

    @property
    def has_foreign_loops(self) -> bool:
        return any(self.is_foreign(loop.head) for loop in self.kernel.all_loops)

    def name_of(self, value: Name) -> str:
        return self._names.get(value, f"a value of type {value.spelled_type}")

    @cached_property
    def _names(self) -> dict[Name, str]:
        return {value: f"%{name}" for name, _, value in self.function.named(self.kernel)}
