"""An answer's places, in order: as the rows of a table, or as GeoJSON."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxseq._support.errors import InputError
from jaxseq.files.cities import Cities
from jaxseq.files.distances import GLOBE_RULES, degrees
from jaxseq.files.writing import write_json


def stop_rows(
    cities: Cities, listed: Sequence[Any], part: str | None = None, **more: Any
) -> list[dict[str, Any]]:
    """`listed` holds places, or lists of them that the column `part` numbers. `more` is columns."""
    columns: dict[str, Any] = {}
    if part:
        columns[part] = [index for index, places in enumerate(listed) for _ in places]
        listed = [place for places in listed for place in places]
    columns["point"] = listed
    if cities.names or cities.ids is not None:
        labels: Any = cities.names or cities.ids
        columns["name" if cities.names else "id"] = [labels[place] for place in listed]
    if cities.matrix is None and cities.coordinates is not None:
        axes = ("latitude", "longitude") if cities.rule in GLOBE_RULES else ("x", "y")
        places = degrees(cities.rule, cities.coordinates[list(listed)])
        columns |= zip(axes, map(_plain, places.T), strict=True)
    columns |= {name: _plain(cells) for name, cells in more.items()}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def check_on_globe(path: Path, cities: Cities) -> None:
    """Raises `InputError` if these places cannot go into a GeoJSON file."""
    if cities.rule not in GLOBE_RULES:
        raise InputError(f"{path}: GeoJSON holds latitudes and longitudes, and these are not")


def write_geojson(path: Path, trips: Sequence[Sequence[dict[str, Any]]]) -> None:
    """A line for each round trip of `stop_rows`, and a point for each place, with its columns."""

    def feature(kind: str, coordinates: Any, facts: dict[str, Any]) -> dict[str, Any]:
        shape = {"type": kind, "coordinates": coordinates}
        return {"type": "Feature", "geometry": shape, "properties": facts}

    lines, points = [], dict[int, Any]()
    for number, rows in enumerate(trips):
        places = [
            [row["longitude"] - 360 * round(row["longitude"] / 360), row["latitude"]]
            for row in rows
        ]
        lines.append(feature("LineString", [*places, places[0]], {"route": number}))
        for stop, (row, place) in enumerate(zip(rows, places, strict=True)):
            facts = {key: x for key, x in row.items() if key not in ("latitude", "longitude")}
            points.setdefault(row["point"], feature("Point", place, facts | {"stop": stop}))
    write_json(path, {"type": "FeatureCollection", "features": [*lines, *points.values()]})


def _plain(cells: Any) -> list[int | float | str]:
    """Whole numbers lose their point. Text, such as a time of day, stays as it is."""
    if np.asarray(cells).dtype.kind == "U":
        return list(cells)
    numbers = np.asarray(cells, float).tolist()
    return [int(x) if x.is_integer() and abs(x) < 2**53 else x for x in numbers]
