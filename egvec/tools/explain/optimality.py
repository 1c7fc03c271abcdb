"""Whether the e-graph holds a form that extraction missed."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from egvec.driver.choose import counts_of, is_clear_gain, refines, text_of
from egvec.ir.ops import definition
from egvec.ir.terms import Term, walk
from egvec.search.egraph.egraph import template_of
from egvec.search.egraph.exact import cost_of, exact
from egvec.search.egraph.extract import Extraction, extractions
from egvec.search.egraph.graph import Graph, Node
from egvec.search.egraph.order import reachable
from egvec.search.egraph.priced import priced
from egvec.search.promising import Roots
from egvec.target.legalize import legalize
from egvec.target.model import Target
from egvec.target.nodes import node_cost
from egvec.tools.explain.records import Missed, Optimality, figures
from egvec.tools.explain.replay import RepeatedSearch


class PricedGraph(NamedTuple):
    """The e-graph as the search leaves it, with every form that `opt` weighed."""

    graph: Graph
    roots: list[int]
    forms: dict[Roots, list[tuple[int, Node]]]  # The nodes of each, with their classes.


def priced_graph(replay: RepeatedSearch) -> PricedGraph:
    found, egraph, target = replay.found, replay.found.egraph, replay.problem.target
    weighed = [provenance.roots for provenance in found.forms.values()]
    forms = [*weighed, *(answer.roots for answer in found.answers)]
    terms = walk(root for form in forms for root in form)
    classes = dict(zip(terms, egraph.add(terms, "", dormant=True)))
    # egglog has gone on to other work, so the classes of the forms and those of the results are merged here.
    leaders = list(range(len(egraph.nodes)))
    for form in forms:
        for root, term in zip(found.roots, form):
            old, new = leaders[classes[term]], leaders[egraph.find(root)]
            leaders = [new if leader == old else leader for leader in leaders]
    graph = Graph()
    graph.classes = [[] for _ in leaders]
    for leader, own in zip(leaders, priced(egraph, lambda term: node_cost(term, target)).classes):
        graph.classes[leader] += [node._replace(children=tuple(leaders[c] for c in node.children)) for node in own]
    classes = {term: leaders[eclass] for term, eclass in classes.items()}
    places = {term: _place(term, classes, graph, target) for term in terms}
    graph = graph.discounted(replay.query.frequencies)
    nodes = {term: (classes[term], graph.classes[classes[term]][places[term]]) for term in terms}
    roots = [leaders[egraph.find(root)] for root in found.roots]
    return PricedGraph(
        graph, roots, {form: list(dict.fromkeys(nodes[term] for term in walk(form))) for form in weighed}
    )


def _place(term: Term, classes: Mapping[Term, int], graph: Graph, target: Target) -> int:
    """Which node of its class the term is. A concat of more than two is added as a new one."""
    template = template_of(term.kind, term.data, tuple(arg.bits for arg in term.args), term.bits)
    children = tuple(classes[arg] for arg in term.args)
    commutes = term.kind == "lanewise" and definition(term.data).commutative
    nodes = graph.classes[classes[term]]
    for number, node in enumerate(nodes):
        if node.template is template and (node.children == children or (commutes and node.children == children[::-1])):
            return number
    nodes.append(Node(template, children, node_cost(template, target) if children else 0))
    return len(nodes) - 1


def optimality(replay: RepeatedSearch, whole: PricedGraph | None = None) -> Optimality:
    graph, roots, forms = whole or priced_graph(replay)
    costs = {form: cost_of(node for _, node in nodes) for form, nodes in forms.items()}

    def note(found: Iterable[Extraction]) -> None:
        """Other nodes may spell the same form, as moves compose. Its price is the least that is known."""
        for extraction in found:
            form, cost = tuple(extraction.terms), cost_of(extraction.chosen.values())
            costs[form] = min(cost, costs.get(form, cost))

    note(extractions(graph, roots))
    bound, cheaper, solved = exact(graph, roots, min(costs.values()))
    note([cheaper] if cheaper else [])
    best = min(costs, key=costs.__getitem__)
    found = Optimality(
        verdict="exact" if bound >= costs[best] else "bounded" if solved else "too large",
        nodes=sum(map(len, reachable(graph, roots).values())),
        bound=bound,
        least=costs[best],
        extracted=min(costs[form] for form in forms),
        result=costs[replay.result.roots],
        words_fixed=bool(replay.found.answers),
        assumptions_aside=replay.assumptions_aside,
    )
    if found.least < found.result:
        judged = _judged(best, replay)
        found.missed, found.passed_over = (judged, "") if isinstance(judged, Missed) else (None, judged)
    return found


def _judged(form: Sequence[Term], replay: RepeatedSearch) -> Missed | str:
    """The form, if `opt` would have taken it in place of the result. If not, why."""
    problem, result = replay.problem, replay.solution.best or replay.solution.input
    if not (new := replay.written(legalize(form, problem.target))) or not (text := text_of(new, problem)):
        return f"cannot be written in the {problem.dialect} dialect with the ops and types at hand"
    cost = new.as_choice(problem).cost
    if new.rank.illegal > result.rank[0]:
        return "is not legal on this target"
    if new.rank[:2] >= result.rank[:2]:
        return f"is no cheaper when priced whole ({figures(cost)})"
    if result.measured is not None:
        (count,) = counts_of([new], problem)
        if count.failure:
            return "does not compile"
        if new.as_choice(problem, count).score(problem.target) >= result.score(problem.target):
            return f"is no better when measured ({figures(count.total)})"
    elif not is_clear_gain(replay.own, new, problem):
        return f"is within the margin of the input when priced whole ({figures(cost)})"
    proved = refines(replay.program, new.draft.program, problem.threads).result == "proved"
    return Missed(text, cost) if proved else "could not be proved"
