"""What a user's script gets from `runs`: declared keys, their help, and its own data."""

import dataclasses
import runpy
from pathlib import Path

import jax
import numpy as np
import pytest
from ml_collections import ConfigDict

from jaxseq import InputError, runs
from jaxseq.runs import Key
from jaxseq.training import read_metrics

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "orienteering.py"))
get_config = runs.presets(
    {"size": Key(5, "jobs to order", 1, 9)},
    least=Key((1, 2, 3), "the fewest", 0, "size"),
    rule=Key("first", "which comes first", choices=("first", "last")),
    size=(5, 6, 7),
    data=None,
)


def started(*flags):
    given = []
    status = runs.run_script("mine", get_config, lambda config, *_: given.append(config), flags)
    return status, given


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_help_gives_each_key_its_values_meaning_and_range(capsys):
    assert started("--help") == (0, [])
    shown = " ".join(capsys.readouterr().out.split())
    assert "size 5 6 7 jobs to order (at least 1, at most 9)" in shown
    assert "rule first first first which comes first (first, last)" in shown


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("size=10", "'size' must be at most 9"),
        ("least=6", "'least' must be at most 5"),
        ("rule=any", "'rule' must be one of first, last"),
        ("decay_factor=2", "'decay_factor' must be at most 1"),
        ("learning_rates=x", "'learning_rates' must be up to 256 numbers"),
        ("data=x", "unknown config key 'data'"),
    ],
)
def test_a_value_outside_its_declaration_never_reaches_the_script(capsys, flag, cause):
    assert started(f"--config.{flag}") == (2, [])
    assert cause in capsys.readouterr().err


def test_a_default_for_a_misspelt_key_is_refused():
    with pytest.raises(InputError, match="'stepps' needs a Key, unless you mean 'steps'"):
        runs.presets(stepps=5)


@pytest.fixture
def prizes():
    """A folder of 20 files with 3 places, and one with 4. A file's prizes are its number."""
    Path("days").mkdir()
    for number in range(21):
        rows = [f"{place / 9},0,{number}" for place in range(4 if number == 0 else 3)]
        Path(f"days/{number:02}.csv").write_text("\n".join(["x,y,prize", *rows]))
    return "days"


def test_own_data_of_two_shapes_is_all_used_and_validation_is_apart(prizes):
    config = ConfigDict({"data": prizes, "batch_size": 500, "validation_size": 9})
    batches, held_out = runs.training_data(config, EXAMPLE["Orienteering"]())
    drawn = [set(source(0, jax.random.key(0)).prizes[:, 1].tolist()) for source in batches.sources]
    assert drawn == [set(range(1, 19)), {0}]
    np.testing.assert_allclose(batches.shares, [18 / 19, 1 / 19])
    assert held_out.prizes[:, 1].tolist() == [19, 20]


def test_a_problem_that_cannot_generate_asks_for_data():
    problem = dataclasses.make_dataclass("Rota", [], frozen=True)()
    with pytest.raises(InputError, match=r"Rota has no method generate: give --config\.data"):
        runs.training_data(ConfigDict(), problem)


@pytest.mark.slow
def test_the_example_trains_on_a_folder_of_its_files(prizes):
    flags = [f"--config.{key}" for key in (f"data={prizes}", "steps=1", "width=2", "batch_size=2")]
    assert runs.run_script("trip", EXAMPLE["get_config"], EXAMPLE["train"], flags) == 0
    assert read_metrics("runs/trip-quick")[0]["validation_score"] == 19 + 20  # It reaches both.
