import json
import re
import shutil
import subprocess

import numpy as np
import pytest
import z3
from click.testing import CliRunner
from support import BENCH, CASE_FILES, diffs_in, egvec, programs_in

from egvec import api
from egvec.cli.group import egvec as main
from egvec.ir.evaluate import Samples, run
from egvec.ir.threads import over_warp
from egvec.verify.files import functions_of, read_document
from egvec.verify.functions import verify_function
from egvec.verify.options import VerifyOptions

CASES = CASE_FILES
PAIRS = {
    re.search(r"// (\w+: .*)", chunk)[1]: chunk
    for file in sorted((CASES / "verify").glob("*.mlir"))
    for chunk in file.read_text().split("// -----\n")
}
MODULES = diffs_in(CASES / "verify")
WRONG = sorted(path.name.partition(".")[0] for path in (BENCH / "wrong").glob("*.src.mlir"))
SOURCES = {path.stem: path for folder in ("lowerings", "founding") for path in (BENCH / folder).glob("*.mlir")}


def wrong(name):
    return [BENCH / "wrong" / f"{name}.{side}.mlir" for side in ("src", "tgt")]


def written(folder, *texts):
    paths = [folder / f"{number}.mlir" for number in range(len(texts))]
    for path, text in zip(paths, texts):
        path.write_text(text)
    return paths


def function(body, name="f", visibility=""):
    return f"func.func {visibility} @{name}(%x: i8, %y: i8) -> i8 {{\n  %r = {body} : i8\n  return %r : i8\n}}\n"


ADD, ADD_SWAPPED, SUBTRACT = "arith.addi %x, %y", "arith.addi %y, %x", "arith.subi %x, %y"


@pytest.mark.parametrize("claim", PAIRS)
def test_verdicts(claim):
    judgement = verify_function(*functions_of(read_document("test", PAIRS[claim])), VerifyOptions())
    assert judgement.result == claim.partition(":")[0], judgement.reason
    assert bool(judgement.reason) == (judgement.result != "proved")


