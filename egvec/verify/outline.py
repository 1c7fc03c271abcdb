"""A function of MLIR as the kernel that `verify` walks, with the user's names and all that its opaque ops say."""

from iree.compiler import ir

from egvec.analysis.islands import survey
from egvec.frontend.dialects.parsed import numbers_in
from egvec.frontend.mlir.document import Chunk
from egvec.frontend.mlir.reader import KernelReader
from egvec.frontend.mlir.text.source_names import SourceNames
from egvec.frontend.mlir.tree import blocks, children, name_of
from egvec.frontend.setting import Setting
from egvec.ir.kernel import Kernel, Name, Operation

_TARGET_DIALECTS = ("nvvm.", "amdgpu.", "rocdl.", "llvm.call_intrinsic")
_USUAL_WARP = 32


def outline(function: ir.Operation, chunk: Chunk, reader: KernelReader, setting: Setting) -> Kernel:
    assert chunk.reading
    plain = survey(KernelReader(reader.threads).read(function), given=setting.poison).kernel
    clean = {name.source for name in plain.names if not name.maybe_poison}
    kernel, source = reader.read(function, chunk.line), SourceNames(chunk.reading.parsed)
    own = dict.fromkeys(kernel.names)
    for number, name in enumerate(own):
        text, line = source.of(name.source)
        # An op that distribution made borrows the location of another, whose name is not its own.
        if not text or (name.definer and name.definer.name.partition(".")[2] not in source.lines[line - 1]):
            text = f"(value {number})"
        name.text, name.maybe_poison = text, name.source not in clean
    for op in kernel.ops:
        op.line = op.line or chunk.line
        op.attributes = {} if op.meaning else op.attributes | _hidden_properties(op.source)
        for name in (name for name in op.operands if name not in own):  # The function is not isolated.
            name.text, name.type, name.maybe_poison = "(outside)", None, True
    return kernel


def binding_sizes(binding: Operation) -> list[Name]:
    """The operands that give the dynamic sizes of a `hal.interface.binding.subspan`."""
    return binding.operands[numbers_in(binding.attributes["operandSegmentSizes"])[0] :]


def is_external(op: Operation) -> bool:
    """Whether it calls a function without a body, or is of a dialect that is not known."""
    return not op.source.context.is_registered_operation(op.name) or _calls_declaration(op.source)


def implied_warp_size(*kernels: Kernel) -> int:
    """The least that holds every shuffle, warp region and cluster."""
    widths, least = [], [1]
    for op in (op for kernel in kernels for op in kernel.ops):
        if op.name == "gpu.shuffle":
            widths.append(op.operands[2].number or _USUAL_WARP)
        elif op.name == "gpu.warp_execute_on_lane_0":
            widths.append(_number(op, "warp_size"))
        elif op.name == "gpu.subgroup_reduce":
            least.append(_number(op, "cluster_size") * _number(op, "cluster_stride"))
        elif op.name.startswith(_TARGET_DIALECTS):
            least.append(_USUAL_WARP)
    return min(1 << (max(*least, *widths or [_USUAL_WARP]) - 1).bit_length(), 128)


def _number(op: Operation, key: str) -> int:
    return numbers_in(op.attributes.get(key, "1"))[0]


def is_private(function: ir.Operation) -> bool:
    return "sym_visibility" in function.attributes and "public" not in str(function.attributes["sym_visibility"])


def _hidden_properties(op: ir.Operation) -> dict[str, str]:
    """The bindings do not show all of the `llvm` dialect's, such as the flags of `getelementptr`."""
    if not op.name.startswith("llvm.") or op.regions or op.successors:
        return {}
    generic = op.get_asm(print_generic_op_form=True, use_local_scope=True, assume_verified=True)
    return {"properties": generic.partition("<{")[2].rpartition("}>")[0]}


def _calls_declaration(op: ir.Operation) -> bool:
    if op.name != "func.call":
        return False
    scope, name = op, ir.FlatSymbolRefAttr(op.attributes["callee"]).value
    while scope.parent is not None and not scope.name.endswith(".module"):
        scope = scope.parent.operation
    functions = (child for child in children(scope) if child.name == "func.func")
    return any(name_of(function) == name and not blocks(function) for function in functions)
