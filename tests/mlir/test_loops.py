"""Trip counts, the layout of carried values, and hoisting. A test skips, and says why, where its tools are missing."""

from __future__ import annotations

import random
import re
import subprocess
import sys
from collections.abc import Callable
from itertools import product
from pathlib import Path

import cpu
import numpy as np
import pytest
from support import TESTS

from egvec.analysis.islands import survey
from egvec.analysis.trips import trip_count
from egvec.driver.job import Options
from egvec.driver.optimize import optimize_files
from egvec.errors import ToolError
from egvec.frontend.mlir.document import parse_document
from egvec.frontend.mlir.function import MlirFile
from egvec.frontend.mlir.reader import KernelReader
from egvec.ir.kernel import Outcome
from egvec.ir.program import Program, Value
from egvec.ir.terms import concat, part, variable
from egvec.ir.types import F16, I32, Type, integer, parse_type
from egvec.passes.carry import repack, round_trips
from egvec.passes.hoist import hoist, move_out
from egvec.target.load import load_target
from egvec.toolchain import tools
from egvec.verify.refinement import is_proved

PATHS = [*TESTS.glob("cases/loops/*.mlir"), *TESTS.parent.glob("bench/cases/founding/loop_*.mlir")]
CASES = {path.stem: path.read_text() for path in sorted(PATHS)}
SEARCH = None  # Among the steps of a run, the search of the islands.
ALL = (repack, SEARCH, hoist)


class Run:
    """One function, after some steps."""

    def __init__(self, text: str, target: str = "aie2", *steps: Callable[..., Outcome] | None) -> None:
        self.document, self.notes, model = parse_document("case", text), [], load_target(target)
        (self.function,) = self.document.chunks[0].functions()
        for step in steps:
            file = MlirFile(self.document)
            [function] = file.functions
            if step is SEARCH:
                had_changed = bool(function.chunk.edited)
                optimize_files([file], model, Options(cautious=False))
                if had_changed:
                    function.keep()
                continue
            kernel = function.read(model.warp_size)
            if step is repack:
                outcome = repack(survey(kernel), model, is_proved, (), lambda name: name.source.get_name())
            else:
                outcome = step(kernel, model, is_proved)
            self.notes += outcome.notes
            if outcome.changed:
                function.write(kernel)
                function.keep()
            assert self.function.verify()
        self.text, self.loops = str(self.document), KernelReader(1).read(self.function).all_loops
        self.trips = list(map(trip_count, self.loops))

    def ops(self, loop: int = 0) -> list[str]:
        return [op.name for block in self.loops[loop].body for op in block.ops]

    def carried(self, loop: int = 0) -> list[str]:
        return [value.spelled_type for value in self.loops[loop].carried]


def tool(name: str) -> str:
    try:
        return tools.find(name)
    except ToolError:
        pytest.skip(f"{name} 22 is missing")


def as_branches(text: str) -> str:
    tool("mlir-opt")
    return tools.run("mlir-opt", "--convert-scf-to-cf", text=text)


def with_registers(count: int, folder: Path) -> str:
    path = folder / "model.toml"
    path.write_text(f'format = 1\nextends = "aie2"\nsource = "test"\n[machine]\nregisters = {count}\n')
    return str(path)


def loop_around(body: str, type: str = "i32", trips: str = "%n") -> str:
    """A loop whose body makes %next from %v, which it carries, and %a, which is invariant."""
    return f"""func.func @f(%x: {type}, %a: {type}, %n: index, %flag: i1) -> {type} {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %r = scf.for %i = %c0 to {trips} step %c1 iter_args(%v = %x) -> ({type}) {{
        {body}
        scf.yield %next : {type}
      }}
      return %r : {type}
    }}"""


@pytest.mark.parametrize(
    ("start", "limit", "step", "unsigned", "trips"),
    [(0, 10, 3, "", 4), (5, 5, 1, "", 0), (-4, 4, 2, "", 4), (0, -56, 50, "", 0), (0, -56, 50, "unsigned", 4)],
)
def test_trips_of_structured_loops(start: int, limit: int, step: int, unsigned: str, trips: int) -> None:
    constants = "".join(f"%c{n} = arith.constant {value} : i8\n" for n, value in enumerate((start, limit, step)))
    text = f"func.func @f() {{ {constants} scf.for {unsigned} %i = %c0 to %c1 step %c2 : i8 {{ }}\n return }}"
    assert Run(text).trips[0] == trips


