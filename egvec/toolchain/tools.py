"""Finding and running the compilers that are programs."""

from __future__ import annotations

import os
import re
import shutil
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from subprocess import PIPE, Popen, TimeoutExpired
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any, NamedTuple

from egvec.errors import ToolError

LLVM_MAJOR = 22
TIMEOUT_SECONDS = 120.0

_NVIDIA_PACKAGES = {"ptxas": "nvidia-cuda-nvcc", "nvdisasm": "nvidia-cuda-nvdisasm"}

Command = list[str | Path]


@cache
def find(tool: str) -> str:
    """The path of a tool, or an error that names the package with it."""
    if tool in _NVIDIA_PACKAGES:
        if path := _in_package(tool) or shutil.which(tool):
            return path
        raise ToolError(f"{tool} is missing: install egvec's `nvidia` extra, which has {_NVIDIA_PACKAGES[tool]}")
    if path := shutil.which(f"{tool}-{LLVM_MAJOR}"):
        return path
    if path := shutil.which(tool):
        stated = re.search(r"LLVM version (\d+)", execute(tool, [path, "--version"]).output.decode(errors="replace"))
        if stated and int(stated[1]) >= LLVM_MAJOR:
            return path
    package = f"mlir-{LLVM_MAJOR}-tools" if tool.startswith("mlir") else f"llvm-{LLVM_MAJOR}"
    raise ToolError(f"{tool} {LLVM_MAJOR} or later is missing: install Debian's {package}")


def iree_tool(name: str) -> str:
    """The program that lies beside the bindings, found without the time that importing them takes."""
    package = find_spec("iree")
    for folder in (package and package.submodule_search_locations) or ():
        if found := shutil.which(name, path=Path(folder, "compiler", "_mlir_libs")):
            return found
    raise ToolError(f"{name} is missing: install iree-base-compiler from PyPI")


def version(tool: str) -> str:
    """Tells the tool from another without running it: by its package's version, or else by its file."""
    path = find(tool)
    return package_version(_NVIDIA_PACKAGES[tool]) if path == _in_package(tool) else file_version(Path(path))


def file_version(path: Path) -> str:
    return f"at {path.resolve()} of time {path.stat().st_mtime:.0f}"


@cache
def package_version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        raise ToolError(f"{package} is missing: install it from PyPI") from None


@cache
def _in_package(tool: str) -> str | None:
    try:
        files = metadata.files(_NVIDIA_PACKAGES[tool]) or []
    except (KeyError, metadata.PackageNotFoundError):
        return None
    folders = (Path(file.locate()).parent for file in files if file.stem == tool and file.parent.name == "bin")
    return next((shutil.which(tool, path=folder) for folder in folders), None)


def run(tool: str, *arguments: str, text: str = "") -> str:
    """What the tool prints, given `text` as its input."""
    return execute(tool, [find(tool), *arguments], text=text).output.decode(errors="replace")


def execute(name: str, command: Command, environment: Mapping[str, str] | None = None, text: str = "") -> Finished:
    """`ToolRunner.run`, for one command."""
    with tool_runner(TIMEOUT_SECONDS) as runner:
        return runner.run(name, command, environment, text)


def cause(diagnostics: str) -> str:
    """The line that says what went wrong, less its place in a generated file that the user never sees."""
    found = re.search(r"(?i)(?:\b(?:error|fatal)\s*: *|(?=Assertion `))(.+)", diagnostics)
    return (found[1] if found else diagnostics.strip().partition("\n")[0])[:400] or "no message"


class Finished(NamedTuple):
    status: int  # As a shell would give it.
    output: bytes
    errors: bytes

    def check(self, name: str) -> Finished:
        if self.status and not self.errors.strip():
            raise ToolError(f"{name} ended with code {self.status}")
        if self.status:
            raise ToolError(f"{name} failed: {cause(self.errors.decode(errors='replace'))}")
        return self


class ToolRunner:
    """A temporary folder and the tools that run in it. None of either outlives it, however that ends."""

    def __init__(self, folder: Path, timeout: float | None) -> None:
        self.folder, self.timeout = folder, timeout
        self._running: list[Popen[bytes]] = []
        self._lock, self._closed = threading.Lock(), False

    def new_folder(self) -> Path:
        return Path(mkdtemp(dir=self.folder))

    def _start(self, command: Command, environment: Mapping[str, str] | None = None, **streams: Any) -> Popen[bytes]:
        # What a killed tool leaves in its own temporary folder goes with ours.
        environment = {**os.environ, **(environment or {}), "TMPDIR": str(self.folder)}
        with self._lock:
            if self._closed:
                raise ToolError("the build was interrupted")
            self._running.append(Popen(command, env=environment, **streams))
            return self._running[-1]

    @contextmanager
    def beside(self, command: Command, **options: Any) -> Iterator[list[Finished]]:
        """Runs the command while the block does. After the block, the list holds how it ended."""
        folder, ended = self.new_folder(), list[Finished]()
        with (folder / "out").open("wb") as output, (folder / "err").open("wb") as errors:
            process = self._start(command, stdout=output, stderr=errors, **options)
        yield ended
        ended.append(Finished(_status_of(process), (folder / "out").read_bytes(), (folder / "err").read_bytes()))

    def run(
        self, name: str, command: Command, environment: Mapping[str, str] | None = None, text: str = ""
    ) -> Finished:
        """Runs a tool on egvec's own files, to a successful end within the timeout."""
        return self.finish(name, command, environment, text).check(name)

    def finish(
        self, name: str, command: Command, environment: Mapping[str, str] | None = None, text: str = ""
    ) -> Finished:
        """As `run`, where the tool may fail."""
        try:
            process = self._start(command, environment, stdin=PIPE, stdout=PIPE, stderr=PIPE)
            output, errors = process.communicate(text.encode(), self.timeout)
        except OSError as error:
            raise ToolError(f"{name} cannot run: {error}") from None
        except TimeoutExpired:
            _kill_family(process)
            process.communicate()
            raise ToolError(f"{name} passed the timeout of {self.timeout:g} s") from None
        return Finished(_status_of(process), output, errors)

    def stop(self) -> None:
        """Ends every tool, with any that it has started."""
        with self._lock:
            self._closed = True
        for process in self._running:
            if process.poll() is None:
                _kill_family(process)


def _kill_family(process: Popen[bytes]) -> None:
    import psutil

    with suppress(psutil.Error):  # It ended by itself.
        for child in psutil.Process(process.pid).children(recursive=True):
            child.kill()
    process.kill()
    process.wait()


def _status_of(process: Popen[bytes]) -> int:
    status = process.wait()
    return status if status >= 0 else 128 - status


@contextmanager
def tool_runner(timeout: float | None = None) -> Iterator[ToolRunner]:
    with TemporaryDirectory(prefix="egvec-") as folder:
        runner = ToolRunner(Path(folder), timeout)
        try:
            yield runner
        finally:
            runner.stop()
