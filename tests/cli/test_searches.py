import csv
import itertools
import json
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from helpers import knapsack_model, length, pointing_model, snapshot, tiny_model

import jaxseq
from jaxseq.cli import main
from jaxseq.problems import ConvexHull, SupervisedTSP

XY = np.random.default_rng(0).random((6, 2))
SHORTEST = min(length(XY, tour) for tour in itertools.permutations(range(6)))
# weights, values, capacity, and what must be packed, if there is no choice
KNAPSACKS = [
    ([9, 2, 3], [50, 1, 1], 5, [1, 2]),
    ([0, 4, 0], [1, 1, 0], 0, [0, 2]),
    ([1, 2, 3], [1, 1, 1], 0, []),
    ([1, 2, 3], [0, 0, 0], 10**15, [0, 1, 2]),
    ([10**10 - 1, 1, 1], [9, 1, 1], 10**10, None),
    ([2, 2, 3], [2, 2, 3], 4, None),
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    jaxseq.save_model("tsp", tiny_model())
    jaxseq.save_model("knapsack", knapsack_model())
    np.savetxt("cities.txt", XY)
    blocks = [
        f"k{k}\nn 3\nc {room}\n" + "".join(f"{i},{v[i]},{w[i]},0\n" for i in range(3))
        for k, (w, v, room, _) in enumerate(KNAPSACKS)
    ]
    Path("many.csv").write_text("-----\n".join(blocks))
    return tmp_path


def printed(capsys, command):
    assert main([*command.split(), "--json"]) == 0
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_sampling_finds_the_optimum_and_a_time_limit_ends_it(capsys):
    command = "solve cities.txt --model tsp --temperature 100"
    [found] = printed(capsys, f"{command} --samples 1000")
    assert (found["search"], found["candidates"]) == ("sample", 1000)
    assert found["objective"] == pytest.approx(SHORTEST)

    [found] = printed(capsys, f"{command} --seconds 2")
    assert (found["search"], found["candidates"] > 1) in (("sample", True), ("greedy", False))


@pytest.mark.parametrize("search", ["beam", "sample", "active", "multistart"])
def test_a_search_with_no_time_gives_the_greedy_tour_under_that_name(search):
    greedy = jaxseq.solve(XY, model="tsp")
    found = jaxseq.solve(XY, model="tsp", search=search, seconds=0.001)
    assert (found.solution, found.search, found.candidates) == (greedy.solution, "greedy", 1)


def test_an_answer_of_the_starting_rule_is_not_credited_to_the_model():
    arguments = {"model": "knapsack", "search": "reconstruct", "seconds": 0.001, "capacity": 4}
    found = jaxseq.solve([[2, 2], [2, 2], [3, 4]] * 2000, **arguments)
    assert (found.search, found.learned, found.objective) == ("none", False, 4)


def test_active_search_fills_each_knapsack_best_and_leaves_the_model(folder, capsys):
    before = snapshot(folder)
    command = "solve many.csv --model knapsack --search active --samples 48 --batch-size 16"
    found = printed(capsys, f"{command} --temperature 100 --seed 1")
    assert [one["objective"] for one in found] == [2, 1, 0, 0, 10, 4]
    assert snapshot(folder) == before


def test_every_packing_is_feasible_and_full(capsys):
    found = printed(capsys, "solve many.csv --model knapsack --output out.csv --plot out.png")
    assert [one["name"] for one in found] == [f"k{k}" for k in range(6)]
    for one, (weights, values, room, only) in zip(found, KNAPSACKS, strict=True):
        packed = one["solution"]
        assert only in (None, packed)
        assert one["objective"] == sum(values[i] for i in packed)
        spare = room - sum(weights[i] for i in packed)
        assert 0 <= spare < min((w for i, w in enumerate(weights) if i not in packed), default=1e99)
    assert Path("out.csv").read_text().startswith("instance,item,weight,value\n0,1,2,1\n0,2,3,1\n")
    assert [one.solution for one in jaxseq.solve("many.csv", model="knapsack")] == [
        one["solution"] for one in found
    ]


def test_an_array_of_large_whole_numbers_is_not_rounded():
    found = jaxseq.solve([[2**60 + 1, 1], [2**60, 0.5]], model="knapsack", capacity=2**60)
    assert (found.solution, found.objective) == ([1], 0.5)


def test_evaluate_gives_the_gap_to_the_optimum_beside_the_baselines(capsys):
    command = "evaluate knapsack --size 8 --instances 20 --baseline greedy --baseline random"
    [summary] = printed(capsys, f"{command} --output rows.csv")
    items = np.random.RandomState(1234).uniform(size=(20, 8, 2))
    totals = np.array(list(itertools.product([0, 1], repeat=8))) @ items
    best = np.max(totals[..., 1], axis=1, where=totals[..., 0] <= 2, initial=0)
    rows = list(csv.DictReader(Path("rows.csv").read_text().splitlines()))
    gaps = 100 * (1 - np.array([float(row["value"]) for row in rows]) / best)
    assert summary["gap_percent"] == pytest.approx(gaps.mean(), abs=1e-5)
    assert summary["gap_percent_standard_error"] == pytest.approx(gaps.std() / 19**0.5, abs=1e-5)
    others = summary["baselines"]
    assert 0 == others["random"]["gap_percent"] < others["greedy"]["gap_percent"] < gaps.mean()


def test_a_folder_of_models_gives_the_best_of_their_tours():
    lengths = []
    for k, sign in enumerate([1, -1, 3]):
        params = jax.tree.map(lambda w, sign=sign: sign * w, tiny_model().params)
        jaxseq.save_model(f"seeds/{k}{k % 2 * '/model'}", tiny_model()._replace(params=params))
        lengths.append(jaxseq.solve(XY, model=f"seeds/{k}").objective)
    found = jaxseq.solve(XY, model="seeds")
    assert (found.objective, found.candidates) == (min(lengths), 3)
    assert min(lengths) < lengths[0]


def test_a_supervised_tour_model_may_sample():
    found = jaxseq.solve(XY, model=pointing_model(SupervisedTSP()), samples=1000, temperature=100)
    assert found.objective == pytest.approx(SHORTEST)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("solve cities.txt --model hull --search sample", "reads the answer"),
        ("evaluate hull --search active", "reads the answer"),
        ("evaluate hull hull", "reads the answer"),
        ("evaluate hull --baseline exact", "solver for convex_hull does not exist"),
        ("solve cities.txt --model hull --output t.tour", "must end in .csv"),
        ("evaluate tsp knapsack", "is not that of tsp"),
        ("evaluate tsp tsp --search sample", "2 models go with greedy"),
        ("evaluate tsp --baseline greedy", "must be one of exact, lkh"),
        ("evaluate tsp --reference lkh --instances 1", "pip install 'jaxseq[lkh]'"),
        ("solve cities.txt --model tsp --seconds 0", "seconds must be"),
        ("solve cities.txt --model tsp --seconds nan", "seconds must be"),
        ("solve cities.txt --model tsp --samples 0", "samples must be 1 to"),
        ("solve cities.txt --model tsp --temperature 0", "temperature must be"),
        ("solve cities.txt --model tsp --search sample --from-scratch", "cannot go with sample"),
        ("solve cities.txt --model tsp --beam 5 --samples 9", "samples cannot go with beam"),
        ("solve cities.txt --model tsp --capacity 3", "a capacity cannot go with"),
        ("solve cities.txt --model knapsack", "expected the number of items"),
        ("solve many.csv --model knapsack --output many.csv", "will not be overwritten"),
        ("solve many.csv --model knapsack --capacity -1", "is negative"),
        ("train knapsack --config.min_capacity=17", "'min_capacity' must be 0 to"),
        ("train knapsack --config.seeds=0", "'seeds' must be at least 1"),
        ("train knapsack --config.data=cities.txt", "expected the number of items"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(folder, capsys, monkeypatch, command, cause):
    monkeypatch.setitem(sys.modules, "elkai", None)
    jaxseq.save_model("hull", pointing_model(ConvexHull()))
    before = snapshot(folder)
    assert main(command.split()) == 2
    shown = capsys.readouterr()
    assert (shown.out, shown.err.count("\n")) == ("", 1)
    assert cause in shown.err
    assert snapshot(folder) == before
