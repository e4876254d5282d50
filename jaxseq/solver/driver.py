"""The one driver: it runs any search against a clock, and keeps the best answers so far."""

import logging
import math
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from jaxseq._support.notebook import LiveLine, in_notebook
from jaxseq.models.saving import Model
from jaxseq.solver.options import Options
from jaxseq.tasks.task import Answer, Codec

Clock = Callable[[], float]  # Seconds, from any origin. Infinity means "stop now".
Answers = dict[int, Answer]  # By the instance's place in the list.

_THREAD_NAME = "jaxseq-search"
_POLL_SECONDS = 0.02
_SECONDS_BETWEEN_LINES, _SECONDS_BETWEEN_FRAMES = 5, 0.5
_log = logging.getLogger(__name__)


class Job(NamedTuple):
    """What a search is given.

    Attributes:
        models: one, or k for greedy@k.
        codec: of the first of them.
        starts: for each instance, the user's own answer to improve; or none at all.
        deadline: by the clock; it may be infinite.
    """

    models: Sequence[Model]
    codec: Codec
    instances: Sequence[Any]
    options: Options
    clock: Clock
    starts: Sequence[Answer] = ()
    deadline: float = math.inf


# It yields answers as it finds them, each of which replaces that instance's last. It must come to
# an answer for every instance soon, since it is not stopped before that.
Searcher = Callable[[Job], Iterator[Answers]]


def drive(searcher: Searcher, job: Job, show: bool = False) -> list[tuple[Answer, Answer]]:
    """Each instance's first answer and its last, once the search ends or is stopped.

    `options.seconds` and Ctrl-C stop it. Neither compilation nor a compiled program can be
    interrupted, so after the first answers the search has a thread of its own. If stopped, that
    thread is left to reach its next `yield`, and nobody waits for it.

    Progress is logged; with `show`, it goes to standard error if the log does not.
    """
    count, clock = len(job.instances), job.clock
    deadline = clock() + (job.options.seconds or math.inf)
    work, first, last = searcher(job._replace(deadline=deadline)), Answers(), Answers()
    report = _reporter(last, count, clock, show)
    while len(first) < count:
        last |= (found := next(work))
        first = found | first
        report(False)
        if math.isinf(clock()) and len(first) < count:
            raise KeyboardInterrupt
    stop, done = threading.Event(), threading.Event()
    failures: list[Exception] = []

    def consume() -> None:
        try:
            for found in work:
                if stop.is_set():
                    break
                last.update(found)
                if clock() >= deadline:
                    break
        except Exception as error:
            failures.append(error)
        finally:
            done.set()

    try:
        if clock() < deadline:
            threading.Thread(target=consume, name=_THREAD_NAME).start()
            while not done.wait(_POLL_SECONDS) and clock() < deadline:
                report(False)
        if math.isinf(clock()):
            raise KeyboardInterrupt
    except KeyboardInterrupt:
        _log.warning("interrupted: this is the best so far")
    finally:
        stop.set()
    if failures:
        raise failures[0]
    report(True)
    return [(first[row], last[row]) for row in range(count)]


def _reporter(found: Answers, count: int, clock: Clock, show: bool) -> Callable[[bool], None]:
    """A notebook gets one line that is kept up to date. A brief search reports nothing."""
    line, began = LiveLine() if in_notebook() else None, clock()
    reported = began

    def report(ended: bool) -> None:
        nonlocal reported
        pause = _SECONDS_BETWEEN_FRAMES if line else _SECONDS_BETWEEN_LINES
        if not (line and reported > began if ended else pause < clock() - reported < math.inf):
            return
        reported, counts = clock(), [answer.candidates for answer in list(found.values())]
        reached = sum(map(bool, counts))
        text = f"search: {reached:,}/{count:,} instances, {sum(counts):,} candidates"
        text = text if reached else f"first answers: {len(counts):,}/{count:,} instances"
        if line:
            line.show(text)
        elif show and not _log.isEnabledFor(logging.INFO):
            sys.stderr.write(f"{text}\n")
        else:
            _log.info(text)

    return report


def work_is_left_running() -> bool:
    """Whether `drive` left a thread behind, which Python would wait for at exit."""
    return any(thread.name == _THREAD_NAME for thread in threading.enumerate())
