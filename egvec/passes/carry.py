"""Carries the values of each loop in their cheapest layout, with the conversions outside.

    loop(x: vector<1x8xf16>)              loop(y: vector<8xf16> = pack(x))
      yield body(x)                 ->      yield pack(body(unpack(y)))

The proof is an induction. Its claim is that unpacking the new values gives a refinement of the old ones. The new values
are always made by packing, both on the way in (the base) and on the way back (the step). So both come down to one
lemma, proved of the ops as written: for any x, unpack(pack(x)) refines x. Integers that are wider than they
need be have other proofs, in `narrowing`, and so have accumulators that are joined, in `carried_sums`.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from typing import NamedTuple

from egvec.analysis.islands import Island, Survey, survey
from egvec.analysis.trips import expected_trips
from egvec.frontend.dialects.forms import Form, new_name
from egvec.frontend.dialects.write.writer import write_form
from egvec.ir.dataflow import program_of_block, type_of
from egvec.ir.kernel import Kernel, Name, Operation, Outcome, erase, insert_before
from egvec.ir.loops import Edge, Loop
from egvec.ir.program import Program, Prover, Value
from egvec.ir.terms import regrouped, substitute, variable
from egvec.ir.types import I32, WORD, Type, flat, integer
from egvec.passes.carried_layouts import Carried, Layout, choose_layouts, read_iteration
from egvec.passes.carried_sums import Sums, find_sums, is_outside
from egvec.passes.narrowing import extended, is_wide, only_low_word_matters, stays_in_a_word, truncated
from egvec.target.model import Target

Writer = Callable[[Sequence[Type], Sequence[Value]], Form]


class _Repacking(NamedTuple):
    loop: Loop
    values: list[int]  # Among those that it carries.
    pack: Form
    unpack: Form


def repack(
    found: Survey, target: Target, prove: Prover, lacks: Collection[str], name_of: Callable[[Name], str]
) -> Outcome:
    """Leaves conversions at the top and the bottom of each body, for the search of its islands to cancel."""
    kernel = found.kernel
    write = partial(write_form, dialect=kernel.dialect, forbidden={*target.legal.forbidden, *lacks})
    notes: dict[Loop, list[str]] = {loop: [] for loop in kernel.all_loops}
    # A chip with vector registers has an add for all the accumulators at once.
    joined = join_sums(kernel, prove, write) if target.register_bits == WORD else {}
    for loop, sums in joined.items():
        notes[loop].append(f"carries {sum(map(len, sums.groups))} accumulators as {len(sums.groups)}")
    changed = is_stale = bool(joined)
    # Inner loops go first, as their conversions then show the outer ones what to carry. Loops of one height do not
    # overlap, so one survey serves them all.
    for loops in _by_height(kernel) if kernel.dialect != "ptx" else ():  # PTX has only whole registers.
        if not (carrying := [loop for loop in loops if loop.carried]):
            continue
        if is_stale:
            found, is_stale = survey(kernel, found.objection, found.given), False
        islands = defaultdict(list)
        for island in found.islands:
            for loop in island.loops:
                islands[loop].append(island)
        planner = _Planner(target, prove, write, name_of, freezes=kernel.dialect == "llvm")
        for plan in [planner.plan(loop, islands[loop], notes[loop]) for loop in carrying]:
            if plan:
                _carry_as(kernel, *plan)
                changed = is_stale = True
    return Outcome(changed, [f"loop {number}: {note}" for number, own in enumerate(notes.values(), 1) for note in own])


def join_sums(kernel: Kernel, prove: Prover, write: Writer) -> dict[Loop, Sums]:
    """Gives the loops that it has changed."""
    joined = {}
    for loop in reversed(kernel.all_loops):
        if (edges := loop.edges()) and (sums := find_sums(kernel, loop, edges[1], prove)):
            for op, term in sums.flagged.items():
                _respell(kernel, op, write(list(map(type_of, op.operands)), [Value(term, type_of(op.results[0]))]))
            totals = [Type(I32)] * len(sums.groups)
            pack = list(map(Value, sums.packed([term for term, _ in _variables(sums.types)]), totals))
            unpack = list(map(Value, sums.unpacked([term for term, _ in _variables(totals)]), sums.types))
            lasts, forms = list(map(edges[1].value, sums.numbers)), (write(sums.types, pack), write(totals, unpack))
            _carry_as(kernel, loop, sums.numbers, *forms)
            if not loop.is_structured:
                _leave_with_sums(kernel, loop, lasts, forms[1])
            joined[loop] = sums
    return joined


def _respell(kernel: Kernel, op: Operation, form: Form) -> None:
    ops, [result] = form.applied(op.operands, kernel.threads, op)
    insert_before(op, ops)
    op.results[0].replace_with(result)
    erase([op])


def _leave_with_sums(kernel: Kernel, loop: Loop, lasts: Sequence[Name], unpack: Form) -> None:
    """What follows a cycle of branches reads the values of its last iteration, and not those that it carries."""
    edges = loop.edges()
    assert edges
    back, count = edges[1], len(loop.carried)
    totals = [back.value(number) for number in range(count - len(unpack.inputs), count)]
    ops, results = unpack.applied(totals, kernel.threads, loop.head)
    insert_before(back.op, ops)
    for old, new in zip(lasts, results):
        old.replace_with(new, [user for user in old.users if user is back.op or is_outside(loop, user)])


def _by_height(kernel: Kernel) -> list[list[Loop]]:
    """The innermost loops, then those that hold only such loops, and so on."""
    heights: dict[Loop, int] = {}
    levels = defaultdict(list)
    for loop in reversed(kernel.all_loops):
        heights[loop] = 1 + max(map(heights.__getitem__, loop.inner), default=0)
        levels[heights[loop]].append(loop)
    return [levels[height] for height in sorted(levels)]


@dataclass
class _Planner:
    target: Target
    prove: Prover
    write: Writer
    name_of: Callable[[Name], str]
    freezes: bool

    def plan(self, loop: Loop, islands: Sequence[Island], notes: list[str]) -> _Repacking | None:
        edges, trips = loop.edges(), expected_trips(loop, self.target.model.machine.default_trips)
        if edges is None or trips == 0:
            return None
        entry, back = edges
        iteration = read_iteration(islands, loop, back)
        wide = [value for value in iteration.carried if is_wide(value.type)]
        if narrow := [value for value in wide if self._fits_a_word(value, loop, entry)]:
            notes.append(_describe(Layout(narrow, [flat(I32, value.type.lanes) for value in narrow])))
            return self._narrowing(loop, narrow)
        layouts, blocked = choose_layouts(iteration, trips, self.target, self.freezes)
        for group in blocked:
            names = ", ".join(self.name_of(loop.carried[value.number]) for value in group if value.maybe_poison)
            notes.append(f"does not pack {len(group)} values, as {names} may be poison")
        plan = self._regrouping(loop, layouts) if layouts else None
        if plan:
            notes[:0] = dict.fromkeys(map(_describe, layouts))
        elif layouts:
            notes.append("keeps its layout, as a better one could not be proved")
        return plan

    def _fits_a_word(self, value: Carried, loop: Loop, entry: Edge) -> bool:
        if only_low_word_matters(loop.carried[value.number], self.prove):
            return True
        return stays_in_a_word(value, entry.value(value.number).literal, loop, self.prove)

    def _narrowing(self, loop: Loop, old: list[Carried]) -> _Repacking:
        wide_types, narrow_types = [value.type for value in old], [flat(I32, value.type.lanes) for value in old]
        pairs = list(zip(_variables(wide_types), _variables(narrow_types)))
        pack = [Value(truncated(wide.term, wide.type.element), narrow.type) for wide, narrow in pairs]
        unpack = [Value(extended(narrow.term, wide.type.element), wide.type) for wide, narrow in pairs]
        numbers = [value.number for value in old]
        return _Repacking(loop, numbers, self.write(wide_types, pack), self.write(narrow_types, unpack))

    def _regrouping(self, loop: Loop, layouts: list[Layout]) -> _Repacking | None:
        def converting(inputs: list[Type], outputs: list[Type]) -> Form:
            terms = regrouped([term for term, _ in _variables(inputs)], outputs)
            return self.write(inputs, list(map(Value, terms, outputs)))

        old = [value for layout in layouts for value in layout.old]
        old_types, new_types = [value.type for value in old], [type for layout in layouts for type in layout.new]
        forms = converting(old_types, new_types), converting(new_types, old_types)
        maybe_poison = frozenset(number for number, value in enumerate(old) if value.maybe_poison)
        pack, unpack = (program_of_block(form.as_block(1)) for form in forms)
        is_proved = round_trips(pack, unpack, maybe_poison, self.prove)
        return _Repacking(loop, [value.number for value in old], *forms) if is_proved else None


def _variables(types: Sequence[Type]) -> list[Value]:
    return [Value(variable(number, type.bits), type) for number, type in enumerate(types)]


@lru_cache(maxsize=64)  # Loops in a row often carry the same types.
def round_trips(pack: Program, unpack: Program, maybe_poison: frozenset[int], prove: Prover) -> bool:
    """Whether unpack(pack(x)) is proved to refine x. Floats count as integers, so that even a NaN keeps its bits."""
    types = [type._replace(element=integer(type.element.width)) for type in pack.inputs]
    same = Program(pack.inputs, tuple(_variables(types)), maybe_poison=maybe_poison)
    back = tuple(Value(substitute(root, pack.roots), type) for root, type in zip(unpack.roots, types, strict=True))
    return not (pack.traps or unpack.traps) and prove(same, replace(same, outputs=back))


def _describe(layout: Layout) -> str:
    return f"carries {_listed([value.type for value in layout.old])} as {_listed(layout.new)}"


def _listed(types: Sequence[Type]) -> str:
    return " and ".join(f"{count} x {type}" if count > 1 else str(type) for type, count in Counter(types).items())


def _carry_as(kernel: Kernel, loop: Loop, numbers: Sequence[int], pack: Form, unpack: Form) -> None:
    """Carries what `pack` makes of those values, after the rest. Their readers get what `unpack` makes of that."""
    edges, head, first, carried = loop.edges(), loop.head, loop.first, loop.carried
    assert edges
    old, kept = [carried[number] for number in numbers], [n for n in range(len(carried)) if n not in numbers]

    def before(anchor: Operation, form: Form, names: Sequence[Name]) -> list[Name]:
        ops, results = form.applied(names, kernel.threads, head)
        insert_before(anchor, ops)
        return results

    for edge in edges:
        operands = list(edge.op.operands)
        packed = before(edge.op, pack, [edge.value(number) for number in numbers])
        operands[edge.first : edge.first + len(carried)] = [*map(edge.value, kept), *packed]
        edge.op.set_operands(operands)
    new = list(map(new_name, unpack.inputs))
    first.set_arguments([name for name in first.arguments if name not in old] + new)

    # Each block unpacks for itself, so that the ops join its islands, and those after the loop stay there.
    unpacked = cache(lambda block: before(block.ops[0], unpack, new))
    for index, name in enumerate(old):
        for user in list(name.users):
            block = next(each.block for each in (user, *user.ancestors) if each.parent is first.parent)
            name.replace_with(unpacked(block)[index], [user])

    if loop.is_structured:
        results, new = head.results, list(map(new_name, unpack.inputs))
        head.set_results([results[number] for number in kept] + new)
        following = head.block.ops[head.block.ops.index(head) + 1]
        for number, name in zip(numbers, before(following, unpack, new)):
            results[number].replace_with(name)
