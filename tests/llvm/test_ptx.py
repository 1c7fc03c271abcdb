"""Inline PTX: its meanings against the machine code that ptxas makes of it, and what must stay opaque."""

import re
from itertools import product

import pytest
import sass_runner
from support import CASE_FILES, measurable

from egvec.frontend.llvm.parsing import read_module
from egvec.frontend.llvm.reader import KernelReader
from egvec.ir.dataflow import program_of_block
from egvec.ir.evaluate import random_inputs, run
from egvec.toolchain import tools

SAMPLES = 32


def lines_of(name):
    return [line for line in (CASE_FILES / "ptx" / name).read_text().splitlines() if not line.startswith("#")]


def spelled_out(line):
    return map("".join, product(*(part.split("|") for part in re.split(r"\[(.*?)\]", line))))


def blocks_of(calls):
    """For each call, a function that makes it on four words."""
    head = "define i32 @f{}(i32 %a, i32 %b, i32 %c, i32 %d)"
    text = "".join(f"{head.format(n)} {{\n  %r = call i32 {call}\n  ret i32 %r\n}}\n" for n, call in enumerate(calls))
    module = read_module("test", text.encode())
    return [KernelReader(function, module).read(32).body[0] for function in module.functions]


def on_four_words(text):
    return f'asm "{text}", "=r,r,r,r,r"(i32 %a, i32 %b, i32 %c, i32 %d)'


def machine_code(texts, folder):
    parameters = ", ".join(f".reg .b32 r{number}" for number in range(1, 5))
    functions = (f".visible .func (.reg .b32 r0) f{n}({parameters}) {{ {text} ret; }}" for n, text in enumerate(texts))
    source, cubin = folder / "all.ptx", folder / "all.cubin"
    source.write_text("\n".join([".version 8.0\n.target sm_75\n.address_size 64", *functions]).replace("$", "r"))
    options = ["--compile-only", "--disable-optimizer-constants", "--gpu-name=sm_75"]
    tools.execute("ptxas", [tools.find("ptxas"), *options, source, "-o", cubin])
    listing = tools.execute(
        "nvdisasm", [tools.find("nvdisasm"), "--print-code", "--no-dataflow", cubin]
    ).output.decode()
    found = dict(re.findall(r"(?s)\.section\s+\.text\.f(\d+),(.*?RET)", listing))
    return [sass_runner.parse(found[str(number)]) for number in range(len(texts))]


def test_meanings_agree_with_what_ptxas_makes(tmp_path):
    measurable("sm_75")
    texts = [text for line in lines_of("on_words.txt") for text in spelled_out(line)]
    wrong = {}
    for text, block, code in zip(texts, blocks_of(map(on_four_words, texts)), machine_code(texts, tmp_path)):
        program = program_of_block(block)
        inputs = random_inputs(program.inputs, frozenset(), SAMPLES)
        [found] = run(program, inputs, SAMPLES).outputs
        assert not found.poison.any(), text
        for *words, result in zip(*(each.lanes(32)[:, 0].tolist() for each in (*inputs, found))):
            if sass_runner.run(code, words) != result:
                wrong[text] = [hex(word) for word in (*words, result, sass_runner.run(code, words))]
    assert wrong == {}


@pytest.mark.parametrize("line", lines_of("opaque.txt"))
def test_it_stays_opaque(line):
    [block] = blocks_of([line if line.startswith("asm ") else on_four_words(line)])
    assert block.ops[-2].meaning is None
