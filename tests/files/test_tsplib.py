import csv

import numpy as np
import pytest
from helpers import tsplib_text
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from jaxseq import InputError
from jaxseq.files import read_tour, read_tsplib, write_tour

XY = [[0, 0], [30, 0], [30, 40.5], [-2, 17]]
CLEAN = tsplib_text(XY)
MATRIX = [[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tsplib") / "made.tsp"

    def read(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_tsplib(path)

    return read


def explicit(layout, weights, size=4):
    return (
        f"DIMENSION: {size}\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {layout}\n"
        f"EDGE_WEIGHT_SECTION\n{weights}\n"
    )


@pytest.mark.parametrize(
    ("rule", "far", "distance"),
    [
        ("EUC_2D", [2.5, 0], 3),
        ("EUC_2D", [1, 1], 1),
        ("CEIL_2D", [1, 1], 2),
        ("ATT", [30, 10], 10),
        ("ATT", [30, 11], 11),
        ("MAN_2D", [3, -4.4], 7),
        ("MAX_2D", [3, -4.4], 4),
        ("GEO", [0, 1.30], 167),  # A degree and a half of the equator, at 111.3 km each.
        ("GEO", [-1.30, 0], 167),
    ],
)
def test_each_rule_measures_its_own_way(read, rule, far, distance):
    assert read(tsplib_text([[0, 0], far], rule)).tour_length([0, 1]) == 2 * distance


@pytest.mark.parametrize(
    ("layout", "weights"),
    [
        ("FULL_MATRIX", "0 1 2 3 1 0\n4 5 2 4 0 6 3 5 6 0"),
        ("UPPER_ROW", "1 2 3\n4 5\n6"),
        ("LOWER_ROW", "1\n2 4\n3 5 6"),
        ("UPPER_DIAG_ROW", "0 1 2 3\n0 4 5\n0 6\n0"),
        ("LOWER_DIAG_ROW", "0\n1 0\n2 4 0\n3 5 6 0"),
        ("UPPER_COL", "1\n2 4\n3 5 6"),
        ("LOWER_COL", "1 2 3\n4 5\n6"),
        ("UPPER_DIAG_COL", "0\n1 0\n2 4 0\n3 5 6 0"),
        ("LOWER_DIAG_COL", "0 1 2 3\n0 4 5\n0 6\n0"),
    ],
)
def test_every_layout_gives_the_same_matrix(read, layout, weights):
    assert_array_equal(read(explicit(layout, weights)).matrix, MATRIX)


def test_an_asymmetric_matrix_is_summed_in_the_tours_direction(read):
    cities = read(explicit("FULL_MATRIX", "9 1 10\n20 9 2\n3 30 9", 3))
    assert (cities.tour_length([0, 1, 2]), cities.tour_length([0, 2, 1])) == (6, 60)


def test_only_a_tour_is_measured(read):
    with pytest.raises(ValueError, match="not a tour"):
        read(CLEAN).tour_length([0, 1, 1, 2])


@pytest.mark.parametrize("first", [0, 1, 50])
def test_a_tour_file_uses_the_instances_own_numbers(read, tmp_path, first):
    cities, path = read(tsplib_text(XY, first=first)), tmp_path / "found.tour"
    write_tour(path, cities, [2, 0, 3, 1])
    assert f"TOUR_SECTION\n{first + 2}\n{first}\n{first + 3}\n{first + 1}\n-1" in path.read_text()
    assert_array_equal(read_tour(path, cities), [2, 0, 3, 1])


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace(" : ", ":").replace(" ", "\t"),
        CLEAN.lower(),
        CLEAN.replace("EOF\n", ""),
        CLEAN + "anything\n",
        CLEAN.replace("TSP\n", "TSP (a remark)\n"),
        CLEAN.replace("SECTION", "SECTION :"),
        CLEAN.replace("40.5", "4.05e+01"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"COMMENT : Grötschel\n{CLEAN}".encode("latin-1"),
    ],
)
def test_files_as_people_save_them_read_like_the_clean_one(read, content):
    assert_array_equal(read(content).coordinates, XY)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (" \n", "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0", "binary"),
        ("x,y\n1,2\n", "line 1: expected TSPLIB"),
        (CLEAN[: CLEAN.index("NODE")], "NODE_COORD_SECTION is missing"),
        (CLEAN[: CLEAN.index(" 17")], "line 9: expected 3 numbers"),
        (CLEAN.replace("40.5", "nan"), "line 8: 'nan' is not a finite number"),
        (CLEAN.replace("40.5", "40,5"), "line 8: '40,5' is not a finite number"),
        (CLEAN.replace("40.5", "1e300"), "over the limit"),
        (CLEAN.replace(": 4", ": 3"), "DIMENSION is 3, but NODE_COORD_SECTION has 4"),
        (CLEAN.replace(": 4", ": 1000000000"), "DIMENSION: 1000000000 points is over the limit"),
        (CLEAN.replace(": 4", ": 0"), "not a positive integer"),
        (CLEAN.replace("\n2 ", "\n1 "), "line 7: city 1 is listed twice"),
        (CLEAN.replace("EUC_2D", "XRAY1"), "'XRAY1' is not one of"),
        (CLEAN.replace(": TSP", ": CVRP"), "TYPE is 'CVRP'"),
        (explicit("UPPER_ROW", "1 2 3"), "needs 6 weights"),
        (explicit("UPPER_ROW", "1", 500_000), "needs 124999750000 weights"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(read, content, cause):
    with pytest.raises(InputError, match=rf"made\.tsp.*{cause}"):
        read(content)


@given(st.integers(0, len(CLEAN)), st.integers(0, 9), st.binary(max_size=4))
def test_a_damaged_file_gives_a_result_or_one_line(read, start, lost, junk):
    try:
        outcome = read(CLEAN[:start].encode() + junk + CLEAN[start + lost :].encode()).size
    except InputError as error:
        outcome = str(error)
    assert outcome == 4 or len(outcome.splitlines()) == 1


@pytest.mark.slow
def test_every_public_instance_loads_and_every_optimal_tour_has_its_published_length(data):
    folder = data / "tsplib"
    optima = dict(csv.reader((folder / "optima.csv").read_text().splitlines()))
    instances = {path.stem: read_tsplib(path) for path in folder.glob("*.tsp")}
    tours = {path.name.split(".")[0]: path for path in folder.glob("*.opt.tour")}
    assert tours
    for name, path in tours.items():
        cities = instances[name]
        assert cities.tour_length(read_tour(path, cities)) == int(optima[name]), name
    assert instances["pcb442"].tour_length(np.arange(442)) == 221440
    assert instances["gr666"].tour_length(np.arange(666)) == 423710
    assert instances["linhp318"].fixed_edges == ((0, 213),)
