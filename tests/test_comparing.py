import csv
import json
from pathlib import Path

import jax
import numpy as np
import pytest
from helpers import knapsack_model, length, tiny_model
from scipy import stats

import jaxseq
from jaxseq import runs
from jaxseq.cli import main
from jaxseq.files.typesetting import as_latex, as_markdown
from jaxseq.problems import TSP, stack_points

XY = np.random.RandomState(1234).uniform(size=(9, 6, 2))
TESTS = {"size": 6, "count": 9, "reference": "exact"}
FACTORS = (1, -1, 3, -5)


def scaled(factor):
    return tiny_model()._replace(params=jax.tree.map(lambda w: factor * w, tiny_model().params))


def lengths(model, **options):
    tours = jaxseq.evaluate(model, **TESTS, **options).solutions
    return np.array(list(map(length, XY, tours)))


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_row_is_paired_with_the_first_on_the_first_models_instances():
    models = {"a": scaled(1)._replace(problem=TSP(6)), "b": scaled(-1)}
    a, b, exact = jaxseq.compare(models, count=9, reference="exact", baselines=["exact"]).rows
    first, second = lengths(scaled(1)), lengths(scaled(-1))
    assert [row["name"] for row in (a, b, exact)] == ["a", "b", "exact"]
    assert (a["mean"], b["mean"], a["behind"]) == pytest.approx((first.mean(), second.mean(), 0))
    paired = stats.ttest_rel(second, first).statistic
    assert b["behind"] == pytest.approx(np.mean(second - first))
    assert b["behind"] / b["behind_standard_error"] == pytest.approx(paired)
    assert exact["gap_percent"] == 0 < a["gap_percent"]
    assert exact["behind"] == pytest.approx(exact["mean"] - a["mean"])


def test_a_sweep_has_a_row_for_each_setting_which_is_the_mean_of_its_seeds(caplog):
    for number, factor in enumerate(FACTORS):
        jaxseq.save_model(f"rates/seeds/{number}", scaled(factor), {"learning_rate": number // 2})
        jaxseq.save_model(f"keys/width={8 << number // 2},seed={number}/model", scaled(factor))
    jaxseq.save_model("rates/model", scaled(1))
    means = np.array([lengths(scaled(factor)).mean() for factor in FACTORS]).reshape(2, 2)
    rows = jaxseq.compare(["rates", "keys"], **TESTS).rows
    names = ["rates learning_rate=0", "rates learning_rate=1", "keys/width=8", "keys/width=16"]
    assert [(row["name"], row["seeds"]) for row in rows] == [(name, 2) for name in names]
    assert [row["mean"] for row in rows] == pytest.approx([*means.mean(axis=1)] * 2)
    assert rows[1]["mean_standard_error"] == pytest.approx(stats.sem(means[1]))
    assert rows[1]["behind_standard_error"] > np.hypot(*stats.sem(means, axis=1))

    assert -jaxseq.evaluate("rates/seeds", **TESTS).mean < means.min()
    assert "each instance gets the best answer of the 4 models" in caplog.text


@pytest.mark.parametrize("suffix", [".csv", ".md", ".tex"])
def test_the_command_compares_searches_and_writes_the_table(suffix, capsys):
    jaxseq.save_model("my_run", tiny_model())
    command = "compare my_run --size 6 --instances 9 --search greedy --search beam --beam 4 --json"
    assert main([*command.split(), "--output", f"t{suffix}", "--plot", "t.svg"]) == 0
    greedy, beam = json.loads(capsys.readouterr().out)
    assert beam["mean"] == pytest.approx(lengths(tiny_model(), beam=4).mean())
    assert (greedy["name"], beam["name"]) == ("my_run greedy", "my_run beam")
    text = Path(f"t{suffix}").read_text("utf-8")
    if suffix == ".csv":
        assert float(list(csv.DictReader(text.splitlines()))[1]["behind"]) == beam["behind"]
    else:
        assert rf"my\_run beam {'|' if suffix == '.md' else '&'} {beam['mean']:.4f}" in text
    assert "my_run beam" in Path("t.svg").read_text()


def test_names_stay_text():
    assert as_markdown([["a"], ["<b>|*x*"]]).endswith("| \\<b\\>\\|\\*x\\* |\n")
    assert r"\textbackslash{}input\{x\} 5\% \\" in as_latex([["a"], [r"\input{x} 5%"]])


@pytest.mark.parametrize(
    ("models", "options", "cause"),
    [
        (lambda: [tiny_model(), knapsack_model()], {}, "is for knapsack, not tsp"),
        (lambda: [tiny_model(), "nowhere"], {}, "nowhere: no such model"),
        (list, {}, "empty"),
        (tiny_model, {"search": ["greedy", "beam"], "samples": 5}, "samples cannot go with greedy"),
    ],
)
def test_what_cannot_be_compared_is_refused(models, options, cause):
    with pytest.raises(jaxseq.InputError, match=cause):
        jaxseq.compare(models(), **TESTS, **options)


def test_any_key_is_swept_and_all_its_values_are_checked_first(capsys):
    def swept(*sweeps):
        flags = ["--workdir", "grid", *(word for x in sweeps for word in ("--sweep", x))]
        return runs.run_script("mine", runs.presets(width=runs.Key(8, "", 1)), train, flags)

    def train(config, workdir, init_from):
        trained[workdir.as_posix()] = config.width, config.weight_decay

    trained = {}
    for bad, cause in [
        ("width=4,0", "at least 1"),
        ("wdth=4", "'width'"),
        ("width=../x", "=32,64"),
    ]:
        assert (swept(bad), trained) == (2, {})
        assert cause in capsys.readouterr().err
    assert swept("width=4,16", "weight_decay=1e-2") == 0
    assert trained == {f"grid/width={x},weight_decay=1e-2": (x, 0.01) for x in (4, 16)}


def test_a_problems_own_instances_are_compared_by_its_score():
    rows = jaxseq.compare([scaled(1), scaled(-1)], stack_points(XY)).rows
    assert rows[1]["behind"] == pytest.approx(
        np.mean(lengths(scaled(-1)) - lengths(scaled(1))), abs=1e-5
    )
