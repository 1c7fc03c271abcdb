"""Parsed MLIR: its context, and walking it."""

import re
from collections.abc import Collection, Iterator, Sequence

from iree.compiler import ir
from iree.compiler._mlir_libs import _mlir

from egvec import process
from egvec.frontend.dialects.llvm_names import WRAP_BITS, WRAPPING

Context, Module, Operation, Value = ir.Context, ir.Module, ir.Operation, ir.Value


def new_context() -> ir.Context:
    if process.is_own:  # The bindings would import a class for every op of each dialect that they meet. None is used.
        _mlir.globals.dialect_search_modules = []
    context = ir.Context()
    context.enable_multithreading(False)
    context.allow_unregistered_dialects = True
    return context


def parse_function(text: str, context: ir.Context) -> ir.Operation:
    """One that egvec wrote. What it holds lives only as long as it does."""
    return ir.Operation.parse(text, context=context).operation


def place_of(location: ir.Location) -> tuple[int, int] | None:
    """The line and column that the parser gives to what has no location of its own."""
    if isinstance(location, ir.FileLineColLoc) and location.filename == "-" and location.start_line:
        return location.start_line, location.start_col
    return None


def line_of(op: ir.Operation) -> int | None:
    """The line within its chunk, unless the op came with a location of its own."""
    place = place_of(op.location)
    return place[0] if place else None


def name_of(function: ir.Operation) -> str:
    return ir.StringAttr(function.attributes["sym_name"]).value


def printed(function: ir.Operation) -> str:
    """Equal for functions that differ only in their names for values, their layout and their locations."""
    return str(function.get_asm(use_local_scope=True, assume_verified=True))


def operations(block: ir.Block) -> list[ir.Operation]:
    return [view.operation for view in block.operations]


def blocks(op: ir.Operation) -> list[ir.Block]:
    return [block for region in op.regions for block in region.blocks]


def children(op: ir.Operation) -> list[ir.Operation]:
    return [child for block in blocks(op) for child in operations(block)]


def terminator(block: ir.Block) -> ir.Operation:
    return block.operations[len(block.operations) - 1].operation


def nested(op: ir.Operation) -> Iterator[ir.Operation]:
    """The op and all that it holds, in the order of the text."""
    yield op
    for child in children(op):
        yield from nested(child)


def ancestors(op: ir.Operation) -> Iterator[ir.Operation]:
    """The ops that hold it within its function, the innermost first."""
    while (op := op.parent) is not None and "function_type" not in op.attributes:
        yield op.operation


def symbols_beside(function: ir.Operation) -> dict[str, ir.Operation]:
    return {name_of(op): op for op in operations(function.block) if "sym_name" in op.attributes}


def arguments_of(op: ir.Operation) -> list[ir.BlockArgument]:
    return [argument for block in blocks(op) for argument in block.arguments]


def defined_by(op: ir.Operation) -> list[ir.Value]:
    return [*op.results, *arguments_of(op)]


def values_of(op: ir.Operation) -> list[ir.Value]:
    """All that it defines, at any depth."""
    return [value for each in nested(op) for value in defined_by(each)]


def definer(value: ir.Value) -> ir.Operation | None:
    """None for the argument of a block."""
    return None if isinstance(value.owner, ir.Block) else value.owner.operation


def free_values(ops: Sequence[ir.Operation]) -> list[ir.Value]:
    """What the ops use, at any depth, but do not define."""
    defined = {value for op in ops for value in values_of(op)}
    used = (value for op in ops for child in nested(op) for value in child.operands)
    return list(dict.fromkeys(value for value in used if value not in defined))


def symbol_of(op: ir.Operation) -> str:
    """Its name as a use spells it, with the @."""
    return str(ir.FlatSymbolRefAttr.get(name_of(op), op.context))


def attribute_texts(op: ir.Operation) -> dict[str, str]:
    """With the properties that the bindings do not show."""
    texts = {key: str(value) for key, value in attributes_of(op).items()}
    if op.name in WRAPPING:
        generic = op.get_asm(print_generic_op_form=True, use_local_scope=True, assume_verified=True)
        bits = int(generic.partition("overflowFlags = ")[2][:1] or 0)
        texts["overflowFlags"] = f"#llvm.overflow<{', '.join(flag for flag, bit in WRAP_BITS.items() if bits & bit)}>"
    if op.name == "affine.linearize_index" and " disjoint " in op.get_asm(use_local_scope=True, assume_verified=True):
        texts["disjoint"] = "unit"
    return texts


def attributes_of(op: ir.Operation) -> dict[str, ir.Attribute]:
    found = {}
    for number, key in enumerate(op.attributes):
        try:
            found[key] = op.attributes[key]
        except TypeError:  # It is a location, which the bindings give only as that of an op.
            text = str(op.attributes[number]).removeprefix(f"NamedAttribute({key}=")[:-1]
            found[key] = ir.Module.parse(f"module {{}} {text}", op.context).operation.location.attr
    return found


def integers(op: ir.Operation, key: str) -> list[int]:
    """Of an attribute that is one integer, or a dense array of them."""
    value = op.attributes[key]
    return [value.value] if isinstance(value, ir.IntegerAttr) else list(value)


def attribute(op: ir.Operation, key: str) -> str:
    return str(op.attributes[key]) if key in op.attributes else ""


def is_shared_memory(type: object) -> bool:
    """Whether a memref of that type belongs to the whole workgroup."""
    return bool(re.search(r"(?i)workgroup|, 3>", str(type)))


def users_of(value: ir.Value) -> list[ir.Operation]:
    return list(dict.fromkeys(use.owner.operation for use in value.uses))


def is_used(value: ir.Value) -> bool:
    return next(iter(value.uses), None) is not None


def named(parent: ir.Operation, names: Collection[str]) -> list[ir.Operation]:
    """The ops of those names, at any depth."""
    return [found for op in children(parent) for found in ([op] if op.name in names else named(op, names))]


def replace(old: ir.Operation, new: ir.Operation) -> None:
    for result, value in zip(old.results, new.results):
        result.replace_all_uses_with(value)
    old.erase()


def copy_of(op: ir.Operation) -> ir.Operation:
    """In no block."""
    return op.clone(ip=False).operation


def swap_bodies(first: ir.Operation, second: ir.Operation) -> None:
    for one, other in zip(first.regions, second.regions, strict=True):
        moves = [(block, other) for block in one.blocks] + [(block, one) for block in other.blocks]
        for block, region in moves:
            block.append_to(region)


def functions_in(op: ir.Operation) -> Iterator[ir.Operation]:
    """Those with a body."""
    if "function_type" in op.attributes and "sym_name" in op.attributes:
        if blocks(op):
            yield op
        return
    for child in children(op):
        yield from functions_in(child)


def subgroup_size(function: ir.Operation) -> int | None:
    """The warp size that the function itself states."""
    for key, value in attributes_of(function).items():
        if found := re.search(r"(?<![a-z])(?<!max_)(?<!min_)subgroup_size = (\d+)", f"{key} = {value}"):
            return int(found[1])
    return None
