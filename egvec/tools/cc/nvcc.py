"""nvcc. Its optimizer, `cicc`, writes PTX, which egvec edits before ptxas reads it."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import mkdtemp

from egvec.tools.cc.commands import is_verbose, with_response_files
from egvec.tools.cc.dependencies import write_dependencies
from egvec.tools.cc.steps import Step, Steps, output_of, replaced, value_of
from egvec.tools.cc.units import Optimize, assembled, key_of, nvdisasm_beside

_DEPENDENCIES = "-- Filter Dependencies --"  # A step that nvcc does itself.
_LINES = "-generate-line-info"
_DECLARATIONS = "--gen_device_file_name"  # cicc writes the device code as C there, which still says what is `const`.
_LINE_INFO = re.compile(r"(?m)^\t\.(loc|file)\s.*\n|^\t\.section\s+\.debug_str\s*\{[^{}]*\}\n")
_CONSTANT = re.compile(r"(?m)^[^={};]*\b__(?:device|constant)__ [^=*&{};]*\bconst [^=*&{};]*?(\w+)\[\d+\] = \{")


def run(command: Sequence[str], folder: Path, optimize: Optimize) -> Steps | None:
    """None if it compiles nothing that egvec can take."""
    asking = [command[0], "--dryrun", *_without_threads(command[1:])]
    answer = subprocess.run(asking, capture_output=True, env=os.environ | {"TMPDIR": str(folder)}, check=False)
    # The number of nvcc's process is in the names of its files, and one of those is in the object.
    lines = re.sub(r"tmpxft_\w{8}_", "tmpxft_00000000_", os.fsdecode(answer.stderr)).splitlines(keepends=True)
    listed = [line[3:].rstrip("\n") for line in lines if line.startswith("#$ ")]
    if answer.returncode or not any("cicc" in line for line in listed):
        return None
    settings = (re.fullmatch(r"(\w+)=(.*)", line) for line in listed)
    steps = Steps(folder, os.environ | {found[1]: found[2] for found in settings if found})
    plan = [_words(line, steps.environment) for line in listed if not re.match(r"\w+=|rm ", line)]
    if not any(map(_optimizes, plan)) or any(step[0].startswith("-- ") and step[0] != _DEPENDENCIES for step in plan):
        return None
    options = list(_options(command))
    shown = lines if is_verbose(options) else (line for line in lines if not line.startswith("#$ "))
    steps.printed = [answer.stdout, os.fsencode("".join(shown))]
    preprocessed: dict[str, list[Path]] = {}  # By source file.
    while plan:
        step, *plan = plan
        if step[0] == _DEPENDENCIES:
            write_dependencies(Path(step[1]), preprocessed, options, steps)
        elif _optimizes(step):
            plan = _with_egvec(step, plan, steps, optimize)
        else:
            steps.run(_without_folder(step, folder), plan)
        if "-E" in step:
            preprocessed.setdefault(step[step.index("-o") - 1], []).append(Path(output_of(step)))
    return steps


def _without_threads(words: Sequence[str]) -> list[str]:
    """With them, the steps of several sources would be interleaved."""
    pairs = zip(["", *words], words)
    return [
        word
        for before, word in pairs
        if before not in ("-t", "--threads") and not re.fullmatch(r"(-t|--threads)=?\d*", word)
    ]


def _without_folder(step: Step, folder: Path) -> Step:
    """The host's debug info would name the temporary folder, which differs from run to run."""
    return [*step, f"-fdebug-prefix-map={folder}=/tmp"] if {"-g", "-c"} <= set(step) else step


def _words(line: str, environment: Mapping[str, str]) -> Step:
    """nvcc gives each line to a shell."""
    line = re.sub(r"\s+> \S+_stdout 2>\S+_stderr\s*$", "", line)  # Under `--threads`, it collects what they print.
    if line.startswith("-- "):
        return line.split(" > ", 1)
    if not re.search("[$`]", line):
        return shlex.split(line)
    printed = subprocess.check_output(["/bin/sh", "-c", rf"printf '%s\0' {line}"], env=environment)
    return os.fsdecode(printed).split("\0")[:-1]


