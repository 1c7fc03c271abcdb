"""`egvec explain`: exact extraction, the costs op by op, the chain of rules, and the lit test and the drawing."""

import json
import random
import re
import shlex
import shutil
import subprocess
from graphlib import CycleError, TopologicalSorter
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import BENCH, CASE_FILES, IN_THIS_PROCESS, egvec

from egvec import api
from egvec.analysis.islands import survey
from egvec.api.explaining import explain
from egvec.driver import choose
from egvec.driver.job import Options, Services
from egvec.driver.optimize import Optimization
from egvec.driver.pipeline import text_of
from egvec.driver.solve import solve
from egvec.driver.workers.pool import Pool
from egvec.frontend.mlir.document import parse_document
from egvec.frontend.mlir.function import MlirFile
from egvec.ir.terms import variable
from egvec.search import island as search
from egvec.search.chains import minimal
from egvec.search.egraph import exact as exact_module
from egvec.search.egraph.exact import cost_of, exact
from egvec.search.egraph.graph import Graph, Node
from egvec.search.rewrite.load import shipped_rules
from egvec.target.price import price_program
from egvec.tools.explain import island
from egvec.tools.explain.cost_breakdown import listing
from egvec.tools.explain.optimality import optimality
from egvec.tools.explain.reasons import TACTICS
from egvec.tools.explain.replay import RepeatedSearch
from egvec.verify.refinement.claim import Verdict

HERE = api.Resources(jobs=0, cache=False)
FILECHECK = shutil.which("FileCheck") or shutil.which("FileCheck-22") or shutil.which("/usr/lib/llvm-22/bin/FileCheck")
needs_filecheck = pytest.mark.skipif(not FILECHECK, reason="FileCheck is not installed")
needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")

SHUFFLES = BENCH / "lowerings" / "shuffles_around_add.mlir"
NIBBLES = BENCH / "lowerings" / "u4b8_to_f16_prepermuted.mlir"
SCALED_DOT = BENCH / "spellings" / "scaled_dot.weights.mlir"
SUMS = """func.func @sums(%x: vector<4xi32>) -> vector<4xi32> {
  %one = arith.constant dense<1> : vector<4xi32>
  %two = arith.constant dense<2> : vector<4xi32>
  %a = arith.addi %x, %one : vector<4xi32>
  %b = arith.addi %a, %two : vector<4xi32>
  return %b : vector<4xi32>
}
"""
REVERSED_TWICE = """func.func @reversed_twice(%x: vector<2xf32>) -> vector<2xf32> {
  %a = vector.shuffle %x, %x [1, 0] : vector<2xf32>, vector<2xf32>
  %b = vector.shuffle %a, %a [1, 0] : vector<2xf32>, vector<2xf32>
  return %b : vector<2xf32>
}
"""
TAKEN_APART = """func.func @taken_apart(%x: vector<4xf32>, %y: vector<4xf32>) -> vector<2xf32> {
  %a = vector.extract %x[3] : f32 from vector<4xf32>
  %b = vector.extract %x[2] : f32 from vector<4xf32>
  %c = vector.from_elements %a, %b : vector<2xf32>
  return %c : vector<2xf32>
}
"""
PLAIN = """func.func @plain(%x: f32, %y: f32) -> f32 {
  %a = arith.addf %x, %y : f32
  return %a : f32
}
"""
AWKWARD = r"""// RUN: other-tool %s | FileCheck %s
// CHECK: never there
module {
  func.func private @helper(i32)
  func.func @"a[[b]]{{c}}<i>&amp;\\n%d"(%x: vector<2x2xi32> loc("f(":1:1), %n: index) -> vector<2x2xi32>
      attributes {note = "CHECK: no RUN: no {{.*}} [[[X]]] %x // }"} {
    %t = vector.transpose %x, [1, 0] : vector<2x2xi32> to vector<2x2xi32> loc(fused["a", "b"])
    %u = vector.transpose %t, [1, 0] : vector<2x2xi32> to vector<2x2xi32>
    %k = arith.constant dense<[[1, 2], [3, 5]]> : vector<2x2xi32>
    %r:2 = scf.for %i = %n to %n step %n iter_args(%p = %u, %q = %k) -> (vector<2x2xi32>, vector<2x2xi32>) {
      %v = "other.op"(%p) {table = dense<[[1], [2]]> : tensor<2x1xi8>} : (vector<2x2xi32>) -> vector<2x2xi32>
      scf.yield %q, %v : vector<2x2xi32>, vector<2x2xi32>
    }
    %s = scf.for %i = %n to %n step %n iter_args(%p = %r#1) -> (vector<2x2xi32>) {
      %v = "other.op"(%p, %i) : (vector<2x2xi32>, index) -> vector<2x2xi32>
      %w = arith.constant 0 : i32
      func.call @helper(%w) : (i32) -> ()
      scf.yield %v : vector<2x2xi32>
    }
    return %s : vector<2x2xi32>
  }
}
"""
GENERIC = """"func.func"() <{function_type = (i32) -> i32, sym_name = "generic"}> ({
^bb0(%x: i32):
  %0 = "arith.xori"(%x, %x) : (i32, i32) -> i32
  %1 = "arith.ori"(%0, %x) : (i32, i32) -> i32
  "func.return"(%1) : (i32) -> ()
}) : () -> ()
"""
UNUSED = PLAIN.replace("  return", "  %b = arith.mulf %a, %y : f32\n  return")


