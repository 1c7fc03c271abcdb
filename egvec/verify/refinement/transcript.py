"""The queries of a proof, in standard SMT-LIB, for another solver to check."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from egvec.verify.refinement import checked, solver

# SMT-LIB cannot take the bits of a float, but it can say that some bits are that float.
_TO_BITS = re.compile(
    r"\(define-fun (?P<name>\w+) \(\) (?P<sort>\(_ BitVec \d+\)) \(let (?P<let>.*?(?P<cast>\(_ to_fp \d+ \d+\)).*) "
    r"\(ite \(fp\.isNaN r\) (?P<nan>\(_ \w+ \d+\)) \(fp\.to_ieee_bv r\)\)\)\)"
)
_AS_CONSTRAINT = (
    r"(declare-const \g<name> \g<sort>)\n"
    r"(assert (let \g<let> (ite (fp.isNaN r) (= \g<name> \g<nan>) (= (\g<cast> \g<name>) r))))"
)


@contextmanager
def recording() -> Iterator[dict[str, str]]:
    """Collects each query with z3's answer, even those whose answers are cached."""
    asked: dict[str, str] = {}
    checked.checked_wirings.clear()
    solver.listeners.append(asked)
    try:
        yield asked
    finally:
        solver.listeners.pop()


def standalone(query: str, answer: str) -> str:
    logic = "QF_BVFP" if "fp." in query else "QF_BV"
    return f"(set-logic {logic})\n(set-info :status {answer})\n{_TO_BITS.sub(_AS_CONSTRAINT, query)}\n(check-sat)\n"
