import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import length, snapshot, tsplib_text
from numpy.testing import assert_allclose

from jaxseq.cli import main
from jaxseq.files import read_tour, read_tsplib

XY = np.random.default_rng(0).integers(0, 1000, (9, 2))
CLEAN = tsplib_text(XY)
FILES = {
    "good.tsp": CLEAN,
    "good.tour": CLEAN,
    "empty.tsp": "",
    "cut.tsp": CLEAN[:100],
    "binary.tsp": "\0\1\2",
    "nan.tsp": tsplib_text([[0, 0], [1, "NaN"]]),
    "count.tsp": CLEAN.replace(": 9", ": 10"),
    "fixed.tsp": CLEAN.replace("EOF", "FIXED_EDGES_SECTION\n1 2\n-1"),
    "matrix.tsp": "DIMENSION: 2\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: UPPER_ROW\n"
    "EDGE_WEIGHT_SECTION\n5\n",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, model_dir):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(model_dir, "saved/model")
    for name, text in FILES.items():
        Path(name).write_text(text)
    return tmp_path


def test_solve_prints_writes_and_draws_one_checked_tour(capsys):
    shutil.copy("good.tsp", r"$\bad{$.tsp")  # Not to be typeset as mathematics.
    command = r"solve $\bad{$.tsp --model saved --json --plot tour.png --output found.tour"
    assert main(command.split()) == 0
    found = json.loads(capsys.readouterr().out)
    assert " ".join(found) == (
        "problem size solution objective model search seconds name candidates unpolished "
        "solution_names learned fault exact model_share loads arrivals"
    )
    tour = found["solution"]
    assert sorted(tour) == list(range(9))
    edges = XY[tour] - XY[np.roll(tour, 1)]
    assert found["objective"] == sum(int(np.hypot(*edge) + 0.5) for edge in edges)
    assert read_tour("found.tour", read_tsplib("good.tsp")).tolist() == tour
    assert Path("tour.png").read_bytes().startswith(b"\x89PNG")
    assert main(["evaluate", "saved", "--data", "good.tsp", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["length"] == found["objective"]


def test_evaluate_measures_the_standard_test_set(capsys):
    assert main(["evaluate", "saved", "--json", "--output", "rows.csv"]) == 0
    summary = json.loads(capsys.readouterr().out)
    rows = csv.DictReader(Path("rows.csv").read_text().splitlines())
    np.random.seed(1234)
    lengths = [
        length(xy, [int(city) for city in row["solution"].split()])
        for xy, row in zip(np.random.uniform(size=(10000, 5, 2)), rows, strict=True)
    ]
    assert_allclose(summary["length"], np.mean(lengths))
    assert_allclose(summary["length_standard_error"], np.std(lengths) / 100, rtol=1e-3)


def test_evaluate_gives_the_gap_to_a_files_tours(capsys):
    Path("set.txt").write_text("0 0 3 0 3 4 output 1 2 3 1\n0 0 0 4 output 1 2 1\n")
    assert main(["evaluate", "saved", "--data", "set.txt"]) == 0
    shown = capsys.readouterr().out
    assert "mean length  10.0000 ± 2.0000" in shown
    assert "gap, %       0.0000" in shown


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("solve missing.tsp --model saved --plot p.png", "missing.tsp: no such file"),
        ("solve empty.tsp --model saved --plot p.png", "empty.tsp: the file is empty"),
        ("solve cut.tsp --model saved --output t.tour", "cut.tsp"),
        ("solve binary.tsp --model saved", "binary.tsp: this is a binary file"),
        ("solve nan.tsp --model saved", "nan.tsp, line 7: 'NaN'"),
        ("solve count.tsp --model saved", "DIMENSION is 10"),
        ("solve good.tsp --model saved --search reconstruct", "no pieces to reconstruct"),
        ("solve fixed.tsp --model saved", "FIXED_EDGES_SECTION"),
        ("solve saved --model saved", "saved: a folder of these"),
        ("solve good.tsp --model svaed --plot p.png", "svaed: no such model folder"),
        (
            "solve good.tsp --model nearest --capacity 3",
            "a capacity cannot go with",
        ),
        ("solve good.tsp --model saved --search best", "invalid choice"),
        ("solve good.tsp --model saved --output good.tsp", "must end in .tour"),
        ("solve good.tour --model saved --output good.tour", "will not be overwritten"),
        ("solve good.tsp --model saved --output t.tour --plot no/p.png", "no does not exist"),
        ("evaluate svaed", "svaed: no such model folder"),
        ("evaluate saved --data nan.tsp --output rows.csv", "line 7"),
        ("evaluate saved --size 0", "size must be 1 to"),
        ("evaluate saved --size 5 --data good.tsp", "cannot go with"),
        ("evaluate saved --instances 0", "at least 1"),
        ("evaluate saved --size 101 --reference exact", "limit of 100"),
        ("evaluate saved --plot p.gif", "must end in .png"),
        ("solve good.tsp --model saved --problem delaunay", "for the problem tsp"),
        ("train convex_hull --config.network=lstm", "takes one size"),
        ("train convex_hull --config.size=4", "'min_size' must be at most 4"),
        ("train delaunay --config.size=2", "'size' must be at least 3"),
        ("train delaunay --config.examples=1e9", "'examples' must be at most"),
        ("train delaunay --config.optimizer=lion", "must be one of sgd"),
        ("train delaunay --config.data=matrix.tsp", "its distances are a matrix"),
        ("train tsp_supervised --config.labels=a4", "must be one of a1"),
        ("train tsp_supervised --config.exact_up_to=21", "at most 20"),
        ("train -- tsp", "right after"),
        ("train tps", "invalid choice"),
        ("train tsp --preset fast", "invalid choice"),
        ("train tsp --config.learning_rat=0.1", "the nearest is 'learning_rate'"),
        ("train tsp --steps=5", "write --config.steps"),
        ("train tsp cpu", "write --preset cpu"),
        ("train tsp --init_from saved", "write --init-from"),
        ("train tsp --config.steps", "needs a value"),
        ("train tsp --config.steps=1.5", "'steps' must be a whole number"),
        ("train tsp --config.steps=1e20", "over the limit"),
        ("train tsp --config.steps 0", "'steps' must be at least 1"),
        ("train tsp --config.learning_rate=nan", "must be a finite number"),
        ("train tsp --config.center=maybe", "true or false"),
        ("train tsp --config.baseline=critc", "must be one of critic"),
        ("train tsp --config.samples=1", "'samples' must be at least 2"),
        ("train tsp --config.algorithm=q_actor_critic", "'samples' must be 1"),
        ("train tsp_windowed --config.heads=5", "must divide the width"),
        ("train cvrp --config.data=good.tsp", "TYPE is 'TSP', not CVRP"),
        ("train tsp --config.data=missing.txt", "missing.txt: no such file"),
        ("train tsp --config.data=good.tsp", "2 instances or more"),
        ("train tsp --init-from svaed", "svaed: no such model folder"),
        ("train tsp --init-from saved", "weights.safetensors"),
        ("train tsp --workdir saved", "give --init-from saved/model"),
        ("train tsp --workdir good.tsp", "good.tsp: file exists"),
        ("", "required"),
    ],
)
def test_bad_input_gets_one_line_and_status_2_and_changes_nothing(folder, capsys, command, cause):
    before = snapshot(folder)
    assert main(command.split()) == 2
    shown = capsys.readouterr()
    assert not shown.out
    [error] = [line for line in shown.err.splitlines() if not line.startswith("read ")]
    assert cause in error
    assert snapshot(folder) == before


@pytest.mark.parametrize(
    "command",
    ["--help", "train --help", "solve", "train tsp --preset fast", "train tsp --steps 5"],
)
def test_help_and_usage_errors_load_nothing_heavy(command):
    program = "import sys, jaxseq.cli; sys.modules.update(jax=None, numpy=None); "
    words = [sys.executable, "-c", f"{program}sys.exit(jaxseq.cli.program())", *command.split()]
    assert subprocess.run(words, capture_output=True).returncode == (0 if "help" in command else 2)


def test_help_lists_the_experiments_and_each_key_with_its_defaults(capsys):
    with pytest.raises(SystemExit):
        main(["train", "--help"])
    assert "convex_hull     a pointer network" in capsys.readouterr().out
    assert main(["train", "tsp", "--help"]) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["width", "64", "96", "128", "128"] in rows