def test_trips_are_unknown_without_constant_bounds() -> None:
    assert Run(CASES["nest"]).trips == [None, 4]
    assert Run(as_branches(CASES["nest"])).trips == [None, 4]


def test_trips_of_branch_loops_agree_with_stepping_through_them() -> None:
    rng, counted = random.Random(1), 0
    predicates = ["eq", "ne", *map("".join, product("su", ("lt", "le", "gt", "ge")))]
    for predicate, bottom, swapped, leaves, _ in product(predicates, *[(False, True)] * 3, range(2)):
        start, limit, step = rng.randint(-20, 20), rng.randint(-20, 127), rng.choice([1, 1, 3, -1, 50])
        operands = ", ".join(["%j" if bottom else "%i", "%limit"][:: -1 if swapped else 1])
        arms = ", ".join(["^head(%j : i8)" if bottom else "^body", "^exit"][:: -1 if leaves else 1])
        text = f"""func.func @f() {{
          %start = arith.constant {start} : i8
          %limit = arith.constant {limit} : i8
          %step = arith.constant {step} : i8
          cf.br ^head(%start : i8)
        ^head(%i: i8):
          %j = arith.addi %i, %step : i8
          %test = arith.cmpi {predicate}, {operands} : i8
          cf.cond_br %test, {arms}
        {"" if bottom else "^body: cf.br ^head(%j : i8)"}
        ^exit:
          return
        }}"""
        if (trips := Run(text).trips[0]) is not None:
            kind = np.uint8 if predicate[0] == "u" else np.int8
            pair = [(start + step * (np.arange(300) + bottom)).astype(kind), np.full(300, limit).astype(kind)]
            a, b = pair[:: -1 if swapped else 1]
            stays = getattr(a, f"__{predicate[-2:]}__")(b) != leaves
            assert trips == list(stays).index(False) + bottom, text
            counted += 1
    assert counted > 100


@pytest.mark.parametrize("target", ["generic", "gfx1100", "aie2"])
def test_unit_dimensions_leave_the_loop(target: str) -> None:
    run = Run(CASES["loop_carried_unit_dim"], target, repack, SEARCH)
    assert run.carried() == ["vector<8xf16>"]
    assert run.ops() == ["arith.addf", "scf.yield"]


@pytest.mark.parametrize("form", [str, as_branches])
def test_a_nest_is_flat_at_each_level(form: Callable[[str], str]) -> None:
    run = Run(form(CASES["nest"]), "aie2", repack, SEARCH)
    assert run.carried(0)[-1] == run.carried(1)[-1] == "vector<16xi32>"
    assert not {"vector.shape_cast", "vector.extract"} & {*run.ops(0), *run.ops(1)}


def test_accumulators_are_packed() -> None:
    run = Run(CASES["accumulators"], "gfx1100", *ALL)
    assert run.notes[0] == "loop 1: carries 4 x vector<1xf16> as vector<4xf16>"
    assert run.carried() == ["index", "vector<4xf16>"]
    assert not [name for name in run.ops() if name.startswith("vector.")]


def test_values_that_fill_their_registers_are_not_packed() -> None:
    assert Run(CASES["accumulators"].replace("f16", "f32"), "gfx1100", repack).carried() == ["index"] + ["f32"] * 4


def test_values_that_may_be_poison_are_not_packed() -> None:
    run = Run(CASES["accumulators"].replace("arith.constant dense<0.0>", "ub.poison"), "gfx1100", repack)
    assert run.carried() == ["index"] + ["f16"] * 4
    assert "loop 1: does not pack 4 values, as %6, %2, %5, %3 may be poison" in run.notes


@pytest.mark.parametrize(("target", "types"), [("gfx1100", ["vector<8xf16>"]), ("spirv-rdna3", ["vector<4xf16>"] * 2)])
def test_words_are_carried_as_the_body_uses_them(target: str, types: list[str]) -> None:
    run = Run(CASES["words"], target, repack, SEARCH)
    assert run.carried() == types + ["vector<2xi32>"] * 2
    assert "vector.bitcast" not in run.ops()


