"""Vectorizes the loops of a unit for a CPU that is not in the cache."""

from egvec.driver.job import Options, Services
from egvec.driver.records import FunctionReport
from egvec.driver.report import verdict_of
from egvec.driver.vectorize import Vectorization
from egvec.driver.workers.pool import Pool
from egvec.errors import ToolError
from egvec.frontend.llvm.function import LlvmFile
from egvec.frontend.llvm.setting import backend_of
from egvec.target.chips import named_target
from egvec.target.cpus import model_of
from egvec.toolchain.records import Compiled
from egvec.toolchain.tools import cause
from egvec.tools.cc.host import HostUnit
from egvec.tools.cc.steps import StepFailed
from egvec.tools.cc.units import Result
from egvec.tools.gains.describing import select
from egvec.tools.gains.log import Log
from egvec.tools.gains.names import demangled
from egvec.tools.gains.records import Gain
from egvec.tools.settings import Settings


def vectorized(unit: HostUnit, settings: Settings, pool: Pool, options: Options) -> tuple[Result, list[FunctionReport]]:
    def compile(text: str) -> Compiled:
        try:
            return Compiled(*unit.compiled(text))
        except StepFailed as error:
            raise ToolError(cause(str(error))) from None

    file = LlvmFile(unit.name, unit.text().encode())
    backend, services = backend_of(file.input), Services(pool, compile=compile)
    named = named_target(settings.target) if settings.target else None
    named = named if named and named.model.machine.backend == backend else None  # It may be for the build's GPU.
    functions = [each for each in file.functions if each.source.name in unit.promising]
    select(functions, settings.control)
    models = {each: own for each in functions for cpu in each.setting.cpus if (own := model_of(backend, cpu))}
    started = [Vectorization(each, named or model, options, services).prepare() for each, model in models.items()]
    reports, result = [each.rewrite().finish() for each in started], Result()
    for work, report in zip(started, reports):
        function, chip = work.function, work.target.model.machine.chip or unit.chip
        name = demangled(function.name)
        if not report.vectorized:
            outcome = f"its loop stays, as {work.reasons[0]}" if work.reasons else verdict_of(report)
            result.gains.append(Gain(name, function.name, chip, function.place_of(), outcome))
        for loop in report.vectorized:
            gain = Gain(name, function.name, chip, loop.place, gain=round(loop.gain, 3), rounds=loop.rounds)
            gain.instructions = [round(each.instructions * loop.rounds) for each in (loop.before, loop.after)]
            gain.code = [
                Log(pool.cache).add_code(f"_: # @{function.name}{text}.Lfunc_end".encode())
                for text in work.listings[loop.line]
            ]
            result.gains.append(gain)
        result.faults += [f"{name} on {chip}: {fault}" for fault in report.errors]
    if file.kept:
        module = file.with_changes(file.kept)
        result.text = "".join(each.text() for each in file.kept) + "".join(
            f"{line}\n" for line in module.new_declarations
        )
    return result, reports
