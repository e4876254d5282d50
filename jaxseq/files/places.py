"""Tables with a place on each row."""

import copy
import itertools
import re

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.cities import Cities, check_city_count, named_cities
from jaxseq.files.disk import excerpt, parse_numbers
from jaxseq.files.inputs import Input
from jaxseq.files.tables import columns
from jaxseq.files.tables.cells import Table, counts_up, is_word, trimmed
from jaxseq.files.tables.columns import GLOBE, LABELS, PLANE, Columns, is_heading
from jaxseq.files.tables.numerals import DEGREES, count_numbers, is_number, parse_degrees

_MAX_UNNAMED = 100  # Columns, of a table whose header does not say which are x and y.
_REGION = 15  # Degrees across.
_AMOUNT = r"cost|benefit|price|weight|value|profit|demand|quantity|post ?(al )?_?code|zip ?(code)?"
_AMOUNT += r"|dist(ance)?|duration|(drive|travel)[\W_]?(time|min)"
_NO_AXES = LABELS | PLANE | GLOBE | {"amount": (rf"({_AMOUNT})s?{columns.UNIT}|w|v|plz",)}
_BETWEEN = (";", ", ", ",", r"(?<=[\d°NSEW])\s+(?=[-+\d])")  # Two numbers in one cell.
_FRACTION, _LARGE = re.compile("[.,°]"), re.compile(r"-?(\d{4}|[2-9]\d\d)")
_COMPASS = {"lat": "NS", "lon": "EW"}
_BACKWARDS = r"[a-z]+[\W_]+(deg[a-z]*[\W_]+)?(s|south|w|west)\W*"  # As in "Longitude (°W)".


def named_places(source: Input) -> Columns | None:
    """The columns of coordinates that the header or `--columns` names; None if neither does."""
    return columns.named_columns(place_table(source), [PLANE, GLOBE], source.headings)


def place_table(source: Input) -> Table:
    """The table, with a column that holds both coordinates in each cell made into two."""
    table = source.table
    if columns.find_header(table, [PLANE, GLOBE]) is not None:
        return table
    sample = [cells[:_MAX_UNNAMED] for _, cells in table.top[-6:]]
    found = [i for cells in sample for i, cell in enumerate(cells) if _both(cell)]
    at = max(found, key=found.count, default=0)
    column = ["".join(cells[at : at + 1]) for cells in sample]
    column = list(itertools.dropwhile(lambda cell: not _both(cell), column))
    if 2 * found.count(at) < len(sample) or not column or not all(map(_both, filter(None, column))):
        return table
    numbers = [number for cell in column for number in _both(cell) or []]
    degrees = any(map(_FRACTION.search, numbers)) and not any(map(_LARGE.match, numbers))
    table, guess = copy.copy(table), ["lat", "lon"] if degrees else ["x", "y"]

    def halves(cell: str) -> list[str]:
        if len(axes := re.findall(r"lat|lon|lng|\b[xy]|y\b", cell.lower())) == 2:
            return axes
        if source.headings or not is_word(cell) or re.search(r"\d\D+\d", cell):
            return [cell, ""]
        table.guess = f"the guess is that {excerpt(cell)} holds {guess[0]} and then {guess[1]}; "
        table.guess += "--columns settles it, with a name for each of the two"
        return [f"{axis} ({cell})" for axis in guess]

    table.rows = [
        (where, [*cells[:at], *(_both(cells[at]) or halves(cells[at])), *cells[at + 1 :]])
        if len(cells) > at and (len(cells) == len(sample[-1]) or _both(cells[at]))
        else (where, cells)
        for where, cells in table.rows
    ]
    table.top = table.rows[: len(table.top)]
    return table


