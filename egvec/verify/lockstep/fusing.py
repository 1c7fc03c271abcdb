"""Where the old function lets each product fuse with its sum, an `fma` of the new one may be read as the two steps."""

from collections.abc import Sequence

from egvec.ir.ops import is_op, op_on
from egvec.ir.terms import Term, lanewise, transform, walk

_PASSING = ("negf", "select", "bitcast", "extf", "truncf")  # A product may come through these unchanged.


def may_fuse(roots: Sequence[Term]) -> bool:
    """A contraction may, as may ops with the flag `contract`. An `fma` of its own must stay one."""
    products: dict[Term, bool] = {}  # For each term that holds one, whether it has the flag.
    found = False
    for term in walk(roots):
        given = [products[arg] for arg in term.args if arg in products]
        if is_op(term, "fma"):
            return False
        if is_op(term, "mulf"):
            products[term] = "contract" in term.data.flags
        elif given and (term.kind in ("gather", "concat") or is_op(term, *_PASSING)):
            products[term] = all(given)
        elif is_op(term, "addf", "subf") or term.kind == "composite":
            combine = term.data.fold.combine if term.kind == "composite" else term.data
            if given and not (all(given) and "contract" in combine.flags):
                return False
            found |= "contract" in combine.flags
    return found


def unfused(roots: Sequence[Term]) -> list[Term]:
    def in_two_steps(term: Term) -> Term:
        if not is_op(term, "fma"):
            return term
        (a, b, c), element, flags = term.args, term.data.result, term.data.flags
        product = lanewise(op_on("mulf", element)._replace(flags=flags), a, b)
        return lanewise(op_on("addf", element)._replace(flags=flags), product, c)

    return transform(roots, in_two_steps)
