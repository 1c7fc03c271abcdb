"""Judges one rule. Only z3 proves a rule, and only the evaluator refutes one."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any, Literal

from egvec.search.rewrite.instance import DoesNotFire
from egvec.search.rewrite.syntax import Call, Expression, Rule, nodes, variables
from egvec.verify.rules.arithmetic import Arithmetic, is_arithmetic
from egvec.verify.rules.movement import Movement
from egvec.verify.rules.queries import Queries
from egvec.verify.rules.replay import RuleApplication, RuleCase, RuleCounterexample
from egvec.verify.rules.sampling import random_matches

_DRAWS = 20_000
_REPLAYS = 400
_ANY = "any value"  # No variable of a rule has a space in its name.


@dataclass(frozen=True)
class RuleVerdict:
    rule: Rule
    result: Literal["proved", "refuted", "unknown", "vacuous"]
    scope: str = ""  # What a proof covers.
    reason: str = ""  # Why there is neither a proof nor a counterexample.
    counterexample: RuleCounterexample | None = None
    queries: tuple[tuple[str, str], ...] = ()  # SMT-LIB scripts, each with z3's answer.


def prove_rule(rule: Rule) -> RuleVerdict:
    queries = Queries()
    verdict = _judge(rule, queries)
    if verdict.result == "unknown" and (general := _generalized(rule)):
        wider = _judge(general, queries)
        if wider.result == "proved" and next(firing(rule, random_matches(rule, _DRAWS)), None):
            verdict = replace(wider, rule=rule)
    return replace(verdict, queries=tuple(queries.asked))


def _generalized(rule: Rule) -> Rule | None:
    """A more general rule, with a variable in place of a gather that only says where the rule is worth trying."""
    gathers = [node for node in nodes(rule.left) if node.head == "gather" and node != rule.left]
    if not gathers:
        return None

    def without(x: Expression) -> Any:
        if x == gathers[-1]:
            return _ANY
        return Call(x.head, tuple(map(without, x.args))) if isinstance(x, Call) else x

    left, right, guards = without(rule.left), without(rule.right), tuple(map(without, rule.guards))
    if set(variables(gathers[-1])) & set(variables(left, right, *guards)):
        return None
    return replace(rule, left=left, right=right, guards=guards)


def _judge(rule: Rule, queries: Queries) -> RuleVerdict:
    prover = Arithmetic(rule, queries) if is_arithmetic(rule) else Movement(rule, queries)
    attempt = prover.prove()
    if attempt.scope:
        # A proof from guards that contradict each other says nothing.
        if witness := next(firing(rule, _candidates(rule, prover)), None):
            if found := witness.counterexample():  # Then something that the proof trusts is wrong.
                return RuleVerdict(rule, "refuted", counterexample=found)
            return RuleVerdict(rule, "proved", attempt.scope)
        if prover.never_fires:
            return RuleVerdict(rule, "vacuous", reason="nothing satisfies its guards with both sides well typed")
        return RuleVerdict(rule, "unknown", reason="no match was found that satisfies its guards")
    suspected = firing(rule, [attempt.suspect] if attempt.suspect else [])
    for replay in chain(suspected, _smallest_first(rule)):
        if found := replay.counterexample():
            return RuleVerdict(rule, "refuted", counterexample=found)
    return RuleVerdict(rule, "unknown", reason=attempt.reason)


def firing(rule: Rule, matches: Iterable[RuleCase]) -> Iterator[RuleApplication]:
    for match in matches:
        with suppress(DoesNotFire):
            yield RuleApplication(rule, match)


def _candidates(rule: Rule, prover: Arithmetic | Movement) -> Iterator[RuleCase]:
    yield from prover.matches()
    if not prover.never_fires:
        yield from random_matches(rule, _DRAWS)


def _smallest_first(rule: Rule) -> Iterator[RuleApplication]:
    """Random applications of the rule, sorted in batches so that an easy counterexample does not wait for all."""
    replays = islice(firing(rule, random_matches(rule, _DRAWS)), _REPLAYS)
    while batch := list(islice(replays, _REPLAYS // 10)):
        yield from sorted(batch, key=lambda replay: replay.size)
