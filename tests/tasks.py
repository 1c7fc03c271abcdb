"""Tasks that misbehave, in a module that a worker can import."""

import os
import signal
import time

from egvec.driver.solve import solve


def hang():
    time.sleep(600)


def freeze():
    os.kill(os.getpid(), signal.SIGSTOP)


def die():
    os.kill(os.getpid(), signal.SIGSEGV)


def eat_memory():
    hoard = []
    for _ in range(100):
        hoard.append(b"x" * (16 << 20))
        time.sleep(0.01)


def fail():
    raise KeyError("oops")


def doomed(fate, problem):
    """Meets its fate on an island with a product, and solves any other."""
    return fate() if any(step.name == "arith.muli" for step in problem.program().steps) else solve(problem)
