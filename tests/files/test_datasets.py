import numpy as np
import pytest
from helpers import tsplib_text
from numpy.testing import assert_allclose, assert_array_equal

from jaxseq import InputError
from jaxseq.files import read_dataset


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


def test_the_public_tours_have_their_published_mean(data):
    dataset = read_dataset(data / "ptrnet" / "tsp50_concorde_5.68759.txt")
    lengths = [cities.tour_length(tour) for cities, tour in zip(*dataset, strict=True)]
    assert_allclose(np.mean(lengths), 5.68759, atol=1e-5)
