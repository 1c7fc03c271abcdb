"""Assumptions: what each buys, that each is needed, and that none is used unasked."""

import json
import shlex
from dataclasses import asdict, replace

import numpy as np
import pytest
from support import IN_THIS_PROCESS, egvec, programs_in

from egvec import api
from egvec.analysis.assumptions import Range
from egvec.driver.clamps import clamped
from egvec.driver.fast_math import rewrites_for, rewrites_under, rewritten
from egvec.driver.job import Options
from egvec.driver.source import function_sources
from egvec.driver.workers.pool import Pool
from egvec.flags import FAST_MATH
from egvec.frontend.mlir.document import parse_document
from egvec.frontend.mlir.function import MlirFile
from egvec.frontend.mlir.reader import KernelReader
from egvec.ir.evaluate import Samples, run
from egvec.ir.program import Program, Value
from egvec.ir.terms import substitute, take, variable
from egvec.ir.types import flat, integer
from egvec.search.rewrite.load import parse_rules, shipped_rules
from egvec.search.rewrite.syntax import FLAG_GUARDS
from egvec.tools.explore.what_if import what_ifs
from egvec.verify.flags import assuming
from egvec.verify.refinement import refines
from egvec.verify.rules.arithmetic import Arithmetic
from egvec.verify.rules.queries import Queries
from egvec.verify.rules.verdict import firing

HERE = api.Resources(jobs=0)
BYTES, FLOATS = "vector<4xi8>", "vector<2xf32>"


def function(arguments, result, *body):
    lines = "".join(f"  {line}\n" for line in (*body, f"return %r : {result}"))
    return f"func.func @f({arguments}) -> {result} {{\n{lines}}}\n"


def conversion(op, lanes, source, result):
    source, result = f"vector<{lanes}x{source}>", f"vector<{lanes}x{result}>"
    return function(f"%a: {source}", result, f"%r = arith.{op} %a : {source} to {result}")


def binary(op, type):
    return function(f"%a: {type}, %b: {type}", type, f"%r = arith.{op} %a, %b : {type}")


def with_constant(op, type, value):
    return function(
        f"%a: {type}", type, f"%c = arith.constant dense<{value}> : {type}", f"%r = arith.{op} %a, %c : {type}"
    )


def multiply_add(flags=""):
    ops = (f"%m = arith.mulf %a, %b {flags} : {FLOATS}", f"%r = arith.addf %m, %b {flags} : {FLOATS}")
    return function(f"%a: {FLOATS}, %b: {FLOATS}", FLOATS, *ops)


def optimized(text, target="gfx1100", **options):
    return api.optimize(text, target, measure=False, resources=HERE, **options)


def relied_on(result):
    return [island.relied_on for island in result.functions[0].islands if island.relied_on]


def found(text, target="gfx1100", assume=()):
    (subject,) = function_sources(MlirFile(parse_document("test", text)))
    with Pool(HERE) as pool:
        return what_ifs(subject, api.load_target(target), Options(), pool, assume)


def test_a_clamp_leaves_every_value_of_its_range_as_it_is():
    rng = np.random.default_rng(0)
    for _ in range(300):
        width, step = int(rng.choice([1, 3, 8])), 1 << int(rng.integers(3))
        first = -(1 << width - 1) * int(rng.integers(2))
        if not (multiples := [number for number in range(first, first + (1 << width)) if number % step == 0]):
            continue
        claim = Range(*sorted(map(int, rng.choice(multiples, 2))), step)
        values = np.array([[number % (1 << width) for number in range(claim.low, claim.high + 1, step)]], np.uint64)
        type = flat(integer(width), values.size)
        program = Program((type,), (Value(clamped(variable(0, type.bits), claim, width), type),))
        assert (run(program, [Samples.of_lanes(values, width)], 1).outputs[0].lanes(width) == values).all(), claim


