"""The shipped models, with nothing but an instance given. `test_generation` has the text model."""

import dataclasses
import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from helpers import brute_delaunay, brute_hull, cvrplib_text, length, tsplib_text
from scipy.spatial import ConvexHull

import jaxseq
from jaxseq import tasks
from jaxseq.cli import main
from jaxseq.experiments import EXPERIMENTS
from jaxseq.files import Cities, read_tsplib
from jaxseq.models import shipped
from jaxseq.reference import optimal_tours
from jaxseq.solver.options import read_wishes
from jaxseq.solver.preparation import tasks_of
from jaxseq.solver.solve import default_model
from jaxseq.tasks.routes import Customers

XY = np.random.default_rng(0).random((24, 2))


def test_each_has_a_card_and_all_are_small():
    names = "convex_hull convex_hull_edge delaunay delaunay_edge jobshop jobshop_rule "
    names += "knapsack nearest routing routing_rule spelling_lines tsp tsp_attention tsp_pointer"
    assert shipped.shipped_names() == names.split()
    for name in names.split():
        assert (shipped.FOLDER / name / "README.md").read_text("utf-8").startswith(f"# {name}\n")
    assert sum(path.stat().st_size for path in shipped.FOLDER.glob("*/*")) < 20e6


def test_a_file_of_cities_gets_the_optimum(tmp_path):
    xy = (XY * 1e6).astype(int)
    (tmp_path / "made.tsp").write_text(tsplib_text(xy))
    found = jaxseq.solve(tmp_path / "made.tsp", samples=32)
    assert (found.model, found.search) == ("tsp", "reconstruct")
    assert length(xy, found.solution) == pytest.approx(length(xy, optimal_tours(xy[None])[0]))


def test_the_pointer_network_comes_near_it():
    found = jaxseq.solve(XY[:10], model="tsp_pointer")
    assert found.objective < 1.05 * length(XY, optimal_tours(XY[None, :10])[0])


def test_multistart_takes_the_attention_model_and_comes_near_the_optimum():
    found = jaxseq.solve(XY[:12], search="multistart")
    assert (found.model, found.candidates) == ("tsp_attention", 8 * 12)
    assert found.objective < 1.02 * length(XY, optimal_tours(XY[None, :12])[0])


def test_a_knapsack_gets_the_optimum_by_name_or_loaded():
    weights = np.random.default_rng(0).integers(10, 100, 10)
    items = np.stack([weights, weights + 10], axis=1)
    totals = np.array(list(itertools.product([0, 1], repeat=10))) @ items
    found = jaxseq.solve(items, capacity=200, samples=64)
    assert (found.search, found.objective) == ("reconstruct", totals[totals[:, 0] <= 200, 1].max())
    loaded = jaxseq.solve(items, capacity=200, samples=64, model=jaxseq.load_model("knapsack"))
    assert dataclasses.replace(loaded, seconds=found.seconds) == found


def test_the_papers_hulls_and_triangles_of_a_few_points_are_exact():
    assert set(jaxseq.solve(XY[:8], model="convex_hull").solution) == set(brute_hull(XY[:8]))
    found = jaxseq.solve(XY[:5], problem="delaunay", constrained=False)
    assert (found.model, sorted(found.solution)) == ("delaunay", brute_delaunay(XY[:5]))
    assert found.model_share == 1


def test_the_default_hull_is_exact_for_many_points_and_leaves_out_those_inside_an_edge():
    found = jaxseq.solve(XY, problem="convex_hull")
    assert (found.model, found.search) == ("convex_hull_edge", "greedy")
    assert found.model_share == 1
    assert set(found.solution) == set(brute_hull(XY))
    grid = np.argwhere(np.ones((4, 6)))
    assert sorted(jaxseq.solve(grid, model="convex_hull_edge").solution) == [0, 5, 18, 23]


def test_the_default_triangulation_is_exact_for_many_points_and_on_a_grid():
    found = jaxseq.solve(XY, problem="delaunay")
    assert (found.model, sorted(found.solution)) == ("delaunay_edge", brute_delaunay(XY))
    assert found.model_share == 1
    found = jaxseq.solve(np.argwhere(np.ones((4, 6))), model="delaunay_edge")
    assert (len(found.solution), found.objective, found.exact) == (30, 15, True)


