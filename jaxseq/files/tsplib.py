"""TSPLIB instances and tours (Reinelt, 1991)."""

import dataclasses
import re
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from jaxseq._support.errors import InputError
from jaxseq.files.cities import Cities, check_city_count, with_distances
from jaxseq.files.disk import excerpt, parse_numbers
from jaxseq.files.distances import COORDINATE_RULES
from jaxseq.files.inputs import Input
from jaxseq.files.writing import write_file

# For each layout, the half of the matrix that it lists row by row, and that half's offset from the
# diagonal. One half read by columns is the other half read by rows.
_TRIANGLES = {
    "UPPER_ROW": (np.triu_indices, 1),
    "LOWER_COL": (np.triu_indices, 1),
    "LOWER_ROW": (np.tril_indices, -1),
    "UPPER_COL": (np.tril_indices, -1),
    "UPPER_DIAG_ROW": (np.triu_indices, 0),
    "LOWER_DIAG_COL": (np.triu_indices, 0),
    "LOWER_DIAG_ROW": (np.tril_indices, 0),
    "UPPER_DIAG_COL": (np.tril_indices, 0),
}
_SECTION = re.compile(r"([A-Z_]+_SECTION)\s*:?\s*(.*)", re.IGNORECASE)
_KEYWORD = re.compile(r"\s*(DIMENSION\s*:|EDGE_WEIGHT_|(NODE_COORD|TOUR)_SECTION)", re.IGNORECASE)
_FIELD = re.compile(r"([A-Z_]+)\s*:\s*(.*)", re.IGNORECASE)


@dataclasses.dataclass
class _Document:
    """A file split into `KEY : value` fields, and sections of (line number, numbers)."""

    source: Input
    fields: dict[str, str]
    sections: dict[str, list[tuple[int, list[float]]]]

    def word(self, key: str, default: str = "") -> str:
        """The first word of a field. Some files put a remark after it."""
        words = (self.fields.get(key, "").upper() or default).split()
        if not words:
            raise InputError(f"{self.source}: {key} is missing")
        return words[0]

    def rows(self, section: str) -> list[tuple[int, list[float]]]:
        if section not in self.sections:
            raise InputError(f"{self.source}: {section} is missing; is the file cut off?")
        return self.sections[section]

    def numbers(self, section: str) -> np.ndarray:
        return np.array([number for _, row in self.rows(section) for number in row])

    def dimension(self) -> int:
        word = self.word("DIMENSION")
        if not re.fullmatch(r"0*[1-9][0-9]{0,17}", word):
            raise InputError(f"{self.source}: DIMENSION {excerpt(word)} is not a positive integer")
        check_city_count(int(word), f"{self.source}, DIMENSION")
        return int(word)

    def cities(self) -> Cities:
        size, rule = self.dimension(), self.word("EDGE_WEIGHT_TYPE")
        ids = coordinates = matrix = None
        if rule in COORDINATE_RULES:
            ids, coordinates = _nodes(self, "NODE_COORD_SECTION", size)
        elif rule == "EXPLICIT":
            matrix = _matrix(self, size)
            for section in ("DISPLAY_DATA_SECTION", "NODE_COORD_SECTION"):
                if section in self.sections:
                    labels, positions = _nodes(self, section, size)
                    coordinates = positions[np.argsort(labels)]  # The matrix is in numerical order.
        else:
            known = ", ".join([*COORDINATE_RULES, "EXPLICIT"])
            raise InputError(
                f"{self.source}: EDGE_WEIGHT_TYPE {excerpt(rule)} is not one of {known}"
            )
        fixed_edges = _fixed_edges(self, ids, size)
        cities = Cities(self.source.name, rule, coordinates, matrix, ids, fixed_edges)
        return with_distances(cities, self.source.distances)

    def city_list(self, section: str, ids: np.ndarray | None, size: int) -> list[int]:
        """The indices of the cities that a section names, up to its closing -1."""
        index = indices(ids, size)
        found: list[int] = []
        for number, row in self.rows(section):
            for label in row:
                if label == -1:
                    return found
                if label not in index:
                    raise InputError(f"{self.source}, line {number}: there is no city {label:g}")
                found.append(index[label])
        return found


def indices(ids: np.ndarray | None, size: int) -> dict[float, int]:
    """Maps a file's numbers for its cities to their places in it."""
    return {label: i for i, label in enumerate(range(1, size + 1) if ids is None else ids.tolist())}


def read_tsplib(path: str | Path) -> Cities:
    """Reads a TSPLIB instance. Cities are counted from 0 in file order, whatever their numbers."""
    return parse_tsplib(Input(Path(path)))


def is_tsplib(source: Input) -> bool:
    """Whether its name or its first lines say that it is a file of TSPLIB or CVRPLIB."""
    named = source.suffix in (".tsp", ".atsp")
    return named or any(_KEYWORD.match(line) for _, line in source.lines[:50])


