"""Finds the columns that a table is about, and says which rows and columns it leaves out."""

import collections
import dataclasses
import functools
import logging
import re
import shlex
from collections.abc import Sequence
from fractions import Fraction

from jaxseq._support.errors import InputError
from jaxseq.files.disk import excerpt, listed
from jaxseq.files.tables.cells import (
    MAX_TITLE_LINES,
    TOTAL,
    Table,
    as_names,
    counts_up,
    is_word,
    trimmed,
)
from jaxseq.files.tables.numerals import Rows, count_numbers, parse_amount

# For each role that a column can have, the patterns of its heading. The first that fits counts.
Roles = dict[str, tuple[str, ...]]

UNIT = r"( ?[(\[].*[)\]]|( in|[ _]) ?[^\s_]{1,3})?"  # As in "weight (kg)" or "value_usd".
_AXIS = r"(coord(inate)?|pos(ition)?|point|loc(ation)?)"
PLANE: Roles = {
    "x": ("x", rf"({_AXIS}[-_. ]?x|x[-_. ]?{_AXIS}\.?|x|east(ing)?){UNIT}"),
    "y": ("y", rf"({_AXIS}[-_. ]?y|y[-_. ]?{_AXIS}\.?|y|north(ing)?){UNIT}"),
}
GLOBE: Roles = {
    "lat": ("lat(itude)?", r"(.*[\W_])?lat(itude)?([\W_].*)?"),
    "lon": ("lng|lon(g|gitude)?", r"(.*[\W_])?(lng|lon(g|gitude)?)([\W_].*)?"),
}
LABELS: Roles = {
    "name": (
        "names?|labels?",
        ".*name|title|city|town|place|location|site|stop|station|customer|item|product",
        r"(.*[\W_])?id|#|no\.?|nr\.?|number|index|node|point",
    )
}
_SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}
_log = logging.getLogger(__name__)


