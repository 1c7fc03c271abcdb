"""What may be written in an island's place, given what comes after egvec. The forms here are not from any search."""

import pytest
from support import programs_in

from egvec.frontend.dialects.drafts import draft
from egvec.frontend.mlir.snippets import text_of
from egvec.ir.arith import FENCE_INTRINSIC, NEW_EXTREMA


def written(before, after, *forbidden, dialect="vector"):
    """The text of the second body as a draft for the first, or None."""
    head = "func.func @f(%x: f32, %y: f32, %i: i32) -> f32"
    original, form = (programs_in(f"{head} {{ {body} return %r : f32 }}")[0] for body in (before, after))
    found = draft(original, form.roots, dialect, 32, forbidden)
    return found and text_of(*found.form.as_function())


PRODUCT = "%p = arith.mulf %x, %y fastmath<contract> : f32 %n = arith.negf %p : f32 "
SUM = "%r = arith.addf %x, %y : f32"
CONVERTED = "%r = arith.uitofp %i : i32 to f32"
MAGIC = """%k = arith.constant 0x4B000000 : i32 %m = arith.constant 8388608.0 : f32 %o = arith.ori %i, %k : i32
  %b = arith.bitcast %o : i32 to f32 %r = arith.subf %b, %m fastmath<reassoc> : f32"""


def test_a_new_op_loses_its_flags_and_gains_a_fence():
    text = written(CONVERTED, MAGIC)
    assert text.count(FENCE_INTRINSIC) == 1 and "fastmath" not in text


@pytest.mark.parametrize("lacking", [{"dialect": "spirv"}, {}])
def test_without_a_fence_there_is_no_new_op(lacking):
    forbidden = () if lacking else (FENCE_INTRINSIC,)
    assert written(CONVERTED, MAGIC, *forbidden, **lacking) is None
    assert written(SUM, "%r = arith.addf %y, %x : f32", *forbidden, **lacking)


def test_a_new_sum_cannot_absorb_a_product():
    rounded = PRODUCT + "%m = arith.constant 12582912.0 : f32 %r = arith.addf %n, %m : f32"
    assert written(PRODUCT + "%r = math.roundeven %n : f32", rounded).count(FENCE_INTRINSIC) == 2


def test_a_sum_of_values_that_were_never_added_is_new():
    before = "%a = arith.addf %x, %x : f32 %b = arith.addf %y, %y : f32 %r = arith.maxnumf %a, %b : f32"
    assert written(before, SUM).count(FENCE_INTRINSIC) == 3


def test_only_a_new_maximum_whose_nan_matters_can_be_forbidden():
    select = "%c = arith.cmpf ogt, %x, %y : f32 %r = arith.select %c, %x, %y : f32"
    maximum = "%r = arith.maximumf %x, %y : f32"
    assert written(select, maximum) and written(select, maximum, NEW_EXTREMA) is None
    assert written(maximum, maximum, NEW_EXTREMA)
    assert written(select, maximum.replace(" :", " fastmath<nnan> :"), NEW_EXTREMA)


def test_no_shuffle_is_narrowed():
    def shuffle(width):
        numbers = f"%o = arith.constant 1 : i32 %w = arith.constant {width} : i32"
        return f"{numbers} %r, %v = gpu.shuffle xor %x, %o, %w : f32"

    assert written(shuffle(32), shuffle(16)) is None
    assert written(shuffle(16), shuffle(16))
