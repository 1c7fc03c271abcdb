import json
import random
import re

import pytest
from support import BENCH, egvec

from egvec import api
from egvec.driver.source import function_sources
from egvec.frontend.mlir.document import parse_document
from egvec.frontend.mlir.function import MlirFile
from egvec.frontend.mlir.snippets import read_back
from egvec.target.liveness import live_registers
from egvec.target.settings import with_settings
from egvec.tools.explore.ranges import KeyRange
from egvec.tools.explore.records import FunctionPrice
from egvec.tools.explore.sweep import sweep

SPIRV = BENCH / "founding" / "u4_unpack_spirv.mlir"
UNPACK = BENCH / "founding" / "u4_unpack_nonsplat_shift.mlir"
LOOP = BENCH / "founding" / "loop_many_invariants.mlir"
ZIP = BENCH / "founding" / "shuffle_is_interleave.mlir"


def explored(*arguments):
    result = egvec("explore", *arguments, "--json")
    assert result.exit_code == 0, result.stderr
    [function] = json.loads(result.stdout)["functions"]
    return function


def opt(path, target, settings):
    changes = (f"--set={key}={value}" for key, value in settings.items())
    return egvec("opt", path, "-t", target, "--no-measure", *changes).stdout


def test_winners_are_priced_on_every_target():
    found = explored(UNPACK, "--targets", "gfx1100,sm_80", "--parts", "none")
    amd, nvidia = (found["winners"][target] for target in ("gfx1100", "sm_80"))
    assert found["forms"][amd]["mlir"] == opt(UNPACK, "gfx1100", {})
    assert found["matrix"][amd]["gfx1100"]["instructions"] == found["matrix"][nvidia]["sm_80"]["instructions"] == 10
    assert not found["matrix"][amd]["sm_80"]["legal"]
    portable = found["portable"]
    assert "llvm." not in found["forms"][portable]["mlir"]
    assert all(10 < price["instructions"] < 30 and price["legal"] for price in found["matrix"][portable].values())


@pytest.mark.parametrize(
    ("case", "targets", "objection"),
    [
        ("lowerings/warp_sum_i32_redux.mlir", "generic,gfx942", "it is proved for warps of 32"),
        ("lowerings/s8_to_f16.mlir", "sm_80,inexact", "it may rely on exact rounding"),
    ],
)
def test_a_winner_is_illegal_where_its_proof_does_not_hold(case, targets, objection, tmp_path):
    home, other = targets.split(",")
    (tmp_path / "inexact.toml").write_text('format = 1\nextends = "sm_80"\n[legal]\nexact_floats = false\n')
    models = [api.load_target(home, settings={"subgroup_reduce-addi-i32": 1}), other]
    models[1] = tmp_path / "inexact.toml" if other == "inexact" else other
    [found] = api.explore(BENCH / case, models, parts="none").functions
    assert found.matrix[found.winners[home]][other].objection == objection
    assert found.matrix[found.winners[other]][other].legal


@pytest.mark.parametrize(("path", "key"), [(SPIRV, "shrui-i8-const"), (UNPACK, "perm")])
def test_opt_agrees_on_each_side_of_a_change(path, key):
    found = explored(path, "-t", "gfx1100", "--sweep", f"{key}=0:100", "--parts", "none")
    [swept] = found["sweeps"]
    assert len(swept["spans"]) > 1 and swept["searches"] < 12
    for left, right in zip(swept["spans"], swept["spans"][1:]):
        for span, step in ((left, -0.002), (right, 0.002)):
            value = round(right["low"] + step, 6)
            assert opt(path, "gfx1100", {key: value}) == found["forms"][span["form"]]["mlir"]


class Lines:
    """A study in which the winner is always the lowest of some known lines."""

    def __init__(self, lines):
        self.lines = lines

    def price(self, form, target, settings):
        start, slope = self.lines[form]
        return FunctionPrice(0, 0, 0, start + slope * settings["addi"], True)

    def winner(self, target, settings):
        return min(self.lines, key=lambda form: self.price(form, target, settings).score)


@pytest.mark.parametrize("seed", range(10))
def test_a_sweep_finds_each_crossing_in_a_few_searches(seed):
    rng, target = random.Random(seed), api.load_target("generic")
    crossings = sorted(rng.sample(range(1, 400), rng.randint(1, 5)))
    lines, start, slope = {"input": (0, 20)}, 0, 20
    for crossing in crossings:
        drop = rng.randint(1, 3)
        start, slope = start + drop * crossing / 4, slope - drop
        lines[str(crossing)] = start, slope
    found = sweep(Lines(lines), target, KeyRange("addi", 0, 100))
    assert [(span.low, span.form) for span in found.spans[1:]] == [(each / 4, str(each)) for each in crossings]
    assert found.searches <= 4 * len(crossings) + 2


def test_hoisting_grows_with_registers_and_makes_a_front(tmp_path):
    found = explored(LOOP, "-t", "aie2", "--set", "registers=6", "--sweep", "registers=3:7", "--forms", tmp_path)
    forms = [found["forms"][span["form"]]["mlir"] for span in found["sweeps"][0]["spans"]]
    assert [text.partition("scf.for")[0].count("vector.broadcast") for text in forms] == [0, 1, 2, 3, 4]
    prices = [point["price"] for point in found["fronts"]["aie2"]]
    assert [price["registers"] for price in prices] == [3, 4, 5, 6]
    assert [price["instructions"] - prices[0]["instructions"] for price in prices] == [0, -15, -30, -45]
    point = found["fronts"]["aie2"][1]
    saved = tmp_path / f"loop_many_invariants.{point['form']}.mlir"
    assert saved.read_text() == opt(LOOP, "aie2", point["settings"])


