"""What MLIR says of where each function runs."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import reduce
from operator import or_

from iree.compiler import ir

from egvec.analysis.islands import survey
from egvec.frontend.mlir.reader import KernelReader
from egvec.frontend.mlir.tree import (
    attribute,
    attributes_of,
    blocks,
    children,
    functions_in,
    name_of,
    nested,
    subgroup_size,
    symbol_of,
)
from egvec.frontend.setting import FLOAT_TYPES, Setting, flushed_by
from egvec.graphs import reachable
from egvec.target.cpus import Cpu, backend_of_triple

_HOST_OPS = re.compile(
    r"gpu\.(launch|launch_func|alloc|dealloc|memcpy|memset|wait|host_register|set_default_device)"
    r"|(flow|stream\.\w+|hal\.command_buffer)\.dispatch.*|hal\.(dispatch\.extern|device\.queue\..*)"
    r"|omp\.target|acc\.(parallel|kernels|serial)|util\.func"
)
_LAUNCHERS = re.compile(r"_*(mgpu|cuda|cu|hip|hipModule|hipExtModule)Launch\w*Kernel\w*")
_BACKENDS = {
    "amdgpu": r'#rocdl\.target|executable\.target<"rocm|target_triple = "amdg(cn|pu)',
    "nvptx": r'#nvvm\.target|executable\.target<"cuda|target_triple = "nvptx',
}
_FOR_CPU = re.compile(
    r'^target = #hal\.executable\.target<"(llvm-cpu|vmvx)'
    r'|(^llvm\.target_triple|#llvm\.target<triple) = "(?!amdg|nvptx|spir|")'
    r'|(^target_cpu =|"target-cpu",) "(?!gfx|sm_|generic|")',
    re.M,
)
_GPU_OPS = ("gpu.", "nvvm.", "nvgpu.", "rocdl.", "amdgpu.", "spirv.")
_TRIPLES = re.compile(r'(?:target_triple|#llvm\.target<triple) = "(?!amdg|nvptx|spir)([^"]+)"')
_CPU_NAME = re.compile(r'(?:\bcpu =|target_cpu =|"target-cpu",|#llvm\.target<[^>]*chip =) "([^"]*)"')
_CPU_FEATURES = re.compile(r'(?:cpu_features = |"target-features", |target_features<|features = <)("[^"]*"|\[[^\]]*\])')
# LLVM may not compile intrinsics that are wider than either of these.
_VECTOR_WIDTHS = re.compile(r'(?:prefer_vector_width =|"(?:prefer|min-legal)-vector-width",) "(\d+)"')
_BIG_ENDIAN = re.compile(r'^llvm\.data_layout = "([^"]*-)?E[-"]|dlti\.endianness\W+big', re.M)
_CHIPS = re.compile(r"(?:\bchip|\barch|target[-_]cpu)\W+(gfx[0-9a-f]{3,4}|sm_\d{2,3}[af]?)\b")
_ADDRESSES = {"func.constant": "value", "llvm.mlir.addressof": "global_name"}  # With the attribute of the symbol.
_ANY_WARP = 32  # Where poison goes does not depend on it.


def settings_in(module: ir.Operation) -> dict[ir.Operation, Setting]:
    """Of each function. Those that are linked by calls share one, as they run together and may be inlined."""
    settings = dict(_own_settings(module, Setting()))
    symbols = {(function.parent, name_of(function)): function for function in settings}
    if flushed := frozenset[str]().union(*(setting.flushed for setting in settings.values())):
        # Any function may call one whose address is taken.
        taken = {_symbol_used(op) for op in nested(module) if op.name in _ADDRESSES}
        settings |= {each: settings[each] | Setting(flushed=flushed) for each in settings if name_of(each) in taken}
    linked, sharing = defaultdict(list), set()
    for function in settings:
        for op in nested(function):
            name = _symbol_used(op)
            if op.name in ("memref.get_global", "llvm.mlir.addressof", "func.call_indirect"):
                sharing.add(function)
            if _HOST_OPS.fullmatch(op.name) or _LAUNCHERS.fullmatch(name):
                settings[function] |= Setting(on_host=True)
            if op.name.startswith(_GPU_OPS) and not settings[function].on_gpu:
                settings[function] |= Setting(on_gpu=True)
            if name and (callee := symbols.get((function.parent, name))) is not None:
                linked[function].append(callee)
                linked[callee].append(function)
                sharing.add(function)
    while linked:
        group = reachable([next(iter(linked))], linked.pop)
        settings |= dict.fromkeys(group, reduce(or_, (settings[function] for function in group)))
    given = _poison_given(symbols, sharing if len(settings) > 1 else (), _poisoned_globals(module))
    return {function: replace(setting, poison=given[function]) for function, setting in settings.items()}


def _poisoned_globals(op: ir.Operation) -> frozenset[int | str]:
    """Those that start with poison, each as an op spells its use."""
    if op.name == "llvm.mlir.global" and any(each.name in ("llvm.mlir.poison", "ub.poison") for each in nested(op)):
        return frozenset({symbol_of(op)})
    if not op.name.endswith("module"):
        return frozenset()
    return frozenset[int | str]().union(*map(_poisoned_globals, children(op)))


def _poison_given(
    symbols: dict[tuple[ir.Operation, str], ir.Operation],
    callers: Collection[ir.Operation],
    to_all: frozenset[int | str],
) -> dict[ir.Operation, frozenset[int | str]]:
    """A compiler may inline a call, and then poison that is passed spreads as it would within one function."""
    given = defaultdict[ir.Operation, frozenset[int | str]](lambda: to_all)
    pending = set(callers)
    while pending:
        caller = pending.pop()
        for name, place in survey(KernelReader(_ANY_WARP).read(caller), given=given[caller]).passed:
            for callee in filter(None, [symbols.get((caller.parent, name))] if name else symbols.values()):
                has_it = isinstance(place, str) or place < len(blocks(callee)[0].arguments)
                if has_it and place not in given[callee]:
                    given[callee] |= {place}
                    pending |= {callee} & set(callers)
    return given


def _symbol_used(op: ir.Operation) -> str:
    key = _ADDRESSES.get(op.name, "callee")
    is_symbol = key in op.attributes and isinstance(op.attributes[key], ir.FlatSymbolRefAttr)
    return str(op.attributes[key].value) if is_symbol else ""


def _own_settings(op: ir.Operation, around: Setting) -> Iterator[tuple[ir.Operation, Setting]]:
    """What each function and the ops around it state."""
    if (first := next(functions_in(op), None)) is None:
        return
    if op.name in ("gpu.module", "spirv.module", "hal.executable", "stream.executable", "flow.executable"):
        around = Setting(flushed=around.flushed)  # What it holds is for a device.
    setting = around | _stated(op)
    if first == op:
        yield op, setting
        return
    for child in children(op):
        if child.name in ("gpu.module", "gpu.binary"):
            setting = replace(setting, on_host=True)
        elif child.name == "hal.executable.export":
            setting |= _stated(child)
        elif child.name == "spirv.ExecutionMode" and "DenormFlushToZero" in attribute(child, "execution_mode"):
            widths = (ir.IntegerAttr(width).value for width in child.attributes["values"])
            setting |= Setting(flushed=frozenset(name for width in widths for name in FLOAT_TYPES.get(width, ())))
    for child in children(op):
        yield from _own_settings(child, setting)


def _stated(op: ir.Operation) -> Setting:
    text = "\n".join(f"{key} = {value}" for key, value in attributes_of(op).items())
    sizes = set(map(int, re.findall(r"\+wavefrontsize(32|64)", text)))
    if wave64 := re.search(r"#rocdl\.target<[^>]*\b(no_)?wave64\b", text):
        sizes.add(32 if wave64[1] else 64)
    # That of a SPIR-V module is a limit of the device, and not a choice.
    if not op.name.endswith(("module", "variant")) and (size := subgroup_size(op)):
        sizes.add(size)
    on_host = bool(_FOR_CPU.search(text)) or "gpu.container_module" in op.attributes
    backends = frozenset(name for name, pattern in _BACKENDS.items() if re.search(pattern, text))
    chips = frozenset(_CHIPS.findall(text))
    setting = Setting(on_host, flushed_by(text), frozenset(sizes), backends, chips, bool(_BIG_ENDIAN.search(text)))
    on_gpu = op.name.startswith(_GPU_OPS) or bool(re.search(r'executable\.target<"(?!llvm-cpu)', text))
    hosts = frozenset(map(backend_of_triple, _TRIPLES.findall(text)))
    return replace(setting, cpus=frozenset(filter(None, [cpu_in(text)])), on_gpu=on_gpu, hosts=hosts)


def cpu_in(attributes: str) -> Cpu | None:
    """The CPU that IREE's target names, or the `llvm` dialect's attributes. None if they name none."""
    name, listed = _CPU_NAME.search(attributes), _CPU_FEATURES.search(attributes)
    if not (name or listed or 'executable.target<"llvm-cpu"' in attributes):
        return None
    signs = {each: sign for sign, each in re.findall(r"([+-])(\w[\w.-]*)", listed[1] if listed else "")}
    widths = [8 * int(size) for size in re.findall(r"native_vector_size = (\d+)", attributes)]
    widths += map(int, _VECTOR_WIDTHS.findall(attributes))
    features = frozenset(each for each, sign in signs.items() if sign == "+")
    return Cpu(name[1] if name else "", features, max(1, min(widths)) if widths else None)
