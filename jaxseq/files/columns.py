"""Finds the two columns of numbers that a table is about, and the one that names its rows."""

import collections
import re
from collections.abc import Sequence
from typing import NamedTuple

from jaxseq._support.errors import InputError
from jaxseq.files.disk import excerpt
from jaxseq.files.numerals import Rows, count_numbers, is_number
from jaxseq.files.tables import MAX_TITLE_LINES, Table, as_names, counts_up, is_word, trimmed

Pair = tuple[str, str]
PLANE, GLOBE, ITEMS = ("x", "y"), ("lat", "lon"), ("weight", "value")

_MAX_HEADING = 100  # Characters.
_MAX_UNNAMED = 100  # Columns, of a table whose header does not say which are x and y.
_SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}
_UNIT = r"( ?[(\[].*[)\]]|( in|[ _]) ?[^\s_]{1,3})?"  # As in "weight (kg)" or "value_usd".
_AXIS = r"(coord(inate)?|pos(ition)?|point|loc(ation)?)"
# For each column, its plain headings, and those that count only if no column has a plain one.
_HEADINGS = {
    "x": ("x", rf"({_AXIS}[-_. ]?x|x[-_. ]?{_AXIS}\.?|x|east(ing)?){_UNIT}"),
    "y": ("y", rf"({_AXIS}[-_. ]?y|y[-_. ]?{_AXIS}\.?|y|north(ing)?){_UNIT}"),
    "lat": ("lat(itude)?", r"(.*[\W_])?lat(itude)?([\W_].*)?"),
    "lon": ("lng|lon(g|gitude)?", r"(.*[\W_])?(lng|lon(g|gitude)?)([\W_].*)?"),
    "weight": ("weights?", f"w|(item[_ ])?weights?{_UNIT}"),
    "value": ("(value|profit)s?", f"v|(item[_ ])?(value|profit)s?{_UNIT}"),
}
_NAME = r"names?|labels?"
_OTHER_NAME = r".*name|title|city|town|place|location|site|stop|station|customer|item|product"
_ID = r"(.*[\W_])?id|#|no\.?|nr\.?|number|index|node|point"


class Columns(NamedTuple):
    """What the two columns hold, their cells as Python reads numbers, and each row's name."""

    pair: Pair
    rows: Rows
    names: tuple[str, ...] | None


def find_header(table: Table, pairs: Sequence[Pair]) -> int | None:
    """The index of the row that names one of the pairs. A title may do so too, so the last wins."""
    found = None
    for index, (_, cells) in enumerate(table.rows[: MAX_TITLE_LINES + 1]):
        if named_pairs(cells, pairs):
            found = index
        elif found is not None and count_numbers(cells) > 1:
            break
    return found


def named_pairs(header: Sequence[str], pairs: Sequence[Pair]) -> list[Pair]:
    """Those of the pairs that have a column each under this header. "X (lon)" is a longitude."""
    found = {pair: [_headed(header, role) for role in pair] for pair in pairs}
    if GLOBE in found and found.get(PLANE) == found[GLOBE][::-1]:
        del found[PLANE]
    return [pair for pair, (a, b) in found.items() if a and b and not set(a) & set(b)]


def given_pair(given: Sequence[str], pairs: Sequence[Pair]) -> tuple[Pair, list[int]]:
    """The pair that the user's `--columns` names, and where its columns are."""
    if not (named := named_pairs(given, pairs)):
        wanted = ", or ".join(" and ".join(pair) for pair in pairs)
        raise InputError(
            f"--columns {excerpt(','.join(given))} must say which columns hold {wanted}, "
            f"in the table's order, as in name,{','.join(pairs[0])}"
        )
    return named[0], _places("--columns", given, named)


def named_columns(
    table: Table, pairs: Sequence[Pair], given: Sequence[str] | None
) -> Columns | None:
    """The columns that the `given` headings name, or else the table's header; None if neither."""
    start = find_header(table, pairs)
    if given is None:
        if start is None:
            return None
        (where, header), rows = table.rows[start], table.without_extras(table.rows[start + 1 :])
        header = _fitted(table, header, rows)
        named = named_pairs(header, pairs)
        return _picked(table, rows, header, named[0], _places(where, header, named))
    own, rows = _under_titles(table, start)
    width = max(len(given), len(own), _usual_width(table, rows))
    return _picked(table, rows, [*given, *[""] * (width - len(given))], *given_pair(given, pairs))


