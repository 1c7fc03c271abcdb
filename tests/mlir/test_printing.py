"""What `opt` writes: all around a changed function stays, and inside it the user's names, comments and spellings."""

import re
from textwrap import indent

import pytest
from iree.compiler import ir
from support import BENCH, CASE_FILES, egvec

from egvec import api
from egvec.frontend.mlir.document import parse_document

CASES = CASE_FILES / "forms"
SHUFFLE = "vector.shuffle %a, %b [0, 2, 1, 3] : vector<2xi32>, vector<2xi32>"
INTERLEAVE = "vector.interleave %a, %b : vector<2xi32> -> vector<4xi32>"
BLOBS = 'dialect_resources: { builtin: { b: "0x0100000001020304", unused: "0x0100000005060708" } }'
REPRODUCER = 'external_resources: { mlir_reproducer: { pipeline: "builtin.module(cse)", verify_each: true } }'
BLOB = "%blob = arith.constant dense_resource<b> : tensor<4xi8>"


def zip_with(*lines, name="f", attributes=""):
    head = f"func.func @{name}(%a: vector<2xi32>, %b: vector<2xi32>) -> vector<4xi32>{attributes} {{\n"
    return head + "".join(f"  {line}\n" for line in (*lines, f"%z = {SHUFFLE}", "return %z : vector<4xi32>")) + "}\n"


def optimized(text, target="generic"):
    result = api.optimize(text, target, resources=api.Resources(jobs=0))
    assert "WARNING" not in str(result)
    return result.files[0].mlir


ZIP, OTHER = zip_with(), zip_with(name="g")
TEXTS = {
    "indented section": f"{zip_with(BLOB)} {{-#\n {BLOBS}\n#-}}\n",
    "section above": f"{{-#\n{BLOBS}\n#-}}\n{zip_with(BLOB)}",
    "several sections": f"{{-# {REPRODUCER} #-}}\n{zip_with(BLOB)}{{-# {BLOBS} #-}} // Weights.\n{OTHER}",
    "section on the last line": f"{zip_with(BLOB).rstrip()} {{-# {BLOBS} #-}}",
    "one blob in two chunks": f"{zip_with(BLOB)}{{-# {BLOBS} #-}}\n// -----\n" * 2,
    "elided twice": zip_with("%e = arith.constant dense_resource<__elided__> : tensor<4xi8>")
    + "// -----\n"
    + zip_with("%e = arith.constant dense_resource<__elided__> : tensor<4xi8>"),
    "elided in names": zip_with(name="__elided___3", attributes=' attributes {a = "__elided___12"}'),
    "code in strings": zip_with(
        '"mine.op"() {a = "{-# // ----- #-}", b = "#x = loc(\\"-\\":1:1) }", c = " as_written.k %z"} : () -> ()'
    ),
    "code in comments": f'// {{-# "\n// #a = 1 }}\n{zip_with("// } loc( %z {-#")}// #-}}\n',
    "indented marker": f"{ZIP}  // -----\n{ZIP}",
    "marker after code": f"{ZIP.rstrip()} // -----\n{ZIP}",
    "marker in a comment": f"{ZIP}// Next: // ----- // the same.\n{ZIP}",
    "marker at the end": f"{ZIP}// -----",
    "no marker": zip_with("// -----") + "// --------\n// ----- Part two -----\n//-----\n" + OTHER,
    "comments around": f"// RUN: egvec opt %s\n\n// CHECK: f\n{ZIP}\n\n// Between.\n{OTHER}// Last, with no newline.",
    "aliases": "#unused = 1 : i32\n  #mine = affine_map<(d0)\n  -> (d0 + 1)>\n!pair =\n  vector<2xi32>\n"
    + zip_with(attributes=" attributes {m = #mine}").replace("%a: vector<2xi32>", "%a: !pair")
    + "#late = [#mine]\n",
    "location as a value": "#l = loc(unknown)\n" + zip_with('"mine.op"() {at = loc("k.py":1:2)} : () -> () loc(#l)'),
    "location on a modelled op": zip_with('%s = arith.addi %a, %a {at = loc("k":1:2)} : vector<2xi32>'),
    "blank lines": "module {\n"
    + indent(zip_with("", "// One.", "", "", '"mine.op"() : () -> ()', ""), "  ").replace("  \n", "\n")
    + "}\n",
    "other functions": f"func.func private @d( i32 )\n{ZIP}func.func @same(%x : i32)->i32 {{ return %x:i32 }}\n",
    "modules": f"module @outer attributes {{my.a=1}} {{ // Why.\nmodule {{\n{ZIP}}}\n{OTHER.rstrip()} }}",
    "values around": f'%one = "mine.op"() : () -> i32\n{ZIP}%two, %three = "mine.op"() : () -> (i32, i32)\n',
    "wide characters": f'module attributes {{my.a = "größe"}} {{ {ZIP}}}\n',
    "tabs": ZIP.replace("  ", "\t"),
    "spellings inside": zip_with(
        "%k = arith.constant 0xff : i32  // A mask.",
        "// CHECK: mine.op",
        '%p:2, %q = "mine.op"(%k)\n      {list = [1,\n  2]} : (i32) -> (i32, i32, i32)',
        '%7 = "arith.addi"(%p#1, %q) : (i32, i32) -> i32',
        '"mine.use"(%7) : (i32) -> ()',
    ),
}


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_only_the_op_changes(text):
    assert optimized(text) == text.replace(SHUFFLE, INTERLEAVE)


