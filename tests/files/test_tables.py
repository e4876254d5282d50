import csv
import gzip
import io
import sys

import numpy as np
import openpyxl
import pytest
from helpers import tsplib_text
from hypothesis import given, settings
from hypothesis import strategies as st
from inputs import posed_problem

from jaxseq import InputError
from jaxseq.files import read_points
from jaxseq.files.inputs import Input
from jaxseq.tasks.datasets import read_dataset
from jaxseq.tasks.knapsack import read_knapsacks

NAMES = ("São Tomé", "Ayr", "St. John's, NL", "=Cork")
PLACES = [[0.34, 6.73], [55.46, -4.63], [47.56, -52.71], [51.9, -8.47]]
ROADS = [[0, 5, 7], [5, 0, 3], [7, 3, 0]]


def workbook(*sheets, active=0):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for index, rows in enumerate(sheets):
        sheet = book.create_sheet() if index else book.active
        for row in rows:
            sheet.append(row)
    book.active = active
    book.save(file)
    return file.getvalue()


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@st.composite
def saved(draw, header, rows, reorder=True):
    """The table's bytes, with any mixture of the habits of spreadsheets and people."""
    pick = lambda *options: draw(st.sampled_from(options))  # noqa: E731
    mark, case = pick(".", ","), pick(str, str.upper, str.title) if reorder else str
    rows = [[str(x).replace(".", mark) if isinstance(x, float) else x for x in row] for row in rows]
    rows = [list(map(case, header))] * bool(header) + rows
    if reorder and header:
        order = draw(st.permutations(range(len(header))))
        rows = [[row[i] for i in order] for row in rows]
    rows.insert(pick(0, 1, 2, len(rows)), pick([], [""] * len(rows[0])))
    rows[:0] = pick([], [["Summer trip"], []], [["# Saved on 3 May"]])
    text, separator = io.StringIO(), pick(",", ";", "\t", " ")
    quoting, end = pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL), pick("\n", "\r\n", "\r")
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=end).writerows(rows)
    data = text.getvalue().encode(pick("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "latin-1"))
    return pick(bytes, gzip.compress)(data)


@settings(max_examples=100)
@given(st.data(), st.sampled_from([("x", "y"), ("latitude", "longitude"), ()]))
def test_points_read_the_same_however_they_are_saved(save, data, axes):
    rows = [[name, *place] for name, place in zip(NAMES, PLACES, strict=True)]
    found = read_points(save(data.draw(saved(["name", *axes] if axes else [], rows))))
    assert (found.coordinates.tolist(), found.names) == (PLACES, NAMES)
    assert found.rule == ("SPHERE" if "latitude" in axes else "EUCLIDEAN")


@settings(max_examples=30)
@given(saved(["item", "weight", "value"], [["tent", 2.5, 9], ["crème brûlée", 0.25, 40]]))
def test_items_read_the_same_however_they_are_saved(save, content):
    assert posed_problem(Input(save(content))) == "knapsack"
    [found] = read_knapsacks(save(content), 3)
    assert found.plane().tolist() == [[2.5, 9], [0.25, 40]]
    assert found.names == ("tent", "crème brûlée")


@settings(max_examples=50)
@given(st.data(), st.booleans(), st.booleans())
def test_distances_read_the_same_however_they_are_saved(save, data, above, left):
    names, matrix = NAMES[:3], [[0, 1.5, 2], [3, 0, 4.25], [5, 6, 0]]
    rows = [[name] * left + row for name, row in zip(names, matrix, strict=True)]
    header = ["from"] * left + list(names) if above else []
    found = read_points(save(data.draw(saved(header, rows, reorder=False))))
    assert (found.matrix.tolist(), found.names) == (matrix, names if above or left else None)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("New York 1.5 2\nAyr 3 -4\n", ("New York", "Ayr")),
        ("town x (km) y (km)\nNew York 1,5 2\nAyr 3 -4\n", ("New York", "Ayr")),
        ("name\t\tx\ty\nNew York\t1.5\t2\nAyr\t\t3\t-4\n", ("New York", "Ayr")),
        ("# x y\n1.5 2\n# the far one\n3 \u22124\n", None),
        ('"x" "y"\n"1" 1.5 2\n"2" 3 -4\n', ("1", "2")),
        (",0,1\n0,1.5,2\n1,3,-4\n", ("0", "1")),
        ("2\n1.5 2\n3 -4\n", None),
        ("1.5 2\n# batch 2\n3 -4\n", None),
        ("name,x,y\nAyr,1.5,2\n# Cork is closed\nBath,3,-4\n", ("Ayr", "Bath")),
        ("name,brand,x,y\nAyr,Esso,1.5,2\nBath,Total,3,-4\n", ("Ayr", "Bath")),
        ("Ayr 1.5 2\nNew Total 3 -4\nGrand Total 4.5 -2\n", ("Ayr", "New Total")),
        ('name x y\n"Troy, NY" 1.5 2\n"Bath, ME" 3 -4\n', ("Troy, NY", "Bath, ME")),
        ("A tour of 2 towns\n1.5 2\n3 -4\n", None),
        ('"Best" towns, by x, y\nName: mine\nx,y\n1.5,2\n3,-4\n', None),
        ("id,Y_coord,X_coord,note\n17,2,1.5,far\n4,-4,3,near\n", ("17", "4")),
        ("id,city,x,y\n1,Ayr,1.5,2\n2,Bath,3,-4\n", ("Ayr", "Bath")),
        ("x,y,checked\n1.5,2,yes\n3,-4,yes\n", None),
        ("Ort;Ost;Nord\nAyr;1,5;2\nBath;3;-4\n", ("Ayr", "Bath")),
        ("1.5,2,Ayr\n3,-4,Bath\n", ("Ayr", "Bath")),
        (',,name,x,y\n,,"A\nyr\x7f",1.5,2\n,,,3,-4\n', ("A yr", "1")),
    ],
)
def test_typed_and_exported_tables_give_their_points_and_names(save, text, names):
    found = read_points(save(text))
    assert (found.coordinates.tolist(), found.names) == ([[1.5, 2], [3, -4]], names)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("0\n5 0\n7 3 0\n", None),
        ("3 3\n0 5 7\n0 0 3\n0 0 0\n", None),
        (",A,B,C\nA\nB,5\nC,7,3\n", ("A", "B", "C")),
        (",X,Y,Z\nX,,5,7\nY,,,3\nZ,,,\n", ("X", "Y", "Z")),
        ("from,C,A,B,note\nA,7,0,5,far\nB,3,5,0\nC,0,7,3\n", ("A", "B", "C")),
        ("id,30,10,20\n30,0,5,7\n10,5,0,3\n20,7,3,0\n", ("30", "10", "20")),
        ("New York - 5 7\nAyr 5 - 3\nBath 7 3 -\n", ("New York", "Ayr", "Bath")),
        ("\tA\tB\tC\nA\t\t5\t7\nB\t5\t\t3\nC\t7\t3\t\n", ("A", "B", "C")),
    ],
)
def test_a_table_of_distances_may_be_half_or_in_another_order(save, text, names):
    found = read_points(save(text))
    assert (found.matrix.tolist(), found.names) == (ROADS, names)


