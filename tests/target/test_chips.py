"""The table of chips, and their rates, against the real compilers."""

import pytest
import rates
from support import measurable

from egvec.errors import InputError, ToolError
from egvec.target.chips import model_for, on_chip
from egvec.target.load import load_target
from egvec.toolchain import measure, probes
from egvec.toolchain.calibrate import function_of

# One of each family, and of each generation in a family.
AMD = ("gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1151", "gfx1201")
NVIDIA = ("sm_75", "sm_80", "sm_86", "sm_87", "sm_89", "sm_90a", "sm_100", "sm_103", "sm_110", "sm_120")


@pytest.mark.parametrize("chip", AMD + NVIDIA)
def test_each_instruction_of_a_chip_compiles_for_it(chip):
    target = measurable(chip)
    every = [*probes.intrinsics(target.backend, chip), *probes.warp_ops(target.backend, target.warp_size)]
    names = {row.name for row in target.backend.instructions if target.has(row.name)}
    listed = [probe for probe in every if probe.key in names]
    outcomes = measure(list(map(function_of, listed)), target.model.machine.backend, chip)
    assert {probe.key for probe in listed} == names
    assert {probe.key: str(each) for probe, each in zip(listed, outcomes) if isinstance(each, ToolError)} == {}


def test_a_chip_has_its_own_model():
    assert model_for("gfx90a").model.machine.chip == "gfx90a" and model_for("gfx90a").warp_size == 64
    assert model_for("sm_90").has("e4m3x2") and not model_for("sm_86").has("e4m3x2")
    assert not model_for("sm_75").has("redux") and not model_for("sm_60").has("dp4a")
    assert load_target("sm_87").issue == model_for("sm_86").issue != model_for("sm_80").issue
    with pytest.raises(InputError, match="no cost model is for gfx803"):
        model_for("gfx803")


@pytest.mark.parametrize(
    ("name", "opcode", "chips"),
    [
        ("e4m3x2", "F2FP", "sm_89 sm_90a sm_100 sm_120"),
        ("cvt_f32_fp8", "v_cvt_f32_fp8", "gfx950 gfx1201"),
        ("cvt_f32_fp8_fnuz", "v_cvt_f32_fp8", "gfx942"),
        ("sdot2", "v_dot2", "gfx908 gfx90a gfx942 gfx950 gfx1030"),
        ("sudot4", "v_dot4_i32_iu8", "gfx1100 gfx1151 gfx1201"),
        ("sat_pk_u8", "v_sat_pk_u8_i16", "gfx1100 gfx1151 gfx1201"),
        ("vabsdiff4", "VABSDIFF4", "sm_75 sm_80 sm_86 sm_89 sm_90a sm_100"),
    ],
)
def test_the_chips_on_which_an_instruction_is_one_step(name, opcode, chips):
    every = set(AMD + NVIDIA) - {"gfx906", "sm_87", "sm_103", "sm_110"}
    prices = {chip: model_for(chip).model.ops.get(name) for chip in every}
    assert {chip for chip, price in prices.items() if price and price.instructions == 1} == set(chips.split())
    target = measurable(chips.split()[0])
    [probe] = (each for each in probes.intrinsics(target.backend, target.name) if each.key == name)
    [measured] = measure([function_of(probe)], target.model.machine.backend, target.name)
    assert sum(count for own, count in measured.opcodes.items() if own.startswith(opcode)) == probe.steps


def test_a_named_model_is_held_to_the_real_chip():
    held = on_chip(load_target("gfx1100"), "gfx90a")
    assert (held.model.machine.chip, held.warp_size, held.issue.cycles) == (
        "gfx90a",
        64,
        model_for("gfx90a").issue.cycles,
    )
    assert held.has("perm") and not held.has("sudot4") and not held.has("permlanex16")
    assert set(held.exchanges) == set(model_for("gfx90a").exchanges) < set(model_for("gfx1100").exchanges)
    assert on_chip(load_target("sm_80"), "sm_86").issue.pipes == model_for("sm_86").issue.pipes
    with pytest.raises(InputError, match="'sm_80' is for the nvptx back end, and gfx90a is not"):
        on_chip(load_target("sm_80"), "gfx90a")


def test_an_unknown_chip_gets_no_instruction():
    held = on_chip(load_target("gfx1100"), "gfx803")
    assert held.model.machine.chip == "gfx803" and not held.has("perm") and not held.legal.exchanges


def test_a_model_of_the_very_chip_keeps_its_rates(tmp_path):
    path = tmp_path / "timed.toml"
    path.write_text('format = 1\nextends = "sm_86"\nsource = "Timed"\n[issue.cycles]\nPRMT = 3')
    assert on_chip(load_target(str(path)), "sm_86").issue.time({"PRMT": 2}) == 6
    assert on_chip(load_target(str(path)), "sm_89").issue.time({"PRMT": 2}) == 4


def test_pipes_overlap():
    time = model_for("sm_80").issue.time
    assert time({"LOP3": 8}) == time({"LOP3": 4, "PRMT": 4}) == time({"LOP3": 8, "IMAD": 8}) == 16
    assert time({"LOP3": 8, "IMAD": 8, "HFMA2": 8}) == 24
    assert time({"I2F": 4, "LOP3": 8}) == time({"FRND": 4}) == time({"BREV": 4}) == 32


def test_a_model_without_pipes_sums_its_cycles(tmp_path):
    path = tmp_path / "old.toml"
    path.write_text('format = 1\nextends = "generic"\nsource = "Old"\n[issue.cycles]\nI2F = 4\nHFMA2 = 0.5')
    assert load_target(str(path)).issue.time({"I2F": 2, "HFMA2.MMA": 2, "LOP3": 3}) == 12


@pytest.mark.parametrize("chip", ["sm_80", "sm_86"])
def test_rates_agree_with_the_stall_counts(chip):
    names = ("f16 fma", "f32 add", "round", "reverse bits")
    assert rates.disagreements(chip, measurable(chip).issue, names) == []


def test_another_chips_rates_do_not():
    assert rates.disagreements("sm_86", measurable("sm_80").issue, ["f32 add"])
