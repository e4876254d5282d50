import math
import signal
import threading
import time

import pytest

from jaxseq.deadlines import run_until, work_is_left_running


@pytest.mark.parametrize("interrupt", [False, True])
def test_the_clock_and_ctrl_c_do_not_wait_for_work_that_is_stuck(interrupt):
    release, log = threading.Event(), []

    def work():
        if interrupt:
            time.sleep(0.1)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        release.wait(60)
        log.append("released")
        yield
        log.append("went on")

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's & ignores it.
    run_until(work(), math.inf if interrupt else time.monotonic() + 0.5, str)
    signal.signal(signal.SIGINT, before)
    assert (log, work_is_left_running()) == ([], True)
    release.set()
    while work_is_left_running():
        time.sleep(0.01)
    assert log == ["released"]


def test_an_error_in_the_work_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        run_until((1 / x for x in (1, 0)), math.inf, str)
