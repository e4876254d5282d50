"""When a search stops, and calls that are short enough to stop between."""

import dataclasses
import math
import time
from collections.abc import Callable, Iterator
from typing import Self

_SECONDS_PER_CALL, _FEWEST_CALLS = 0.2, 25


@dataclasses.dataclass(frozen=True)
class Stop:
    """A stopping rule: at a time, or once somebody asks.

    Attributes:
        asked: whether the user wants the best answer now.
        clock: gives seconds, from any origin.
        deadline: by that clock.
    """

    asked: Callable[[], bool] = bool
    clock: Callable[[], float] = time.monotonic
    deadline: float = math.inf

    def after(self, seconds: float | None) -> Self:
        """With a deadline so far from now, or with none."""
        return dataclasses.replace(self, deadline=self.clock() + (seconds or math.inf))

    def left(self) -> float:
        """The seconds until it is reached; 0 or less once it is."""
        return 0.0 if self.asked() else self.deadline - self.clock()


def paced(
    stop: Stop, most: float, share: float, step: int = 1, seconds: float = math.inf
) -> Iterator[tuple[int, float]]:
    """Yields the count that the next call is to reach, and how much of the budget is then used.

    The caller makes that call, and waits for it, before it asks for the next.

    Args:
        stop: of the whole search.
        most: the count to stop at.
        share: of the time that is left.
        step: the count rises by multiples of this, until it is `most`.
        seconds: the time to stop after, if that is sooner.
    """
    began = before = stop.clock()
    budget = min(seconds, share * stop.left())
    count, calls, spent = 0, 1, 0.0
    while calls > 0 and count < most:
        count = int(min(most, count + calls * step))
        yield count, min(1.0, max(count / most, spent / budget if budget > 0 else 1.0))
        now = stop.clock()
        each, left, before = max(now - before, 1e-6) / calls, budget - (now - began), now
        if left <= 0 or stop.asked():
            return
        brief = max(min(_SECONDS_PER_CALL, budget / _FEWEST_CALLS) / each, 1)
        # The first calls say little about the pace, so their length grows gradually.
        calls = round(min(brief, 8 * calls, left / each))
        spent = now - began + calls * each
