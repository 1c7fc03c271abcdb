import re
from dataclasses import replace

import numpy as np
import pytest
from support import BENCH, CASE_FILES, IN_THIS_PROCESS, egvec, programs_in

from egvec.driver import choose
from egvec.ir import circuit, wires
from egvec.ir.numbers import are_nan, compute
from egvec.ir.ops import op_on
from egvec.ir.terms import Op, const
from egvec.ir.types import BF16, F16, F32
from egvec.search import island as search
from egvec.verify.refinement import Verdict, refines
from egvec.verify.refinement.solver import solve
from egvec.verify.refinement.transcript import recording

PAIRS = {
    re.search(r"// (\w+: .*)", chunk)[1]: chunk
    for chunk in (CASE_FILES / "refinement.mlir").read_text().split("// -----\n")
}
UNPACK = BENCH / "founding" / "u4_unpack_nonsplat_shift.mlir"


@pytest.mark.parametrize("claim", PAIRS)
def test_verdicts(claim):
    assert refines(*programs_in(PAIRS[claim])).result == claim.partition(":")[0]


def test_z3_checks_the_bit_tracking(monkeypatch):
    def gullible(op, operands, role):
        return (0,) if op.name == "cmpi" else wires.track(op, operands, role)

    monkeypatch.setattr(circuit, "track", gullible)
    monkeypatch.setattr(circuit, "_tracked", circuit._tracked.__wrapped__)  # Without its cache.
    verdict = refines(*programs_in(PAIRS["refuted: one value in four billion, which no sample finds"]))
    assert verdict == Verdict("unknown", "the tracking of bits")


def test_a_wrong_candidate_is_reported_and_the_next_best_is_used(monkeypatch):
    def with_a_wrong_form(query, *rest):
        found = search.search(query, *rest)
        return replace(found, forms={tuple(const(0, root.bits) for root in found.start): None} | found.forms)

    monkeypatch.setattr(choose, "search", with_a_wrong_form)
    result = egvec("opt", UNPACK, "-t", "gfx1100", *IN_THIS_PROCESS)
    assert "REFUTED" in result.stderr and "bug in egvec" in result.stderr
    assert "amdgcn.perm" in result.stdout


def test_no_proof_no_change(monkeypatch):
    monkeypatch.setattr(choose, "refines", lambda *_: Verdict("unknown", "lane 0"))
    result = egvec("opt", UNPACK, "-t", "gfx1100", *IN_THIS_PROCESS)
    assert result.stdout == UNPACK.read_text()
    assert "z3 could not prove lane 0" in result.stderr


def test_poison_through_a_chain_of_selects_takes_short_queries():
    """Each step chooses among both earlier values, so a poison flag for each path would double every time."""
    lines = ["%c = arith.cmpi slt, %x0, %y0 : i32"]
    for n in range(14):
        lines += [
            f"%c{n} = arith.cmpi ult, %z, %x{n} : i32",
            f"%s{n} = arith.subi %x{n}, %z overflow<nsw> : i32",
            f"%t{n} = arith.subi %z, %y{n} overflow<nsw> : i32",
            f"%x{n + 1} = arith.select %c{n}, %s{n}, %t{n} : i32",
            f"%y{n + 1} = arith.select %c, %t{n}, %s{n} : i32",
        ]
    lines += ["%d = arith.addi %x14, %x14 overflow<nuw> : i32", "%r = arith.maxui %d, %x14 : i32"]
    text = "func.func @f(%x0: i32, %y0: i32, %z: i32) -> i32 {\n" + "\n".join(lines) + "\nreturn %r : i32 }"
    [before], [after] = programs_in(text), programs_in(text.replace("return %r", "return %d"))
    with recording() as asked:
        assert refines(before, after).result == "proved"
    assert max(query.count("\n") for query in asked) < 2000


def test_a_query_that_is_too_long_to_read_is_not_asked():
    assert solve("(assert false)").result == "unsat"
    assert solve("(assert false)" + " " * (3 << 20)).result == "unknown"


def test_a_copied_nan_keeps_its_bits():
    copy, product = programs_in("""
        func.func @copy(%x: f32) -> f32 { return %x : f32 }
        func.func @product(%x: f32) -> f32 {
          %one = arith.constant 1.0 : f32
          %r = arith.mulf %x, %one : f32
          return %r : f32
        }""")
    assert refines(product, copy).result == "proved"
    assert refines(copy, product).result == "unknown"


def test_only_in_llvm_ir_does_a_constant_nan_keep_its_bits():
    text = "func.func @f{0}() -> f16 {{\n%r = arith.constant 0x{0} : f16\nreturn %r : f16 }}\n"
    old, new = programs_in(text.format("7E00") + text.format("7F00"))
    assert (refines(old, new).result, refines(replace(old, exact_nans=True), new).result) == ("proved", "unknown")


@pytest.mark.parametrize("half", [F16, BF16], ids=str)
@pytest.mark.parametrize("name", ["addf", "subf", "mulf"])
def test_rounding_through_f32_is_rounding_once(name, half):
    """The prover trusts this. Here every number meets a few others, tiny ones among them."""
    x = np.arange(1 << 16, dtype=np.uint64)
    for y in (1, 3, 0x007F, 0x0155, 0x03FF, 0x1E01, 0x2BFF, 0x3555, 0x3BFF, 0x3F7F, 0x3F81, 0xBC01, 0x7BFF):
        operands = [x, np.full_like(x, y)]
        wide = compute(op_on(name, F32), [compute(Op("extf", (half,), F32), [each]) for each in operands])
        twice, once = compute(Op("truncf", (F32,), half), [wide]), compute(op_on(name, half), operands)
        assert ((twice == once) | (are_nan(twice, half) & are_nan(once, half))).all()
