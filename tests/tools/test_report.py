"""The HTML report, in a browser and as text; the CSV; and the bits that the report traces."""

import csv
import io
import json
import re
import subprocess
import sys
from dataclasses import replace
from itertools import pairwise

import matplotlib
import numpy as np
import pytest
from picture import chromium
from programs import random_function
from support import BENCH, IN_THIS_PROCESS, egvec, programs_in

from egvec import api
from egvec.files import shipped
from egvec.ir.evaluate import random_inputs, run
from egvec.target.model import Cost
from egvec.tools.explore.bits import runs_of
from egvec.tools.explore.html import page as pages
from egvec.tools.explore.html.wiring import Wiring
from egvec.tools.explore.records import (
    INPUT,
    FoundForm,
    FunctionExploration,
    FunctionPrice,
    KeySweep,
    Point,
    Span,
    WhatIf,
)

HERE = api.Resources(jobs=0)
SCRIPT, MATH = "<script>alert(1)</script>", r"$\frac{$"
TWO = """
func.func @first(%x: i32) -> i32 { return %x : i32 }
func.func @second(%x: i32) -> i32 { return %x : i32 }
"""


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    """A real exploration, in which every name is hostile."""
    folder = tmp_path_factory.mktemp("hostile")
    source, model = folder / "<img src=x onerror=alert(2)>.mlir", folder / f"_{MATH}<b>漢.toml"
    text = (BENCH / "founding" / "u4_unpack_nonsplat_shift.mlir").read_text()
    source.write_text(f"// </pre>{SCRIPT}\n" + text.replace("@u4_unpack_nonsplat_shift", f'@"{SCRIPT}"'))
    model.write_text((shipped("costmodels") / "generic.toml").read_text())
    sweep = {"perm": (0, 10)}
    return api.explore(source, ["gfx1100", model], sweep=sweep, parts="front,optimality", resources=HERE)


def crowded(name="crowded", targets=8, forms=25):
    """Made-up records, with more of everything than a quick search gives."""
    names, chips = [INPUT, *map(chr, range(65, 64 + forms))], [f"chip{n}" for n in range(targets)]
    prices = {form: FunctionPrice(900 - 9 * n, 2000 + n * n, 3 + n, 1000 - 9 * n, True) for n, form in enumerate(names)}
    spans = [Span(n, n, form, (prices[form].score,) * 2, (1000, 1000)) for n, form in enumerate(names)]
    rows = [KeySweep(chips[-1], MATH, True, 3, spans, forms, {SCRIPT: value}, SCRIPT) for value in (1, 2)]
    return FunctionExploration(
        "=cmd|' /C calc'!A0",
        name,
        forms={form: FoundForm(f"// {form}\n", "proved", "addi", [SCRIPT]) for form in names},
        winners=dict(zip(chips, names[1:])),
        matrix={form: dict.fromkeys(chips, prices[form]) for form in names[: targets + 1]},
        sweeps=rows,
        fronts={chips[0]: [Point(form, price, {"registers": 4}) for form, price in prices.items()]},
        what_ifs=[WhatIf(chips[0], "range", SCRIPT, "--assume x=0:1", Cost(9, 9), Cost(4, 4), "// assumed\n")],
    )


