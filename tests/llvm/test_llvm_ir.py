import ctypes
import re

import cpu
import numpy as np
import pytest
from click.testing import CliRunner

from egvec import api
from egvec.analysis.islands import survey
from egvec.cli.group import egvec as main
from egvec.frontend.llvm.function import LlvmFile
from egvec.frontend.llvm.parsing import as_bitcode, is_valid, read_module
from egvec.passes.carry import repack
from egvec.verify.refinement import is_proved

HERE = api.Resources(jobs=0)
AMD = 'target triple = "amdgpu11.00-amd-amdhsa"\n'


def nibble_pack(alignment=8):
    lines = ["define i32 @pack(ptr %p) !dbg !3 {  ; eight nibbles"]
    for at in range(8):
        lines += [
            f"  %at{at} = getelementptr inbounds i8, ptr %p, i64 {at}",
            f"  %byte{at} = load i8, ptr %at{at}, align {1 if at else alignment}, !dbg !4",
            f"  %low{at} = and i8 %byte{at}, 15",
            f"    #dbg_value(i8 %low{at}, !5, !DIExpression(), !4)",
            f"  %wide{at} = zext nneg i8 %low{at} to i32",
            f"  %up{at} = shl nuw i32 %wide{at}, {4 * at}",
            f"  %sum{at} = or disjoint i32 {f'%sum{at - 1}' if at else 0}, %up{at}, !dbg !4",
        ]
    return "\n".join(lines) + """
  ret i32 %sum7, !dbg !4
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "pack.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "pack", file: !1, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocation(line: 1, scope: !3)
!5 = !DILocalVariable(name: "low", scope: !3)
"""  # fmt: skip


def test_only_the_changed_instructions_change():
    source = AMD + nibble_pack()
    result = api.optimize(source, resources=HERE)
    [function] = result.functions
    assert result.target == "gfx1100" and 2 * function.measured["after"] < function.measured["before"]
    gone = set(source.splitlines()) - set(result.mlir.splitlines())
    assert all(re.match(r" *(%(at|byte|low|wide|up|sum)|#dbg_value|ret )", line) for line in gone)
    assert result.mlir.count("#dbg_value(i8 poison") == 8
    assert all(line.endswith("!dbg !4") for line in result.mlir.splitlines() if line.startswith("  %egvec"))
    assert api.verify(source, result.mlir).result == "proved"


@pytest.mark.parametrize(
    "saved", [lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(), as_bitcode], ids=["crlf", "bitcode"]
)
def test_a_file_comes_back_in_its_own_form(saved, tmp_path):
    data = saved('target triple = "nvptx64-nvidia-cuda"\n' + nibble_pack())
    (tmp_path / "IN.LL").write_bytes(data)
    [file] = api.optimize(tmp_path / "IN.LL", "sm_80", resources=HERE).files
    assert file.report.functions[0].verdict == "proved"
    assert (file.content[:2] == b"BC") == (data[:2] == b"BC") and api.verify(
        tmp_path / "IN.LL", file.mlir
    ).result == "proved"


def test_a_function_on_one_line_is_read():
    source = "define i32 @f(i32) { %2 = add i32 %0, 1 %3 = sub i32 %2, 1 ret i32 %3 }\n"
    result = api.optimize(source, "generic", resources=HERE)
    assert "add" not in result.mlir and "not laid out as LLVM prints" in str(result)


