"""Gives the dump of one op what it needs to parse: its parent, and the symbols that it names. No line moves."""

import re

_SYMBOL = r'@(?:[\w$.-]+|"[^"]*")'
_PARENTS = {"hal.executable.variant": "hal.executable private @outside", "vm": "vm.module @outside"}
_GLOBAL = re.compile(
    rf"(?m)\b(util\.global\.(?:load|store)|memref\.get_global) (immutable )?(?:%\S+ )?({_SYMBOL}) : (.*)$"
)
_DEFINITION = re.compile(rf'(?m)^\s*\w+\.(?:func|global|global\.(?:ref|[if]\d+)|rodata) (?:"?\w+"? )*({_SYMBOL})')
_CALL = re.compile(rf"(?m)\b(util\.|func\.|)call ({_SYMBOL})\(.*?\).*? : (\(.*)$")


def with_surroundings(text: str) -> str:
    # IREE prints this op's message with its quotes unescaped.
    text = re.sub(r'(vm\.cond_fail [^"\n]*")(.*)"', lambda found: found[1] + found[2].replace('"', "'") + '"', text)
    defined = set(_DEFINITION.findall(text))
    declarations = {}
    fixed = {name for _, immutable, name, _ in _GLOBAL.findall(text) if immutable}
    for op, _, name, type in _GLOBAL.findall(text):
        head = (
            'memref.global "private"'
            if op.startswith("memref")
            else f"util.global private{' mutable' * (name not in fixed)}"
        )
        declarations[name] = f"{head} {name} : {type}"
    for dialect, name, signature in _CALL.findall(text):
        declarations[name] = f"{dialect or 'func.'}func private {name}{signature}"
    for kind, name, type in re.findall(
        rf"vm\.global\.(?:load|store)\.(\w+) (?:immutable |%\S+ )?({_SYMBOL}) : (\S+)", text
    ):
        declarations[name] = f"vm.global.{kind} private {'mutable ' * (f'immutable {name}' not in text)}{name} : {type}"
    for name in re.findall(rf"vm\.const\.ref\.rodata ({_SYMBOL})", text):
        declarations[name] = f'vm.rodata private {name} ""'
    missing = "".join(f"{line}\n" for name, line in declarations.items() if name not in defined)
    if top := re.search(r"(?m)^(hal\.executable\.variant|vm(?=\.(?!module)))", text):
        return f"{text[: top.start()]}{_PARENTS[top[1]]} {{ {text[top.start() :]}\n{missing}}}\n"
    return f"{text}\n{missing}"