@pytest.mark.parametrize(("second", "size"), [("2.0,3.5", 3), ("2,3.5", 4)])
def test_0_and_1_are_pandas_header_unless_other_numbers_are_written_so(save, second, size):
    assert read_points(save(f"0,1\n{second}\n0.5,0.25\n4.5,1.0\n")).size == size


def test_x_and_y_that_are_called_degrees_too_are_degrees(save):
    found = read_points(save("Name,X (lon),Y (lat)\nAyr,-4.6,55.5\n"))
    assert (found.rule, found.coordinates.tolist()) == ("SPHERE", [[55.5, -4.6]])


@pytest.mark.parametrize(
    "text", ["Nr;Stadt;Breite;Länge\n1;Ayr;55,5;-4,6\n", "Ayr,UK,55.5,-4.6\n", "55.5 -4.6 Ayr\n"]
)
def test_the_columns_that_a_remark_suggests_fit_the_table(save, caplog, text):
    assert read_points(save(text)).rule == "EUCLIDEAN"
    found = read_points(save(text), columns=caplog.messages[0].split()[-1])
    assert (found.rule, found.names) == ("SPHERE", ("Ayr",))
    assert found.coordinates.tolist() == [[55.5, -4.6]]


def test_points_whose_last_rows_look_square_stay_points(save):
    assert read_points(save("1 9 9\n2 8 7\n3 4 1\n4 3 2\n5 0 3\n")).size == 5