def only_island(source, target, **options):
    (function,) = explain(source, target, resources=HERE, **options).functions
    (found,) = function.islands
    return found


def random_graph(seed):
    """Class 0 is a leaf. Any other may be its own descendant, and some nodes are free."""
    rng, graph = random.Random(seed), Graph()
    graph.new_class(Node(variable(0, 1), (), 0))
    for eclass in range(1, 7):
        children = [(rng.randrange(eclass),), *(tuple(rng.choices(range(7), k=rng.randint(1, 3))) for _ in range(2))]
        prices = [rng.randint(3, 12), *rng.choices((0, 0, 0.5, 1, 2, 3.25), k=2)]
        graph.new_class(*(Node(variable(0, 1), own, price) for own, price in zip(children, prices)))
    return graph, rng.sample(range(1, 7), rng.randint(1, 4))


def all_costs(graph, roots):
    for choice in product(*graph.classes):
        used = dict.fromkeys(pending := list(roots))
        for eclass in pending:
            pending += [child for child in dict.fromkeys(choice[eclass].children) if child not in used]
            used |= dict.fromkeys(choice[eclass].children)
        try:
            TopologicalSorter({eclass: choice[eclass].children for eclass in used}).prepare()
        except CycleError:
            continue
        yield sum(choice[eclass].cost for eclass in used)


@pytest.mark.parametrize("cut_work", [0, exact_module._CUT_WORK], ids=["one cut", "all cuts"])
def test_exact_extraction_agrees_with_brute_force(monkeypatch, cut_work):
    monkeypatch.setattr(exact_module, "_CUT_WORK", cut_work)
    for seed in range(40):
        graph, roots = random_graph(seed)
        least, *worse = sorted(set(all_costs(graph, roots)))
        assert exact(graph, roots, least) == (least, None, True), seed
        for known in (worse[0], worse[-1]):
            bound, cheaper, _ = exact(graph, roots, known)
            assert bound == cost_of(cheaper.chosen.values()) == least, seed
            assert all(node in graph.classes[eclass] for eclass, node in cheaper.chosen.items())


def test_a_graph_too_large_still_gets_a_valid_bound(monkeypatch):
    monkeypatch.setattr(exact_module, "MAX_NODES", 0)
    cases = [(graph, roots, min(all_costs(graph, roots))) for graph, roots in map(random_graph, range(15))]
    for graph, roots, least in cases:
        found = exact(graph, roots, 1000)
        assert not found.solved or least == 0
        assert 0 < found.bound <= least or least == 0


