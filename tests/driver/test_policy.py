"""Which changes stay."""

import math

from egvec.driver.measuring import Count, count_of_kernel
from egvec.driver.policy import Work, score, veto
from egvec.driver.records import LoopReport
from egvec.target.load import load_target
from egvec.target.model import Cost
from egvec.target.settings import with_settings
from egvec.toolchain import amdgpu, sass
from egvec.toolchain.records import MachineCode

TARGET = load_target("sm_80")
STOCK = Count((Cost(40, 60),))


def wins(new, stock=STOCK, loops=(), target=TARGET):
    return score(new, stock, target, Work(loops)) < score(stock, stock, target, Work(loops))


def test_fewer_cycles_win_and_then_fewer_instructions():
    assert wins(Count((Cost(50, 50),))) and wins(Count((Cost(39, 60),)))
    assert not wins(STOCK) and not wins(Count((Cost(41, 60),))) and not wins(Count((Cost(1, 61),)))


def test_a_model_may_ask_for_the_shortest():
    shortest = with_settings(TARGET, {"objective.instructions": 1, "objective.cycles": 0.05})
    assert wins(Count((Cost(30, 70),)), target=shortest) and not wins(Count((Cost(50, 50),)), target=shortest)


def test_a_form_may_spill_no_more_than_the_input():
    spilling = Count((Cost(4, 4),), spills=2)
    assert veto(spilling, STOCK, TARGET) == "spills" and score(spilling, STOCK, TARGET) == math.inf
    assert wins(spilling, Count(STOCK.by_depth, spills=2))


def test_nothing_stays_without_both_counts():
    failed = Count(failure="llc failed")
    assert not wins(failed) and not wins(Count((Cost(1, 1),)), failed)
    assert "llc failed" in veto(failed, STOCK, TARGET)


def test_a_loop_counts_as_often_as_it_runs():
    stock, new = Count((Cost(5, 5), Cost(9, 9))), Count((Cost(10, 10), Cost(8, 8)))
    assert wins(new, stock) and not wins(new, stock, [LoopReport(trips=4)])


def test_a_loop_that_moves_less_runs_more_often_unless_the_change_has_saved_those_bytes():
    stock = Count((Cost(), Cost(10, 10)), traffic_by_depth=(0, 64))
    new = Count((Cost(), Cost(8, 8)), traffic_by_depth=(0, 32))
    assert veto(new, stock, TARGET) == "is slower" and not veto(new, stock, TARGET, Work(traffic=0.5))


def test_loads_and_uniform_work_take_a_slot_on_nvidia():
    lines = "".join(f"/*0000*/ {opcode} R0, R1 ;\n" for opcode in ("LDG.E.64", "UIADD3", "LOP3.LUT", "STL", "ULDC") * 2)
    lines += "/*0000*/ UMOV UR0, UR1 ;\n" * 10
    count = count_of_kernel(MachineCode(sass.kernels_in(f".section .text.k,\n{lines}")["k"], 8), TARGET)
    assert (count.total, count.spills, count.traffic_by_depth) == (Cost(4, 20), 2, (16,))


def test_scalar_work_issues_beside_vector_work_on_amd():
    lines = " v_add_u32 v0, v0, v1\n s_add_u32 s0, s0, s1\n s_waitcnt vmcnt(0)\n" * 8
    lines += " buffer_store_dword v0, off, s[0:3], 0 ; 4-byte Folded Spill\n"
    count = count_of_kernel(MachineCode(amdgpu.read(lines), 8), load_target("gfx90a"))
    assert (count.total, count.spills) == (Cost(9, 9), 1)
