"""Reads what an iteration does with the values that a loop carries, and picks the layouts in which to carry them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from egvec.analysis.islands import Island
from egvec.frontend.dialects.read.reductions import REDUCTIONS
from egvec.ir.dataflow import type_of
from egvec.ir.kernel import Name, Operation
from egvec.ir.loops import Edge, Loop
from egvec.ir.ops import without_bitcasts
from egvec.ir.terms import Term, pieces, regrouped, substitute, transform, variable, walk
from egvec.ir.types import MAX_LANES, Element, Type, flat
from egvec.target.model import Target
from egvec.target.price import score_of

# Through LLVM, carrying bytes as one vector made GPU kernels longer, which no price in a model shows.
_NARROWEST = 16


class Carried(NamedTuple):
    number: int
    type: Type
    current: Term  # A variable.
    following: Term
    users: set[str]  # The names of the ops in the loop that read it.
    pinned: bool  # An op that is not modelled needs it, or makes it, in this very type.
    maybe_poison: bool


class Iteration(NamedTuple):
    """The modelled work in a loop, without its bitcasts. Whatever else it reads is a variable."""

    carried: list[Carried]
    others: list[Term]  # What it must compute besides the values for the next iteration.


def read_iteration(islands: Sequence[Island], loop: Loop, back: Edge) -> Iteration:
    """`islands` are those that the loop holds."""
    inside = [island for island in islands if island.dialect != "spirv"]
    modelled = {op for island in inside for op in island.ops}
    numbers: dict[Name, int] = {}

    def named(name: Name) -> Term:
        return (
            name.literal.term if name.literal else variable(numbers.setdefault(name, len(numbers)), type_of(name).bits)
        )

    def readers(name: Name) -> list[Operation]:
        """Handing a value to the next iteration does not count."""
        others = back.op.operands[: back.first] + back.op.operands[back.first + len(loop.carried) :]
        return [op for op in name.users if op is not back.op or name in others]

    made: dict[Name, Term] = {}
    for island in inside:
        inputs = list(map(named, island.inputs))
        made.update(zip(island.outputs, without_bitcasts([substitute(root, inputs) for root in island.program.roots])))
    others = [term for name, term in made.items() if readers(name)]

    carried = []
    for number, name in enumerate(loop.carried):
        if name.type is None:
            continue
        following = back.value(number)
        users = [op for op in readers(name) if any(each.block in loop.body for each in (op, *op.ancestors))]
        # Packing happens at the way back, and cancels only against ops of that block.
        cancels = following in made and following.block is back.op.block
        flexible = cancels or following in loop.carried or following.literal
        pinned = not flexible or any(op not in modelled for op in users)
        terms = named(name), made.get(following) or named(following)
        carried.append(Carried(number, name.type, *terms, {op.name for op in users}, pinned, name.maybe_poison))
    return Iteration(carried, others)


class Layout(NamedTuple):
    """The bits of the old values, end to end, as new ones."""

    old: list[Carried]
    new: list[Type]


def choose_layouts(
    iteration: Iteration, trips: int, target: Target, freezes: bool
) -> tuple[list[Layout], list[list[Carried]]]:
    """Layouts for disjoint groups of values, and the groups that only their possible poison keeps from one.

    With `freezes`, new forms freeze their inputs, so poison is not in their way.
    """
    terms = walk([*iteration.others, *(value.following for value in iteration.carried)])
    free = {value.current: value for value in iteration.carried if not value.pinned}
    layouts, blocked = [], []
    for group in dict.fromkeys(_groups(list(free.values()), terms)):
        if not all(current in free for current in group):
            continue
        old = [free[current] for current in group]
        element = old[0].type.element
        if {value.type.element for value in old} != {element} or element.width < _NARROWEST:
            continue
        layout = Layout(old, _flat_types(element, sum(current.bits for current in group), target))
        if _pays(layout, iteration, trips, target):
            if not freezes and any(value.maybe_poison for value in old):
                blocked.append(old)
                continue
            layouts.append(layout)
            free = {current: value for current, value in free.items() if current not in group}
    plainer = (_plainer(value, terms, target) for value in free.values())
    return layouts + [layout for layout in plainer if layout], blocked


def _groups(carried: list[Carried], terms: list[Term]) -> Iterator[tuple[Term, ...]]:
    """Values that the body cuts from one vector, and those that it joins into one, in the order of their lanes."""
    cut_from = defaultdict(list)
    for value in carried:
        source, start, length = pieces(value.following)[0]
        if length == value.type.bits:
            cut_from[source].append((start, value.current))
    groups = [tuple(current for _, current in sorted(cuts, key=lambda cut: cut[0])) for cuts in cut_from.values()]
    currents = {value.current for value in carried}
    groups += [tuple(arg for arg in term.args if arg in currents) for term in terms if term.kind == "concat"]
    return (group for group in groups if len(group) > 1)


def _flat_types(element: Element, bits: int, target: Target) -> list[Type]:
    lanes, most = bits // element.width, target.legal.max_lanes or MAX_LANES
    return [flat(element, min(most, lanes - start)) for start in range(0, lanes, most)]


def _pays(layout: Layout, iteration: Iteration, trips: int, target: Target) -> bool:
    """Whether the iterations save more than it costs to pack before them and unpack after them."""

    def score(roots: Sequence[Term]) -> float:
        return score_of(roots, target)

    currents, followings = [value.current for value in layout.old], [value.following for value in layout.old]
    rest = iteration.others + [value.following for value in iteration.carried if value.current not in currents]
    touched = {*currents, *(source for term in followings for source, _, _ in pieces(term))}
    rest = [root for root in rest if not touched.isdisjoint(walk([root]))]
    packed = [variable(-1 - number, type.bits) for number, type in enumerate(layout.new)]
    unpacked = dict(zip(currents, regrouped(packed, [value.type for value in layout.old])))
    after = transform(rest + regrouped(followings, layout.new), lambda term: unpacked.get(term, term))
    conversions = score(regrouped(currents, layout.new)) + score(list(unpacked.values()))
    return (score(rest + followings) - score(after)) * trips > conversions


def _plainer(value: Carried, terms: list[Term], target: Target) -> Layout | None:
    """The value flat, and in the element type that the body works in, where that spares the body conversions."""
    type = value.type
    if value.users & set(REDUCTIONS) and type.shape and len(type.shape) > 1:  # These need their shapes.
        return None
    element = type.element if value.maybe_poison else _working_element(value, terms)
    reshaped = 1 in (type.shape or ()) or (len(type.shape or ()) > 1 and value.users == {"vector.shape_cast"})
    if not reshaped and element == type.element:
        return None
    return Layout([value], _flat_types(element, type.bits, target))


def _working_element(value: Carried, terms: list[Term]) -> Element:
    """The one element type in which the value is both read and made, or else its own."""
    made = [source for source, _, _ in pieces(value.following) if source is not value.current]
    if not made or any(source.kind != "lanewise" for source in made):
        return value.type.element
    elements = {source.data.result for source in made}
    for term in terms:
        for arg, element in zip(term.args, term.data.operands if term.kind == "lanewise" else ()):
            if any(source is value.current for source, _, _ in pieces(arg)):
                elements.add(element)
    element, *others = elements
    fits = not others and element.width >= _NARROWEST and value.type.bits % element.width == 0
    return element if fits else value.type.element
