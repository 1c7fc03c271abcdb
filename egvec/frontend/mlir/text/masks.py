"""Masks and selectors, which are read by their bits and so are written in hex."""

import re

from iree.compiler import ir

from egvec.frontend.mlir.text.tokens import NAME, outside_strings, values_in
from egvec.frontend.mlir.tree import children, definer, new_context, parse_function, users_of

_CONSTANTS = ("arith.constant", "spirv.Constant", "llvm.mlir.constant")
_BITWISE = ("arith.andi", "arith.ori", "arith.xori", "spirv.Bitwise")
_MACHINE = ("llvm.call_intrinsic", "llvm.inline_asm")
_LARGEST_SHIFT = 32


def in_hex(op: ir.Operation, line: str) -> str:
    """The printed line of the op, with its numbers in hex if it is a mask."""
    if not (masks := _masks(op)):
        return line
    decimal, spelled = str(op.attributes["value"]), iter(masks)
    numbers, _, type = decimal.partition(" : ")
    return line.replace(f"{numbers} : {type}", re.sub(r"-?\d+", lambda _: next(spelled), numbers) + f" : {type}", 1)


def with_masks_in_hex(function: str) -> str:
    """Respells and renames the masks of a function that egvec has printed, with one op on each line."""
    parsed = parse_function(function, new_context())
    head, *body = function.strip().split("\n")
    names: dict[str, str] = {}
    for at, op in enumerate(children(parsed)):
        body[at] = in_hex(op, body[at])
        name = mask_name(op.results[0]) if op.results else ""
        if name and f"%{name}" not in names.values():
            names[values_in(body[at])[0]] = f"%{name}"
    return outside_strings(NAME, lambda name: names.get(name, name), "\n".join([head, *body, ""]))


def mask_name(value: ir.Value) -> str:
    """A name such as `c0x0F0F0F0F`, which shows the mask at its uses. Empty unless the value is a splat mask."""
    masks = _masks(op) if (op := definer(value)) else []
    return f"c{masks[0]}" if len(masks) == 1 else ""


def _masks(op: ir.Operation) -> list[str]:
    """The numbers that the printer shows of an integer constant, in hex, if that is how they are best read."""
    if op.name not in _CONSTANTS:
        return []
    type, attribute = op.results[0].type, op.attributes["value"]
    element = type.element_type if isinstance(type, ir.VectorType) else type
    if not (isinstance(element, ir.IntegerType) and element.is_signless and element.width > 1):
        return []
    if isinstance(attribute, ir.IntegerAttr):
        numbers = [attribute.value]
    elif listed := re.match(r"dense<([-\d\[\], ]+)>", str(attribute)):  # A long vector is in hex already.
        numbers = list(map(int, re.findall(r"-?\d+", listed[1])))
    else:
        return []
    width, users = element.width, [user.name for user in users_of(op.result)]
    lanes = [number % (1 << width) for number in numbers]
    is_mask = any(user.startswith(_BITWISE) for user in users)
    is_selector = any(user in _MACHINE for user in users) and max(lanes) > _LARGEST_SHIFT
    # One number in each field of a word, as in 0x80808080.
    is_packed = width >= 32 and all(len(set(divmod(lane, 1 << width // 2))) == 1 for lane in lanes)
    if is_mask or is_selector or (is_packed and max(map(abs, numbers)) > 0xFFFF):
        return [f"0x{lane:0{-(-width // 4)}X}" for lane in lanes]
    return []