@pytest.mark.parametrize(
    ("text", "cause", "options", "first"),
    [
        ("7,1,2\n", "line 1: .*--columns", {"columns": "name,y,x"}, [2, 1]),
        ("x,y,lat,lon\n1,2,3,4\n", "--columns x,y", {"columns": ",,lat,lon"}, [3, 4]),
        ("x,y,x\n1,2,3\n", "more than one .*--columns", {"columns": ["_", "y", "x"]}, [3, 2]),
        ("lat,Länge\n1,2\n", "'Länge'.*--columns", {"columns": "lat,lon"}, [1, 2]),
        ("lat,lon\n120,30\n", "line 2: 120 .*--columns", {"columns": "lon,lat"}, [30, 120]),
        ('x,y\n"1,234",5\n', "line 2: '1,234'.*--decimal", {"decimal": "point"}, [1234, 5]),
        ("x\ty\n1,234\t5\n", "line 2: '1,234'.*--decimal", {"decimal": "comma"}, [1.234, 5]),
        ("x\ty\n1.200\t1\n9\t1\n", "line 2: '1.200'.*--decimal", {"decimal": "comma"}, [1200, 1]),
        ("x;y\n1.200;950\n", "line 2: '1.200'.*--decimal", {"decimal": "comma"}, [1200, 950]),
    ],
)
def test_what_is_ambiguous_names_the_flag_that_settles_it(save, text, cause, options, first):
    with pytest.raises(InputError, match=cause):
        read_points(save(text))
    assert read_points(save(text), **options).coordinates[0].tolist() == first


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("x;y\n1.234,5;1.200\n", [1234.5, 1200]),
        ('x,y\n"1,234.5","1,200"\n', [1234.5, 1200]),
        ("x;y\n1\xa0234,5;1,200\n", [1234.5, 1.2]),
        ("lat\tlon\n52,520\t13,405\n", [52.52, 13.405]),
    ],
)
def test_other_numbers_show_what_a_mark_means(save, text, first):
    assert read_points(save(text)).coordinates.tolist() == [first]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("Ayr,n/a,2\nBath,3,4\nCork,5,6\n", {}, "line 1: 'n/a'"),
        ("Ayr,,2\nBath,3,4\nCork,5,6\n", {}, "line 1: a number is missing"),
        ("nan,7,2,3\n7,0,4,5\n2,4,0,6\n3,5,6,0\n", {}, "line 1: 'nan' is on the"),
        ("A,B,C,D\n,7,2,3\n7,0,4,5\n2,4,0,6\n3,5,6,0\n", {}, "line 2: '' is on the diagonal"),
        ("id,x\n1,5\n2,7\n", {}, "under 'id' and 'x'"),
        ("n\tx\ty\tz\na\t\t5\t3\nb\t4\t5\t\n", {}, "line 2: a number is missing"),
        ("nan,nan\n3,4\n", {}, "'nan'"),
        ("x,y\n1,5,2,5\n", {}, "line 2: expected x and y, found 4"),
        ('x,y,name\n1,2,"Ayr\n3,4,Bath\n', {}, "line 2: a quote is not closed"),
        ("x,y\n1,2\nx,y\n3,4\n", {}, "line 3: 'x'"),
        ("1,2\n", {"columns": "a,b"}, "must say which columns hold x and y"),
        ("1,2\n", {"columns": "name,x,y"}, "line 1: expected x and y"),
        ("1.5;2\n", {"decimal": "comma"}, "'1.5' is no number with a decimal comma"),
        ("1,2\n", {"decimal": ","}, "point or comma"),
        (tsplib_text(PLACES), {"columns": "x,y"}, "--columns is for a table"),
    ],
)
def test_no_row_is_dropped_or_misread_in_silence(save, text, options, cause):
    with pytest.raises(InputError, match=cause):
        read_points(save(text), **options)


