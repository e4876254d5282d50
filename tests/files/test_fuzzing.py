"""Whatever a file holds, each reader gives a usable result or one line that names the file."""

import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pytest
from helpers import cvrplib_text, tsplib_text
from hypothesis import given, settings
from hypothesis import strategies as st
from inputs import posed_problem, read

from jaxseq import InputError, files
from jaxseq.files.corpora import read_pairs
from jaxseq.files.inputs import Input
from jaxseq.files.starts import read_start
from jaxseq.tasks.datasets import read_dataset
from jaxseq.tasks.knapsack import read_knapsacks
from jaxseq.tasks.routes import read_cvrplib, read_routings

XY = [[0, 0], [3, 0], [3, 4.5], [-2, 1]]
SQUARE = files.Cities("", "EUCLIDEAN", np.array(XY))
TEXTS = [
    tsplib_text(XY),
    "DIMENSION: 3\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: UPPER_ROW\n"
    "EDGE_WEIGHT_SECTION\n1 2 3\nFIXED_EDGES_SECTION\n1 2\n-1\n",
    cvrplib_text(XY, [0, 1, 2, 3], 5),
    "TOUR_SECTION\n1\n3\n2\n4\n-1\n",
    "0 0 3 0 3 4 output 1 2 3 1\n0 0 0 4 1 1 output 1 2 3 1\n",
    'Trip\nname;lat;lon\n"Ayr";55,5;-4,6\nBath;51,4;-2,4\nTotal;1;1\n',
    "New York 1 2\nAyr 3 4\nBath 5 7\n",
    "\tA\tB\tC\nA\t\t5\t7\nB\t5\t\t3\nC\t7\t3\t\n",
    "item,weight,value\ntent,2.5,9\npan,1,4\n",
    "3 10\n5 4\n7 6\n1 9\n1 1 0\n",
    "2\n0 5 4\n1 7 6\n10\n",
    "one\nn 2\nc 10\n1,5,4,1\n2,7,6,1\n-----\n",
    "name,x,y,demand,ready,due,service\ndepot,0,0,,0,99,0\nAyr,3,4,2.5,1,20,1\nBath,6,8,4,0,50,2\n",
    "T\nVEHICLE\nNUMBER CAPACITY\n2 9\nCUSTOMER\n0 0 0 0 0 99 0\n1 3 4 5 10 20 2\n",
    "3 2 9\n0 0 0\n4 3 4\n5 6 8\n",
    cvrplib_text(XY, [0, 1, 2, 3], 5).replace("NODE", "VEHICLES: 2\nDISTANCE: 30\nNODE"),
    "from,to,km\nA,B,5\nA,C,7\nB,C,3\n",
    "d = [[0, 5, 7],\n [5, 0, 3],\n [7, 3, 0]]",
    "5\n7 3\n2 8 4\n",
    'name,place,NS\nP,"48.5, 2.25",N\nS,33°45\'S 70.5W,\n',
    '{"features": [{"geometry": {"type": "Point", "coordinates": [1, 2]}, "id": 1}]}',
    '<gpx><wpt lat="1" lon="2"><name>A</name></wpt></gpx>',
]
WORDS = st.sampled_from(
    [
        *'\n\n\n\r\t,,;;  "#-.0123\0\xa0é[]{}°$:NW',
        *("", "x", "y", "lat", "lon", "weight", "value", "name", "total", "output", "n", "EOF"),
        *("nan", "1e999", "1e-999", "1,5", "1.234", "-1", "9" * 30, "\u0663", "\xb2"),
    ]
)
COLUMNS = st.sampled_from([None, None, None, "x,y", "name,lon,lat", "value,weight", ""])
DECIMALS = st.sampled_from([None, None, None, "point", "comma"])


def binaries():
    book, workbook, array = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for row in [["x", "y"], *XY]:
        book.active.append(row)
    book.save(workbook)
    np.save(array, XY)
    return [array.getvalue(), gzip.compress(TEXTS[0].encode(), mtime=0), workbook.getvalue()]


BINARIES = binaries()


@st.composite
def damaged(draw, content, junk):
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(content)))
        end = start + draw(st.sampled_from([0, 0, 1, 1, 2, 8, 10**6]))
        content = content[:start] + draw(junk) + content[end:]
    return content


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzzing") / "made"


def is_finite(instance):
    return instance.size > 0 and np.isfinite(instance.plane()).all()


def check(path, content, columns=None, decimal=None):
    path.write_bytes(content)
    options = {"columns": columns, "decimal": decimal}
    for attempt in (
        lambda: posed_problem(Input(path, **options)),
        lambda: is_finite(files.read_points(path, **options)),
        lambda: all(map(is_finite, read_knapsacks(path, 9, **options))),
        lambda: all(map(is_finite, read_dataset(path, "convex_hull", **options).instances)),
        lambda: is_finite(read_cvrplib(path)),
        lambda: is_finite(read(path, "cvrp", capacity="9", **options)),
        lambda: sorted(read_start(path, SQUARE)) == [0, 1, 2, 3],
        lambda: sorted(files.read_tour(path, SQUARE)) == [0, 1, 2, 3],
        lambda: isinstance(read_pairs(path, []), list),
    ):
        try:
            usable = attempt()
        except InputError as error:
            [line] = str(error).splitlines()
            usable = "made" in line or line.startswith("--")
        assert usable


@pytest.mark.slow
@settings(max_examples=200)
@given(st.sampled_from(TEXTS).flatmap(lambda text: damaged(text, WORDS)), COLUMNS, DECIMALS)
def test_damaged_text(path, text, columns, decimal):
    check(path, text.encode(), columns, decimal)


@settings(max_examples=80)
@given(st.lists(WORDS, max_size=30).map("".join), COLUMNS, DECIMALS)
def test_any_text(path, text, columns, decimal):
    check(path, text.encode(), columns, decimal)


@settings(max_examples=60)
@given(st.binary() | st.sampled_from(BINARIES).flatmap(lambda x: damaged(x, st.binary(max_size=2))))
def test_damaged_bytes(path, content):
    check(path, content)


@settings(max_examples=15)
@given(st.data())
def test_a_damaged_sheet_in_a_sound_archive(path, data):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(BINARIES[-1])) as book, zipfile.ZipFile(file, "w") as copy:
        for part in book.namelist():
            text = book.read(part).decode()
            copy.writestr(part, data.draw(damaged(text, WORDS)) if "sheet1" in part else text)
    check(path, file.getvalue())


@given(st.text("0123456789 .e-x\n"))
def test_any_routes_beside_an_instance(path, text):
    path.with_suffix(".vrp").write_text(TEXTS[2])
    path.with_suffix(".sol").write_text(f"Route #1: 1 2\nRoute #2: {text}")
    try:
        outcome = sorted(read_routings(path.with_suffix(".vrp"))[0].best_stops)
    except InputError as error:
        outcome = len(str(error).splitlines())
    assert outcome in ([0, 0, 1, 2, 3], 1)
