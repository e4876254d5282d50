import json

import numpy as np
import pytest
from helpers import brute_delaunay, brute_hull, length, snapshot
from numpy.testing import assert_allclose
from scipy.spatial import ConvexHull

import jaxseq
from jaxseq import labels
from jaxseq.cli import main
from jaxseq.tasks.datasets import read_dataset, write_dataset
from jaxseq.training import read_metrics

SMALL = {"size": 4, "width": 8, "batch_size": 4, "examples": 8, "validation_size": 2, "steps": 2}


def train(experiment, workdir, preset, **keys):
    flags = [f"--config.{key}={value}" for key, value in (SMALL | keys).items()]
    return main(["train", experiment, "--preset", preset, "--workdir", str(workdir), *flags])


def printed(capsys, *command):
    capsys.readouterr()
    assert main([*map(str, command), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.fixture(scope="module")
def hull_run(tmp_path_factory):
    workdir = tmp_path_factory.mktemp("runs") / "hull"
    keys = {"width": 24, "batch_size": 32, "examples": 400, "steps": 300, "decay_steps": 300}
    assert train("convex_hull", workdir, "quick", min_size=3, buckets=1, **keys) == 0
    return workdir


@pytest.mark.slow
def test_the_quick_preset_learns_hulls_and_draws_them(hull_run, tmp_path, capsys):
    summary = printed(
        capsys, "evaluate", hull_run, "--instances", 200, "--plot", tmp_path / "p.svg"
    )
    assert "exact" in (tmp_path / "p.svg").read_text()
    assert (summary["search"], summary["beam"], summary["constrained"]) == ("beam", 10, False)
    assert summary["accuracy_percent"] > 50
    assert {path.stem for path in hull_run.glob("*.png")} == {"answers", "attention", "curve"}


@pytest.mark.slow
def test_solve_says_whether_the_hull_is_exact(hull_run):
    model, verdicts = jaxseq.load_model(hull_run), set()
    for xy in np.random.default_rng(0).random((60, 6, 2)) * 100 + 1e6:  # Beyond its training.
        found = jaxseq.solve(xy, model=model, constrained=True)
        edges = [
            {frozenset(e) for e in zip(c, np.roll(c, 1), strict=True)}
            for c in (found.solution, brute_hull(xy))
        ]
        assert found.exact == (edges[0] == edges[1])
        if found.exact:
            assert_allclose(found.objective, ConvexHull(xy).volume)
        verdicts.add(found.exact)
    assert verdicts == {True, False}


def test_solve_skips_repeated_points_and_writes_the_authors_layout(hull_run, tmp_path, capsys):
    (tmp_path / "p.csv").write_text("x,y\n0,0\n0,0\n4,0\n0,0\n0,3\n")
    outputs = "--output", tmp_path / "p.txt", "--plot", tmp_path / "p.svg"
    found = printed(capsys, "solve", tmp_path / "p.csv", "--model", hull_run, *outputs)
    assert (found["problem"], found["objective"], found["exact"]) == ("convex_hull", 6, True)
    assert sorted(found["solution"]) == [0, 2, 4]
    assert read_dataset(tmp_path / "p.txt", "convex_hull").labels[0].tolist() == found["solution"]
    assert "6, exact" in (tmp_path / "p.svg").read_text()


@pytest.mark.slow
def test_a_baseline_trains_on_a_file_of_triangles_and_refuses_other_sizes(tmp_path, capsys):
    points, data, run = labels.uniform_instances(5, 6, 4, 4), tmp_path / "set.txt", tmp_path / "run"
    points = [(xy - xy.min(0)) / np.ptp(xy, axis=0).max() for xy in points]  # As `solve` scales.
    write_dataset(data, points, labels.make_labels("delaunay", points), "delaunay")
    assert train("delaunay", run, "paper", network="attention", data=data, size=5) == 2
    assert "set.txt, line 1" in capsys.readouterr().err
    assert not run.exists()
    assert train("delaunay", run, "paper", network="attention", data=data) == 0
    summary = printed(capsys, "evaluate", run, "--data", data, "--constrained")
    assert (summary["instances"], summary["constrained"]) == (6, True)
    found = [jaxseq.solve(xy, model=run, constrained=True).solution for xy in points]
    shares = [
        np.mean([t in ours for t in brute_delaunay(xy)])
        for xy, ours in zip(points, found, strict=True)
    ]
    assert_allclose(summary["coverage_percent"], 100 * np.mean(shares))
    assert main(["evaluate", str(run), "--size", "5"]) == 2
    assert "exactly 4 points" in capsys.readouterr().err


@pytest.mark.slow
def test_the_papers_tsp_trains_unmasked_in_buckets_and_decodes_tours(tmp_path, capsys):
    assert train("tsp_supervised", tmp_path, "paper", min_size=3, steps=1) == 0
    # The first weights are close to uniform over all actions, and there are only 3! tours.
    assert read_metrics(tmp_path)[0]["loss"] > 6
    assert jaxseq.load_model(tmp_path).problem.learned_unconstrained
    xy = np.random.default_rng(0).random((4, 2))
    found = jaxseq.solve(xy, model=tmp_path)
    assert (found.solution[0], sorted(found.solution)) == (0, [0, 1, 2, 3])
    assert_allclose(found.objective, length(xy, found.solution))
    summary = printed(capsys, "evaluate", tmp_path, "--instances", 9, "--reference", "exact")
    assert summary["length"] > summary["reference"]

    summary = printed(capsys, "evaluate", tmp_path, "--instances", 9, "--no-constrained")
    assert (summary["valid_percent"], summary["length"]) == (0, None)

    before = snapshot(tmp_path)
    assert train("tsp_supervised", tmp_path, "paper", min_size=3, labels="a1") == 2
    assert snapshot(tmp_path) == before
