"""Runs the files in cases/opt, of MLIR or LLVM IR. Each chunk is one case, with its expectations in comments:

CASE: [a file under bench/cases] on TARGET [flags]      With "on its chip", no target is given
COUNT n: regex    LACKS: regex    SAYS: regex in the report    UNCHANGED    CHANGED    REFUSED: regex in the error
VERIFIED          `verify` proves the result, which is LLVM IR
AT MOST n         instructions by the real compilers, where they are installed. It must change, unless it MAY STAY
"""

import re
import shutil
import subprocess
from functools import cache

import pytest
from support import BENCH, CASE_FILES, egvec, measurable

from egvec import api
from egvec.frontend.mlir.document import parse_document
from egvec.toolchain.backends import measure_all
from egvec.toolchain.functions import functions_in

CASES = {
    f"{path.name}-{number}": chunk
    for path in sorted((CASE_FILES / "opt").iterdir())
    for number, chunk in enumerate(re.split(r"(?m)^(?://|;) -----\n", path.read_text()))
}
WORDS = r"CASE: |COUNT \d+: |LACKS: |SAYS: |REFUSED: |UNCHANGED$|CHANGED$|VERIFIED$|AT MOST \d+$|MAY STAY$"


def directives(case, pattern):
    return re.findall(rf"(?m)^(?://|;) {pattern}", case)


def unknown_directives(case):
    """A comment that starts as a directive does: in capitals, up to a number, a colon or its end."""
    return directives(case, rf"(?!{WORDS})([A-Z][A-Z_ -]+(?: ?\d*:.*| \d+| *)$)")


def is_llvm(case):
    return "; CASE: " in case


@cache
def optimized(case):
    [(file, target, flags)] = directives(case, r"CASE: (\S*) ?on (its chip|\S+)(.*)")
    source = "; LLVM IR\n" * is_llvm(case) + re.sub(
        r"(?m)^(//|;).*\n", "", (BENCH / file).read_text() if file else case
    )
    options = [*(["--target", target] if target != "its chip" else []), *flags.split()]
    return source, target, egvec("opt", "-", *options, input=source)


@pytest.mark.parametrize("line", ["; LAKS: x", "// COUNT: x", "// AT MOST", "; UNCHANGED ", "// AT LEAST 3"])
def test_a_misspelled_directive_is_seen(line):
    assert unknown_directives(line) and not unknown_directives("// LLVM folds this: see below")


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_expectations(case):
    assert not unknown_directives(case)
    source, _, result = optimized(case)
    if refusals := directives(case, "REFUSED: (.*)"):
        assert result.exit_code == 2 and not result.stdout and re.search(refusals[0], result.stderr), result.stderr
        return
    assert result.exit_code == 0, result.stderr
    if not is_llvm(case):
        parse_document("output", result.stdout)
    elif result.stdout != source:
        verdict = api.verify(source, result.stdout)
        assert verdict.result == "proved" if directives(case, "VERIFIED") else verdict.result != "refuted", str(verdict)
    says = directives(case, "SAYS: (.*)")
    assert "WARNING" not in result.stderr
    assert "could not" not in result.stderr or any("could not" in text for text in says)
    for count, pattern in directives(case, r"COUNT (\d+): (.*)"):
        assert len(re.findall(pattern, result.stdout)) == int(count), result.stdout
    for pattern in directives(case, "LACKS: (.*)"):
        assert not re.search(pattern, result.stdout), result.stdout
    for text in says:
        assert text in result.stderr or re.search(text, result.stderr), result.stderr
    if directives(case, "UNCHANGED"):
        assert result.stdout == source, result.stderr
    elif directives(case, "CHANGED") or (directives(case, "AT MOST") and not directives(case, "MAY STAY")):
        assert "; proved;" in result.stderr, result.stderr


FENCED = {name: case for name, case in CASES.items() if name.startswith("fences") and "// UNCHANGED" not in case}


@pytest.mark.parametrize("case", FENCED.values(), ids=FENCED)
def test_fences_are_verified_and_survive_a_second_run(case, tmp_path):
    source, target, once = optimized(case)
    flags = re.findall(r"--fast-math=\S+", case)
    twice = egvec("opt", "-", "--target", target, *flags, *re.findall("--portable", case), input=once.stdout)
    first, second = (result.stdout.count("arithmetic.fence") for result in (once, twice))
    assert min(first, 1) <= second <= first
    for name, text in (("before", source), ("after", twice.stdout)):
        (tmp_path / name).write_text(text)
    assert egvec("verify", tmp_path / "before", tmp_path / "after", "--target", target, *flags).exit_code == 0


COUNTED = {name: case for name, case in CASES.items() if "// AT MOST" in case}


@pytest.mark.parametrize("case", COUNTED.values(), ids=COUNTED)
def test_real_counts(case):
    target = measurable(re.search(r"// CASE: .*?on (\S+)", case)[1])
    [(_, function)] = functions_in("output", optimized(case)[2].stdout)
    [measured] = measure_all([function], target)
    assert measured.instructions <= int(re.search(r"// AT MOST (\d+)", case)[1])


FOR_LLC = {name: case for name, case in CASES.items() if name.startswith("gains.ll") and 'cpu"="gfx' in case}


@pytest.mark.skipif(not shutil.which("llc-22"), reason="LLVM 22 is not installed")
@pytest.mark.parametrize("case", FOR_LLC.values(), ids=FOR_LLC)
def test_a_gain_holds_through_llc_alone(case):
    def length(text):
        assembly = subprocess.run(["llc-22", "-O3"], input=text, capture_output=True, text=True, check=True).stdout
        return len(re.findall(r"(?m)(^\s+|:: )v_", assembly))

    source, _, result = optimized(case)
    assert length(result.stdout) < length(source)
