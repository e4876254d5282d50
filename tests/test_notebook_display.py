import dataclasses
import io
import itertools
import pickle
import subprocess
import sys
import types

import numpy as np
import pytest
from matplotlib.image import imread

import jaxseq
from jaxseq import plots
from jaxseq.solver.driver import Job, drive
from jaxseq.solver.options import Options
from jaxseq.solver.searches import Search
from jaxseq.solver.stopping import Stop
from jaxseq.tasks.codec import Answer
from jaxseq.training.progress import progress_bar

SQUARE = np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0], [0.4, 0.5]])


def is_a_drawing(png):
    return imread(io.BytesIO(png)).std() > 0


@pytest.fixture
def outputs(monkeypatch):
    """Stands in for a kernel. Each output of the cell is the list of the texts that it has had."""
    shown = []

    def display(content, raw, display_id):
        shown.append(texts := [content["text/plain"]])
        return types.SimpleNamespace(update=lambda new, raw: texts.append(new["text/plain"]))

    ipython = types.ModuleType("IPython")
    ipython.get_ipython = lambda: types.SimpleNamespace(kernel=object())
    ipython.display = types.SimpleNamespace(display=display)
    monkeypatch.setitem(sys.modules, "IPython", ipython)
    return shown


def test_a_solution_is_a_picture_and_still_only_its_fields(model_dir):
    found = jaxseq.solve(SQUARE, model=model_dir)
    assert is_a_drawing(found._repr_png_())
    bare = jaxseq.Solution(**dataclasses.asdict(found))
    assert bare == found == pickle.loads(pickle.dumps(found))
    assert repr(bare) == repr(found)
    assert bare._repr_png_() is None


def test_matplotlib_waits_until_a_solution_is_shown(tmp_path):
    program = "import sys; sys.modules['matplotlib'] = None; import jaxseq.cli.solve, jaxseq.tasks;"
    program += "[jaxseq.tasks.named(name) for name in jaxseq.tasks.TASKS]"
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == 0


def test_figures_are_pictures():
    assert is_a_drawing(plots.plot_tours([SQUARE], [np.arange(5)], ["tour"])._repr_png_())
    assert is_a_drawing(plots.plot_curves([{"step": 1, "score": 0.0}])._repr_png_())


def test_the_training_bar_is_one_output_that_ends_full(outputs, capsys):
    with progress_bar(0, 100, show=False) as report:
        report(100, 5.0, "hidden")
    with progress_bar(50, 100, show=True) as report:
        for step in range(51, 101):
            report(step, 5.0, f"score {step}")
    [texts] = outputs
    assert texts[0] == "█" * 10 + "░" * 10 + " 50/100  compiling"
    assert texts[-1] == "█" * 20 + " 100/100  5.0 steps/s  0:00:00 left  score 100"
    assert len(texts) < 10
    assert not capsys.readouterr().err


def test_a_search_keeps_one_line_up_to_date(outputs):
    def searcher(job):
        yield from ({0: Answer(None, True, count)} for count in (0, 5, 7))

    job = Job(Search("made up", searcher, {}, ""), Options(), [], None, None, [None])
    drive(job._replace(stop=Stop(clock=lambda: 0.0)))
    assert not outputs
    drive(job._replace(stop=Stop(clock=itertools.count().__next__)))
    [texts] = outputs
    assert texts[0] == "first answers: 1/1 instances"
    assert texts[-1] == "search: 1/1 instances, 7 candidates"


def test_curves_have_a_panel_for_each_metric_and_no_empty_one():
    def titles(**metrics):
        return [axes.get_title() for axes in plots.plot_curves([{"step": 1, **metrics}]).axes]

    assert titles(loss=1.0) == ["loss"]
    assert titles(loss=1.0, score=0.0, validation_score=0.0) == ["score", "loss"]
