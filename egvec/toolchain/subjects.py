"""A function or an island of any language, as the real compilers are given it."""

from egvec.errors import ToolError
from egvec.frontend.function import Function, Language
from egvec.frontend.llvm.function import LlvmFunction
from egvec.frontend.ptx.function import PtxFunction
from egvec.ir.program import Program
from egvec.toolchain.llvm_kernels import as_kernel, as_snippet
from egvec.toolchain.records import Subject


def subject_of(function: Function) -> Subject | ToolError:
    """The function with its changes so far, or why it cannot be measured."""
    if isinstance(function, LlvmFunction):
        return as_kernel(function.alone(), function.source)
    if isinstance(function, PtxFunction):
        return _as_ptx(function, function)
    from egvec.frontend.mlir.function import MlirFunction
    from egvec.toolchain.functions import as_function

    assert isinstance(function, MlirFunction)
    return as_function(function.op)


def calling_kernels(function: Function) -> dict[str, Subject | ToolError]:
    """By name. ptxas may inline the function there, with their constants."""
    if isinstance(function, PtxFunction):
        return {kernel.name: _as_ptx(function, kernel) for kernel in function.calling_kernels}
    if not isinstance(function, LlvmFunction):
        return {}
    return {kernel.name: as_kernel(function.alone(kernel), kernel.source) for kernel in function.calling_kernels}


def _as_ptx(function: PtxFunction, counted: PtxFunction) -> Subject:
    return Subject(str(function.alone(counted)), counted.name, (), (), is_module=True, is_ptx=True)


def island_subject(language: Language, text: str, like: Program) -> Subject | ToolError:
    """`like` has its arguments and results."""
    if language == "llvm":
        return as_snippet(text, like.inputs, [type for _, type in like.outputs])
    from egvec.toolchain.functions import functions_in

    return functions_in("island", text)[0][1]
