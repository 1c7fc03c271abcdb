"""NVIDIA GPUs, through LLVM's NVPTX back end and ptxas."""

import re
from collections.abc import Sequence

from egvec.errors import ToolError
from egvec.target.backends import BACKENDS
from egvec.toolchain import llvm, sass, tools
from egvec.toolchain.harness import KERNEL, KernelAbi, KernelJob
from egvec.toolchain.records import MachineCode, Subject

CHIPS = BACKENDS["nvptx"].chip_names
WARP = 32
ABI = KernelAbi("nvptx64-nvidia-cuda", "ptx_kernel", "llvm.nvvm.read.ptx.sreg.tid.x")
_LEAST_PTX = {"sm_89": "+ptx81"}  # Where the version that LLVM takes by itself lacks some of the chip's instructions.


def versions() -> str:
    tools.find("nvdisasm")
    return f"{llvm.versions()}, ptxas {tools.version('ptxas')}"


def compile_kernels(functions: Sequence[Subject], chip: str) -> list[MachineCode | ToolError]:
    """Each kernel goes through LLVM alone, and all through ptxas at once."""
    outcomes = {f"{KERNEL}{i}": _ptx(function, f"{KERNEL}{i}", chip) for i, function in enumerate(functions)}
    texts = {name: text for name, text in outcomes.items() if isinstance(text, str)}
    # A user's modules have symbols of their own, which could clash.
    alone = [name for name, function in zip(outcomes, functions) if name in texts and function.is_module]
    kernels: dict[str, MachineCode] = {}
    for batch in filter(None, [[name for name in texts if name not in alone], *([name] for name in alone)]):
        module = texts[batch[0]] + "".join(texts[name].partition(".address_size 64")[2] for name in batch[1:])
        with tools.tool_runner(tools.TIMEOUT_SECONDS) as runner:
            kernels |= sass.compile_ptx(module, chip, runner)
    return [outcome if isinstance(outcome, ToolError) else kernels[name] for name, outcome in outcomes.items()]


def _ptx(function: Subject, name: str, chip: str) -> str | ToolError:
    if function.is_ptx:  # ptxas would drop a function that is not visible, or put it into its callers.
        ptx = re.sub(rf"(?<![\w$%]){re.escape(function.name)}(?![\w$])", name, function.text)
        return re.sub(rf"(?:\.(?:weak|visible)\s+)?(\.func\s*(?:\([^()]*\)\s*)?{name})\b", r".visible \1", ptx)
    # LLVM takes the version of PTX only from its options, and not from the function.
    version = re.search(r'"target-features"\s*=\s*"[^"]*(\+ptx\d+)', function.text)
    text = llvm.assembly(
        KernelJob(function, name, ABI, chip, WARP, version[1] if version else _LEAST_PTX.get(chip, ""))
    )
    if isinstance(text, ToolError) or function.is_on_registers or function.is_module:
        return text
    return re.sub(r"(?m)^\{$", '.pragma "nounroll";\n{', text, count=1)