def test_two_keys_give_a_map():
    found = explored(
        SPIRV, "-t", "generic", "--sweep", "shrui=0:4", "--sweep", "ops.shrui-splat=1:6", "--parts", "none"
    )
    changes = {row["at"]["ops.shrui-splat"]: [span["low"] for span in row["spans"][1:]] for row in found["sweeps"]}
    # Two per-lane shifts and a mask, against a splat shift, or against a mask and a shift of the word.
    assert changes == {1: []} | {splat: [0.5] for splat in range(2, 7)}


def test_a_key_without_effect_is_pointed_out():
    [swept] = explored(SPIRV, "-t", "spirv-rdna3", "--sweep", "shrui=0:9", "--parts", "none")["sweeps"]
    assert len(swept["spans"]) == 1 and "shrui-i8-const" in swept["note"]


def test_a_target_without_the_instruction_is_not_given_it():
    found = explored(ZIP, "-t", "gfx1100,sm_80", "--set", "prmt=0", "--sweep", "perm=0:1", "--parts", "none")
    assert [each["target"] for each in found["sweeps"]] == ["gfx1100"]
    assert found["notes"] == ["no sweep, as the target 'sm_80' has no instruction 'perm'"]


def test_the_text_has_every_part():
    text = egvec("explore", BENCH / "lowerings" / "u4_to_f16_scaled.mlir", "-t", "gfx1100").stdout
    assert re.findall(r"(?m)^  (\w+)", text) == ["Each", "Pareto", "Optimality", "What", "Forms"]
    assert re.search(r"Target +Form +Instructions +Cycles +Live registers +Remark\n", text)
    assert re.search(r"gfx1100 +A( +[\d.]+){3} +winner\n", text)


@pytest.mark.parametrize(
    ("key", "changed"),
    [
        ("machine.registers", {"machine.registers"}),
        ("Registers", {"machine.registers"}),
        ("objective.cycles", {"objective.cycles"}),
        ("ops.shrui.cycles", {"ops.shrui.cycles"}),
        ("shrui", {"ops.shrui.cycles", "ops.shrui.instructions"}),
        ("shr?i-splat.lanes", {"ops.shrui-splat.lanes", "ops.shrsi-splat.lanes"}),
        ("muli-i8.instructions", {f"ops.muli-i8.{field}" for field in ("instructions", "cycles", "lanes", "source")}),
    ],
)
def test_keys(key, changed):
    def flat(table, prefix=""):
        if not isinstance(table, dict):
            return {(prefix[1:], str(table))}
        return {pair for name, value in table.items() for pair in flat(value, f"{prefix}.{name}")}

    target = api.load_target("generic")
    old, new = (flat(each.model.model_dump()) for each in (target, with_settings(target, {key: 7})))
    assert {name for name, _ in new - old} == changed


def test_set_works_on_cost():
    assert ": 20 instructions, 8 cycles" in egvec("cost", SPIRV, "-t", "generic", "--set=shrui.instructions=8").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "machine.regsters=4"], "did you mean 'machine.registers'?"),
        (["--sweep", "shrui-splt=0:4"], "did you mean 'shrui-splat'?"),
        (["--sweep", "ops.shrui.cycels=0:4"], "did you mean 'ops.shrui.cycles'?"),
        (["--set", "registers=1.5"], "registers=1.5: Input should be a valid integer"),
        (["--set", "shrui=-1"], "greater than or equal to 0"),
        (["--set", "shrui"], "is not KEY=VALUE"),
        (["--set", "prmt=1"], "has no instruction 'prmt'"),
        (["--sweep", "shrui=4:1"], "no value of the key is in this range"),
        (["--sweep", "shrui=0:inf"], "'inf' is not a number"),
        (["--sweep", "shrui=4"], "is not KEY=LO:HI"),
        (["--sweep", "a=0:1", "--sweep", "b=0:1", "--sweep", "c=0:1"], "at most two keys"),
        (["--assume", "aa=0:1"], "no value is named %aa"),
        (["--parts", "frnt"], "'frnt' is none of"),
        (["-t", "Generic"], "two of the targets are named 'generic'"),
    ],
)
def test_bad_arguments(arguments, message):
    result = egvec("explore", ZIP, "-t", "generic", *arguments)
    assert result.exit_code == 2 and message in result.stderr


def test_renaming_registers_takes_none():
    program = read_back(
        """func.func @f(%a: vector<8xi8>, %b: i32) -> (i32, i32) {
          %words = vector.bitcast %a : vector<8xi8> to vector<2xi32>
          %low = vector.extract %words[0] : i32 from vector<2xi32>
          %high = vector.extract %words[1] : i32 from vector<2xi32>
          %sum = arith.addi %low, %b : i32
          %product = arith.muli %low, %b : i32
          %last = arith.addi %sum, %high : i32
          return %product, %last : i32, i32
        }""",
        32,
    )
    assert live_registers(program, api.load_target("generic")) == 4


def test_a_function_is_taken_alone_where_it_parses_alone():
    text = """module {
  func.func private @elsewhere()
  func.func @short() { return }
  func.func @own(%x: i32) -> i32 {
    return %x : i32
  }
  func.func @caller() {
    call @elsewhere() : () -> ()
    return
  }
}
"""
    short, own, caller = function_sources(MlirFile(parse_document("m", text)))
    assert (own.text, own.line) == ("func.func @own(%x: i32) -> i32 {\n  return %x : i32\n}\n", 4)
    assert (caller.text, caller.number) == (text, 2)
    assert short.text == "func.func @short() { return }\n"