def test_a_form_that_extraction_missed_is_reported_only_if_proved(monkeypatch):
    [function] = MlirFile(parse_document("test", NIBBLES.read_text())).functions
    optimization = Optimization(function, api.load_target("gfx1100"), Options(), Services(Pool(HERE)))
    (problem,) = optimization.prepare().job.problems
    best = solve(problem).best
    assert str(optimality(RepeatedSearch(problem, solve(problem)))).startswith("the best in the e-graph")
    monkeypatch.setattr(search, "_FULL", search._FULL._replace(kept=0))
    assert optimality(RepeatedSearch(problem, solve(problem))).missed.cost == best.cost
    monkeypatch.setattr("egvec.tools.explain.optimality.refines", lambda *_: Verdict("unknown", "a lane"))
    found = optimality(RepeatedSearch(problem, solve(problem)))
    assert (found.missed, found.passed_over) == (None, "could not be proved")


@pytest.mark.parametrize(("name", "first"), [("gfx1100", 0), ("sm_80", 1), ("aie2", 2)])
def test_the_ops_sum_to_the_price_and_their_keys_to_each_op(name, first):
    target = api.load_target(name)
    for path in sorted(path for part in ("founding", "lowerings", "chains") for path in BENCH.glob(f"{part}/*"))[
        first::2
    ]:
        for function in MlirFile(parse_document(path.name, path.read_text())).functions:
            for found in survey(function.read(target.warp_size)).islands:
                ops = listing("mlir", text_of(found, function), target, target.warp_size).ops
                whole = price_program(found.program, target)
                for unit in ("instructions", "cycles"):
                    own = [getattr(op.cost, unit) for op in ops]
                    keyed = [sum(getattr(target.model.ops[k], unit) * n for k, n in op.keys.items()) for op in ops]
                    assert sum(own) == pytest.approx(getattr(whole, unit), abs=0.001), path
                    assert keyed == pytest.approx(own, abs=0.001), path


def test_synthesis_is_explained_op_by_op():
    found = only_island(NIBBLES, "gfx1100")
    first, second = (next(op for op in found.after.ops if name in op.mlir) for name in ("arith.andi", "arith.ori"))
    assert (first.cost.instructions, first.note) == (0, f"fused into {second.mlir.split()[0]}")
    assert second.keys == {"and_or-const2": 1}
    assert {op.origin for op in found.after.ops if "arith.addf" in op.mlir} == {"floats"}
    assert next(op.note for op in found.before.ops if "shuffle" in op.mlir) == "merges into its users"
    assert [reason.kind for reason in found.reasons if reason.name in ("routing", "floats")] == ["search", "synthesis"]
    assert found.optimality.verdict == "exact"
    assert found.optimality.result == found.optimality.bound


def test_costs_are_in_labelled_columns_and_the_rest_in_words():
    text = str(explain(NIBBLES, "gfx1100", resources=HERE))
    assert re.search(r"Instructions +Cycles +Op\n", text) and not re.search(r"\di \d+c", text)
    assert re.search(r"\n +1 +1 +%\w+ = arith.ori .*// priced as and_or-const2; written by ", text)


def test_every_tactic_has_a_description():
    source = "".join(path.read_text() for path in Path(search.__file__).parent.glob("isel/*.py"))
    assert set(re.findall(r'"(route\.\w+)"', source)) == {name for name in TACTICS if "." in name}


@pytest.mark.parametrize(
    ("name", "target"),
    [("loop_carried_unit_dim", "aie2"), ("warp_reduction", "sm_80"), ("loop_invariant_broadcast", "aie2")],
)
def test_the_result_and_the_totals_are_those_of_opt(name, target):
    path = BENCH / "founding" / f"{name}.mlir"
    (function,), optimized = explain(path, target, resources=HERE).functions, api.optimize(path, target, resources=HERE)
    assert [function.report] == optimized.functions
    assert function.after.strip() in optimized.mlir
    first = function.first or [own.before for own in function.islands]
    last = function.last or [own.after or own.before for own in function.islands]
    for listings, total in ((first, function.report.before), (last, function.report.after)):
        assert sum(op.cost.cycles for own in listings for op in own.ops) == pytest.approx(total.cycles)


