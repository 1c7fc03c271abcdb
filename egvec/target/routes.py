"""The exchanges that give zero where their source is inactive, and the thread that each thread reads in them.

Two such exchanges with the same sources are equal, whichever threads are active. A source may be computed from the
thread's number, as HIP's `__shfl_xor` does, so that arithmetic is run for every thread.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from egvec.ir.dataflow import inputs_of, program_of, type_of
from egvec.ir.evaluate import Samples, run
from egvec.ir.kernel import Name, Operation
from egvec.ir.warp import Source
from egvec.target.isa import Backend


class Route(NamedTuple):
    sent: Name
    sources: tuple[Source, ...]  # One for each thread.


def routes_in(ops: Iterable[Operation], backend: Backend, threads: int) -> dict[Operation, Route]:
    values, found = _ThreadValues(backend, threads), {}
    for op in ops:
        if (exchange := backend.zeroing_exchanges.get(op.title)) is None:
            values.learn(op)
        elif rows := values.of([op.operands[number] for number in exchange.controls]):
            sources = tuple(exchange.source(thread, *row) for thread, row in enumerate(rows))
            if all(source is not None and source < threads for source in sources):
                found[op] = Route(op.operands[exchange.sent], sources)
    return found


class _ThreadValues:
    """The integers that follow from the thread's number alone, and are never poison."""

    def __init__(self, backend: Backend, threads: int) -> None:
        self.backend, self.threads = backend, threads
        self.known: dict[Name, list[int]] = {}

    def of(self, names: list[Name]) -> list[tuple[int, ...]] | None:
        """Their values in each thread, if all are known."""
        columns = list(map(self._column, names))
        return list(zip(*columns)) if all(columns) else None

    def _column(self, name: Name) -> list[int]:
        if name.literal and name.literal.term.kind == "const":
            return [name.literal.term.data] * self.threads
        return self.known.get(name, [])

    def learn(self, op: Operation) -> None:
        counter = self.backend.thread_counters.get(op.title)
        if not (counter or any(name in self.known for name in op.operands)) or not (rows := self.of(op.operands)):
            return
        if counter:
            self.known[op.results[0]] = [counter(thread, *row) for thread, row in enumerate(rows)]
        elif op.name == "llvm.freeze":
            self.known[op.results[0]] = self.known[op.operands[0]]
        elif op.meaning and _is_plain(op):
            inputs, [result] = inputs_of([op]), op.results
            lanes = (np.array(self.known[name], np.uint64)[:, None] for name in inputs)
            columns = [Samples.of_lanes(own, type_of(name).bits) for own, name in zip(lanes, inputs)]
            [samples], trapped = run(program_of([op], inputs, [result]), columns, self.threads)
            if not (trapped.any() or samples.poison.any()):
                self.known[result] = samples.lanes(type_of(result).bits)[:, 0].tolist()


def _is_plain(op: Operation) -> bool:
    """Whether it makes one integer, and is no intrinsic, whose result may be unspecified."""
    [type, *others] = map(type_of, op.results)
    is_call = op.name in ("llvm.call_intrinsic", "llvm.inline_asm")
    return not (others or is_call or type.shape or type.element.is_float)