def test_named_places_that_may_be_degrees_get_a_remark(save, caplog):
    assert read_points(save("Perth;115.9;-31.9\nDili;125.6;-8.6\n")).rule == "EUCLIDEAN"
    assert "--columns name,lon,lat" in caplog.text


@pytest.mark.parametrize("text", ["3,10\n5,4\n7,6\n1,9\n", "My kit\n3\n10,0\n5;4\n7;6\n1;9\n"])
def test_a_counted_knapsack_may_have_any_separator(save, text):
    assert posed_problem(Input(save(text))) == "knapsack"
    assert read_knapsacks(save(text))[0].weights == [4, 6, 9]


def test_a_workbook_gives_its_open_sheet_or_else_the_first_with_a_table(save):
    places = [["Trip"], [], [None, "Lon", "Name", "Lat"]]
    places += [[None, lon, f" {name}", lat] for name, (lat, lon) in zip(NAMES, PLACES, strict=True)]
    sheets = [["Notes"]], places, ROADS
    found = read_points(save(workbook(*sheets), "made.xlsx"))
    assert (found.coordinates.tolist(), found.names) == (PLACES, NAMES)
    assert read_points(save(workbook(*sheets, active=2), "made.xlsx")).matrix.tolist() == ROADS


def test_a_workbook_needs_its_extra(save, monkeypatch):
    path = save(workbook(ROADS), "made.xlsx")
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(InputError, match=r"made\.xlsx.*jaxseq\[xlsx\]"):
        read_points(path)


def test_an_npy_file_holds_points_distances_items_or_a_data_set(save):
    xy = np.asfortranarray(PLACES, ">f8")
    assert read_points(save(gzip.compress(npy(xy)))).coordinates.tolist() == PLACES
    assert read_points(save(npy(xy[:, ::-1])), columns="lon,lat").coordinates.tolist() == PLACES
    assert read_points(save(npy(ROADS))).matrix.tolist() == ROADS
    [items] = read_knapsacks(save(npy(np.float32([[5, 0.1], [7, 0.2]]))), 1, columns="value,weight")
    assert items.packed_weight([0, 1]) == 0.3
    instances, _ = read_dataset(save(npy([xy, 2 * xy])))
    np.testing.assert_array_equal([cities.coordinates for cities in instances], [xy, 2 * xy])
    with pytest.raises(InputError, match="plain numbers, not object"):
        read_points(save(npy(xy.astype(object))))


@pytest.mark.parametrize("text", ["1 2\n3 4\n5 6\n7 9", "0 1 2 3\n1 0 4 5\n2 4 0 6\n3 5 6 0"])
def test_a_table_is_a_data_set_of_one_instance(save, text):
    assert [cities.size for cities in read_dataset(save(text)).instances] == [4]


def test_a_folder_of_packed_tsplib_files_is_a_data_set(tmp_path):
    (tmp_path / "made.tsp.gz").write_bytes(gzip.compress(tsplib_text(PLACES).encode()))
    assert read_dataset(tmp_path).instances[0].coordinates.tolist() == PLACES


def test_the_odd_public_files_are_read(data):
    sizes = {"br17": 17, "china": 34, "dj38": 38, "european_cities": 24, "ftv33": 34, "p01_d": 15}
    sizes |= {"qa194": 194, "small": 30, "uy734": 734, "wi29": 29}
    paths = [path for path in (data / "tsplib" / "odd").iterdir() if path.stem != "optima"]
    assert {posed_problem(Input(path)) for path in paths} == {"tsp"}
    found = {path.stem: read_points(path) for path in paths}
    assert {name: cities.size for name, cities in found.items()} == sizes
    assert {name for name, cities in found.items() if cities.names} == {"china", "european_cities"}
