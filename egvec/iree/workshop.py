"""A temporary folder and the compilers that run in it. None of either outlives the build, however that ends."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any, NamedTuple

from egvec.errors import ToolError

Command = list[str | Path]


class Finished(NamedTuple):
    status: int  # As a shell would give it.
    output: bytes
    errors: bytes

    def check(self, name: str) -> Finished:
        if self.status:
            cause = re.search(r"(?i)\b(?:error|fatal) *: *(.+)", self.errors.decode(errors="replace"))
            raise ToolError(f"{name} failed: {cause[1][:200]}" if cause else f"{name} ended with code {self.status}")
        return self


class Workshop:
    def __init__(self, folder: Path, timeout: float | None) -> None:
        self.folder, self.timeout = folder, timeout
        self._running: list[subprocess.Popen[bytes]] = []
        self._lock, self._closed = threading.Lock(), False

    def new_folder(self) -> Path:
        return Path(mkdtemp(dir=self.folder))

    def start(
        self, command: Command, environment: Mapping[str, str] | None = None, **streams: Any
    ) -> subprocess.Popen[bytes]:
        # What a killed tool leaves in its own temporary folder goes with ours.
        environment = {**os.environ, **(environment or {}), "TMPDIR": str(self.folder)}
        with self._lock:
            if self._closed:
                raise ToolError("the build was interrupted")
            self._running.append(subprocess.Popen(command, env=environment, **streams))
            return self._running[-1]

    @contextmanager
    def beside(self, command: Command, **options: Any) -> Iterator[list[Finished]]:
        """Runs the command while the block does. After the block, the list holds how it ended."""
        folder, ended = self.new_folder(), list[Finished]()
        with (folder / "out").open("wb") as output, (folder / "err").open("wb") as errors:
            process = self.start(command, stdout=output, stderr=errors, **options)
        yield ended
        ended.append(Finished(_status_of(process), (folder / "out").read_bytes(), (folder / "err").read_bytes()))

    def run(self, name: str, command: Command, environment: Mapping[str, str] | None = None) -> Finished:
        """Runs a tool on egvec's own files, to a successful end within the timeout."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = self.start(command, environment, **pipes)
        try:
            output, errors = process.communicate(timeout=self.timeout)
        except subprocess.TimeoutExpired:
            _kill_family(process)
            process.communicate()
            raise ToolError(f"{name} passed the timeout of {self.timeout:g} s") from None
        return Finished(_status_of(process), output, errors).check(name)

    def stop(self) -> None:
        """Ends every tool, with any that it has started."""
        with self._lock:
            self._closed = True
        for process in self._running:
            if process.poll() is None:
                _kill_family(process)


def _kill_family(process: subprocess.Popen[bytes]) -> None:
    import psutil

    try:
        for child in psutil.Process(process.pid).children(recursive=True):
            child.kill()
    except psutil.Error:  # It ended by itself.
        pass
    process.kill()
    process.wait()


def _status_of(process: subprocess.Popen[bytes]) -> int:
    status = process.wait()
    return status if status >= 0 else 128 - status


def iree_tool(name: str) -> str:
    """The program that lies beside the bindings, found without the time that importing them takes."""
    package = find_spec("iree")
    for folder in (package and package.submodule_search_locations) or ():
        if found := shutil.which(name, path=Path(folder, "compiler", "_mlir_libs")):
            return found
    raise ToolError(f"{name} is missing: install iree-base-compiler from PyPI")


@contextmanager
def workshop(timeout: float | None = None) -> Iterator[Workshop]:
    with TemporaryDirectory(prefix="egvec-") as folder:
        shop = Workshop(Path(folder), timeout)
        try:
            yield shop
        finally:
            shop.stop()
