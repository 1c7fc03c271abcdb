"""One kernel on its way through Triton's stages, with egvec after the one that makes LLVM IR."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from egvec.driver.job import Options, Services
from egvec.driver.measuring import Count
from egvec.driver.optimize import optimize_files
from egvec.driver.records import FunctionReport
from egvec.driver.solve import proved_in
from egvec.driver.workers.pool import OVERDUE, Pool
from egvec.errors import InputError
from egvec.frontend.function import Function
from egvec.frontend.llvm.function import LlvmFile, LlvmFunction
from egvec.process import without_collecting
from egvec.target.chips import model_for, on_chip
from egvec.target.model import Target
from egvec.tools.gains.describing import NOT_SELECTED, gain_of
from egvec.tools.gains.log import Log
from egvec.tools.gains.records import Gain, say
from egvec.tools.settings import Control
from egvec.tools.triton import counting


@dataclass
class Session:
    """What all the kernels of a process share."""

    model: Target | None  # The one that the user has named.
    options: Options
    pool: Pool  # An autotuner's kernels find one another's islands there.
    control: Control
    reports: list[FunctionReport]
    spent: float = 0  # Seconds.
    gains: dict[str, list[Gain]] = field(default_factory=dict)  # By Triton's key for a kernel.
    unfinished: set[str] = field(default_factory=set)  # The keys of those that another search may improve.


@dataclass
class Compilation:
    chip: str
    session: Session
    is_alone: bool  # Whether no other hook is set, whose stages must run in this process.
    _stock: counting.Stages = field(default_factory=dict)
    _outputs: dict[str, counting.Output] = field(default_factory=dict)  # Of the trial that has won.

    def install(self, stages: dict[str, Any]) -> None:
        self._stock = dict(stages)
        self.session.pool.warm_up()  # While Triton makes the LLVM IR.
        stages["llir"] = self._llir
        stages |= {name: partial(self._later_stage, name) for name in counting.later_stages(stages)}

    def _later_stage(self, name: str, source: Any, metadata: dict[str, Any]) -> Any:
        """A trial has run it already."""
        if (output := self._outputs.get(name)) and output.source == source and self.is_alone:
            metadata.update(output.metadata)
            return output.code
        return self._stock[name](source, metadata)

    def _llir(self, source: Any, metadata: dict[str, Any]) -> str:
        llir: str = self._stock["llir"](source, metadata)
        session, key, start = self.session, metadata["hash"], time.monotonic()
        names = re.findall(r"(?m)^define [^@]*_kernel [^@]*@([^(]*)", str(llir)) or ["a kernel"]
        if not session.control.selects(names):
            return self._skipped(llir, names[0], key, NOT_SELECTED)
        session.unfinished.add(key)
        if session.control.budget is not None:
            session.pool.deadline = start + session.control.budget - session.spent
            if session.spent >= session.control.budget:
                return self._skipped(llir, names[0], key, OVERDUE)
        try:
            with without_collecting():
                return self._optimized(llir, self._target(), metadata)
        except Exception as error:  # Whatever has gone wrong, the stock kernel still works.
            say(f"warning: {', '.join(names)} on {self.chip} stays as it is: {error}")
            return llir
        finally:
            session.spent += time.monotonic() - start

    def _skipped(self, llir: str, name: str, key: str, why: str) -> str:
        self.session.gains[key] = [Gain(name, name, self.chip, outcome=f"skipped, as {why}")]
        return llir

    def _target(self) -> Target:
        """The chip that Triton builds for decides what is legal, whichever model the user has named."""
        if self.session.model:
            try:
                return on_chip(self.session.model, self.chip)
            except InputError as error:
                say(f"warning: {error}, so the chip's own model is used")
        return model_for(self.chip)

    def _optimized(self, llir: str, target: Target, metadata: dict[str, Any]) -> str:
        builds, session = dict[str, counting.TrialBuild](), self.session

        def build(text: str) -> counting.TrialBuild:
            if text not in builds:
                builds[text] = counting.TrialBuild(text, self._stock, metadata, target)
            return builds[text]

        def count_later(function: Function) -> Callable[[], Count]:
            assert isinstance(function, LlvmFunction)
            is_stock = not file.kept and function.current is function.source
            return build(llir if is_stock else str(file.with_changes([*file.kept, function]))).count

        try:
            build(llir)  # The stock kernel is compiled while egvec reads and searches.
            file = LlvmFile("llir", llir.encode())
            services = Services(session.pool, count_later, partial(proved_in, session.pool))
            reports = optimize_files([file], target, session.options, services=services)[0].functions
        finally:
            failures = [f"a form was left out: {why}" for each in builds.values() if (why := each.count().failure)]
        result = str(file) if file.kept else llir
        _, outputs = build(result).result
        self._outputs = {} if build(result).has_printed else outputs
        for warning in dict.fromkeys([*failures, *(error for report in reports for error in report.errors)]):
            say(f"warning: {reports[-1].name} on {self.chip}: {warning}")
        if not failures and all(report.is_complete for report in reports):
            session.unfinished.discard(metadata["hash"])
        session.reports += reports
        pair = [build(text) for text in (llir, result) if file.kept]
        kernels = ((each, report) for each, report in zip(file.functions, reports) if each.is_kernel)
        gains = [
            gain_of(*kernel, [each.count() for each in pair], target, self.chip, advises=False) for kernel in kernels
        ]
        for gain in gains:
            gain.code = [Log(session.pool.cache).add_code(counting.machine_code(each.result[1])) for each in pair]
        session.gains[metadata["hash"]] = gains
        return result
