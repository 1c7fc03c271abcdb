"""The steps that a function goes through, in any language. Between their two stages, the workers are waited for."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

from egvec.analysis.islands import Island, survey
from egvec.driver.assuming import Assumed
from egvec.driver.cpu_attributes import state_cpu
from egvec.driver.fast_math import rewrites_for
from egvec.driver.job import Change, Counts, Job
from egvec.driver.measuring import count_later
from egvec.driver.pricing import frequencies_of, island_report, record_after, report_on
from egvec.driver.problem import Bound, Problem, Solution
from egvec.driver.records import IslandReport, record_measured
from egvec.driver.solve import prove_widening, solve
from egvec.driver.workers.sandbox import Crashed, Lost
from egvec.frontend.dialects.forms import Form
from egvec.frontend.function import Function, snippets
from egvec.frontend.setting import needs_pure_ops
from egvec.ir.arith import FENCE_INTRINSIC
from egvec.ir.dataflow import program_of
from egvec.ir.encoding import encode
from egvec.ir.kernel import LOWERED, Name
from egvec.ir.ops import crosses_threads
from egvec.ir.subnormals import has_subnormals
from egvec.ir.terms import walk
from egvec.passes.carry import repack
from egvec.passes.hoist import hoist
from egvec.passes.last_steps import raise_last_steps
from egvec.passes.reroute import reroute
from egvec.passes.splice import splice
from egvec.passes.straighten import straighten
from egvec.passes.widen import widen
from egvec.target.traffic import traffic_of

_UNPROVED = "the widening of its accesses could not be proved"


class Pass:
    name: ClassVar[str]  # For messages.
    optional: ClassVar[Change | None] = None  # What it makes, if the function can do without that.
    limited: ClassVar[bool] = True  # Whether the timeout and the memory cap are to stop it.

    def run(self, job: Job) -> None:
        raise NotImplementedError


class Read(Pass):
    name = "reading"

    def run(self, job: Job) -> None:
        job.kernel = job.function.read(job.target.warp_size)
        job.assumed = Assumed(job.function, job.kernel, job.options.assume)
        raise_last_steps(job.kernel)
        job.traffic = job.traffic_after = traffic_of(job.kernel, job.target)
        job.survey = survey(job.kernel, given=job.function.setting.poison)
        job.report = report_on(job.survey, job.target, job.options.predicts)
        job.loops = job.report.loops


class Restructure(Pass):
    """Gives the function the meaning that egvec is to keep: lanes in their assumed order, and no warp regions."""

    name = "distribution"

    def run(self, job: Job) -> None:
        job.reordered = job.record(job.assumed.reorder(job.kernel))
        if job.reordered:
            job.function.write(job.kernel)
        if not job.target.backend.simd:
            job.distributed = job.record(job.function.distribute(job.target, job.options.fast_math))
        if job.distributed:
            job.kernel = job.function.read(job.target.warp_size)
        if job.restructured or job.target.may_misread:
            job.resurvey()


class CountBefore(Pass):
    name = "measuring"

    def run(self, job: Job) -> None:
        islands, is_host = job.survey.islands, job.function.setting.on_host and not job.target.backend.simd
        is_measured = all(_is_measured(island, job) for island in islands) and not is_host
        if islands and (job.services.count or (is_measured and job.options.counts_whole and not _is_whole(job))):
            job.before = _counts(job)


class Straighten(Pass):
    name = "unrolling"
    optional = "unrolling"

    def run(self, job: Job) -> None:
        # Any other value would have a copy for each trip.
        names_only_arguments = all(named.value in job.kernel.arguments for _, named in job.assumed.named)
        if _may_reshape(job) and names_only_arguments and job.record(straighten(job.kernel)):
            job.changes.append("unrolling")
            job.reread()


class Widen(Pass):
    name = "widening"
    optional = "widening"

    def run(self, job: Job) -> None:
        assumed, most_bytes = {named.value for _, named in job.assumed.named}, job.target.model.machine.access_bytes
        if _may_reshape(job) and job.record(widen(job.kernel, most_bytes, apart=assumed)):
            job.changes.append("widening")
            before = job.kernel.source
            job.reread()
            job.widening_is_proved = prove_widening(job.services.pool, before, job.function, job.kernel.threads)


class Repack(Pass):
    name = "repacking"
    optional = "repacking"

    def run(self, job: Job) -> None:
        prove, lacks = job.services.prove, job.function.lacks
        if not job.has_foreign_loops and job.record(repack(job.survey, job.target, prove, lacks, job.name_of)):
            job.changes.append("repacking")
            job.resurvey()


class Search(Pass):
    """Hands the islands to the workers."""

    name = "reading"

    def run(self, job: Job) -> None:
        job.record(job.assumed.outlive(job.kernel, job.distributed or "repacking" in job.changes))
        if self._leave_foreign_islands(job) or job.restructured or job.target.may_misread:
            job.report.islands = [
                island_report(island, job.target, job.options.predicts) for island in job.survey.islands
            ]
        if job.target.may_misread:
            reasons = (name.partition(" ") for name in job.survey.unmodelled.keys() - job.report.unmodelled.keys())
            job.report.notes += sorted(f"left {name} as it is {why}" for name, _, why in reasons)
        if (flushed := job.target.legal.flushed) and any(
            has_subnormals(each.program.roots, flushed) for each in job.survey.islands
        ):
            job.report.notes.append("subnormals are flushed, so it gets no form that needs them")
        job.report.notes += job.assumed.hints(job.survey)
        bounds = job.assumed.bounds(job.survey)
        job.problems = [self._problem(island, *own, job) for island, own in zip(job.survey.islands, bounds)]
        job.solutions = [self._submit(*each, job) for each in zip(job.problems, job.survey.islands)]

    def _submit(self, problem: Problem, island: Island, job: Job) -> Callable[[], Solution]:
        """Where a form that is only plainer is of no use, most islands need no search."""
        may_skip = job.function.needs_gain and not job.options.listed
        shortcut = partial(problem.at_lower_bound, island.program) if may_skip else None
        return job.services.pool.submit_once(problem.key, partial(solve, problem), Solution, shortcut)

    def _leave_foreign_islands(self, job: Job) -> bool:
        """Whether there were any."""
        own = [island for island in job.survey.islands if not _is_foreign(island, job)]
        if len(own) == len(job.survey.islands):
            return False
        machines = (job.function.setting.other_machine(island.anchor, job.target) for island in job.survey.islands)
        machine, kind = next(filter(None, machines), "a GPU"), "CPU" if job.target.backend.simd else "GPU"
        job.survey.islands = own
        if job.function.setting.big_endian:
            job.report.skipped = "its layout is big-endian"
        elif own:
            job.report.notes.append(f"its code for {machine} stays as it is")
        else:
            job.report.skipped = f"it is code for {machine}, and {job.target.name} is the model of a {kind}"
        return True

    def _problem(self, island: Island, bounds: tuple[Bound, ...], cuts: list[Name], job: Job) -> Problem:
        options = job.options
        # A driver that need not round exactly takes these liberties unasked. The rewrites are proved with subnormals.
        is_exact = job.target.legal.exact_floats and not job.target.legal.flushed
        loosens = is_exact and rewrites_for(island.program, options.fast_math, options.rules)
        is_pure = needs_pure_ops(island.anchor)
        is_portable = (
            is_pure or island.dialect == "spirv" or not job.function.setting.is_modelled(island.anchor, job.target)
        )
        lacks = job.function.lacks | {FENCE_INTRINSIC} if is_pure else job.function.lacks
        # PTX is written just as it is priced, so only its whole function is counted.
        compilers = options.compilers if _is_measured(island, job) and island.dialect != "ptx" else ""
        target = job.target.for_llvm if island.dialect in LOWERED else job.target
        return Problem(
            encode(island.program),
            target.without_intrinsics() if is_portable else target,
            job.kernel.threads,
            job.function.language,
            text_of(island, job.function) if compilers or options.listed else "",
            island.dialect,
            frequencies=frequencies_of(island, job.target),
            lacks=tuple(sorted(lacks)),
            reassoc="reassoc" in options.fast_math,
            rules=options.rules,
            compilers=compilers,
            is_whole=bool(compilers) and _is_whole(job),
            # The conversions of a reshaping are there to be cancelled.
            cautious=options.cautious and not job.reshapings and not (island.dialect == "ptx" and job.before),
            hints=options.hints,
            flags=tuple(sorted(options.fast_math - {"reassoc"})) if loosens else (),
            bounds=bounds,
            cut=encode(program_of(island.ops, island.inputs, island.outputs, cuts)) if cuts else (),
        )


class Splice(Pass):
    """Waits for the workers, and puts what they have proved in the place of its island."""

    name = "splicing"
    limited = False

    def run(self, job: Job) -> None:
        forms = self._proved_forms(job)
        splice(
            job.kernel, [(job.survey.islands[number], forms[number]) for number in sorted(forms)], job.survey.left_out
        )
        job.changes += forms

    def _proved_forms(self, job: Job) -> dict[int, Form]:
        """By the island's number, the greatest gain first."""
        forms, gains = {}, {}
        for number, (island, report) in enumerate(zip(job.survey.islands, job.report.islands)):
            solution = self._solution(job.solutions[number], island, report, job)
            if solution and (best := solution.best) and best.form and number not in job.omitted:
                report.after, report.changed, report.legal = best.cost, True, best.legal
                report.relied_on = best.relied_on
                if solution.input.measured and best.measured:
                    record_measured(report, solution.input.measured.total, best.measured.total)
                job.legalized |= best.legal and not solution.input.legal
                forms[number], gains[number] = best.form, solution.input.score(job.target) - best.score(job.target)
        return {number: forms[number] for number in sorted(gains, key=lambda number: -gains[number])}

    def _solution(
        self, wait: Callable[[], Solution], island: Island, report: IslandReport, job: Job
    ) -> Solution | None:
        where = f" at line {report.line}" if report.line else ""
        notes = job.report.notes
        try:
            solution = wait()
        except Crashed as error:
            report.stop = "failed"
            job.report.errors.append(f"the search failed{where}, with {error}")
            return None
        except Lost as error:
            report.stop, report.lost = "cut short", str(error)
            return None
        report.stop, report.unproved, report.refuted = solution.stop, solution.unproved, solution.refuted
        if count := solution.input.measured:
            record_measured(report, count.total, count.total)
        if solution.unmeasured:
            fate = "were not measured" if solution.best else "stay, as they could not be measured"
            notes.append(f"the ops{where} {fate}: {solution.unmeasured}")
        if saved := solution.saving_by_reordering:
            notes.append(f"--fast-math=reassoc would save {saved} more instructions{where}")
        if saved := solution.saving_without_poison:
            names = ", ".join(job.name_of(island.inputs[number]) for number in sorted(island.program.maybe_poison))
            notes.append(f"{names} may be poison, which stands in the way of saving about {saved} instructions{where}")
        return solution


