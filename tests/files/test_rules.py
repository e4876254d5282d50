"""Nothing is guessed, skipped or ignored in silence, and people's own layouts are read."""

import dataclasses
import io
import json
import logging
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import tsplib_text
from hypothesis import given
from hypothesis import strategies as st
from inputs import posed_problem, read

from jaxseq import InputError
from jaxseq.files import matrices, read_points
from jaxseq.files.inputs import Input
from jaxseq.files.points import parse_points
from jaxseq.tasks.knapsack import read_knapsacks

ROADS = [[0, 5, 7, 2], [5, 0, 3, 8], [7, 3, 0, 4], [2, 8, 4, 0]]
PLACES = [[48.5, 2.25], [-33.75, -70.5]]


def test_one_line_says_what_was_read_and_remarks_name_the_rest(save, caplog):
    path = save("My trip\nStop,Lon,Lat,Phone\nAyr,1,2,555\n# closed\nBath,3,4,556\nTotal,4,6,\n")
    with caplog.at_level(logging.INFO, "jaxseq"):
        read(path)
    assert [message.replace(str(path), "F") for message in caplog.messages] == [
        "F: ignored 'Phone'; --columns says what each holds",
        "F: skipped line 1 ('My trip'), line 4 ('# closed'), line 6 ('Total 4 6')",
        "read F as tsp: 2 places, 'Lat' as lat, 'Lon' as lon, 'Stop' as name",
    ]


def test_a_folder_is_reported_once(tmp_path, caplog):
    for name in "abc":
        (tmp_path / name).write_text("1 10\n5 4\n")
    with caplog.at_level(logging.INFO, "jaxseq"):
        read_knapsacks(tmp_path)
    assert caplog.messages == [f"read {tmp_path}: 3 instances, from the folder's files"]


def test_a_pipe_is_read_once_though_the_input_is_copied(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"x,y\n1,2\n3,4\n")))
    source = Input(Path("-"))
    assert parse_points(dataclasses.replace(source, problem=posed_problem(source))).size == 2


@pytest.mark.parametrize(
    ("text", "remark"),
    [
        ("Ort;Ost;Nord\nAyr;15;2\nBath;3;4\n", "'Ost' and 'Nord' are x and y.*--columns name,x,y"),
        ('name,where\nAyr,"1.5, 2"\nBath,"3, 4"\n', "'where' holds lat and then lon; --columns"),
        ("x y\n1.200 950\n3 4\n", "'1.200' .* guess is --decimal point"),
        ("A,B,5\nA,C,7\nB,C,3\n", "guess is --columns from,to,distance"),
        ("0 5 7\n0 0 3\n0 0 0\n", "half the distances are zero"),
        (",A,B,C,note\nA,0,5,7,far\nB,5,0,3,\nC,7,3,0,\n", "ignored 'note'"),
        (tsplib_text([[0, 0], [0.3, 0.4]]), "--distances exact"),
        (tsplib_text(PLACES).replace("EOF", "TOUR_SECTION\n1 2"), "ignored the TOUR_SECTION"),
    ],
)
def test_a_guess_gets_a_remark(save, caplog, text, remark):
    read(save(text))
    assert re.search(remark, caplog.text)


@pytest.mark.parametrize(
    ("rows", "names"),
    [
        ("a,4,5\nTotal,1,2\nb,6,7", "a Total b"),
        ("a,4,5\nb,6,7\nTotal,1,2", "a b Total"),
        ("Total,1,2\na,4,5\nb,6,7", "Total a b"),
        ("#1,4,5\n# 2,6,7\n# gone, for now", "#1 # 2"),
        ("Total,10,12\na,4,5\nb,6,7", "a b"),
        ("a,4,5\nb,6,7\nFood total,10,12\nc,1,2\nTools Total,1,2\nGrand Total,11,14", "a b c"),
        ("a,4,5\nb,6,7\n,10,12\nc,1,2\nd,1,1\n,2,3\n,12,15", "a b c d"),
        ("a,4,5\nSub-total,,9\nb,6,7\nTotal,,", "a b"),
        ("a,4,5\nb,6,7\nTotal,90,99", "a b"),
    ],
)
def test_a_total_is_no_item_and_no_item_is_a_total(save, rows, names):
    assert " ".join(read(save(f"item,weight,value\n{rows}\n"), capacity=9).names) == names


