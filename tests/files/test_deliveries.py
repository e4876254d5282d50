"""A delivery table's limits are obeyed or refused, and its times are read as people write them."""

import datetime
import io
from fractions import Fraction

import numpy as np
import openpyxl
import pytest
from inputs import posed_problem, read

from jaxseq import InputError
from jaxseq.files.inputs import Input
from jaxseq.tasks.routes.demands import countable


def table(headings, *cells, places=("name,x,y,demand", "depot,0,0,0", "A,3,4,1", "B,6,8,2")):
    return "".join(f"{a},{b}\n" for a, b in zip(places, [headings, *cells], strict=True))


def on_globe(*columns):
    return table(*columns, places=("name,lat,lon,demand", "depot,0,0,0", "A,0.1,0,1", "B,0,0.1,2"))


@pytest.mark.parametrize(
    "text",
    [
        table("vehicle_capacity,num_vehicles", "7,2", "7,2", "7,2"),
        table("Capacity (kg),Number of trucks", "7,2", ",", ","),
        table("MaxLoad,FleetSize", "7,2", "0,0", "0,0"),
        table("truck capacity,vehicles", "7.0,2", "7,", ",2"),
    ],
)
def test_columns_of_the_fleet_pose_routes_and_are_obeyed(save, text):
    found = read(save(text))
    assert (found.capacity, found.vehicles) == (7, 2)
    assert read(save(text), capacity=5).capacity == 5


@pytest.mark.parametrize(
    ("columns", "speed", "longest"),
    [
        (["max_route_distance", "25", "", ""], None, 25),
        (["max_distance_km", "25", "", ""], 30, 50),
        (["Max duration (h)", "1", "1", "1"], 30, 60),
    ],
)
def test_a_limit_on_each_route_is_obeyed(save, columns, speed, longest):
    assert read(save(table(*columns)), capacity=9, speed=speed).max_length == longest


@pytest.mark.parametrize(
    "heading",
    ["deadline", "order_deadline_minutes", "Due time", "LatestArrival", "deliver_by", "tw_end"],
)
def test_a_deadline_is_obeyed_with_demands_or_without(save, heading):
    text = table(heading, "", "9", "12")
    assert read(save(text), capacity=9).windows[:, 1].tolist() == [np.inf, 9, 12]
    with pytest.raises(InputError, match="--capacity"):
        read(save(text))
    tour = read(save(table(heading, "", "9", "12", places=("x,y", "0,0", "3,4", "6,8"))))
    assert (tour.fault([[1, 2]]), tour.vehicles) == (None, 1)
    assert "after its time window ends at 9" in tour.fault([[2, 1]])


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (["capacity", "", "5", "7"], "'capacity', which differs"),
        (["pickup", "0", "1", "0"], "'pickup'"),
        (["requiredSkills", "", "cold", ""], "'requiredSkills'"),
        (["max_stops", "1", "1", "1"], "'max_stops'"),
        (["range_km", "30", "", ""], "'range_km'"),
        (["cutoff", "", "9", "12"], "'cutoff'"),
        (["due,due_2", ",", "9,50", "12,60"], "'due_2'"),
        (["max_distance,service", "30,0", ",1", ",1"], "'max_distance' beside service"),
    ],
)
def test_any_other_limit_is_refused_and_the_advice_leaves_it_out(save, columns, cause):
    with pytest.raises(InputError, match=f"no search can keep to {cause}") as refusal:
        read(save(table(*columns)), "cvrp", capacity=None if "differs" in cause else 9)
    flag = refusal.value.advice.partition("--columns ")[2]
    found = read(save(table(*columns)), capacity=9, columns=flag)
    assert (found.demands.tolist(), found.names) == ([0, 1, 2], ("depot", "A", "B"))


def test_a_limit_on_stops_is_not_lost_in_a_plain_tour(save):
    with pytest.raises(InputError, match="no search can keep to 'max_stops'"):
        read(save("name,x,y,max_stops\ndepot,0,0,1\nA,3,4,1\nB,6,8,1\n"))


def test_what_only_sounds_like_a_limit_leaves_a_tour(save):
    text = "name,lat,lon,capacity,opening_hours\nArena,1,2,900,08:00-17:00\nPark,3,4,500,\n"
    assert posed_problem(Input(save(text))) == "tsp"


@pytest.mark.parametrize(
    "columns",
    [
        ["ready,due,service", "08:00,17:00,", "8:30,9:00,10", "13:00,14:15,90"],
        ["From,To,Service (h)", "8am,5 PM,0", "8:30 AM,9 a.m.,10 min", "1:00 pm,2:15pm,1.5"],
        ["Time window,Unloading", "08:00-17:00,", "8h30 - 9h,0:10", "13:00 to 14:15,1 h 30 min"],
        ["open,close,service_time_s", "0800,1700,0", "0830,0900,600", "1300,1415,5400"],
        ["earliest,latest,dwell", "08.00,17.00,0", "08.30,09.00,10", "13.00,14.15,01:30:00"],
        [
            "window_start,window_end,service_minutes",
            "2025-03-31T08:00:00+02:00,2025-03-31T15:00:00Z,0",
            "2025-03-31 08:30,2025-03-31 09:00,10",
            "2025-03-31 13:00,2025-03-31 14:15,90",
        ],
    ],
)
def test_times_of_day_read_the_same_in_every_spelling(save, columns):
    found = read(save(on_globe(*columns)), capacity=9, speed=30)
    assert found.windows.tolist() == [[480, 1020], [510, 540], [780, 855]]
    assert found.service == pytest.approx([0, 10, 90])
    # A tenth of a degree is 11.12 km, and the diagonal 15.73 km, at 2 minutes each.
    assert found.schedule([1, 2]) == ["08:22", "09:11"]
    with pytest.raises(InputError, match="--speed"):
        read(save(on_globe(*columns)), capacity=9)


