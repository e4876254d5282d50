import csv
import itertools
import json

import jax
import numpy as np
import pytest
from helpers import cvrplib_text, knapsack_model, length, tsplib_text
from numpy.testing import assert_allclose

import jaxseq
from jaxseq.cli import main
from jaxseq.decoding import init_params
from jaxseq.files import Cities
from jaxseq.networks import WindowPointer
from jaxseq.problems import CVRP
from jaxseq.reference import optimal_tours
from jaxseq.tasks.routes import read_routings
from jaxseq.tasks.tours import first_tours
from jaxseq.tasks.tours.polish import polished

XY = np.random.default_rng(0).random((80, 2))


def test_reconstruction_shortens_the_greedy_tour_and_repeats_itself():
    greedy = jaxseq.solve(XY[:30], model="nearest", search="greedy")
    first, again = (jaxseq.solve(XY[:30], model="nearest", samples=800) for _ in range(2))
    assert (first.search, first.candidates, first.solution) == ("reconstruct", 800, again.solution)
    assert_allclose(first.objective, length(XY, first.solution))
    assert first.objective < min(
        greedy.objective, 1.03 * length(XY, optimal_tours(XY[None, :30])[0])
    )


def test_a_large_instance_is_toured_cell_by_cell(monkeypatch):
    monkeypatch.setattr(first_tours, "WHOLE", 32)
    monkeypatch.setattr(first_tours, "_CELL", 20)
    found = jaxseq.solve(XY, model="nearest", search="greedy")
    assert sorted(found.solution) == list(range(80))
    assert found.objective < length(XY, range(80)) / 3


@pytest.mark.parametrize("xy", [XY[:1], XY[:2], XY[:3], np.ones((6, 2)), XY[:7] * [1, 0]], ids=len)
def test_degenerate_instances_get_the_optimum(xy):
    found = jaxseq.solve(xy, model="nearest", samples=64, polish=True)
    assert_allclose(found.objective, length(xy, np.argsort(xy[:, 0])))


def test_an_asymmetric_matrix_is_measured_in_its_direction():
    matrix = np.hypot(*(XY[:7, None] - XY[:7]).T) + np.random.default_rng(1).random((7, 7))
    found = jaxseq.solve(Cities("made", "EXPLICIT", None, matrix), model="nearest", samples=400)
    lengths = {x: matrix[x, np.roll(x, -1)].sum() for x in itertools.permutations(range(7))}
    assert_allclose(found.objective, lengths[tuple(found.solution)])
    assert found.objective <= lengths[tuple(found.solution[::-1])]
    assert found.objective <= np.quantile(list(lengths.values()), 0.01)


def test_polish_ends_under_negative_distances():
    matrix = np.eye(5) - 1
    assert sorted(polished(Cities("made", "EXPLICIT", None, matrix), np.arange(5))) == [*range(5)]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("solve made.tsp --output made.txt", "a data set holds points in a plane"),
        ("evaluate nearest --data made.tsp --reference exact", "take no GEO distances"),
        ("solve .", "give one of its files"),
        ("solve the.kp", "the.kp"),
    ],
)
def test_what_would_mislead_is_refused(tmp_path, monkeypatch, capsys, command, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "made.tsp").write_text(tsplib_text(XY[:5], "GEO"))
    (tmp_path / "the.kp").write_text("3 10\n1 2\n3 4\n")
    assert main(command.split()) == 2
    assert cause in capsys.readouterr().err


def test_a_cut_knapsack_is_not_read_as_cities_in_silence(tmp_path, caplog):
    (tmp_path / "cut").write_text("5 100\n1 2\n3 4\n5 6\n")
    assert jaxseq.solve(tmp_path / "cut", samples=1).problem == "tsp"
    assert "as a knapsack" in caplog.text


def test_polish_stands_apart_and_beside_its_control(tmp_path, capsys):
    command = "evaluate nearest --size 20 --instances 1 --search greedy --polish --json --output"
    assert main([*command.split(), str(tmp_path / "rows.csv")]) == 0
    summary = json.loads(capsys.readouterr().out)
    ours, control = (summary["baselines"][name] for name in ("polished", "nearest_polished"))
    assert ours["length"] == control["length"] < summary["length"]
    [row] = csv.DictReader((tmp_path / "rows.csv").read_text().splitlines())
    assert float(row["polished"]) == ours["length"]


def test_a_packing_is_rebuilt_past_the_greedy_one():
    items = [(6, 12), (5, 9), (5, 9), (11, 99)]
    options = {"capacity": 10, "search": "reconstruct", "samples": 64}
    found = jaxseq.solve(items, model=knapsack_model(), **options)
    assert (found.solution, found.objective) == ([1, 2], 18)


def test_routes_are_feasible_and_read_back_as_a_solution(tmp_path, capsys):
    policy, problem, key = WindowPointer(8, 1, 2), CVRP(5), jax.random.key(0)
    params = init_params(policy, key, problem, problem.generate(key))
    jaxseq.save_model(tmp_path / "model", jaxseq.Model(policy, params, problem))
    xy, demands = (XY[:12] * 100).astype(int), np.array([3, 9, 0, 4, 1, 5, 5, 3, 2, 9, 1, 6])
    (path := tmp_path / "made.vrp").write_text(cvrplib_text(xy, demands, 12, depot=3))
    common = ["--samples", "16", "--json", "--plot", f"{tmp_path}/routes.png"]
    output = ["--output", f"{tmp_path}/made.sol"]
    assert main(["solve", str(path), "--model", str(tmp_path), *common, *output]) == 0
    found = json.loads(capsys.readouterr().out)
    assert sorted(itertools.chain([2], *found["solution"])) == list(range(12))
    assert max(demands[route].sum() for route in found["solution"]) <= 12
    stops = xy[read_routings(path)[0].best_stops]
    assert found["objective"] == np.rint(np.hypot(*(stops - np.roll(stops, 1, 0)).T)).sum()
    assert (
        main(["evaluate", str(tmp_path), "--data", str(path), "--baseline=nearest", *common]) == 0
    )
    assert json.loads(capsys.readouterr().out)["gap_percent"] == 0
    path.write_text(path.read_text().replace("CAPACITY", "VEHICLES : 9\nCAPACITY"))
    assert main(["solve", str(path), "--model", str(tmp_path)]) == 2
    assert "no limit but the capacity" in capsys.readouterr().err