def test_a_value_that_an_unknown_op_reads_keeps_its_type() -> None:
    type = "vector<1x8xf16>"
    text = loop_around(f'"test.use"(%v) : ({type}) -> ()\n%next = arith.addf %v, %a : {type}', type)
    assert Run(text, "aie2", repack).text == text


@pytest.mark.parametrize("form", [str, as_branches])
def test_sums_are_carried_in_words_where_that_does(form: Callable[[str], str]) -> None:
    assert Run(form(CASES["wide_sums"]), "gfx1100", repack).carried()[-3:] == ["i64", "i32", "i32"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("%scaled = arith.muli %a, %large", "%scaled = arith.shrui %a, %wide"),
        ("%scaled = arith.muli %a, %large", "%scaled = arith.muli %a, %large overflow<nsw>"),
        ("%scaled = arith.muli %a, %large", "%scaled = arith.maxsi %a, %large"),
        ("%scaled = arith.muli %a, %large", '"test.use"(%a) : (i64) -> ()\n%scaled = arith.muli %a, %large'),
        ("arith.addi %c, %large", "arith.addi %c, %a"),
        ("arith.xori %r#1", "arith.xori %r#0"),
        ("constant 100 :", "constant 40000 :"),
        ("%b = %zero", "%b = %large"),
        ("arith.subi %b, %sum", "arith.subi %sum, %b"),
        ("arith.subi %b, %sum", "arith.subi %b, %wide"),
    ],
)
def test_a_sum_stays_wide_if_its_high_bits_may_matter(old: str, new: str) -> None:
    assert Run(CASES["wide_sums"].replace(old, new), "gfx1100", repack).carried() == ["i64", "i64", "i32"]


@pytest.mark.parametrize("form", [str, as_branches])
def test_accumulators_that_are_only_summed_are_joined(form: Callable[[str], str]) -> None:
    run = Run(
        form(CASES["joined_sums"].replace("%sums, %products", "%sums, %products overflow<nsw>")), "gfx1100", repack
    )
    assert "loop 1: carries 4 accumulators as 2" in run.notes and "nsw" not in run.text


@pytest.mark.parametrize("form", [str, as_branches])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("arith.addi %a, %c", "arith.xori %a, %c"),
        ("arith.addi %a, %c : i32", "arith.addi %a, %c : i32\n%twice = arith.addi %first, %a : i32"),
        ("arith.muli %x, %flat", "arith.muli %x, %sums"),
    ],
)
def test_accumulators_that_matter_alone_stay_apart(form: Callable[[str], str], old: str, new: str) -> None:
    text = CASES["joined_sums"].replace(old, new)
    text = text.replace("return %first", "return %twice") if "%twice" in text else text
    assert "loop 1: carries 4 accumulators as 2" not in Run(form(text), "gfx1100", repack).notes


def test_the_induction_rejects_wrong_conversions() -> None:
    halves, word = (Type(F16), Type(F16)), variable(0, 32)
    pack = Program(halves, (Value(concat(variable(0, 16), variable(1, 16)), Type(I32)),))

    def unpack(*starts: int) -> Program:
        return Program((Type(I32),), tuple(Value(part(word, start, 16), Type(F16)) for start in starts))

    assert round_trips(pack, unpack(0, 16), frozenset(), is_proved)
    assert not round_trips(pack, unpack(16, 0), frozenset(), is_proved)


@pytest.mark.parametrize("form", [str, as_branches])
def test_broadcasts_leave_the_loop(form: Callable[[str], str]) -> None:
    assert "vector.broadcast" not in Run(form(CASES["loop_invariant_broadcast"]), "aie2", *ALL).ops()


@pytest.mark.parametrize(("registers", "hoisted"), [(3, 0), (4, 1), (12, 9), (64, 24)])
def test_hoisting_stops_before_it_spills(registers: int, hoisted: int, tmp_path: Path) -> None:
    run = Run(CASES["loop_many_invariants"], with_registers(registers, tmp_path), hoist)
    assert run.ops().count("vector.broadcast") == 24 - hoisted
    assert re.search(f"hoisted {hoisted} .* left {24 - hoisted} for lack of registers", run.notes[0])


def test_the_search_leaves_the_broadcasts_to_be_hoisted() -> None:
    assert Run(CASES["loop_many_invariants"], "aie2", *ALL).ops().count("vector.broadcast") == 15


