"""A file of MLIR and its functions, as the driver sees them."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial

from iree.compiler import ir

from egvec.frontend.function import File, Function, Named
from egvec.frontend.mlir.distribute import distribute
from egvec.frontend.mlir.document import Chunk, Document, named_values
from egvec.frontend.mlir.editor import edit
from egvec.frontend.mlir.reader import KernelReader
from egvec.frontend.mlir.setting import settings_in
from egvec.frontend.mlir.tree import copy_of, name_of, subgroup_size, swap_bodies, values_of
from egvec.frontend.setting import Setting
from egvec.ir.kernel import Kernel, Outcome
from egvec.target.model import Target


class MlirFile(File):
    functions: list[MlirFunction]

    def __init__(self, document: Document) -> None:
        self.document, self.name, self.skipped, self.notes = document, document.name, document.skipped, document.notes
        self.functions = []
        firsts: dict[str, list[MlirFunction]] = {}  # Most dumps of a log repeat another.
        for chunk in document.chunks:
            if chunk.module is not None:
                settings = cache(partial(settings_in, chunk.module.operation))
                own = [MlirFunction(chunk, op, settings) for op in chunk.functions()]
                for function, twin in zip(own, firsts.setdefault(chunk.text, own)):
                    function.twin = None if twin is function else twin
                self.functions += own

    def __str__(self) -> str:
        return str(self.document)

    def __bytes__(self) -> bytes:
        return bytes(self.document)


class MlirFunction(Function):
    language = "mlir"
    twin: MlirFunction | None

    def __init__(self, chunk: Chunk, op: ir.Operation, settings: Callable[[], dict[ir.Operation, Setting]]) -> None:
        self.chunk, self.op, self.settings = chunk, op, settings
        self._module = chunk.module  # The op lives only as long as that does.
        self.name, self.line, self.lacks = name_of(op), chunk.file_line(op), chunk.lacks
        self._input: ir.Operation | None = None  # A copy, from before the first change.
        self._values: list[ir.Value] = []  # As they were then.
        self._discarded: list[ir.Operation] = []  # Earlier kernels still point into these.

    @property
    def setting(self) -> Setting:
        return self.settings()[self.op]

    def read(self, threads: int) -> Kernel:
        return KernelReader(subgroup_size(self.op) or threads).read(self.op, self.chunk.line)

    def named(self, kernel: Kernel) -> list[Named]:
        names = {name.source: name for name in kernel.names}
        found = named_values(self.chunk, self.op, self._values)
        return [Named(text, line, names[value]) for text, line, value in found if value in names]

    def write(self, kernel: Kernel) -> None:
        self._save()
        edit(kernel)

    def distribute(self, target: Target, fast_math: frozenset[str]) -> Outcome:
        if "warp_execute_on_lane_0" not in self.chunk.text:
            return Outcome()
        self._save()
        return distribute(self.op, target, fast_math)

    def _save(self) -> None:
        if self._input is None:
            self.settings()  # They are of the input.
            self._input, self._values = copy_of(self.op), values_of(self.op)

    def verifier_error(self) -> str:
        try:
            self.op.verify()
        except ir.MLIRError as error:
            return f"@{self.name}: the result is not valid MLIR, which is a bug in egvec: {error}"
        return ""

    def restore(self) -> None:
        if self._input is not None:
            swap_bodies(self.op, self._input)
            self._discarded.append(self._input)
            self._input, self._values = None, []
        self.chunk.edited.discard(self.op)

    def keep(self) -> None:
        self.chunk.edited.add(self.op)

    def follow_twin(self) -> int:
        assert self.twin
        self.chunk.reading, self.chunk.edited = self.twin.chunk.reading, self.twin.chunk.edited
        return self.chunk.line - self.twin.chunk.line

    def text(self) -> str:
        return self.chunk.text_of(self.op)
