"""How MLIR's spellings have changed from LLVM 17 to the parser that egvec uses, which counts as 23.

An op that egvec need not understand has no row here: `as_written` carries it.
"""

import re

from egvec.frontend.mlir.text.spelling_forms import (
    OPERANDS,
    VECTOR,
    Spelling,
    array,
    braced,
    clauses,
    entries,
    enums,
    part_of,
    resolved,
    same_lines,
)
from egvec.frontend.mlir.text.tokens import NAME, VALUE

_TYPED = rf"\s*+:\s*+({VECTOR})"
_POSITION = rf"\s*+\[\s*+(?:({VALUE})\s*+:\s*+(\w++)\s*+)?\]"
_BUFFER, _INDEXED = r"(amdgpu\.raw_buffer_load)", rf"({VALUE}\[[^[\]]*+\])"


def _extract(found: re.Match[str]) -> str:
    dropped = found[2].count(",") + bool(found[2].strip())
    return same_lines(found, f"{found[1]} : {part_of(found[3], dropped, found.string)} from {found[3]}")


def _element_to_old(found: re.Match[str]) -> str:
    """Writes `extractelement` or `insertelement`, without which LLVM 17 has no dynamic or empty position."""
    return f"vector.{found[1]}element {found[2].rstrip()}[{found[3] + ' : index' if found[3] else ''}] : {found[4]}"


def _element(found: re.Match[str]) -> str:
    """Writes a placeholder op, which `elements.py` replaces after parsing, once the position is known."""
    verb, scalar, vector, position, index, type = found.groups()
    element = part_of(type, None, found.string)
    pairs = [pair for pair in ((scalar, element), (vector, type), (position, index)) if pair[0]]
    values, types = (", ".join(column) for column in zip(*pairs))
    return same_lines(found, f'"egvec.{verb}"({values}) : ({types}) -> {type if scalar else element}')


def _splat(found: re.Match[str]) -> str:
    return same_lines(found, f"vector.broadcast {found[1]} : {part_of(found[2], None, found.string)} to {found[2]}")


def _buffer_to_new(found: re.Match[str]) -> str:
    pairs = entries(found[2].strip(" {}"))
    offset = f" indexOffset({pairs.pop('indexOffset').split(':')[0].strip()})" if "indexOffset" in pairs else ""
    scalar = f" sgprOffset({found[4]})" if found[4] else ""
    return f"{found[1]} boundsCheck({pairs.pop('boundsCheck', 'true')}) {found[3]}{offset}{scalar}{braced(pairs)}"


def _buffer_to_old(found: re.Match[str]) -> str:
    pairs = {"boundsCheck": "false" if "false" in found[2] else "", "indexOffset": found[4] and f"{found[4]} : i32"}
    pairs = {key: value for key, value in pairs.items() if value} | entries(found[6] or "")
    return f"{found[1]}{braced(pairs)} {found[3]}" + (f" sgprOffset {found[5]}" if found[5] else "")


def _in_bounds(found: re.Match[str]) -> str:
    results = resolved(found[3], found.string).rpartition("(")[2].strip(" )>")
    rank = results.count(",") + bool(results)
    return f"{found[1]}in_bounds = [{', '.join(['false'] * rank)}], {found[2]}"


def _bundles(found: re.Match[str]) -> str:
    return f"{found[1]}op_bundle_sizes = array<i32>, operandSegmentSizes = array<i32: {found[1].count('%')}, 0>, "


def _intrinsic(found: re.Match[str]) -> str:
    pairs = {key: value for key, value in entries(found[3]).items() if key != "intrin"}
    return same_lines(found, found[1] + braced(pairs) + found[2])


_CALL = rf'(llvm\.call_intrinsic "[^"]*+"{OPERANDS})'
_CALL_TYPE = r"( : \([^\n{}]{0,2000}?\) -> (?:\(\)|[\w!.]++(?:<[^\n{}]{0,200}>)?))"
_FLAGS = {"overflowFlags": "overflow{} | #arith.overflow{}", "fastmath": "fastmath{} | #arith.fastmath{}"}
_ACCESS = "load|store|maskedload|maskedstore|gather|scatter|expandload|compressstore"
_ALIGNMENT = {"alignment": "alignment = {} | {} : i64"}