class Reroute(Pass):
    name = "rerouting"
    optional = "rerouting"

    def run(self, job: Job) -> None:
        if job.record(reroute(job.kernel, job.target)):
            job.changes.append("rerouting")


class Hoist(Pass):
    name = "hoisting"
    optional = "hoisting"

    def run(self, job: Job) -> None:
        if not job.has_foreign_loops and job.record(hoist(job.kernel, job.target, job.services.prove)):
            job.changes.append("hoisting")


class Write(Pass):
    """Prices the result, writes it, and hands it to the compilers."""

    name = "writing"

    def run(self, job: Job) -> None:
        if job.changed:
            if job.options.predicts:
                record_after(job.report, survey(job.kernel), job.target)
            job.traffic_after = traffic_of(job.kernel, job.target)
            job.function.write(job.kernel)
            state_cpu(job.function, job.target)
            job.invalid = job.function.verifier_error() or ("" if job.widening_is_proved() else _UNPROVED)
        if job.before and not job.invalid:
            job.after = _counts(job) if job.changes else job.before


PREPARE = (Read(), Restructure(), CountBefore(), Straighten(), Widen(), Repack(), Search())
REWRITE = (Splice(), Reroute(), Hoist(), Write())


def _may_reshape(job: Job) -> bool:
    """MLIR does not say enough of memory. A CPU's loops are reshaped by `vectorize.py`, and by LLVM after it."""
    if job.function.language == "mlir" or job.assumed.has_orders or not job.survey.islands:
        return False
    return not (job.function.setting.on_host or job.target.backend.simd)


