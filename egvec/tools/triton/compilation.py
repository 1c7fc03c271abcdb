"""One kernel on its way through Triton's stages, with egvec after the one that makes LLVM IR."""

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from egvec.driver.job import Options, Services
from egvec.driver.measuring import Count
from egvec.driver.optimize import optimize_files
from egvec.driver.records import FunctionReport
from egvec.driver.report import printable, summary
from egvec.driver.solve import proved_in
from egvec.driver.workers.pool import Pool
from egvec.errors import InputError
from egvec.frontend.function import Function
from egvec.frontend.llvm.function import LlvmFile, LlvmFunction
from egvec.process import without_collecting
from egvec.target.chips import model_for, on_chip
from egvec.target.model import Target
from egvec.tools.triton import counting


def say(line: str) -> None:
    print(f"egvec: {printable(line)}", file=sys.stderr, flush=True)


@dataclass
class Compilation:
    chip: str
    model: Target | None  # The one that the user has named.
    options: Options
    pool: Pool
    quiet: bool
    reports: list[FunctionReport]  # The hook's, to which this kernel's is added.
    unfinished: set[str]  # The hook's, to which this kernel's key is added if another search may improve it.
    is_alone: bool  # Whether no other hook is set, whose stages must run in this process.
    _stock: counting.Stages = field(default_factory=dict)
    _outputs: dict[str, counting.Output] = field(default_factory=dict)  # Of the trial that has won.

    def install(self, stages: dict[str, Any]) -> None:
        self._stock = dict(stages)
        self.pool.warm_up()  # While Triton makes the LLVM IR.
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
        try:
            target = self._target()
            self.unfinished.add(metadata["hash"])
            with without_collecting():
                return self._optimized(llir, target, metadata)
        except Exception as error:  # Whatever has gone wrong, the stock kernel still works.
            names = ", ".join(re.findall(r"(?m)^define [^@]*_kernel [^@]*@([^(]*)", str(llir))) or "a kernel"
            say(f"warning: {names} on {self.chip} stays as it is: {error}")
            return llir

    def _target(self) -> Target:
        """The chip that Triton builds for decides what is legal, whichever model the user has named."""
        if self.model:
            try:
                return on_chip(self.model, self.chip)
            except InputError as error:
                say(f"warning: {error}, so the chip's own model is used")
        return model_for(self.chip)

    def _optimized(self, llir: str, target: Target, metadata: dict[str, Any]) -> str:
        builds: dict[str, counting.TrialBuild] = {}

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
            services = Services(self.pool, count_later, partial(proved_in, self.pool))
            reports = optimize_files([file], target, self.options, services=services)[0].functions
        finally:
            failures = [f"a form was left out: {why}" for each in builds.values() if (why := each.count().failure)]
        result = str(file) if file.kept else llir
        self._outputs = builds[result].result[1] if result in builds else {}
        for warning in dict.fromkeys([*failures, *(error for report in reports for error in report.errors)]):
            say(f"warning: {reports[-1].name} on {self.chip}: {warning}")
        if not failures and all(report.is_complete for report in reports):
            self.unfinished.discard(metadata["hash"])
        for report in reports:
            self.reports.append(report)
            if not self.quiet:
                say(f"{report.name} on {self.chip}: {summary(report, optimized=True)}")
        return result
