"""What follows from a row of a back end."""

import re

import numpy as np
import pytest
from support import egvec, measurable, programs_in

from egvec.errors import InputError, ToolError
from egvec.frontend.mlir.document import parse_document
from egvec.frontend.mlir.reader import KernelReader
from egvec.frontend.mlir.snippets import write_function
from egvec.ir.circuit import Circuit
from egvec.ir.numbers import compute, fold
from egvec.ir.ops import expanded, op_on, without_bitcasts
from egvec.ir.program import Value
from egvec.ir.terms import const, lanewise, variable
from egvec.ir.types import I32, Type
from egvec.ir.wires import constant_value
from egvec.target.backends import BACKENDS
from egvec.target.load import load_target, shipped_models
from egvec.target.simd import on_registers
from egvec.toolchain import probes, require
from egvec.toolchain.calibrate import calibrate

ROWS = {row.name: row for backend in BACKENDS.values() for row in backend.instructions}
OF_CPUS = {row.name: row for backend in BACKENDS.values() if backend.simd for row in backend.instructions}
OPS = [op_on(name, I32, *params) for name, row in ROWS.items() for params in row.examples if name not in OF_CPUS]
WRITTEN = {name: own for name, row in OF_CPUS.items() if (own := row.intrinsic) and not own.is_for_proofs}
ON_REGISTERS = [(name, bits) for name, intrinsic in WRITTEN.items() for bits in intrinsic.names]


def written(op):
    term = lanewise(op, *(variable(number, element.width) for number, element in enumerate(op.operands)))
    return term, write_function(tuple(map(Type, op.operands)), [Value(term, Type(I32))])


@pytest.mark.parametrize("op", OPS, ids=lambda op: "-".join(map(str, (op.name, *op.params))))
def test_an_instruction_is_read_as_it_was_written(op):
    term, text = written(op)
    assert without_bitcasts(programs_in(text)[0].roots) == [term]


@pytest.mark.parametrize(("name", "bits"), ON_REGISTERS)
def test_an_instruction_of_a_cpu_is_read_as_it_was_written(name, bits):
    op, register = on_registers(name, bits), Type(I32, (bits // 32,))
    term = lanewise(op, *(variable(number, bits) for number in range(len(op.operands))))
    text = write_function([register] * len(op.operands), [Value(term, register)])
    assert without_bitcasts(programs_in(text)[0].roots) == [term]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("udot2", "value = (false|0 : i1)", "value = true"),  # It would clamp.
        ("cvt_f32_fp8", '"gfx1201"', '"gfx1100"'),
        ("dpp", "value = 15 ", "value = 7 "),  # It would have a mask.
        ("lop3", "=r,r,r,r", "=r,r,r,n"),
        ("vabsdiff4_add", r"\.add", ".min"),
    ],
)
def test_a_near_spelling_is_not_read(name, old, new):
    text, changes = re.subn(old, new, written(op_on(name, I32, *ROWS[name].examples[0]))[1])
    assert changes
    [chunk] = parse_document("test", text).chunks
    assert any(op.meaning is None for op in KernelReader(32).read(next(chunk.functions())).body[0].ops[:-1])


@pytest.mark.parametrize("name", ["amdgpu", "nvptx"])
def test_the_codes_of_a_permute_agree_with_its_meaning(name):
    permute, low, high = BACKENDS[name].byte_permute, 0x83028100, 0x07860584
    data = list((high << 32 | low).to_bytes(8, "little"))
    expected = dict(enumerate(data)) | {code: value for value, code in permute.constant_codes.items()}
    expected |= {code: 0xFF * (data[byte] >> 7) for byte, code in permute.sign_codes.items()}
    words = [[high], [low]] if permute.high_first else [[low], [high]]
    for code, byte in expected.items():
        assert fold(op_on(permute.name), [*words, [permute.selector([code] * 4)]]) == [byte * 0x01010101]


def test_averages_and_distances():
    assert fold(op_on("lerp"), [[0xFF01FF01], [0xFF02FE02], [0x01FE0101]]) == [0xFF01FF02]
    assert fold(op_on("vabsdiff4"), [[0x00FF1005], [0xFF000510]]) == [0xFFFF0B0B]


ONE, MINUS = 0x3F800000, 1 << 32  # 1.0 as an f32; and what a negative word is written from.


