"""Compiles a job to assembly, in the child process of `llvm.py`."""

import re
from functools import cache

from llvmlite import binding

from egvec.errors import ToolError
from egvec.frontend.llvm.spelling import for_llvm_22, module_for_llvm_22
from egvec.toolchain.cpu_harness import with_loop
from egvec.toolchain.harness import KernelJob, with_kernel
from egvec.toolchain.llvm_kernels import SUBJECT
from egvec.toolchain.records import Compiled


def assembly(job: KernelJob) -> str:
    """What `llc -O3` would print. MLIR goes through `opt -O3` first, as it will for the user, and a GPU's IR not."""
    machine = _machine(job.abi.triple, job.chip, job.features)
    head = f'target triple = "{job.abi.triple}"\ntarget datalayout = "{machine.target_data}"\n'
    with binding.create_context() as context:
        if job.function.is_module:
            text = head + job.function.text.replace(SUBJECT, job.name)
            if job.abi.is_cpu:  # Its IR may be from before LLVM's vectorizers.
                text = _optimized(text, False, machine, context)
        else:
            # Two forms of a loop can be compared only if they are unrolled alike.
            text = _optimized(head + _lowered_kernel(job), job.function.is_on_registers, machine, context)
        # The order of a value's uses sways code generation, and `llc` sees the order that parsing gives.
        with _parsed(job.abi.before_codegen(text), context) as module:
            return machine.emit_assembly(module)


def for_cpu(text: str, triple: str, chip: str) -> Compiled:
    machine = _machine(triple, chip, "")
    machine.set_asm_verbosity(True)
    head = f'target triple = "{triple}"\ntarget datalayout = "{machine.target_data}"\n'
    with binding.create_context() as context:
        optimized = _optimized(
            head + re.sub(r"(?m)^\s*target .*", "", module_for_llvm_22(text)), True, machine, context
        )
        with _parsed(optimized, context) as module:
            return Compiled(optimized, machine.emit_assembly(module))


def _optimized(text: str, unrolls: bool, machine: binding.TargetMachine, context: binding.ContextRef) -> str:
    options = binding.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization = options.slp_vectorization = True
    options.loop_unrolling = unrolls
    with (
        _parsed(text, context) as module,
        binding.create_pass_builder(machine, options) as builder,
        builder.getModulePassManager() as passes,
    ):
        passes.run(module, builder)
        return str(module)


def _lowered_kernel(job: KernelJob) -> str:
    harnessed = with_loop if job.abi.is_cpu else with_kernel
    if job.function.is_llvm_snippet:
        return harnessed(for_llvm_22(job.function.text), job)
    from egvec.toolchain.to_llvm import to_llvm

    functions = job.abi.before_optimization(for_llvm_22(to_llvm(job)))
    if called := re.search(r"(?m)^declare [^@]*@([\w.$]+)", functions):
        raise ToolError(f"the function calls {called[1]}, whose instructions cannot be counted")
    return harnessed(functions, job)


def _parsed(text: str, context: binding.ContextRef) -> binding.ModuleRef:
    try:
        module = binding.parse_assembly(text, context)
        module.verify()
    except RuntimeError as error:
        found = re.search("error: (.*)", str(error))
        raise ToolError(f"LLVM failed: {found[1] if found else ' '.join(str(error).split())[:400]}") from None
    return module


@cache
def _machine(triple: str, chip: str, features: str) -> binding.TargetMachine:
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    return binding.Target.from_triple(triple).create_target_machine(chip, features, opt=3, codemodel="default")
