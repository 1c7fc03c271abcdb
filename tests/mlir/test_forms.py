"""Input as people bring it. Each chunk of cases/forms/spellings.mlir is optimized, and says what must hold then:

HAS: regex    LACKS: regex    SAYS: text in the report    READ BY: versions of mlir-opt, where they are installed

Each of fragments.mlir gives, in `AROUND: signature | ending`, the function that it is pasted back into.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from iree.compiler import ir
from support import CASE_FILES, egvec, programs_in

from egvec.errors import InputError
from egvec.files import MAX_BYTES
from egvec.frontend.mlir.document import document_of, parse_document
from egvec.frontend.mlir.snippets import write_function
from egvec.frontend.mlir.text.bytecode import MAGIC
from egvec.frontend.mlir.tree import nested

ZIP = """func.func @zip(%a: vector<2xi32>, %b: vector<2xi32>) -> vector<4xi32> {
  %0 = vector.shuffle %a, %b [0, 2, 1, 3] : vector<2xi32>, vector<2xi32>
  return %0 : vector<4xi32>
}
"""
UNPACK = """func.func @unpack(%w: vector<16xi4>, %x: i32) -> (vector<16xi8>, i32) {
  %0 = arith.extui %w : vector<16xi4> to vector<16xi8>
  %c1 = arith.constant 1 : i32
  %c32 = arith.constant 32 : i32
  %1, %valid = gpu.shuffle xor %x, %c1, %c32 : i32
  return %0, %1 : vector<16xi8>, i32
}
"""
BROKEN = "func.func @f() {\n  call @elsewhere() : () -> ()\n  return\n}\n"


def cases(name):
    chunks = (CASE_FILES / "forms" / name).read_text().split("// -----\n")
    return pytest.mark.parametrize("case", chunks, ids=range(len(chunks)))


def opt(text, *flags, target="gfx1100"):
    return egvec("opt", "-", "-t", target, "--jobs", 1, *flags, input=text)


def tool(version):
    if version == "iree":
        return shutil.which("iree-opt", path=Path(sys.executable).parent)
    return shutil.which(f"mlir-opt-{version}")


def run(version, data, *flags):
    if not tool(version):
        pytest.skip(f"mlir-opt-{version} is not installed")
    done = subprocess.run([tool(version), "--allow-unregistered-dialect", *flags], input=data, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def names_in(text, dump=None):
    document = parse_document("log", text, dump)
    return [str(op.attributes["sym_name"]).strip('"') for chunk in document.chunks for op in chunk.functions()]


def refusal(text, dump=None):
    with pytest.raises(InputError) as error:
        parse_document("f", text, dump)
    return str(error.value)


@cases("spellings.mlir")
def test_spellings(case):
    source = re.sub(r"(?m)^// [A-Z ]+: .*\n", "", case)
    result = opt(source)
    assert result.exit_code == 0 and result.stdout != source and "WARNING" not in result.stderr, result.stderr
    code = re.sub(r"(?m)^//.*\n", "", result.stdout)
    for pattern in re.findall(r"// HAS: (.*)", case):
        assert re.search(pattern, code), code
    for pattern in re.findall(r"// LACKS: (.*)", case):
        assert not re.search(pattern, code), code
    for text in re.findall(r"// SAYS: (.*)", case):
        assert text in result.stderr
    assert not parse_document("output", result.stdout).skipped
    for version in filter(tool, "".join(re.findall(r"// READ BY: (.*)", case)).split()):
        run(version, source.encode())
        run(version, result.stdout.encode())


@pytest.mark.parametrize(
    ("op", "same"),
    [
        ("vector.extractelement %v[%c1 : i8] : vector<4xf32>", "vector.extract %v[1] : f32 from vector<4xf32>"),
        ("vector.extract %m[1, 2] : !matrix", "vector.extract %m[1, 2] : f32 from !matrix"),
    ],
)
def test_an_old_spelling_means_what_the_new_one_does(tmp_path, op, same):
    def verdict(other):
        for name, line in (("a", op), ("b", other)):
            (tmp_path / name).write_text(
                "!matrix = vector<2x4xf32>\nfunc.func @f(%v: vector<4xf32>, %m: !matrix) -> f32 {\n"
                f"%c1 = arith.constant 1 : i8\n%r = {line}\nreturn %r : f32\n}}"
            )
        return egvec("verify", tmp_path / "a", tmp_path / "b").exit_code

    assert (verdict(same), verdict(same.replace("[1", "[0"))) == (0, 1)


def test_an_old_mlir_gets_no_op_that_it_lacks():
    old = ZIP.replace("  return", "  %1 = vector.extract %a[0] : vector<2xi32>\n  return")
    assert "vector.interleave" in opt(ZIP, target="generic").stdout
    assert "vector.interleave" not in opt(old, target="generic").stdout


def test_a_narrow_shuffle_is_widened_for_an_old_mlir():
    reduction = "%0 = gpu.subgroup_reduce add %x uniform : (f16) -> f16\n%1 = vector.extract %v[0] : vector<2xi32>\n"
    result = opt(reduction, "--set", "subgroup_reduce-addf-f16=50", target="sm_80")
    assert set(re.findall(r"gpu.shuffle .* : (\w+)", result.stdout)) == {"i32"} and "; proved;" in result.stderr


def test_from_elements_has_a_fallback():
    [program] = programs_in(
        "func.func @f(%a: i32, %b: i32) -> vector<3xi32> {\n%0 = vector.from_elements %a, %b, %a : vector<3xi32>\n"
        "return %0 : vector<3xi32>\n}"
    )
    text = write_function(program.inputs, program.outputs, ["vector.from_elements"])
    assert "from_elements" not in text and programs_in(text)[0].outputs == program.outputs


def test_text_from_a_terminal_or_a_web_page():
    pasted = ZIP.replace("  ", "\N{NO-BREAK SPACE}" * 2).replace("func.func", "\x1b[1;32mfunc.func\x1b[0m")
    assert opt(pasted, target="generic").stdout == opt(ZIP, target="generic").stdout


@pytest.mark.parametrize("flags", [[], ["--mlir-print-op-generic"]])
def test_a_log_of_the_stock_tools_comes_back_for_them(flags):
    source = (CASE_FILES / "forms" / "launch.mlir").read_bytes()
    passes = "gpu-kernel-outlining,gpu.module(convert-gpu-to-nvvm),finalize-memref-to-llvm,convert-func-to-llvm"
    run("22", source)
    command = [tool("22"), f"--pass-pipeline=builtin.module({passes})", "--mlir-print-ir-after-all", *flags]
    log = subprocess.run(command, input=source, stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout.decode()
    dumps = [chunk for chunk in parse_document("log", log, "all").chunks if chunk.reading]
    assert len(dumps) == 4
    for dump in dumps:
        for function in dump.functions():
            for op in nested(function):  # So that none keeps its own text.
                op.attributes["mine.mark"] = ir.UnitAttr.get(op.context)
        dump.edited = set(dump.functions())
    texts = list(map(str, dumps))
    assert all("mine.mark" in text for text in texts)
    run("22", "// -----\n".join(texts).encode(), "--split-input-file")


@pytest.mark.parametrize("line", ["%0 = arith.addi %x : i32", "%0 = mine.op %x : i32", "%0 = amdgpu.mfma %x {k = 1"])
def test_a_fault_is_not_taken_for_a_spelling(line):
    assert re.match(r"f:[23]:\d+: ", refusal(f"func.func @f(%x: i32) {{\n  {line}\n  return\n}}"))


@cases("fragments.mlir")
def test_a_fragment_fits_where_it_came_from(tmp_path, case):
    head, ending = re.search(r"// AROUND: (.*) \|(.*)", case).groups()
    result = opt(case)
    assert result.exit_code == 0 and result.stdout != case and "func.func" not in result.stdout, result.stderr
    for name, text in (("a", case), ("b", result.stdout)):
        aliases, code = "".join(re.findall(r"(?m)^#.*\n", text)), re.sub(r"(?m)^#.*\n", "", text)
        (tmp_path / name).write_text(f"{aliases}func.func @f{head} {'{' * ('{' not in head)}\n{code}{ending}\n}}\n")
    verdict = egvec("verify", tmp_path / "a", tmp_path / "b")
    assert verdict.exit_code == 0, verdict.output


@pytest.mark.parametrize(("name", "clamped"), [("a", "%b"), ("b", "%a")])
def test_an_assumption_finds_the_free_values_of_a_fragment(name, clamped):
    fragment = "%0 = arith.addi %a, %b : i32\n%k = arith.constant 100 : i32\n"
    fragment += "%y = arith.minui %a, %k : i32\n%z = arith.minui %b, %k : i32\n"
    assert re.findall(r"minui (%\w+)", opt(fragment, "--assume", f"{name}=0:50").stdout) == [clamped]


def test_the_results_of_an_op_that_is_split_keep_their_name():
    fragment = "%e:2 = vector.to_elements %v : vector<2xi32>\n%a = arith.xori %e#0, %e#0 : i32\n"
    output = opt(fragment + "%b = arith.addi %a, %y : i32\n").stdout
    assert "to_elements" not in output and re.findall(r"(?m)^%e\S*", output) == ["%e:2"]


def test_verify_refuses_fragments(tmp_path):
    (tmp_path / "a").write_text("%r = arith.subi %x, %y : i32\n")
    result = egvec("verify", tmp_path / "a", "-", input="%r = arith.subi %y, %x : i32\n")
    assert result.exit_code == 2 and "a:1: these ops are in no function" in result.stderr


def test_code_above_the_first_banner_is_kept():
    result = opt(ZIP + "// -----// IR Dump After CSE (cse) //----- //\n" + ZIP.replace("@zip", "@last"))
    assert names_in(result.stdout) == ["zip", "last"] and result.stdout.count("interleave") == 2


def test_a_fragment_keeps_its_terminator_and_its_locations():
    result = opt(
        "  %r = arith.extui %w : vector<16xi4> to vector<16xi8> loc(#loc7)\n  cf.br ^next(%r, %k : T) loc(#loc8)\n"
    )
    *ops, last = result.stdout.splitlines()
    assert last == "  cf.br ^next(%r, %k : T) loc(#loc8)" and all(op.endswith(" loc(#loc7)") for op in ops)
    assert ops[-1].startswith("  %r = ") and "read as a fragment" in result.stderr


def test_a_fragment_may_be_cut_from_the_middle_of_anything():
    head, tail = "^bb3(%w: vector<16xi4>):\n", "  scf.yield %k : i32\n}\n"
    call = "  %k = call @elsewhere(%r, %n) : (vector<16xi8>, index) -> i32\n"
    result = opt(f"{head}  %r = arith.extui %w : vector<16xi4> to vector<16xi8>\n{call}{tail}").stdout
    assert result.startswith(head) and result.endswith(tail) and "extui" not in result
    assert re.search(r"%k = call @elsewhere\(%\w+, %n\) : \(vector<16xi8>, index\) -> i32", result)
    assert "one block" in refusal("%a = arith.addi %x, %x : i32\ncf.br ^b\n^b:\nreturn %a : i32\n")


def test_a_fault_in_a_fragment_has_its_place():
    assert refusal("%a = arith.addi %x, %y : i32\n%b = arith.addf %a, %z : f32\n").startswith("f:2:17: use of value")
    assert refusal("%a = arith.nonsense %x : i32\n").startswith("f:1:6: custom op")
    assert "'%x' expects different type" in refusal("%a = arith.addi %x, %x : i32\n%b = arith.addf %x, %x : f32\n")


def test_one_bad_chunk_does_not_lose_the_rest():
    result = opt(f"{ZIP}// -----\n{BROKEN}// -----\n{ZIP}", target="generic")
    assert result.exit_code == 0 and "<stdin>:7:3: 'func.call' op 'elsewhere'" in result.stderr
    assert result.stdout.count("vector.interleave") == 2 and f"// -----\n{BROKEN}// -----\n" in result.stdout
    assert refusal(f"// Nothing here parses.\n// -----\n{BROKEN}").startswith("f:4:3: ")


LOG = "".join(
    f"{banner}\n{ZIP.replace('zip', name)}\n{noise}"
    for name, banner, noise in [
        ("a", "// -----// IR Dump After CSE (cse) //----- //", "k.mlir:3:4: warning: odd {\n  %0 = foo\n  ^\n"),
        ("b", "// -----// IR Dump Before CSEPass: cse ('func.func' operation: @b) //----- //", ""),
        ("c", "*** IR Dump After mlir::Canonicalizer ***", "<unknown>:0: remark: so far\n"),
        ("d", "// -----// IR Dump After LowerPass Failed: lower-it{a=1 b={c}} //----- //", "module {\n}\n"),
    ]
)


@pytest.mark.parametrize(
    ("dump", "taken"),
    [
        *((None, "d"), ("cse", "b"), ("CSE:1", "a"), ("csepass", "b"), ("canonicalizer", "c")),
        *(("--lower-it", "d"), ("Lower", "d"), ("all", "abcd")),
    ],
)
def test_which_dump_is_taken(dump, taken):
    assert names_in("ninja: starting\n" + LOG, dump) == list(taken)


def test_a_dump_comes_out_alone_and_a_log_whole():
    alone = opt(LOG, "--pass", "canonicalizer", target="generic").stdout
    assert alone.startswith("// *** IR Dump After mlir::Canon") and "remark" not in alone and "interleave" in alone
    log = f"{LOG}// -----// IR Dump After Last (last) //----- //\n{BROKEN}"
    whole = opt(log, "--pass", "all", target="generic")
    assert whole.stdout.count("interleave") == 4 and "1 of 5 dumps do not parse" in whole.stderr
    assert whole.stdout.endswith(BROKEN) and "warning: odd {\n  %0 = foo\n  ^\n" in whole.stdout
    assert str(parse_document("log", log, "all")) == log
    assert "after LowerPass Failed: lower-it, as the last does not parse" in opt(log, target="generic").stderr


@pytest.mark.parametrize(
    ("text", "dump", "message"),
    [
        (LOG, "lowr-it", "did you mean 'lower-it'?"),
        (LOG, "cse:3", "count from 1 to 2"),
        (ZIP, "cse", "needs a pass log"),
    ],
    ids=range(3),
)
def test_a_pass_that_is_not_there(text, dump, message):
    assert message in refusal(text, dump)


def test_verify_compares_two_logs_dump_by_dump(tmp_path):
    banner = "// -----// IR Dump After Pass //----- //\n"
    (tmp_path / "log").write_text(banner + ZIP + banner + ZIP)
    wrong_at_first = banner + ZIP.replace("%a, %b", "%b, %a") + banner + ZIP
    assert egvec("verify", tmp_path / "log", "-", input=wrong_at_first).exit_code == 1


def test_verify_takes_a_dump_of_a_log(tmp_path):
    (tmp_path / "log").write_text(LOG.replace("[0, 2, 1, 3]", "[0, 1, 2, 3]", 1))
    codes = [egvec("verify", tmp_path / "log", "-", "--pass", dump, input=ZIP).exit_code for dump in ("cse", "cse:1")]
    assert codes == [0, 1]


@pytest.mark.parametrize("version", ["iree", "22", "19"])
def test_bytecode_comes_back_for_the_mlir_that_wrote_it(tmp_path, version):
    (tmp_path / "in.mlirbc").write_bytes(run(version, UNPACK.encode(), "--emit-bytecode"))
    result = egvec("opt", tmp_path / "in.mlirbc", "-t", "gfx1100", "--jobs", 1, "-o", tmp_path / "out")
    assert result.exit_code == 0 and (tmp_path / "out").read_bytes().startswith(MAGIC), result.stderr
    text = run(version, (tmp_path / "out").read_bytes(), "--mlir-print-debuginfo").decode()
    assert "amdgcn.perm" in text and '"<stdin>":2:' in text
    assert egvec("verify", tmp_path / "in.mlirbc", tmp_path / "out").exit_code == 0


def test_bad_bytecode_is_refused():
    whole, deep = (run("iree", text.encode(), "--emit-bytecode") for text in (ZIP, "module {" * 300 + "}" * 300))
    foreign = re.sub(rb"MLIR\d\d", b"MLIR99", whole, count=1)
    for data, message in ((whole[:-20], "cannot read"), (deep, "nested deeper"), (foreign, "put mlir-opt-99 on")):
        with pytest.raises(InputError, match=message):
            document_of("f", data)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n" + "module {" * 201, "f:2: nested deeper"),
        (">" * 300 + "#a = " + "[" * 201, "f:1: nested deeper"),
        ("#m = affine_map<(d0) -> (d0" + " + d0" * 50_000 + ")>", "f:1: an affine expression"),
        ("#m = affine_map<(d0) -> (" + "- " * 50_000 + "d0)>", "f:1: an affine expression"),
        ("%0 = affine.load %m[%i" + " floordiv (2)\n" * 50_000 + "]", "f:1001: an affine expression"),
        ("#a0 = 1\n" + "".join(f"#a{n + 1} = [#a{n}]\n" for n in range(2000)), "f:1002: this alias expands"),
        ("#a0 = 1\n" + "".join(f"#a{n + 1} = [#a{n}, #a{n}]\n" for n in range(60)), "this alias expands"),
        ("%r = vector.to_elements %v : vector<1000000x1000xi8>", "more results than"),
    ],
    ids=range(8),
)
def test_limits(text, message):
    assert message in refusal(text)


def test_an_oversized_file_is_refused(tmp_path):
    with (tmp_path / "big.mlir").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    assert "larger than the limit" in egvec("cost", tmp_path / "big.mlir", "-t", "generic").stderr


def test_oversized_vectors_pass_through_unexpanded():
    huge = "vector<1000000x1000000xi8>"
    lines = f"  %c = arith.constant dense<1> : {huge}\n  %s = arith.addi %c, %c : {huge}\n  return"
    result = opt(ZIP.replace("  return", lines), target="generic")
    assert (
        "interleave" in result.stdout and f"dense<1> : {huge}" in result.stdout and "over 4096 lanes" in result.stderr
    )
