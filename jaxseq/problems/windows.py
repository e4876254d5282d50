"""A view of a fixed size, whatever the size of the instance."""

from typing import NamedTuple

from jax import Array


class Window(NamedTuple):
    """What `networks.WindowPointer` reads at a step: some tokens, each of which is an action.

    Attributes:
        features: [tokens, d]
        distances: [kinds, tokens, tokens], the logarithms of one or more kinds of distance.
        mask: [tokens], False for an empty slot. A token may be there and not be allowed.
    """

    features: Array
    distances: Array
    mask: Array