def guessed_places(source: Input) -> Columns:
    """Takes the only two columns of numbers, apart from ids, for the coordinates."""
    table = place_table(source)
    own, rows = columns.under_titles(table, None)
    check_city_count(len(rows), str(source))
    width = max(2, columns.usual_width(table, rows))
    rows = [(where, table.joined(cells)) for where, cells in rows]
    (where, first), header = rows[0], [*own[1], *[""] * width][:width]
    sample = [[x[i] for _, x in rows[:1000] if i < len(x)] for i in range(min(width, _MAX_UNNAMED))]
    places = [i for i, column in enumerate(sample) if any(map(is_number, column))]
    if len(places) > 2:
        places = [i for i in places if not _holds_labels(header[i], sample[i], first=i == 0)]
    if "output" in first[2:]:
        raise InputError(f"{where}: a data set of many lines is for 'jaxseq evaluate --data'")
    advice = "say what each column holds, in order, as in --columns name,x,y or name,lat,lon"
    if len(places) > 2 or width > _MAX_UNNAMED:
        cause = f"{where}: it is unclear which of these {len(trimmed(first))} cells are x and y"
        raise InputError(cause, advice, "columns")
    a, b = places if len(places) == 2 else (width - 2, width - 1)  # The first row will be refused.
    if header[a] == header[b] != "" or any(is_heading(header[i], _NO_AXES) for i in (a, b)):
        under = f"{excerpt(header[a])} and {excerpt(header[b])}"
        cause = f"{where}: no header names coordinates, and the numbers are under {under}"
        raise InputError(cause, advice, "columns")
    found = Columns(table, header, own, rows, {"x": a, "y": b})
    if any(DEGREES.fullmatch(cell) for cell in (found.rows[0][1][a], found.rows[0][1][b])):
        a, b = (b, a) if re.search("[EW]", found.rows[0][1][a]) else (a, b)
        found.places = {"lat": a, "lon": b}
    return found


def read_places(source: Input, found: Columns) -> Cities:
    """The places in the columns that `named_places` or `guessed_places` has found."""
    check_city_count(len(found.rows), str(source))
    if "x" in found.places:
        rows = found.table.plain(found.cells("x", "y"))
        rule, xy = "EUCLIDEAN", np.array([parse_numbers(cells, where) for where, cells in rows])
    else:
        rule, xy = "SPHERE", np.stack([_angles(found, role) for role in GLOBE], axis=1)
    return named_cities(source.name, rule, xy, None, found.names)


def in_degrees(source: Input, found: Columns, cities: Cities) -> dict[str, int] | None:
    """The columns' roles on the globe, if a header's x and y look like one region's degrees."""
    if "x" not in found.places or source.columns is not None:
        return None
    xy = cities.plane()
    sizes, extent = np.abs(xy).max(axis=0), np.ptp(xy, axis=0).max()
    fits = 1 < sizes.max() <= 180 and sizes.min() <= 90 and np.mean(xy % 1 != 0) > 0.5
    if not (fits and 0 < extent <= _REGION and np.abs(xy).min(axis=0).max() > 2 * extent):
        return None
    axes = {"x": "lon", "y": "lat"} if sizes[1] <= 90 else {"x": "lat", "y": "lon"}
    return {axes.get(role, role): column for role, column in found.places.items()}


def _both(cell: str) -> list[str] | None:
    """The two numbers in a cell. WKT's POINT has the longitude first."""
    inner = re.sub(r"^(POINT\s*)?[(\[]|[)\]]$", "", cell) if len(cell) < 100 else ""
    for between in () if is_number(cell) else _BETWEEN:
        if len(pair := [x.strip() for x in re.split(between, inner)]) == count_numbers(pair) == 2:
            return pair[::-1] if cell.startswith("POINT") else pair
    return None


def _holds_labels(heading: str, column: list[str], first: bool) -> bool:
    """Whether a column with numbers in it is still one of names or ids."""
    mostly_words = 2 * count_numbers(column) <= len(column)
    return is_heading(heading, LABELS) or mostly_words or (first and counts_up(column))


def _angles(found: Columns, role: str) -> np.ndarray:
    """Degrees north or east. The hemisphere may be in the cell, its heading or its own column."""
    at, letters = found.places[role], _COMPASS[role]
    cells, words = found.column(at), {"N": "NORTH", "S": "SOUTH", "E": "EAST", "W": "WEST"}
    for i, heading in enumerate(found.header):
        near = i == at + 1 or re.search(r"n\W?s$|e\W?w$|hem|dir|lat|lon", heading, re.IGNORECASE)
        sides = [cell.upper() for cell in found.column(i)] if near and heading != "_" else []
        if any(sides) and set(sides) <= {"", *letters, *map(words.get, letters)}:
            cells = [cell + side[:1] for cell, side in zip(cells, sides, strict=True)]
            found.places["/".join(letters)] = i
    rows = zip(cells, found.rows, strict=True)
    angles = np.array([parse_degrees(cell, letters, where) for cell, (where, _) in rows])
    for row in np.flatnonzero(np.abs(angles) > (90 if role == "lat" else 360))[:1]:
        cause = f"{found.rows[row][0]}: {angles[row]:g} is out of range for degrees of {role}"
        raise InputError(cause, "--columns says what each column holds", "columns")
    backwards = re.fullmatch(_BACKWARDS, found.header[at], re.IGNORECASE)
    return -angles if backwards and not any(map(is_word, cells)) else angles