@pytest.mark.parametrize(
    ("text", "ranges", "most"),
    [
        (binary("addi", BYTES), [(0, 200), (0, 55)], 1),
        (binary("subi", BYTES), [(16, 31), (0, 15)], 1),
        (with_constant("minsi", BYTES, 100), [(-5, 100)], 0),
        (with_constant("divsi", BYTES, 8), [(0, 99)], 2),
        (conversion("sitofp", 4, "i8", "f16"), [(0, 100)], 4),
    ],
    ids=["add", "subtract", "clamp", "divide", "convert"],
)
def test_a_range_gives_a_form_that_is_right_within_it_and_wrong_without(text, ranges, most):
    result = optimized(text, assume=[f"arg{n}={low}:{high}" for n, (low, high) in enumerate(ranges)])
    assert result.functions[0].after.instructions <= most < optimized(text).functions[0].after.instructions
    assert relied_on(result) == [", ".join(f"%{name} in {low}..{high}" for name, (low, high) in zip("ab", ranges))]
    (before,), (after,) = programs_in(text), programs_in(result.mlir)
    assert refines(before, after).result == "refuted"
    rng = np.random.default_rng(0)
    inputs = [Samples.of_lanes(rng.integers(low, high + 1, (4096, 4)).astype(np.uint64), 8) for low, high in ranges]
    assert (run(before, inputs, 4096).outputs[0].bits == run(after, inputs, 4096).outputs[0].bits).all()


@pytest.mark.parametrize(
    ("text", "assume"),
    [
        (binary("addi", BYTES), ["a=0:200", "b=0:56"]),
        (with_constant("minsi", BYTES, 100), ["a=-5:101"]),
        # No sample meets the one value that matters.
        (
            function("%a: i32", "i1", "%c = arith.constant 54321 : i32", "%r = arith.cmpi eq, %a, %c : i32"),
            ["a=0:1000000"],
        ),
    ],
    ids=["add", "clamp", "compare"],
)
def test_a_range_that_is_too_wide_does_not_remove_the_work(text, assume):
    result = optimized(text, assume=assume)
    assert result.functions[0].after.instructions >= 1 + ("addi" in text)
    assert not any(island.refuted for island in result.functions[0].islands)


@pytest.mark.parametrize(
    ("text", "assume", "most"),
    [
        (with_constant("ori", "vector<1xi32>", 16), "a=16:31", 0),
        (with_constant("minsi", "vector<1xi64>", 1000), "a=-999:999", 0),
        (function("%a: i32", "i32", "%r = math.absi %a : i32"), "a=0:1000", 0),
        (with_constant("divui", "vector<1xi32>", 100), "a=0:99", 0),
        (with_constant("remsi", "vector<1xi32>", 100), "a=0:99", 0),
        (with_constant("muli", "vector<8xi4>", 3), "a=0:5", 1),
        (with_constant("shli", BYTES, 2), "a=0:63", 1),
        (conversion("trunci", 8, "i8", "i4"), "a=0:15", 3),
    ],
    ids=["or", "wide clamp", "absolute", "quotient", "remainder", "nibbles", "shift", "pack"],
)
def test_what_a_range_makes_needless(text, assume, most):
    result = optimized(text, assume=assume)
    assert result.functions[0].after.instructions <= most and relied_on(result)


def test_a_range_makes_a_division_unsigned():
    assert "ceildivui" in optimized(binary("ceildivsi", "i32"), assume=["a=0:1000", "b=1:1000"]).mlir


def test_a_range_of_a_value_inside_an_island():
    text = function(
        "%a: i32, %b: i32, %unrelated: i32",
        "i32",
        "%c = arith.constant 100 : i32",
        "%sum = arith.addi %a, %b : i32",
        "%small = arith.remui %sum, %c : i32",
        "%r = arith.xori %small, %unrelated : i32",
    )
    result = optimized(text, assume=["@f:%sum=0:99", "unrelated=0:7"])
    assert relied_on(result) == ["%sum in 0..99"]
    assert refines(*programs_in(text.replace("%small, %un", "%sum, %un")), *programs_in(result.mlir)).result == "proved"


def declaring(rows, cast="index_castui", type="i32"):
    return function(
        "%i: index",
        type,
        f"%a = util.assume.int %i{rows} : index",
        f"%x = arith.{cast} %a : index to {type}",
        f"%c = arith.constant 100 : {type}",
        f"%r = arith.remui %x, %c : {type}",
    )


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("<umin = 3, umax = 61, udiv = 12>", [Range(4, 60, 4)]),
        ("[<umin = 8, umax = 16, udiv = 8>, <umin = 2, umax = 90, udiv = 2>]", [Range(2, 90, 2)]),
        ("[<umin = 8, umax = 16>, <udiv = 2>]", []),
    ],
)
def test_call_sites_are_joined(rows, expected):
    (chunk,) = parse_document("test", declaring(rows)).chunks
    assert list(KernelReader(1).read(next(chunk.functions())).declared.values()) == expected


