"""Lowers MLIR to LLVM IR as the stock tools do, with what IREE's wheel has.

The wheel lacks the stock conversion passes, and its own differ from them: they expand bf16, move bitcasts, call a
device library for simple math, and take `maximumf` for `maxnumf`. So each op that they would treat otherwise is lowered
first: by the stock patterns where the transform dialect offers them, and else by `expansions`. IREE's gets the rest.

A module that cannot be translated crashes the bindings, so this runs in a process of its own.
"""

import re
from collections.abc import Callable, Collection
from functools import cache
from itertools import product

from iree.compiler import ir
from iree.compiler._mlir_libs import _mlir, _mlirDialectsLLVM, _mlirTransformInterpreter
from iree.compiler.api import Session, Source
from iree.compiler.passmanager import PassManager

from egvec.errors import ToolError
from egvec.frontend.mlir.text.spelling import to_new
from egvec.frontend.mlir.tree import blocks, named, operations
from egvec.toolchain import expansions
from egvec.toolchain.harness import KernelJob, function_on_words

_SCRIPT = """module attributes {transform.with_named_sequence} {
transform.named_sequence @reductions(%module: !transform.any_op {transform.readonly}) {
  transform.apply_patterns to %module {
    transform.apply_patterns.vector.reorder_multi_reduction_dims
    transform.apply_patterns.vector.multi_reduction_flattening
    transform.apply_patterns.vector.multi_reduction_unrolling
  } : !transform.any_op
  transform.yield
}
transform.named_sequence @transfers(%module: !transform.any_op {transform.readonly}) {
  transform.apply_patterns to %module {
    transform.apply_patterns.vector.lower_masked_transfers
    transform.apply_patterns.vector.transfer_permutation_patterns
    transform.apply_patterns.vector.transfer_to_scf full_unroll = true
    transform.apply_patterns.memref.expand_strided_metadata
  } : !transform.any_op
  transform.yield
}
transform.named_sequence @convert(%module: !transform.any_op {transform.consumed}) {
  transform.apply_patterns to %module {
    transform.apply_patterns.vector.lower_bitcast
    transform.apply_patterns.vector.lower_broadcast
    transform.apply_patterns.vector.lower_contraction lowering_strategy = dot
    transform.apply_patterns.vector.lower_outerproduct
    transform.apply_patterns.vector.lower_create_mask
    transform.apply_patterns.vector.lower_shape_cast
    transform.apply_patterns.vector.lower_interleave
    transform.apply_patterns.vector.lower_transpose
    transform.apply_patterns.vector.lower_transfer max_transfer_rank = 1
    transform.apply_patterns.vector.materialize_masks
    transform.apply_patterns.vector.lower_step index_bitwidth = 64
    transform.apply_patterns.vector.lower_gather
    transform.apply_patterns.vector.lower_scan
    transform.apply_patterns.vector.unroll_from_elements
    transform.apply_patterns.vector.unroll_to_elements
  } : !transform.any_op
  transform.apply_conversion_patterns to %module {
    transform.apply_conversion_patterns.vector.vector_to_llvm
  } with type_converter {
    transform.apply_conversion_patterns.memref.memref_to_llvm_type_converter
  } <{partial_conversion, legal_dialects = ["llvm"]}> : !transform.any_op
  transform.yield
}}"""

# IREE's passes read little of this: the back end, the chip and the largest subgroup.
_TARGET = """#hal.executable.target<"{}", "", {{iree_codegen.target_info = #iree_gpu.target<arch = "{}", features = "",
  wgp = <compute = fp32, storage = b32, subgroup = shuffle, {} subgroup_size_choices = [{}],
  max_workgroup_sizes = [1024, 1024, 1024], max_thread_count_per_workgroup = 1024,
  max_workgroup_memory_bytes = 65536, max_workgroup_counts = [65535, 65535, 65535]>>}}>"""
# IREE uses a chip's scaled conversions only if it is told of a scaled matrix product.
_SCALED_MMA = """scaled_mma = [<intrinsic = MFMA_SCALE_F32_16x16x128_B32, lhs_elem_type = f4E2M1FN,
  rhs_elem_type = f4E2M1FN, acc_elem_type = f32>],"""