def unnamed_columns(table: Table) -> tuple[Columns, list[str], list[str]]:
    """Takes the only two columns of numbers, apart from ids, for x and y.

    Returns:
        Those; the table's header, or [] if it has none; and the `--columns` that say the same.
    """
    header, rows = _under_titles(table, None)
    if not rows:
        return Columns(PLANE, [], None), [], []
    width = _usual_width(table, rows)
    rows = [(where, table.joined(cells)) for where, cells in rows]
    columns = [
        [cells[i] for _, cells in rows if i < len(cells)] for i in range(min(width, _MAX_UNNAMED))
    ]
    header = header if len(trimmed(header)) <= width else []
    header = [*header, *[""] * width][:width]
    places = [i for i, column in enumerate(columns) if any(map(is_number, column[:1000]))]
    if len(places) > 2:
        places = [i for i in places if not _holds_labels(header[i], columns[i], first=i == 0)]
    if len(places) > 2 or width > _MAX_UNNAMED:
        where, cells = rows[0]
        if "output" in cells:
            raise InputError(f"{where}: a data set of many lines is for 'jaxseq evaluate --data'")
        raise InputError(
            f"{where}: it is unclear which of these {len(trimmed(cells))} cells are x and y; "
            "say what each column holds, as in --columns name,x,y"
        )
    if len(places) < 2:  # Let the first row say what is wrong.
        places = [max(width, 2) - 2, max(width, 2) - 1]
        header += [""] * (2 - width)
    headings = [header[i] for i in places]
    own = header if all(headings) else []
    if not own:
        header = [dict(zip(places, PLANE, strict=True)).get(i, "") for i in range(len(header))]
    elif headings[0] == headings[1] or any(map(_is_known, headings)):
        raise InputError(
            f"{rows[0][0]}: it is unclear what stands under {' and '.join(map(excerpt, headings))};"
            " say what each column holds, in order, as in --columns name,lat,lon or weight,value"
        )
    return _picked(table, rows, header, PLANE, places), own, _roles(rows[0][1], places, PLANE)


def _roles(cells: Sequence[str], places: list[int], pair: Pair) -> list[str]:
    """`--columns` that take the pair from those places, and the first other word for the name."""
    roles = dict(zip(places, pair, strict=True))
    words = [i for i, cell in enumerate(cells) if is_word(cell) and i not in roles]
    roles |= dict.fromkeys(words[:1], "name")
    return [roles.get(i, "_") for i in range(max(roles) + 1)]


def _headed(header: Sequence[str], role: str) -> list[int]:
    headings = [cell.lstrip("#% ") if len(cell) <= _MAX_HEADING else "" for cell in header]
    for pattern in _HEADINGS[role]:
        match = re.compile(pattern, re.IGNORECASE).fullmatch
        if found := [i for i, heading in enumerate(headings) if match(heading)]:
            return found
    return []


def _is_known(heading: str) -> bool:
    """Whether it heads some other column than a coordinate, or one that lacks its partner."""
    return _heads_labels(heading) or any(_headed([heading], role) for role in _HEADINGS)


def _heads_labels(heading: str) -> bool:
    return bool(re.fullmatch(f"{_NAME}|{_OTHER_NAME}|{_ID}", heading[:_MAX_HEADING], re.IGNORECASE))


def _places(where: str, header: Sequence[str], named: list[Pair]) -> list[int]:
    """The columns of the only pair that is named, if each is named once."""
    places = [_headed(header, role) for role in named[0]]
    twice = [role for role, found in zip(named[0], places, strict=True) if found[1:]]
    if twice or named[1:]:
        labels = [heading if _heads_labels(heading) else "" for heading in header]
        example = ",".join(_roles(labels, [found[0] for found in places], named[0]))
        cause = "both x and y, and a latitude and longitude, are named"
        cause = f"more than one column is named {twice[0]}" if twice else cause
        raise InputError(f"{where}: {cause}; choose, as in --columns {example}")
    return [found[0] for found in places]


