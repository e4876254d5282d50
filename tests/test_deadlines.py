"""The driver, against clocks that the tests move."""

import itertools
import math
import signal
import threading
import time

import numpy as np
import pytest
from helpers import tiny_model

import jaxseq
from jaxseq.solver import samplers
from jaxseq.solver.driver import Job, drive, work_is_left_running
from jaxseq.solver.options import Options
from jaxseq.solver.searches import Search
from jaxseq.solver.stopping import Stop, paced
from jaxseq.tasks.codec import Answer


class Clock:
    now, asked = 0.0, False

    def __call__(self):
        return self.now


def job(searcher, clock, seconds=None, count=1):
    search, stop = Search("made up", searcher, {}, ""), Stop(lambda: clock.asked, clock)
    return Job(search, Options(seconds=seconds), [], None, None, [None] * count, stop=stop)


def found(candidates, place=0):
    return {place: Answer(np.zeros(0), True, candidates)}


def test_a_search_is_stopped_at_its_first_answer_past_the_deadline():
    clock = Clock()

    def searcher(job):
        for count in itertools.count():
            yield found(count)
            clock.now += 1

    [(first, last)] = drive(job(searcher, clock, 5))
    assert first.candidates == 0
    assert last.candidates in (4, 5)  # The driver may look at the clock before the fifth comes.


def test_every_instance_gets_a_first_answer_however_late():
    clock = Clock()

    def searcher(job):
        for place in (0, 1, 2, 0):
            clock.now += 9
            yield found(int(clock.now), place)

    assert [last.candidates for _, last in drive(job(searcher, clock, 1, 3))] == [9, 18, 27]


@pytest.mark.parametrize("how", ["time", "signal", "ctrl-c"])
def test_nothing_waits_for_work_that_is_stuck(how):
    release, log, clock = threading.Event(), [], Clock()

    def searcher(job):
        yield found(1)
        clock.now, clock.asked = 9 * (how == "time"), how == "signal"
        if how == "ctrl-c":
            time.sleep(0.1)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        release.wait(60)
        log.append("released")
        yield found(2)
        log.append("went on")

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's & ignores it.
    [(_, last)] = drive(job(searcher, clock, 5))
    signal.signal(signal.SIGINT, before)
    assert (last.candidates, log, work_is_left_running()) == (1, [], True)
    release.set()
    while work_is_left_running():
        time.sleep(0.01)
    assert log == ["released"]


def test_an_error_in_the_work_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        drive(job(lambda _: (found(1 // x) for x in (1, 0)), Clock()))


def test_calls_are_short_and_use_up_their_share_of_the_time():
    clock, counts = Clock(), [0]
    for count, _ in paced(Stop(clock=clock, deadline=10), math.inf, share=0.5, step=4):
        clock.now += 0.001 * (count - counts[-1])
        counts.append(count)
    assert counts[-1] == pytest.approx(5000, abs=4)
    assert np.diff(counts).max() == 200


def test_evaluate_leaves_out_what_a_stopped_search_never_reached(monkeypatch):
    def two_calls(*arguments):
        calls.append(arguments)
        return iter([(128, 1.0)] * (len(calls) <= 2))

    calls = []
    monkeypatch.setattr(samplers, "paced", two_calls)
    result = jaxseq.evaluate(tiny_model(), size=6, count=5, samples=128)
    assert (len(result.scores), result.summary["candidates"]) == (2, 128)
