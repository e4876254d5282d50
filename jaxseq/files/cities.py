"""Cities in a file's own units, and TSPLIB's rules for the distance between them."""

import dataclasses

import numpy as np
from numpy.typing import ArrayLike

from jaxseq.errors import InputError

MAX_CITIES = 20_000  # For a model: a pointer network's time grows with the square of the size.
MAX_TRIANGULATED = 2000  # A triangulation is six times as long as a tour.
COORDINATE_RULES = ("EUC_2D", "CEIL_2D", "ATT", "GEO", "MAN_2D", "MAX_2D")


@dataclasses.dataclass(frozen=True, eq=False)
class Cities:
    """A set of points or a TSP instance on the host, in float64.

    Attributes:
        name: of its file, and the line if the file holds many.
        rule: a TSPLIB EDGE_WEIGHT_TYPE, or "EUCLIDEAN" for the unrounded distance.
        coordinates: [n, 2] as in the file, or None. Under EXPLICIT they are only for display.
        matrix: [n, n] under EXPLICIT, with the distance from i to j at [i, j].
        ids: [n], the file's numbers for the cities; None stands for 1 to n.
        fixed_edges: pairs of cities, counted from 0, that the file requires in every tour.
    """

    name: str
    rule: str
    coordinates: np.ndarray | None
    matrix: np.ndarray | None = None
    ids: np.ndarray | None = None
    fixed_edges: tuple[tuple[int, int], ...] = ()

    @property
    def size(self) -> int:
        """The number of cities."""
        return len(self.plane() if self.matrix is None else self.matrix)

    def plane(self) -> np.ndarray:
        """The cities on a flat map, [n, 2]: for GEO, degrees east and north at equal scale."""
        if self.coordinates is None:
            raise ValueError(f"{self.name} has no coordinates")
        if self.rule != "GEO":
            return self.coordinates
        north, east = _degrees(self.coordinates).T
        return np.stack([east * np.cos(np.radians(north.mean())), north], axis=1)

    def for_model(self) -> np.ndarray:
        """The cities [n, 2] moved and scaled into the unit square, keeping their shape.

        This is done in float64, because float32 cannot tell apart points that lie close together
        and far from the origin.

        Raises:
            InputError: if a model that reads coordinates cannot solve this instance.
        """
        if self.coordinates is None:
            raise InputError(f"{self.name}: only a distance matrix; the model needs coordinates")
        if self.fixed_edges:
            raise InputError(f"{self.name}: the model cannot keep to a FIXED_EDGES_SECTION")
        if self.size > MAX_CITIES:
            raise InputError(f"{self.name}: {self.size} points is over the limit of {MAX_CITIES}")
        plane = self.plane()
        moved = plane - plane.min(axis=0)
        return moved / (moved.max() or 1.0)

    def check_fits(self, problem: str) -> None:
        """Raises `InputError` if a "convex_hull" or "delaunay" model cannot take these points."""
        if problem == "tsp":
            return
        unit = self.for_model()
        if self.size < 3:
            raise InputError(f"{self.name}: this needs 3 points or more, and there are {self.size}")
        if problem == "delaunay" and self.size > MAX_TRIANGULATED:
            raise InputError(
                f"{self.name}: {self.size} points is over the limit of {MAX_TRIANGULATED}"
            )
        moved = unit - unit[0]
        far = moved[np.abs(moved).max(axis=1).argmax()]
        # What rounding the coordinates may have moved a point by, as a share of their extent.
        rounding = 1e-15 * np.abs(self.plane()).max() / (np.ptp(self.plane(), axis=0).max() or 1.0)
        if np.abs(moved @ [far[1], -far[0]]).max() <= 1e-9 + rounding:
            raise InputError(f"{self.name}: all points lie on one line, so they enclose no area")

    def tour_length(self, tour: ArrayLike) -> int | float:
        """Measures a closed tour [n], counted from 0, after checking that it is one."""
        tour = np.asarray(tour)
        if not np.array_equal(np.sort(tour), np.arange(self.size)):
            raise ValueError(f"not a tour: it must visit each of the {self.size} cities once")
        # A tour of one city has no edge, whatever the matrix's diagonal holds.
        length = float(self._distances(tour, np.roll(tour, -1)).sum()) if len(tour) > 1 else 0.0
        return int(length) if self.rule != "EUCLIDEAN" and length.is_integer() else length

    def _distances(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        if self.matrix is not None:
            return self.matrix[i, j]
        assert self.coordinates is not None
        a, b = self.coordinates[i], self.coordinates[j]
        squared = np.sum((a - b) ** 2, axis=1)
        match self.rule:
            case "EUCLIDEAN":
                return np.sqrt(squared)
            case "EUC_2D":
                return _round_half_up(np.sqrt(squared))
            case "CEIL_2D":
                return np.ceil(np.sqrt(squared))
            case "ATT":
                return np.ceil(np.sqrt(squared / 10))
            case "MAN_2D":
                return _round_half_up(np.abs(a - b).sum(axis=1))
            case "MAX_2D":
                return _round_half_up(np.abs(a - b).max(axis=1))
            case "GEO":
                return _great_circle(a, b)
        raise ValueError(f"unknown distance rule {self.rule!r}")


def _round_half_up(x: np.ndarray) -> np.ndarray:
    return np.floor(x + 0.5)


def _degrees(coordinates: np.ndarray) -> np.ndarray:
    """GEO writes 12 degrees and 30 minutes as 12.30."""
    whole = np.trunc(coordinates)
    return whole + (coordinates - whole) * 5 / 3


def _great_circle(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Kilometres, with the format's own π, radius and rounding: the published optima need them."""
    (north_a, east_a), (north_b, east_b) = (3.141592 * _degrees(x).T / 180 for x in (a, b))
    across = np.cos(east_a - east_b)
    cosine = (1 + across) * np.cos(north_a - north_b) - (1 - across) * np.cos(north_a + north_b)
    return np.floor(6378.388 * np.arccos(np.clip(cosine / 2, -1, 1)) + 1)