def rules_of(reasons):
    return [reason.name for reason in reasons if reason.kind == "rule"]


@pytest.mark.parametrize(("source", "target"), [(SHUFFLES, "generic"), (SUMS, "generic"), (SCALED_DOT, "gfx1100")])
def test_the_named_rules_suffice_and_each_is_needed(monkeypatch, source, target):
    def with_only(names):
        own = tuple(rule for rule in shipped_rules() if rule.name in names)
        monkeypatch.setattr(search, "shipped_rules", lambda: own)
        return words_of_result()

    def words_of_result():
        """Line by line, so that the operands of an op that commutes may come in either order."""
        lines = api.optimize(source, target, measure=False, resources=HERE).mlir.splitlines()
        return [sorted(line.replace(",", " ").split()) for line in lines]

    monkeypatch.setattr(search, "route", lambda *_: [])
    monkeypatch.setattr(search, "shorter_spellings", lambda *_: [])
    monkeypatch.setattr(search, "offers", lambda *_: [])
    monkeypatch.setattr(search, "simplified", lambda roots, *_: roots)
    named = set(rules_of(only_island(source, target, measure=False).reasons))
    whole = words_of_result()
    assert named and with_only(named) == whole
    assert all(with_only(named - {name}) != whole for name in named)


def test_minimal_drops_all_that_is_not_needed():
    assert minimal(range(30), lambda kept: kept if {3, 17, 29} <= set(kept) else None) == [3, 17, 29]
    assert minimal(range(4), lambda kept: kept if 1 in kept or 2 in kept else None) == [1]


def test_algebra_and_lowering_are_one_numbered_chain():
    explanation = explain(SCALED_DOT, "gfx1100", measure=False, resources=HERE)
    reasons = explanation.functions[0].islands[0].reasons
    chain = ["roll up", "factor", "sum.factor", "amdgpu.sdot4"]
    assert [reason.name for reason in reasons if reason.name in chain] == chain
    shown = r" 3\. rule sum.factor \(rules/sum.egg:\d+\)\n +A factor .*\n +\(pairsum t .* => \(muli t "
    assert re.search(shown, str(explanation))


@pytest.mark.parametrize(
    ("name", "target"), [("u4_unpack_nonsplat_shift", "gfx1100"), ("u4_unpack_spirv", "spirv-rdna3")]
)
def test_where_routing_wins_the_chain_of_the_rules_is_shown_too(name, target):
    explanation = explain(BENCH / "founding" / f"{name}.mlir", target, measure=False, resources=HERE)
    (found,) = explanation.functions[0].islands
    assert found.reasons[0].name == "routing" and not rules_of(found.reasons)
    assert found.after.cost.instructions < found.by_rules.after.cost.instructions < found.before.cost.instructions
    chain = rules_of(found.by_rules.reasons)
    assert chain.index("shift.to-splats") < chain.index("shift.by-zero")
    assert "Without bit routing, the rules reach" in str(explanation)


@pytest.mark.parametrize(
    ("source", "target", "names"),
    [
        (
            BENCH / "founding" / "scale_inserts_truncf.mlir",
            "gfx950",
            ["moves", "vector.broadcast"],
        ),
        (BENCH / "founding" / "scale_broadcast_unit_dim.mlir", "gfx950", ["normal form"]),
        (BENCH / "founding" / "shuffle_is_interleave.mlir", "generic", ["vector.interleave"]),
        (BENCH / "founding" / "interleave_narrow.mlir", "spirv-rdna3", ["split"]),
        (BENCH / "lowerings" / "warp_sum_i32_redux.mlir", "sm_80", ["warps"]),
        (REVERSED_TWICE, "generic", ["moves"]),
        (TAKEN_APART, "generic", ["moves"]),
    ],
    ids=["inserts", "unit dimension", "interleave", "too wide", "warps", "shuffles", "extracts"],
)
def test_folds_outside_the_search_name_no_rule(source, target, names):
    assert [reason.name for reason in only_island(source, target, measure=False).reasons] == names