def test_a_workbooks_times_are_times_of_day(save):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["x", "y", "demand", "due", "service"])
    book.active.append([0, 0, 0, datetime.time(17), None])
    book.active.append([3, 4, 1, datetime.time(8, 30), datetime.timedelta(minutes=10)])
    book.save(file)
    found = read(save(file.getvalue(), "made.xlsx"), capacity=1, speed=60)
    assert (found.windows[:, 1].tolist(), found.service.tolist()) == ([1020, 510], [0, 10])


@pytest.mark.parametrize(
    "cells",
    [
        ["22:00,06:00", "23:30,00:30", "01:00,02:00"],
        [
            "2025-03-31 22:00,2025-04-01 06:00",
            "2025-03-31 23:30,2025-04-01 00:30",
            "2025-04-01 01:00,2025-04-01 02:00",
        ],
    ],
)
def test_a_night_shift_passes_midnight(save, cells):
    found = read(save(on_globe("ready,due", *cells)), capacity=9, speed=30)
    assert (found.windows / 60).tolist() == [[22, 30], [23.5, 24.5], [25, 26]]


@pytest.mark.parametrize(
    ("header", "start", "minute", "metres"),
    [
        ("x,y,demand,ready,due,service", 0, 1, 1000),
        ("x (m),y (m),demand,ready_s,due_s,service", 0, 60, 1),
        ("easting,northing,demand,ready,due,service", 1_700_000_000, 60, 1),
        ("x,y,demand,ready (h),due (h),service_min", 0, 1 / 60, 1000),
    ],
)
def test_a_speed_gives_arrivals_in_the_windows_own_unit(save, header, start, minute, metres):
    rows = [f"{km * 1000 // metres},0,{km},{start},{start + 600 * minute},5" for km in (0, 5, 8)]
    found = read(save("\n".join([header, *rows])), capacity=20, speed=30)
    assert (np.array(found.schedule([1, 2])) - start) / minute == pytest.approx([10, 21])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (on_globe("due", "17:00", "900", ""), "line 3: '900' is no time of day"),
        (on_globe("ready,due", ",", "12:00,1:00", ","), "line 3: .* ends before"),
        (on_globe("due", "", "1/2/2025 08:00", "2/2/2025 08:00"), "line 3: .* several days"),
        (on_globe("due", "", "30600", ""), "30600 is over a week"),
        (on_globe("Uhrzeit", "", "08:30", "09:00"), "'Uhrzeit' holds times"),
        (on_globe("is_depot", "1", "1", "0"), r"several depots \(line 2, line 3\)"),
        (on_globe("depot_id", "", "N", "S"), "names 2 depots"),
        ("name,x,y,demand\nDepot1,0,0,0\ndepot_2,1,1,0\nA,2,2,1\n", "several depots"),
        ("name,x,y,parcels\ndepot,0,0,\nA,2,2,big\n", "line 3: 'big' .* each demand as a number"),
    ],
)
def test_what_is_unclear_is_refused(save, text, cause):
    with pytest.raises(InputError, match=cause):
        read(save(text), capacity=9, speed=30)


@pytest.mark.parametrize("speed", [0, -5, np.inf, np.nan, "fast"])
def test_a_speed_is_a_number_above_zero(save, speed):
    with pytest.raises(InputError, match="speed must be"):
        read(save(on_globe("due", "", "", "")), capacity=9, speed=speed)


def test_degrees_under_x_and_y_are_no_plane_for_windows(save):
    path = save("x,y,demand,due\n-3.7,40.42,0,600\n-3.82,40.35,1,85\n")
    with pytest.raises(InputError, match=r"degrees.* --columns lon,lat,demand,due; or"):
        read(path, capacity=9)
    assert read(path, capacity=9, columns="lon,lat,demand,due", speed=30).cities.rule == "SPHERE"
    assert read(path, capacity=9, columns="x,y,demand,due").cities.rule == "EUCLIDEAN"


@pytest.mark.parametrize("capacity", [30, 33, 70, 206])
@pytest.mark.parametrize(
    "write", [repr, "{:.6f}".format, lambda x: str(np.float32(x)), lambda x: float(np.float32(x))]
)
def test_shares_of_the_capacity_fill_it_exactly(save, capacity, write):
    loads = [0, 1, 4, 5, capacity - 10]
    text = "".join(f"{i},0,{write(load / capacity)}\n" for i, load in enumerate(loads))
    found = read(save(f"x,y,demand\n{text}"), capacity=1)
    assert (found.demands.tolist(), found.capacity) == (loads, capacity)


@pytest.mark.parametrize("over", ["0.5000001", "0.50000001", "0.5000000000001"])
def test_no_rounding_lets_a_vehicle_carry_too_much(over):
    demands, capacity = countable([Fraction("0.5"), Fraction(over)], Fraction(1))
    assert capacity < sum(demands) < 1.000001
