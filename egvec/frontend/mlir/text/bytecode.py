"""MLIR's bytecode, to text and back. Its layout of ops changes, so only the MLIR that wrote a file reads it right.

Run as a module, it is egvec's own reader: a damaged or over-nested file can crash it, so it has its own process.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from io import BytesIO
from typing import NamedTuple

from iree.compiler import ir

from egvec.errors import InputError, ToolError
from egvec.files import MAX_BYTES
from egvec.frontend.mlir.text.limits import MAX_NESTING
from egvec.frontend.mlir.tree import children, new_context

MAGIC = b"ML\xefR"


class Bytecode(NamedTuple):
    data: bytes
    version: int | None  # That of LLVM, where it is not the one in egvec's parser.
    tool: list[str]  # Then its mlir-opt.

    @staticmethod
    def of(name: str, data: bytes) -> Bytecode:
        version = _version(data)
        if version in (None, _version(bytecode_of(ir.Module.parse("", new_context())))):
            return Bytecode(data, None, [])
        for path in filter(None, map(shutil.which, (f"mlir-opt-{version}", "mlir-opt"))):
            if f"version {version}.".encode() in _run([path, "--version"], b"")[0]:
                return Bytecode(data, version, [path, "--allow-unregistered-dialect", "--mlir-disable-threading"])
        raise InputError(
            f"{name}: this is bytecode of MLIR {version}, which only that version reads right;"
            f" put mlir-opt-{version} on the PATH, or give egvec the text"
        )

    def text(self, name: str) -> str:
        command = [*self.tool, "--mlir-print-debuginfo"] if self.tool else [sys.executable, "-P", "-m", __name__]
        text, problem = _run(command, self.data)
        if problem:
            raise InputError(f"{name}: cannot read this bytecode: {problem}")
        return text.decode(errors="replace")

    def like(self, module: ir.Module, text: str) -> bytes:
        """The module, whose text that is, for the MLIR that wrote this."""
        if not self.tool:
            return bytecode_of(module)
        data, problem = _run([*self.tool, "--emit-bytecode"], text.encode())
        if problem:
            raise ToolError(f"{self.tool[0]} does not read the result: {problem}")
        return data


def _version(data: bytes) -> int | None:
    found = re.match(rb"MLIR(\d{1,3})\.", data[len(MAGIC) + 1 : 20])
    return int(found[1]) if found else None


def bytecode_of(module: ir.Module) -> bytes:
    module.operation.write_bytecode(out := BytesIO())
    return out.getvalue()


def _run(command: list[str], data: bytes) -> tuple[bytes, str]:
    """The output, and what went wrong."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    limits = _set_limits if os.name == "posix" else None
    with tempfile.TemporaryFile() as out:
        done = subprocess.run(
            command, input=data, stdout=out, stderr=subprocess.PIPE, env=environment, preexec_fn=limits
        )
        out.seek(0)
        if done.returncode in (0, 1) and not done.stderr.startswith(b"Traceback"):
            said = done.stderr.decode(errors="replace").strip().partition("\n")[0].rpartition("error: ")[2]
            return out.read(), (said or "it is damaged") if done.returncode else ""
        return b"", "it is damaged, or past the limits on size and nesting"


def _set_limits() -> None:
    from resource import RLIMIT_CORE, RLIMIT_CPU, RLIMIT_DATA, RLIMIT_FSIZE, setrlimit

    for kind, limit in {RLIMIT_CPU: 60, RLIMIT_DATA: 8 << 30, RLIMIT_FSIZE: MAX_BYTES, RLIMIT_CORE: 0}.items():
        with suppress(ValueError):  # It is lower already.
            setrlimit(kind, (limit, limit))


def _print() -> None:
    try:
        op = ir.Module.parse(sys.stdin.buffer.read(), new_context()).operation
    except ir.MLIRError as error:
        sys.exit(error.error_diagnostics[0].message if error.error_diagnostics else "it is damaged")
    pending = [(op, 0)]
    while pending:  # The text of deep regions would be mostly indentation, and huge.
        parent, depth = pending.pop()
        if depth > MAX_NESTING:
            sys.exit(f"it is nested deeper than the limit of {MAX_NESTING}")
        pending += [(child, depth + 1) for child in children(parent)]
    op.print(file=sys.stdout.buffer, binary=True, enable_debug_info=True)


if __name__ == "__main__":
    _print()
