"""A program as flat tuples, which go to a worker and into the cache's key. Pickling terms would recurse too deep."""

from functools import lru_cache
from typing import Any

from egvec.ir.folds import Fold
from egvec.ir.program import Program, Step, Value
from egvec.ir.terms import Term, walk

Encoded = tuple[Any, ...]


@lru_cache(maxsize=1 << 6)  # Unrolled code has the same island again and again.
def encode(program: Program) -> Encoded:
    """Equal programs give equal tuples."""
    numbers, rows = dict[Term, int](), list[Encoded]()

    def number(root: Term) -> int:
        for term in () if root in numbers else walk([root], stop=numbers.__contains__):
            if term not in numbers:
                rows.append((term.kind, datum(term), tuple([numbers[arg] for arg in term.args]), term.bits))
                numbers[term] = len(rows) - 1
        return numbers[root]

    def datum(term: Term) -> object:
        if term.kind == "composite":
            combine, folded, start = term.data.fold
            fold = combine, number(folded), tuple(map(number, start))
            return term.data._replace(body=number(term.data.body), fold=fold)
        return hex(term.data) if term.kind == "const" else term.data  # `repr` refuses a very long decimal.

    def values(each: tuple[Value, ...]) -> Encoded:
        return tuple([(number(term), type) for term, type in each])

    steps = tuple((step.name, values(step.operands), values(step.results), step.computes) for step in program.steps)
    outputs = values(program.outputs)
    setting = tuple(sorted(program.maybe_poison)), program.exact_nans, program.flushed
    return tuple(rows), program.inputs, outputs, steps, *setting


def decode(encoded: Encoded) -> Program:
    rows, inputs, outputs, steps, maybe_poison, exact_nans, flushed = encoded
    terms: list[Term] = []
    for kind, data, args, bits in rows:
        if kind == "composite":
            combine, folded, start = data.fold
            data = data._replace(
                body=terms[data.body], fold=Fold(combine, terms[folded], tuple(terms[n] for n in start))
            )
        terms.append(Term(kind, int(data, 16) if kind == "const" else data, tuple([terms[n] for n in args]), bits))

    def values(each: Encoded) -> tuple[Value, ...]:
        return tuple([Value(terms[number], type) for number, type in each])

    own = tuple(Step(name, values(operands), values(results), computes) for name, operands, results, computes in steps)
    return Program(inputs, values(outputs), own, frozenset(maybe_poison), exact_nans, flushed)
