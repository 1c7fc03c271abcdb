"""Machine code and guarded memory in this process, which must be a child that may crash."""

import ctypes
import mmap
import os
import re
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from llvmlite import binding

from egvec.errors import ToolError
from egvec.ir.numbers import Array
from egvec.toolchain import codegen, tools
from egvec.tools.timing.jobs import HARNESS, SLOT

CAPACITY = 256 << 20  # Of a buffer.
LEAD = 4096  # Bytes before a pointer, for a function that looks back.
_GUARD = 1 << 30  # A large stride would jump over a single page.


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Past it, SIGALRM ends the process, even in native code."""
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def fate(task: Callable[[], object], seconds: float) -> int:
    """Runs it in a fork. Gives 0 if it returns, and else the signal that ended it, or -1 if it exited."""
    if not (process := os.fork()):
        try:
            with deadline(seconds):
                task()
            os.kill(os.getpid(), signal.SIGUSR1)  # No exit code would tell this from the function's own `exit`.
        finally:
            os._exit(1)
    status = os.waitpid(process, 0)[1]
    ended_by = os.WTERMSIG(status) if os.WIFSIGNALED(status) else -1
    return 0 if ended_by == signal.SIGUSR1 else ended_by


class Compiled:
    """A function with its harness, as `clang -O3` would build it."""

    def __init__(self, text: str, chip: str) -> None:
        with deadline(tools.TIMEOUT_SECONDS):
            optimized = codegen.for_cpu(text, triple := binding.get_process_triple(), chip).optimized
            machine = binding.Target.from_triple(triple).create_target_machine(
                chip, opt=3, reloc="pic", codemodel="small"
            )
            self._engine = binding.create_mcjit_compiler(binding.parse_assembly(optimized), machine)
            declared = re.findall(r'(?m)^(?:declare [^@]*@(?!llvm\.)|@(?=\S+ = external ))"?([^ ("]+)', optimized)
            if missing := [name for name in declared if not binding.address_of_symbol(name)]:
                raise ToolError(f"it uses @{missing[0]}, which its file does not define")
            self._engine.finalize_object()
        signature = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64)
        self._harness = signature(self._engine.get_function_address(HARNESS))
        self.result = np.zeros(SLOT, np.uint8)

    def bound(self, arguments: Sequence[Array]) -> Callable[[int], None]:
        """What calls it a number of times. Each argument is bytes, which for a pointer are its address and its step."""
        slots = np.zeros((len(arguments), SLOT), np.uint8)
        for slot, argument in zip(slots, arguments):
            slot[: len(argument)] = argument
        given, result = slots.ctypes.data_as(ctypes.c_void_p), self.result.ctypes.data
        return lambda calls: self._harness(given, result, calls)


def pointer(address: int, step: int = 0) -> Array:
    return np.array([address, step], np.uint64).view(np.uint8)


class Guarded:
    """Memory that ends at pages which cannot be accessed."""

    def __init__(self) -> None:
        size = CAPACITY + -(-LEAD // mmap.PAGESIZE) * mmap.PAGESIZE
        whole = np.frombuffer(mmap.mmap(-1, size + _GUARD, flags=mmap.MAP_PRIVATE), np.uint8)
        if ctypes.CDLL(None).mprotect(ctypes.c_void_p(whole.ctypes.data + size), ctypes.c_size_t(_GUARD), 0):
            raise ToolError("the system would not protect the pages after a buffer")
        self._bytes = whole[:size]

    def filled(self, contents: Array, size: int) -> Array:
        """Its last `size` bytes, with the lead before them."""
        view = self._bytes[-(LEAD + size) :]
        view[:] = np.resize(contents[: len(view)], len(view))
        return view