@pytest.mark.parametrize(
    ("name", "params", "operands", "result"),
    [
        ("mul_u24", (), (0xFF800000, 0x01000002), 0x01000000),
        ("mul_i24", (), (0x00800000, 0x01000002), MINUS - 0x01000000),
        ("sdot2", (), (0xFFFF0002, 0x00030004, 10), 15),
        ("udot2", (), (0xFFFF0002, 0x00030004, 10), 3 * 0xFFFF + 18),
        ("udot4_sat", (), (0xFF000002, 0xFF000003, MINUS - 65031), MINUS - 1),
        ("sdot4_sat", (), (0x00007F7F, 0x0000807F, 0x7FFFFFFF), 0x7FFFFFFF - 127),  # Only the total is clamped.
        ("sudot8_sat", (0, 1), (0x0000000F, 0x00000008, 0x80000005), 0x80000000),
        ("fmed3", (), (0x7FC00000, 0, ONE), 0),
        ("fmed3", (), (0x40000000, 0x3F000000, ONE), ONE),
        ("cvt_f32_fp8", (1,), (0x00003800,), ONE),
        ("cvt_f32_fp8_fnuz", (1,), (0x00004000,), ONE),
        ("cvt_f32_bf8_fnuz", (3,), (0x7F000000,), 0x47600000),
        ("f2i", ("rzi", "s"), (0xBFC00000,), MINUS - 1),
        ("f2i", ("rni", "s"), (0xC0200000,), MINUS - 2),
        ("f2i", ("rmi", "s"), (0xFF800000,), 0x80000000),
        ("f2i", ("rpi", "u"), (0x4F800000,), MINUS - 1),
        ("f2i", ("rzi", "u"), (0xFFC00000,), 0),
        ("alignbyte", (), (0x88776655, 0x44332211, 5), 0x55443322),
        ("ubfe", (), (0xABCD1234, 20, 8), 0xBC),
        ("ibfe", (), (0xABCD1234, 20, 8), 0xFFFFFFBC),
        ("ibfe", (), (0xABCD1234, 20, 32), 0),
        ("cvt_pk_i16", (), (40000, MINUS - 40000), 0x80007FFF),
        ("cvt_pk_u16", (), (7, MINUS - 1), 0xFFFF0007),
        ("cvt_pk_u8", (2,), (0x437F0000, 0x11223344), 0x11FF3344),
        ("cvt_off", (), (0xF8,), 0xBF000000),
        ("cvt_off", (), (0x11,), 0x3D800000),
        ("cvt_pkrtz", (), (0x3F803FFF, 0x47800000), 0x7BFF3C01),
        ("cvt_pk_f16_fp4", (1,), (0x0000F100,), 0xC6003800),
        ("cvt_pk_bf16_bf8", (1,), (0xC03C0000,), 0xC0003F80),
        ("bitop3", (0xCA,), (0xFF00FF00, 0x12345678, 0x9ABCDEF0), 0x12BC56F0),
        ("dp2a", ("s", "u", 1), (0xFFFF0002, 0xFF030000, 1), MINUS - 248),
        ("dp2a", ("u", "s", 0), (0xFFFF0002, 0x0000FF03, 0), MINUS - 65529),
        ("cvt_pack", ("s", 8), (200, MINUS - 200, 0xAABBCCDD), 0xCCDD7F80),
        ("cvt_pack", ("u", 4), (MINUS - 1, 99, 0xAABBCCDD), 0xBBCCDD0F),
        ("cvt_pack16", ("u", 16), (70000, MINUS - 1), 0xFFFF0000),
        ("ff2f16x2", (), (ONE, 0x3F803FFF), 0x3C023C00),
        ("e4m3x2", (), (0xFE01,), 0xDF001800),
        ("e5m2x2", (), (0x7C01,), 0x7C000100),
    ],
)
def test_values_worked_out_from_the_manuals(name, params, operands, result):
    op = op_on(name, I32, *params)
    term = lanewise(op, *(const(value, element.width) for value, element in zip(operands, op.operands)))
    assert constant_value(Circuit().expand(expanded([term]))[0]) == result


def test_half_words_are_clamped_into_the_low_half():
    words = compute(op_on("sat_pk_u8"), [np.array([0x0100FFFF, 0x00FE0007], np.uint64)])
    assert (words & 0xFFFF).tolist() == [0xFF00, 0xFE07]


def test_a_model_gets_a_permute_by_listing_it(tmp_path):
    path = tmp_path / "mine.toml"
    head = 'format = 1\nextends = "generic"\nsource = "a test"\n'
    path.write_text(head + "ops.perm = { instructions = 1, cycles = 1 }")
    target = load_target(str(path))
    assert target.byte_permute.name == "perm" and not target.without_intrinsics().byte_permute
    path.write_text(head + 'machine.backend = "amd"')
    with pytest.raises(InputError, match=r"mine.toml:4: machine.backend: 'amd' is not a back end; they are .*amdgpu"):
        load_target(str(path))


def test_a_back_end_need_not_have_a_compiler():
    with pytest.raises(ToolError, match="no compiler for the toy back end"):
        require("toy")


@pytest.mark.parametrize("name", ["gfx1100", "sm_80"])
def test_calibration_gives_the_shipped_price_of_each_instruction(name, monkeypatch):
    target = measurable(name)
    for others in ("ops", "fusions", "moves", "warp_ops"):
        monkeypatch.setattr(probes, others, lambda *_: ())
    lines = calibrate(target, target.model.machine.backend, name).splitlines()
    for row in (row for row in target.backend.instructions if not row.crosses_threads):
        found = [line for line in lines if line.startswith(f"{row.name} = ")]
        assert len(found) == target.has(row.name) and all(line in shipped_models()[name].read_text() for line in found)


def test_calibration_keeps_off_the_models_that_it_reads(tmp_path):
    base, model = tmp_path / "base.toml", tmp_path / "model.toml"
    base.write_text('format = 1\nextends = "gfx1100"')
    model.write_text('format = 1\nextends = "base.toml"')
    for path in (base, model):
        before = path.read_text()
        assert egvec("calibrate", "--target", model, "-o", path).exit_code == 2
        assert path.read_text() == before
