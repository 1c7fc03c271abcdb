"""Tasks that misbehave, in a module that a worker can import."""

import os
import signal
import time

from egvec.driver.problem import Problem

_solve = Problem.solve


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


class Doomed(Problem):
    """Meets its fate on an island with a product, and solves any other."""

    def solve(self):
        return globals()[self.fate]() if "arith.muli" in self.text else _solve(self)


class Hangs(Doomed):
    fate = "hang"


class Freezes(Doomed):
    fate = "freeze"


class Dies(Doomed):
    fate = "die"


class EatsMemory(Doomed):
    fate = "eat_memory"


class Fails(Doomed):
    fate = "fail"
