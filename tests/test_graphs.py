"""Graphs, the pointer over their edges, and the example that uses both."""

import csv
import functools
import itertools
import json
import runpy
import shutil
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest

import jaxseq
from jaxseq import decoding, runs
from jaxseq.cli import main
from jaxseq.networks import GraphPointer
from jaxseq.problems import bucket_graphs, graph_from_networkx

EXAMPLES = Path(__file__).parents[1] / "examples"
EXAMPLE = runpy.run_path(str(EXAMPLES / "independent_set.py"))
PROBLEM, KEY = EXAMPLE["IndependentSet"](12, 3), jax.random.key(0)


@functools.cache
def untrained():
    policy = GraphPointer(8, 1, reencode=True)
    params = decoding.init_params(policy, KEY, PROBLEM, PROBLEM.generate(KEY))
    return jaxseq.Model(policy, params, PROBLEM)


def with_features(graph):
    rng = np.random.default_rng(0)
    nx.set_node_attributes(graph, {node: rng.normal() for node in graph}, "prize")
    nx.set_edge_attributes(graph, {edge: rng.normal() for edge in graph.edges}, "length")
    return graph_from_networkx(graph, ["prize"], ["length"])


def is_maximal_independent_set(graph, nodes):
    independent = len(set(nodes)) == len(nodes) and not graph.subgraph(nodes).edges
    return independent and nx.is_dominating_set(graph, nodes)


@pytest.mark.parametrize("directed", [False, True])
def test_a_masked_and_padded_graph_is_the_subgraph_that_networkx_has(directed):
    whole, kept = nx.gnm_random_graph(9, 20, seed=1, directed=directed), [0, 2, 3, 5, 7, 8]
    graph = with_features(whole).padded(9, 50)._replace(mask=np.isin(range(9), kept))
    part = nx.DiGraph(whole.subgraph(kept))
    assert graph.degrees().tolist() == [part.in_degree(x) if x in kept else 0 for x in range(9)]
    assert np.flatnonzero(graph.neighbours(8)).tolist() == sorted(part.successors(8))
    lengths = [part.in_degree(x, "length") for x in kept]
    assert np.array(graph.received(graph.edge_features))[kept, 0] == pytest.approx(lengths, 1e-5)


def test_a_missing_attribute_is_named():
    with pytest.raises(jaxseq.InputError, match=r"edge \(0, 1\): 'length' must be a number"):
        graph_from_networkx(nx.path_graph(3), edge_features=["length"])


def test_many_sizes_get_few_shapes_and_little_padding():
    sizes = np.random.default_rng(0).permutation(np.arange(10, 160, 3))
    padded = bucket_graphs([graph_from_networkx(nx.cycle_graph(n)) for n in sizes.tolist()])
    assert len({(graph.mask.shape, graph.edges.shape) for graph in padded}) == 4
    assert [graph.mask.sum() for graph in padded] == sizes.tolist()
    assert all(len(graph.mask) <= 2 * graph.mask.sum() for graph in padded)


def scorer(reencode):
    def scores(policy, graph):
        memory, carry = policy.encode(graph, graph.mask)
        view = graph if reencode else 2 * graph.nodes
        last = jnp.argmax(jnp.where(graph.mask, graph.nodes[:, 0], -jnp.inf))
        return policy.step(memory, carry, last, view, graph.mask)[0]

    policy = GraphPointer(8, 2, reencode)
    return (jax.jit(functools.partial(x, method=scores)) for x in (policy.init, policy.apply))


@pytest.mark.parametrize("reencode", [False, True])
def test_padding_and_order_change_no_score_but_an_edge_does(reencode):
    (init, scores), rng = scorer(reencode), np.random.default_rng(1)
    graph = with_features(nx.gnm_random_graph(7, 10, seed=2))
    wanted = np.array(scores(weights := init(KEY, graph), graph))
    padded, nodes, edges = graph.padded(11, 30), rng.permutation(11), rng.permutation(30)
    place = np.argsort(nodes)
    mixed = padded._replace(
        nodes=np.where(padded.mask[:, None], padded.nodes, np.nan)[nodes],
        edges=np.where(padded.edges < 0, -1, place[padded.edges])[edges],
        edge_features=np.where(padded.edges[:, :1] < 0, 99, padded.edge_features)[edges],
        mask=padded.mask[nodes],
    )
    assert np.array(scores(weights, mixed))[place[:7]] == pytest.approx(wanted, abs=1e-5)
    for change in ({"edges": graph.edges[::-1]}, {"edge_features": -graph.edge_features}):
        assert np.abs(scores(weights, graph._replace(**change)) - wanted).max() > 1e-3


