"""How a dispatcher is shown shops: padded to one of a few sizes, so that few programs serve all."""

import functools
from collections.abc import Sequence

import jax
import numpy as np

from jaxseq.problems import JobShop, Shop, stack_shops
from jaxseq.problems.shops.instance import completed
from jaxseq.tasks.codec import Answer, Codec, Packed, Signature
from jaxseq.tasks.shops.instance import Workshop

USUAL_MACHINES = 20  # The most in the standard test set, and in an exported program.
Sizes = tuple[int, int, int, int]  # Jobs, operations, choices and machines.
_SMALLEST = 16, 64, 1, 32
_COARSEST_STEP = 1024


class Shops(Codec[Workshop]):
    """The order of jobs means nothing to a dispatcher, so the seed is not used."""

    def group(self, instance: Workshop) -> Sizes:
        return bucket(instance)

    def pack(self, instances: Sequence[Workshop]) -> Packed:
        jobs, operations, *_ = bucket(instances[0])
        return Packed(padded(instances), jobs, lambda _, *found: as_answer(*found), operations)


def padded(shops: Sequence[Workshop], least: Sizes = _SMALLEST) -> Shop:
    """A batch of shops that share a bucket, as NumPy arrays."""
    return jax.device_get(stack_shops([shop.jobs for shop in shops], bucket(shops[0], least)))


def as_answer(order: np.ndarray, finished: bool = True) -> Answer:
    """Of an order [operations, 2] with its padding."""
    return Answer(order[order[:, 0] >= 0], bool(finished))


def signature(problem: JobShop, size: int | None) -> Signature:
    """The first three fields of a `Shop`, with room for 20 machines and 20 operations a job."""
    jobs = size or problem.size
    choices = np.zeros((jobs * USUAL_MACHINES, problem.choices), np.int32)
    blanks = {"machines": choices, "durations": choices, "offsets": np.zeros(jobs + 1, np.int32)}
    return Signature(blanks, functools.partial(completed, machine_count=USUAL_MACHINES))


def bucket(shop: Workshop, least: Sizes = _SMALLEST) -> Sizes:
    """The sizes that a shop is padded to."""
    widest = max(len(choices) for job in shop.jobs for choices in job)
    sizes = len(shop.jobs), shop.size, widest, len(shop.machines)
    jobs, operations, choices, machines = map(_rounded_up, sizes, least)
    return jobs, operations, choices, machines


def _rounded_up(count: int, least: int) -> int:
    """To a power of two, or if it is large, to a multiple of one."""
    step = min(1 << (count - 1).bit_length(), _COARSEST_STEP)
    return max(least, -(-count // step) * step)
