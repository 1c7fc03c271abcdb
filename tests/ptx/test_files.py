"""Whole files of PTX. Those in `cases/ptx` say what the result must have (CHECK), keep (KEPT) and lack (NOT)."""

import codecs
import random
import re
from functools import cache

import cpu
import fuzz_ptx
import ptx_on_cpu
import pytest
from gpu_on_cpu import Launch, observe
from support import BENCH, CASE_FILES, egvec, measurable, programs_in

from egvec import api
from egvec.frontend.dialects.drafts import draft
from egvec.frontend.ptx import snippets
from egvec.frontend.ptx.function import PtxFile
from egvec.frontend.ptx.instructions import shape_of
from egvec.frontend.ptx.scopes import Register
from egvec.passes.straighten import straighten
from egvec.toolchain import sass, tools
from egvec.verify.refinement import refines

CASES = {path.stem: path.read_text() for path in sorted((CASE_FILES / "ptx").glob("*.ptx"))}
HEAD = ".version 8.0\n.target sm_80\n.address_size 64\n"
ON_REGISTERS = [
    path for path in sorted((BENCH / "lowerings").glob("*.mlir")) if not re.search(r"gpu\.|f[48]E", path.read_text())
]
LAUNCHES = [Launch(random.Random(n).randbytes(512), 0, 128, 256, n) for n in (1, 2, 7)]


@cache
def optimized(text):
    measurable("sm_80")
    result = api.optimize(text, resources=api.Resources(jobs=0))
    assert all(each.is_complete for each in result.functions), str(result)
    return result.mlir


def code_of(text):
    return re.sub("//.*", "", text)


def needs_cpu():
    try:
        cpu.require()
    except api.ToolError as missing:
        pytest.skip(str(missing))


def assembles(text):
    with tools.tool_runner() as runner:
        return sass.assemble(text, "sm_80", runner).exists()


@pytest.mark.parametrize("name", CASES)
def test_a_result_is_as_its_case_says_and_is_verified(name):
    result = optimized(CASES[name])
    for directive, words in re.findall(r"(?m)^// ([A-Z]+): (.*)", CASES[name]):
        assert (words in code_of(result)) == {"CHECK": True, "KEPT": True, "NOT": False}[directive], words
    assert assembles(result) and api.verify(CASES[name], result).result == "proved"


@pytest.mark.parametrize("name", CASES)
def test_a_result_runs_as_its_input_does(name):
    needs_cpu()
    old, new = (observe(ptx_on_cpu.to_llvm(text), LAUNCHES) for text in (CASES[name], optimized(CASES[name])))
    assert new.memory == old.memory != b"".join(each.memory for each in LAUNCHES) and not new.oversteps(old)


@pytest.mark.parametrize("seed", range(8))
def test_what_is_read_from_llcs_ptx_runs_as_the_ir_does(seed):
    needs_cpu()
    assert fuzz_ptx.fuzz(seed, optimize=False) == {"read"}


@pytest.mark.parametrize("name", CASES)
def test_writing_a_kernel_that_no_pass_has_touched_gives_its_text(name):
    [function] = PtxFile("k.ptx", CASES[name].encode()).functions
    function.write(function.read(32))
    assert str(function.current) == str(function.source)


@pytest.mark.parametrize("path", ON_REGISTERS[::2], ids=lambda path: path.stem)
def test_any_form_that_is_written_as_ptx_means_what_it_did(path):
    program = programs_in(path.read_text())[0]
    written = draft(program, program.roots, "ptx", 32, ())
    again = snippets.read_back(snippets.text_of(*written.form.as_function()), 32)
    assert refines(program, again).result == "proved"


def test_a_wrong_result_is_refuted_and_a_misaligned_load_is_not_proved():
    source = CASES["bytes"]
    wrong = api.verify(source, source.replace("ld.global.nc.s8 \t%r6, [%rd2+7]", "ld.global.nc.u8 \t%r6, [%rd2+7]"))
    assert wrong.result == "refuted" and wrong.functions[0].counterexample.place.startswith("out[")
    unaligned = source.replace("ld.global.nc.u32", "ld.global.nc.u16")
    assert "align 4" in str(
        api.verify(unaligned, optimized(source).replace("u32 \t%r3", "u16 \t%r3").replace("u32 \t%r4", "u16 \t%r4"))
    )