@pytest.mark.parametrize("claim", MODULES)
def test_verdicts_on_modules(claim):
    found = api.verify(*MODULES[claim])
    assert found.result == claim.split(": ")[1], str(found)


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_pair_has_a_small_counterexample_that_replays(name):
    result = egvec("verify", *wrong(name), "--json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["format"], report["result"]) == (1, 1, "refuted")
    found = report["functions"][0]["counterexample"]
    threads = found["threads"]
    given = {value["name"]: [int(lane["bits"], 16) for lane in value["lanes"]] for value in found["inputs"]}
    assert sum(np.count_nonzero(lanes) for lanes in given.values()) <= 3

    programs = [over_warp(programs_in(path.read_text(), threads)[0], threads) for path in wrong(name)]
    arguments = re.findall(r"(%\w+):", wrong(name)[0].read_text())
    inputs = [
        Samples.of_lanes(np.array([given.get(argument, [0] * type.lanes)], np.uint64), type.element.width)
        for argument, type in zip(arguments, programs[0].inputs)
    ]
    old, new = (run(program, inputs, 1) for program in programs)
    assert (old.trapped[0], new.trapped[0]) == (False, found["kind"] == "trap")
    if found["kind"] != "trap":
        type = programs[0].outputs[0].type
        at, width = (0, found["thread"] * type.lanes // threads + found["lane"]), type.element.width
        seen = [None if r.outputs[0].poison_lanes(width)[at] else r.outputs[0].lanes(width)[at] for r in (old, new)]
        assert seen == [lane["bits"] and int(lane["bits"], 16) for lane in (found["expected"], found["got"])]
        assert seen[0] is not None and seen[0] != seen[1]


@pytest.mark.parametrize("path", sorted((BENCH / "reference").glob("*.mlir")), ids=lambda path: path.stem)
def test_reference_forms_are_proved(path):
    result = egvec("verify", SOURCES[path.name.partition(".")[0]], path)
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(
    ("path", "flags"),
    [
        (SOURCES["loop_invariant_broadcast"], ["-t", "aie2"]),
        (SOURCES["loop_carried_unit_dim"], ["-t", "sm_80"]),
        (SOURCES["warp_reduction"], ["-t", "sm_80"]),
        (SOURCES["warp_reduction_of_argument"], ["-t", "gfx1100", "--fast-math=reassoc"]),
        (CASES / "loops" / "accumulators.mlir", ["-t", "gfx1100"]),
        (CASES / "loops" / "nest.mlir", ["-t", "aie2"]),
    ],
    ids=lambda value: getattr(value, "stem", ""),
)
def test_what_opt_writes_is_proved(path, flags, tmp_path):
    egvec("opt", path, *flags, "-o", tmp_path / "out.mlir")
    result = egvec("verify", path, tmp_path / "out.mlir", *flags)
    assert result.exit_code == 0 and "unchanged" not in result.output, result.output


def test_fast_math_is_granted_on_the_command_line(tmp_path):
    text = "func.func @f(%x: f32, %y: f32, %z: f32) -> f32 {{ %s = arith.addf %x, {} : f32 %r = arith.addf %s, {} : f32"
    files = written(tmp_path, *(text.format(*order) + " return %r : f32 }" for order in (("%y", "%z"), ("%z", "%y"))))
    assert egvec("verify", *files).exit_code == 1
    assert egvec("verify", *files, "--fast-math=reassoc").output == "@f: proved (relies on reassoc)\n"


def test_values_keep_the_names_in_the_text(tmp_path):
    text = """func.func @f(%in: vector<2xi8> loc("a.py":1:1)) -> i8 {
      %lanes:2 = vector.to_elements %in : vector<2xi8> loc(callsite("b(" at #there))
      %gap = arith.subi %lanes#A, %lanes#B : i8 loc(#there)
      return %gap : i8
    }
    #there = loc("a.py":2:2)""".replace("\n    #", "\n#")
    files = written(tmp_path, text.replace("A", "0").replace("B", "1"), text.replace("A", "1").replace("B", "0"))
    output = egvec("verify", *files).output
    assert "%in : vector<2xi8> = [" in output and "%lanes#1 : i8 = 0x0" in output and "%gap : i8 = 0xff (-1)" in output


def test_functions_pair_by_name(tmp_path):
    before, after, other = written(
        tmp_path,
        function(ADD) + function(SUBTRACT, "g") + function(ADD, "h"),
        function(SUBTRACT, "g") + function(ADD_SWAPPED),
        function(ADD, "other"),
    )
    result = egvec("verify", before, after)
    assert result.exit_code == 3
    assert result.output == f"@f: proved\n@g: proved (unchanged)\n@h: unknown: it is not in {after}\n"
    assert egvec("verify", before, other).exit_code == 2


@pytest.mark.parametrize("command", ["verify", "bisect"])
@pytest.mark.parametrize("text", ["", "func.func @f( {", "// -----// IR Dump After CSE (cse) //----- //\n}"])
def test_bad_input(command, text, tmp_path):
    (path,) = written(tmp_path, text)
    result = egvec(command, *[path] * (1 + (command == "verify")))
    assert result.exit_code == 2 and re.search(rf"{re.escape(str(path))}:\d+", result.stderr)


def test_queries_are_standard_and_are_written_even_when_cached(tmp_path):
    pair = SOURCES["u8_to_f16"], BENCH / "reference" / "u8_to_f16.portable.mlir"
    for folder in ("first", "again"):
        assert egvec("verify", *pair, "--smt", tmp_path / folder).exit_code == 0
    first, again = ([file.read_text() for file in sorted((tmp_path / f).iterdir())] for f in ("first", "again"))
    assert first == again and any("fp.add" in query for query in first)
    for query in first:
        solver = z3.Solver()
        solver.from_string(query)
        assert "to_ieee_bv" not in query and f"(set-info :status {solver.check()})" in query


def log(*dumps, when="After"):
    return "".join(f"// -----// IR Dump {when} {name} ({name.lower()}) //----- //\n{text}\n" for name, text in dumps)


def bisected(text, *arguments):
    result = egvec("bisect", "-", "--json", *arguments, input=text)
    return result.exit_code, json.loads(result.stdout)


STEPS = [("A", function(ADD)), ("B", function(ADD)), ("C", function(ADD_SWAPPED)), ("D", function(SUBTRACT))]


def test_the_planted_pass_is_named():
    text = log(*STEPS[:2], ("G", function(SUBTRACT, "g")), *STEPS[2:], ("E", function(ADD)))
    code, report = bisected(text)
    assert (code, report["format"], report["first_refuted"]) == (1, 1, "D (d)")
    assert text.split("\n")[report["passes"][-1]["line"] - 1].startswith("// -----// IR Dump After D")
    assert "first refuted pass: D (d)" in egvec("bisect", "-", input=text).output
    assert bisected(log(*STEPS[:3]))[0] == 0
    assert bisected(log(*STEPS[:1]))[0] == 3


def test_a_dump_before_a_pass_shows_the_work_of_the_last():
    assert bisected(log(*STEPS, when="Before"))[1]["first_refuted"] == "C (c)"


def test_a_dump_that_does_not_parse_is_not_judged():
    unreadable = ("U", function("arith.addi %nowhere, %nowhere : i8 //"))
    code, report = bisected(log(*STEPS[:2], unreadable, STEPS[2]))
    assert (code, [each["result"] for each in report["passes"]]) == (3, ["proved", "unknown", "proved"])
    assert "<stdin>:15:" in report["passes"][1]["functions"][0]["reason"]
    assert bisected(log(*STEPS[:2], unreadable, STEPS[3]))[1]["passes"][-1]["or_earlier"] == ["U (u) (line 13)"]


def test_a_pass_may_know_the_callers_of_a_private_function():
    dumps = ("A", function(ADD, visibility="private")), ("SCCP", function(SUBTRACT, visibility="private"))
    assert bisected(log(*dumps))[0] == 3


@pytest.mark.skipif(not shutil.which("mlir-opt-22"), reason="mlir-opt-22 is missing")
def test_a_real_miscompile_is_found():
    source = wrong("cast_of_broadcast")[0]

    def dump(*options):
        command = ["mlir-opt-22", source, *options, "--mlir-print-ir-after-all"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stderr

    assert "canonicalize" in bisected(dump("--cse", "--canonicalize", "--cse"))[1]["first_refuted"]
    assert "canonicalize" in bisected(dump("--canonicalize"), "--input", source)[1]["first_refuted"]
    assert "canonicalize" in bisected(dump("--canonicalize", "--mlir-print-ir-before-all"))[1]["first_refuted"]


def lookup(entries, body="%t = memref.get_global @t : memref<2xi8>\n%r = memref.load %t[%i] : memref<2xi8>"):
    return (
        f'memref.global "private" constant @t : memref<2xi8> = dense<{entries}>\n'
        f"func.func @f(%x: i1) -> i8 {{\n%i = arith.index_castui %x : i1 to index\n{body}\nreturn %r : i8\n}}\n"
    )


@pytest.mark.parametrize(("entries", "result"), [([0, 1], "proved"), ([0, 2], "refuted")])
def test_a_load_from_a_constant_table_is_a_lookup(tmp_path, entries, result):
    files = written(tmp_path, lookup(entries), lookup(entries, "%r = arith.extui %x : i1 to i8"))
    assert [each.result for each in api.verify(*files).functions] == [result]


def test_a_function_is_not_unchanged_if_its_table_is_another(tmp_path):
    [judgement] = api.verify(*written(tmp_path, lookup([0, 1]), lookup([0, 2]))).functions
    assert judgement.result != "proved"


def test_the_width_of_an_index_can_be_set():
    same = "func.func @f(%i: index) -> index { return %i : index }\n"
    cast = same.replace(
        "return %i", "%n = arith.index_cast %i : index to i32 %r = arith.index_cast %n : i32 to index return %r"
    )
    assert [api.verify(cast, same, index_width=width).result for width in (32, 64)] == ["proved", "refuted"]


def test_passes_run_on_a_folder_of_tests(tmp_path):
    folds = "func.func @f(%x: i8) -> i8 {\n  %r = arith.andi %x, %x : i8\n  return %r : i8\n}\n"
    (tmp_path / "a.mlir").write_text(f"// RUN: x\n{folds}// -----\nfunc.func @g() {{ return }}\n// -----\nbroken\n")
    result = egvec("verify", tmp_path, "--passes", "canonicalize")
    assert result.exit_code == 0 and "a.mlir:2: @f: proved" in result.stdout and "a.mlir:9" in result.stderr
    assert result.stdout.endswith("1 unchanged, 1 proved, 0 unknown, 0 refuted\n")
    wrong_name = CliRunner().invoke(main, ["verify", str(tmp_path), "--passes", "no-such-pass"])
    assert wrong_name.exit_code == 2 and "does not refer to a registered pass" in wrong_name.output


def test_a_dump_may_name_symbols_outside_itself(tmp_path):
    dump = """// -----// IR Dump After {} (x) //----- //
util.func public @f(%x: i8) -> i8 {{
  %g = util.global.load immutable @g : i8
  %y = util.call @h(%g) : (i8) -> i8
  %r = arith.{} %y, %x : i8
  util.return %r : i8
}}
"""
    (tmp_path / "log").write_text(dump.format("A", "addi") + dump.format("B", "addi").replace("%y, %x", "%x, %y"))
    assert "1 proved, 0 unknown" in egvec("bisect", tmp_path / "log").stdout


def test_a_resource_that_changes_is_seen():
    text = """func.func @f() -> tensor<1xi8> {
  %r = arith.constant dense_resource<blob> : tensor<1xi8>
  return %r : tensor<1xi8>
}
{-# dialect_resources: { builtin: { blob: "0x0100000007" } } #-}
"""
    assert api.verify(text, text).result == "proved"
    assert api.verify(text, text.replace("07", "08")).result == "unknown"
