"""Where a function of LLVM IR runs: its machine, and how floats are treated there."""

import re

from egvec.frontend.llvm.module import CHIP, Function, Module
from egvec.frontend.setting import Setting, flushed_by

_BACKENDS = {"amdgcn": "amdgpu", "amdgpu": "amdgpu", "nvptx": "nvptx"}  # By how the triple starts.
_FLOAT_MODES = r'"(?:denormal-fp-math(?:-f32)?|nvptx-f32ftz)"\s*=\s*"[^"]*"|\bdenormal_fpenv\([^()]*\)|\bstrictfp\b'


def backend_of(module: Module) -> str:
    """The triple itself, where it is of no GPU that egvec knows."""
    return next((name for start, name in _BACKENDS.items() if module.triple.startswith(start)), module.triple)


def chip_of(module: Module, function: Function | None = None) -> str:
    """The function's own, or else the one that the module names. Nothing, where that names none or several."""
    if named := re.match(r"amdgpu(\d+)\.(\w\w)-", module.triple):
        return f"gfx{named[1]}{named[2]}"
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
    return Setting(on_host, flushed, frozenset(map(int, waves)), backends, frozenset([chip] * is_gpu_chip))


def _with_callers(function: Function, module: Module) -> list[Function]:
    """A function runs in the mode of whichever calls it. If its address is taken, any may."""
    linked = [function, *module.callers(function)]
    return module.functions if any(_is_address_taken(each.name, module) for each in linked) else linked


def _is_address_taken(name: str, module: Module) -> bool:
    uses = (statement.source for each in module.users.get(name, ()) for statement in each.body)
    in_code = any(re.search(rf"@{re.escape(name)}(?![-\w.$(])", source) for source in uses)
    return in_code or name in module.named_by_globals