@pytest.mark.parametrize(
    ("rows", "capacity", "decimal", "numbers"),
    [
        ('a,1,$5\nb,2,"$1,200.50"', "3", None, (1200.5, 3)),
        ("a;1;5 €\nb;2;1.200,50 €", "2,5", None, (1200.5, 2.5)),
        ("a;1,5;5\nb;1.000,5;7", "1.500", None, (7, 1500)),
        ("a;1,5;5\nb;2;7", "1,500", None, (7, 1.5)),
        ("a;1;5\nb;2;7", "1,500", "point", (7, 1500)),
        ("a;1;5\nb;2;7", "1 500", None, (7, 1500)),
        ("a;1,5;5\nb;2;7", "2.5", "comma", (7, 2.5)),
        ("a;1,5;5\nb;2;7", 1.125, "comma", (7, 1.125)),
    ],
)
def test_flags_and_cells_share_the_rules_for_numbers(save, rows, capacity, decimal, numbers):
    header = "item,weight,value".replace(",", rows[1])
    found = read(save(f"{header}\n{rows}\n"), capacity=capacity, decimal=decimal)
    assert (found.plane()[1, 1], found.stated_capacity) == numbers


def feature(lat, lon, /, **properties):
    point = {"type": "Point", "coordinates": [lon, lat, 35]}
    return {"type": "Feature", "geometry": point, "properties": properties}


GEOJSON = {"features": [feature(*PLACES[0], name="P", lat=1), feature(*PLACES[1], name="S")]}
GPX = '<?xml version="1.0"?>\n<gpx xmlns="http://www.topografix.com/GPX/1/1">{}</gpx>'
WAYPOINTS = '<wpt lat="48.5" lon="2.25"><name>P</name></wpt>'
WAYPOINTS += '<wpt lon="-70.5" lat="-33.75"><name>S</name></wpt>'


@pytest.mark.parametrize(
    "text",
    [
        "name,lat,lon\nP,48.5°,2.25°\nS,-33.75°,-70.5°",
        "name;lat;lon\nP;48,5 N;2,25 E\nS;33,75°S;W 70,5",
        "name\tlat\tlon\nP\t48°30'N\t2°15'0\"E\nS\t33° 45\u2032 S\t70°29'60\"W",
        "name,lat,NS,lon,EW\nP,48.5,N,2.25,E\nS,33.75,S,70.5,W",
        "name,lat,lon,lat_dir,lon_dir\nP,48.5,2.25,north,east\nS,33.75,70.5,south,west",
        "name,Latitude (°N),Longitude (°W)\nP,48.5,-2.25\nS,-33.75,70.5",
        "P,2.25E,48.5N\nS,70.5W,33.75S",
        'name,coordinates\nP,"48.5, 2.25"\nS,"-33.75,-70.5"',
        "name;lon/lat\nP;(2.25, 48.5)\nS;(-70.5, -33.75)",
        "location,name\n48.5°N 2.25°E,P\n33.75°S 70.5°W,S",
        "WKT,name\nPOINT (2.25 48.5),P\nPOINT(-70.5 -33.75),S",
        json.dumps(GEOJSON),
        json.dumps(GEOJSON, indent=1),
        GPX.format(WAYPOINTS),
        GPX.format(f"<trk><trkseg>{WAYPOINTS.replace('wpt', 'trkpt')}</trkseg></trk>"),
    ],
)
def test_places_on_the_globe_read_the_same_in_every_spelling(save, text):
    found = read(save(text))
    assert (found.rule, found.coordinates.tolist(), found.names) == ("SPHERE", PLACES, ("P", "S"))