def test_why_an_island_is_unchanged(monkeypatch):
    assert "nothing cheaper" in only_island(PLAIN, "gfx1100").outcome
    monkeypatch.setattr(choose, "refines", lambda *_: Verdict("unknown", "lane 3"))
    assert "could not be proved" in only_island(SUMS, "gfx1100").outcome
    monkeypatch.setattr(choose, "is_clear_gain", lambda *_: False)
    assert "within the margin" in only_island(NIBBLES, "gfx1100", measure=False).outcome


def test_a_task_that_is_lost_leaves_the_result_and_its_costs(monkeypatch):
    assert "did not finish" in str(explain(SUMS, "generic", resources=api.Resources(timeout=1e-6, cache=False)))
    monkeypatch.setattr(island, "outcome", lambda *_: 1 / 0)
    found = only_island(SUMS, "generic")
    assert "ZeroDivisionError" in found.lost
    assert [op.cost.instructions for op in found.after.ops] == [0, 4]


def test_a_result_under_an_assumption_names_it():
    text = PLAIN.replace("  %a = arith.addf %x, %y", "  %z = arith.constant 0.0 : f32\n  %a = arith.addf %x, %z")
    loose = only_island(text, "gfx1100", fast_math="nsz")
    assert [(reason.kind, reason.name) for reason in loose.reasons] == [("assumption", "nsz")]
    bounded = only_island(SUMS.replace("addi", "andi").replace("<2>", "<7>"), "gfx1100", assume="x=0:1")
    assert [(reason.kind, reason.name) for reason in bounded.reasons] == [("assumption", "%x in 0..1")]
    assert str(bounded.optimality).startswith("not checked under the assumptions")


def test_a_rule_of_the_user_is_named_with_its_place(tmp_path):
    rules = tmp_path / "own.egg"
    rules.write_text('; The sign is lost anyway.\n(rewrite (absf t (negf t x)) (absf t x) :name "own.abs")\n')
    text = PLAIN.replace("%a = arith.addf %x, %y", "%n = arith.negf %x : f32\n  %a = math.absf %n")
    (reason,) = only_island(text, "aie2", rules=rules).reasons
    assert (reason.name, reason.place, reason.what) == ("own.abs", f"{rules}:2", "The sign is lost anyway.")


def passes(test, output):
    """Runs the FileCheck of the test's own RUN line."""
    flags = shlex.split(test.read_text().partition("\n")[0].partition("| FileCheck %s")[2])
    run = subprocess.run([FILECHECK, test, *flags], input=output, text=True, capture_output=True)
    assert run.returncode in (0, 1), run.stderr
    return run.returncode == 0


@needs_filecheck
@pytest.mark.parametrize(
    "text",
    [
        AWKWARD,
        GENERIC,
        UNUSED,
        (CASE_FILES / "forms" / "fragments.mlir").read_text(),
        f"{SUMS}// -----\n{PLAIN}// -----\n{SUMS.replace('<2>', '<5>')}",
        NIBBLES.read_text(),
        (BENCH / "founding" / "warp_reduction.mlir").read_text(),
        (BENCH / "founding" / "u4_unpack_spirv.mlir").read_text(),
    ],
    ids=["awkward", "generic", "unused", "fragment", "one name twice", "nibbles", "warps", "spirv"],
)
def test_the_lit_test_passes_on_the_output_and_fails_on_the_input(tmp_path, text):
    flags = ("-t", "gfx1100", "--portable", "--set", "shli.cycles=3")
    (test := tmp_path / "test.mlir").write_text(
        egvec("explain", "-", *flags, *IN_THIS_PROCESS, "--filecheck", input=text).stdout
    )
    command = re.match(r"// RUN: egvec (.*) \| FileCheck", test.read_text())[1]
    assert "--portable --set=shli.cycles=3" in command
    output = egvec(*shlex.split(command.replace("%s", shlex.quote(str(test)))), *IN_THIS_PROCESS).stdout
    assert passes(test, output)
    assert not passes(test, test.read_text())
    assert not passes(test, text)
    assert ("// END." in test.read_text()) == (text == AWKWARD)


