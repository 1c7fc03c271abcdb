"""The search for one island, below the command line."""

from support import BENCH, programs_in

from egvec.cost.load import load_target
from egvec.egraph.extract import extractions
from egvec.egraph.graph import Graph
from egvec.synth.offer import offer_words


def test_chosen_nodes_name_their_tactics():
    [program] = programs_in((BENCH / "lowerings/u8_to_f16.mlir").read_text())
    graph = Graph()
    best = extractions(graph, offer_words(graph, program.outputs, (), load_target("sm_80"))[0])[0]
    assert {node.origin for node in best.chosen.values() if node.cost} == {"floats", "route.permute"}
    assert sum(node.cost for node in best.chosen.values()) == best.cost