def test_an_island_reaches_across_blocks():
    source = """define void @f(ptr %p, i1 %on, <4 x i8> %a, <4 x i8> %b) {
  %x = zext <4 x i8> %a to <4 x i16>
  %y = zext <4 x i8> %b to <4 x i16>
  %sum = add <4 x i16> %x, %y
  br i1 %on, label %store, label %end
store:
  %half = lshr <4 x i16> %sum, splat (i16 1)
  %bytes = trunc <4 x i16> %half to <4 x i8>
  store <4 x i8> %bytes, ptr %p, align 4
  br label %end
end:
  ret void
}
"""
    result = api.optimize(AMD + source, resources=HERE).mlir
    assert "llvm.amdgcn.lerp" in result and "zext" not in result and result.count("freeze") == 2


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("define i32 @f() {\n  ret i32 %x\n}\n", r"in.ll:2:\d+: use of undefined value '%x'"),
        ("define i32 @f(i32 %a) {\n  %b = add i32 %a,", r"in.ll:2:\d+: expected value token"),
        ("define i8 @f() {\n  %a = add i8 %b, 1\n  %b = add i8 1, 1\n  ret i8 %a\n}\n", "in.ll:2: .*does not dominate"),
        ("define half @f() {\n  ret half 1.0e+99\n}\n", r"in.ll:2:\d+: floating point constant invalid"),
        ("\n\0", "in.ll:2: a NUL byte"),
        ("BC\xc0\xde cut", "in.ll: .*[Bb]itcode"),
        ("define void @f() {\n  ret void\n}\n", "names no chip"),
        ("declare void @f()\n", "it has no function"),
        ('target triple = "amdgpu10.10-amd-amdhsa"\n', "no cost model is for gfx1010"),
    ],
)
def test_bad_input_is_refused_with_its_line(text, error, tmp_path):
    (tmp_path / "in.ll").write_bytes(text.encode("latin-1"))
    result = CliRunner().invoke(main, ["opt", str(tmp_path / "in.ll"), "-o", str(tmp_path / "out.ll")])
    assert result.exit_code == 2 and re.search(error, result.output), result.output
    assert not (tmp_path / "out.ll").exists()


def test_a_target_of_another_maker_is_refused():
    with pytest.raises(api.InputError, match=r"it is for amdgpu11\.00"):
        api.optimize(AMD + nibble_pack(), "sm_80")


@pytest.mark.parametrize("command", ["cost", "explain", "measure"])
def test_the_other_commands_read_it(command, tmp_path):
    (tmp_path / "in.ll").write_text(AMD + nibble_pack())
    result = CliRunner().invoke(main, [command, str(tmp_path / "in.ll"), "-t", "gfx1100"])
    assert result.exit_code == 0 and re.search(r"pack.* \d+", result.output), result.output


def function(body, parameters="i8 noundef %a, i8 noundef %b", type="i8"):
    return f"define {type} @f({parameters}) {{\n{body.replace('; ', chr(10))}\nret {type} %r\n}}\n"


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ("%r = add nuw i8 %a, %b", "%r = add i8 %b, %a", "proved"),
        ("%r = add i8 %a, %b", "%r = add nsw i8 %a, %b", "refuted"),
        ("%r = or disjoint i8 %a, %b", "%r = add i8 %a, %b", "proved"),
        ("%r = or i8 %a, %b", "%r = or disjoint i8 %a, %b", "refuted"),
        (
            "%c = icmp samesign ult i8 %a, %b; %r = zext i1 %c to i8",
            "%c = icmp slt i8 %a, %b; %r = zext i1 %c to i8",
            "proved",
        ),
        (
            "%c = icmp ult i8 %a, %b; %r = zext i1 %c to i8",
            "%c = icmp samesign ult i8 %a, %b; %r = zext i1 %c to i8",
            "refuted",
        ),
        ("%r = call i8 @llvm.abs.i8(i8 %a, i1 true)", "%r = call i8 @llvm.abs.i8(i8 %a, i1 false)", "proved"),
        ("%r = call i8 @llvm.cttz.i8(i8 %a, i1 false)", "%r = call i8 @llvm.cttz.i8(i8 %a, i1 true)", "refuted"),
        ("%r = add i8 %a, 0", "%r = freeze i8 %a", "proved"),
        ("%r = shl i8 %a, %b", "%s = shl i8 %a, %b; %r = freeze i8 %s", "proved"),
        ("%s = shl i8 %a, %b; %r = freeze i8 %s", "%r = shl i8 %a, %b", "unknown"),
        ("%s = shl i8 %a, %b; %f = freeze i8 %s; %r = sub i8 %f, %f", "%r = add i8 0, 0", "proved"),
        ("%r = add i8 0, 0", "%s = shl i8 %a, %b; %f = freeze i8 %s; %g = freeze i8 %s; %r = sub i8 %f, %g", "unknown"),
        ("%r = and i8 undef, 0", "%r = add i8 poison, 0", "refuted"),
    ],
)
def test_flags_and_freeze_mean_what_the_language_reference_says(before, after, verdict):
    assert api.verify(function(before), function(after)).result == verdict