@needs_filecheck
def test_the_lit_test_takes_other_names_and_hoisted_constants_but_no_other_wiring(tmp_path):
    (test := tmp_path / "test.mlir").write_text(explain(NIBBLES, "sm_80", filecheck=True, resources=HERE).filecheck)
    head, *body = api.optimize(NIBBLES, "sm_80", resources=HERE).mlir.splitlines(keepends=True)[1:]
    output = head + "".join(sorted(body, key=lambda line: "arith.constant" not in line))
    assert passes(test, output.replace("%", "%my_"))
    assert not passes(test, re.sub(r"(from_elements) (%\w+), (%\w+)", r"\1 \3, \2", output))


@needs_dot
def test_the_drawing_keeps_names_as_text_and_says_what_it_leaves_out(tmp_path):
    (source := tmp_path / "in.mlir").write_text(f"{AWKWARD}// -----\n{NIBBLES.read_text()}")
    result = egvec("explain", source, "-t", "gfx1100", *IN_THIS_PROCESS, "--dot", tmp_path / "graph.svg")
    tree = ElementTree.parse(tmp_path / "graph.svg")
    texts = [element.text for element in tree.findall(".//{*}text")]
    assert r"@a[[b]]{{c}}<i>&amp;\n%d, island 1" in texts
    assert any("Left out" in text for text in texts)
    assert 20 < sum(group.get("class") == "node" for group in tree.findall(".//{*}g")) < 100
    assert "Optimality" in result.stdout


def test_the_choice_is_marked_among_its_rivals():
    nodes = [line for line in explain(SHUFFLES, "generic", resources=HERE).dot.splitlines() if "[label=" in line]
    assert [("fillcolor" in line) for line in nodes if "add" in line].count(True) == 1
    assert sum("add" in line for line in nodes) > 1


def test_json_of_one_function_in_workers_and_from_the_cache():
    runs = [egvec("explain", "-", "-t", "generic", "--json", "--function", "@sums", input=PLAIN + SUMS) for _ in "ab"]
    assert runs[0].stdout == runs[1].stdout
    whole = json.loads(runs[0].stdout)
    assert (whole["format"], [function["report"]["name"] for function in whole["functions"]]) == (1, ["sums"])
    assert whole["functions"][0]["islands"][0]["optimality"]["verdict"] == "exact"


def test_the_form_of_the_rules_survives_the_cache(tmp_path):
    source, resources = BENCH / "founding" / "u4_unpack_spirv.mlir", api.Resources(jobs=0, cache=tmp_path)
    fresh, cached = (explain(source, "spirv-rdna3", measure=False, resources=resources) for _ in "ab")
    assert "shift.to-splats" in fresh.to_json()
    assert (cached.to_json(), str(cached)) == (fresh.to_json(), str(fresh))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--function", "plan"], "no function is named 'plan'; did you mean 'plain'?"),
        (["--filecheck", "out.mlir"], "no new form to test"),
        (["--json", "--dot"], "only one of"),
        (["--dot", "in.mlir"], "cannot write: it is an input"),
    ],
)
def test_bad_requests_are_refused_and_write_nothing(tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    Path("in.mlir").write_text(PLAIN)
    result = egvec("explain", "in.mlir", "-t", "generic", *IN_THIS_PROCESS, *flags)
    assert result.exit_code == 2
    assert message in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == [PLAIN]