def test_declared_ranges_are_reported_and_used_only_when_asked_for():
    text = declaring("[<umax = 7>, <umax = 99>]")
    plain = optimized(text)
    assert plain.mlir == text and "--assume input" in str(plain)
    (what_if,) = found(text)
    assert what_if.how == "--assume input" and "return %x" in what_if.mlir
    assert optimized(text, assume="input").mlir == what_if.mlir
    assert "return %x" not in optimized(declaring("[<umax = 7>, <umax = 100>]"), assume="input").mlir


def test_a_range_does_not_follow_a_cast_that_changes_the_number():
    text = function(
        "%a: i8",
        "i32",
        "%i = arith.index_cast %a : i8 to index",
        "%x = arith.index_cast %i : index to i32",
        "%c = arith.constant 200 : i32",
        "%r = arith.minui %x, %c : i32",
    )
    assert "minui" not in optimized(text, "generic", assume="a=0:127").mlir
    assert "minui" in optimized(text, "generic", assume="a=0:128").mlir


def test_a_named_assumption_is_reported_even_if_it_buys_nothing():
    (what_if,) = found(binary("xori", "i32"), assume=["a=0:7", "@other:b=0:7"])
    assert what_if.before == what_if.after and what_if.how == "--assume a=0:7" and "still 1 " in str(what_if)
    assert json.loads(json.dumps(asdict(what_if)))["kind"] == "range"


DOT = function(
    "%a: vector<8xi4>, %b: vector<8xi8>",
    "i32",
    "%x = arith.extui %a : vector<8xi4> to vector<8xi32>",
    "%y = arith.extsi %b : vector<8xi8> to vector<8xi32>",
    "%m = arith.muli %x, %y : vector<8xi32>",
    "%r = vector.reduction <add>, %m : vector<8xi32> into i32",
)
HIGH_NIBBLE_FIRST = function(
    f"%a: {BYTES}",
    "vector<8xi8>",
    f"%mask = arith.constant dense<15> : {BYTES}",
    f"%four = arith.constant dense<4> : {BYTES}",
    f"%low = arith.andi %a, %mask : {BYTES}",
    f"%high = arith.shrui %a, %four : {BYTES}",
    f"%r = vector.interleave %high, %low : {BYTES} -> vector<8xi8>",
)


