"""The loops of a CPU's function. Each gets a vector loop before it, if that is proved and its back end makes it faster.

An outer loop is tried first, with the loops in it unrolled. One that does not gain is left to LLVM as it was.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self, TypeVar

from egvec.analysis.addresses import Addresses
from egvec.driver.cpu_attributes import with_chip, with_registers
from egvec.driver.job import Options, Services
from egvec.driver.packing import Packed, TripProblem, solve_trip
from egvec.driver.policy import vector_loop_gains
from egvec.driver.records import FunctionReport, VectorLoopReport
from egvec.driver.workers.cache import digest
from egvec.driver.workers.pool import OVERDUE
from egvec.driver.workers.sandbox import Crashed, Lost, guarded
from egvec.driver.workers.watchdog import limited
from egvec.errors import ToolError
from egvec.frontend.llvm import module as llvm
from egvec.frontend.llvm.function import LlvmFunction
from egvec.frontend.llvm.outline import outlined
from egvec.frontend.llvm.reader import cannot_read
from egvec.frontend.llvm.setting import attributes_of
from egvec.frontend.llvm.vector_loops import Written, with_vector_loop
from egvec.graphs import postorder
from egvec.ir.encoding import encode
from egvec.ir.loops import Loop
from egvec.ir.types import Type
from egvec.ir.vector_loop import Bytes, Source
from egvec.passes.vectorize.memory import Refused
from egvec.passes.vectorize.trip import Trip, trip_of
from egvec.target.model import Cost, Target
from egvec.toolchain.records import Compiled

T = TypeVar("T")
_COUNTED_ROUNDS = 1 << 13  # So many that LLVM keeps a loop, and a multiple of all that it would do at once.
_LEAST_CYCLES = 0.001  # Of a round, where LLVM folds the whole loop away.
_SCALAR_OP = 0.2  # About what one costs.
_UNWANTED = re.compile(r"\b(optnone|optsize|minsize|noimplicitfloat|sanitize_\w+)\b")
_OPTED_OUT = re.compile(r'vectorize\.(enable", i1 false|width", i32 1\b)|isvectorized|disable_nonforced')


def has_vector_islands(function: LlvmFunction) -> bool:
    """Whether it works on vectors already, and has no loop that does not."""
    has_vectors = any(each.type.startswith("<") for each in function.current.body)
    return has_vectors and not function.promising_loops


@dataclass
class _Attempt:
    trip: Trip
    packed: Callable[[], Packed]  # It waits for a worker.


class Vectorization:
    """One function: call `prepare`, `rewrite` and `finish` in turn."""

    def __init__(self, function: LlvmFunction, target: Target, options: Options, services: Services) -> None:
        self.function, self.target = function, function.setting.restrict(target)
        self.options, self.services = options, services
        self.report = FunctionReport(name=function.name, line=function.line, skipped=self._objection())
        self.listings: dict[int | None, list[str]] = {}  # By the line of a loop: its assembly, before and after.
        self.reasons: list[str] = []  # Why each loop that stays does.
        self._attempts: list[_Attempt] = []
        self._gains: list[tuple[Trip, Packed]] = []

    def _objection(self) -> str:
        function = self.function
        if unwanted := _UNWANTED.search(re.sub(r'"[^"]*"', "", attributes_of(function.source, function.file.input))):
            return f"it is {unwanted[0]}"
        if self.target.legal.max_lanes == 1:
            return "it is compiled for a CPU with neither AVX2 nor NEON"
        problem = function.excluded or cannot_read(function.source, function.file.input, may_invoke=True)
        return problem or ("its subnormals may be flushed" if self.target.legal.flushed else "")

    def _guarded(self, step: str, work: Callable[[], T]) -> T | None:
        try:
            if self.services.pool.is_overdue():
                raise Lost(OVERDUE)
            return guarded(work)
        except Crashed as why:
            self.report.errors.append(f"{step} failed, with {why}")
        except Lost as why:
            self.report.lost.append(f"{step} was given up, as {why}")
        return None

    def prepare(self) -> Self:
        if self.function.promising_loops and not self.report.skipped:
            self._guarded("reading", self._read)
        return self

    def _read(self) -> None:
        self._kernel = kernel = self.function.read(1)
        self._addresses = Addresses(kernel)
        self._attempts = list(self._started([loops[0] for loops in kernel.loops.values() if loops]))

    def _started(self, loops: Sequence[Loop]) -> Iterator[_Attempt]:
        """Those loops, or else the ones in them."""
        for loop in dict.fromkeys(loops):
            if self.function.promising_loops.isdisjoint(block.source for block in loop.body):
                continue
            try:
                with limited(self.services.pool.resources):
                    trip = self._trip_of(loop)
            except Refused as why:
                if not loop.inner:
                    self._leave(loop, str(why))
                yield from self._started(self._inside(loop))
                continue
            in_memory = frozenset(number for number, each in enumerate(trip.inputs) if isinstance(each, Bytes))
            most = _SCALAR_OP * trip.steps
            problem = TripProblem(encode(trip.program), self.target, trip.roles, in_memory, most, self.options.rules)
            yield _Attempt(trip, self.services.pool.submit_once(problem.key, partial(solve_trip, problem), Packed))

    def _leave(self, loop: Loop, why: str) -> None:
        place = self.function.place_of(loop.head) or f"line {loop.head.line}"
        self.reasons.append(why)
        self.report.notes.append(f"left the loop at {place}, as {why}")

    def _inside(self, loop: Loop) -> list[Loop]:
        return [inner for inner in loop.inner if self._kernel.loops[inner.first][-2] is loop]

    def _trip_of(self, loop: Loop) -> Trip:
        body, module, simd = self.function.current.body, self.function.file.input, self.target.backend.simd
        ends = (body[block.ops[-1].source.position].attachments.get("llvm.loop") for block in loop.body)
        if any(hints and _OPTED_OUT.search(module.metadata(hints)) for hints in ends) or module.names_blocks:
            raise Refused("it is not to be vectorized")
        assert simd
        bits = self.target.register_bits
        largest = max((each.table_bits(bits) for each in simd.lookups if self.target.has(each.name)), default=0)
        return trip_of(loop, self._addresses, bits, max(64, largest // 4))

    def rewrite(self) -> Self:
        while self._attempts:
            attempt = self._attempts.pop(0)
            if not self._guarded(
                f"the loop at line {attempt.trip.loop.loop.head.line}", partial(self._settle, attempt)
            ):
                inner = self._started(self._inside(attempt.trip.loop.loop))
                self._attempts += self._guarded("reading", partial(list, inner)) or []
        if self._gains and not self._guarded("writing", self._write):
            self.function.restore()
            self.report.vectorized.clear()
        return self

    def _settle(self, attempt: _Attempt) -> bool:
        """Whether the loop gains."""
        trip, packed, report = attempt.trip, attempt.packed(), self.report
        head, why = trip.loop.loop.head, "nothing better was found"
        if packed.is_refuted:
            raise Crashed(f"a vector form that was REFUTED, and not used: {packed.unproved}")
        if packed.unproved:
            report.verdict, why = "unproved", f"its vector form could not be proved: {packed.unproved}"
        elif packed.form:
            try:
                before, after = self._counted(trip, self._written(self.function.current, trip, packed))
            except ToolError as error:
                why = f"it could not be counted: {error}"
            else:
                if vector_loop_gains(after, before, self.target):
                    place, is_tested = self.function.place_of(head), trip.loop.is_safe.kind != "const"
                    report.vectorized.append(
                        VectorLoopReport(before, after, head.line, trip.loop.rounds, place, is_tested)
                    )
                    self._gains.append((trip, packed))
                    return True
                why = f"LLVM does about as well: {before.cycles:.3g} cycles a round, against {after.cycles:.3g}"
        self._leave(trip.loop.loop, why)
        return False

    def _written(self, function: llvm.Function, trip: Trip, packed: Packed) -> Written:
        def source(input: int, start: int, type: Type) -> Source:
            whole = trip.inputs[input]
            return whole._replace(offset=whole.offset + start, type=type) if isinstance(whole, Bytes) else whole

        assert packed.form
        written = with_vector_loop(function, trip.loop, packed.form, [source(*piece) for piece in packed.pieces])
        return written._replace(function=with_registers(written.function, self.function, self.target))

    def _counted(self, trip: Trip, written: Written) -> tuple[Cost, Cost]:
        """Of one round. A loop that runs a constant number of times is counted as it is."""
        plan, module = trip.loop, self.function.file.input
        trips = max(1, plan.trips.data) if plan.trips.kind == "const" else _COUNTED_ROUNDS // plan.rounds
        rounds, scratch = trips * plan.rounds, [name.source for name in trip.scratch]
        labels, reloaded = [block.source for block in plan.loop.body], [name.source for name in trip.reloaded]
        stock = with_chip(self.function.current, self.function, self.target)
        both = [
            outlined("egvec.before", stock, module, labels, plan.latch.source, rounds, scratch, reloaded),
            outlined("egvec.after", written.function, module, [written.label], written.label, trips),
        ]
        whole = replace(module, parts=(*module.parts, *(part for each in both for part in (each, "}\n"))))
        text = replace(whole.around(both), declarations=written.declarations).readable()
        costs = self._costs(llvm.without_debug_info(text), plan.loop.head.line)
        least = max(_LEAST_CYCLES, trip.in_turn * self.target.model.ops["carried"].cycles / plan.rounds)
        before, after = (
            Cost(round(each.instructions / rounds, 2), round(max(least, each.cycles / rounds), 3)) for each in costs
        )
        return before, after

    def _costs(self, text: str, line: int | None) -> list[Cost]:
        from egvec.toolchain import cpu, llvm

        simd, compile = self.target.backend.simd, self.services.compile
        assert simd
        task = partial(cpu.compiled, text, self.function.file.input.triple or simd.triple)
        code = (
            compile(text)
            if compile
            else self.services.pool.submit_once(digest("cpu", task.args, llvm.versions()), task, Compiled)()
        )
        before, after = cpu.count(code, ("egvec.before", "egvec.after"), self.target)
        if after.calls_libc:
            raise ToolError("LLVM makes a call of it, such as memcpy")
        self.listings[line] = [before.listing, after.listing]
        return [before.cost, after.cost]

    def _write(self) -> bool:
        function, order = self.function, postorder(self._kernel.body[0], lambda block: block.successors)
        for trip, packed in sorted(self._gains, key=lambda gain: order.index(gain[0].loop.loop.first)):
            function.current, declarations, _ = self._written(function.current, trip, packed)
            function.declarations += declarations
        if error := function.verifier_error():
            raise Crashed(error)
        return True

    def finish(self) -> FunctionReport:
        report = self.report
        if report.vectorized:
            self.function.keep()
            report.verdict = "proved"
        elif not report.is_complete:
            report.verdict = "unfinished"
        elif not report.skipped:
            report.skipped = "none of its loops gains" if report.notes else "it has no loop of a kind that may gain"
        return report
