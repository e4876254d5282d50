import subprocess
import sys

import numpy as np
import pytest
from helpers import brute_hull
from numpy.testing import assert_array_equal

from jaxseq import InputError, labels, reference
from jaxseq.tasks.labelling import Labeller
from jaxseq.tasks.tours.solvers import TOUR_SOLVERS


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("JAXSEQ_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_sizes_go_round_and_a_larger_request_extends_a_smaller_one():
    few, many = labels.uniform_instances(0, 4, 3, 5), labels.uniform_instances(0, 9, 3, 5)
    assert [len(xy) for xy in few] == [3, 4, 5, 3]
    assert_array_equal(np.concatenate(few), np.concatenate(many[:4]))
    assert not np.isin(labels.uniform_instances(1, 1, 3, 5)[0], np.concatenate(many)).any()


def test_labels_keep_their_order_through_blocks_and_buckets(cache):
    instances = labels.uniform_instances(0, 24, 3, 10)
    hulls = labels.make_labels("convex_hull", instances)
    assert [hull.tolist() for hull in hulls] == [brute_hull(xy) for xy in instances]
    buckets = labels.length_buckets(instances, hulls, 3)
    assert [bucket.mask.shape for bucket in buckets] == [(9, 5), (9, 8), (6, 10)]
    for xy, mask, label in zip(*map(np.asarray, buckets[1]), strict=True):
        assert label[label >= 0].tolist() == brute_hull(xy[mask])


def test_a_label_is_made_once_and_again_only_if_its_file_is_damaged(cache, monkeypatch):
    calls = []
    counting = Labeller("a1", lambda xy: calls.append(xy.shape) or reference.held_karp(xy))
    monkeypatch.setitem(TOUR_SOLVERS, "a1", counting)
    instances = labels.uniform_instances(0, 4, 4, 5)
    first = labels.make_labels("a1", instances, exact_up_to=4)
    assert_array_equal(labels.make_labels("a1", instances, exact_up_to=4)[3], first[3])
    assert calls == [(1, 5, 2)] * 2
    [file] = cache.glob("a1*/*")
    file.write_bytes(file.read_bytes()[:-4])
    assert_array_equal(labels.make_labels("a1", instances, exact_up_to=4)[3], first[3])
    assert len(calls) == 4


def test_a_cache_that_cannot_be_written_stops_nothing(cache):
    cache.write_text("a file")
    assert labels.make_labels("convex_hull", [np.eye(3, 2)])[0].tolist() == [0, 1, 2]


def test_an_unknown_solver_and_too_large_an_exact_tour_are_refused():
    with pytest.raises(InputError, match="must be one of"):
        labels.make_labels("a4", [np.eye(2)])
    with pytest.raises(InputError, match="limit of 100"):
        labels.make_labels("exact", [np.zeros((101, 2))])


UNGUARDED = """
import os, jax, numpy as np
from jaxseq import labels, reference
from jaxseq.tasks import labelling
from jaxseq.tasks.tours.solvers import TOUR_SOLVERS
print("started", jax.numpy.ones(2).sum())
labelling._SECONDS_ALONE, labelling.usable_cores = 0, lambda: 2
import joblib._parallel_backends
joblib._parallel_backends.cpu_count = lambda: 2
xy = np.array(labels.uniform_instances(0, 40, 9, 9))
for name in ("exact", "random", "a1", "a2", "a3", "christofides"):
    assert np.array_equal(labels.make_labels(name, xy), TOUR_SOLVERS[name].solve(xy)), name
for found, one in zip(labels.make_labels("delaunay", xy), xy, strict=True):
    assert np.array_equal(found, reference.delaunay(one).ravel())
where = lambda xy: [[os.getpid(), "jax" in __import__("sys").modules]] * len(xy)
TOUR_SOLVERS["where"] = labelling.Labeller("where", where)
workers, loaded = np.transpose(labels.make_labels("where", xy))
assert os.getpid() not in workers and not loaded.any()
"""


@pytest.mark.slow
def test_other_processes_make_the_same_labels_for_a_script_with_no_main_guard(cache, tmp_path):
    (script := tmp_path / "script.py").write_text(UNGUARDED)
    ended = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert (ended.stdout, ended.stderr) == ("started 2.0\n", "")
