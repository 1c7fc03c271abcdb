"""Holds the meanings of memory, masks, indices and tensors to what MLIR's own lowering computes."""

import random
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from hunt import judged, replayed, transformed
from memory_programs import DYNAMIC_SIZE, MOST_INDEX, memory_program

from egvec import api
from egvec.errors import ToolError
from egvec.frontend.mlir.indexed import indexed_type
from egvec.toolchain import tools
from egvec.verify.counterexample import Counterexample, LaneValue, NamedValue
from egvec.verify.files import functions_of, read_document
from egvec.verify.refuting.reproducer import LOWERING, reproducer
from egvec.verify.symbolic.shaped import shaped_type

pytestmark = pytest.mark.skipif(not shutil.which("mlir-runner-22"), reason="MLIR 22 is not installed")
MISCOMPILES = sorted((Path(__file__).parents[1] / "cases/miscompiles").glob("*.mlir"))
MUTATIONS = [
    (r"constant 1 : index", "constant 2 : index"),
    (r"constant 0 : index", "constant 1 : index"),
    (r"constant 5 : index", "constant 4 : index"),
    (r"constant_mask \[(\d)", r"constant_mask [1"),
    (r"affine\.min", "affine.max"),
    (r"ceildiv", "floordiv"),
    (r"-> \((d\d), (d\d)\)>\}", r"-> (\2, \1)>}"),
    (r"inclusive = true", "inclusive = false"),
    (r"maskedstore", "compressstore"),
    (r"expandload", "maskedload"),
    (r"(vector\.transfer_\w+ [^{]*\](?:, %a\d+)?), %\w+ \{", r"\1 {"),
]


def mutant(seed):
    """The function, and one that differs in one place and still parses."""
    text, draw = memory_program(seed), random.Random(seed)
    places = [(found, new) for pattern, new in MUTATIONS for found in re.finditer(pattern, text)]
    for found, new in draw.sample(places, len(places)):
        changed = text[: found.start()] + found.expand(new) + text[found.end() :]
        try:
            if changed != text and functions_of(read_document("f", changed)):
                return text, changed
        except api.InputError:
            continue
    return None


def on_random_inputs(before, after, seed):
    """A file that runs both, where the first stays in bounds."""
    rng, found = np.random.default_rng(seed), Counterexample("value", 1, [], {})

    def give(name, type):
        bits = 3 if type.element.is_float else min(type.element.width, 8)
        numbers = rng.integers(0, 1 << bits, type.lanes)
        if type.element.is_float:  # Small whole numbers, whose sums are exact in any order.
            numbers = numbers.astype(f"f{type.element.width // 8}").view(f"u{type.element.width // 8}")
        found.inputs.append(NamedValue(name, str(type), [LaneValue(hex(each), "") for each in numbers]))

    for name, spelled in re.findall(r"(%a\d+): (.*?)(?=, %a|\) ->)", before):
        found.arguments.append(name)
        if spelled == "index":
            found.indices[name] = int(rng.integers(0, MOST_INDEX + 1))
        elif shaped := shaped_type(spelled, 64):
            sizes = [size or DYNAMIC_SIZE for size in shaped.sizes]
            found.indices |= {f"size {at} of {name}": size for at, size in enumerate(sizes)}
            found.indices |= {f"stride {at} of {name}": 13 ** (len(sizes) - 1 - at) for at in range(len(sizes))}
            found.indices[f"the offset of {name}"] = 1
            for position in np.ndindex(*sizes):
                give(f"{name}[{', '.join(map(str, position))}]", indexed_type(str(shaped.element), 64))
        else:
            give(name, indexed_type(spelled, 64))
    documents = [read_document("f", text) for text in (before, after)]
    return reproducer(*(functions_of(each)[0].op for each in documents), found)


def check_mutant(seed):
    """What was found. A proved mutant must run as its function does, and a counterexample must be what runs."""
    if not (pair := mutant(seed)):
        return "no mutant"
    judgement = judged(*pair)
    found = judgement.counterexample
    try:
        if judgement.result == "proved":
            before, after = replayed(on_random_inputs(*pair, seed))
            assert before == after, f"seed {seed} is proved"
        elif found and found.kind == "value" and found.reproducer:
            mask = (1 << 4 * (len(found.expected.bits) - 2)) - 1
            before, after = ([number & mask for line in side for number in line] for side in replayed(found.reproducer))
            predicted = int(found.expected.bits, 16), int(found.got.bits, 16)
            assert predicted in zip(before, after), f"seed {seed} runs otherwise"
            return "replayed"
    except (ToolError, api.InputError):  # MLIR lowers only some of what it parses.
        return "not run"
    return judgement.result


@pytest.mark.parametrize("first", [0, 20])
def test_a_mutant_is_judged_as_it_runs(first):
    assert [check_mutant(seed) for seed in range(first, first + 20)].count("replayed") >= 5


def test_a_replay_keeps_the_rest_of_a_tensor():
    before = """
    func.func @f(%a0: tensor<1x4xi32>, %a1: vector<2xi32>) -> tensor<1x4xi32> {
      %c0 = arith.constant 0 : index
      %r = vector.transfer_write %a1, %a0[%c0, %c0] {in_bounds = [true]} : vector<2xi32>, tensor<1x4xi32>
      return %r : tensor<1x4xi32>
    }"""
    [written], [given] = replayed(on_random_inputs(before, before.replace("return %r", "return %a0"), seed=0))
    assert written[2:] == given[2:] and written[:2] != given[:2]


@pytest.mark.parametrize("pipeline", ["iree:iree-llvmgpu-vector-flattening", "mlir:transfers", "mlir:lowerings"])
def test_a_real_pass_is_proved(pipeline):
    sources = {f"f{seed}": memory_program(seed) for seed in range(12)}
    results = [
        judged(sources[name], text).result for name, text in transformed(pipeline, list(sources.values())).items()
    ]
    assert results.count("proved") >= 10 and "refuted" not in results


@pytest.mark.parametrize("path", MISCOMPILES, ids=lambda path: path.stem)
def test_a_miscompile_is_refuted_and_runs_differently(path):
    passes = re.search("PASSES: (.*)", path.read_text())[1]
    judgement = api.verify_passes(path, passes, tool=None if "iree" in passes else "mlir-opt-22").functions[0]
    assert (judgement.result, judgement.place.rpartition(":")[0]) == ("refuted", str(path))
    before, after = replayed(judgement.counterexample.reproducer)
    assert before != after


def test_a_reproducer_names_the_least_cpu_for_each_function():
    text = memory_program(0)
    lowered = tools.run("mlir-opt", f"--pass-pipeline={LOWERING}", text=on_random_inputs(text, text, 0))
    llvm = tools.run("mlir-translate", "--mlir-to-llvmir", text=lowered)
    groups = dict(re.findall(r"attributes (#\d+) = (.*)", llvm))
    heads = re.findall(r"(?m)^define .*", llvm)
    assert len(heads) >= 3
    assert all('"target-cpu"="generic" "target-features"' in groups[re.search(r"#\d+", head)[0]] for head in heads)
