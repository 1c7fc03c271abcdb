"""The parts of the GPU timing benchmark that need no GPU."""

import shutil
from pathlib import Path

import gpu_cases
import gpu_timing
import numpy as np
import pytest
from small_functions import binary, need, type_of
from support import BENCH

from egvec import api
from egvec.errors import InputError
from egvec.ir.ops import op_on
from egvec.ir.types import I32
from egvec.toolchain import (
    tools,
)


def test_ptxas_accepts_the_runnable_kernel(tmp_path: Path) -> None:
    need("nvptx")
    text = gpu_cases.ptx(binary("arith.addf", "vector<4xf16>"), "sm_80")
    assert ".entry kernel(" in text
    assert (text.count("ld.volatile"), text.count("st.volatile")) == (4, 2)
    (tmp_path / "kernel.ptx").write_text(text)
    tools.run("ptxas", "-arch=sm_80", str(tmp_path / "kernel.ptx"), "-o", str(tmp_path / "kernel.cubin"))
    assert (tmp_path / "kernel.cubin").stat().st_size


@pytest.mark.parametrize(
    ("results", "stock", "optimized", "same"),
    [
        ("vector<2xf16>", [0x7E00_3C00], [0xFC01_3C00], True),
        ("vector<2xf16>", [0x7E00_3C00], [0x7E00_3C01], False),
        ("vector<2xf16>", [0x7E00_0000], [0x7C00_0000], False),
        ("vector<2xi16>", [0x7E00_0000], [0x7E01_0000], False),
        ("f32", [0], [0x8000_0000], False),
        ("i8 f64", [1, 1, 0x7FF0_0000], [1, 0, 0xFFF8_0000], True),
        ("i8 i64", [1, 0, 0x8000_0000], [1, 1, 0x8000_0000], False),
        ("f8E4M3FN", [0x7F], [0xFF], True),
        ("f8E4M3FN", [0x7F], [0x7E], False),
        ("f8E4M3FNUZ", [0x80], [0x00], False),
        ("vector<8xf4E2M1FN>", [0x7], [0xF], False),
    ],
)
def test_timing_compares_bits_but_for_nans(results: str, stock: list[int], optimized: list[int], same: bool) -> None:
    values = [gpu_cases.describe(type_of(text)) for text in results.split()]
    before, after = np.array([stock, stock], np.uint32), np.array([stock, optimized], np.uint32)
    assert gpu_timing.differing_threads(before, after, values) == (0 if same else 1)


def test_timing_writes_a_pair(tmp_path: Path) -> None:
    need("nvptx")
    add, xor = binary("arith.addi", "vector<5xi8>"), binary("arith.xori", "vector<5xi8>")
    case = gpu_cases.write_pair(add, xor, "pair", "sm_80", tmp_path)
    assert [gpu_timing.Value(**value).words for value in case["arguments"]] == [2, 2]
    assert "xor." in (tmp_path / "pair.optimized.ptx").read_text()
    assert "xor." not in (tmp_path / "pair.stock.ptx").read_text()
    with pytest.raises(InputError, match="different types"):
        gpu_cases.write_pair(add, binary("arith.addi", "i32"), "pair", "sm_80", tmp_path)


def test_a_timed_round_makes_many_calls() -> None:
    need("nvptx")
    text = gpu_cases.ptx(gpu_cases.chained(binary("arith.mulf", "f32")), "sm_80")
    assert (text.count("ld.volatile"), text.count("mul.rn.f32")) == (2, gpu_timing.CALLS)


@pytest.mark.parametrize("chip", ["sm_80", "sm_90"])
def test_ptxas_accepts_each_instruction(chip: str, tmp_path: Path) -> None:
    need("nvptx")
    ops = {op.name: op for op in gpu_cases.instructions(api.load_target(chip))}
    assert {"prmt", "lop3", "dp2a", "cvt_pack", "redux"} <= ops.keys()
    assert ("e4m3x2" in ops) == (chip == "sm_90")
    for op in ops.values():
        name = gpu_cases.write_instruction(op, chip, tmp_path)["name"]
        tools.run("ptxas", f"-arch={chip}", str(tmp_path / f"{name}.ptx"), "-o", str(tmp_path / "kernel.cubin"))


@pytest.mark.parametrize(("combine", "agrees"), [(np.maximum, True), (np.minimum, False)])
def test_an_instruction_is_held_to_its_meaning(combine, agrees: bool, tmp_path: Path, monkeypatch) -> None:
    need("nvptx")
    case = gpu_cases.write_instruction(op_on("redux", I32, "maxui", 32, 1), "sm_80", tmp_path)
    monkeypatch.setattr(gpu_timing, "launch", lambda _, words, __: (combine.reduce(words, axis=2).repeat(32, 0), 0))
    assert gpu_timing.check_instruction(case, tmp_path) == agrees


def test_a_whole_kernel_is_written_and_compared(tmp_path: Path, monkeypatch) -> None:
    need("nvptx")
    if not shutil.which("clang-22"):
        pytest.skip("clang is missing")
    case = gpu_cases.write_kernel(BENCH.parent / "whole" / "q6_ptx_matvec.cpp", "sm_80", tmp_path)
    stock, optimized = (tmp_path / f"q6_ptx_matvec.{variant}.ptx" for variant in gpu_timing.VARIANTS)
    assert case["inputs"] == 2 and "vsub4" in stock.read_text() and "vsub4" not in optimized.read_text()
    tools.run("ptxas", "-arch=sm_80", str(optimized), "-o", str(tmp_path / "kernel.cubin"))
    monkeypatch.setattr(gpu_timing, "ROWS", 1)
    for differs in (False, True):
        outputs = {stock: np.zeros(4), optimized: np.full(4, differs)}
        monkeypatch.setattr(gpu_timing, "launch_kernel", lambda path, *_, outputs=outputs: (outputs[path], 1))
        assert gpu_timing.run_kernel(case, tmp_path) != differs
