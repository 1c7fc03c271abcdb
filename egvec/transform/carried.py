"""Carries the values of each loop in their cheapest layout, with the conversions outside.

The proof is an induction. Its claim is that unpacking the new values gives a refinement of the old ones. The new values
are always made by packing, both on the way in (the base) and on the way back (the step). So both come down to one
lemma, proved of the ops as written: for any x, unpack(pack(x)) refines x.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from egvec.cost.target import Target
from egvec.ir.program import Program, Value
from egvec.ir.terms import substitute, variable
from egvec.ir.types import Type, integer
from egvec.mlir.document import Operation
from egvec.mlir.islands import Survey, survey
from egvec.mlir.loop_carried import carry_as, conversion, read_iteration
from egvec.mlir.loops import Loop, all_loops, trip_count
from egvec.prove import refines
from egvec.transform import Outcome
from egvec.transform.carried_layouts import Layout, choose_layouts, regrouped


def repack(function: Operation, target: Target, lacks: Collection[str] = (), found: Survey | None = None) -> Outcome:
    """Leaves conversions at the top and the bottom of each body, for the search of its islands to cancel.

    `found` is a survey of the function as it stands, if there is one.
    """
    outcome, loops = Outcome(), all_loops(function)
    # Inner loops go first, as their conversions then show the outer ones what to carry.
    for number in reversed(range(len(loops))):
        if loops[number].carried:
            found = found or survey(function, target.warp_size)
            done = _repack_loop(function, found, loops[number], target, {*target.legal.forbidden, *lacks})
            outcome.notes[:0] = [f"loop {number + 1}: {note}" for note in done.notes]
            if done.changed:
                outcome.changed, loops, found = True, all_loops(function), None
    return outcome


def _repack_loop(function: Operation, found: Survey, loop: Loop, target: Target, forbidden: set[str]) -> Outcome:
    edges, trips = loop.edges(), trip_count(loop)
    if edges is None or trips == 0:
        return Outcome()
    iteration = read_iteration(function, found, loop, edges[1])
    layouts, notes = choose_layouts(iteration, trips or target.model.machine.default_trips, target)
    if not layouts:
        return Outcome(False, notes)

    old = [value for layout in layouts for value in layout.old]
    old_types, new_types = [value.type for value in old], [type for layout in layouts for type in layout.new]
    pack = conversion(loop, old_types, _regrouping(old_types, new_types), forbidden)
    unpack = conversion(loop, new_types, _regrouping(new_types, old_types), forbidden)
    maybe_poison = frozenset(number for number, value in enumerate(old) if value.maybe_poison)
    if not round_trips(pack.program, unpack.program, maybe_poison):
        return Outcome(False, [*notes, "keeps its layout, as a better one could not be proved"])
    carry_as(loop, [value.number for value in old], pack, unpack)
    return Outcome(True, list(dict.fromkeys(map(_describe, layouts))) + notes)


def _variables(types: Sequence[Type]) -> list[Value]:
    return [Value(variable(number, type.bits), type) for number, type in enumerate(types)]


def _regrouping(inputs: Sequence[Type], outputs: Sequence[Type]) -> list[Value]:
    return list(map(Value, regrouped([term for term, _ in _variables(inputs)], outputs), outputs))


def round_trips(pack: Program, unpack: Program, maybe_poison: frozenset[int]) -> bool:
    """Whether unpack(pack(x)) is proved to refine x. Floats count as integers, so that even a NaN keeps its bits."""
    types = [type._replace(element=integer(type.element.width)) for type in pack.inputs]
    same = Program(pack.inputs, tuple(_variables(types)), maybe_poison=maybe_poison)
    back = tuple(Value(substitute(root, pack.roots), type) for root, type in zip(unpack.roots, types, strict=True))
    return not (pack.traps or unpack.traps) and refines(same, replace(same, outputs=back)).result == "proved"


def _describe(layout: Layout) -> str:
    return f"carries {_listed([value.type for value in layout.old])} as {_listed(layout.new)}"


def _listed(types: Sequence[Type]) -> str:
    return " and ".join(
        f"{types.count(type)} x " * (types.count(type) > 1) + str(type) for type in dict.fromkeys(types)
    )
