"""Runs real passes on generated functions, judges each change, and replays each counterexample in MLIR."""

import re
import statistics
import subprocess
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import click
import cpu
from memory_programs import memory_program

from egvec.errors import ToolError
from egvec.frontend.mlir.text.spelling import to_new
from egvec.toolchain import tools
from egvec.verify.files import functions_of, read_document
from egvec.verify.functions import verify_function
from egvec.verify.options import VerifyOptions
from egvec.verify.verdicts import Judgement

BATCH = 50
IREE_PASSES = (
    "canonicalize",
    "iree-llvmgpu-vector-lowering",
    "iree-codegen-drop-vector-unit-dims",
    "iree-llvmgpu-vector-flattening",
)
# Those of MLIR 22: passes, and the transform dialect's sets of patterns.
MLIR_PASSES = ("canonicalize", "lower-vector-mask", "convert-vector-to-scf{full-unroll}", "fold-memref-alias-ops")
MLIR_PATTERNS = {
    "transfers": "lower_masked_transfers transfer_permutation_patterns lower_transfer",
    "unit-dims": "cast_away_vector_leading_one_dim rank_reducing_subview_patterns drop_unit_dims_with_shape_cast",
    "lowerings": "lower_contraction lower_outerproduct lower_multi_reduction lower_scan lower_gather lower_create_mask",
    "narrow-types": "rewrite_narrow_types",
}
PIPELINES = [*(f"iree:{name}" for name in IREE_PASSES), *(f"mlir:{name}" for name in (*MLIR_PASSES, *MLIR_PATTERNS))]
_SCRIPT = """module attributes {{transform.with_named_sequence}} {{
{functions}
transform.named_sequence @__transform_main(%root: !transform.any_op {{transform.readonly}}) {{
  %all = transform.structured.match ops{{["func.func"]}} in %root : (!transform.any_op) -> !transform.any_op
  transform.apply_patterns to %all {{ {patterns} }} : !transform.any_op
  transform.yield
}} }}"""


def transformed(pipeline, texts):
    """The functions by name. One on which the pass fails is left out."""
    maker, _, name = pipeline.partition(":")
    text, passes = "".join(texts), f"builtin.module(func.func({name}))"
    if maker == "mlir" and name in MLIR_PATTERNS:
        patterns = " ".join(f"transform.apply_patterns.vector.{each}" for each in MLIR_PATTERNS[name].split())
        text = _SCRIPT.format(functions=text, patterns=patterns)
        passes = "builtin.module(transform-interpreter)"
    tool = tools.iree_tool("iree-opt") if maker == "iree" else tools.find("mlir-opt")
    command = [tool, f"--pass-pipeline={passes}", "--mlir-print-local-scope", "--mlir-disable-threading", "-"]
    done = subprocess.run(
        command,
        input=to_new(text) if maker == "iree" else text,
        capture_output=True,
        text=True,
        check=False,
        timeout=300,
    )
    if not done.returncode:
        return {found[1]: found[0] for found in re.finditer(r"(?ms)^  func\.func @(\w+).*?^  }\n", done.stdout)}
    half = len(texts) // 2
    return transformed(pipeline, texts[:half]) | transformed(pipeline, texts[half:]) if half else {}


def replayed(reproducer):
    """What @before prints, and what @after does, as lists of numbers. A `ToolError` if it does not run."""
    lines = [list(map(int, re.findall(r"-?\d+", line))) for line in cpu.run_reproducer(reproducer).splitlines()]
    return lines[: len(lines) // 2], lines[len(lines) // 2 :]


def judged(before, after):
    [old], [new] = (functions_of(read_document("f", text)) for text in (before, after))
    return verify_function(old, new, VerifyOptions())


def confirmation(found):
    if found.kind != "value" or not found.reproducer:
        return "refuted, by poison or undefined behaviour" if found.reproducer else "refuted, not replayed"
    try:
        before, after = replayed(found.reproducer)
    except ToolError:
        return "refuted, not replayed"
    return "refuted, and confirmed" if before != after else "refuted, but runs the same"


def hunt(seeds, pipeline, keep):
    """For each change, its outcome, its reason and the seconds that it took."""
    sources, outcomes = {f"f{seed}": memory_program(seed) for seed in seeds}, []
    for name, after in transformed(pipeline, list(sources.values())).items():
        start = time.process_time()
        try:
            judgement = judged(sources[name], after)
        except Exception as error:  # The hunt goes on, and shows it among the reasons.
            judgement = Judgement(
                name, "unknown", f"CRASHED: {error!r} in {traceback.extract_tb(error.__traceback__)[-1].name}"
            )
        if "unchanged" not in judgement.notes:
            seconds, found = time.process_time() - start, judgement.counterexample
            outcome = confirmation(found) if found else judgement.result
            outcomes.append((outcome, re.sub(r"%[\w#]+|\d+", "_", judgement.reason)[:110] * (not found), seconds))
            if keep and outcome != "proved":
                path = keep / re.sub(r"\W+", "-", pipeline) / re.sub(r"\W+", "-", outcome) / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.with_suffix(".src.mlir").write_text(sources[name])
                path.with_suffix(".tgt.mlir").write_text(after)
    return outcomes


@click.command(help=__doc__)
@click.option("--seed", "first", default=0, help="The first seed.")
@click.option(
    "--count", default=600, show_default=True, help="Functions. Each batch goes through one pipeline, in turn."
)
@click.option("--keep", type=Path, help="A folder for the pairs that are not proved.")
def main(first, count, keep):
    batches = [range(start, min(start + BATCH, first + count)) for start in range(first, first + count, BATCH)]
    pipelines = [PIPELINES[number % len(PIPELINES)] for number in range(len(batches))]
    found = {pipeline: [] for pipeline in pipelines}
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for pipeline, outcomes in zip(pipelines, pool.map(partial(hunt, keep=keep), batches, pipelines)):
            found[pipeline] += outcomes
            click.echo(f"{sum(map(len, found.values()))} changes so far", err=True)
    everything = [each for outcomes in found.values() for each in outcomes]
    for pipeline, outcomes in (found | {"all": everything}).items():
        counts = Counter(outcome for outcome, _, _ in outcomes)
        click.echo(
            f"{pipeline}: {len(outcomes)} changed; " + "; ".join(f"{n} {name}" for name, n in counts.most_common())
        )
    share = statistics.mean(outcome != "unknown" for outcome, _, _ in everything)
    seconds = sorted(each[2] for each in everything)
    click.echo(
        f"judged {share:.1%}, in {statistics.median(seconds):.2f} s at the median and {seconds[-1]:.0f} s at most"
    )
    for reason, times in Counter(reason for _, reason, _ in everything if reason).most_common(10):
        click.echo(f"{times:6} {reason}")


if __name__ == "__main__":
    main()
