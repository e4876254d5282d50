import gzip
import io
import tracemalloc
import zipfile

import numpy as np
import pytest
from helpers import cvrplib_text, tsplib_text

from jaxseq import InputError
from jaxseq.files import inputs, read_points
from jaxseq.files.inputs import Input
from jaxseq.tasks.knapsack import read_knapsacks
from jaxseq.tasks.routes import read_cvrplib

BILLION = "1000000000"


def npy_header(shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue()


def zipped(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", content)
    return file.getvalue()


@pytest.mark.parametrize(
    ("read", "content"),
    [
        (read_points, tsplib_text([[0, 0]]).replace(": 1", f": {BILLION}")),
        (read_points, f"DIMENSION: {BILLION}\nEDGE_WEIGHT_SECTION\nnever parsed\n"),
        (read_cvrplib, cvrplib_text([[0, 0]], [0], 5).replace(": 1", f": {BILLION}")),
        (read_knapsacks, f"{BILLION} 10\n1 2\n"),
        (read_knapsacks, f"made\nn {BILLION}\nc 10\n1,2,3,0\n"),
        (read_points, npy_header((10**9, 2)) + bytes(16)),
    ],
    ids=["tsplib", "matrix", "cvrplib", "knapsack", "blocks", "npy"],
)
def test_a_header_that_claims_a_billion_is_refused_with_nothing_allocated(tmp_path, read, content):
    (tmp_path / "made").write_bytes(content.encode() if isinstance(content, str) else content)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=BILLION):
            read(tmp_path / "made")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 4 * 2**20


@pytest.mark.parametrize(
    ("pack", "cause"), [(bytes, ": the file"), (gzip.compress, "unpacked"), (zipped, "unpacked")]
)
def test_a_file_over_the_size_limit_is_refused_packed_or_not(tmp_path, pack, cause):
    (tmp_path / "made").write_bytes(pack(b"1" * (2**20 + 1)))
    with pytest.raises(InputError, match=f"{cause}.* over the limit of 1 MiB"):
        Input(tmp_path / "made", limit=2**20).lines  # noqa: B018


@pytest.mark.parametrize(
    ("limit", "cause"), [("MAX_LINE", "line 2: over the limit of 3 char"), ("MAX_LINES", "3 lines")]
)
def test_too_long_a_line_and_too_many_are_refused(tmp_path, monkeypatch, limit, cause):
    monkeypatch.setattr(inputs, limit, 3)
    (tmp_path / "made").write_text("1,2\n3,40\n5,6\n7,8\n")
    with pytest.raises(InputError, match=cause):
        read_points(tmp_path / "made")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_table_of_too_many_rows_is_refused_before_its_end(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(inputs, "MAX_ROWS", 1000)
    (tmp_path / "made").write_bytes(pack(b"0.25,0.75\n" * 400_000 + b"\0"))
    with pytest.raises(InputError, match="over the limit of 1,000 lines"):
        read_points(tmp_path / "made")


@pytest.mark.parametrize("form", ["tsplib", "csv", "npy"])
def test_a_large_matrix_takes_little_more_memory_than_its_numbers(tmp_path, form):
    matrix = np.random.default_rng(0).integers(1, 999, (1000, 1000)) * (1.0 - np.eye(1000))
    head = "DIMENSION: 1000\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: FULL_MATRIX\n"
    if form == "npy":
        np.save(path := tmp_path / "made.npy", matrix)
    else:
        header, gap = (f"{head}EDGE_WEIGHT_SECTION", " ") if form == "tsplib" else ("", ",")
        np.savetxt(path := tmp_path / "made", matrix, "%d", gap, header=header, comments="")
    tracemalloc.start()
    try:
        found = read_points(path).matrix
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    np.testing.assert_array_equal(found, matrix)
    assert peak < 2.5 * matrix.nbytes


def test_too_many_points_are_refused(tmp_path):
    np.save(tmp_path / "made.npy", np.zeros((500_001, 2), np.int8))
    with pytest.raises(InputError, match="500001 points is over the limit of 500000"):
        read_points(tmp_path / "made.npy")