@dataclasses.dataclass(eq=False)
class Columns:
    """A table's rows of data, each with a cell for every heading.

    Attributes:
        header: what the columns are taken for.
        own: the table's own header with its line, which `--columns` may have replaced.
        places: the column of each role.
    """

    table: Table
    header: list[str]
    own: tuple[str, list[str]]
    rows: Rows
    places: dict[str, int]

    def __post_init__(self) -> None:
        width, spaced = len(self.header), self.table.separator == " "
        # Between spaces, nothing shows which cell is the missing one.
        fewest, fitted = width if spaced else max(self.places.values()) + 1, []
        for where, cells in self.rows:
            cells = trimmed(self.table.joined(cells)) if len(cells) > width else cells
            if not fewest <= len(cells) <= width:
                raise InputError(
                    f"{where}: expected {' and '.join(self.places)}, found {len(cells)} "
                    f"cell{'s' * (len(cells) != 1)} where the table has {width} columns "
                    f"between {_SEPARATOR_NAMES[self.table.separator]}",
                    "put quotes around a cell that has any" * (len(cells) > width or spaced),
                )
            fitted.append(
                (where, cells if len(cells) == width else [*cells, *[""] * width][:width])
            )
        self.rows = fitted

    def add(self, roles: Roles) -> None:
        """Also finds those of these roles that have a column."""
        for role, patterns in roles.items():
            free = ["" if i in self.places.values() else x for i, x in enumerate(self.header)]
            if headed(free, patterns):
                self.places |= _places(
                    self.own[0] or "--columns", free, [{role: patterns}], self.places
                )

    def constant(self, role: str) -> Fraction | None:
        """The one number in a column, on any number of rows; None if there is no such column."""
        cells = self.cells(role) if role in self.places else []
        rows = self.table.plain([row for row in cells if row[1][0]], self.cells(*self.places))
        numbers = {parse_amount(cell, role, where) for where, [cell] in rows}
        if len(numbers := numbers - {Fraction(0)} or numbers) > 1:
            raise self.refusal(self.places[role], ", which differs from row to row")
        return next(iter(numbers), None)

    def check_no_other(self, limits: Sequence[str]) -> None:
        """Refuses a column without a role, if its heading is that of a limit and it sets one."""
        words = [re.sub("(?<=[a-z])(?=[A-Z])", " ", heading) for heading in self.header]
        for i in self.unused():
            if headed([words[i]], limits) and set(self.column(i)) - {"", "0"}:
                raise self.refusal(i)

    def refusal(self, index: int, why: str = "") -> InputError:
        """For a column that holds a limit. Its advice is the flag that leaves the column out."""
        labels = dict(zip(LABELS, headed(self.header, LABELS["name"]), strict=False))
        kept = {role: i for role, i in (labels | self.places).items() if i != index}
        return InputError(
            f"{self.table.name}: no search can keep to {self.called(index)}{why}",
            f"to solve without it, give {as_flag(kept, self.header)}",
            "columns",
        )

    def unused(self) -> list[int]:
        """The columns that have no role, apart from those that the user has struck out."""
        return [i for i, x in enumerate(self.header) if i not in self.places.values() and x != "_"]

    def column(self, index: int) -> list[str]:
        """The cells of one column, below the header."""
        return [cells[index] for _, cells in self.rows]

    def cells(self, *roles: str) -> Rows:
        """Each row's cells for these roles."""
        places = [self.places[role] for role in roles]
        return [(where, [cells[i] for i in places]) for where, cells in self.rows]

    def called(self, index: int) -> str:
        """A column by its own heading, or else by its number."""
        heading = "".join(self.own[1][index : index + 1])
        return excerpt(heading) if heading else f"column {index + 1}"

    @functools.cached_property
    def names(self) -> tuple[str, ...] | None:
        """By its heading, the column of names or else of ids; failing those, the first of words."""
        free = self.unused()
        sure, *likely = (headed(self.header, [pattern]) for pattern in LABELS["name"])
        for i in (i for i in [*sure, *likely[0], *likely[1], *free] if i in free):
            cells = self.column(i)
            label = i in likely[0] + likely[1] or (i == 0 and not self.header[0])
            distinct = 2 * len(set(cells) - {""}) > len(cells)
            if any(cells) and (i in sure or (distinct and (label or all(map(is_word, cells))))):
                self.places["name"] = i
                return as_names(cells)
        return None

    def account(self) -> str:
        """Remarks on all that was left out, and returns what was used, in words."""
        if ignored := listed(self.called(i) for i in self.unused() if any(self.column(i))):
            _log.warning(f"{self.table.name}: ignored {ignored}; --columns says what each holds")
        remark_on_rows(self.table, self.rows, self.own[0])
        return ", ".join(f"{self.called(i)} as {role}" for role, i in self.places.items())


def remark_on_rows(table: Table, used: Rows, header: str = "") -> None:
    """Names the rows that were skipped, and those that were kept though they look like no data."""

    def named(rows: Rows) -> str:
        texts = (excerpt(" ".join(filter(None, cells))) for _, cells in rows)
        lines = (where.removeprefix(f"{table.name}, ") for where, _ in rows)
        return listed(f"{line} ({text})" for line, text in zip(lines, texts, strict=True))

    if table.guess:
        _log.warning(f"{table.name}: {table.guess}")
    kept = {header, *(where for where, _ in used)}
    if skipped := named([row for row in table.rows if row[0] not in kept]):
        _log.warning(f"{table.name}: skipped {skipped}")
    if odd := named([x for x in used if x[1][0].startswith("# ") or TOTAL.fullmatch(x[1][0])]):
        _log.warning(f"{table.name}: read as data, not as a comment or a total: {odd}")


def headed(header: Sequence[str], patterns: Sequence[str]) -> list[int]:
    """The columns whose heading fits the first of the patterns that any fits."""
    headings = [cell.lstrip("#% ") or cell if len(cell) <= 100 else "" for cell in header[:1000]]
    for match in (re.compile(pattern, re.IGNORECASE).fullmatch for pattern in patterns):
        if found := [i for i, heading in enumerate(headings) if match(heading)]:
            return found
    return []


def is_heading(cell: str, roles: Roles) -> bool:
    """Whether it heads one of the roles."""
    return any(headed([cell], patterns) for patterns in roles.values())