def parse_tsplib(source: Input) -> Cities:
    """As `read_tsplib`."""
    document = parse(source)
    kind = document.word("TYPE", "TSP")
    if kind not in ("TSP", "ATSP"):
        raise InputError(f"{source}: TYPE is {excerpt(kind)}, not TSP")
    return document.cities()


def read_tour(path: str | Path, cities: Cities) -> np.ndarray:
    """Reads the first tour of a TSPLIB tour file, as indices [n] into `cities`."""
    document = parse(Input(Path(path)))
    tour = document.city_list("TOUR_SECTION", cities.ids, cities.size)
    if sorted(tour) != list(range(cities.size)):
        raise InputError(f"{path}: the tour does not visit each of the {cities.size} cities once")
    return np.array(tour)


def write_tour(path: str | Path, cities: Cities, tour: ArrayLike) -> None:
    """Writes indices [n] into `cities` as a TSPLIB tour, with the instance's own city numbers."""
    tour = np.asarray(tour)
    lines = [
        f"NAME : {Path(path).name}",
        f"COMMENT : Length {cities.tour_length(tour)}",
        "TYPE : TOUR",
        f"DIMENSION : {cities.size}",
        "TOUR_SECTION",
        *map(str, tour + 1 if cities.ids is None else cities.ids[tour]),
        "-1",
        "EOF",
    ]
    write_file(Path(path), "\n".join(lines) + "\n")


def parse(source: Input) -> _Document:
    """Splits a file of TSPLIB or of CVRPLIB."""
    source.check_no_table_options("in TSPLIB's format")
    document, name, rows = _Document(source, {}, {}), str(source), None
    for number, text in source.lines:
        where, line = f"{name}, line {number}", text.strip()
        if line.upper() == "EOF":
            break
        if match := _SECTION.fullmatch(line):
            if match[1].upper() in document.sections:
                raise InputError(f"{where}: a second {match[1].upper()}")
            rows = document.sections[match[1].upper()] = []
            line = match[2]
        elif match := _FIELD.fullmatch(line):
            document.fields[match[1].upper()] = match[2]
            if match[1].upper() == "DIMENSION":
                document.dimension()  # One over the limit is refused before the data is parsed.
            continue
        if rows is None:
            raise InputError(f"{where}: expected TSPLIB's 'KEY : value', found {excerpt(line)}")
        if line:
            rows.append((number, parse_numbers(line.split(), where)))
    return document


def _nodes(document: _Document, section: str, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The numbers [n] and coordinates [n, 2] in a section of `number x y` rows."""
    rows, seen, name = document.rows(section), set(), str(document.source)
    for number, row in rows:
        where = f"{name}, line {number}"
        if len(row) != 3:
            raise InputError(f"{where}: expected 3 numbers (city, x, y), found {len(row)}")
        if not (row[0].is_integer() and 0 <= row[0] < 2**53):
            raise InputError(f"{where}: {row[0]:g} is not a city number")
        if row[0] in seen:
            raise InputError(f"{where}: city {row[0]:.0f} is listed twice")
        seen.add(row[0])
    if len(rows) != size:
        raise InputError(
            f"{document.source}: DIMENSION is {size}, but {section} has {len(rows)} rows"
        )
    table = np.array([row for _, row in rows])
    return table[:, 0].astype(np.int64), table[:, 1:]


def _matrix(document: _Document, size: int) -> np.ndarray:
    layout = document.word("EDGE_WEIGHT_FORMAT")
    if layout == "FULL_MATRIX":
        expected = size * size
    elif layout in _TRIANGLES:
        expected = size * (size + 1 if "DIAG" in layout else size - 1) // 2
    else:
        raise InputError(f"{document.source}: unknown EDGE_WEIGHT_FORMAT {excerpt(layout)}")
    weights = document.numbers("EDGE_WEIGHT_SECTION")
    if len(weights) != expected:
        raise InputError(
            f"{document.source}: DIMENSION {size} in {layout} needs {expected} weights, "
            f"but EDGE_WEIGHT_SECTION has {len(weights)}"
        )
    if layout == "FULL_MATRIX":
        return weights.reshape(size, size)
    half, offset = _TRIANGLES[layout]
    i, j = half(size, offset)
    matrix = np.zeros((size, size))
    matrix[i, j] = matrix[j, i] = weights
    return matrix


def _fixed_edges(
    document: _Document, ids: np.ndarray | None, size: int
) -> tuple[tuple[int, int], ...]:
    if "FIXED_EDGES_SECTION" not in document.sections:
        return ()
    ends = document.city_list("FIXED_EDGES_SECTION", ids, size)
    if len(ends) % 2:
        raise InputError(f"{document.source}: FIXED_EDGES_SECTION has an edge with one end")
    return tuple(zip(ends[::2], ends[1::2], strict=True))
