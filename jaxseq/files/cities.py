"""Cities in a file's own units."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from jaxseq._support.errors import InputError
from jaxseq._support.forbidden import road_costs
from jaxseq.files.disk import excerpt
from jaxseq.files.distances import (
    EXACT_RULES,
    GLOBE_RULES,
    STRAIGHT_RULES,
    degrees,
    measure,
    on_the_globe,
    projected,
    rounded,
    scaled_to_plane,
)

if TYPE_CHECKING:
    from scipy.spatial import KDTree

MAX_POINTS = 500_000  # In any file.
_LANDMARKS = 256


@dataclasses.dataclass(frozen=True, eq=False)
class Cities:
    """A set of points or a TSP instance on the host, in float64.

    Attributes:
        name: of its file, and the line if the file holds many.
        rule: a TSPLIB EDGE_WEIGHT_TYPE; "EUCLIDEAN" or "EXACT_2D" for the unrounded distance;
            "TRUNC_2D" for that cut to one decimal; or "SPHERE" for kilometres between latitudes
            and longitudes in degrees.
        coordinates: [n, 2] as in the file, or None. Under EXPLICIT they are only for display.
        matrix: [n, n] under EXPLICIT, with the distance from i to j at [i, j]. Infinity or a huge
            number forbids a road.
        ids: [n], the file's numbers for the cities; None stands for 1 to n.
        fixed_edges: pairs of cities, counted from 0, that the file requires in every tour.
        names: [n], from a table's column of names or ids; None if it has none.
    """

    name: str
    rule: str
    coordinates: np.ndarray | None
    matrix: np.ndarray | None = None
    ids: np.ndarray | None = None
    fixed_edges: tuple[tuple[int, int], ...] = ()
    names: Sequence[str] | None = None

    @property
    def size(self) -> int:
        """The number of cities."""
        return len(self.coordinates if self.matrix is None else self.matrix)  # type: ignore[arg-type]

    @property
    def planar(self) -> bool:
        """Whether distances are measured between coordinates in a plane."""
        return self.matrix is None and self.rule not in GLOBE_RULES

    def plane(self) -> np.ndarray:
        """The cities on a flat map, [n, 2]: the coordinates, their projection, or `layout`."""
        if self.coordinates is None:
            return self.layout(np.arange(self.size))
        if self.rule in GLOBE_RULES:
            return projected(degrees(self.rule, self.coordinates))
        return self.coordinates

    def for_model(self) -> np.ndarray:
        """The cities [n, 2] moved and scaled into the unit square, keeping their shape.

        This is done in float64, because float32 cannot tell apart points that lie close together
        and far from the origin. A matrix is laid out from its distances, not as it is displayed.
        """
        plane = self.plane() if self.matrix is None else self.layout(np.arange(self.size))
        moved = plane - plane.min(axis=0)
        return moved / (moved.max() or 1.0)

    def tour_length(self, tour: ArrayLike) -> int | float:
        """Measures a closed tour [n], counted from 0, after checking that it is one.

        A tour that takes a forbidden road is infinitely long.
        """
        tour = np.asarray(tour)
        if not np.array_equal(np.sort(tour), np.arange(self.size)):
            raise ValueError(f"not a tour: it must visit each of the {self.size} cities once")
        return math.inf if self.forbidden_road(tour) else self.closed_length(tour)

    def forbidden_road(self, stops: np.ndarray) -> tuple[int, int] | None:
        """The first that a round trip [m] takes, as the two cities; None if it takes none."""
        if self.matrix is None:
            return None
        onward = np.roll(stops, -1)
        taken = (self.matrix[stops, onward] >= self.road_costs[1]) & (stops != onward)
        return next(zip(stops[taken].tolist(), onward[taken].tolist(), strict=True), None)

    def label(self, city: int) -> str:
        """For a message: its name, or else its number in the file."""
        if self.names:
            return excerpt(self.names[city])
        return str(city + 1 if self.ids is None else self.ids[city])

    @functools.cached_property
    def road_costs(self) -> tuple[np.ndarray, float]:
        """A matrix's distinct distances in order, and that from which a road is forbidden."""
        assert self.matrix is not None
        if np.isnan(self.matrix[~np.eye(self.size, dtype=bool)]).any():
            raise InputError(f"{self.name}: a distance is not a number")
        return road_costs(self.matrix)

    @functools.cached_property
    def _finite(self) -> np.ndarray:
        """The matrix, with one distance for all forbidden roads: more than any open tour."""
        assert self.matrix is not None
        costs, forbidden_from = self.road_costs
        if (allowed := self.matrix < forbidden_from).all():
            return self.matrix
        stand_in = 2 * self.size * np.abs(costs).max(initial=0) or 1.0
        return np.where(allowed, self.matrix, stand_in)

    def closed_length(self, stops: np.ndarray) -> int | float:
        """Of any round trip [m]. One stop has no edge, whatever the matrix's diagonal holds."""
        legs = self.distances(stops, np.roll(stops, -1)) if len(stops) > 1 else np.zeros(1)
        if self.rule in EXACT_RULES:
            return float(legs.sum())
        length = math.fsum(legs)  # To 15 digits, 0.1 and 0.2 make 0.3.
        return int(length) if length.is_integer() else float(f"{length:.15g}")

    def distances(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        """From the cities i to the cities j, whose shapes broadcast.

        A forbidden road has a finite distance here, which is more than that of any open tour.
        """
        if self.matrix is not None:
            return self._finite[i, j]
        assert self.coordinates is not None
        return measure(self.rule, self.coordinates[i], self.coordinates[j])

    @functools.cached_property
    def symmetric(self) -> bool:
        """Whether every distance is the same both ways."""
        return self.matrix is None or np.array_equal(self.matrix, self.matrix.T)

    def nearest(self, city: int, count: int) -> np.ndarray:
        """The cities [count] nearest to one, the nearest first. It counts as near to itself."""
        if self.matrix is None:
            return np.atleast_1d(self._tree.query(self._tree.data[city], count)[1])
        there_and_back = self._finite[city] + self._finite[:, city]
        there_and_back[city] = there_and_back.min() - 1
        return there_and_back.argsort()[:count]

    def layout(self, cities: np.ndarray) -> np.ndarray:
        """Points [..., 2] for some cities [...], as far apart as a plane lets them be."""
        if self.planar:
            return self.plane()[cities]
        each, copies = np.unique(cities, return_inverse=True)
        landmarks = np.arange(0, len(each), -(-len(each) // _LANDMARKS))
        i, j = each[:, None], each[landmarks]
        between = (self.distances(i, j) + self.distances(j, i)) / 2
        between = np.where(i == j, 0.0, np.abs(between - self._constant))
        # A forbidden road would flatten the rest.
        if self.matrix is not None:
            for column, row in enumerate(landmarks):
                np.minimum(between, between[:, column, None] + between[row], out=between)
        return scaled_to_plane(between, landmarks)[copies]

    @functools.cached_property
    def _constant(self) -> float:
        """What all of a matrix's distances share, if that is most of each. No map could show it."""
        costs = np.zeros(0) if self.matrix is None else self.road_costs[0]
        return float(costs[0]) if len(costs) > 1 and costs[0] > np.ptp(costs) else 0.0

    @functools.cached_property
    def _tree(self) -> "KDTree":
        from scipy.spatial import KDTree  # It is slow to import.

        if self.coordinates is not None and self.rule in GLOBE_RULES:
            return KDTree(on_the_globe(degrees(self.rule, self.coordinates)))
        return KDTree(self.plane())


def named_cities(
    name: str,
    rule: str,
    xy: np.ndarray | None,
    matrix: np.ndarray | None,
    names: Sequence[str] | None,
) -> Cities:
    """Names that are different whole numbers also serve as ids, in a TSPLIB tour."""
    whole = [int(x) for x in names or () if x.isascii() and x.isdigit() and len(x) < 16]
    ids = np.array(whole) if names and len(set(whole)) == len(names) else None
    return Cities(name, rule, xy, matrix, ids, (), names)


def with_distances(cities: Cities, how: str | None) -> Cities:
    """The same places with distances "rounded", "exact" or "truncated"; or for None, unchanged."""
    if how is None or how == ("exact" if cities.rule in EXACT_RULES else None):
        return cities
    if cities.matrix is not None:
        return dataclasses.replace(cities, matrix=rounded(cities.matrix, how))
    if cities.rule not in ("EUCLIDEAN", "CEIL_2D", *STRAIGHT_RULES.values()):
        raise InputError(
            f"{cities.name}: --distances {how} is for a matrix or for straight lines in a plane, "
            f"and the rule here is {cities.rule}"
        )
    return dataclasses.replace(cities, rule=STRAIGHT_RULES[how])


def check_city_count(count: int, where: str) -> None:
    """Raises `InputError` unless a file may hold this many points."""
    if not count:
        raise InputError(f"{where}: there are no points")
    if count > MAX_POINTS:
        raise InputError(f"{where}: {count} points is over the limit of {MAX_POINTS}")