def test_an_argument_may_be_poison_and_promises_count():
    select, both = "%r = select i1 %a, i1 %b, i1 false", "%r = and i1 %a, %b"
    assert api.verify(*(function(body, "i1 %a, i1 %b", "i1") for body in (select, both))).result != "proved"
    assert api.verify(*(function(body, "i1 %a, i1 noundef %b", "i1") for body in (select, both))).result == "proved"
    assert (
        api.verify(function(both, "i1 %a, i1 %b", "i1"), function(both, "i1 noundef %a, i1 %b", "i1")).result
        == "unknown"
    )


V = "<4 x i8>"
FLOATS = "<float 1.0, float 0x7FF8000000000000, float -2.5e+00, float 0.0>"
CODE = [
    *(f"%r = call {V} @llvm.{name}.v4i8({V} %a, {V} %b)" for name in ("umin", "smax", "uadd.sat", "ssub.sat")),
    *(f"%r = call {V} @llvm.{name}.v4i8({V} %a, {V} %b, {V} %a)" for name in ("fshl", "fshr")),
    *(f"%r = call {V} @llvm.{name}.v4i8({V} %a)" for name in ("ctpop", "bitreverse")),
    *(f"%r = call {V} @llvm.{name}.v4i8({V} %a, i1 false)" for name in ("abs", "ctlz", "cttz")),
    *(
        f"%s = call i8 @llvm.vector.reduce.{name}.v4i8({V} %a); %r = insertelement {V} %b, i8 %s, i64 2"
        for name in ("add", "xor", "smin")
    ),
    f"%w = bitcast {V} %a to i32; %s = call i32 @llvm.bswap.i32(i32 %w); %r = bitcast i32 %s to {V}",
    f"%r = shufflevector {V} %a, {V} %b, <4 x i32> <i32 7, i32 0, i32 5, i32 0>",
    f"%i = extractelement {V} %b, i8 0; %j = and i8 %i, 3; "
    f"%s = extractelement {V} %a, i8 %j; %r = insertelement {V} %a, i8 %s, i8 0",
    *(
        f"%x = sitofp {V} %a to <4 x float>; %c = fcmp {test} <4 x float> %x, {FLOATS}; "
        f"%r = select <4 x i1> %c, {V} %a, {V} %b"
        for test in ("olt", "uge", "one", "ord")
    ),
    *(f"%c = icmp {test} {V} %a, %b; %r = sext <4 x i1> %c to {V}" for test in ("sle", "ugt")),
]


@pytest.mark.parametrize("body", CODE, ids=range(len(CODE)))
def test_an_instruction_means_what_llvm_computes(body):
    """On constants, egvec must prove the function equal to the value that LLVM's own code gives."""
    casts = f"%a = bitcast i32 {{}} to {V}; %b = bitcast i32 {{}} to {V}; {body}; %word = bitcast {V} %r to i32"

    def on(a, b, parameters):
        return function(casts.format(a, b), parameters, "i32").replace("ret i32 %r", "ret i32 %word")

    with cpu.compiled(on("%p", "%q", "i32 %p, i32 %q")) as address_of:
        compiled = ctypes.CFUNCTYPE(*[ctypes.c_int32] * 3)(address_of("f"))
        for a, b in [(0x00807F01, -1), *np.random.default_rng(1).integers(-(2**31), 2**31, (3, 2)).tolist()]:
            expected = function(f"%r = add i32 {compiled(a, b)}, 0", "", "i32")
            assert api.verify(expected, on(a, b, "")).result == "proved"


