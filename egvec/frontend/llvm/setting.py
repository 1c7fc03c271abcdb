"""Where a function of LLVM IR runs: its machine, and how floats are treated there."""

import re
from dataclasses import replace

from egvec.frontend.llvm.module import CHIP, Function, Module, bracketed
from egvec.frontend.setting import Setting, flushed_by
from egvec.target.cpus import Cpu, backend_of_triple, model_name

_BACKENDS = {"amdgcn": "amdgpu", "amdgpu": "amdgpu", "nvptx": "nvptx"}  # By how the triple starts.
_FLOAT_MODES = r'"(?:denormal-fp-math(?:-f32)?|nvptx-f32ftz)"\s*=\s*"[^"]*"|\bdenormal_fpenv\([^()]*\)|\bstrictfp\b'


def backend_of(module: Module) -> str:
    """The triple itself, where it is of no machine that egvec knows."""
    gpus = (name for start, name in _BACKENDS.items() if module.triple.startswith(start))
    return next(gpus, None) or backend_of_triple(module.triple) or module.triple


def chip_of(module: Module, function: Function | None = None) -> str:
    """The function's own, or else the one that the module names. Nothing, where that names none or several."""
    if named := re.match(r"amdgpu(\d+)\.(\w\w)-", module.triple):
        return f"gfx{named[1]}{named[2]}"
    if backend_of_triple(module.triple):
        functions = [function] if function else module.functions
        names = [model_name(backend_of(module), cpu) for each in functions if (cpu := cpu_of(each, module))]
        return next(filter(None, names), "")
    own = CHIP.findall(module.with_attributes(function.head)) if function else []
    return own[0] if own else min(module.chips) if len(module.chips) == 1 else ""


def setting_of(function: Function, module: Module) -> Setting:
    heads = (module.with_attributes(each.head) for each in _with_callers(function, module))
    flushed = flushed_by(" ".join(mode for head in heads for mode in re.findall(_FLOAT_MODES, head)))
    waves = re.findall(r"\+wavefrontsize(32|64)", module.with_attributes(function.head))
    backend, chip = backend_of(module), chip_of(module, function)
    is_gpu_chip = chip.startswith(("gfx", "sm_"))
    on_host = not re.match("amdg|nvptx|spir|$", module.triple) or not (is_gpu_chip or chip in ("", "generic"))
    backends = frozenset({backend} & set(_BACKENDS.values()))
    setting = Setting(on_host, flushed, frozenset(map(int, waves)), backends, frozenset([chip] * is_gpu_chip))
    return replace(setting, cpus=frozenset(filter(None, [cpu_of(function, module)])))


def attributes_of(function: Function, module: Module) -> str:
    """What follows its parameters, with the groups written out."""
    return module.with_attributes(function.head[_after_parameters(function) :])


def _after_parameters(function: Function) -> int:
    start = function.head.index("(", function.head.index(f"@{function.name}") + len(function.name) + 1)
    return start + len(bracketed(function.head, start)) + 2


def cpu_of(function: Function, module: Module) -> Cpu | None:
    """None if it names none."""
    stated = dict(re.findall(r'"([\w-]+)"\s*=\s*"([^"]*)"', attributes_of(function, module)))
    if not backend_of_triple(module.triple) or not stated.keys() & {"target-cpu", "target-features"}:
        return None
    signs = {each[1:]: each[0] for each in stated.get("target-features", "").split(",") if each}
    widest = stated.get("prefer-vector-width", "")
    features = frozenset(name for name, sign in signs.items() if sign == "+")
    return Cpu(stated.get("target-cpu", ""), features, int(widest) if widest.isdigit() else None)


def with_attributes(function: Function, module: Module, added: dict[str, str]) -> Function:
    """Those of a group would override them, so the group is written out."""
    head = function.head
    start = _after_parameters(function)
    start += len(re.findall(r"^(?:\s*(?:\w*unnamed_addr|addrspace\(\d+\)))*", head[start:])[0])
    rest = re.sub(rf'"(?:{"|".join(added)})"\s*=\s*"[^"]*"\s?', "", module.with_attributes(head[start:]))
    rest = re.sub(r"\balignstack=(\d+)", r"alignstack(\1)", rest)
    own = "".join(f' "{key}"="{value}"' for key, value in added.items())
    return replace(function, head=head[:start] + own + rest)


def _with_callers(function: Function, module: Module) -> list[Function]:
    """A function runs in the mode of whichever calls it. If its address is taken, any may."""
    linked = [function, *module.callers(function)]
    return module.functions if any(_is_address_taken(each.name, module) for each in linked) else linked


def _is_address_taken(name: str, module: Module) -> bool:
    uses = (statement.source for each in module.users.get(name, ()) for statement in each.body)
    in_code = any(re.search(rf"@{re.escape(name)}(?![-\w.$(])", source) for source in uses)
    return in_code or name in module.named_by_globals