def test_with_no_model_named_a_wrong_hull_gives_way_to_the_true_one(caplog):
    path = Path(__file__).parent / "files" / "cases" / "thin.csv"
    true = brute_hull(np.loadtxt(path, delimiter=",", skiprows=1))
    found = jaxseq.solve(path, problem="convex_hull")
    assert (found.solution, found.exact) == (true, True)
    assert found.objective == pytest.approx(6624.58, abs=0.01)
    assert "wrong" not in caplog.text

    own = jaxseq.solve(path, model="convex_hull_edge")
    assert (own.exact, own.model_share) == (False, found.model_share)
    assert set(own.solution) != set(true)
    assert 0 < own.model_share < 1
    assert "thin.csv: this answer is wrong" in caplog.text
    assert jaxseq.evaluate("convex_hull_edge", path).summary["accuracy_percent"] == 0
    assert "1 of 1 answers are not exact" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a280", "pcb442"])
def test_the_default_triangles_of_a_circuit_board_tile_its_hull(data, name):
    found = jaxseq.solve(path := data / "tsplib" / f"{name}.tsp", problem="delaunay")
    xy = read_tsplib(path).coordinates
    corners = xy[np.array(found.solution)]
    areas = np.abs(np.linalg.det(corners[:, 1:] - corners[:, :1])) / 2
    assert areas.min() > 0
    assert areas.sum() == pytest.approx(ConvexHull(xy).volume)
    assert found.exact


def test_points_that_float32_cannot_tell_apart_count_once():
    found = jaxseq.solve(np.vstack([XY, XY * (1 + 1e-13)]), model="convex_hull_edge", seconds=600)
    assert (found.search, set(found.solution)) == ("greedy", set(brute_hull(XY)))


def test_the_papers_network_has_a_lower_limit_for_triangles():
    with pytest.raises(jaxseq.InputError, match="2001 points is over the limit of 2000"):
        jaxseq.solve(np.random.default_rng(0).random((2001, 2)), model="delaunay")


def optimal_routes_cost(costs, demands, capacity):
    """By dynamic programming: each set's best tour from the depot, and then the best partition."""
    bits, sets = 1 << np.arange(len(costs) - 1), np.arange(2 ** (len(costs) - 1))
    routes = sets[(sets[:, None] & bits > 0) @ demands[1:] <= capacity][1:]
    paths = np.full((len(sets), len(bits)), np.inf)  # Through a set, ending at each customer.
    paths[bits, np.arange(len(bits))] = costs[0, 1:]
    for served in routes[~np.isin(routes, bits)]:
        extended = np.min(paths[served ^ bits] + costs[1:, 1:].T, axis=1)
        paths[served] = np.where(served & bits, extended, np.inf)
    tours, best = np.min(paths + costs[1:, 0], axis=1), np.zeros(len(sets))
    for served in sets[1:]:
        inside = routes[routes & served == routes]
        best[served] = np.min(tours[inside] + best[served ^ inside])
    return best[-1]


def test_the_router_improves_its_first_routes_to_the_optimum(tmp_path):
    xy, demands = (XY[:15] * 1000).astype(int), np.arange(15) % 9
    (tmp_path / "made.vrp").write_text(cvrplib_text(xy, demands, 16))
    optimum = optimal_routes_cost(np.rint(np.linalg.norm(xy[:, None] - xy, axis=2)), demands, 16)
    first, found = (jaxseq.solve(tmp_path / "made.vrp", samples=x) for x in (1, 3000))
    assert (found.model, found.search) == ("routing", "improve")
    assert found.objective == optimum < first.objective


def test_the_default_model_follows_the_instance_and_the_options():
    def default(instance, **asked):
        task = tasks.named("tsp" if isinstance(instance, Cities) else "cvrp")
        return default_model(task, instance, read_wishes(**asked)).name

    def on_a_map(size):
        return Cities("", "EUCLIDEAN", np.zeros((size, 2)))

    matrix, plain = Cities("", "EXPLICIT", None, np.eye(3)), Customers(on_a_map(3), np.zeros(3), 1)
    timed = dataclasses.replace(plain, windows=np.zeros((3, 2)))
    assert [default(on_a_map(size)) for size in (20, 100, 500)] == ["tsp", "routing_rule", "tsp"]
    assert list(map(default, [matrix, plain, timed])) == ["routing_rule", "routing", "routing_rule"]
    for instance in (matrix, plain, timed):
        assert default(instance, samples=9) == default(instance)
    assert (default(matrix, beam=9), default(on_a_map(100), samples=9)) == ("tsp", "tsp")


def test_the_list_of_models_names_each_ones_problem_and_experiment(capsys):
    assert main(["models", "--json"]) == 0
    listed = {row["model"]: row for row in json.loads(capsys.readouterr().out)}
    assert list(listed) == shipped.shipped_names()
    for name, row in listed.items():
        model = jaxseq.load_model(name)
        assert row["problem"].split(", ") == [task.name for task in tasks_of(model)]
        assert row["experiment"] in (EXPERIMENTS if model.params else ["none"])
    assert listed["tsp"]["experiment"] == "tsp_windowed"
    assert main(["models"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 1 + len(listed)