@pytest.mark.parametrize(
    ("text", "target", "width", "order", "most"),
    [
        (conversion("uitofp", 8, "i4", "f16"), "gfx1100", 4, [0, 4, 1, 5, 2, 6, 3, 7], 9),
        (conversion("extui", 32, "i2", "i8"), "sm_80", 2, [4 * (n % 4) + n // 4 for n in range(16)], 14),
        (DOT, "sm_80", 4, [0, 2, 4, 6, 1, 3, 5, 7], 5),
        (HIGH_NIBBLE_FIRST, "gfx1100", 4, [2, 0, 6, 4, 3, 1, 7, 5], 3),
    ],
    ids=["nibbles to f16", "two words of pairs", "dot product", "nibbles in bytes"],
)
def test_the_order_that_is_found_gives_the_same_on_the_reordered_operand(text, target, width, order, most):
    (what_if,) = found(text, target)
    assert what_if.order == order and what_if.after.instructions <= most < what_if.before.instructions
    (before,), (after,) = programs_in(text), programs_in(what_if.mlir)
    assert refines(before, after).result == "refuted"
    args = [variable(n, type.bits) for n, type in enumerate(before.inputs)]
    starts = range(0, args[0].bits // width, len(order))
    args[0] = take(args[0], [start + lane for start in starts for lane in what_if.stored], width)
    outputs = tuple(Value(substitute(root, args), type) for root, type in after.outputs)
    assert refines(before, replace(after, outputs=outputs, steps=())).result == "proved"
    applied = egvec("opt", "-", "-t", target, "--no-measure", *shlex.split(what_if.how), input=text)
    assert applied.stdout == what_if.mlir and "WARNING: the result is right only if %a is reordered" in applied.stderr


def loading(buffer):
    loop = f"""  scf.for %i = %c0 to %n step %c4 {{
    %w = vector.load %weights[%i] : memref<?xi8>, {BYTES} loc("kernel.py":7:3)
    %nibbles = vector.bitcast %w : {BYTES} to vector<8xi4>
    %bytes = arith.extui %nibbles : vector<8xi4> to vector<8xi8>
    vector.store %bytes, %{buffer}[%i] : memref<?xi8>, vector<8xi8>
  }}
"""
    head = 'func.func @f(%weights: memref<?xi8> loc("a(b":1:1), %out: memref<?xi8>, %c0: index, %c4: index, %n: index)'
    return f"{head} {{\n{loop}{loop}  return\n}}\n"


def test_all_loads_from_a_buffer_get_one_order_unless_it_is_written():
    (what_if,) = found(loading("out"))
    assert what_if.how == "--assume w@3=order:i4:0,2,4,6,1,3,5,7 --assume w@9=order:i4:0,2,4,6,1,3,5,7"
    assert found(loading("weights")) == []


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (conversion("truncf", 2, "f32", "bf16"), "nnan"),
        (conversion("extf", 4, "f8E4M3FN", "f16"), "nnan"),
        (with_constant("maximumf", "vector<2xf16>", 0.0), "nnan"),
        (binary("minimumf", FLOATS), "nnan,nsz"),
        (with_constant("addf", FLOATS, 0.0), "nsz"),
        (with_constant("mulf", FLOATS, 0.0), "nnan,nsz"),
        (with_constant("divf", FLOATS, 3.0), "arcp"),
        (multiply_add(), "contract"),
    ],
    ids=["bf16", "fp8", "relu", "minimum", "plus zero", "times zero", "divide", "fuse"],
)
def test_a_flag_gives_a_form_that_is_wrong_without_it(text, flags):
    (what_if,) = (each for each in found(text) if each.kind == "fast-math")
    assert what_if.how == f"--fast-math={flags}" and what_if.after.instructions < what_if.before.instructions
    result = optimized(text, fast_math="fast")
    assert result.mlir == what_if.mlir and relied_on(result) == [flags.replace(",", ", ")]
    assert not relied_on(optimized(text, fast_math="ninf,afn"))
    (before,), (after,) = programs_in(text), programs_in(result.mlir)
    assert refines(before, after).result == "refuted"
    if flags == "nnan":
        assert refines(assuming(frozenset({"nnan"}), before), after).result == "proved"


def test_what_the_back_end_does_under_an_ops_own_flags_is_no_gain():
    assert found(multiply_add("fastmath<contract>")) == []
    assert found(with_constant("divf", FLOATS, 4.0)) == []


@pytest.mark.parametrize("rule", [rule for rule in shipped_rules() if rule.flags], ids=lambda rule: rule.name)
def test_a_fast_math_rule_needs_each_of_its_flags_and_is_taken_under_them(rule):
    for guard in (guard for guard in rule.guards if guard.head in FLAG_GUARDS):
        fewer = replace(rule, guards=tuple(other for other in rule.guards if other != guard))
        assert not Arithmetic(fewer, Queries()).prove().scope
    replay = next(firing(rule, Arithmetic(rule, Queries()).matches()))
    left = replay.terms[rule.left]
    inputs = tuple(flat(replay.elements[x], left.lanes) for x in replay.names)
    (rewrite,) = (each for each in rewrites_under(rule.flags) if each.name == rule.name)
    taken = rewritten(Program(inputs, (Value(left, flat(left.data.result, left.lanes)),)), rewrite)
    assert taken.roots == [replay.terms[rule.right]]


def test_a_users_fast_math_rule_is_used_only_under_its_flags(tmp_path):
    text = function("%a: f32", "f32", "%r = arith.subf %a, %a : f32")
    (tmp_path / "my.egg").write_text('(rewrite (subf f32 x x) 0 :when ((allows nnan)) :name "mine")')
    assert "subf" in optimized(text, rules=tmp_path / "my.egg", fast_math="nsz").mlir
    assert "subf" in optimized(text, fast_math="nnan").mlir
    result = optimized(text, rules=tmp_path / "my.egg", fast_math="nnan")
    assert "subf" not in result.mlir and relied_on(result) == ["nnan"]


def test_a_step_of_a_wrong_fast_math_rule_is_not_taken():
    rules = parse_rules('(rewrite (subf f32 x y) x :when ((allows nnan)) :name "wrong")', "test")
    (program,), (rewrite, *_) = programs_in(binary("subf", "f32")), rewrites_under(["nnan"], rules)
    assert rewritten(program, rewrite, proves=False) and not rewritten(program, rewrite)


@pytest.mark.parametrize(
    ("ops", "fenced"),
    [
        (["arith.addf %a, %zero"], 0),
        (["arith.mulf %a, %zero"], 0),
        (["arith.divf %a, %three"], 0),
        (["arith.mulf %a, %a", "arith.addf %0, %three"], 0),
        (["arith.mulf %a, %a", "arith.addf %0, %three"], 1),
    ],
)
def test_no_flag_touches_a_fenced_op(ops, fenced):
    def program(fence):
        lines = ["%zero = arith.constant 0.0 : f32", "%three = arith.constant 3.0 : f32"]
        for n, op in enumerate(ops):
            lines.append(f"%{'inner' if n == fence else n} = {op} : f32")
            if n == fence:
                lines.append(f'%{n} = llvm.call_intrinsic "llvm.arithmetic.fence"(%inner) : (f32) -> f32')
        return programs_in(function("%a: f32", "f32", *lines, f"%r = arith.negf %{len(ops) - 1} : f32"))[0]

    assert rewrites_for(program(None), FAST_MATH) and not rewrites_for(program(fenced), FAST_MATH)


@pytest.mark.parametrize(
    ("assume", "message"),
    [
        ("weigths=0:3", "did you mean '%weights'?"),
        ("@ff:n=0:3", "there is no function @ff; did you mean '@f'?"),
        ("w=0:3", "as in w@3 or w@9"),
        ("w@4=0:3", "no value named %w is defined at line 4"),
        ("w@3=3:0", "the range is empty"),
        ("w@3=-1:200", "holds 0:255 or -128:127"),
        ("w@3=0.5:1", "is not LO:HI"),
        ("weights=0:3", "a range is for integers"),
        ("w@3=order:0,0", "lacks 1"),
        ("w@3=order:0,2,1", "not a multiple of 3 lanes"),
        ("n=order:1,0", "cannot be reordered"),
        ("n=0:1 arg4=2:3", "already has the assumption n=0:1"),
        ("n", "none of NAME=LO:HI"),
    ],
)
def test_a_bad_assumption_is_refused(assume, message, tmp_path):
    options = [f"--assume={text}" for text in assume.split()]
    result = egvec(
        "opt", "-", "-t", "gfx1100", "-o", tmp_path / "out", *options, *IN_THIS_PROCESS, input=loading("out")
    )
    assert result.exit_code == 2 and message in result.stderr and not (tmp_path / "out").exists()


def test_an_order_of_parts_is_refused_where_the_input_declares_a_range():
    text = """func.func @f(%x: i32) -> i32 {
      %w = util.assume.int %x<umin = 0, umax = 255> : i32
      %k = arith.constant 240 : i32
      %r = arith.andi %w, %k : i32
      return %r : i32
    }"""
    result = egvec("opt", "-", "-t", "gfx1100", "--assume=input", "--assume=w=order:i4:0,4,1,5,2,6,3,7", input=text)
    assert result.exit_code == 2 and "has a range from util.assume.int" in result.stderr


def test_an_order_is_restored_outside_a_mask():
    text = """func.func @f(%w: vector<2xi8>, %k: vector<2xi1>) -> i8 {
      %r = vector.mask %k { vector.reduction <add>, %w : vector<2xi8> into i8 } : vector<2xi1> -> i8
      return %r : i8
    }"""
    output = egvec("opt", "-", "-t", "gfx1100", "--assume=w=order:1,0", input=text).stdout
    assert output.index("vector.shuffle") < output.index("vector.mask")
