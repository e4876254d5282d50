"""TSPLIB instances and tours (Reinelt, 1991)."""

import array
import dataclasses
import logging
import re
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from jaxseq._support.errors import InputError
from jaxseq.files.arrays import in_range
from jaxseq.files.cities import Cities, check_city_count, with_distances
from jaxseq.files.disk import Lines, excerpt, parse_numbers
from jaxseq.files.distances import COORDINATE_RULES
from jaxseq.files.inputs import Input
from jaxseq.files.matrices import parse_distances
from jaxseq.files.writing import write_file

PLACE_SECTIONS = ("NODE_COORD_SECTION", "DISPLAY_DATA_SECTION", "EDGE_WEIGHT_SECTION")
VEHICLE_FIELD = re.compile(
    r"((MAX|N|NO|NUM|NUMBER)_?(OF_?)?)?(VEHICLES?|TRUCKS|SALESMEN)|FLEET(_SIZE)?|VEHICLE_COUNT"
)
_PLAIN_FIELD = re.compile(  # These describe the places or the file, and set no limit.
    r"NAME|TYPE|COMMENT|DIMENSION|EDGE_(WEIGHT_(TYPE|FORMAT)|DATA_FORMAT)|(NODE_COORD|DISPLAY_DATA)"
    r"_TYPE|AUTHOR|SOURCE|DATE|DESCRIPTION|(BEST(_KNOWN)?|OPTIM(UM|AL))(_VALUE|_COST|_SOLUTION)?"
)
_SECTION = re.compile(r"([A-Z_]+_SECTION|FIXED_EDGES)\s*:?\s*(.*)", re.IGNORECASE)
_KEYWORD = re.compile(r"\s*(DIMENSION\s*:|EDGE_WEIGHT_|(NODE_COORD|TOUR)_SECTION)", re.IGNORECASE)
_FIELD = re.compile(r"([A-Z_]+)\s*:\s*(.*)", re.IGNORECASE)
_log = logging.getLogger(__name__)


@dataclasses.dataclass
class Document:
    """A file split into `KEY : value` fields, the lines of its sections, and its edges' weights."""

    source: Input
    fields: dict[str, str]
    sections: dict[str, Lines]
    weights: array.array

    def word(self, key: str, default: str = "") -> str:
        """The first word of a field. Some files put a remark after it."""
        words = (self.fields.get(key, "").upper() or default).split()
        if not words:
            raise InputError(f"{self.source}: {key} is missing")
        return words[0]

    def limits(self) -> list[str]:
        """The fields and sections that say more than where the places are."""
        fields = [key for key in self.fields if not _PLAIN_FIELD.fullmatch(key)]
        return fields + [key for key in self.sections if key not in PLACE_SECTIONS]

    def refusal(self, key: str) -> InputError:
        """The error for one of the `limits`: a field or section that no search obeys."""
        cause = f"{self.source}: no search can keep to its {key}"
        return InputError(cause, "to solve without it, take it out of the file")

    def rows(self, section: str) -> list[tuple[str, list[float]]]:
        """Each line of a section: where it is, and its numbers."""
        if section not in self.sections:
            raise InputError(f"{self.source}: {section} is missing; is the file cut off?")
        name = str(self.source)
        lines = ((f"{name}, line {number}", line) for number, line in self.sections[section])
        return [(where, parse_numbers(line.split(), where)) for where, line in lines]

    def dimension(self) -> int:
        """The number of places."""
        word = self.word("DIMENSION")
        if not re.fullmatch(r"0*[1-9][0-9]{0,17}", word):
            raise InputError(f"{self.source}: DIMENSION {excerpt(word)} is not a positive integer")
        check_city_count(int(word), f"{self.source}, DIMENSION")
        return int(word)

    def cities(self) -> Cities:
        """The places, under the file's own rule for distances."""
        size, rule = self.dimension(), self.word("EDGE_WEIGHT_TYPE")
        ids = coordinates = matrix = None
        if rule in COORDINATE_RULES:
            ids, coordinates = _nodes(self, "NODE_COORD_SECTION", size)
            usual = np.hypot(*np.ptp(coordinates, axis=0)) / size**0.5
            if rule not in ("EXACT_2D", "GEO") and 0 < usual < 1 and not self.source.distances:
                _log.warning(
                    f"{self.source}: {rule} rounds to whole numbers, and these places are less "
                    "than 1 apart; --distances exact does not round"
                )
        elif rule == "EXPLICIT":
            matrix = _matrix(self, size)
            np.fill_diagonal(matrix, np.nan_to_num(matrix.diagonal(), posinf=0))
            for section in ("DISPLAY_DATA_SECTION", "NODE_COORD_SECTION"):
                if section in self.sections:
                    labels, positions = _nodes(self, section, size)
                    coordinates = positions[np.argsort(labels)]  # The matrix is in numerical order.
        else:
            known = ", ".join([*COORDINATE_RULES, "EXPLICIT"])
            raise InputError(
                f"{self.source}: EDGE_WEIGHT_TYPE {excerpt(rule)} is not one of {known}"
            )
        return Cities(self.source.name, rule, coordinates, matrix, ids)

    def city_list(self, section: str, cities: Cities) -> list[int]:
        """The indices of the cities that a section names, up to its closing -1."""
        index = indices(cities)
        found: list[int] = []
        for where, row in self.rows(section):
            for label in row:
                if label == -1:
                    return found
                if label not in index:
                    raise InputError(f"{where}: there is no city {label:g}")
                found.append(index[label])
        return found


