"""Seeded random programs and the benchmark's cases, through the whole pipeline."""

import json
import re

import fuzz
import numpy as np
import pytest
from programs import random_function, random_program
from support import BENCH, egvec
from warp_runner import Memory, assert_same_meaning, run_warp

from egvec import api
from egvec.ir.evaluate import run
from egvec.ir.numbers import from_reals, to_reals
from egvec.ir.types import F32
from egvec.target.load import shipped_models

TARGETS = list(shipped_models())


def verdict_on(seed, steps=6, name=""):
    """Optimizes a short program for that target or the next in turn, and runs both sides on the evaluator."""
    source = random_function(seed, steps)
    target = api.load_target(name or TARGETS[seed % len(TARGETS)], portable=seed % 5 == 0)
    result = api.optimize(source, target, resources=api.Resources(jobs=0, cache=False))
    programs, [function] = [fuzz.program_of(text) for text in (source, result.mlir)], result.functions
    inputs = fuzz.inputs_for(programs[0], seed)
    assert fuzz.agree(programs[0], *(run(program, inputs, fuzz.SAMPLES).outputs for program in programs))
    assert not function.errors and not any(island.refuted for island in function.islands)
    return function.verdict


@pytest.mark.parametrize("seed", range(32))
def test_random_programs_keep_their_results(seed):
    verdict_on(seed)


def test_the_fuzzer_writes_8_to_25_ops():
    sizes = [len(re.findall(r"= (?!arith.constant)", random_program(seed))) for seed in range(300)]
    assert (min(sizes), max(sizes) <= 25) == (8, True)


@pytest.mark.parametrize("target", TARGETS)
def test_every_lowering_goes_through(target, tmp_path):
    written = ("-o", tmp_path, "--report", tmp_path / "report.json")
    result = egvec("opt", BENCH / "lowerings", "-t", target, "--no-measure", *written)
    assert result.exit_code == 0
    functions = [f for file in json.loads((tmp_path / "report.json").read_text())["files"] for f in file["functions"]]
    assert len(functions) == len(list((BENCH / "lowerings").iterdir()))
    assert not any(island["refuted"] or island["unproved"] for f in functions for island in f["islands"])
    assert egvec("cost", tmp_path, "-t", target).exit_code == 0


@pytest.mark.parametrize("target", ["sm_80", "gfx1100"])
def test_an_optimized_warp_region_runs_as_it_did(target):
    path = BENCH / "founding" / "warp_reduction_of_argument.mlir"
    assert_same_meaning(path.read_text(), egvec("opt", path, "-t", target).stdout)


@pytest.mark.parametrize("target", ["sm_80", "gfx1100"])
def test_the_optimized_warp_reduction_gives_its_documented_result(target):
    text = egvec("opt", BENCH / "founding" / "warp_reduction.mlir", "-t", target).stdout
    data, start = Memory(from_reals(np.arange(1024.0) % 32, F32)), from_reals(np.full(32, 2.0), F32)
    [result] = run_warp(text, [np.arange(32), data, start])
    assert "warp_execute" not in text and to_reals(result, F32).tolist() == [np.float32(158.74)] * 32


def test_a_sum_whose_low_bits_are_an_operand_is_proved():
    assert verdict_on(105082, steps=3, name="gfx90a") == "proved"


def test_a_float_sum_of_converted_bytes_is_proved():
    """Its first addend, +0, drops out only because no converted integer is -0."""
    source = """func.func @f(%a: vector<16xi8>) -> bf16 {
      %wide = arith.uitofp %a : vector<16xi8> to vector<16xbf16>
      %sum = vector.reduction <add>, %wide : vector<16xbf16> into bf16
      return %sum : bf16
    }"""
    [function] = api.optimize(source, "gfx1100", resources=api.Resources(jobs=0)).functions
    assert function.verdict == "proved" and not any(island.unproved for island in function.islands)