# The canonicalizer's patterns that MLIR 22 lacks, and that can change what LLVM makes.
_NEWER_PATTERNS = [
    *("FoldUnusedShuffleOperand", "InterleaveDeinterleaveFolder", "SelectBroadcastCondition"),
    *("BroadcastToShapeCast", "ExtractToShapeCast", "FoldShapeCastOfFromElements"),
    *("SIToFPOfExtSI", "SIToFPOfExtUI", "UIToFPOfExtUI"),
    *(f"SelectCmpI{s}{test}To{op}{s}I" for s, test, op in product("SU", ("ge", "gt", "le", "lt"), ("Max", "Min"))),
]
_CLEAN_UP = f"canonicalize{{disable-patterns={','.join(_NEWER_PATTERNS)}}},cse"
_ANY_AMD_CHIP = (True, "gfx1100", 64, False)  # As `_target` takes it.
_ANY_NVIDIA_CHIP = "sm_80"
_UNCONVERTED = re.compile(r"(?m)^\s*(?:%[^=\n]+= )?\"?((?!llvm\.|rocdl\.|nvvm\.|builtin\.)[a-z_]+\.\w.*)")


def to_llvm(job: KernelJob) -> str:
    """The IR of the job's `function_on_words`, in the spelling of IREE's LLVM."""
    text = to_new(function_on_words(job.function))
    with _context(), ir.Location.unknown():
        try:
            module = ir.Module.parse(text)
            _lower(module.operation, text, job)
        except ir.MLIRError as error:
            raise ToolError(f"MLIR failed: {error.error_diagnostics[0].message}") from None
        return _mlirDialectsLLVM.translate_module_to_llvmir(module.operation)


def _lower(module: ir.Operation, text: str, job: KernelJob) -> None:
    is_amd = job.abi.triple.startswith("amdgcn")
    chip = _ANY_NVIDIA_CHIP if job.abi.is_cpu else job.chip  # Its conversion leaves plain LLVM IR.
    module.attributes["hal.executable.target"] = _target(is_amd, chip, job.largest_subgroup, job.has_scaled_conversions)
    if job.abi.is_cpu and (on_gpu := re.search(r"\b(gpu|nvvm|rocdl|amdgpu)\.\w+", text)):
        raise ToolError(f"a CPU has no {on_gpu[0]}")
    if "warp_execute_on_lane_0" in text:
        raise ToolError("MLIR has no lowering of gpu.warp_execute_on_lane_0 until it is distributed")
    _rewrite(module, ["func.func"], _prepare_for_inlining)
    _run(f"{_CLEAN_UP},loop-invariant-code-motion", module)
    if "subgroup_reduce" in text:
        _rewrite(module, ["gpu.subgroup_reduce"], lambda op: _set_cluster(op, job.subgroup_size))
        _run("func.func(iree-codegen-expand-gpu-ops)", module)
    if "multi_reduction" in text:
        _transform("reductions", module)
    if "memref" in text:
        _transform("transfers", module)
    if re.search("m(ax|in)[su]i", text):
        _rewrite(module, expansions.INTEGER_EXTREMA, expansions.expand_integer_extremum)
    if re.search("(imum|num)f", text):
        _rewrite(module, expansions.FLOAT_EXTREMA, expansions.expand_extremum)
    # The stock passes lower a chip's scaled conversion at this point, by whether its scale is a broadcast.
    has_scaled_conversions = job.has_scaled_conversions and "arith.scaling_" in text
    if has_scaled_conversions:
        _rewrite(module, expansions.SCALINGS, expansions.widen_scale)
    elif "arith.scaling_" in text:
        _rewrite(module, expansions.SCALINGS, expansions.expand_scaling)
        text = str(module)
    if "f8E8M0FNU" in text:
        _rewrite(module, ["arith.extf"], expansions.expand_exponent)
    if not has_scaled_conversions:
        _run(_CLEAN_UP, module)
    _run("lower-affine,convert-scf-to-cf", module)
    if "bf16" in text:
        _rewrite(module, expansions.CASTS, expansions.lower_cast)
    if "math." in text:
        _rewrite(module, expansions.INTRINSICS, expansions.lower_math)
    if not has_scaled_conversions:
        _transform("convert", module)
    has_small_floats = re.search("f4E2M1FN|f8E" if is_amd else "f4E2M1FN|f8E8M0FNU", text)
    own_extrema = {str(op.location) for op in named(module, expansions.LLVM_EXTREMA)} if has_small_floats else set()
    _run("iree-convert-to-rocdl" if is_amd else "iree-convert-to-nvvm", module)
    if has_small_floats:
        _lower_small_floats(module, is_amd, own_extrema)
    _run("reconcile-unrealized-casts", module)
    lowered = module.get_asm(use_local_scope=True, assume_verified=True)
    if left := _UNCONVERTED.search(lowered) or re.search("(unrealized_conversion_cast.*)", lowered):
        raise ToolError(f"MLIR has no lowering for {job.chip} of {left[1][:400]}")