def test_a_float_op_that_states_its_rounding_may_not_come_to_fuse():
    source = CASES["bytes"]
    assert api.verify(source, source.replace("add.rn.f32", "add.f32")).result == "unknown"
    assert api.verify(source.replace("add.rn.f32", "add.f32"), source).result == "proved"


def test_a_promise_may_be_dropped_and_not_gained():
    source = CASES["bytes"].replace(".version 8.0", ".version 8.3")
    uniform = source.replace("bra \t", "bra.uni ")
    assert [api.verify(*pair).result for pair in ((uniform, source), (source, uniform))] == ["proved", "unknown"]
    hinted = source.replace("\tld.global.nc.u32 \t%r4", '.pragma "used_bytes_mask 0x1";\nld.global.nc.u32 %r4')
    assert api.verify(source, hinted).result == "unknown" and "used_bytes_mask" not in optimized(hinted)


@pytest.mark.parametrize(
    "function",
    [
        ".func (.reg .b32 %r0) f(.reg .b32 %r1) { add.s32 %r0, %r1, 1; ret; }",
        ".entry f() { .local .b32 %tmp1; .reg .b32 r; ld.local .u32 r, [%tmp1]; st.local.u32 [%tmp1], r; }",
        ".shared .b32 shared; .entry f() { .reg .b32 r; ld.shared.u32 r, [shared]; st.shared.u32 [shared], r; }",
        """.entry f(.param .u64 p) { .reg .b64 a, i; .reg .b16 h; .reg .pred q; ld.param.u64 a, [p]; mov.u64 i, 0;
        L: mov.u16 h, 0; st.global.u8 [a], h; add.s64 a, a, 1; add.s64 i, i, 1;
        setp.ne.s64 q, i, 4; @q bra L; ret; }""",
    ],
)
def test_an_odd_function_is_read_or_left_and_written_whole(function):
    measurable("sm_80")
    for each in (each for each in PtxFile("k.ptx", (HEAD + function).encode()).functions if not each.problem):
        straighten(kernel := each.read(32))
        each.write(kernel)
        assert assembles(str(each.alone()))


def test_an_unknown_instruction_stays_and_no_access_passes_it():
    unknown = "frob.b32.new %r19, [%rd1], {%r5, %r6};"
    source = CASES["bytes"].replace("\t.loc\t1 6 3", f"\t{unknown}")
    result = api.optimize(source, measure=False, resources=api.Resources(jobs=0))
    before, after = code_of(result.mlir).split("frob.b32.new")
    assert result.functions[0].is_complete and "[%rd1+6]" in after and "[%rd1+4]" in before
    assert "nc.u32" not in after and api.verify(source, result.mlir).result == "proved"


@pytest.mark.parametrize(
    ("code", "writes", "keeps", "is_inert"),
    [
        ("add.s32 a, b, 1", "a", False, True),
        ("@!c add.s32 a, b, 1", "a", True, True),
        ("setp.lt.s32 a|b, c, 1", "ab", False, True),
        ("add.cc.s32 a, b, 1", "a", False, False),
        ("mov.u32 a, %clock", "a", False, False),
        ("mov.u32 a, %tid.x", "a", False, True),
        ("st.volatile.v2.u32 [a], {b, c}", "", False, False),
        ("bar.red.popc.u32 a, 0, b", "a", False, False),
        ("mma.sync {a, b}, {c}, {c}, {a, b}", "ab", False, False),
        ("tex.2d.v4.u32.f32 {a, b}|c, [d, {e, f}]", "abc", False, False),
        ("frob a, [b], c", "abc", True, False),
    ],
)
def test_what_an_instruction_writes(code, writes, keeps, is_inert):
    shape = shape_of(code, lambda name: Register(name, ".b32", 0) if len(name) == 1 else None)
    assert ("".join(each.name for each in shape.writes), shape.keeps, shape.is_inert) == (writes, keeps, is_inert)


