"""An answer as the rows of a table: one for each place that it lists."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxseq.files.cities import Cities
from jaxseq.files.distances import GLOBE_RULES, degrees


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
    columns |= {name: _plain(np.asarray(numbers, float)) for name, numbers in more.items()}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _plain(numbers: np.ndarray) -> list[int | float]:
    return [int(x) if x.is_integer() and abs(x) < 2**53 else x for x in numbers.tolist()]