def test_what_is_no_point_in_geojson_is_named(save, caplog):
    road = {"geometry": {"type": "LineString", "coordinates": [[0, 0], [1, 1]]}}
    assert read(save(json.dumps({"features": [road, *GEOJSON["features"]]}))).size == 2
    assert "feature 1 ('LineString')" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "5\n7 3\n2 8 4\n",
        "4 4\n0 5 7 2\n5 0 3 8\n7 3 0 4\n2 8 4 0\n",
        ",A,B,C\nB,5\nC,7,3\nD,2,8,4\n",
        ",A,B,C,D\nB,5,,,\nC,7,3,,\nD,2,8,4,\n",
        ",B,C,D\nA,5,7,2\nB,,3,8\nC,,,4\n",
        "id,name,7,3,9,1\n7,A,0,5,7,2\n3,B,5,0,3,8\n9,C,7,3,0,4\n1,D,2,8,4,0\n",
        "| |A|B|C|D|\n|-|-:|-|-|-|\n|A|0|5|7|2|\n|B|5|0|3|8|\n|C|7|3|0|4|\n| D | 2 | 8 | 4 | 0 |\n",
        "5 7 2\n3 8\n4\n",
        "0 5 7 2\n0 3 8\n0 4\n0\n",
        json.dumps(ROADS),
        json.dumps(ROADS, indent=2),
        repr(np.array(ROADS, np.float32)),
        str(np.array(ROADS)),
        'data["distance_matrix"] = [\n    # fmt: off\n' + ",\n".join(map(str, ROADS)) + ",\n]",
        "int d[4][4] = " + str(ROADS).replace("[", "{").replace("]", "}") + ";",
        "D = [0 5 7 2; 5 0 3 8; 7 3 0 4; 2 8 4 0];",
        "1,A,0,5,7,2\n2,B,5,0,3,8\n3,C,7,3,0,4\n4,D,2,8,4,0\n",
        "name,id,D,C,B,A\nA,7,2,7,5,0\nB,3,8,3,0,5\nC,9,4,0,3,7\nD,1,0,4,8,2\n",
        "km;to;from\n5;B;A\n7;C;A\n2;D;A\n3;C;B\n8;B;D\n4;D;C\n0;D;D\n",
        "i j cost\n1 2 5\n1 3 7\n1 4 2\n2 3 3\n2 4 8\n3 4 4\n",
    ],
)
def test_distances_read_the_same_in_every_layout(save, text):
    assert read(save(text)).matrix.tolist() == ROADS


@given(
    st.integers(0, 99), st.sampled_from(",;\t "), st.integers(0, 2), st.booleans(), st.booleans()
)
def test_a_large_square_reads_as_a_small_one_does(save, seed, separator, margin, above, commas):
    matrix = np.random.default_rng(seed).integers(1, 9999, (6, 6)) / 4 * (1 - np.eye(6))
    names = [f"T{i}" for i in range(6)]
    rows = [[*[str(i), names[i]][2 - margin :], *map(str, x)] for i, x in enumerate(matrix)]
    rows[:0] = [["id", "from"][2 - margin :] + names] * above
    text = "\n".join(map(separator.join, rows))
    source = Input(save(text.replace(".", ",") if commas and separator != "," else text))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(matrices, "_LARGE", 5)
        large = matrices.large_square("", source.table)
    for found in (large, parse_points(source)):
        assert found.matrix.tolist() == matrix.tolist()
        assert found.names == (tuple(names) if margin or above else None)


def test_three_places_under_their_count_are_no_knapsack(save):
    assert read(save("3 3\n0 5 7\n5 0 3\n7 3 0\n")).tour_length([0, 1, 2]) == 15


