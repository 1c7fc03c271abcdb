"""Finds the islands of a kernel: the groups of modelled ops that are searched, each as one program."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from egvec.analysis.amounts import amount_views
from egvec.analysis.convergence import convergent_exchanges, sends_float_word
from egvec.analysis.facts import TermFacts
from egvec.analysis.grouping import groups_in, uses
from egvec.analysis.memory_flows import Given, Passed
from egvec.analysis.poison import mark_poison
from egvec.graphs import reachable
from egvec.ir.dataflow import inputs_of, program_of
from egvec.ir.kernel import LOWERED, Block, Kernel, Name, Operation
from egvec.ir.loops import Loop
from egvec.ir.nans import as_computed
from egvec.ir.ops import Objection, crosses_threads, is_op, is_speculatable, objection_to
from egvec.ir.program import Program

# Regions to stay out of. A linalg body is yet to be vectorized, and the other two change what their one op means.
_CLOSED = ("linalg.", "iree_linalg_ext.", "vector.mask", "spirv.SpecConstantOperation")
_SHIFTS = ("llvm.shl", "llvm.lshr", "llvm.ashr")


@dataclass
class Island:
    ops: list[Operation]
    inputs: list[Name]
    outputs: list[Name]
    anchor: Operation  # New ops go just before this one.
    program: Program
    loops: tuple[Loop, ...]  # Those around it, the outermost first.
    dialect: str  # That of the new ops.
    input_depths: tuple[int, ...]  # For each input, how many of those loops it is made in.


@dataclass
class Survey:
    kernel: Kernel
    objection: Objection | None = None
    given: Given = frozenset()
    left_out: set[Operation] = field(default_factory=set)  # These join no island, though they are modelled.
    islands: list[Island] = field(default_factory=list)
    unmodelled: Counter[str] = field(default_factory=Counter)
    passed: set[Passed] = field(default_factory=set)

    @cached_property
    def convergent(self) -> set[Operation]:
        return convergent_exchanges(self.kernel)

    @property
    def is_one_island(self) -> bool:
        """Whether the function is one island and nothing else, with the same arguments and results."""
        if len(self.islands) != 1 or len(self.kernel.body) != 1 or self.unmodelled:
            return False
        [island], [block] = self.islands, self.kernel.body
        return island.inputs == block.arguments and island.outputs == block.ops[-1].operands


def survey(kernel: Kernel, objection: Objection | None = None, given: Given = frozenset()) -> Survey:
    """Also marks the values that may be poison. `given` says where other functions may leave poison for this one."""
    found = Survey(kernel, objection, given, _addressing(kernel) if kernel.dialect in LOWERED else set())
    if not kernel.closed_by:
        _visit(kernel.body, found)
    if shifts := [op for island in found.islands if island.dialect == "llvm" for op in _unbounded_shifts(island)]:
        found = Survey(kernel, objection, given, found.left_out | _with_sources(shifts))
        _visit(kernel.body, found)
    if kernel.has_poison:
        found.passed = mark_poison(kernel, [(each.inputs, each.outputs, each.program) for each in found.islands], given)
    for island in found.islands:
        if island.dialect == "ptx":
            island.program = replace(island.program, outputs=tuple(map(as_computed, island.program.outputs)))
        if island.dialect in LOWERED:  # There, a new form freezes the inputs that may be poison.
            island.program = replace(island.program, exact_nans=True)
        else:
            numbers = frozenset(number for number, name in enumerate(island.inputs) if name.maybe_poison)
            island.program = replace(island.program, maybe_poison=numbers)
    return found


def is_closed(name: str) -> bool:
    """Whether egvec stays out of the regions of such an op."""
    return name.startswith(_CLOSED)


def _visit(blocks: list[Block], found: Survey) -> None:
    kernel = found.kernel
    running = [block for block in blocks if block in kernel.loops]
    modelled = {block: _modelled_in(block, found) for block in running if _is_in_order(block)}
    if cyclic := len(running) - len(modelled):
        holder = blocks[0].parent
        found.unmodelled[f"{holder.name if holder else 'the function'} (it uses a value before making it)"] += cyclic
    free = set().union(*modelled.values())  # In no island yet.
    islands: dict[Block, list[Island]] = {block: [] for block in modelled}
    for block in reversed(modelled):  # An island may take ops from earlier blocks.
        own = modelled[block] & free
        free -= own
        for group in groups_in(block.ops, own) if own else ():
            members = [block.ops[position] for position in sorted(group.positions)]
            anchor = block.ops[min(group.deadline, max(group.positions) + 1)]
            members = _taken_for(members, free, kernel) + members if kernel.dialect in LOWERED else members
            if island := _island(members, anchor, group.dialect or kernel.dialect, kernel):
                islands[block].append(island)
    for block, own_islands in islands.items():
        found.islands += own_islands
        for op in block.ops:
            if op.regions and not is_closed(op.name):
                _visit(op.blocks, found)


def _modelled_in(block: Block, found: Survey) -> set[Operation]:
    modelled = set()
    for op in block.ops[:-1]:  # The last is the terminator.
        if op.is_literal:
            continue
        reason = op.why_opaque if op.meaning is None else _objection_to(op, found)
        if op.meaning is None or reason:
            found.unmodelled[f"{op.name} ({reason})" if reason else op.name] += 1
        elif op not in found.left_out:
            modelled.add(op)
    return modelled


def _objection_to(op: Operation, found: Survey) -> str:
    if found.kernel.dialect == "llvm" and any(map(crosses_threads, op.terms)):
        if op not in found.convergent:
            return "some threads may be inactive"
        if sends_float_word(op):
            return "a float of 32 bits has no cheaper exchange"
    # As a plain op it would lose its rounding modifier, and a back end that is told to fuse all would fuse it.
    if op.name == "llvm.inline_asm" and any(is_op(term, "fence") for term in op.terms):
        return "it states its rounding"
    return objection_to((op.meaning or {}).values(), found.objection) if found.objection else ""


def _is_in_order(block: Block) -> bool:
    """In a graph region, a value may be used before it is made."""
    used: set[Name] = set()
    for op in block.ops:
        used.update(uses(op))
        if not used.isdisjoint(op.results):
            return False
    return True


def _taken_for(members: list[Operation], free: set[Operation], kernel: Kernel) -> list[Operation]:
    """Takes from `free` the ops of other blocks, in the same loops, whose results only these ops use. In order.

    A masked access is a branch in LLVM, so the work between a load and a store may lie in several blocks.
    """
    inside, taken, loops = set(members), list[Operation](), kernel.loops[members[0].block]
    pending = [name for member in members for name in member.operands]
    while pending:
        op = pending.pop().definer
        if op is None or op not in free or kernel.loops[op.block] != loops:
            continue
        is_private = all(user in inside for name in op.results for user in name.users)
        if is_private and all(map(is_speculatable, op.terms)):
            free.remove(op)
            taken.append(op)
            inside.add(op)
            pending += op.operands
    return taken[::-1]


def _island(ops: list[Operation], anchor: Operation, dialect: str, kernel: Kernel) -> Island | None:
    inside, inputs = set(ops), inputs_of(ops)
    outputs = [name for op in ops for name in op.results if not inside.issuperset(name.users)]
    if not outputs:
        return None
    # In the order of the block, so that an island which is a whole function compiles just as that function does.
    if not any(name.definer for name in inputs):
        inputs.sort(key=lambda name: (*name.block.arguments, name).index(name))
    if Counter(anchor.operands) == Counter(outputs):
        outputs = list(anchor.operands)
    loops = kernel.loops[anchor.block]
    depths = tuple(len(set(kernel.loops.get(name.block, ())) & set(loops)) for name in inputs)
    return Island(
        ops, inputs, outputs, anchor, program_of(ops, inputs, outputs, views=amount_views(ops)), loops, dialect, depths
    )


def _addressing(kernel: Kernel) -> set[Operation]:
    """The ops that go into an address or a branch. The back end folds them away, or a scalar unit runs them."""
    ops = kernel.ops
    names = [name for op in ops if op.stride or op.name.endswith("getelementptr") for name in op.operands]
    names += [op.operands[0] for op in ops if op.name == "llvm.cond_br"]
    # The condition of an assumption becomes no code, and a form that relied on it must not make it `true`.
    assumed = (name.definer for op in ops if "@llvm.assume" in op.attributes.get("text", "") for name in op.operands)
    return _with_sources(name.definer for name in names) | set(filter(None, assumed))


def _with_sources(ops: Iterable[Operation | None]) -> set[Operation]:
    """With all the arithmetic that goes into them. An island with that would have to end early, and split the rest."""

    def arithmetic(each: Iterable[Operation | None]) -> list[Operation]:
        others = ("llvm.call_intrinsic", "llvm.inline_asm", "llvm.insertelement", "llvm.shufflevector")
        return [op for op in each if op and op.meaning and op.name.startswith(LOWERED) and op.name not in others]

    return reachable(arithmetic(ops), lambda op: arithmetic(name.definer for name in op.operands))


def _unbounded_shifts(island: Island) -> list[Operation]:
    """Those that may shift too far. No word could hold their poison beside another lane.

    As an input of the island, such a result is frozen, and can be packed.
    """
    steps = zip(island.ops, island.program.steps, strict=True)
    amounts = {op: step.operands[1] for op, step in steps if op.name in _SHIFTS}
    facts = TermFacts()
    return [op for op, (term, type) in amounts.items() if not facts.is_below(term, type.element.width)]
