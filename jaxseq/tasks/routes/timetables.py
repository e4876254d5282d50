"""The times in a delivery list, and how long its journeys take."""

import re
from typing import NamedTuple

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.cities import Cities
from jaxseq.files.disk import parse_numbers
from jaxseq.files.inputs import Input
from jaxseq.files.places import in_degrees
from jaxseq.files.tables import times
from jaxseq.files.tables.columns import Columns, Roles, as_flag
from jaxseq.files.tables.numerals import Rows
from jaxseq.tasks.routes.instance import NO_TIMES

# A heading may have a word before its key word, as in "order deadline", and a unit after it.
_BEFORE = r"((tw|time|window|order|delivery|deliver|customer|arrival|arrive|visit|stop)[\W_]?)*"
_AFTER = (
    r"([\W_]?(time|date|window|tw|at|by|arrival|delivery|in|s|secs?|seconds|mins?|minutes|h|hrs?"
    r"|hours))*( ?[(\[].*[)\]])?"
)
TIMES: Roles = {
    "ready": (
        rf"{_BEFORE}(ready|earl(y|iest)([\W_]?start)?|open(s|ing)?|not[\W_]?before){_AFTER}",
        rf"{_BEFORE}(start|begin|from|after){_AFTER}",
    ),
    "due": (
        rf"{_BEFORE}(due|late(st)?([\W_]?start)?|clos(es?|ing)|deadline|not[\W_]?after){_AFTER}",
        rf"{_BEFORE}(end|to|until|by|before){_AFTER}",
        r"(.*[\W_])?deadline([\W_].*)?",
    ),
    "service": (
        rf"service([\W_]?duration)?{_AFTER}",
        rf"(dwell|handling|unload(ing)?)([\W_]?duration)?{_AFTER}",
        rf"{_BEFORE}duration{_AFTER}",
        rf"(stop|visit)[\W_]?(time|min(ute)?s?){_AFTER}",
    ),
}
WINDOW: Roles = {
    "window": (
        rf"{_BEFORE}(tw|windows?|slot){_AFTER}",
        r"(open(ing)?|business|delivery)[\W_]?hours",
    )
}
_KILOMETRES = {r"m|met(re|er)s|easting": 1e-3, r"mi|miles": 1.609344, r"km": 1.0}
_UNIX_SECONDS, _UNIX_MILLISECONDS = 1e9, 1e12  # Both were reached in 2001.
_MOST_MINUTES = 7 * times.DAY


class Timetable(NamedTuple):
    """The times of a table, all in one unit.

    Attributes:
        times: [n, 3], each row's ready, due and service time.
        pace: as in `Customers`.
        times_of_day: likewise.
        unit: its length in minutes; None if nothing says what it is.
        bare: the same, for a duration under a heading without a unit.
    """

    times: np.ndarray
    pace: float
    times_of_day: bool
    unit: float | None
    bare: float | None

    def in_unit(self, duration: float, heading: str) -> float:
        """A number from under this heading, in the timetable's unit."""
        own = times.unit_of(heading) or self.bare
        return duration * (own / self.unit) if own and self.unit else duration


def read_timetable(source: Input, found: Columns, cities: Cities, depot: int) -> Timetable:
    """Times are in the windows' unit, or else in minutes. An empty cell sets no limit."""
    _check_no_other_times(found)
    ends = _window_cells(found)
    clocked = any(times.is_time_of_day(cell) for _, cells in ends for cell in cells)
    unit: float | None
    if clocked:
        windows, unit = _clock_windows(ends, depot), 1.0
    else:
        windows, unit = _plain_windows(source, found, ends)
    timed = bool(np.any(windows != NO_TIMES[:2]))
    if source.speed is not None:
        unit = unit or 1.0
        pace = 60 / source.speed * _kilometres(found) / unit
    elif clocked or (timed and cities.rule == "SPHERE"):
        what = "times of day need" if clocked else "windows on the globe need"
        cause = f"{source}: {what} the vehicles' speed"
        raise InputError(cause, "give it in km/h, as in --speed 30", "speed")
    else:
        pace = 1.0
    if timed or source.speed is not None:
        _check_not_degrees(source, found, cities)
    elif cities.rule == "SPHERE":
        found.places.pop("service", None)  # Without windows or a speed, it changes nothing.
    timetable = Timetable(windows, pace, clocked, unit, None if source.speed is None else 1.0)
    return timetable._replace(times=np.column_stack([windows, _service(found, timetable)]))


def _check_no_other_times(found: Columns) -> None:
    """Without a due time, times of day under an unknown heading may well be the missing ones."""
    for i in [] if found.places.keys() & {"due", "window"} else found.unused():
        cells = list(filter(None, found.column(i)))
        clocked = cells and all(":" in cell and times.is_time_of_day(cell) for cell in cells)
        if clocked and found.header[i] != "arrival":  # That is in what `solve` writes.
            raise InputError(
                f"{found.table.name}: {found.called(i)} holds times, and may be a limit",
                "with --columns, call it ready, due, window or service, or _ to leave it out",
                "columns",
            )


