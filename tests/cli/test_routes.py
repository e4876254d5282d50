"""Improvement search from the command line, in the files' own numbers."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import cvrplib_text, length

import jaxseq
from jaxseq.cli import main
from jaxseq.files import Cities, read_points
from jaxseq.tasks.routes.standard import nearest_standard_size, standard_routes

# b must come before a, and c is too late after either, so one vehicle will not do.
DELIVERIES = """name,x,y,demand,ready,due,service
a,0,3,2,10,12,1
depot,0,0,0,0,100,0
b,4,3,3,0,6,1
c,0,-5,4,0,7,0.5
"""
ONE_VEHICLE = """one
VEHICLE
NUMBER CAPACITY
1 10
CUSTOMER
0 0 0 0 0 100 0
1 0 5 1 0 5 0
2 0 -5 1 0 5 0
"""


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def solved(capsys, command, status=0):
    assert main(["solve", *command.split(), "--json"]) == status
    out, err = capsys.readouterr()
    return json.loads(out), err


def test_windows_are_kept_and_each_route_has_its_load_and_arrivals(capsys):
    Path("day.csv").write_text(DELIVERIES)
    found, _ = solved(capsys, "day.csv --capacity 9 --samples 50 --output out.csv --plot out.png")
    routes = sorted(zip(found["solution_names"], found["loads"], found["arrivals"], strict=True))
    assert routes == [(["b", "a"], 5, [5, 10]), (["c"], 4, [5])]
    assert (found["objective"], found["search"], found["candidates"]) == (22, "improve", 100)
    assert ",a,0,3,2,10\n" in Path("out.csv").read_text()


def test_with_no_feasible_answer_the_limit_is_named_and_no_routes_are_written(capsys):
    Path("one.txt").write_text(ONE_VEHICLE)
    found, err = solved(capsys, "one.txt --samples 50 --output one.sol", status=1)
    assert found["objective"] is None
    assert err.splitlines()[-1].endswith("2 routes are over the limit on vehicles, 1")
    assert not Path("one.sol").exists()


@pytest.mark.slow
def test_a_start_is_never_made_worse_and_a_published_solution_is_kept(capsys):
    xy = np.random.default_rng(0).integers(0, 1000, (30, 2))
    Path("x.vrp").write_text(cvrplib_text(xy, np.arange(30) % 9, 30, depot=10))
    long, _ = solved(capsys, "x.vrp --search improve --samples 2000 --output x.sol")
    again, _ = solved(capsys, "x.vrp --search improve --samples 2000")
    brief, _ = solved(capsys, "x.vrp --search improve --samples 1")
    assert again["solution"] == long["solution"]
    published = Path("x.sol").read_text()
    started, err = solved(capsys, "x.vrp --search improve --samples 1 --start x.sol --output x.sol")
    assert started["objective"] <= long["objective"] < brief["objective"]
    assert Path("x.sol.orig").read_text() == published
    assert "x.sol.orig" in err


@pytest.mark.parametrize("size", [1, 2, 3, 30])
def test_a_ring_of_one_way_roads_is_found_among_forbidden_ones(size):
    ring, matrix = np.random.default_rng(0).permutation(size), np.full((size, size), 1e9)
    matrix[ring, np.roll(ring, -1)] = 0.5
    found = jaxseq.solve(Cities("ring", "EXPLICIT", None, matrix), search="improve", samples=500)
    assert found.objective == size / 2 * (size > 1)


@pytest.mark.slow
def test_the_command_says_who_did_the_work(capsys):
    np.savetxt("xy.txt", xy := np.random.default_rng(0).random((8, 2)))
    for model, words in {"routing": "a learned policy", "routing_rule": "a plain rule"}.items():
        assert main(["solve", "xy.txt", "--model", model, "--seconds", "0.2"]) == 0
        heading, tour = capsys.readouterr().out.splitlines()
        assert f"by {words}" in heading
        assert f"{length(xy, list(map(int, tour.split()[-8:]))):.6f}"[:6] in heading


@pytest.mark.parametrize(("flags", "lines"), [("", 1), ("--capacity 3", 2)])
def test_places_on_the_globe_are_written_as_geojson_and_read_back(capsys, flags, lines):
    Path("stops.csv").write_text("name,lat,lon,demand\ndepot,50,8,0\nA,51,9,3\nB,49,7,3\n")
    solved(capsys, f"stops.csv {flags} --search improve --samples 9 --output out.geojson")
    shapes = [x["geometry"] for x in json.loads(Path("out.geojson").read_text())["features"]]
    trips = [x["coordinates"] for x in shapes if x["type"] == "LineString"]
    assert [(trip[0], trip[-1]) for trip in trips] == [([8, 50], [8, 50])] * lines
    back = read_points("out.geojson")
    places = dict(zip(back.names, back.coordinates.tolist(), strict=True))
    assert places == {"depot": [50, 8], "A": [51, 9], "B": [49, 7]}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("day.csv --capacity 9 --output out.geojson", "latitudes and longitudes"),
        ("day.csv --capacity 9 --search reconstruct", "use --search improve"),
        ("day.csv --capacity 9 --start late.sol", "late.sol: not a solution: route 1 reaches"),
        ("day.csv --capacity 9 --polish", "polish cannot go with"),
    ],
)
def test_what_cannot_be_done_is_refused(capsys, command, cause):
    Path("day.csv").write_text(DELIVERIES)
    Path("late.sol").write_text("Route #1: 0 2 3\n")
    assert main(["solve", *command.split()]) == 2
    assert cause in capsys.readouterr().err.splitlines()[-1]


@pytest.mark.parametrize(("size", "capacity"), [(10, 20), (20, 30), (50, 40), (100, 50)])
def test_the_standard_test_set_is_drawn_as_kool_et_al_drew_theirs(size, capacity):
    rng = np.random.RandomState(1234)
    numbers = rng.random_sample(2 * 10_000 * (1 + size)).reshape(-1, 2)
    demands = 1 + rng.randint(9, size=10_000 * size)
    third = standard_routes(size, 3).instances[2]
    assert (third.depot, third.capacity) == (0, capacity)
    assert third.cities.coordinates[0].tolist() == numbers[2].tolist()
    assert third.cities.coordinates[1:].tolist() == numbers[10_000 + 2 * size :][:size].tolist()
    assert third.demands.tolist() == [0, *demands[2 * size :][:size]]


def test_evaluate_measures_routes_on_the_standard_test_set():
    found = jaxseq.evaluate("routing_rule", problem="cvrp", size=10, count=2, baselines=["nearest"])
    assert found.summary["data"] == "standard test set, 10 customers, capacity 20"
    assert found.feasible.all()
    for row, customers in zip(found.rows, standard_routes(10, 2).instances, strict=True):
        stops = np.array(row["solution"].split(), int)
        assert row["length"] == pytest.approx(length(customers.cities.coordinates, stops))
    assert [nearest_standard_size(size) for size in (1, 30, 99, 500)] == [10, 20, 100, 100]
    with pytest.raises(jaxseq.InputError, match="10, 20, 50 or 100 customers, not 30"):
        jaxseq.evaluate("routing_rule", problem="cvrp", size=30)


def test_compare_takes_the_problem_too_and_a_model_must_be_for_it(capsys):
    flags = ["--problem=cvrp", "--size=10", "--instances=2"]
    assert main(["compare", "routing_rule", *flags, "--baseline=nearest"]) == 0
    assert "10 customers" in capsys.readouterr().out
    assert main(["evaluate", "nearest", *flags]) == 2
    assert "this model is for the problem tsp, not cvrp" in capsys.readouterr().err