def test_a_function_on_one_line():
    text = f"#a = 1 module {{ {ZIP.replace(chr(10), ' ')} func.func private @d() }} // End."
    output = optimized(text)
    assert output.startswith("#a = 1 module { func.func @f(%a:") and f"%z = {INTERLEAVE}" in output
    assert output.endswith("}  func.func private @d() } // End.")


def test_a_fragment_keeps_what_is_around_it():
    text = f"{{-# {BLOBS} #-}}\n{BLOB}\n\n// Zip.\n%z = {SHUFFLE}\n// The end.\n{{-#\n{REPRODUCER}\n#-}}\n"
    assert optimized(text) == text.replace(SHUFFLE, INTERLEAVE)


def test_a_comment_outlives_its_op():
    assert f"  // Zip.\n  %z = {INTERLEAVE}\n" in optimized(ZIP.replace(SHUFFLE, f"{SHUFFLE} // Zip."))


def test_names_stay_where_ops_have_locations():
    text = zip_with("%n = arith.constant 3 : index", '"mine.use"(%n) : (index) -> ()')
    text = re.sub(r"(?m)^(  .*)$", r"\1 loc(#here)", text) + '#here = loc("k.py":1:1)\n'
    output = optimized(text)
    assert f"{INTERLEAVE} loc(#here)" in output and "%n = arith.constant 3 : index loc(#here)" in output


def test_hoisted_values_of_one_name_are_told_apart():
    output = optimized((CASES / "same_names.mlir").read_text(), "gfx1100")
    before_loops = output.partition("scf.for")[0]
    assert "%square = arith.muli %x, %x" in before_loops and output.count("%square =") == 1
    assert re.search(r"scf.for .*\n +// Once for each i.\n +%next = ", output)


def test_a_loop_that_is_built_anew_keeps_the_names_of_its_arguments():
    source = (BENCH / "founding" / "loop_carried_unit_dim.mlir").read_text()
    header = re.search(r"scf.for %\w+ = .* iter_args\(%\w+ =", source)[0]
    assert re.search(re.escape(header) + r" %\w+\) -> \(vector<8xf16>\)", optimized(source, "aie2"))


def test_a_function_is_shown_alone_as_it_is_written():
    [chunk] = parse_document("f", "module {\n" + indent(ZIP + OTHER, "  ") + "}\n").chunks
    first, second = chunk.functions()
    second.attributes["sym_name"] = ir.StringAttr.get("h", second.context)
    assert (chunk.text_of(first), chunk.text_of(second)) == (ZIP, zip_with(name="h"))


def test_masks_and_selectors_are_in_hex_and_shifts_are_not():
    text = "func.func @f(%w: vector<16xi4>) -> vector<16xi8> {\n"
    text += "  %bytes = arith.extui %w : vector<16xi4> to vector<16xi8>\n  return %bytes : vector<16xi8>\n}\n"
    output = optimized(text, "gfx1100")
    assert re.search(r"%c0x0F0F0F0F = arith.constant (dense<)?0x0F0F0F0F", output)
    assert re.search(r"amdgcn.perm\"\(.*%c0x0\d0\d0\d0\d\)", output) and not re.search(r"shrui .*0x", output)
    assert api.verify(text, output)


@pytest.mark.parametrize("text", [ZIP, f"%z = {SHUFFLE}\n"], ids=["function", "fragment"])
@pytest.mark.parametrize(("fault", "cause"), [("%b, %a", "does not mean what was proved"), ("%a %b", "does not parse")])
def test_a_fault_in_printing_leaves_the_chunk_as_it_was(monkeypatch, text, fault, cause):
    monkeypatch.setattr("egvec.frontend.mlir.text.function_text.in_hex", lambda _, line: line.replace("%a, %b", fault))
    result = egvec("opt", "-", "-t", "generic", "--jobs", 0, input=text)
    assert result.stdout == text and "writing failed" in result.stderr and cause in result.stderr
    assert "unchanged" in result.stderr and "->" not in result.stderr
    [function] = api.optimize(text, "generic", resources=api.Resources(jobs=0)).functions
    assert (function.verdict, function.after) == ("unfinished", function.before)
    assert not any(island.changed for island in function.islands)


@pytest.mark.parametrize("opening", ["{-# dialect_resources: {", "#a = [1,", "#a = affine_map<(d0) -> (d0)"])
def test_what_is_never_closed_is_an_error_and_hides_no_code(opening):
    with pytest.raises(api.InputError, match=r"^f:\d+:\d+: "):
        parse_document("f", f"{opening}\n{ZIP}")


def test_a_broken_chunk_hides_no_marker_at_the_margin():
    document = parse_document("f", f"func.func @open() {{\n// -----\n{ZIP}  // -----\n{ZIP}")
    assert len(document.skipped) == 1 and sum(chunk.reading is not None for chunk in document.chunks) == 2