def holding(*functions):
    return api.Exploration(list(functions[0].winners), {}, list(functions), [])


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not chromium():
        pytest.skip("no Chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium())


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page, which must then make no request, raise no dialog and log nothing."""
    page, path, events = browser.new_page(offline=True), tmp_path / "report.html", []
    page.on("request", lambda request: request.url == path.as_uri() or events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(error))
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))

    def show(text, width=1200):
        path.write_text(text, encoding="utf-8")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert events == []


def assert_plots_are_readable(page, count):
    """Each has a real size, and no text in it is cut off or lies on other text."""
    plots = page.evaluate("""[...document.querySelectorAll("svg")].map(svg =>
        [svg, ...svg.querySelectorAll("text")].map(x => [x.textContent, x.getBoundingClientRect().toJSON()]))""")
    assert len(plots) == count
    for (_, whole), *texts in plots:
        assert whole["width"] > 300 and whole["height"] > 120 and texts
        for number, (text, box) in enumerate(texts):
            assert whole["left"] - 1 <= box["left"] and box["right"] <= whole["right"] + 1, text
            assert whole["top"] - 1 <= box["top"] and box["bottom"] <= whole["bottom"] + 1, text
            for other, beside in texts[:number]:
                across = min(box["right"], beside["right"]) - max(box["left"], beside["left"])
                down = min(box["bottom"], beside["bottom"]) - max(box["top"], beside["top"])
                assert across < 1 or down < 4, (text, other)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("width", [1200, 360])
def test_the_page_shows_its_plots_and_names_stay_text(found, show, width):
    page, (function,) = show(found.to_html(), width), found.functions
    assert_plots_are_readable(page, 3)
    assert page.inner_text("h2") == f"@{SCRIPT}" and function.path in page.inner_text("article")
    assert page.locator("script").count() == 1 and page.locator("img").count() == 0
    assert found.targets[0] in page.locator(".fronts svg text").all_text_contents()
    assert found.targets[1] in page.locator(".matrix th").all_text_contents()
    assert page.locator(".matrix .winner").count() == 2 and "target lacks" in page.inner_text(".matrix .illegal")
    _, second = function.sweeps[0].spans
    assert {f"{second.low:g}", second.form, "input"} <= set(page.locator(".sweeps svg text").all_text_contents())
    assert "%p : vector<8xi8>" in page.locator(".bits svg text").all_text_contents()
    assert page.locator(".forms pre").all_text_contents() == [form.mlir for form in function.forms.values()]


@pytest.mark.parametrize("width", [1200, 360])
def test_a_crowded_page_is_readable(show, width):
    lost = FunctionExploration("a.mlir", "lost\u202e" + "x" * 300, notes=[f"WARNING: not explored: {SCRIPT}"])
    single = crowded()
    single.fronts = {MATH: single.fronts["chip0"]}
    single.sweeps = [replace(single.sweeps[0], at={})]
    page = show(holding(crowded(), single, lost).to_html(), width)
    assert_plots_are_readable(page, 4)
    assert page.locator("nav a").count() == 3 and page.inner_text("#f3 .warning") == lost.notes[0]
    assert page.inner_text("#f3 h2").startswith(r"@lost\u202e")
    assert MATH in page.locator("#f1 .sweeps svg text").all_text_contents()
    assert MATH in page.locator("#f2 .fronts svg text").all_text_contents()
    assert page.text_content("#f1-if-1 pre") == "// assumed\n"


def test_a_form_opens_beside_the_input_and_copies_whole(found, show):
    page, (function,) = show(found.to_html()), found.functions
    page.click(".matrix .chip:text-is('B')")
    given, form = (page.locator(f"#f1-{name} pre").bounding_box() for name in (INPUT, "B"))
    assert given["x"] + given["width"] <= form["x"] and not page.is_visible("#f1-A pre")
    page.evaluate("addEventListener('copy', event => window.copied = event.clipboardData.getData('text/plain'))")
    page.click("#f1-B button")
    assert page.evaluate("copied") == function.forms["B"].mlir


def test_a_notebook_keeps_its_own_styles(found, show):
    page = show(f'<meta charset="utf-8"><h1>Mine</h1>{found._repr_html_()}')
    frame = page.frame_locator("iframe")
    assert page.evaluate("getComputedStyle(document.querySelector('h1')).fontSize") == "32px"
    frame.locator(".matrix .chip:text-is('B')").click()
    assert frame.locator("#f1-B pre").is_visible() and frame.locator("svg").count() == 3


def test_the_page_repeats_and_stands_alone(found):
    text = found.to_html()
    with matplotlib.rc_context({"text.usetex": True, "lines.linewidth": 9}):
        assert found.to_html() == text
    ids = re.findall(r' id="([^"]*)"', text)
    assert len(ids) == len(set(ids)) and set(re.findall(r'(?:href="|url\()#([\w-]+)', text)) <= set(ids)
    assert "default-src 'none'" in text and not re.search("unsafe-|https?:", text)
    assert "not timings" in text and "has proved each form" in text
    assert "--fast-math=reassoc" in replace(found, functions=[], fast_math=["reassoc"]).to_html()


def test_many_functions_share_the_plots(monkeypatch):
    monkeypatch.setattr(pages, "PLOTS", 3)
    text = holding(*(crowded(f"f{n}", 1, 2) for n in range(50))).to_html()
    assert text.count("<svg") == 3 and text.count("<article") == text.count("left out.") == 50


def test_flat_sweeps_and_fronts_of_one_point_are_left_out():
    function = crowded("f", 1, 2)
    assert holding(function).to_html().count("<svg") == 2
    function.fronts = {"chip0": function.fronts["chip0"][:1]}
    function.sweeps = [replace(row, spans=row.spans[1:]) for row in function.sweeps]
    text = holding(function).to_html()
    assert "<svg" not in text and "Pareto" not in text and "the winner does not change" in text


def rows_of(found):
    return list(csv.DictReader(io.StringIO(found.to_csv()), quoting=csv.QUOTE_NONNUMERIC))


def test_the_csv_holds_every_part(found):
    (function,), rows = found.functions, rows_of(found)
    parts = {part: [row for row in rows if row["part"] == part] for part in ("matrix", "sweep", "front", "optimality")}
    assert {row["target"]: row["form"] for row in parts["matrix"] if row["winner"]} == function.winners
    assert [row["score"] for row in parts["matrix"]] == [
        price.score if price.legal else "" for prices in function.matrix.values() for price in prices.values()
    ]
    assert [(row["low"], row["form"]) for row in parts["sweep"]] == [(s.low, s.form) for s in function.sweeps[0].spans]
    assert len(parts["front"]) == sum(map(len, function.fronts.values())) and len(parts["optimality"]) == 2
    *rest, what_if = rows_of(holding(crowded()))
    assert (what_if["instructions_before"], what_if["instructions"], what_if["how"]) == (9, 4, "opt --assume x=0:1")
    assert {row["value2"] for row in rest if row["part"] == "sweep"} == {1, 2}


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "  =1", 'a"\n=1'])
def test_no_cell_is_a_formula(name):
    function = crowded(name, 1, 2)
    function.notes, function.sweeps[0].current = [name], -1.5
    cells = [cell for row in rows_of(holding(function)) for cell in row.values()]
    assert -1.5 in cells and not any(re.search(r"^\s*[=+@-]|[\t\r\n]", x) for x in cells if isinstance(x, str))


@pytest.mark.parametrize("seed", range(40))
def test_traced_bits_agree_with_running_the_program(seed):
    (program,) = programs_in(random_function(seed))
    inputs = random_inputs(program.inputs, frozenset(), 32)
    outputs = run(program, inputs, 32).outputs
    runs = runs_of(program)
    assert runs[0].low == 0 and all(b.low in (0, a.low + a.length) for a, b in pairwise(runs))
    for each in runs:
        where = np.s_[:, each.low : each.low + each.length]
        bits = outputs[each.result].bits[where]
        if each.kind == "constant":
            assert (bits == [each.value >> bit & 1 for bit in range(each.length)]).all()
        elif each.kind != "computed":
            ((number, low, length),) = each.sources
            assert (bits == inputs[number].bits[:, low : low + length] ^ (each.kind == "inverse")).all()
        elif each in (runs[0], runs[len(runs) // 2], runs[-1]):  # All other bits may change.
            others = [given._replace(bits=np.roll(given.bits, 1, axis=0)) for given in inputs]
            for number, low, length in each.sources:
                others[number].bits[:, low : low + length] = inputs[number].bits[:, low : low + length]
            assert (run(program, others, 32).outputs[each.result].bits[where] == bits).all()


def test_bits_are_traced_through_a_sum_and_a_sign():
    (program,) = programs_in("""func.func @f(%x: i8, %y: i8) -> (i4, i16) {
      %sum = arith.addi %x, %y : i8
      %low = arith.trunci %sum : i8 to i4
      %wide = arith.extsi %y : i8 to i16
      return %low, %wide : i4, i16
    }""")
    assert [(each.kind, each.length, each.sources) for each in runs_of(program)] == [
        ("computed", 4, [(0, 0, 4), (1, 0, 4)]),
        ("copy", 8, [(1, 0, 8)]),
        ("copy", 8, [(1, 7, 1)]),
    ]


def test_bits_are_traced_through_the_meaning_of_an_instruction():
    (program,) = programs_in("""func.func @f(%x: i32, %y: i32, %z: i32) -> i8 {
      %all = llvm.call_intrinsic "llvm.amdgcn.lerp"(%x, %y, %z) : (i32, i32, i32) -> i32
      %low = arith.trunci %all : i32 to i8
      return %low : i8
    }""")
    assert [each.sources for each in runs_of(program)] == [[(0, 0, 8), (1, 0, 8), (2, 0, 1)]]


def test_the_diagram_says_what_it_cuts():
    arguments = ", ".join(f"%x{n}: vector<128xf32>" for n in range(6))
    sums = "".join(f"%s{n} = vector.reduction <add>, %x{n} : vector<128xf32> into f32\n" for n in range(6))
    text = (
        f'func.func @f({arguments}) {{\n{sums}"use"(%s0, %s1, %s2, %s3, %s4, %s5) : ({"f32, " * 5}f32) -> ()\nreturn }}'
    )
    found = api.explore(text, "aie2", parts="none", resources=HERE)
    bits = found.functions[0].bits
    assert (len(bits.islands), bits.left_out) == (4, 2)
    assert list(Wiring(bits.islands[0]).cuts()) == ["64 of the 128 input lanes that they read are left out."]


def explore(*arguments):
    return egvec("explore", "-", "-t", "generic", "--parts", "none", *IN_THIS_PROCESS, *arguments, input=TWO)


def test_the_command_writes_both_reports(tmp_path):
    result = explore("--html", tmp_path / "new" / "r.html", "--csv", "-", "--function", "@second")
    assert result.exit_code == 0 and {row["function"] for row in csv.DictReader(io.StringIO(result.stdout))} == {
        "second"
    }
    text = (tmp_path / "new" / "r.html").read_text(encoding="utf-8")
    assert "no bits to trace" in text and "<svg" not in text
    assert [function["name"] for function in json.loads(explore("--json").stdout)["functions"]] == ["first", "second"]


def test_an_assumption_reaches_the_reports():
    text = """func.func @f(%x: i32) -> i32 {
      %c = arith.constant 255 : i32
      %r = arith.andi %x, %c : i32
      return %r : i32
    }"""
    result = egvec("explore", "-", "-t", "generic", "--assume", "x=0:9", "--csv", "-", *IN_THIS_PROCESS, input=text)
    (row,) = (row for row in csv.DictReader(io.StringIO(result.stdout)) if row["kind"] == "range")
    assert (row["instructions_before"], row["instructions"], row["how"]) == ("1", "0", "opt --assume x=0:9")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--function", "secnod"], "did you mean 'second'?"),
        (["--function", "zzz"], "the input has first, second"),
        (["--csv", "taken/r.csv"], "Not a directory"),
        (["--csv", "r.html"], "named for two outputs"),
        (["--csv", "r.html/r.csv"], "it is a folder"),
        (["--forms", "taken/forms"], "Not a directory"),
        (["taken", "--csv", "taken"], "it is an input"),
        (["--csv", "-", "--json"], "standard output"),
    ],
)
def test_nothing_is_written_unless_all_can_be(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken").write_text(TWO)
    result = explore("--html", "r.html", *arguments)
    assert result.exit_code == 2 and message in result.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("taken", TWO)]


def test_the_plotting_libraries_load_only_for_a_page():
    check = "import sys, egvec.api; assert not {'matplotlib', 'jinja2'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True, cwd=BENCH.parent.parent)