def _fitted(table: Table, header: list[str], rows: Rows) -> list[str]:
    """Between spaces, NumPy puts a # before the header, and R leaves out the first heading."""
    if table.separator != " " or not rows:
        return header
    if header[0] in ("#", "%") and len(header) == _usual_width(table, rows) + 1:
        return header[1:]
    wider = all(len(cells) == len(header) + 1 for _, cells in rows)
    return ["", *header] if wider and counts_up([cells[0] for _, cells in rows]) else header


def _under_titles(table: Table, header: int | None) -> tuple[list[str], Rows]:
    """The header, if any, and the data. Its row is given where its headings are known ones."""
    if header is None:
        rows = table.without_extras(table.rows)
        first = range(min(len(rows), MAX_TITLE_LINES + 2))
        start = next((index for index in first if not _is_title(rows, index)), 0)
        above = rows[start - 1][1] if start else []
        return [] if count_numbers(above) else above, rows[start:]
    rows = table.without_extras(table.rows[header + 1 :])
    return _fitted(table, table.rows[header][1], rows), rows


def _is_title(rows: Rows, index: int) -> bool:
    """Whether a row is no data: words, a comment, the number of rows, or pandas' column numbers."""
    cells, last = trimmed(rows[index][1]), trimmed(rows[-1][1])
    if not (numbers := count_numbers(cells)) or cells[0] == "#":
        return True
    if cells == ["0", "1"] and len(rows) > index + 3:  # Whatever writes 2.0 would write 0.0 too.
        return not any(x.lstrip("-").isdigit() for _, row in rows[index + 1 :] for x in row)
    if cells == [str(len(rows) - index - 1)] or cells == ["", "0", "1"]:
        return True
    wordier = sum(map(is_word, cells)) > sum(map(is_word, last))
    return numbers < 2 and wordier and len(cells) != len(last)


def _usual_width(table: Table, rows: Rows) -> int:
    widths = collections.Counter(len(table.joined(cells)) for _, cells in rows[:1000])
    return max(widths, key=widths.__getitem__, default=0)


def _holds_labels(heading: str, column: list[str], first: bool) -> bool:
    """Whether a column with numbers in it is still one of names or ids."""
    mostly_words = 2 * count_numbers(column) <= len(column)
    return _heads_labels(heading) or mostly_words or (first and counts_up(column))


def _picked(table: Table, rows: Rows, header: list[str], pair: Pair, places: list[int]) -> Columns:
    width, (a, b) = len(header), places
    # Between spaces, nothing shows which cell is the missing one.
    fewest = width if table.separator == " " else max(places) + 1
    fitted = []
    for where, cells in rows:
        if len(cells) > width:
            cells = trimmed(table.joined(cells))
            cells += [""] * (0 if table.separator == " " else width - len(cells))
        if not fewest <= len(cells) <= width:
            advice = "; put quotes around a cell that has any"
            raise InputError(
                f"{where}: expected {' and '.join(pair)}, found {len(cells)} "
                f"cell{'s' * (len(cells) != 1)} where the table has {width} columns "
                f"between {_SEPARATOR_NAMES[table.separator]}"
                + advice
                * (len(cells) > width or table.separator == " ")
            )
        fitted.append(cells)
    numbers = [(where, [row[a], row[b]]) for (where, _), row in zip(rows, fitted, strict=True)]
    others = [i for i in range(width) if i not in places]
    return Columns(pair, table.plain(numbers, pair == GLOBE), _names(header, others, fitted))


def _names(header: list[str], others: list[int], rows: list[list[str]]) -> tuple[str, ...] | None:
    """By its heading, the column of names or else of ids; failing those, the first of words."""

    def headed(pattern: str) -> list[int]:
        return [i for i in others if re.fullmatch(pattern, header[i][:_MAX_HEADING], re.IGNORECASE)]

    def column(i: int) -> list[str]:
        return [cells[i] if i < len(cells) else "" for cells in rows]

    for i in headed(_NAME):
        if names := as_names(column(i)):
            return names
    likely = headed(_OTHER_NAME) + headed(_ID)
    for i in likely + [i for i in others if header[i] != "_"]:
        cells = column(i)
        distinct = 2 * len(set(cells) - {""}) > len(cells)
        unheaded = i == 0 and not header[0]
        if distinct and (i in likely or unheaded or all(map(is_word, cells))):
            return as_names(cells)
    return None
