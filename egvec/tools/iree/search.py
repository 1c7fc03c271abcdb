"""Hands kernels to egvec's driver. A build that finds them all in the cache never imports this."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict

from egvec.driver.job import Options, Services
from egvec.driver.optimize import Progress, optimize_files
from egvec.driver.records import FileReport, FunctionReport
from egvec.driver.report import caveats
from egvec.driver.workers.pool import Pool
from egvec.errors import InputError
from egvec.frontend.mlir.document import Document, parse_document
from egvec.frontend.mlir.function import MlirFile
from egvec.target.model import Target
from egvec.tools.iree.edits import hiding, sink_extensions
from egvec.tools.iree.kernels import CPU, Case
from egvec.tools.iree.report import DispatchOutcome
from egvec.tools.iree.targets import warp_size


def search(cases: Sequence[Case], target: Target, options: Options, progress: Progress, pool: Pool) -> None:
    """Gives each outcome egvec's form of the kernel, or the reason for there being none."""
    parsed: list[tuple[DispatchOutcome, Document]] = []
    with ExitStack() as hidden:
        for kernel, outcome, _ in cases:
            try:
                document = parse_document(kernel.variant.executable, kernel.source)
            except InputError as error:
                outcome.give_up("skipped", f"egvec cannot read it: {error}")
                continue
            parsed.append((outcome, document))
            if kernel.backend == CPU:
                sink_extensions(document)
            hidden.enter_context(hiding(document, not warp_size(kernel), float_sums=kernel.backend == CPU))
        reports = optimize_files(
            [MlirFile(document) for _, document in parsed], target, options, progress, Services(pool)
        )
    for (outcome, document), report in zip(parsed, reports):
        _record(outcome, document, report, target)


def _gains(function: FunctionReport, target: Target) -> bool:
    if counts := [each.measured_cycles for each in function.islands if each.changed and each.measured_cycles]:
        return any(each["after"] < each["before"] for each in counts)
    return target.score(function.weighted.after) < target.score(function.weighted.before)


def _record(outcome: DispatchOutcome, document: Document, report: FileReport, target: Target) -> None:
    remarks = (line for function in report.functions for line in caveats(function))
    outcome.report.remarks = list(dict.fromkeys(remarks))
    outcome.report.search = asdict(report)
    outcome.repeats = all(function.is_complete for function in report.functions)
    # A form that is only plainer is of no use here, where no one reads it.
    if any(_gains(each, target) for each in report.functions):
        outcome.source = str(document)
    elif not outcome.repeats:
        outcome.give_up("unchanged", "the search did not finish")
    else:
        unproved = any(function.verdict == "unproved" for function in report.functions)
        outcome.give_up("unchanged", "a better form could not be proved" if unproved else "nothing better found")