def _is_foreign(island: Island, job: Job) -> bool:
    """A CPU has no warp."""
    is_for_warps = job.target.backend.simd and any(map(crosses_threads, walk(island.program.roots)))
    return bool(is_for_warps) or job.is_foreign(island.anchor)


def _is_measured(island: Island, job: Job) -> bool:
    """The compilers make code for a GPU in its usual waves. LLVM is not the back end of SPIR-V."""
    if island.dialect == "spirv" and job.target.backend.is_llvm:
        return False
    other_waves = job.kernel.threads != job.target.warp_size
    if other_waves and any(map(crosses_threads, walk(island.program.roots))):
        return False
    return (
        bool(job.options.compilers)
        and job.function.setting.is_modelled(island.anchor, job.target)
        and not _is_foreign(island, job)
    )


def _is_whole(job: Job) -> bool:
    """Whether the count of its one island is that of the function. LLVM IR is always counted as `llc` compiles it."""
    return job.survey.is_one_island and job.function.language == "mlir"


def _counts(job: Job) -> Counts:
    if job.services.count:
        return {"": job.services.count(job.function)}
    from egvec.toolchain.subjects import calling_kernels, subject_of

    subjects = {"": subject_of(job.function)} | calling_kernels(job.function)
    target, compilers, pool = job.target, job.options.compilers, job.services.pool
    return {name: count_later(subject, target, compilers, pool) for name, subject in subjects.items()}


def text_of(island: Island, function: Function) -> str:
    return snippets(function.language).text_of(island.ops, island.inputs, island.outputs) or ""