def _window_cells(found: Columns) -> Rows:
    rows = []
    for where, cells in found.rows:
        roles = ("ready", "due", "window")
        *ends, span = (cells[found.places[x]] if x in found.places else "" for x in roles)
        if span and any(ends):
            raise InputError(f"{where}: there is a window, and also a ready or a due time")
        ends = times.window_ends(span, where) if span.strip("-") else ends
        rows.append((where, ["" if x.lower() in ("inf", "-") else x for x in ends]))
    return rows


def _clock_windows(ends: Rows, depot: int) -> np.ndarray:
    """Minutes [n, 2]. A window of up to 12 hours may pass midnight, and so may the working day."""
    windows = np.array(times.times_of_day(ends), float)
    windows = np.where(np.isnan(windows), NO_TIMES[:2], windows)
    for window, (where, cells) in zip(windows, ends, strict=True):
        ready, due = window
        if due < ready and due > 0 and ready - due < times.DAY / 2:
            raise InputError(f"{where}: the window from {cells[0]} ends before it, at {cells[1]}")
        window[1] += times.DAY * (due < ready or (due == 0 and not cells[0]))
    opens, closes = windows[depot]
    if times.DAY < closes < np.inf:
        late = np.where(np.isinf(windows[:, 1]), windows[:, 0], windows[:, 1]) < opens
        windows[late & (windows[:, 0] + times.DAY <= closes)] += times.DAY
    return windows


def _plain_windows(source: Input, found: Columns, ends: Rows) -> tuple[np.ndarray, float | None]:
    """Numbers [n, 2], and the minutes in their unit if that is known."""
    windows = _numbers(found, ends)
    roles = [role for role in ("ready", "due", "window") if role in found.places]
    units = {times.unit_of(found.header[found.places[role]]) for role in roles} - {None}
    if len(units) > 1:
        raise InputError(f"{source}: the ready and the due times are in different units")
    latest = np.nanmax(np.append(windows, 0))
    if not units and source.speed is not None and latest > _MOST_MINUTES:
        if latest < _UNIX_SECONDS:
            cause = f"{source}: a time of {latest:g} is over a week, if it is in minutes"
            raise InputError(cause, "name the unit in the heading, as in 'due (s)'")
        units = {1 / 60 if latest < _UNIX_MILLISECONDS else 1 / 60_000}
    no_limits = np.nanmin(np.append(windows, NO_TIMES[0])), NO_TIMES[1]  # Times may be negative.
    return np.where(np.isnan(windows), no_limits, windows), next(iter(units), None)


def _service(found: Columns, timetable: Timetable) -> np.ndarray:
    """Times [n] in the timetable's unit. A cell may name its own, as in 10 min."""
    if "service" not in found.places:
        return np.zeros(len(found.rows))
    rows = found.cells("service")
    spelt = np.array([times.duration(cell) for _, [cell] in rows], float)
    bare = [(at, x if np.isnan(y) else [""]) for (at, x), y in zip(rows, spelt, strict=True)]
    scale = timetable.in_unit(1.0, found.header[found.places["service"]])
    numbers = np.nan_to_num(_numbers(found, bare)[:, 0]) * scale
    return np.where(np.isnan(spelt), numbers, spelt / (timetable.unit or 1.0))


def _numbers(found: Columns, rows: Rows) -> np.ndarray:
    """With NaN for an empty cell."""
    plain = found.table.plain(rows, found.cells(*found.places))
    return np.array(
        [[parse_numbers([x], at)[0] if x else np.nan for x in row] for at, row in plain]
    )


def _kilometres(found: Columns) -> float:
    """In one unit of distance. That is a kilometre, unless the heading of x names another."""
    words = (
        re.findall("[a-z]+", found.header[found.places["x"]].lower()) if "x" in found.places else []
    )
    units = (
        x for word in words[::-1] for unit, x in _KILOMETRES.items() if re.fullmatch(unit, word)
    )
    return next(units, 1.0)


def _check_not_degrees(source: Input, found: Columns, cities: Cities) -> None:
    """In degrees, a town is crossed in no time, and every window would be met."""
    if places := in_degrees(source, found, cities):
        axes = (found.places["x"], found.places["y"])
        header = ["" if i in axes else heading for i, heading in enumerate(found.header)]
        globe, plane = as_flag(places, header), as_flag(found.places, found.header)
        raise InputError(
            f"{source}: x and y look like degrees of longitude and latitude, and there are times",
            f"give --speed and {globe}; or for a plane, {plane}",
            "columns",
        )