def test_the_order_of_the_body_does_not_hide_the_pressure() -> None:
    lines = CASES["loop_many_invariants"].splitlines()
    first = next(n for n, line in enumerate(lines) if "vector.broadcast" in line)
    lines[first:] = sorted(lines[first:], key=lambda line: "vector.broadcast" not in line)
    assert Run("\n".join(lines), "aie2", hoist).ops().count("vector.broadcast") == 15


def test_dear_work_goes_first_and_is_worth_a_spill(tmp_path: Path) -> None:
    type = "vector<16xf32>"
    body = f"""%cheap = arith.negf %a : {type}
        %first = arith.addf %v, %cheap : {type}
        %dear = math.exp %a : {type}
        %second = arith.mulf %first, %a : {type}
        %third = arith.addf %second, %dear : {type}
        %fourth = arith.mulf %third, %third : {type}
        %fifth = arith.mulf %fourth, %third : {type}
        %next = arith.addf %fifth, %third : {type}"""
    for registers in (2, 4):
        ops = Run(loop_around(body, type), with_registers(registers, tmp_path), hoist).ops()
        assert "math.exp" not in ops
        assert "arith.negf" in ops


def test_work_that_fits_does_not_pay_for_spills() -> None:
    type = "vector<32xi16>"
    lines = [f"%w0 = arith.addi %a, %a : {type}", f"%s0 = arith.xori %v, %w0 : {type}"]
    for n in range(1, 14):
        lines += [f"%w{n} = arith.addi %w{n - 1}, %a : {type}", f"%s{n} = arith.xori %s{n - 1}, %w{n} : {type}"]
    run = Run(loop_around("\n".join(lines).replace("%s13", "%next"), type), "aie2", hoist)
    assert "about 12 of 12 are live" in run.notes[0]


def test_each_op_goes_as_far_out_as_it_can_and_keeps_its_location() -> None:
    run = Run(CASES["nest"], "aie2", repack, hoist)
    outer, inner = (loop.head for loop in run.loops)
    places = [
        [str(op.source.location) for op in block.ops if op.name == "arith.muli"]
        for block in (outer.block, inner.block, run.loops[1].first)
    ]
    assert places == [['loc("far")'], ['loc("near")'], []]
    assert (str(outer.source.location), str(inner.source.location)) == ('loc("outer")', 'loc("inner")')
    assert "note" in outer.attributes


def test_what_can_trap_or_reads_memory_stays() -> None:
    ops = Run(CASES["must_stay"], "aie2", hoist).ops()
    assert {"arith.divui", "memref.load", "arith.muli"} <= set(ops)
    assert "arith.remui" not in ops


@pytest.mark.parametrize(
    "work",
    [
        "%k = arith.constant -1 : i32\n%w = arith.divsi %a, %k : i32",
        "%k = arith.constant 0 : i32\n%w = arith.remui %a, %k : i32",
        "%k = arith.constant 1 : i32\n%d = arith.ori %a, %k : i32\n%w = arith.divui %a, %d : i32",  # It may be poison.
        "%k = arith.constant 1 : i32\n%s = arith.constant 32 : i32\n%w, %valid = gpu.shuffle xor %a, %k, %s : i32",
    ],
)
def test_unsafe_work_stays(work: str) -> None:
    run = Run(loop_around(f"{work}\n%next = arith.addi %v, %w : i32"), "gfx1100", hoist)
    assert {"arith.divsi", "arith.remui", "arith.divui", "gpu.shuffle"} & set(run.ops())


@pytest.mark.parametrize("form", [str, as_branches])
def test_work_that_an_iteration_may_skip_stays(form: Callable[[str], str]) -> None:
    arms = "{ %w = arith.muli %a, %a : i32\nscf.yield %w : i32 } else { scf.yield %v : i32 }"
    text = form(loop_around(f"%next = scf.if %flag -> i32 {arms}"))
    assert Run(text, "aie2", hoist).text == text


@pytest.mark.parametrize(("trips", "stays"), [("%c0", True), ("%c1", True), ("%n", False)])
def test_hoisting_needs_a_second_trip(trips: str, stays: bool) -> None:
    text = loop_around("%w = arith.muli %a, %a : i32\n%next = arith.addi %v, %w : i32", trips=trips)
    assert ("arith.muli" in Run(text, "aie2", hoist).ops()) == stays


