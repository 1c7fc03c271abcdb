"""Optimizes a unit that is not in the cache."""

from dataclasses import replace
from functools import cache, partial
from typing import cast

from egvec.driver.inputs import options_for_a_compiler
from egvec.driver.job import Options, Services
from egvec.driver.optimize import optimize_files
from egvec.driver.records import FunctionReport
from egvec.driver.solve import proved_in
from egvec.driver.workers.pool import OVERDUE, Pool
from egvec.errors import ToolError
from egvec.frontend.llvm.function import LlvmFile
from egvec.frontend.ptx.function import PtxFile
from egvec.process import take_over
from egvec.target.chips import model_for, named_target, on_chip
from egvec.tools.cc.counting import Batches
from egvec.tools.cc.host import HostUnit
from egvec.tools.cc.host_loops import vectorized
from egvec.tools.cc.units import DeviceUnit, Result, Unit
from egvec.tools.gains.describing import gain_of, select
from egvec.tools.gains.log import Log
from egvec.tools.gains.names import demangled
from egvec.tools.settings import Settings


@cache
def _services(settings: Settings) -> tuple[Pool, Options]:
    take_over()
    options = options_for_a_compiler(settings.fast_math, settings.rules)
    return Pool(settings.resources, shares_cores=True), replace(options, counts_unchanged=False, predicts=False)


def optimized(unit: Unit, settings: Settings, deadline: float) -> Result:
    pool, options = _services(settings)
    pool.deadline = deadline
    try:
        if isinstance(unit, HostUnit):
            result, reports = vectorized(unit, settings, pool, options)
        else:
            result, reports = _for_gpu(cast(DeviceUnit, unit), settings, pool, options)
    except BaseException:
        pool.close()
        raise
    result.limits = [limit for report in reports for limit in _limits(report)]
    if result.faults and not result.text:
        raise ToolError(result.faults[0])
    return result


def _for_gpu(unit: DeviceUnit, settings: Settings, pool: Pool, options: Options) -> tuple[Result, list[FunctionReport]]:
    data = unit.text().encode()
    file = PtxFile(unit.name, data, unit.constants) if unit.name.endswith(".ptx") else LlvmFile(unit.name, data)
    if not file.functions:
        return Result(), []
    named = named_target(settings.target) if settings.target else None
    target = on_chip(named, unit.chip) if named and not named.backend.simd else model_for(unit.chip)
    select(file.functions, settings.control)
    with Batches(unit, file, target) as batches:
        services = Services(pool, batches.count, partial(proved_in, pool))
        [found] = optimize_files([file], target, options, services=services)
    result, keep = Result(str(file) if file.kept else ""), cache(Log(pool.cache).add_code)
    for function, report in zip(file.functions, found.functions):
        forms = batches.pair_of(function) if function in file.kept else []
        result.gains.append(
            gain := gain_of(function, report, [each.count.result() for each in forms], target, unit.chip, advises=True)
        )
        gain.code = [keep(each.code) for each in forms]
        refused = [f"a form could not be counted: {why}"] if (why := batches.failure_of(function)) else []
        result.faults += [f"{gain.name} on {unit.chip}: {fault}" for fault in (*report.errors, *refused)]
    return result, found.functions


def _limits(report: FunctionReport) -> list[str]:
    reasons = [*report.lost, *(island.lost for island in report.islands if island.lost)]
    return [f"{demangled(report.name)} is not finished: {OVERDUE if OVERDUE in why else why}" for why in reasons[:1]]
