"""The one driver: it runs any search against a clock, and keeps the best answers so far."""

import logging
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from jaxseq._support.callbacks import raising_failures
from jaxseq._support.notebook import LiveLine, in_notebook
from jaxseq.models.saving import Model
from jaxseq.solver.options import Options
from jaxseq.solver.searches import Search
from jaxseq.solver.stopping import Stop
from jaxseq.tasks.codec import Answer, Codec, Support

Answers = dict[int, Answer]  # By the instance's place in the list.

_THREAD_NAME = "jaxseq-search"
_POLL_SECONDS = 0.02
_SECONDS_BETWEEN_LINES, _SECONDS_BETWEEN_FRAMES = 5, 0.5
_log = logging.getLogger(__name__)


class Job(NamedTuple):
    """A search, and all that it is given.

    Attributes:
        models: one, or k for greedy@k.
        support: the task's, for their problem.
        codec: of the first of them.
        starts: for each instance, the user's own answer to improve; or none at all.
        learned_unconstrained: the models were saved with `constrained` off, whatever it is now.
    """

    search: Search
    options: Options
    models: Sequence[Model]
    support: Support
    codec: Codec
    instances: Sequence[Any] = ()
    starts: Sequence[Answer] = ()
    stop: Stop = Stop()
    learned_unconstrained: bool = False


def drive(job: Job, show: bool = False) -> list[tuple[Answer, Answer]]:
    """Each instance's first answer and its last, once the search ends or is stopped.

    `options.seconds` and Ctrl-C stop it. Neither compilation nor a compiled program can be
    interrupted, so after the first answers the search has a thread of its own. If stopped, that
    thread is left to reach its next `yield`, and nobody waits for it.

    Progress is logged; with `show`, it goes to standard error if the log does not.
    """
    count, stop = len(job.instances), job.stop.after(job.options.seconds)
    work, first, last = job.search.run(job._replace(stop=stop)), Answers(), Answers()
    report = _reporter(last, count, stop.clock, show)
    while len(first) < count:
        if stop.asked():
            raise KeyboardInterrupt
        with raising_failures():
            last |= (found := next(work))
        first = found | first
        report(False)
    abandoned, done = threading.Event(), threading.Event()
    failures: list[Exception] = []

    def consume() -> None:
        try:
            while stop.left() > 0:
                with raising_failures():
                    found = next(work, None)
                if found is None or abandoned.is_set():
                    break
                last.update(found)
        except Exception as error:
            failures.append(error)
        finally:
            done.set()

    try:
        if stop.left() > 0:
            threading.Thread(target=consume, name=_THREAD_NAME).start()
            while not done.wait(_POLL_SECONDS) and stop.left() > 0:
                report(False)
        if stop.asked():
            raise KeyboardInterrupt
    except KeyboardInterrupt:
        _log.warning("interrupted: this is the best so far")
    finally:
        abandoned.set()
    if failures:
        raise failures[0]
    report(True)
    return [(first[row], last[row]) for row in range(count)]


def _reporter(
    found: Answers, count: int, clock: Callable[[], float], show: bool
) -> Callable[[bool], None]:
    """A notebook gets one line that is kept up to date. A brief search reports nothing."""
    line, began = LiveLine() if in_notebook() else None, clock()
    reported = began

    def report(ended: bool) -> None:
        nonlocal reported
        pause = _SECONDS_BETWEEN_FRAMES if line else _SECONDS_BETWEEN_LINES
        if not (line and reported > began if ended else pause < clock() - reported):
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
