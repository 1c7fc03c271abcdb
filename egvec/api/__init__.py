"""egvec's Python interface. These names are public, and all others in the package are private. See docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from egvec.api.inputs import load_target
from egvec.api.optimizing import Header, Optimized, OptimizedFile, optimize
from egvec.driver.workers.resources import Resources
from egvec.errors import InputError, ToolError
from egvec.target.model import Target

if TYPE_CHECKING:
    from egvec.api.explaining import Explanation, explain
    from egvec.api.exploring import Exploration, explore
    from egvec.api.proving import RuleProofs, Verification, prove, verify, verify_passes
    from egvec.api.triton import hook_triton
    from egvec.tools.triton.hook import TritonHook

__all__ = [
    "Explanation",
    "Exploration",
    "Header",
    "InputError",
    "Optimized",
    "OptimizedFile",
    "Resources",
    "RuleProofs",
    "Target",
    "ToolError",
    "TritonHook",
    "Verification",
    "explain",
    "explore",
    "hook_triton",
    "load_target",
    "optimize",
    "prove",
    "verify",
    "verify_passes",
]


def __getattr__(name: str) -> Any:
    """The other modules load z3 or MLIR, so each waits until a name is asked for."""
    for module in ("triton", "proving", "explaining", "exploring") if name in __all__ else ():
        if found := getattr(import_module(f"{__name__}.{module}"), name, None):
            return found
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