def test_a_function_is_counted_without_the_metadata_of_others():
    def kernel(n):
        return f"define void @k{n}() #{n} {{\n  ret void, !note !{10 + n}\n}}\nattributes #{n} = {{ nounwind }}\n"

    nodes = "".join(f'!{n} = !{{ptr @k{n}, !"kernel", i32 1}}\n!{10 + n} = !{{!"of k{n}"}}\n' for n in range(3))
    text = "".join(map(kernel, range(3))) + "!nvvm.annotations = !{!0, !1, !2}\n" + nodes
    module = read_module("test.ll", text.encode())
    alone = module.around(module.functions[1:2])
    assert is_valid(alone) and set(re.findall(r"k\d", str(alone))) == {"k1"}
    assert "of k1" in str(alone) and "!nvvm.annotations = !{!1}" in str(alone)


def test_an_island_at_its_lower_bound_is_not_searched():
    source = "define i32 @f(i32 %a, i32 %b) {\n  %c = add i32 %a, %b\n  ret i32 %c\n}\n"
    [function] = api.optimize(AMD + source, measure=False, resources=HERE).functions
    assert [island.stop for island in function.islands] == ["not needed"]


def test_a_range_makes_a_clamp_needless():
    source = "define i32 @f(i32 noundef %x) {\n  %y = call i32 @llvm.umin.i32(i32 %x, i32 100)\n  ret i32 %y\n}\n"
    assert "ret i32 %x" in api.optimize(AMD + source, assume=["x=0:15"], measure=False, resources=HERE).mlir


def test_a_range_of_a_load_is_used_though_its_neighbours_fill_a_word():
    loads = "".join(
        f"  %p{n} = getelementptr i8, ptr %p, i64 {n}\n  %v{n} = load i8, ptr %p{n}, align 4\n" for n in range(4)
    )
    source = f"define i8 @f(ptr %p) {{\n{loads}  %q = udiv i8 %v0, 19\n  ret i8 %q\n}}\n"
    assert "ret i8 0" in api.optimize(AMD + source, assume=["v0=0:15"], measure=False, resources=HERE).mlir


def test_a_table_is_not_read_from_a_comment():
    source = r"""@t = private constant [4 x i8] c"\01\02\04\08"
/* The old table:
@t = private constant [4 x i8] c"\00\01\02\03"
*/
define i8 @f(i32 noundef %x) {
  %i = and i32 %x, 3
  %p = getelementptr inbounds [4 x i8], ptr @t, i32 0, i32 %i
  %v = load i8, ptr %p, align 1
  ret i8 %v
}
"""
    assert f"i32 {0x08040201}" in api.optimize(AMD + source, measure=False, resources=HERE).mlir


def test_a_raw_carriage_return_in_a_string_is_data(tmp_path):
    (tmp_path / "in.ll").write_bytes(f'{AMD}@s = constant [3 x i8] c"a\rb"\n{nibble_pack()}'.encode())
    assert r'c"a\0Db"' in api.optimize(tmp_path / "in.ll", measure=False, resources=HERE).mlir


@pytest.mark.parametrize(
    "start", ["phi nnan <2 x half> [ %x, %entry ]", "call nofpclass(nan) <2 x half> @llvm.fabs.v2f16(<2 x half> %x)"]
)
def test_no_promise_makes_poison_in_lanes_that_are_carried_as_one_word(start):
    source = f"""define <2 x half> @f(<2 x half> noundef %x, i32 noundef %n) {{
entry:
  br label %before
before:
  %start = {start}
  br label %loop
loop:
  %i = phi i32 [ 0, %before ], [ %next, %loop ]
  %pair = phi <2 x half> [ %start, %before ], [ %new, %loop ]
  %word = bitcast <2 x half> %pair to i32
  %product = mul i32 %word, 7
  %new = bitcast i32 %product to <2 x half>
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %end
end:
  ret <2 x half> %pair
}}
"""
    [function] = LlvmFile("test.ll", source.encode()).functions
    kernel = function.read(32)
    assert repack(survey(kernel), api.load_target("gfx1100"), is_proved, (), str).changed
    function.write(kernel)
    assert "nan" not in function.text() and not function.verifier_error()
