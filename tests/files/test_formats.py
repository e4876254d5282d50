"""What other programs write is read with its limits, or is refused as what it is."""

import io
import json
import pickle
import zipfile

import numpy as np
import openpyxl
import pytest
from helpers import cvrplib_text, tsplib_text
from inputs import posed_problem, read

from jaxseq import InputError, tasks
from jaxseq.files.inputs import Input
from jaxseq.tasks.datasets import read_dataset
from jaxseq.tasks.routes import read_routings

XY, INF = [[0, 0], [3, 0], [3, 4], [0, 4]], np.inf
TSP, VRP = tsplib_text(XY), cvrplib_text(XY, [0, 5, 5, 7], 10)
CLOSED = [[0, 5, INF, INF], [5, 0, 3, 8], [INF, 3, 0, 4], [2, 8, 4, 0]]


def with_field(text, field):
    return text.replace("DIMENSION", f"{field}\nDIMENSION")


def npz(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def zipped(name, content):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(name, content)
    return file.getvalue()


def closed(word, separator=","):
    return "\n".join(separator.join(word if x == INF else str(x) for x in row) for row in CLOSED)


@pytest.mark.parametrize("key", ["VEHICLES", "SALESMEN", "NUM_VEHICLES", "max_vehicles", "TRUCKS"])
def test_a_fleet_is_obeyed_under_any_name_and_a_tour_has_one_vehicle(save, key):
    assert read(save(with_field(VRP, f"{key} : 2"))).vehicles == 2
    assert read(save(with_field(TSP, f"{key} : 1\nAUTHOR : me\nBEST_KNOWN : 14"))).size == 4
    with pytest.raises(InputError, match=f"keep to its {key.upper()}"):
        read(save(with_field(TSP, f"{key} : 2")))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (with_field(VRP, "RISK_THRESHOLD : 9"), "keep to its RISK_THRESHOLD"),
        (with_field(VRP, "CAPACITY : 20"), "a second CAPACITY"),
        (with_field(TSP, "COST_LIMIT : 9"), "keep to its COST_LIMIT"),
        (TSP.replace("EOF", "TIME_WINDOW_SECTION\n1 0 9"), "keep to its TIME_WINDOW_SECTION"),
        (VRP.replace(": CVRP", ": MDVRP"), "several depots"),
        ("6 2 1 2\n0 9\n0 9\n1 5 4 0 7 1 2 1 2 0 9\n2 6 5 0 0 0 0 0 9\n", "Cordeau's .* 2 depots"),
        (pickle.dumps(XY, 2), "pickle"),
        (pickle.dumps(XY, 5), "pickle"),
        (zipped("set/data.pkl", pickle.dumps(XY)), "pickle"),
        (npz(locs=np.array([{}], object)), "pickle"),
        ('{"vehicles": [], "shipments": []}', "VROOM"),
        ('{"code": "NoTable", "message": ""}', "OSRM's error 'NoTable'"),
        ('{"durations": [[0, 1, 2], [1, 0, 3]]}', "sources .* are not its destinations"),
        ('{"distances": [[0, 1], [1, 0]], "demands": [0, 1]}', "'demands' .* may be a limit"),
        ('{"stops": []}', "the keys 'stops' is neither"),
        (npz(a=XY, b=XY), "'a', 'b', none is named locs"),
        (npz(locs=XY, depot=[0, 0], prize=[1] * 4), "keep to its 'prize'"),
        (npz(locs=[XY], depot=[XY[:2]], demand=[[1] * 4], capacity=[9]), "several depots"),
        (npz(locs=[XY], depot=[XY[0]], demand=[[1] * 2], capacity=[9]), "'demand' must hold"),
        ("von,nach,km,min\nA,B,1,2\nA,C,2,3\nB,C,3,4\nB,A,1,2\n", "--columns from,to,distance"),
        ("site,distance_km,drive_min\nA,1,2\nB,2,3\n", "no header names coordinates"),
        (closed("").replace("0,5,,", "0,5,"), "line 1: a number is missing"),
        ("item,weight,value,quantity\na,1,2,3\n", "keep to 'quantity'"),
    ],
    ids=lambda x: x if isinstance(x, str) and len(x) < 40 else "",
)
def test_it_is_refused_as_what_it_is(save, content, cause):
    with pytest.raises(InputError, match=cause):
        read(save(content))


@pytest.mark.parametrize("text", [TSP, VRP, "0 0\n1 1\n", "weight,value\n1,2\n"])
def test_a_speed_is_refused_where_it_would_do_nothing(save, text):
    with pytest.raises(InputError, match="--speed is for a table of deliveries"):
        read(save(text), speed=30)


def test_a_knapsacks_capacity_may_have_a_column(save):
    assert read(save("weight,value,capacity\n1,2,7\n3,4,\n")).stated_capacity == 7


@pytest.mark.parametrize(
    "content",
    [
        *(closed(word) for word in ("", "inf", "Infinity", "null", "None", "-", "\u221e", "1e308")),
        closed("inf", " "),
        f"```csv\n{closed('inf')}\n```",
        closed("", "\t"),
        json.dumps(CLOSED),
        json.dumps(CLOSED).replace("Infinity", "null"),
        str(CLOSED).replace("inf", "float('inf')"),
        repr(np.array(CLOSED)),
        json.dumps({"code": "Ok", "distances": CLOSED}).replace("Infinity", "null"),
        "DIMENSION: 4\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: FULL_MATRIX\n"
        f"EDGE_WEIGHT_SECTION\n{closed('inf', ' ')}",
        "from,to,km\nA,B,5\nA,C,\nA,D,inf\nD,A,2\nB,C,3\nB,D,8\nC,D,4\n",
        npz(cost_matrix=[CLOSED]),
    ],
    ids=range(19),
)
def test_a_forbidden_road_is_infinite_however_it_is_written(save, content):
    assert read(save(content)).matrix.tolist() == CLOSED


