"""A Python process that runs tasks for this one. Native libraries may crash, or never return, and only cost the child.

It is a plain subprocess, not one of `multiprocessing`, which would run the caller's script again and which a Dask
worker may not start. Forking is no choice either: a forked child hangs in egglog.
"""

import atexit
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from tempfile import TemporaryFile
from typing import Any, TypeVar

T = TypeVar("T")
WATCH_SECONDS = 0.05
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "RAYON_NUM_THREADS"), "1")
# glibc would hand each large block back to the kernel, and z3 asks for one with every query.
_KEEP_MEMORY = dict.fromkeys(("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), str(32 << 20))


class Died(Exception):
    """The message says how: "by signal 9", or "with exit code 1"."""


class Child:
    """A subprocess that runs one task at a time, and ends when this process does."""

    def __init__(self) -> None:
        self._log = TemporaryFile()  # noqa: SIM115  # It lives as long as the child.
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        self.process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | _ONE_THREAD | _KEEP_MEMORY | {"PYTHONPATH": path},
            start_new_session=True,  # Ctrl-C goes to the parent alone, which then kills this.
        )
        self.printed = ""  # During the last task.
        self._parent = os.getpid()
        self._messenger = ThreadPoolExecutor(1)  # The pipes may block, and the watch must run even then.
        atexit.register(self.stop)

    @property
    def is_alive(self) -> bool:
        """Whether the child can take a task. False in a fork of the parent, which must leave the pipes alone."""
        return self._parent == os.getpid() and self.process.poll() is None

    def ask(self, task: Callable[[], T], watch: Callable[[], None] = lambda: None) -> T:
        """The task must be picklable. `watch` is called while it runs, and may raise to kill the child."""
        try:
            answer = self._messenger.submit(self._exchange, pickle.dumps(task))
            while not answer.done():
                watch()
                with suppress(TimeoutError):
                    answer.exception(WATCH_SECONDS)
            result, error = answer.result()
        except BaseException:  # Its answer would be taken for that of the next task.
            self.kill()
            raise
        if error:
            raise error
        return result

    def _exchange(self, task: bytes) -> Any:
        try:
            pickle.dump(task, self.process.stdin)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            self.process.kill()
            code = self.process.wait()
            raise Died(f"by signal {-code}" if code < 0 else f"with exit code {code}") from None
        finally:
            self._log.seek(0)
            self.printed = self._log.read().decode(errors="replace")
            self._log.seek(0)
            self._log.truncate()

    def stop(self) -> None:
        """Closes the child's input, so that it reaps its own children and exits. Kills it if that takes a second."""
        if self.is_alive:
            with suppress(OSError, subprocess.TimeoutExpired):
                self.process.stdin.close()
                self.process.wait(1)
            self.kill()

    def kill(self) -> None:
        atexit.unregister(self.stop)
        with suppress(OSError), self.process:  # Leaving it closes the pipes, and waits.
            self.process.kill()
        self._log.close()


def serve() -> None:
    """The child's side. It ends as soon as its input does, so it does not outlive a parent that was killed."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not get among the answers.
    tasks: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_receive, args=[tasks], daemon=True).start()
    while True:
        try:
            answer = pickle.dumps((pickle.loads(tasks.get())(), None))
        except Exception as error:
            answer = pickle.dumps((None, error))
        answers.write(answer)
        answers.flush()


def _receive(tasks: queue.SimpleQueue[bytes]) -> None:
    with suppress(EOFError, OSError, pickle.UnpicklingError), sys.stdin.buffer as pipe:
        while True:
            tasks.put(pickle.load(pipe))
    import psutil

    for child in psutil.Process().children():  # Only one that was waited for adds to the CPU time that `time` reports.
        with suppress(psutil.Error):
            child.kill()
            child.wait()
    os._exit(0)
