import numpy as np
import pytest

from jaxseq import tasks
from jaxseq.files import Cities
from jaxseq.tasks.codec import Answer
from jaxseq.tasks.geometry.hulls import parse_corners
from jaxseq.tasks.geometry.triangulations import parse_triples
from jaxseq.tasks.tours.codecs import parse_tour

# A square, a point inside it, and a copy of its first corner.
SQUARE = Cities("", "EUCLIDEAN", np.array([[0, 0], [4, 0], [4, 4], [0, 4], [2, 1], [0, 0.0]]))
FAN = [0, 1, 4, 1, 2, 4, 2, 3, 4, 0, 3, 4]


def verdict(problem, output, truth):
    task = tasks.named(problem)
    parse = {"tsp": parse_tour, "convex_hull": parse_corners, "delaunay": parse_triples}[problem]
    answer = parse(np.array(output or [], int), 6)
    truth = np.reshape(truth, (-1, 3) if problem == "delaunay" else -1)
    return task.judge(SQUARE, answer, Answer(truth))


def summarise(problem, rows):
    return tasks.named(problem).measure.summarise(rows)


@pytest.mark.parametrize(
    ("output", "exact", "area", "lenient"),
    [
        ([2, 1, 0, 3, 2], True, 1, 1),
        ([5, 1, 2, 3, 5], True, 1, 1),
        ([0, 4, 1, 2, 3, 0], False, 14 / 16, 14 / 16),
        ([0, 1, 2, 0], False, 0.5, 0.5),
        ([0, 2, 1, 3, 0], False, None, None),
        ([0, 1, 2, 3], False, None, 1),
        ([0, 1, 1, 2, 3, 0], False, None, 1),
        ([], False, None, None),
        (None, False, None, None),
    ],
)
def test_hulls(output, exact, area, lenient):
    expected = {"exact": exact, "area": area, "lenient_area": lenient}
    assert verdict("convex_hull", output, [0, 1, 2, 3]) == expected


@pytest.mark.parametrize(
    ("output", "exact", "coverage"),
    [
        (FAN[::-1], True, 1),
        (FAN[:9], False, 0.75),
        ([*FAN, 1], False, 1),
        (FAN + FAN[:3], False, 1),
        (FAN + FAN, False, 0),
        ([0, 1, 2, 0, 2, 3], False, 0),
        (None, False, 0),
    ],
)
def test_triangulations(output, exact, coverage):
    assert verdict("delaunay", output, FAN) == {"exact": exact, "coverage": coverage}


def test_what_is_no_tour_is_counted_and_has_no_length():
    tour = [0, 5, 4, 1, 2, 3]
    rows = [verdict("tsp", output, tour) for output in ([*tour, 0], [0, 1, 2, 0])]
    summary = summarise("tsp", rows)
    assert (summary["valid_percent"], summary["gap_percent"]) == (50, 0)
    assert summary["length"] == pytest.approx(12 + 2 * np.sqrt(5))


def test_the_area_fails_with_too_many_polygons_that_are_not_simple():
    good, bad = (
        {"exact": True, "area": 0.9, "lenient_area": 0.9},
        {"exact": False, "area": None, "lenient_area": 0.4},
    )
    assert summarise("convex_hull", [good] * 99 + [bad])["area_percent"] == pytest.approx(90)
    summary = summarise("convex_hull", [good] * 49 + [bad])
    assert (summary["area_percent"], summary["accuracy_percent"]) == (None, 98)
    assert summary["lenient_area_percent"] == pytest.approx(89)
    assert summary["accuracy_percent_standard_error"] == pytest.approx(2)
