"""An island's price, op by op. Each step that the machine takes is charged to the first op that has need of it."""

import re
from collections.abc import Sequence

from egvec.frontend.function import Language, snippets
from egvec.frontend.mlir.text.masks import with_masks_in_hex
from egvec.ir.program import Program
from egvec.ir.terms import Term, pieces, split_bits, walk
from egvec.target.charges import assembly, itemized
from egvec.target.model import Cost, Target
from egvec.target.price import price_program
from egvec.tools.explain.records import Listing, OpCost


def listing(language: Language, text: str, target: Target, threads: int, origins: Sequence[str] = ()) -> Listing:
    """`text` is an island as a function, and `origins` go with its steps."""
    text = with_masks_in_hex(text) if language == "mlir" else text
    program, lines = snippets(language).read_back(text, threads), text.splitlines()
    ops = [OpCost(line.strip()) for line in lines[1 : lines.index("}") - 1]]
    rest = iter(ops)  # In MLIR, the ops that are not steps are literals.
    names = [step.name if language == "mlir" else "" for step in program.steps]
    steps = [next(op for op in rest if not name or re.match(rf'[^=]*= "?{name}\b', op.mlir)) for name in names]
    for op, origin in zip(steps, origins):
        op.origin = origin
    if ops:
        _charge(program, [*steps, ops[-1]], target)
    return Listing(text, price_program(program, target), ops)


def _charge(program: Program, ops: list[OpCost], target: Target) -> None:
    """`ops` has one for each step, and a last one for what no step asks for."""
    charges, lowered = itemized(program, target)
    makers: dict[Term, int] = {}  # The first op that takes that step, or that has that register in its result.
    seen: set[Term] = set()
    registers: list[list[Term]] = []
    for number, step in enumerate(program.steps):
        results = [lowered[term] for term, _ in step.results]
        seen.update(new := walk(results, stop=seen.__contains__))
        registers.append([bits for term in results for bits in split_bits(term, target.register_bits)])
        for term in (*(term for term in new if term.kind == "lanewise"), *registers[-1]):
            makers.setdefault(term, number)

    askers: dict[Term, int] = {}  # The first op that reads that register.
    fused: dict[int, int] = {}  # For an op, the one whose instruction takes it in.
    for term, cost, entries, operands, is_packed in charges:
        term = term.args[0] if is_packed else term
        number = makers.get(term, askers.get(term, -1))
        op, once = ops[number], sum(entry.instructions + entry.cycles for entry in entries)
        times = (cost.instructions + cost.cycles) / once if once else 1
        op.cost += cost
        for key in (target.keys[id(entry)] for entry in entries):
            op.keys[key] = round(op.keys.get(key, 0) + times, 6)
        for operand in operands:
            askers.setdefault(operand, number)
        if term.kind == "lanewise" and len(operands) > 1:
            sources = {source for operand in operands for source, _, _ in pieces(operand)}
            inner = (own for arg in term.args if arg.kind == "lanewise" for own in walk([arg], sources.__contains__))
            fused.update((makers[own], number) for own in inner if own.kind == "lanewise" and own not in sources)

    for number, (op, step) in enumerate(zip(ops, program.steps)):
        op.cost = Cost(round(op.cost.instructions, 6), round(op.cost.cycles, 6))
        if fused.get(number, number) != number:
            user = re.findall(r"%[\w.$#-]+", ops[fused[number]].mlir)[0]
            op.note = f"{'in part ' * bool(op.keys)}fused into {user}"
        elif not op.keys and step.computes:
            op.note = "folds away"
        elif not op.keys and any(makers[bits] == number and _costs(bits, target) for bits in registers[number]):
            op.note = "merges into its users"
        elif op.cost == Cost():
            op.note = "free"


def _costs(register: Term, target: Target) -> bool:
    move, times = assembly(register, target)
    return bool(move and times and (move.instructions or move.cycles))
