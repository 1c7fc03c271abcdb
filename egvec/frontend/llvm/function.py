"""A file of LLVM IR and its functions, as the driver sees them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from egvec.errors import InputError
from egvec.frontend.function import File, Function, Named
from egvec.frontend.llvm import module as llvm
from egvec.frontend.llvm.editor import edited
from egvec.frontend.llvm.parsing import MAGICS, as_bitcode, is_valid, read_module
from egvec.frontend.llvm.places import place_of
from egvec.frontend.llvm.prospects import promising_loops
from egvec.frontend.llvm.reader import KernelReader, cannot_read
from egvec.frontend.llvm.setting import backend_of, chip_of, setting_of
from egvec.frontend.setting import Setting
from egvec.ir.kernel import Kernel, Operation
from egvec.target.cpus import model_of
from egvec.target.model import Target


class LlvmFile(File):
    functions: list[LlvmFunction]

    def __init__(self, name: str, data: bytes) -> None:
        self.name, self._data = name, data
        self.input = self.module = read_module(name, data)  # `module` has the changes of the rounds so far.
        self.kept: dict[LlvmFunction, None] = {}  # An ordered set.
        self.functions = [LlvmFunction(self, function) for function in self.input.functions]
        self.notes, self.chip = self.input.notes, chip_of(self.input)

    @property
    def cpus(self) -> list[Target]:
        """The models of the CPUs that its functions are compiled for."""
        named = (cpu for function in self.functions for cpu in function.setting.cpus)
        return [model for cpu in dict.fromkeys(named) if (model := model_of(backend_of(self.input), cpu))]

    def check_target(self, target: Target) -> None:
        if self.input.is_big_endian:
            raise InputError(f"{self.name}: its layout is big-endian, and egvec rewrites only little-endian code")
        if backend_of(self.input) not in ("", target.model.machine.backend) and not target.portable:
            advice = "name another target, or give --portable"
            raise InputError(f"{self.name}: it is for {self.input.triple}, and {target.name} is not; {advice}")

    def rounds(self) -> Iterator[Sequence[Function]]:
        """A function comes after those that it calls, as the back end may inline them."""
        callers = {each: {user.name for user in self.input.users.get(each.source.name, ())} for each in self.functions}
        while callers:
            waiting = set().union(*callers.values())
            ready = [each for each in callers if each.source.name not in waiting] or list(callers)
            yield ready
            self.module = self.with_changes(self.kept)
            for each in ready:
                del callers[each]

    def with_changes(self, functions: Collection[LlvmFunction], around: Collection[LlvmFunction] = ()) -> llvm.Module:
        """Given `around`, it has only what those functions need."""
        module = self.input.around([each.source for each in around]) if around else self.input
        changed = {each.source.name: each.current for each in functions}
        declarations = (line for each in functions for line in each.declarations)
        return module.with_functions(changed, declarations) if functions else module

    def __str__(self) -> str:
        return str(self.with_changes(self.kept))

    def __bytes__(self) -> bytes:
        if not self._data.startswith(MAGICS):
            return str(self).encode()
        return as_bitcode(str(self)) if self.kept else self._data


class LlvmFunction(Function):
    language = "llvm"
    needs_gain = True

    def __init__(self, file: LlvmFile, source: llvm.Function) -> None:
        self.file, self.source, self.current = file, source, source
        self.name, self.line, self.unreadable = source.name.strip('"'), source.line, cannot_read(source, file.input)
        self.declarations: tuple[str, ...] = ()
        self.is_kernel = source.is_kernel

    @cached_property
    def setting(self) -> Setting:
        return setting_of(self.source, self.file.input)

    @cached_property
    def promising_loops(self) -> set[str]:
        """The labels of the blocks of those that may gain on a CPU."""
        return promising_loops(str(self.source))

    def read(self, threads: int) -> Kernel:
        return KernelReader(self.current, self.file.input).read(threads)

    def named(self, kernel: Kernel) -> list[Named]:
        lines = {each.name: self.source.line for each in self.source.parameters}
        lines |= {each.name: each.line for each in self.source.body}
        return [
            Named(name.text[1:], lines[name.text], name) for name in kernel.names if name.text and name.text in lines
        ]

    def write(self, kernel: Kernel) -> None:
        self.current, declarations = edited(kernel)
        self.declarations += declarations

    def alone(self, caller: LlvmFunction | None = None) -> llvm.Module:
        """A module with only what it needs, or what that caller does, so that no time grows with the file."""
        around = self.file.module.around([(caller or self).source])
        return around.with_functions({self.source.name: self.current}, self.declarations)

    @cached_property
    def calling_kernels(self) -> list[LlvmFunction]:
        names = {each.name for each in self.file.input.callers(self.source) if each.is_kernel}
        return [each for each in self.file.functions if each.source.name in names] if names else []

    def place_of(self, op: Operation | None = None) -> str:
        own = re.search(r"!dbg (!\d+)", self.source.head)
        node = self.current.body[op.source.position].attachments.get("dbg") if op and op.source else own and own[1]
        return place_of(node, own[1], self.file.input) if node and own else ""

    def verifier_error(self) -> str:
        """A module of its own is quicker to check, but a global may need more of another function than a stub."""
        is_accepted = is_valid(self.alone()) or is_valid(self.file.with_changes([self]))
        return "" if is_accepted else f"@{self.name}: LLVM's verifier rejects the result"

    def restore(self) -> None:
        self.current, self.declarations = self.source, ()
        self.file.kept.pop(self, None)

    def keep(self) -> None:
        self.file.kept[self] = None

    def text(self) -> str:
        return f"{self.current}}}\n"
