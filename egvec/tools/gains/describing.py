"""From the driver's work on a function to its `Gain`, and the choice of the functions that it works on."""

from collections.abc import Sequence

from egvec.driver.measuring import Count
from egvec.driver.records import FunctionReport
from egvec.driver.report import verdict_of
from egvec.frontend.function import Function
from egvec.frontend.llvm.function import LlvmFunction
from egvec.frontend.ptx.function import PtxFunction
from egvec.target.model import Target
from egvec.tools.gains.advice import advice_on
from egvec.tools.gains.names import demangled
from egvec.tools.gains.records import Gain
from egvec.tools.gains.roofline import memory_share
from egvec.tools.settings import Control

Compilable = LlvmFunction | PtxFunction
NOT_SELECTED = "it was not selected"


def select(functions: Sequence[Compilable], control: Control) -> None:
    """A device function changes only if all the kernels that call it may."""
    for function in functions:
        kernels = [function] if function.is_kernel else function.calling_kernels or [function]
        if not all(control.selects([each.name, demangled(each.name)]) for each in kernels):
            function.excluded = NOT_SELECTED


def gain_of(
    function: Function, report: FunctionReport, counts: Sequence[Count], target: Target, chip: str, advises: bool
) -> Gain:
    """`counts` are those before and after, if it has changed. Advice is in the words of C++."""
    gain = Gain(demangled(function.name), function.name, chip, function.place_of())
    gain.outcome = "" if counts else verdict_of(report)
    advises &= not function.problem and (bool(counts) or report.is_complete)
    if not (counts or advises):
        return gain
    kernel = function.read(target.warp_size)
    advice = ((function.place_of(op), change) for op, change in advice_on(kernel, target)) if advises else ()
    gain.advice = list(map(list, dict.fromkeys(advice)))
    if not counts:
        return gain
    gain.gain, gain.registers = report.measured_gain or 1, [each.registers for each in counts]
    gain.instructions = list((report.measured_weighted or report.measured or {}).values())
    loops = [each.longest_loop for each in counts if each.longest_loop]
    if len(loops) == len(counts) and not report.measured_weighted:  # An unrolled loop does other work in a trip.
        gain.loop = [round(each.total.instructions) for each in loops]
    if target.model.device and function.is_kernel and (share := memory_share(kernel, counts[1], target)):
        gain.device, gain.memory_share = target.model.device.name, [round(share / gain.gain, 3), round(share, 3)]
    return gain
