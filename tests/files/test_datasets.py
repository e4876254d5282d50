import numpy as np
import pytest
from helpers import tsplib_text
from numpy.testing import assert_allclose, assert_array_equal

from jaxseq import InputError
from jaxseq.tasks.datasets import read_dataset, write_dataset


def test_lines_of_any_size_with_their_tours(tmp_path):
    path = tmp_path / "set.txt"
    path.write_text("0 0 3 0 3 4 output 1 3 2 1 \n\n1 2 5 6 output 2 1\n7 8 output 1 1\n")
    instances, tours = read_dataset(path)
    assert [cities.size for cities in instances] == [3, 2, 1]
    assert_array_equal(instances[1].coordinates, [[1, 2], [5, 6]])
    assert [tour.tolist() for tour in tours] == [[0, 2, 1], [1, 0], [0]]


def test_a_folder_gives_its_tsp_files_in_order_of_name(tmp_path):
    with pytest.raises(InputError, match=r"no \.tsp file"):
        read_dataset(tmp_path)
    for name, size in [("b.tsp", 2), ("a.tsp", 3), ("notes.txt", 4)]:
        (tmp_path / name).write_text(tsplib_text([[i, i] for i in range(size)]))
    assert [cities.size for cities in read_dataset(tmp_path).instances] == [3, 2]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 2 3 4", "cut off"),
        ("1 2 3", "pairs"),
        ("1 inf", "not a finite"),
        ("1 2 3 4 output 0 1 0", "not a tour"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    (tmp_path / "set.txt").write_text(f"1 2 output 1\n{line}\n")
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        read_dataset(tmp_path / "set.txt")


SQUARE = "0 0 4 0 4 4 0 4 2 1 output"


@pytest.mark.parametrize(
    ("problem", "label", "output"),
    [
        ("tsp", [0, 4, 1, 2, 3], "1 5 2 3 4 1"),
        ("convex_hull", [0, 1, 2, 3], "1 2 3 4 1"),
        ("delaunay", [0, 1, 4, 1, 2, 4, 2, 3, 4, 3, 4, 0], "1 2 5 2 3 5 3 4 5 4 5 1"),
    ],
)
def test_what_is_written_is_the_authors_layout_and_reads_back_exactly(
    tmp_path, problem, label, output
):
    xy = np.array([[0, 0], [4, 0], [4, 4], [0, 4], [2, 1]]) / 7
    write_dataset(tmp_path / "set.txt", [xy], [label], problem)
    assert (tmp_path / "set.txt").read_text().endswith(f" output {output}\n")
    [cities], [read] = read_dataset(tmp_path / "set.txt", problem)
    assert_array_equal(cities.coordinates, xy)
    assert read.tolist() == label
    write_dataset(tmp_path / "copy.txt", [cities], [None], problem)
    assert_array_equal(read_dataset(tmp_path / "copy.txt").instances[0].coordinates, xy)


@pytest.mark.parametrize(
    ("problem", "line", "cause"),
    [
        ("convex_hull", f"{SQUARE} 1 2 3", "not the convex hull"),
        ("convex_hull", f"{SQUARE} 1 5 2 3 4 1", "not the convex hull"),
        ("convex_hull", f"{SQUARE} 1 2 3 6 1", "not the convex hull"),
        ("convex_hull", "0 0 0 0 0 0 1 0 0 1 output 1 2 3 1", "not the convex hull"),
        ("delaunay", "0 0 1 0 1 1 0 1 output 1 2 3 1 2 3", "not a list of triangles"),
        ("delaunay", "0 0 1 0 0 1 .2 .2 output 1 2 3", "not a list of triangles"),
        pytest.param("delaunay", "1 " * 20_002 + "output 1", "limit of 10000", id="too large"),
        ("convex_hull", SQUARE, "not the convex hull"),
        ("convex_hull", "0 0 1 1 2 2 output 1 3 1", "one line"),
        ("delaunay", f"{SQUARE} 1 2 5 2 3", "not a list of triangles"),
        ("delaunay", f"{SQUARE} 1 2 2", "not a list of triangles"),
        ("delaunay", f"{SQUARE} 1 2 5 2 3 5", "not a list of triangles"),
        ("delaunay", f"{SQUARE} 1 2 3.5", "not a list of triangles"),
        ("delaunay", "0 0 1 1 output 1 2 1", "3 points or more"),
    ],
)
def test_a_bad_hull_or_triangulation_is_named(tmp_path, problem, line, cause):
    (tmp_path / "set.txt").write_text(f"0 0 1 0 0 1 output 1 2 3\n\n{line}\n")
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        read_dataset(tmp_path / "set.txt", problem)


def test_a_set_is_scaled_unless_it_is_already_in_the_unit_square(tmp_path):
    for text, expected in [("0.1 0.2 0.9 0.4", [0.1, 0.2, 0.9, 0.4]), ("1 2 9 4", [0, 0, 1, 0.25])]:
        (tmp_path / "set.txt").write_text(text)
        assert_allclose(np.ravel(read_dataset(tmp_path / "set.txt").for_model()), expected)


def test_the_public_tours_have_their_published_mean(data):
    dataset = read_dataset(data / "ptrnet" / "tsp50_concorde_5.68759.txt")
    lengths = [cities.tour_length(tour) for cities, tour in zip(*dataset, strict=True)]
    assert_allclose(np.mean(lengths), 5.68759, atol=1e-5)
