"""Optimizes the kernels of a program, and remembers what became of each."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from egvec.driver.workers.cache import digest
from egvec.driver.workers.cores import cores
from egvec.driver.workers.pool import Pool
from egvec.errors import InputError, ToolError
from egvec.target.model import Target
from egvec.toolchain.tools import ToolRunner
from egvec.tools.iree import machine_code, targets
from egvec.tools.iree.flags import Flags
from egvec.tools.iree.kernels import CPU, CapturedKernel, Case, LeftAlone, kernel_of
from egvec.tools.iree.program import IreeProgram
from egvec.tools.iree.report import DispatchOutcome, DispatchReport
from egvec.tools.iree.settings import Settings
from egvec.tools.iree.trial import kernel_flags

if TYPE_CHECKING:
    from egvec.search.rewrite.syntax import Rule


_UNROLLING = [f"iree-llvmcpu-loop-{name}" for name in ("unrolling", "interleaving", "vectorization")]


class Improved(NamedTuple):
    reports: list[DispatchReport]  # Of every variant.
    changed: list[Case]


class Improver:
    """Making one checks the user's settings."""

    def __init__(self, settings: Settings, flags: Flags, runner: ToolRunner, pool: Pool) -> None:
        self.settings, self.flags, self.runner, self.pool = settings, flags, runner, pool
        self._load = cache(settings.load)
        self._rules: tuple[Rule, ...] = ()
        if settings.target:
            self._load(settings.target)
        if settings.rule_files:
            from egvec.driver.inputs import options_of

            self._rules = options_of("", (), settings.rule_files).rules

    def improve(self, program: IreeProgram, captured: Path) -> Improved:
        """Leaves the program as it is."""
        outcomes, cases, fresh = [], [], {}
        for variant in program.variants:
            outcome = DispatchOutcome(DispatchReport(variant.executable, variant.name))
            try:
                kernel = kernel_of(variant, captured)
                key, target = self._plan(kernel, outcome.report)
                if known := self.pool.cache.get(key):
                    outcome = DispatchOutcome.from_json(known)
                else:
                    fresh[key] = Case(kernel, outcome, target)
                cases.append(Case(kernel, outcome, target))
            except LeftAlone as reason:
                outcome.give_up("skipped", str(reason))
            outcomes.append(outcome)
        if fresh:
            self._solve(list(fresh.values()))
        for key, (_, outcome, _) in fresh.items():
            if outcome.repeats:
                self.pool.cache.put(key, outcome.to_json())
        return Improved([outcome.report for outcome in outcomes], [case for case in cases if case.outcome.translated])

    def _plan(self, kernel: CapturedKernel, report: DispatchReport) -> tuple[str, Target]:
        """A key for all that the outcome depends on, and the target."""
        settings = self.settings
        report.chip = kernel.field("cpu" if kernel.backend == CPU else "arch")
        if kernel.backend == CPU and (unrolling := [name for name in _UNROLLING if self.flags.is_on(name)]):
            raise LeftAlone(f"with --{unrolling[0]}, the loops of two forms cannot be compared")
        target = targets.target_of(kernel, settings.target, self._load)
        targets.capabilities(kernel, kernel.source)
        report.target = target.name
        tools = _plan_measuring(report, kernel, settings.measure)
        search = (target.digest, target.model.machine, sorted(settings.fast_math), self._rules)
        build = (kernel.source, kernel.conversion, kernel.variant.alone(), list(kernel_flags(self.flags)), tools)
        return digest(asdict(report), search, build), target

    def _solve(self, cases: list[Case]) -> None:
        from egvec.driver.job import Options
        from egvec.toolchain import llvm
        from egvec.tools.iree.search import search
        from egvec.tools.iree.select_variant import select_variant

        alike = defaultdict(list)
        for case in cases:
            alike[case.target.digest].append(case)
        options = Options(fast_math=self.settings.fast_math, rules=self._rules, hints=False, cautious=False)
        for group in alike.values():
            # A CPU's model is too rough to choose an island's form alone.
            target = group[0].target
            own = replace(options, compilers=llvm.versions(), counts_whole=False) if target.backend.simd else options
            search(group, target, own, self.settings.progress, self.pool)
        changed = [case for case in cases if case.outcome.source]
        select_variant(changed, self.flags, self.runner, self.settings.resources.jobs or len(cores()))


def _plan_measuring(report: DispatchReport, kernel: CapturedKernel, wanted: bool | None) -> list[object]:
    """Gives what tells these tools from another version of them."""
    try:
        if wanted is False and kernel.backend not in ("rocm", CPU):
            raise ToolError("--no-measure was given")
        tools = machine_code.installed(kernel.backend)
    except ToolError as error:
        if wanted:
            raise InputError(f"--measure: {error}") from None
        report.reason = f"the gain is the model's and was not measured, as {error}"
        return []
    report.measured_by = machine_code.compiler_of(kernel.backend)
    return [(path, path.stat().st_size, path.stat().st_mtime_ns) for path in tools]