def named_layouts(header: Sequence[str], layouts: Sequence[Roles]) -> list[Roles]:
    """Those whose roles have a column each under this header. "X (lon)" is a longitude."""
    found = [[headed(header, patterns) for patterns in roles.values()] for roles in layouts]
    return [
        roles
        for roles, places in zip(layouts, found, strict=True)
        if all(places) and len(set().union(*places)) == sum(map(len, places))
        if roles is not PLANE or places[::-1] not in found
    ]


def find_header(table: Table, layouts: Sequence[Roles]) -> int | None:
    """The index of the row that names one of the layouts. A title may too, so the last wins."""
    found = None
    for index, (_, cells) in enumerate(table.top):
        if found is not None and count_numbers(cells) > 1:
            break
        if named_layouts(cells, layouts):
            found = index
    return found


def named_columns(
    table: Table, layouts: Sequence[Roles], given: list[str] | None, amounts: bool = False
) -> Columns | None:
    """The columns that the `given` headings name, or else the table's header; None if neither."""
    start = find_header(table, layouts)
    if given is None and start is None:
        return None
    (where, header), rows = own = under_titles(table, start, amounts)
    if given is not None:
        width = max(len(given), len(header), usual_width(table, rows))
        where, header = "--columns", [*given, *[""] * (width - len(given))]
    if not (named := named_layouts(header, layouts)):
        wanted = ", or ".join(" and ".join(roles) for roles in layouts)
        raise InputError(
            f"{where} {excerpt(','.join(trimmed(header)))} must say which columns hold {wanted}, "
            f"in the table's order, as in name,{','.join(layouts[0])}"
        )
    return Columns(table, header, own[0], rows, _places(where, header, named, {}))


def under_titles(
    table: Table, header: int | None, amounts: bool = False
) -> tuple[tuple[str, list[str]], Rows]:
    """The header's line and cells, if any, and the data. Its row is given if it is a known one."""
    if header is None:
        rows = table.data(table.rows, amounts)
        first = range(min(len(rows), MAX_TITLE_LINES + 2))
        start = next((index for index in first if not _is_title(rows, index)), 0)
        where, above = rows[start - 1] if start else ("", [])
        fits = len(above) - above.count("") > 1 and not count_numbers(above)
        fits = fits and len(trimmed(above)) <= usual_width(table, rows[start:])
        return (where, trimmed(above)) if fits else ("", []), rows[start:]
    (where, above), rows = table.rows[header], table.data(table.rows[header + 1 :], amounts)
    # Between spaces, NumPy puts a # before the header, and R leaves out the first heading.
    if table.separator == " " and (width := usual_width(table, rows)):
        if above[0] in ("#", "%") and len(above) == width + 1:
            above = above[1:]
        elif len(above) == width - 1 and counts_up([cells[0] for _, cells in rows]):
            above = ["", *above]
    return (where, above), rows


def usual_width(table: Table, rows: Rows) -> int:
    """The number of cells that most rows have."""
    widths = collections.Counter(len(table.joined(cells)) for _, cells in rows[:1000])
    return max(widths, key=widths.__getitem__, default=0)


def as_flag(places: dict[str, int], header: Sequence[str] = ()) -> str:
    """The `--columns` that give each role its column. A heading with a unit stays as it is."""
    roles = {index: role for role, index in places.items()}
    for index, heading in enumerate(header):
        if index in roles and re.search(r"[\s_(\[]", heading) and "," not in heading:
            roles[index] = heading
    return "--columns " + shlex.quote(",".join(roles.get(i, "_") for i in range(max(roles) + 1)))


def _places(
    where: str, header: Sequence[str], named: list[Roles], known: dict[str, int]
) -> dict[str, int]:
    """The columns of the only layout that is named, if each role is named once."""
    found = {role: headed(header, patterns) for role, patterns in named[0].items()}
    places = {role: columns[0] for role, columns in found.items()}
    if (twice := [role for role in found if found[role][1:]]) or named[1:]:
        cause = f"both {', and '.join(' and '.join(roles) for roles in named)} are named"
        cause = f"more than one column is named {twice[0]}" if twice else cause
        labels = dict(zip(LABELS, headed(header, LABELS["name"]), strict=False))
        raise InputError(
            f"{where}: {cause}", f"choose, as in {as_flag(labels | known | places)}", "columns"
        )
    return places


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
