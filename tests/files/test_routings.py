import dataclasses
import itertools
import json

import numpy as np
import pytest
from helpers import cvrplib_text
from hypothesis import given
from hypothesis import strategies as st
from inputs import posed_problem, read

from jaxseq import InputError
from jaxseq.files import Cities, starts, write_tour
from jaxseq.files.inputs import Input
from jaxseq.reference import nearest_neighbour_routes
from jaxseq.tasks.routes import Customers, read_cvrplib, read_routings
from jaxseq.tasks.routes.reading import read_start

CLEAN = cvrplib_text([(0, 0), (3, 0), (3, 4), (0, 4)], [0, 5, 5, 7], 10)


def test_the_baseline_goes_home_when_nothing_fits(tmp_path):
    (path := tmp_path / "made.txt").write_text(CLEAN.lower(), "utf-16", newline="\r\n")
    assert posed_problem(Input(path)) == "cvrp"
    found = read_cvrplib(path)
    stops = nearest_neighbour_routes(found.plane(), found.demands, found.capacity)
    assert (found.routes(stops), found.tour_length(stops)) == ([[1, 2], [3]], 12 + 8)


@pytest.mark.parametrize(
    ("old", "new", "solution", "cause"),
    [
        ("4 7\n", "4 11\n", "", "customer 4, .* carries 11, .* capacity of 10"),
        ("4 7\n", "", "", "is 4, but DEMAND_SECTION has 3"),
        ("CAPACITY : 10", "", "", "--capacity"),
        ("CAPACITY", "DISTANCE : 5\nCAPACITY", "", "customer 2, .* is 6 long"),
        ("CAPACITY", "MAX_DURATION : 5\nCAPACITY", "", "keep to its MAX_DURATION"),
        ("DEPOT", "BACKHAUL_SECTION\n2\nDEPOT", "", "keep to its BACKHAUL"),
        ("1\n-1", "1\n2\n-1", "", "one depot"),
        ("", "", "Route #1: 1 2 3", "over the capacity"),
        ("", "", "Route #1: 1 2", "each of 3 customers"),
    ],
)
def test_a_fault_is_named(tmp_path, old, new, solution, cause):
    (tmp_path / "made.vrp").write_text(CLEAN.replace(old, new))
    (tmp_path / "made.sol").write_text(solution)
    with pytest.raises(InputError, match=cause):
        read_routings(tmp_path)


TIMED = CLEAN.replace(": CVRP", ": VRPTW\nVEHICLES : 2\nSERVICE_TIME : 2").replace(
    "DEPOT", "TIME_WINDOW_SECTION\n1 1 30\n2 6 8\n4 0 20\n3 0 12\nDEPOT"
)
ROWS = ["0 0 0 0 1 30 0", "1 3 0 5 6 8 2", "2 3 4 5 0 12 2", "3 0 4 7 0 20 2"]
SOLOMON = "\n".join(["T1", "VEHICLE", "NUMBER  CAPACITY", "2 10", "CUSTOMER", "NO. X Y", *ROWS])
TABLE = "\n".join(["id x y demand ready due service", *ROWS])
SPANS = "id,x,y,Load (kg),Time window,Service time\n0,0,0,,1-30,\n1,3,0,5,6 - 8,2\n"
SPANS += "2,3,4,5,0 to 12,2\n3,0,4,7,0-20,2\n"


@pytest.mark.parametrize(
    "text", [TIMED, SOLOMON, TABLE, TABLE.replace("ready due", "tw_start tw_end"), SPANS]
)
def test_every_layout_gives_the_same_windows(save, text):
    found = read(save(text), capacity=10)
    assert found.windows.tolist() == [[1, 30], [6, 8], [0, 12], [0, 20]]
    assert (found.service.tolist(), found.demands.tolist()) == ([0, 2, 2, 2], [0, 5, 5, 7])
    assert found.vehicles == (2 if "VEHICLE" in text else None)
    assert (found.schedule([1, 2]), found.loads([[1, 2], [3]])) == ([4, 12], [10, 7])
    assert found.tour_length([0, 1, 2, 0, 3]) == 20


@pytest.mark.parametrize(
    ("changes", "routes", "fault"),
    [
        ({}, [[1, 2]], "customer 4 is missed"),
        ({}, [[1, 2], [3, 1]], "customer 2 is repeated"),
        ({}, [[1, 2], [3, 9]], "there is no place 9"),
        ({}, [[1], [2, 3]], "route 2 carries 12, which is over the capacity of 10"),
        ({}, [[1], [2], [3]], "3 routes are over the limit on vehicles, 2"),
        ({}, [[2, 1], [3]], "route 1 reaches customer 2 at 12, after its time window ends at 8"),
        ({"windows": np.array([[1, 18], [6, 8], [0, 12], [0, 20]])}, [[1, 2], [3]], "depot at 19"),
        (
            {"max_length": 15.5},
            [[3], [1, 2]],
            "route 2 is 16 long, over the limit on length of 15.5",
        ),
    ],
)
def test_the_limit_that_fails_is_named(save, changes, routes, fault):
    customers = dataclasses.replace(read(save(TIMED)), **changes)
    assert fault in customers.fault(routes)
    with pytest.raises(ValueError, match=fault):
        customers.tour_length(customers.stops(routes))


