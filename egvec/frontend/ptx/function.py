"""A file of PTX and its functions, as the driver sees them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from egvec.errors import InputError
from egvec.frontend.function import File, Function, Named
from egvec.frontend.ptx import module as ptx
from egvec.frontend.ptx.editor import edited
from egvec.frontend.ptx.flow import Flow, Malformed
from egvec.frontend.ptx.places import place_of
from egvec.frontend.ptx.reader import KernelReader, cannot_read
from egvec.frontend.setting import Setting
from egvec.ir.kernel import Kernel, Operation
from egvec.target.model import Target


class PtxFile(File):
    functions: list[PtxFunction]

    def __init__(self, name: str, data: bytes, constants: frozenset[str] = frozenset()) -> None:
        """`constants` are the variables that the source has declared `const`."""
        self.name, self.input = name, replace(ptx.read_module(name, data), constants=constants)
        self.kept: dict[PtxFunction, None] = {}  # An ordered set.
        self.chip = self.input.chip
        try:
            self.functions = [PtxFunction(self, function) for function in self.input.functions]
        except Malformed as error:
            raise InputError("{}:{}: not valid PTX: {}".format(name, *error.args)) from None

    def check_target(self, target: Target) -> None:
        if target.model.machine.backend != "nvptx":
            raise InputError(f"{self.name}: it is PTX, and {target.name} is no NVIDIA chip; name another target")

    def callers_of(self, function: PtxFunction) -> list[PtxFunction]:
        return [each for each in self.functions if each is not function and function.name in each.callees]

    def with_changes(self, functions: Collection[PtxFunction], around: Collection[PtxFunction] = ()) -> ptx.Module:
        """Given `around`, it has only what those functions need."""
        module = self.input.around([each.source for each in around]) if around else self.input
        return module.with_functions({each.name: each.current for each in functions})

    def __str__(self) -> str:
        return str(self.with_changes(self.kept))

    def __bytes__(self) -> bytes:
        return str(self).encode()


class PtxFunction(Function):
    language = "ptx"
    needs_gain = True

    def __init__(self, file: PtxFile, source: ptx.Function) -> None:
        self.file, self.source, self.current = file, source, source
        self.name, self.line, self.is_kernel = source.name, source.line, source.is_kernel
        self._flow = self._first_flow = Flow(source)
        self.unreadable = cannot_read(source, self._flow, file.input)

    @cached_property
    def callees(self) -> set[str]:
        return self.file.input.callees(self.source)

    @cached_property
    def calling_kernels(self) -> list[PtxFunction]:
        return [] if self.is_kernel else [each for each in self.file.callers_of(self) if each.is_kernel]

    @property
    def setting(self) -> Setting:
        """Each instruction says for itself whether it flushes subnormals."""
        return Setting(backends=frozenset({"nvptx"}), chips=frozenset({self.file.chip}))

    def read(self, threads: int) -> Kernel:
        return KernelReader(self.current, self._flow, self.file.input, threads).read()

    def named(self, kernel: Kernel) -> list[Named]:
        """The registers that are written once."""
        times = Counter(name.text for name in kernel.names)
        own = (name for name in kernel.names if name.source and times[name.text] == 1)
        return [Named(name.text.lstrip("%"), (name.definer and name.definer.line) or 0, name) for name in own]

    def write(self, kernel: Kernel) -> None:
        self.current = edited(kernel, self._flow)
        self._flow = Flow(self.current)

    def alone(self, caller: PtxFunction | None = None) -> ptx.Module:
        """A module with only what it needs, or what that caller does."""
        return self.file.with_changes([*self.file.kept, self], [caller or self])

    def place_of(self, op: Operation | None = None) -> str:
        return place_of(self.current, op.source.position if op and op.source else None, self.file.input)

    def verifier_error(self) -> str:
        """What was written has been parsed again, and ptxas checks the rest as it counts."""
        return ""

    def restore(self) -> None:
        self.current, self._flow = self.source, self._first_flow
        self.file.kept.pop(self, None)

    def keep(self) -> None:
        self.file.kept[self] = None

    def text(self) -> str:
        return f"{self.current}\n"
