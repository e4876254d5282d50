"""The classes of the model in `own/`, with a field of each kind that `model.json` can hold."""

import dataclasses
import math
from collections.abc import Callable
from typing import NamedTuple

import flax.linen as nn
import numpy as np

from jaxseq.networks import PointerNetwork, Policy
from jaxseq.problems import TSP


def halved(x):
    return x / 2


class Range(NamedTuple):
    low: float
    high: float


class Clipped(PointerNetwork):
    pass


class Wrapped(Policy):
    inner: Policy
    embed: nn.Module
    bounds: tuple[Range, ...] = ()
    squash: Callable = nn.relu
    activation: Callable = nn.relu

    def encode(self, features, mask):
        return self.inner.encode(self.activation(self.embed(features)), mask)

    def step(self, *arguments):
        scores, carry = self.inner.step(*arguments)
        return self.squash(scores).clip(*self.bounds[0]), carry


@dataclasses.dataclass(frozen=True)
class Priced(TSP):
    limit: float = 1.0
    names: dict | None = None
    prices: np.ndarray | None = dataclasses.field(default=None, compare=False)


def make_policy():
    inner, bounds = PointerNetwork(2, glimpses=0), (Range(-9.0, 9.0),)
    return Wrapped(inner, nn.Dense(3), bounds, halved, nn.gelu, logit_clip=3.0)


def make_problem():
    return Priced(5, limit=math.inf, names={1: ["a", None]}, prices=np.array([1.0, 2.5]))
