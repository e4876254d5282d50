"""Traces that are kept on disk. A new `kept_jit` of a function stands for a new process."""

import dataclasses
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

from jaxseq._support import traces
from jaxseq._support.scripts import import_script
from jaxseq._support.traces import keeping_traces, kept_jit

SOURCE = """
import dataclasses, typing, jax

traced = []

@dataclasses.dataclass(frozen=True)
class Scale:
    by: object

class Result(typing.NamedTuple):
    scaled: object
    rest: object

def scaled(scale, x):
    traced.append(scale)
    return Result(scale.by * x, {"none": None, "both": [x + 1, (x.sum(),)]})

def solved(scale, x):
    traced.append(scale)
    return jax.numpy.linalg.solve(scale.by * jax.numpy.eye(3), x)

def called_back(scale, x):
    return jax.pure_callback(lambda x: scale.by * x, x, x)
"""
X = np.arange(3, dtype=np.float32)


@pytest.fixture
def own(tmp_path, monkeypatch):
    """A module that counts as the package's own."""
    (package := tmp_path / "package").mkdir()
    (package / "sums.py").write_text(SOURCE)
    monkeypatch.setattr(traces, "_PACKAGE", package.resolve())
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setenv("JAXSEQ_CACHE", str(tmp_path / "cache"))
    return import_script(package / "sums.py")


def run(function, *arguments):
    with keeping_traces():
        return kept_jit(function)(*arguments)


def kept(tmp_path):
    return sorted(tmp_path.glob("cache/traces/*"))


def test_a_later_run_gives_the_same_containers_and_numbers_without_tracing(own):
    found = [run(own.scaled, own.Scale(2), X) for _ in range(2)]
    assert len(own.traced) == 1
    for result in found:
        assert type(result) is own.Result
        plain = jax.tree.map(lambda x: x.tolist(), result)
        assert plain == ([0, 2, 4], {"none": None, "both": [[1, 2, 3], (3,)]})


def test_other_fields_shapes_and_types_have_traces_of_their_own(own, tmp_path):
    whole = np.int32(X)
    for by, x in [(2, X), (3, X), (2, X[:2]), (2, whole), (2.0, whole)]:
        found = run(own.scaled, own.Scale(by), x).scaled
        assert (found.tolist(), found.dtype.kind) == ((by * x).tolist(), (by * x).dtype.kind)
    assert len(kept(tmp_path)) == 5


@pytest.mark.parametrize("change", ["source", "version", "variable", "flag", "mesh"])
def test_a_trace_is_not_used_after_a_change_of(own, monkeypatch, change):
    run(own.scaled, own.Scale(2), X)
    if change == "source":
        Path(own.__file__).with_name("other.py").write_text("")
    if change == "version":
        monkeypatch.setattr(traces, "installed_version", lambda name: "99")
    if change == "variable":
        monkeypatch.setenv("FLAX_PROFILE", "0")
    mesh = jax.sharding.Mesh(jax.devices(), ("batch",)) if change == "mesh" else None
    with jax.set_mesh(mesh), jax.threefry_partitionable(change != "flag"):
        run(own.scaled, own.Scale(2), X)
    assert len(own.traced) == 2


def test_nothing_is_kept_if_the_source_changes_during_the_run(own, tmp_path):
    with keeping_traces():
        Path(own.__file__).write_text("")
        assert kept_jit(own.scaled)(own.Scale(2), X).scaled.tolist() == [0, 2, 4]
    assert not kept(tmp_path)


def test_a_users_class_is_traced_every_time(own, tmp_path):
    @dataclasses.dataclass(frozen=True)
    class FromFile:
        by = property(lambda _: int((tmp_path / "factor").read_text()))

    for factor in (2, 3):
        (tmp_path / "factor").write_text(str(factor))
        assert run(own.scaled, FromFile(), X).scaled.tolist() == [0, factor, 2 * factor]
    assert not kept(tmp_path)


def test_the_library_keeps_nothing_unasked(own, tmp_path):
    run(own.scaled, own.Scale(2), X)
    kept_jit(own.scaled)(own.Scale(3), X)
    assert len(kept(tmp_path)) == 1


def test_programs_that_call_out_still_run(own):
    for _ in range(2):
        assert run(own.called_back, own.Scale(2), X).tolist() == [0, 2, 4]
        assert run(own.solved, own.Scale(2), X).tolist() == [0, 0.5, 1]


@pytest.mark.parametrize("damage", ["emptied", "cut", "flipped", "swapped"])
def test_a_damaged_trace_is_replaced(own, tmp_path, damage):
    run(own.scaled, own.Scale(3), X)
    [other] = kept(tmp_path)
    run(own.scaled, own.Scale(2), X)
    [path] = set(kept(tmp_path)) - {other}
    whole = path.read_bytes()
    damaged = {"emptied": b"", "cut": whole[:-99], "swapped": other.read_bytes()}
    path.write_bytes(damaged.get(damage, whole[:-99] + bytes([whole[-99] ^ 1]) + whole[-98:]))
    for _ in range(2):
        assert run(own.scaled, own.Scale(2), X).scaled.tolist() == [0, 2, 4]
    assert len(own.traced) == 3


def test_a_cache_that_cannot_be_written_is_harmless(own, tmp_path):
    (tmp_path / "cache").write_text("a file")
    assert run(own.scaled, own.Scale(2), X).scaled.tolist() == [0, 2, 4]
