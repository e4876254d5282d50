import pytest
from helpers import tsplib_text

from jaxseq import InputError
from jaxseq.files import read_points

XY = [[0.5, 1], [2, -3], [4, 5]]


@pytest.mark.parametrize(
    "text",
    [
        "0.5 1\n2\t-3\n\n4   5",
        '\ufeff"X","Y"\r\n0.5,1\r\n2, -3\r\n,\r\n4,5\r\n',
        'name,x,y,note\n"a, b",0.5,1,\nc d,2,-3,far\n,4,5,\n',
        "y;x\n1;0.5\n-3;2\n5;4\n",
        "0.5 1 2 -3 4 5 output 1 2 3 1\n",
        tsplib_text(XY),
    ],
)
def test_each_layout_gives_the_same_points(tmp_path, text):
    (tmp_path / "points.txt").write_bytes(text.encode())
    assert read_points(tmp_path / "points.txt").plane().tolist() == XY


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n", "no points"),
        ("1,2\n3\n", "line 2: expected x and y"),
        ("1,2\n3,,4\n", "line 2: expected x and y"),
        ("1,5 2,5\n", "line 1: expected x and y"),
        ("1,2\n\n3,four\n", "line 3: 'four'"),
        ("1 2 output 1\n3 4 output 1\n", "evaluate --data"),
    ],
)
def test_a_bad_row_is_named(tmp_path, text, cause):
    (tmp_path / "points.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_points(tmp_path / "points.csv")