def test_an_array_may_forbid_a_road_and_a_half_stays_symmetric(save):
    given = [[None if x == INF else x for x in row] for row in CLOSED]
    assert read("the array", given=given).matrix.tolist() == CLOSED
    half = read(save(",A,B,C\nA,0,,\nB,5,0,\nC,,3,0\n"))
    assert half.matrix.tolist() == [[0, 5, INF], [5, 0, 3], [INF, 3, 0]]


@pytest.mark.parametrize(
    "header",
    [
        "from_site_id,to_site_id,distance_km,drive_min",
        "OriginID,DestinationID,Total_Length,Total_Time",
        "Origin postcode,Destination postcode,Road distance in kilometres,Minutes",
        "city_from,city_to,travel_time_seconds,tolls",
    ],
)
def test_a_list_of_roads_may_have_long_headings(save, header):
    found = read(save(f"{header}\nA,B,5,1\nA,C,7,2\nB,C,3,9\n"))
    assert found.matrix.tolist() == [[0, 5, 7], [5, 0, 3], [7, 3, 0]]


def test_osrms_table_of_two_places_is_no_pair_of_points(save):
    ends = [{"name": name, "location": [0, i]} for i, name in enumerate(["High St", "Low St"])]
    found = read(save(json.dumps({"durations": [[0, 4], [5, 0]], "sources": ends})))
    assert (found.tour_length([0, 1]), found.names) == (9, ("High St", "Low St"))


@pytest.mark.parametrize(
    ("code", "scale", "rule"),
    [(4269, 1, "SPHERE"), (7844, 1, "SPHERE"), (2154, 1e4, "EUCLIDEAN"), (3857, 1, "EUCLIDEAN")],
)
def test_geojson_of_any_datum_is_on_the_globe_unless_projected(save, code, scale, rule):
    crs = {"type": "name", "properties": {"name": f"urn:ogc:def:crs:EPSG::{code}"}}
    shape = {"type": "MultiPoint", "coordinates": (np.array(XY) * scale).tolist()}
    assert read(save(json.dumps({"crs": crs, "features": [{"geometry": shape}]}))).rule == rule


def test_rl4cos_points_are_a_data_set(save):
    path = save(npz(locs=np.float32([XY, XY[::-1]])), "made.npz")
    for found in (read_dataset(path).instances, tasks.named("tsp").read(Input(path))):
        assert [x.coordinates.tolist() for x in found] == [XY, XY[::-1]]


@pytest.mark.parametrize(("divisor", "capacity"), [(1, [30, 30]), (30, [[30], [30]]), (30, None)])
def test_rl4cos_routes_have_demands_or_shares(save, divisor, capacity):
    loads = np.float32([[4, 5, 21], [7, 1, 2]])
    arrays = {"depot": [XY[0]] * 2, "locs": [XY[1:]] * 2, "demand": loads / divisor}
    arrays |= {"capacity": np.float32(capacity)} if capacity else {}
    path = save(npz(**arrays), "made.npz")
    assert posed_problem(Input(path)) == "cvrp"
    for found, demands in zip(read_routings(path), loads, strict=True):
        assert (found.demands.tolist(), found.capacity) == ([0, *demands], 30)
        assert found.plane().tolist() == XY
    with pytest.raises(InputError, match="'demand'"):
        read_dataset(path)


def test_rl4cos_windows_are_obeyed(save):
    windows = [[0, 99], [1, 8], [2, 20], [3, 30]]
    times = {"time_windows": [windows], "durations": [[0, 1, 2, 3]]}
    found = read(save(npz(depot=[XY[0]], locs=[XY[1:]], demand=[[0.5] * 3], **times)))
    assert (found.windows.tolist(), found.service.tolist()) == (windows, [0, 1, 2, 3])


def workbook(last_row, change=lambda sheet: sheet):
    book, file, changed = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for row in [["name", "x", "y"], ["Ayr", 1, 2], ["Bath", 3, 4], last_row]:
        book.active.append(row)
    book.active.row_dimensions[3].hidden = True
    book.save(file)
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(changed, "w") as new:
        for part in old.namelist():
            new.writestr(part, change(old.read(part).replace(b"<v />", b"<v></v>")))
    return changed.getvalue()


def test_a_workbooks_hidden_rows_are_named(save, caplog):
    assert read(save(workbook(["Cork", 5, 6]))).size == 3
    assert "hidden row 3 ('Bath 3 4')" in caplog.text


def test_a_formula_needs_its_saved_value(save):
    def saved(value):
        return save(workbook(["Cork", "=B2+4", 6], lambda x: x.replace(b"<v></v>", value)))

    assert read(saved(b"<v>5</v>")).coordinates[-1].tolist() == [5, 6]
    for value in (b"", b"<v></v>", b"<v>0</v>"):
        with pytest.raises(InputError, match="formula in 'B4' has no saved value"):
            read(saved(value))
