"""The cache, the limits on workers, and the cluster. However a run goes, its output is the same."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from dataclasses import fields, replace
from functools import partial
from pathlib import Path

import psutil
import pytest
import tasks
from support import BENCH, IN_THIS_PROCESS, egvec

from egvec import api
from egvec.driver import choose, pipeline
from egvec.driver.problem import Problem
from egvec.driver.workers import cache
from egvec.search.rewrite.load import shipped_rules

UNPACK = BENCH / "founding" / "u4_unpack_nonsplat_shift.mlir"
DOT = BENCH / "lowerings" / "dot_s8x16.mlir"
SEVERAL = [UNPACK, DOT, *(BENCH / "lowerings" / f"{name}.mlir" for name in ("u4_to_i32", "warp_two_f16_sums"))]
COMMAND = [sys.executable, "-m", "egvec", "opt", "-t", "gfx1100"]


def opt(*arguments, **options):
    result = egvec("opt", "-t", "gfx1100", *arguments, **options)
    assert result.exit_code == 0, result.stderr
    return result.stdout, result.stderr


@pytest.fixture(scope="module")
def expected():
    return opt(*SEVERAL, *IN_THIS_PROCESS)


@pytest.fixture
def searches(monkeypatch):
    """The islands that this process has searched."""
    seen, real = [], choose.choose
    monkeypatch.setattr(choose, "choose", lambda problem: seen.append(problem) or real(problem))
    return seen


def entries(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def test_any_number_of_workers_and_any_state_of_the_cache(expected, tmp_path, searches):
    assert opt(*SEVERAL, "--jobs", 1, "--no-cache") == expected
    assert opt(*SEVERAL, "--jobs", 3, "--cache", tmp_path) == expected
    assert opt(*SEVERAL, "--jobs", 0, "--cache", tmp_path) == expected
    assert not searches and len(entries(tmp_path)) == len(SEVERAL)


def test_islands_that_differ_in_names_are_solved_once(searches):
    text = DOT.read_text()
    other = text.replace("@dot_s8x16", "@other").replace("%", "%my_").replace("xi32>\n", 'xi32> loc("a":1:2)\n')
    output, _ = opt("-", *IN_THIS_PROCESS, input=text + other)
    assert len(searches) == 1 and output.count("dot4") == 8


def test_a_dump_that_repeats_another_is_reported_at_its_own_lines():
    dump = "// -----// IR Dump After Pass //----- //\n" + DOT.read_text()
    first, second = (result := api.optimize(dump * 2, "gfx1100", dump="all")).functions
    lines = dump.count("\n")
    assert (second.line, second.islands[0].line) == (first.line + lines, first.islands[0].line + lines)
    assert result.mlir == api.optimize(dump, "gfx1100").mlir * 2


def test_the_key_covers_all_that_a_result_depends_on(monkeypatch, tmp_path):
    target = api.load_target("gfx1100")
    problem = Problem((), target, 32)
    special = {"target": target.without_intrinsics(), "rules": shipped_rules()[:1]}
    others = [replace(problem, **{each.name: special.get(each.name, "other")}) for each in fields(Problem)]
    others += [replace(problem, target=api.load_target(target, settings={key: 2})) for key in ("perm", "max_lanes")]
    assert len({each.key for each in [problem, *others]}) == 1 + len(others)
    assert replace(problem, target=api.load_target("rdna3", settings={"registers": 9})).key == problem.key

    store = cache.Cache(tmp_path)
    store.put("key", "value")
    assert store.get("key") == "value"
    monkeypatch.setattr(cache, "build", lambda: "another release")
    assert store.get("key") is None


@pytest.mark.parametrize("changed", ["search/island.py", "verify/refinement/solver.py", "prelude.egg"])
def test_the_build_covers_all_code_and_rules(changed, monkeypatch):
    before, read = cache.build(), Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: b"" if path.match(changed) else read(path))
    assert cache.build.__wrapped__() != before


DAMAGE = {
    "emptied": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "not text": lambda data: b"\xff\xfe" + data,
    "a wrong constant": lambda data: data.replace(b"arith.constant 0", b"arith.constant 1").replace(b"true", b"false"),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_entry_is_made_again(damage, tmp_path, searches):
    first = opt(DOT, "--jobs", 0, "--cache", tmp_path)
    [entry] = entries(tmp_path)
    entry.write_bytes(damage(good := entry.read_bytes()))
    assert opt(DOT, "--jobs", 0, "--cache", tmp_path) == first
    assert len(searches) == 2 and entry.read_bytes() == good


def test_an_entry_under_another_name_is_not_believed(tmp_path):
    first = opt(DOT, UNPACK, "--cache", tmp_path)
    one, other = entries(tmp_path)
    other.write_bytes(one.read_bytes())
    assert opt(DOT, UNPACK, "--cache", tmp_path) == first


def test_a_cache_that_cannot_be_written_is_only_slower(tmp_path):
    (tmp_path / "file").touch()
    output, report = opt(DOT, "--cache", tmp_path / "file")
    assert "dot4" in output and "the cache was not updated" in report


def test_runs_at_once_and_one_that_is_killed_share_a_cache(expected, tmp_path):
    command = [*COMMAND, *SEVERAL, "--jobs", "1", "--cache", tmp_path]
    victim, *others = (subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3))
    workers = wait_until(psutil.Process(victim.pid).children)
    wait_until(lambda: entries(tmp_path))
    victim.kill()
    victim.communicate()
    assert [run.communicate()[0] for run in others] == [expected[0]] * 2
    wait_until(lambda: all(map(has_ended, workers)))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("fate", "limits", "says"),
    [
        (tasks.hang, ["--timeout", 4], "kept the ops at line 3: its worker passed the timeout of 4 s"),
        (tasks.freeze, ["--timeout", 4], "its worker passed the timeout"),
        (tasks.die, [], "its worker died, by signal 11"),
        (tasks.eat_memory, ["--memory", 500], "its worker passed the memory cap of 500 MiB"),
        (tasks.fail, [], "the search failed at line 3, with KeyError('oops')"),
    ],
)
def test_a_worker_that_goes_wrong_costs_one_island(fate, limits, says, monkeypatch, tmp_path):
    monkeypatch.setattr(pipeline, "solve", partial(tasks.doomed, fate))
    zip_ = BENCH / "founding" / "shuffle_is_interleave.mlir"
    output, report = opt(DOT, zip_, "--jobs", 1, "--cache", tmp_path / "cache", "--report", tmp_path / "r", *limits)
    assert output.startswith(DOT.read_text()) and "vector.interleave" in output
    assert says in report and len(entries(tmp_path / "cache")) == 1
    verdicts = [file["functions"][0]["verdict"] for file in json.loads((tmp_path / "r").read_text())["files"]]
    assert verdicts == ["unfinished", "proved"]


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_process_and_no_file(interrupt, tmp_path):
    run = subprocess.Popen(
        [*COMMAND, BENCH / "lowerings", "-o", tmp_path / "out", "--report", tmp_path / "r", "--no-cache"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    workers = wait_until(psutil.Process(run.pid).children)
    run.send_signal(interrupt)
    assert (run.communicate()[1], run.returncode) == ("Interrupted.\n", 130)
    assert all(map(has_ended, workers)) and not entries(tmp_path)


SWALLOWING = {
    "a destructor": "type('Dying', (), {'__del__': kill})()",
    "ctypes": "ctypes.CFUNCTYPE(None, type('Odd', (), {'from_param': kill}))(id(kill))(1)",
}


@pytest.mark.parametrize("call", SWALLOWING.values(), ids=SWALLOWING)
def test_a_signal_is_not_lost_where_it_lands(call, tmp_path):
    script = f"""