SPELLINGS = [
    # Ops that were removed.
    Spelling(22, rf"vector\.splat\s++({VALUE}){_TYPED}", _splat),
    Spelling(
        22,
        rf"vector\.(extract|insert)element\s++(?:({VALUE})\s*+,\s*+)?({VALUE}){_POSITION}{_TYPED}",
        _element,
        rf"vector\.(extract|insert) ((?:{VALUE}, )?{VALUE} ?)\[({VALUE})?\] : \w++ \w++ (vector<(?:\d++x)?\w++>)",
        _element_to_old,
        overlap=4,
    ),
    Spelling(22, r'"vector\.splat"', '"vector.broadcast"'),
    Spelling(
        22,
        r'"vector\.(extract|insert)element"',
        r'"egvec.\1"',
        rf'"vector\.(extract|insert)"({OPERANDS}) <\{{static_position = array<i64(?:: -\d{{19}})?>\}}>'
        r"(?= : \((?:\w++, )?vector<(?:\d++x)?\w++>)",
        r'"vector.\1element"\2',
        overlap=4,
    ),
    # Custom form.
    Spelling(
        18,
        rf"(vector\.extract\s++{VALUE}\s*+\[([^[\]]*+)\]){_TYPED}(?!\s++from\b)",
        _extract,
        rf"(vector\.extract {VALUE}\[[^[\]]*+\]) : \S{{1,400}}+ from ",
        r"\1 : ",
    ),
    Spelling(
        18,
        rf"(spirv\.VectorShuffle \[[^[\]]*+\] {VALUE}) ?: ({VECTOR}), ({VALUE}) ?: ",
        r"\1, \3 : \2, ",
        rf"(spirv\.VectorShuffle \[[^[\]]*+\] {VALUE}), ({VALUE}) : ({VECTOR}), ",
        r"\1 : \3, \2 : ",
    ),
    Spelling(18, r"arith\.(max|min)f\b", r"arith.\1imumf", r"arith\.(max|min)imumf\b", r"arith.\1f"),
    Spelling(18, r"<(max|min)f>", r"<\1imumf>", r"<(max|min)imumf>", r"<\1f>"),
    Spelling(
        21,
        rf"(\n[ \t]*+)(memref\.assume_alignment {VALUE})",
        r"\1\2",  # A result need not be named.
        rf"{NAME} = (memref\.assume_alignment )",
        r"\1",
    ),
    Spelling(
        21,
        rf"{_CALL}{_CALL_TYPE} \{{([^{{}}]*+)\}}(?=[ \t]*+(?:\n|loc\())",
        _intrinsic,
        rf"{_CALL}( \{{[^{{}}]*+\}}){_CALL_TYPE}",
        r"\1\3\2",
    ),
    Spelling(23, r"(llvm\.mlir\.constant\(-?\d++ : )index(\) : (i\d++))", r"\1\3\2"),
    Spelling(
        23,
        rf"{_BUFFER}((?: \{{[^{{}}\n]*+\}})?) {_INDEXED}(?: sgprOffset ({VALUE}))?",
        _buffer_to_new,
        rf"{_BUFFER} boundsCheck\((\w++)\) {_INDEXED}(?: indexOffset\((-?\d++)\))?(?: sgprOffset\(({VALUE})\))?"
        r"(?: \{([^{}]*+)\})?",
        _buffer_to_old,
    ),
    clauses(
        rf"vector\.(?:extract|insert)_strided_slice{OPERANDS}",
        {key: key + " = {}" for key in ("offsets", "sizes", "strides")},
        ", ",
    ),
    clauses(
        rf"vector\.scan <\w++>{OPERANDS}",
        {"reduction_dim": "reduction_dim = {} | {} : i64", "inclusive": "inclusive = {}"},
        ", ",
    ),
    clauses(rf"vector\.(?:{_ACCESS}){OPERANDS}", _ALIGNMENT | {"nontemporal": "nontemporal = {}"}),
    clauses(rf"memref\.alloca?{OPERANDS}", _ALIGNMENT),
    clauses(
        rf"memref\.(?:load|store){OPERANDS}",
        {"alignment": "alignment({}) | {} : i64", "nontemporal": "nontemporal({})"},
    ),
    clauses(
        rf"llvm\.(?:load|store)(?: volatile)?{OPERANDS}",
        _ALIGNMENT | {"nontemporal": "nontemporal"},
        ", ",
        "<{}>",
    ),
    clauses(
        rf'llvm\.(?:f(?:add|sub|mul|div|rem|neg|cmp "\w++")|intr\.\w++){OPERANDS}',
        {"fastmathFlags": "fastmath{} | #llvm.fastmath{}"},
    ),
    clauses(rf"(?:arith\.\w++(?: \w++,)?|math\.\w++|vector\.reduction <\w++>){OPERANDS}", _FLAGS)._replace(new=""),
    clauses(
        rf"amdgpu\.dpp{OPERANDS} \w++(?:\([^()]*+\))?",
        {
            "row_mask": "row_mask({}) | {} : i32",
            "bank_mask": "bank_mask({}) | {} : i32",
            "bound_ctrl": "bound_ctrl({})",
        },
    ),
    clauses(rf"nvvm\.shfl\.sync\s++\w++{OPERANDS}", {"return_value_and_is_valid": "return_value_and_is_valid"}),
    clauses(rf"nvvm\.redux\.sync\s++\w++{OPERANDS}", {"abs": "abs = {}", "nan": "nan = {}"}),
    # Generic form.
    Spelling(23, r'("llvm\.mlir\.constant"\(\) <?\{value = -?\d++ : )index(\}>? : \(\) -> (i\d++))', r"\1\3\2"),
    array(18, r"vector\.(?:extract|insert)", "position", "static_position"),
    array(18, r"vector\.transpose", "transp", "permutation"),
    array(20, r"vector\.shuffle", "mask"),
    array(20, r"vector\.constant_mask", "mask_dim_sizes"),
    array(20, r"vector\.multi_reduction", "reduction_dims"),
    Spelling(
        19,
        rf'("vector\.transfer_(?:read|write)"{OPERANDS} <?\{{)(?![^{{}}]*in_bounds)'
        r"([^{}]*?permutation_map = (#[\w.]++|affine_map<\([^()]*+\) -> \([^()]*+\)))",
        _in_bounds,
    ),
    Spelling(20, rf'("llvm\.call_intrinsic"{OPERANDS} <?\{{)(?![^{{}}]*operandSegmentSizes)', _bundles),
    Spelling(
        21,
        r'("memref\.assume_alignment"[^\n:]{0,200}+: i32\}>? : \(([^\n]{1,400}?)\)) -> \(\)',
        r"\1 -> \2",
        rf'{NAME} = ("memref\.assume_alignment"[^\n:]{{0,200}}+: i32\}}>? : \(([^\n]{{1,400}}?)\)) -> \2',
        r"\1 -> ()",
    ),
    Spelling(
        21,
        r"(<\{[^{}\n]{0,200}?overflowFlags = )#llvm\.overflow<([a-z, ]++)>",
        lambda found: f"{found[1]}{('nsw' in found[2]) + 2 * ('nuw' in found[2])} : i32",
        r"(<\{[^{}\n]{0,200}?overflowFlags = )([0-3]) : i32",
        lambda found: f"{found[1]}#llvm.overflow<{('none', 'nsw', 'nuw', 'nsw, nuw')[int(found[2])]}>",
    ),
    enums("gpu", "shuffle_mode|all_reduce_op|dim|mma_element_wise|broadcast"),
    enums("nvvm", "shfl_kind"),
    enums("amdgpu", "dpp_perm"),
    Spelling(
        23,
        r"#nvvm<redux_kind (\w+)>",
        r"#nvvm.reduction_kind<\1>",
        r"#nvvm\.reduction_kind<(\w+)>",
        r"#nvvm<redux_kind \1>",
    ),
]
