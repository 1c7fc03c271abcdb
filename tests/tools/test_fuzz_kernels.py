"""The fuzzer of C++ kernels finds no fault in a few seeds, and finds each kind of fault that is planted."""

import re
from dataclasses import replace

import cpu
import fuzz_kernels
import pytest
import whole
from support import BENCH, measurable

from egvec import api
from egvec.toolchain.clang import required_clang

SEED = 1  # Its kernel has a helper that stores.


@pytest.fixture(autouse=True)
def compilers():
    try:
        cpu.require()
        required_clang()
    except api.ToolError as missing:
        pytest.skip(str(missing))


def test_it_finds_no_fault():
    found = set().union(*map(fuzz_kernels.fuzz, range(4)))
    assert {"changed", "in header"} <= found and not found & set(fuzz_kernels.FAULTS)


@pytest.mark.parametrize(
    ("pattern", "fault", "finding"),
    [(r"(?m)^  store .*", "", "wrong"), (r"(?m)^  store (.*)", r"  store volatile \1\n" * 8, "slower")],
)
def test_it_finds_a_fault_in_the_result(monkeypatch, pattern, fault, finding):
    def faulty(*arguments, **options):
        result = optimize(*arguments, **options)
        return replace(result, files=[replace(each, mlir=re.sub(pattern, fault, each.before)) for each in result.files])

    optimize = api.optimize
    monkeypatch.setattr(api, "optimize", faulty)
    assert finding in fuzz_kernels.fuzz(SEED)


def test_it_finds_a_store_that_a_header_loses(monkeypatch):
    def faulty(result):
        header = to_cpp(result)
        return replace(header, text=re.sub(r"(?m)^  egvec::store.*", "", header.text, count=1))

    to_cpp = api.Optimized.to_cpp
    monkeypatch.setattr(api.Optimized, "to_cpp", faulty)
    assert "wrong header" in fuzz_kernels.fuzz(SEED)


@pytest.mark.parametrize(
    ("pattern", "fault"),
    [
        (r"(?m)^(  \S+ = load i32, .*align) 4", r"\1 512"),
        (r"(?m)^  \S+ = load i32, (ptr[^,]*),.*", r"%more = load <4 x i64>, \1, align 1\n\g<0>"),
    ],
    ids=["misaligned", "too wide"],
)
def test_it_sees_an_access_that_oversteps(pattern, fault):
    kernel = fuzz_kernels.random_kernel(SEED)
    llvm = fuzz_kernels.to_llvm(kernel.source(), "sm_80", kernel.options)
    old, new = (fuzz_kernels.observed(each, kernel, ()) for each in (llvm, re.sub(pattern, fault, llvm, count=1)))
    assert old.memory == new.memory and new.oversteps(old) and not old.oversteps(old)


@pytest.mark.parametrize("chip", fuzz_kernels.CHIPS)
def test_a_whole_kernel_comes_near_its_expert_form(chip):
    measurable(chip)
    row = whole.measure(BENCH.parent / "whole" / "q5_matvec.cpp", chip)
    assert row.remarks == "proved" and row.egvec <= row.expert < row.stock / 3
