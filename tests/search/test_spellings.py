"""The result does not depend on the spelling, the rules are what finds it, and each rule has a case."""

import pytest
import respell
from support import BENCH, programs_in

import rules
from egvec import api
from egvec.search import island
from egvec.target.price import price
from egvec.verify.refinement import is_proved


def best_of(case, target):
    [program] = programs_in((BENCH / f"{case}.mlir").read_text())
    found = island.search(island.Query(program, target, target.warp_size, is_proved))
    return min(price(form, target).instructions for form in found.forms)


@pytest.mark.parametrize(
    ("case", "target", "most"),
    [
        ("spellings/scaled_dot.weights", "sm_80", 5),
        ("spellings/average_u8.halves", "gfx1100", 4),
        ("spellings/relu_s8.wide", "sm_80", 12),
    ],
)
def test_the_rules_find_what_the_tactics_alone_do_not(case, target, most, monkeypatch):
    assert best_of(case, api.load_target(target)) <= most
    monkeypatch.setattr(island, "shipped_rules", tuple)
    assert best_of(case, api.load_target(target)) >= 1.5 * most


def test_rules_reach_the_cases_that_were_written_for_them():
    fired = rules.fired_in([rules.WITNESSES], api.load_target("gfx1100"))
    assert {"algebra.factor", "amdgpu.sdot8", "idiom.average-up", "sum.narrow"} <= fired


def test_egglog_decides_most_guards():
    paths = [BENCH / f"formats/{name}.mlir" for name in ("add_sat_u8", "q4_k_dot", "gptq_to_f16")]
    rejected, matched = rules.rejections(paths, api.load_target("gfx1100"))
    assert 0 < rejected < matched / 4


@pytest.mark.parametrize("case", ["formats/alpha_blend", "formats/q4_k_dot", "spellings/scaled_dot.weights"])
def test_random_spellings_cost_the_same(case):
    target = api.load_target("sm_80")
    texts = {respell.spelling(f"{case}.mlir", seed, 4) for seed in range(3)}
    results = [api.optimize(text, target, measure=False, resources=api.Resources(jobs=0)) for text in texts]
    assert len(texts) == 3 and {result.functions[0].verdict for result in results} == {"proved"}
    assert max(result.functions[0].after.instructions for result in results) <= 1.15 * best_of(case, target)


def test_the_identities_of_the_respellings_are_proved():
    assert api.prove(respell.IDENTITIES).result == "proved"
