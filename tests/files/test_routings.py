import re

import pytest
from helpers import cvrplib_text

from jaxseq import InputError
from jaxseq.files import read_cvrplib, read_routings
from jaxseq.files.inputs import Input
from jaxseq.files.kinds import posed_problem
from jaxseq.reference import nearest_neighbour_routes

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


def test_the_published_routes_have_their_published_costs(data):
    for found in read_routings(data / "cvrplib" / "A"):
        text = (data / "cvrplib" / "A" / found.name).with_suffix(".sol").read_text()
        assert found.tour_length(found.best_stops) == int(re.search(r"[Cc]ost (\d+)", text)[1])