def _lower_small_floats(module: ir.Operation, is_amd: bool, own_extrema: set[str]) -> None:
    """`own_extrema` are the locations of the extrema in the LLVM dialect that the function came with."""
    if not is_amd:
        # Only the conversion for AMD expands the casts of f4E2M1FN and f8E8M0FNU, which it does in plain integer code.
        module.attributes["hal.executable.target"] = _target(*_ANY_AMD_CHIP)
        _run("iree-convert-to-rocdl", module)
    # The expansions bring ops that must be lowered in turn.
    for op in named(module, expansions.LLVM_EXTREMA):
        if str(op.location) not in own_extrema:
            with ir.InsertionPoint(op):
                expansions.expand_extremum(op)
    _transform("convert", module)
    _run("iree-convert-to-rocdl", module)


def _rewrite(module: ir.Operation, names: Collection[str], rewrite: Callable[[ir.Operation], None]) -> None:
    for op in named(module, names):
        with ir.InsertionPoint(op):
            rewrite(op)


def _prepare_for_inlining(function: ir.Operation) -> None:
    function.attributes["sym_visibility"] = ir.StringAttr.get("private")  # IREE takes a public one for a kernel.
    for allocation in named(function, ["memref.alloca"]):  # LLVM takes one after a branch for a dynamic one.
        first = operations(blocks(function)[0])[0]
        if not allocation.operands and allocation != first:
            allocation.move_before(first)


def _set_cluster(reduction: ir.Operation, subgroup_size: int) -> None:
    """MLIR lowers a reduction with no cluster for 64 lanes on every AMD chip, and IREE only some of them."""
    if "cluster_size" not in reduction.attributes:
        reduction.attributes["cluster_size"] = ir.Attribute.parse(f"{subgroup_size} : i32")


@cache
def _context() -> ir.Context:
    _mlir.globals.dialect_search_modules = []  # No op's Python class is used.
    session = Session()
    # Only a compilation makes IREE register the translations of the `rocdl` and `nvvm` dialects.
    with session.invocation() as invocation:
        invocation.parse_source(Source.wrap_buffer(session, b"module {}"))
        invocation.execute()
    context = session.context
    context.enable_multithreading(False)
    context.allow_unregistered_dialects = True
    return context


@cache
def _target(is_amd: bool, chip: str, largest_subgroup: int, has_scaled_conversions: bool) -> ir.Attribute:
    scaled_mma = _SCALED_MMA if has_scaled_conversions else ""
    return ir.Attribute.parse(_TARGET.format("rocm" if is_amd else "cuda", chip, scaled_mma, largest_subgroup))


@cache
def _passes(pipeline: str) -> PassManager:
    return PassManager.parse(f"builtin.module({pipeline})")


def _run(pipeline: str, module: ir.Operation) -> None:
    _passes(pipeline).run(module)


@cache
def _script() -> ir.Module:
    return ir.Module.parse(_SCRIPT)


def _transform(name: str, module: ir.Operation) -> None:
    script = _script().operation
    _mlirTransformInterpreter.apply_named_sequence(module, ir.SymbolTable(script)[name].operation, script)