import ctypes, signal, time
from egvec import cli
from egvec.driver import pipeline
def kill(*_): signal.raise_signal(signal.SIGTERM)
def run(*_): {call}; [time.sleep(0.01) for _ in range(60_000)]
pipeline.Read.run = run
cli.main()"""
    arguments = ["opt", BENCH / "lowerings" / "dot_s8x16.mlir", "-t", "gfx1100", "-o", tmp_path / "out"]
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, timeout=120)
    assert (done.stderr, done.returncode) == ("Interrupted.\n", 130) and not entries(tmp_path)


def test_a_cluster_that_loses_a_worker(expected):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        nannies = list(cluster.workers.values())

        def kill_a_busy_worker():
            def busy():
                return [nanny.pid for nanny in nannies if nanny.pid and psutil.Process(nanny.pid).children()]

            os.kill(killed.setdefault("pid", wait_until(busy)[0]), signal.SIGKILL)

        killed = {}
        (killer := threading.Thread(target=kill_a_busy_worker)).start()
        assert opt(*SEVERAL, "--scheduler", cluster.scheduler_address, "--no-cache") == expected
        killer.join()
        assert killed["pid"] not in [nanny.pid for nanny in nannies]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--timeout", "0"], "must be above 0"),
        (["--timeout", "nan"], "'nan' is not a number"),
        (["--jobs", "-1"], "not in the range"),
        (["--scheduler", "pigeon://127.0.0.1:1"], "cannot reach a Dask scheduler"),
    ],
)
def test_bad_resources(arguments, message):
    result = egvec("opt", DOT, "-t", "generic", *arguments)
    assert result.exit_code == 2 and message in result.stderr
