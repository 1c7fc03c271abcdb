"""From MLIR to assembly, by IREE's MLIR and llvmlite's LLVM, in a child process that serves many functions.

Both end their process on input that they cannot compile. That costs the one function, and the next starts a new child.
"""

import re
import threading
import time
from functools import partial

from egvec.child import Child, Died
from egvec.errors import ToolError
from egvec.toolchain import tools
from egvec.toolchain.harness import KernelJob

_child: Child | None = None
_lock = threading.Lock()


def versions() -> str:
    return f"llvmlite {tools.package_version('llvmlite')}, IREE {tools.package_version('iree-base-compiler')}"


def assembly(job: KernelJob) -> str | ToolError:
    global _child

    def watch() -> None:
        if time.monotonic() > deadline:
            raise ToolError(f"LLVM passed the timeout of {tools.TIMEOUT_SECONDS:g} s")

    with _lock:
        child = _child = _child if _child and _child.is_alive else Child()
        deadline = time.monotonic() + tools.TIMEOUT_SECONDS
        try:
            text = child.ask(partial(_compiled, job), watch)
        except Died:
            return ToolError(f"LLVM crashed: {tools.cause(child.printed)}")
        except ToolError as error:
            return error
        printed = re.search(r"(?m)^error: (.*)", child.printed)  # It may go on, and leave the code out.
        return ToolError(f"LLVM failed: {printed[1]}") if printed else text


def _compiled(job: KernelJob) -> str:
    from egvec.toolchain import codegen  # Only the child loads the compilers.

    try:
        return codegen.assembly(job)
    except ToolError:
        raise
    except Exception as error:
        raise ToolError(f"MLIR failed: {' '.join(str(error).split())[:400]}") from None