def test_a_table_is_put_in_registers_only_if_the_source_says_that_it_is_constant():
    lookups = "".join(
        f"bfe.u32 %r2, %r1, {4 * n}, 2; cvt.u64.u32 %rd3, %r2; add.s64 %rd3, %rd2, %rd3;"
        f"ld.global.nc.s8 %r{3 + n}, [%rd3];\n"
        for n in range(4)
    )
    source = f"""{HEAD}.global .align 1 .b8 levels[4] = {{200, 1, 77}};
    .visible .entry run(.param .u64 a, .param .u64 b, .param .u64 out, .param .u32 n) {{
    .reg .b32 %r<7>; .reg .b64 %rd<4>; ld.param.u64 %rd1, [out]; ld.global.u32 %r1, [%rd1]; mov.u64 %rd2, levels;
    {lookups} st.global.v4.u32 [%rd1], {{%r3, %r4, %r5, %r6}}; ret; }}"""
    known = frozenset({"levels"})
    kernels = (PtxFile("k.ptx", source.encode(), names).functions[0].read(32) for names in (frozenset(), known))
    assert [sum(op.name == "ptx.lookup" for op in kernel.ops) for kernel in kernels] == [0, 4]
    needs_cpu()
    assert len({observe(ptx_on_cpu.to_llvm(source, names), LAUNCHES).memory for names in (frozenset(), known)}) == 1


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        (".version 8.0", "", 8, "must start with .version"),
        (".target sm_80", "", 1, "no .target"),
        ("%r1, [n];", "%r1, [n]", 22, "a `,` or a `;` is missing"),
        ("%r1, [n];", "%r1, [n;", 22, "a bracket is not closed"),
        ("%r1, [n];", "%r1,, [n];", 22, "an operand is missing"),
        ("%r1, [n];", "%r20, [n];", 22, "the register %r20 is not declared"),
        ("mov.u32 \t%r2, 0", "= 5", 23, "expected an instruction, and found `=`"),
        ("bra \t$L__loop", "bra $L__other", 52, "there is no label $L__other"),
        ("ret;\n}", "ret;\n", 12, "this `{` is never closed"),
        ("ret;\n}", "ret;\n}}", 56, "expected a directive or a function"),
        (".param .u32 n)", ".param .u32 n", 11, "a bracket is not closed"),
    ],
)
def test_malformed_ptx_gets_its_line_and_cause(old, new, line, cause, tmp_path):
    (path := tmp_path / "k.ptx").write_text(CASES["bytes"].replace(old, new))
    result = egvec("opt", path, "-o", tmp_path / "out.ptx")
    assert result.exit_code == 2 and f"k.ptx:{line}: not valid PTX: " in result.stderr and cause in result.stderr
    assert not (tmp_path / "out.ptx").exists()


def test_no_cut_or_garbled_file_gives_a_traceback():
    source, draw = CASES["bytes"] + CASES["carried"].partition("64\n")[2].replace("run", "other"), random.Random(0)
    for _ in range(300):
        start = draw.randrange(len(source))
        text = (
            source[:start]
            + draw.choice(["", "{", "}", ";", "@", "[", "$1", ","])
            + source[start + draw.choice([0, 1, 9, 9999]) :]
        )
        try:
            functions = PtxFile("k.ptx", text.encode()).functions
        except api.InputError as error:
            assert re.match(r"k\.ptx:\d+: ", str(error))
            continue
        for function in (each for each in functions if not each.problem):
            function.write(function.read(32))


def test_a_file_as_windows_saves_it_gives_the_same_result(tmp_path):
    (path := tmp_path / "K.PTX").write_bytes(codecs.BOM_UTF8 + CASES["halves"].replace("\n", "\r\n").encode())
    expected = optimized(CASES["halves"])
    assert egvec("opt", path, "-j0").stdout == expected


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ((".target sm_80", ".target sm_80, debug"), "for a debugger"),
        (("ret;", "wgmma.fence.sync.aligned; ret;"), "wgmma"),
    ],
)
def test_a_function_that_cannot_be_read_stays_with_a_note(change, reason):
    result = api.optimize(source := CASES["halves"].replace(*change), measure=False)
    assert result.mlir == source and reason in result.functions[0].skipped


def test_the_other_commands_take_ptx():
    measurable("sm_80")
    path = CASE_FILES / "ptx" / "halves.ptx"
    assert re.search(r"@run: \d+ instructions, \d+ registers", egvec("measure", path).stdout)
    assert "cvt.rn.f16.u16 %v" in (explained := egvec("explain", path, "-j0").stdout) and "mul.f16x2" in explained
    assert "@run" in egvec("cost", path).stdout
    assert "no NVIDIA chip" in egvec("opt", path, "-t", "gfx1100").stderr
    assert "PTX" in egvec("opt", path, "--emit", "cpp", "-j0").stderr
