"""Tuning for a process that is egvec's alone: the command, or a worker. A program that imports egvec keeps its own."""

import atexit
import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

is_own = False
_was_interrupted = False
_AFTER_DESTRUCTOR_SECONDS = 0.01


def take_over() -> None:
    global is_own
    is_own = True
    # A search makes millions of small objects and few cycles, so the usual rate of collection is mostly wasted.
    gc.set_threshold(200_000, 10)
    atexit.register(gc.freeze)  # Nor need anything be collected on the way out.


@contextmanager
def without_collecting() -> Iterator[None]:
    """For a burst of work in a user's process. Each collection would go through all that process's objects."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def interruptible() -> Iterator[None]:
    """`kill` tidies up as Ctrl-C does, and neither is lost, though libraries drop or wrap the exception."""
    global _was_interrupted
    _was_interrupted = False
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGTERM, signal.SIGINT):
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, _interrupt)
        sys.unraisablehook = _interrupt_again
    try:
        yield
    finally:
        raise_if_interrupted()


def raise_if_interrupted() -> None:
    """Raises a pending interrupt again. Call it after catching `Exception`, as ctypes turns an interrupt into one."""
    if _was_interrupted:
        raise KeyboardInterrupt


def _interrupt(*_: object) -> None:
    global _was_interrupted
    _was_interrupted = True
    raise KeyboardInterrupt


def _interrupt_again(lost: Any) -> None:
    """Python drops an exception that is raised in a destructor, and the native libraries have many."""
    if issubclass(lost.exc_type, KeyboardInterrupt):
        threading.Timer(_AFTER_DESTRUCTOR_SECONDS, os.kill, [os.getpid(), signal.SIGTERM]).start()
    else:
        sys.__unraisablehook__(lost)
