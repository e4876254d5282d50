"""A windowed policy's greedy tours, in time that is linear in the number of cities."""

import collections
from collections.abc import Sequence

import numpy as np

from jaxseq.models.saving import Model
from jaxseq.search.programs import solve_pieces
from jaxseq.tasks.tours.pieces import as_segments

PIECE = 32  # Cuts in a piece. It is the smallest bucket too.
WHOLE = 1024  # The most cities in one episode.
_CELL = 256  # Cities in each episode of a larger instance.


def first_tours(model: Model, layouts: Sequence[np.ndarray]) -> list[np.ndarray]:
    """A tour [n] of each set of points [n, 2]."""
    small = (np.stack([xy, xy], axis=1) for xy in layouts if len(xy) <= WHOLE)
    tours = iter(_greedy(model, list(small)))
    return [next(tours) if len(xy) <= WHOLE else _cell_by_cell(model, xy) for xy in layouts]


def _greedy(model: Model, pieces: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The order of each piece's segments [count, 2, 2]. Sizes share a program in powers of two."""
    buckets = collections.defaultdict(list)
    orders: dict[int, np.ndarray] = {}
    for row, piece in enumerate(pieces):
        buckets[max(PIECE, 1 << (len(piece) - 1).bit_length())].append(row)
    for size, rows in buckets.items():
        together = 1 if len(pieces) == 1 else 32
        for block in (rows[i : i + together] for i in range(0, len(rows), together)):
            batch = as_segments([pieces[row] for row in (block * together)[:together]], size)
            entered = solve_pieces(model, batch)
            orders |= {row: ends[ends >= 0] // 2 for row, ends in zip(block, entered, strict=False)}
    return [orders[row] for row in range(len(pieces))]


def _cell_by_cell(model: Model, xy: np.ndarray) -> np.ndarray:
    """The policy orders the cells of a k-d tree, and then finds a path through each to the next."""
    cells = _cells(xy, np.arange(len(xy)))
    centres = np.array([xy[cell].mean(axis=0) for cell in cells])
    [order] = first_tours(model, [centres])
    paths = []
    for cell, before in zip(order, np.roll(order, 1), strict=True):
        entry = np.linalg.norm(xy[cells[cell]] - centres[before], axis=1).argmin()
        paths.append(np.roll(cells[cell], -entry))
    pieces = [np.stack([xy[path], xy[path]], axis=1) for path in paths]
    for piece, following in zip(pieces, [*paths[1:], paths[0]], strict=True):
        piece[0, 0] = xy[following[0]]
    found = _greedy(model, pieces)
    return np.concatenate([path[order] for path, order in zip(paths, found, strict=True)])


def _cells(xy: np.ndarray, cities: np.ndarray) -> list[np.ndarray]:
    """Divides cities across their longer side until each cell is nearly full."""
    if len(cities) <= _CELL:
        return [cities]
    cells, along = -(-len(cities) // _CELL), xy[cities, np.ptp(xy[cities], axis=0).argmax()]
    halves = np.split(cities[along.argsort()], [len(cities) * (cells // 2) // cells])
    return [cell for half in halves for cell in _cells(xy, half)]