def test_a_list_of_pairs_may_differ_by_direction(save):
    found = read(save("from,to,distance\nA,B,1\nB,A,2\nB,C,3\nC,A,4\n"))
    assert found.matrix.tolist() == [[0, 1, 4], [2, 0, 3], [4, 3, 0]]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (
            "Name,Zip code,Parcels\nA,10115,3\nB,10247,1\n",
            {},
            "'Zip code' and 'Parcels'.*--columns",
        ),
        ("lat,lon\n2.25E,48.5N\n", {}, "line 2: '2.25E' is no angle to the N or S"),
        ("lat,lon\n-2.25N,48.5\n", {}, "line 2: '-2.25N'"),
        ("lat,lon\n2°75'N,48.5\n", {}, "line 2"),
        ("weight,value\n1,$5\n2,€6\n", {"capacity": 3}, r"mixes \$ and €"),
        ("weight,value\n1,5\n", {"capacity": "1,500"}, "--capacity: '1,500' .*--decimal"),
        ("weight,value\n1,5\n", {"capacity": 3, "distances": "exact"}, "this is a knapsack"),
        ("lat,lon\n1,2\n", {"distances": "rounded"}, "the rule here is SPHERE"),
        ("from,to,km\nA,B,1\nB,C,2\n", {}, "from 'A' to 'C'"),
        ("from,to,km\nA,B,1\nA,B,2\n", {}, "line 3: .* differs"),
        ('{"features": [{"geometry": 1}]}', {}, "not sound GeoJSON"),
        ("<gpx><wpt>", {}, "not sound GeoJSON or GPX"),
        (tsplib_text(PLACES).replace("EOF", "EDGE_DATA_SECTION\n1 2\n-1"), {}, "EDGE_DATA"),
        (tsplib_text(PLACES).replace("EOF", "FIXED_EDGES_SECTION\n1 2\n-1"), {}, "FIXED_EDGES"),
        (tsplib_text(PLACES).replace("EOF", "FIXED_EDGES :\n1 2\n-1"), {}, "FIXED_EDGES"),
        ("x,y,é\n1,2,3\n", {"encoding": "ascii"}, "line 1: this is not ascii text.*--encoding"),
        ("x,y\n1,2\n", {"encoding": "hex"}, "'hex' is no encoding"),
    ],
)
def test_what_would_give_a_wrong_answer_is_refused(save, text, options, cause):
    with pytest.raises(InputError, match=cause):
        read(save(text), **options)


@pytest.mark.parametrize(
    ("how", "lengths"), [(None, (2, 1.38)), ("rounded", (2, 2)), ("truncated", (2.8, 1.2))]
)
def test_the_rule_for_distances_can_be_replaced(save, how, lengths):
    diagonal, roads = tsplib_text([[0, 0], [1, 1]]), "0,0.1,9\n9,0,0.69\n0.59,9,0\n"
    assert read(save(diagonal), distances=how).tour_length([0, 1]) == lengths[0]
    assert read(save(roads), distances=how).tour_length([0, 1, 2]) == lengths[1]
    assert read(save(diagonal), distances="exact").tour_length([0, 1]) == pytest.approx(8**0.5)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1251", ["Москва", "Казань", "Сочи"]),
        ("cp1251", ["Київ", "Львів"]),
        ("cp1252", ["Málaga", "A Coruña"]),
        ("cp1252", ["Café", "Ayr"]),
        ("cp1252", ["Tromsø", "Joe\u2019s €"]),
        ("utf-16", ["東京", "Ayr"]),
        ("utf-8", ["é", "Ayr"]),
    ],
)
def test_the_encoding_is_found_and_a_guess_is_called_one(save, caplog, encoding, names):
    text = "name,x,y\n" + "".join(f"{name},55.75,37.62\n" for name in names)
    assert list(read(save(text.encode(encoding))).names) == names
    assert ("guess" in caplog.text and "--encoding" in caplog.text) == encoding.startswith("cp")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(save, encoding):
    text = "name,x,y\n" + f"{'a' * 1000},1,2\n" * 1100 + "São Tomé,3,4\n"
    assert read_points(save(text.encode(encoding))).names[-1] == "São Tomé"


def test_an_encoding_that_is_named_is_no_guess(save, caplog):
    path = save("name,x,y\nŁódź,1,2\n".encode("cp1250"))
    assert (read_points(path, encoding="cp1250").names, caplog.text) == (("Łódź",), "")


@pytest.mark.parametrize("text", ["10 3\n5 4\n7 6\n1 9\n", "10\n3\n5 4\n7 6\n1 9\n"])
def test_a_knapsacks_capacity_may_come_first(save, text):
    found = read(save(text), "knapsack")
    assert (found.weights, found.values, found.capacity) == ([4, 6, 9], [5, 7, 1], 10)
