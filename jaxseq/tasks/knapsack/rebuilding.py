"""Raises a packing's value by having a policy choose again among a few of the items."""

from collections.abc import Iterator

import numpy as np

from jaxseq.models.saving import Model
from jaxseq.problems import stack_items
from jaxseq.search.programs import solve_pieces
from jaxseq.tasks.knapsack.instance import Inventory

_PIECE, _SAMPLES = 24, 16  # The most items in a piece, and how often it is packed.


def better_packings(
    model: Model,
    inventory: Inventory,
    items: np.ndarray,
    batch_size: int,
    temperature: float,
    rng: np.random.Generator,
) -> Iterator[np.ndarray]:
    """Yields the first of the best full packings after each batch of pieces, without end."""
    weights, values = np.array(inventory.weights, object), np.array(inventory.values, object)
    packed = np.isin(np.arange(inventory.size), items)
    spare, doubts = inventory.capacity - weights[packed].sum(), _doubts(inventory, packed)
    fitting = np.zeros_like(packed)
    while True:
        fitting_first = np.where(fitting, -np.inf, doubts)
        pieces = [_piece(packed, fitting_first, rng) for _ in range(batch_size)]
        instances = []
        for piece in pieces:
            inside = piece[packed[piece]]
            room, padding = spare + weights[inside].sum(), _PIECE - len(piece)
            sides = [*weights[piece], *[room + 1] * padding], [*values[piece], *[0] * padding]
            instances.append(Inventory("piece", *sides, room).for_model())
        found = solve_pieces(
            model, stack_items(instances), rng, (temperature, 3 * temperature), _SAMPLES
        )
        for piece, chosen in zip(pieces, found, strict=True):
            old, new = piece[packed[piece]], piece[chosen[chosen >= 0]]
            extra = weights[new].sum() - weights[old].sum()
            if extra <= spare and values[new].sum() >= values[old].sum():
                packed[old], packed[new], spare = False, True, spare - extra
        fitting = ~packed & (weights <= spare)
        if not fitting.any() and values[packed].sum() > values[items].sum():
            items = np.flatnonzero(packed)
        yield items


def _doubts(inventory: Inventory, packed: np.ndarray) -> np.ndarray:
    """Log ranks [n], by how near each item is to the best value for weight that is left out."""
    weights, values = inventory.plane().T
    ratios = values / np.maximum(weights, 1e-100)
    price = ratios[~packed & (weights <= inventory.stated_capacity)].max(initial=0.0)
    return np.log(np.abs(values - price * weights).argsort().argsort() + _PIECE)


def _piece(packed: np.ndarray, doubts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Some packed items and some others, the doubtful ones most often."""
    priorities = rng.uniform(0, 3) * doubts - rng.gumbel(size=len(doubts))
    order, size = priorities.argsort(), rng.integers(_PIECE // 3, _PIECE + 1)
    inside, outside = order[packed[order]], order[~packed[order]]
    inside = inside[: rng.integers(1, size // 2 + 1)]
    outside = outside[: size - len(inside)]
    return np.concatenate([inside, outside])
