"""Names the values of a changed function: as the user did, wherever that is still true.

%low = arith.andi %x, %mask          %low = arith.andi %x, %mask     It is still there.
%a = arith.muli %low, %two      ->   %0 = arith.constant 2 : i32     It is new.
%b = arith.muli %a, %two             %b = arith.shli %low, %0        Its user read %b here.
return %b                            return %b
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Mapping

from iree.compiler import ir

from egvec.frontend.mlir.text.masks import mask_name
from egvec.frontend.mlir.tree import arguments_of, attributes_of, defined_by, nested, operations

Pairs = dict[ir.Operation, ir.Operation]  # From a new op to the old one that it is.


def surviving_ops(old: ir.Operation, new: ir.Operation) -> Pairs:
    """A new op takes the location of one that it replaces, so a location with the same ops as before was left alone.

    Elsewhere, an op is an old one if it does the same to the same values.
    """
    pairs = {new: old}
    before = by_location(old)
    for location, ops in by_location(new).items():
        if list(map(_kind, ops)) == list(map(_kind, before[location])):
            pairs.update(zip(ops, before[location]))
    paired, gone = set(pairs.values()), defaultdict[Hashable, deque[ir.Operation]](deque)
    for op in nested(old):
        if op not in paired:
            gone[_work(op, op.operands)].append(op)
    values: dict[ir.Value, ir.Value] = {}
    for op in nested(new):
        if op not in pairs and (same := gone[_work(op, map(values.get, op.operands))]):
            pairs[op] = same.popleft()
        if op in pairs:
            values.update(zip(defined_by(op), defined_by(pairs[op])))
    return pairs


def by_location(function: ir.Operation) -> dict[ir.Attribute, list[ir.Operation]]:
    ops = defaultdict(list)
    for op in nested(function):
        ops[op.location.attr].append(op)
    return ops


def _kind(op: ir.Operation) -> Hashable:
    return op.name, tuple(value.type for value in defined_by(op))


def _work(op: ir.Operation, operands: Iterable[ir.Value | None]) -> Hashable:
    return _kind(op), frozenset(attributes_of(op).items()), tuple(operands)


def inherited_names(pairs: Pairs, old_names: Mapping[ir.Value, str]) -> dict[ir.Value, str]:
    """The user's names for the values that survive, and for new ones that an old op reads in place of one gone."""
    values = {value: own for new, old in pairs.items() for value, own in zip(defined_by(new), defined_by(old))}
    used = set(values.values())
    for new, old in pairs.items():
        for value, replaced in zip(new.operands, old.operands):
            is_whole = "#" not in old_names.get(replaced, "#")  # `%name#1` needs the rest of its group.
            if value not in values and replaced not in used and is_whole and value.type == replaced.type:
                values[value] = replaced
                used.add(replaced)
    values = _rebuilt_arguments(pairs, values) | values
    return {value: old_names[own] for value, own in values.items() if old_names[own]}


def _rebuilt_arguments(pairs: Pairs, known: Mapping[ir.Value, ir.Value]) -> dict[ir.Value, ir.Value]:
    """A loop that was built anew, with other types, still has its counter and the values that it carries."""
    new, old = next(iter(pairs.items()))
    before, arguments = by_location(old), dict[ir.Value, ir.Value]()
    for op in nested(new):
        if op not in pairs and (own := arguments_of(op)):
            alike = [arguments_of(each) for each in before[op.location.attr] if each.name == op.name]
            if len(alike) == 1 and len(alike[0]) == len(own):
                places = dict(zip(own, alike[0]))
                in_order = all(known.get(value, was) == was for value, was in places.items())
                arguments.update(places if in_order else [(own[0], alike[0][0])])
    return arguments


class Namer:
    """Gives every value a name that is legal where it stands. New names start with `prefix`, and avoid `reserved`."""

    def __init__(self, wanted: Mapping[ir.Value, str], reserved: Iterable[str], prefix: str = "%") -> None:
        self.wanted, self.prefix = wanted, prefix
        self.taken = set(map(group_of, reserved))
        self._tried = Counter[str]()

    def names_in(self, function: ir.Operation) -> dict[ir.Value, str]:
        self._printer = ir.AsmState(function, use_local_scope=True)
        self._names: dict[ir.Value, str] = {}
        self._visit(function, set())
        return self._names

    def _visit(self, op: ir.Operation, visible: set[str]) -> None:
        """Names the op's values in the parser's order: its results after its regions, whose names end with them."""
        for region in op.regions:
            inside = set(visible)
            for block in region.blocks:
                self._define(list(block.arguments), inside)
                for child in operations(block):
                    self._visit(child, inside)
        self._define(list(op.results), visible)

    def _define(self, values: list[ir.Value], visible: set[str]) -> None:
        for value in values:
            name = self.wanted.get(value)
            self._names[value] = name if name and group_of(name) not in visible else self._fresh(value)
        visible.update(group_of(self._names[value]) for value in values)

    def _fresh(self, value: ir.Value) -> str:
        """A number, or the printer's own word for it, such as `%c4_i32`."""
        word = mask_name(value) or group_of(value.get_name(self._printer))[1:]
        word = re.sub(r"_\d+$|^\d+$", "", word)
        while True:
            number = self._tried[word]
            self._tried[word] += 1
            name = self.prefix + (f"{word}_{number}" if word and number else word or str(number))
            if name not in self.taken:
                self.taken.add(name)
                return name


def group_of(name: str) -> str:
    """`%pair` of `%pair#1`."""
    return name.partition("#")[0]


def left_side(names: Iterable[str]) -> str:
    """What defines those results, as in `%flag, %pair:2 =`."""
    sizes = Counter(map(group_of, names))
    return ", ".join(group if size == 1 else f"{group}:{size}" for group, size in sizes.items()) + " ="