def test_work_and_memory_grow_with_the_edges():
    init, scores = scorer(True)
    small = with_features(nx.cycle_graph(4))
    weights = jax.eval_shape(init, KEY, small)
    few, many = (scores.lower(weights, small.padded(n, 8 * n)).cost_analysis() for n in (500, 5000))
    assert all(9 < many[cost] / few[cost] < 10.1 for cost in ("flops", "bytes accessed"))


def test_a_view_of_the_wrong_kind_is_refused():
    graph = graph_from_networkx(nx.path_graph(3))
    with pytest.raises(jaxseq.InputError, match="reencode"):
        decoding.init_params(GraphPointer(4), KEY, PROBLEM, graph)


def test_generated_graphs_are_simple_and_every_pair_is_as_likely():
    edges = np.array(jax.jit(jax.vmap(PROBLEM.generate))(jax.random.split(KEY, 2000)).edges)
    counts = np.zeros((2000, 13, 13), int)
    np.add.at(counts, (np.arange(2000)[:, None], edges[..., 0], edges[..., 1]), 1)
    counts = counts[:, :12, :12]
    assert counts.max() == 1
    assert np.array_equal(counts, counts.transpose(0, 2, 1))
    assert counts.mean(axis=0) == pytest.approx((1 - (65 / 66) ** 18) * (1 - np.eye(12)), abs=0.04)


def test_mixed_sizes_are_evaluated_together_and_the_rule_takes_least_remaining_degree():
    def by_least_degree(graph):
        if not graph:
            return 0
        node = min(sorted(graph), key=graph.degree)
        return 1 + by_least_degree(graph.subgraph(set(graph) - {node, *graph[node]}).copy())

    graphs = [nx.gnm_random_graph(n, 3 * n, seed=n) for n in range(20, 32)]
    result = jaxseq.evaluate(untrained(), [*map(graph_from_networkx, graphs)], baselines=["degree"])
    assert all(map(is_maximal_independent_set, graphs, (x.tolist() for x in result.solutions)))
    assert result.scores.tolist() == list(map(len, result.solutions))
    assert [row["degree"] for row in result.rows] == list(map(by_least_degree, graphs))


def test_a_folder_of_many_sizes_trains_in_few_buckets(tmp_path):
    for size in range(5, 45):
        nx.write_edgelist(nx.path_graph(size), tmp_path / f"{size}.txt")
    config = EXAMPLE["get_config"]()
    config.data = str(tmp_path)
    batches, validation = runs.training_data(config, PROBLEM)
    assert len(batches.sources) == 4
    assert np.array_equal(validation.mask.sum(1) - 1, (validation.edges[..., 0] >= 0).sum(1) / 2)


def test_an_answer_has_the_files_own_numbers_and_no_node_with_a_loop(tmp_path):
    (tmp_path / "graph.txt").write_text("30 7\n7 500\n7 12\n12 12\n41\n")
    found = jaxseq.solve(tmp_path / "graph.txt", model=untrained(), search="beam", beam=4)
    assert (sorted(found.solution_names), found.objective) == (["30", "41", "500"], 3)


@pytest.mark.slow
def test_the_example_learns_to_lead_its_rule_and_solves_a_file(tmp_path, monkeypatch, capsys):
    def run(command):
        assert main(command.split()) == 0
        return capsys.readouterr().out

    for name in ("independent_set.py", "clashes.csv"):
        shutil.copy(EXAMPLES / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert len(Path("independent_set.py").read_text().splitlines()) <= 120
    keys = {"steps": 60, "size": 40, "training_size": 24, "degree": 6, "validation_size": 8}
    flags = "".join(f" --config.{key}={value}" for key, value in keys.items())
    run(f"train independent_set.py --workdir run{flags}")
    code = "--code independent_set.py --json"
    rule = json.loads(run(f"evaluate run {code} --instances 200 --baseline degree"))["baselines"]
    assert rule["degree"]["lead"] > 3 * rule["degree"]["lead_standard_error"]

    found = json.loads(run(f"solve clashes.csv --model run {code} --output chosen.csv"))
    with Path("clashes.csv").open() as given, Path("chosen.csv").open() as written:
        graph = nx.Graph(list(itertools.islice(csv.reader(given), 1, None)))
        assert [row["solution_name"] for row in csv.DictReader(written)] == found["solution_names"]
    assert is_maximal_independent_set(graph, found["solution_names"])
