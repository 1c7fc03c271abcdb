"""The price of one node, apart from its neighbours. Extraction goes by these, and whole forms are then priced again."""

from functools import lru_cache

from egvec.ir.arith import BITWISE
from egvec.ir.circuit import Circuit, cell_for, split
from egvec.ir.ops import crosses_threads, definition, is_op, op_on
from egvec.ir.terms import Term, lanewise, pieces, split_bits, split_lanes, variable
from egvec.ir.types import WORD
from egvec.ir.wires import Wires, constant_wires
from egvec.target.charges import assembly
from egvec.target.fusion import fused_price
from egvec.target.legalize import legalize
from egvec.target.model import Target, variants_of
from egvec.target.price import score_of

_PLAINNESS = 0.001  # Of two forms that cost the same, the one with fewer ops wins.
_ILLEGAL = 1e6
_MASK, _LOGIC = 0.4, 0.8  # Of an instruction: a constant mask, and other logic, often fuse with a neighbour.
_PART_BYTE = 2  # Instructions that routing takes for a word whose fields do not start and end at bytes.


@lru_cache(maxsize=1 << 14)
def node_cost(term: Term, target: Target) -> float:
    """As the back end would compile the node. An idiom is dearer than any form that can be written."""
    if term.kind in ("gather", "concat"):
        moves = (assembly(register, target) for register in split_bits(term, target.register_bits))
        return _PLAINNESS + sum(target.score(move) * times for move, times in moves if move)
    if term.kind != "lanewise":
        return _PLAINNESS + score_of([term], target)
    is_legal = is_op(term, "pairsum", "bitcast") or (target.allows(term.data) and target.writes(term.data))
    return _PLAINNESS + _op_cost(term, target) + (0 if is_legal else _ILLEGAL)


def _op_cost(term: Term, target: Target) -> float:
    op = term.data
    if op.name == "bitcast":
        return 0
    if op.name == "pairsum":
        op = op_on("addi", op.result)
        return target.score(target.price(op)) * -(-term.lanes // target.lanes(op, target.price(op)))
    if definition(op).pattern:
        fused = fused_price(op.name, [arg.data if arg.kind == "const" else None for arg in term.args], target)
        return term.lanes * (target.score(fused) if fused else 1 if target.ternary_logic else 2)
    if crosses_threads(term):
        return term.lanes * target.score(target.price(op))
    if all(element.width >= target.register_bits for element in (*op.operands, op.result)):
        return term.lanes * target.score(target.price(op, variants_of(term)))
    # Narrow lanes must be taken out of their registers and put back, which only pricing a whole term sees.
    narrowest = min(element.width for element in (*op.operands, op.result))
    sample = split_lanes(term, max(1, 2 * target.register_bits // max(narrowest, 8)))[0]
    return _priced_whole(sample, target) * term.lanes / sample.lanes


@lru_cache(maxsize=1 << 12)
def _priced_whole(sample: Term, target: Target) -> float:
    """Each operand is taken to be in registers of its own, unless it is a constant or a splat."""
    args = [
        arg if arg.kind == "const" or len(pieces(arg)) > 1 else variable(n, arg.bits)
        for n, arg in enumerate(sample.args)
    ]
    return score_of(legalize([lanewise(sample.data, *args)], target), target)


@lru_cache(maxsize=1 << 14)
def routed_cost(term: Term, target: Target) -> float:
    """An estimate of the node once bit routing has been over it: what only moves bits takes a step or two a word."""
    cost, words = node_cost(term, target), -(-term.bits // WORD)
    if term.kind in ("gather", "concat"):
        in_bytes = all(start % 8 == length % 8 == 0 for _, start, length in pieces(term))
        return min(cost, _PLAINNESS + words * (1 if in_bytes else _PART_BYTE))
    if term.kind != "lanewise" or definition(term.data).is_idiom:
        return cost
    narrow = min(element.width for element in (*term.data.operands, term.data.result))
    if is_op(term, "uitofp", "sitofp") and narrow <= 8 and term.data.result.width == 16:
        return min(cost, words * ((2 if narrow == 8 else 1 + _PART_BYTE) + _MASK))
    if is_op(term, *BITWISE) and term.data.result.width > 1 and any(arg.kind == "const" for arg in term.args):
        return min(cost, words * _MASK)
    if is_op(term, *BITWISE) and term.data.result.width == WORD:
        return cost * _LOGIC
    if _is_wiring(term):
        changes_width = is_op(term, "extui", "extsi", "trunci") and 1 < narrow < 8
        steps = _PART_BYTE if changes_width or is_op(term, "extsi", "shrsi") else 1
        estimate = _PLAINNESS + words * (1 if narrow == WORD or term.data.result.width == WORD else steps)
        # A truncation to words' worth of low bits is free only to LLVM, which goes on to keep each lane in a register.
        return estimate if cost >= _ILLEGAL or is_op(term, "extui", "extsi", "trunci") else min(cost, estimate)
    return cost


def packed_cost(term: Term, target: Target) -> float:
    """On a chip that did any integer op on a word of lanes in one step. The best form by this shows the algebra."""
    if term.kind != "lanewise" or definition(term.data).on_floats or is_op(term, "pairsum"):
        return routed_cost(term, target)
    widest = max(element.width for element in (*term.data.operands, term.data.result))
    if (widest >= WORD and not definition(term.data).is_idiom) or definition(term.data).trap:
        return routed_cost(term, target)
    return _PLAINNESS + -(-term.lanes * widest // WORD)


def lane_cost(term: Term, target: Target) -> float:
    """The same without idioms. Bit routing sees each lane of such a form, and so can look it up in a table."""
    is_idiom = term.kind == "lanewise" and definition(term.data).is_idiom
    return routed_cost(term, target) if is_idiom else packed_cost(term, target)


def _is_wiring(term: Term) -> bool:
    """Whether each bit of the result is a constant, or a bit of an operand."""
    op, circuit = term.data, Circuit()
    if definition(op).on_floats or sum(arg.kind != "const" for arg in term.args) > 1:
        return False
    operands: list[list[Wires]] = []
    for arg, element in zip(term.args, op.operands):
        if arg.kind == "const":
            operands.append(split(constant_wires(arg.data, arg.bits), element.width))
        else:
            operands.append([circuit.free(element.width)] * term.lanes)
    return all(min(circuit.known(cell_for(op, lane))) >= 0 for lane in set(zip(*operands)))