@given(st.integers(0, 999))
def test_tenths_meet_their_windows_as_whole_numbers_would(seed):
    rng = np.random.default_rng(seed)
    legs, stays, opens = rng.integers(1, 4, (4, 4)), rng.integers(0, 3, 4), rng.integers(0, 4, 4)
    closes, opens[0] = np.array([99, *rng.integers(3, 9, 3)]), 0
    cities, windows = Cities("", "EXPLICIT", None, legs / 10), np.stack([opens, closes], 1) / 10
    customers = Customers(cities, np.zeros(4, int), 1, windows=windows, service=stays / 10)
    for route in itertools.permutations([1, 2, 3]):
        time, arrivals = 0, []
        for a, b in itertools.pairwise([0, *route]):
            arrivals.append(time + legs[a, b])
            time = max(arrivals[-1], opens[b]) + stays[b]
        assert customers.schedule(route) == [x / 10 for x in arrivals]
        assert (customers.fault([route]) is None) == all(arrivals <= closes[list(route)])


def test_a_delivery_list_has_decimals_and_its_depot_anywhere(save):
    text = "name;x;y;demand\nAyr;3,5;0;0,1\nBath;0;4;0\nMain depot;0;0;0\nCork;1;1;0,2\n"
    found = read(save(text), capacity="0,3")
    assert (found.depot, found.loads([[0, 1, 3]]), found.fault([[0, 1, 3]])) == (2, [0.3], None)
    assert posed_problem(Input(save(text))) == "tsp"
    assert posed_problem(Input(save("x,y,weight,value\n1,2,3,4\n"), capacity=5)) == "knapsack"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,x,y,demand\nA,0,0,1\nB,1,1,2\n", "one row must be the depot"),
        ("name,x,y,demand\nA,0,0,0\nB,1,1,\n", "line 3: the demand is missing"),
        ("name,x,y,demand\nA,0,0,0\nB,1,1,11\n", "serve customer 'B'"),
        ("name,x,y,demand,due\nA,0,0,0,\nB,3,4,1,4\n", "serve customer 'B', .* at 5, after"),
        ("name,x,y,demand,due\nA,0,0,0,\nB,3,4,1,09:30\n", "times of day need .* --speed"),
        ("name,lat,lon,demand,due\nA,0,0,0,\nB,3,4,1,900\n", "on the globe need .* --speed"),
        ("4 2 9\n0 0 0\n4 3 4\n5 6 8\n", "the count is 4, but 3 places"),
        ("name,x,y\nA,0,0\nB,1,1\n", "--columns name,x,y,demand"),
    ],
)
def test_a_delivery_list_is_refused_rather_than_guessed_at(save, text, cause):
    with pytest.raises(InputError, match=cause):
        read(save(text), "cvrp", capacity=10)


@pytest.mark.parametrize(
    ("solution", "remark", "kept"),
    [
        ("Route #1: 1 2\nRoute #2: 3\nCost 20", "", True),
        ("Route #1: 1 2\nRoute #2: 3\nCost 20.8", "20; it agrees with --distances exact", True),
        ("Route #1: 1 2\nRoute #2: 3\nCost 5", "--distances sets the rule", True),
        ("Route #1: 1 2 77", "no place '77'", False),
        ("Route #1: 1 2 3", "over the capacity", False),
        ("\0", "binary", False),
    ],
)
def test_a_solution_that_disagrees_is_a_remark(tmp_path, caplog, solution, remark, kept):
    (tmp_path / "made.vrp").write_text(CLEAN.replace("4 0 4", "4 0 4.4"))
    (tmp_path / "made.sol").write_text(solution)
    assert (read(tmp_path / "made.vrp").best_stops is not None) == kept
    assert remark in caplog.text
    assert bool(remark) == bool(caplog.text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("start.sol", "Route #1: 1 2\nRoute #2: 3\nCost 20\n"),
        ("start.csv", "route,point,id\n0,1,2\n0,2,3\n1,3,4\n"),
        ("start.json", json.dumps({"solution": [[1, 2], [3]]})),
    ],
)
def test_routes_to_start_from_are_read_and_checked(save, name, text):
    customers = read(save(CLEAN))
    assert read_start(save(text, name), customers) == [[1, 2], [3]]
    with pytest.raises(InputError, match="over the capacity"):
        read_start(save(text, name), dataclasses.replace(customers, capacity=9))


def test_a_tour_to_start_from_is_read_and_checked(save):
    cities = read(save("0 0\n3 0\n3 4\n"))
    write_tour(tour := save("", "start.tour"), cities, [2, 0, 1])
    table, line = save("point,x\n2,3\n0,0\n1,3\n"), save("0 0 3 0 3 4 output 3 1 2 3", "start.txt")
    for path in (tour, table, line, save('{"solution": [2, 0, 1]}', "start.json")):
        assert starts.read_start(path, cities).tolist() == [2, 0, 1]
    with pytest.raises(InputError, match="each of the 3 cities once"):
        starts.read_start(save("point\n2\n2\n1\n"), cities)


@pytest.mark.parametrize(
    ("path", "distances"),
    [
        ("cvrplib/A", None),
        ("cvrplib/X", None),
        ("cvrplib/real", "exact"),
        ("roads", None),
        ("solomon", "truncated"),
        ("solomon/C101.txt", "truncated"),
    ],
)
def test_the_published_routes_are_feasible_at_their_published_costs(data, path, distances):
    if not (data / path).exists():
        pytest.skip(f"the public data lack {path}")
    for found in read_routings(data / path, distances=distances):
        close = pytest.approx(found.best_cost, abs=1e-3 if distances == "exact" else 0, rel=0)
        assert found.tour_length(found.best_stops) == close
