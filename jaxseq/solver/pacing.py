"""Divides a search into calls that are short enough to stop between."""

import math
from collections.abc import Iterator

from jaxseq.solver.driver import Job

_SECONDS_PER_CALL, _FEWEST_CALLS = 0.2, 25


def paced(
    job: Job, most: float, share: float, step: int = 1, seconds: float = math.inf
) -> Iterator[tuple[int, float]]:
    """Yields the count that the next call is to reach, and how much of the budget is then used.

    The caller makes that call, and waits for it, before it asks for the next.

    Args:
        job: has the clock and the deadline.
        most: the count to stop at.
        share: of the time until the deadline.
        step: the count rises by multiples of this, until it is `most`.
        seconds: the time to stop after, if that is sooner.
    """
    began = before = job.clock()
    budget = min(seconds, share * (job.deadline - began))
    count, calls, spent = 0, 1, 0.0
    while calls > 0 and count < most:
        count = int(min(most, count + calls * step))
        yield count, min(1.0, max(count / most, spent / budget if budget > 0 else 1.0))
        now = job.clock()
        each, left, before = max(now - before, 1e-6) / calls, budget - (now - began), now
        if not left > 0:
            return
        # The first calls say little about the pace, so their length grows gradually.
        calls = round(
            min(
                max(min(_SECONDS_PER_CALL, budget / _FEWEST_CALLS) / each, 1),
                8 * calls,
                left / each,
            )
        )
        spent = now - began + calls * each