def _options(command: Sequence[str]) -> Iterator[str]:
    yield from shlex.split(os.environ.get("NVCC_PREPEND_FLAGS", ""))
    yield from with_response_files(command[1:])
    yield from shlex.split(os.environ.get("NVCC_APPEND_FLAGS", ""))


def _optimizes(step: Step) -> bool:
    """Under `-dlto` the linker compiles other code than this PTX, and `-G` is for a debugger."""
    is_final = not any(word in ("-g", "-lto", "-olto") or word.startswith("-gen-lto") for word in step)
    return (
        Path(step[0]).name == "cicc"
        and is_final
        and value_of(step, "-arch").startswith("compute_")
        and "--emit-optix-ir" not in step
    )


def _with_egvec(cicc: Step, later: Sequence[Step], steps: Steps, optimize: Optimize) -> list[Step]:
    """Runs the step, and gives those that follow. Each chip that is compiled from its PTX gets a copy of its own."""
    source, wants_lines = output_of(cicc), _LINES in cicc
    added = [] if wants_lines else [_LINES]
    if _DECLARATIONS not in cicc:  # It writes that file only together with the other two.
        for number, option in enumerate((_DECLARATIONS, "--gen_c_file_name", "--stub_file_name")):
            added += [option, str(steps.folder / f"by-product{number}")]
    step = steps.drafting([*cicc, *added], later)
    steps.run(step)
    path, declarations = Path(output_of(step)), Path(value_of(step, _DECLARATIONS))
    ptx = path.read_text(encoding="utf-8")
    constants = _CONSTANT.findall(declarations.read_text(encoding="latin-1")) if declarations.is_file() else ()
    readers = [each for each in later if Path(each[0]).name == "ptxas" and source in each]
    following = list(later)
    for number, ptxas in enumerate(readers or [_likely_reader(cicc)]):
        unit = _Unit(ptx, frozenset(constants), ptxas, source, steps, wants_lines)
        copy = unit.saved(optimize(unit) or ptx)
        if number:
            following[following.index(ptxas)] = replaced(ptxas, source, copy)
        else:
            path.write_bytes(copy.read_bytes())
    steps.credit(source)
    return following


def _likely_reader(cicc: Step) -> Step:
    """PTX that is only embedded or written out is counted for the oldest chip that can run it."""
    chip, linking = value_of(cicc, "-arch").replace("compute", "sm"), ["--compile-only"] if "--device-c" in cicc else []
    return ["ptxas", f"-arch={chip}", *linking, output_of(cicc), "-o", os.devnull]


class _Unit:
    name = "device code.ptx"

    def __init__(
        self, ptx: str, constants: frozenset[str], ptxas: Step, source: str, steps: Steps, wants_lines: bool
    ) -> None:
        self.ptx, self.constants, self.ptxas, self.source = ptx, constants, ptxas, source
        self.steps, self.wants_lines = steps, wants_lines
        self.chip, self.nvdisasm = value_of(ptxas, "-arch"), nvdisasm_beside(steps, ptxas)

    def key(self) -> str:
        """The names of inlined functions may differ from one run to the next."""
        code = self.ptx if self.wants_lines else re.sub(r"\.debug_str\s*\{[^{}]*\}", "", self.ptx)
        return key_of(self.steps, f"{code}{sorted(self.constants)}".encode(), [self.ptxas])

    def text(self) -> str:
        return self.ptx

    def saved(self, text: str) -> Path:
        """Without the source's lines, unless the user has asked for them."""
        path = Path(mkdtemp(dir=self.steps.folder), Path(self.source).name).with_suffix(".ptx")
        path.write_text(text if self.wants_lines else _LINE_INFO.sub("", text), encoding="utf-8")
        return path

    def compiled(self, text: str) -> bytes:
        return assembled(self.steps, self.ptxas, self.source, self.saved(text))