def indices(cities: Cities) -> dict[float, int]:
    """Maps a file's numbers for its cities to their places in it."""
    labels = range(1, cities.size + 1) if cities.ids is None else cities.ids.tolist()
    return {label: i for i, label in enumerate(labels)}


def read_tsplib(path: str | Path) -> Cities:
    """Reads a TSPLIB instance. Cities are counted from 0 in file order, whatever their numbers."""
    return parse_tsplib(Input(Path(path)))


def is_tsplib(source: Input) -> bool:
    """Whether its name or its first lines say that it is a file of TSPLIB or CVRPLIB."""
    named = source.suffix in (".tsp", ".atsp")
    return named or any(_KEYWORD.match(line) for line in source.head)


def parse_tsplib(source: Input) -> Cities:
    """`read_tsplib` for an input that is open already."""
    document = parse(source)
    kind = document.word("TYPE", "TSP")
    if kind not in ("TSP", "ATSP"):
        raise InputError(f"{source}: TYPE is {excerpt(kind)}, not TSP")
    cities = with_distances(document.cities(), source.distances)
    for key in document.limits():
        if VEHICLE_FIELD.fullmatch(key) and document.word(key) == "1":
            continue
        if key == "DEPOT_SECTION" and len(document.city_list(key, cities)) < 2:
            continue  # A round trip may start anywhere.
        if key == "TOUR_SECTION":
            _log.warning(f"{source}: ignored the {key}")
        # `read_tsplib` hands fixed edges on, but no search here keeps to them.
        elif not key.startswith("FIXED_EDGES") or source.problem:
            raise document.refusal(key)
        elif len(ends := document.city_list(key, cities)) % 2:
            raise InputError(f"{source}: {key} has an edge with one end")
        else:
            edges = tuple(zip(ends[::2], ends[1::2], strict=True))
            cities = dataclasses.replace(cities, fixed_edges=edges)
    source.report(f"{cities.size:,} places in TSPLIB's format, with {cities.rule} distances")
    return cities


def read_tour(path: str | Path, cities: Cities) -> np.ndarray:
    """Reads the first tour of a TSPLIB tour file, as indices [n] into `cities`."""
    document = parse(Input(Path(path)))
    tour = document.city_list("TOUR_SECTION", cities)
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


def parse(source: Input) -> Document:
    """Splits a file of TSPLIB or of CVRPLIB. Weights become numbers a block at a time."""
    source.check_no_table_options("in TSPLIB's format")
    document, name, section, size = Document(source, {}, {}, array.array("d")), str(source), "", 0
    for number, text in source.take_lines():
        if (line := text.strip())[0].isalpha():
            if line.upper() == "EOF":
                break
            if match := _SECTION.fullmatch(line):
                if (section := match[1].upper()) in document.sections:
                    raise InputError(f"{name}, line {number}: a second {section}")
                document.sections[section], line = [], match[2]
            elif match := _FIELD.fullmatch(line):
                key = match[1].upper()
                if document.fields.setdefault(key, match[2]) != match[2] and key != "COMMENT":
                    raise InputError(f"{name}, line {number}: a second {key}, unlike the first")
                if key == "DIMENSION":
                    document.dimension()  # One over the limit is refused before the data is read.
                continue
        if not section:
            found = excerpt(line)
            raise InputError(f"{name}, line {number}: expected TSPLIB's 'KEY : value', not {found}")
        if line:
            document.sections[section].append((number, line))
        if section == "EDGE_WEIGHT_SECTION" and (size := size + len(line)) > 2**18:
            _take_weights(document)
            size = 0
    _take_weights(document)
    return document


def _take_weights(document: Document) -> None:
    if lines := document.sections.get("EDGE_WEIGHT_SECTION"):
        try:
            numbers = np.loadtxt([" ".join(line for _, line in lines)], comments=None, ndmin=1)
        except ValueError:
            numbers = np.array([np.nan])
        if not in_range(numbers):  # There is a forbidden road, or a fault whose line this finds.
            rows = [parse_distances(x.split(), f"{document.source}, line {i}") for i, x in lines]
            numbers = np.nan_to_num(np.concatenate(rows), nan=np.inf, posinf=np.inf)
        document.weights.frombytes(numbers.tobytes())
        lines.clear()


def _nodes(document: Document, section: str, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The numbers [n] and coordinates [n, 2] in a section of `number x y` rows."""
    rows, seen = document.rows(section), set()
    for where, row in rows:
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


def _matrix(document: Document, size: int) -> np.ndarray:
    layout = document.word("EDGE_WEIGHT_FORMAT")
    if not re.fullmatch("FULL_MATRIX|(UPPER|LOWER)(_DIAG)?_(ROW|COL)", layout):
        raise InputError(f"{document.source}: unknown EDGE_WEIGHT_FORMAT {excerpt(layout)}")
    weights, full, diagonal = (
        np.array(document.weights, copy=False),
        "FULL" in layout,
        "DIAG" in layout,
    )
    if len(weights) != (expected := size * size if full else size * (size - 1 + 2 * diagonal) // 2):
        raise InputError(
            f"{document.source}: DIMENSION {size} in {layout} needs {expected} weights, "
            f"but EDGE_WEIGHT_SECTION has {len(weights)}"
        )
    if full:
        return weights.reshape(size, size)
    listed, matrix = np.tri(size, k=diagonal - 1, dtype=bool), np.zeros((size, size))
    if ("UPPER" in layout) == ("ROW" in layout):  # One half by columns is the other by rows.
        listed = listed.T
    matrix[listed] = matrix.T[listed] = weights
    return matrix
