"""A tour on the host that changes by exchanges of edges, and never grows longer."""

import collections
import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from jaxseq.files import Cities

Edge = tuple[int, int]
_MOST_JOINED = 8  # Parts of a change that are also tried in pairs.


class Exchange(NamedTuple):
    """Edges to take out and edges to put in, which leave two at each city.

    `gain` is how much shorter the new ones are.
    """

    removed: Sequence[Edge]
    added: Sequence[Edge]
    gain: float


class Tour:
    """The cities in `order` [n], and each city's `place` [n] in that."""

    def __init__(self, cities: Cities, order: np.ndarray) -> None:
        self.cities, self.order, self.place = cities, order.copy(), np.argsort(order)
        self._length = self._length_of(order)  # Kept up only under an asymmetric matrix.

    def directed(self) -> np.ndarray:
        """A copy of the order, in the direction that is shorter."""
        if self.cities.symmetric:
            return self.order.copy()
        return min(self.order, self.order[::-1], key=self.cities.closed_length).copy()

    def edge_lengths(self, places: np.ndarray) -> np.ndarray:
        """The lengths of the edges that lead to these places."""
        return self.cities.distances(self.order[places - 1], self.order[places])

    def improve(self, old: dict[Edge, float], new: dict[Edge, float]) -> list[int]:
        """Takes those parts of a change that leave one tour and no longer a one.

        Args:
            old: edges with their lengths, each with its lower city first.
            new: likewise, those that would replace them.

        Returns:
            The cities whose edges have become shorter.
        """
        left = _parts(old, new)
        touched: list[int] = []
        groups: list[Sequence[int]] = [[part] for part in range(len(left))]
        groups += itertools.combinations(range(min(len(left), _MOST_JOINED)), 2)
        taken: set[int] = set()
        for group in [*groups, None]:
            members = set(range(len(left))) - taken if group is None else set(group)
            if members and not members & taken:
                exchange = _joined(left[part] for part in members)
                if self.apply(exchange):
                    taken |= members
                    touched += itertools.chain(*exchange.added) if exchange.gain > 0 else []
        return touched

    def apply(self, exchange: Exchange, strictly: bool = False) -> bool:
        """Makes an exchange if that gives a tour that is no longer, or `strictly`, shorter."""
        if self.cities.symmetric and (exchange.gain < 0 or (strictly and not exchange.gain)):
            return False
        if (found := self._exchanged(exchange)) is None:
            return False
        first, stretch = found
        if not self.cities.symmetric:  # A stretch that is turned round changes its length too.
            order = np.concatenate(
                [self.order[:first], stretch, self.order[first + len(stretch) :]]
            )
            length = self._length_of(order)
            if length > self._length or (strictly and length == self._length):
                return False
            self._length = length
        self.order[first : first + len(stretch)] = stretch
        self.place[stretch] = np.arange(first, first + len(stretch))
        return True

    def _length_of(self, order: np.ndarray) -> float:
        return min(map(self.cities.closed_length, (order, order[::-1])))

    def _exchanged(self, exchange: Exchange) -> tuple[int, np.ndarray] | None:
        """Where the order would begin to change, and to what; None if that is not one tour."""
        order, size, cuts = self.order, len(self.order), []
        for edge in exchange.removed:
            a, b = map(self.place.item, edge)
            if (a + 1) % size != b and (b + 1) % size != a:
                return None  # An earlier exchange has taken it.
            cuts.append(b if (a + 1) % size == b else a)
        cuts.sort()
        # Segment s stops before cuts[s], so segment 0 wraps round. Its ends are 2s and 2s + 1.
        ends_at, linked = collections.defaultdict(list), {}
        for segment, cut in enumerate(cuts):
            ends_at[order.item(cuts[segment - 1])].append(2 * segment)
            ends_at[order.item(cut - 1)].append(2 * segment + 1)
        for edge in exchange.added:
            a, b = (ends_at[city].pop() for city in edge)
            linked[a], linked[b] = b, a
        stretches, end = [], linked[1]
        while end:
            segment, backwards = divmod(end, 2)
            stretches.append(order[cuts[segment - 1] : cuts[segment]][:: -1 if backwards else 1])
            end = linked[end ^ 1]
        return (cuts[0], np.concatenate(stretches)) if len(stretches) == len(cuts) - 1 else None


def _parts(old: dict[Edge, float], new: dict[Edge, float]) -> list[Exchange]:
    """Splits what differs into exchanges that share no city, the greatest gain first."""
    part_at: dict[int, list[Edge]] = {}
    for edge in sorted(old.keys() ^ new.keys()):
        merged, other = (part_at.setdefault(city, []) for city in edge)
        if other is not merged:
            merged += other
            part_at |= dict.fromkeys(itertools.chain(edge, *other), merged)
        merged.append(edge)
    exchanges = []
    for edges in {id(part): part for part in part_at.values()}.values():
        removed, added = ([edge for edge in edges if edge in side] for side in (old, new))
        gain = sum(map(old.__getitem__, removed)) - sum(map(new.__getitem__, added))
        exchanges.append(Exchange(removed, added, gain))
    return sorted(exchanges, key=lambda exchange: -exchange.gain)


def _joined(exchanges: Iterable[Exchange]) -> Exchange:
    removed, added, gains = zip(*exchanges, strict=True)
    return Exchange([*itertools.chain(*removed)], [*itertools.chain(*added)], sum(gains))