def test_a_wrong_move_is_not_made() -> None:
    [loop] = Run(CASES["loop_invariant_broadcast"]).loops
    before = list(loop.first.ops)
    assert not move_out(before[:-1], loop, loop.edges()[0])
    assert loop.first.ops == before


def test_a_loop_with_two_ways_in_is_left_alone() -> None:
    text = CASES["guarded"].replace("^exit(%x : vector<1x1x4xi32>)", "^loop(%x, %c1 : vector<1x1x4xi32>, index)")
    assert Run(text, "aie2", repack, hoist).text == text


def test_notes_claim_no_gain_where_the_back_end_hoists() -> None:
    assert "the back end can hoist too" in Run(CASES["guarded"], "gfx1100", hoist).notes[0]


def caller(text: str) -> str:
    """A `main` that prints the bits of the results, for seeded arguments and a few numbers of trips."""
    rng, function = random.Random(2), Run(text)
    signature = function.function.attributes["function_type"].value
    name, lines = function.function.attributes["sym_name"].value, []
    for trips in (0, 1, 2, 5):
        for n, spelled in enumerate(map(str, signature.inputs)):
            value = trips
            if type := parse_type(spelled):
                draws = [
                    rng.uniform(-0.3, 0.3) if type.element.is_float else rng.randrange(256) for _ in range(type.lanes)
                ]
                value = np.reshape(draws, type.shape or ()).round(3).tolist()
            lines.append(
                f"%a{trips}_{n} = arith.constant {f'dense<{value}>' if 'vector' in spelled else value} : {spelled}"
            )
        arguments = ", ".join(f"%a{trips}_{n}" for n in range(len(signature.inputs)))
        lines.append(f"%r{trips}:{len(signature.results)} = func.call @{name}({arguments}) : {signature}")
        for n, type in enumerate(parse_type(str(result)) for result in signature.results):
            bits = type._replace(element=integer(type.element.width))
            lines.append(f"%b{trips}_{n} = arith.bitcast %r{trips}#{n} : {type} to {bits}")
            lines.append(f"vector.print %b{trips}_{n} : {bits}")
    return "func.func @main() -> i32 {\n" + "\n".join(lines) + "\n%ok = arith.constant 0 : i32\nreturn %ok : i32\n}\n"


def printed(text: str, main: str, folder: Path) -> bytes:
    library = next(Path(tool("mlir-opt")).resolve().parents[1].glob("lib/libmlir_c_runner_utils.*"), None)
    if library is None:
        pytest.skip("MLIR's runner library is missing")
    tool("llc")
    passes = ["--convert-vector-to-scf", "--convert-scf-to-cf", "--convert-vector-to-llvm", "--convert-to-llvm"]
    lowered = tools.run("mlir-opt", *passes, "--reconcile-unrealized-casts", text=text + main)
    return cpu.execute(tools.run("mlir-translate", "--mlir-to-llvmir", text=lowered), folder, f"--dlopen={library}")


@pytest.mark.parametrize("name", CASES)
def test_results_run_as_their_inputs_do(name: str, tmp_path: Path) -> None:
    text = CASES[name]
    main = caller(text)
    branches = re.sub(r"(?s)^module \{(.*)\}", r"\1", as_branches(text))
    expected = printed(text, main, tmp_path)
    assert len(expected.splitlines()) >= 4
    for source, target, steps in [(text, "aie2", ALL), (branches, "generic", (repack, hoist))]:
        result = Run(source, target, *steps).text
        assert result != source
        assert printed(result, main, tmp_path) == expected


def test_results_repeat_and_parse_in_iree() -> None:
    results = [[Run(text, "gfx1100", repack, hoist).text for text in CASES.values()] for _ in range(2)]
    assert results[0] == results[1]
    command = [str(Path(sys.executable).with_name("iree-opt")), "--split-input-file"]
    done = subprocess.run(command, input="// -----\n".join(results[0]), text=True, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr


def test_the_prices_of_aie2_are_marked_as_estimates() -> None:
    model = load_target("aie2").model
    assert (model.machine.registers, model.machine.register_bits) == (12, 512)
    assert all("estimate" in model.sources[entry.source].lower() for entry in model.ops.values())
