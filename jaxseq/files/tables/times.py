"""Times of day and durations as people write them, in minutes."""

import datetime
import re
from collections.abc import Sequence

from jaxseq._support.errors import InputError
from jaxseq.files.disk import excerpt
from jaxseq.files.tables.numerals import Rows

DAY = 24 * 60
_MINUTES = {"s|secs?|seconds?": 1 / 60, "mins?|minutes?": 1.0, "h|hrs?|hours?": 60.0}
_CLOCK = re.compile(
    r"(?:(?P<date>\d+[-/.]\d+[-/.]\d+)[ T])?"
    r"(?P<hour>\d\d?)(?:[:.h]?(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?)?"
    r"\s?(?:(?P<half>[ap])\.?m\.?|h|uhr)?(?P<zone>Z|[-+]\d\d:?\d\d)?",
    re.IGNORECASE,
)
_PLAINLY_CLOCK = re.compile(r".*\d:\d.*|.*\d\s?([ap]\.?m\.?|uhr)|\d\d?h(\d\d)?|0\d\.?\d\d", re.I)
_BETWEEN = (r"\s+(?:[-\u2013\u2014]|to)\s+", r"\s*(?:[\u2013\u2014]|to)\s*", "-", "/")


def unit_of(heading: str) -> float | None:
    """The minutes in the unit of time that a heading names, as in "service (s)"."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", heading)[1:]
    units = (x for word in words for unit, x in _MINUTES.items() if re.fullmatch(unit, word, re.I))
    return next(units, None)


def is_time_of_day(cell: str) -> bool:
    """Whether it cannot be a plain number: 08:30, 8:30 pm, 8h30, 0830 or a date with a time."""
    return bool(_PLAINLY_CLOCK.fullmatch(cell))


def window_ends(cell: str, where: str) -> list[str]:
    """The two halves of 10-25 or of 08:30 to 09:00."""
    for between in _BETWEEN:
        if len(ends := re.split(between, cell.strip("[]() "))) == 2:
            return [end.strip() for end in ends]
    raise InputError(f"{where}: {excerpt(cell)} is no window, such as 10-25 or 08:30-09:00")


def times_of_day(rows: Rows) -> list[list[float | None]]:
    """Minutes after the first day's midnight, or None for an empty cell."""
    found = {cell: _parts(cell, where) for where, cells in rows for cell in cells if cell}
    dates = {date for date, _, _ in found.values()}
    zones = [zone for _, _, zone in found.values() if zone is not None]
    days = dict.fromkeys(dates, 0)
    if len(dates - {""}) > 1:
        days = _days(rows, [found[cell][0] if cell else None for _, x in rows for cell in x])

    def minutes(cell: str) -> float:
        date, time, zone = found[cell]
        return days[date] * DAY + time + (0 if zone is None else zones[0] - zone)

    return [[minutes(cell) if cell else None for cell in cells] for _, cells in rows]


def duration(cell: str) -> float | None:
    """The minutes in 0:10, 00:10:00, 10 min or 1 h 30 min; None for any other cell."""
    if clock := re.fullmatch(r"(\d+)[:h]([0-5]\d)(?::([0-5]\d))?", cell):
        hours, minutes, seconds = map(int, clock.groups("0"))
        return 60 * hours + minutes + seconds / 60
    part = r"(\d+(?:[.,]\d\d?)?)\s?([a-z]+)\.?\s?"
    if len(cell) > 40 or not re.fullmatch(f"({part})+", cell.lower()):
        return None
    total = 0.0
    for number, word in re.findall(part, cell.lower()):
        if (unit := 1.0 if word == "m" else unit_of(f"in {word}")) is None:
            return None
        total += float(number.replace(",", ".")) * unit
    return total


def _parts(cell: str, where: str) -> tuple[str, float, int | None]:
    """A time's date as written, its minutes, and those by which its zone is ahead of UTC."""
    match = _CLOCK.fullmatch(cell)
    if not match or not (is_time_of_day(cell) or re.fullmatch(r"\d\d\.?\d\d", cell)):
        raise InputError(f"{where}: {excerpt(cell)} is no time of day such as 08:30, as others are")
    hour, half, zone = int(match["hour"]), (match["half"] or "").lower(), match["zone"]
    if hour > (12 if half else 47):
        raise InputError(f"{where}: {excerpt(cell)} has too many hours for a time of day")
    hour = hour % 12 + 12 * (half == "p") if half else hour
    minutes = 60 * hour + int(match["minute"] or 0) + float(match["second"] or 0) / 60
    ahead = None if zone is None else 0
    if zone and zone[1:]:
        ahead = int(f"{zone[0]}1") * (60 * int(zone[1:3]) + int(zone[-2:]))
    return match["date"] or "", minutes, ahead


def _days(rows: Rows, dates: Sequence[str | None]) -> dict[str, int]:
    """The days from the first date to each. `dates` has an entry for each cell of the rows."""
    days = {}
    for (where, cell), date in zip([(w, c) for w, x in rows for c in x], dates, strict=True):
        if date is None:
            continue
        try:
            days[date] = datetime.date.fromisoformat(date).toordinal()
        except ValueError:
            raise InputError(
                f"{where}: the times are on several days, and that of {excerpt(cell)} is unclear",
                "write each as in 2025-03-31 08:30",
            ) from None
    return {date: day - min(days.values()) for date, day in days.items()}
