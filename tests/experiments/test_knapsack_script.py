import json

import numpy as np
import pytest
from helpers import flat

import jaxseq
from jaxseq.cli import main
from jaxseq.training import read_metrics


@pytest.mark.slow
def test_two_seeds_learn_to_pack_in_one_run_and_are_saved_apart(tmp_path, capsys):
    keys = {"size": 10, "capacity": 2.5, "width": 8, "batch_size": 8, "validation_size": 50}
    keys |= {"seeds": 2, "steps": 100, "warmup_steps": 0, "learning_rate": 0.03}
    flags = [f"--config.{key}={value}" for key, value in keys.items()]
    assert main(["train", "knapsack", "--workdir", str(tmp_path), *flags]) == 0
    folders = [tmp_path / "seeds" / "0", tmp_path / "seeds" / "1", tmp_path / "model"]
    scores = [
        json.loads((f / "model.json").read_text())["info"]["validation_score"] for f in folders
    ]
    assert scores[2] == max(scores)
    assert np.isclose(read_metrics(tmp_path)[-1]["validation_score"], np.mean(scores[:2]))
    assert not np.allclose(*(flat(jaxseq.load_model(folder).params) for folder in folders[:2]))

    capsys.readouterr()
    assert main(["evaluate", str(tmp_path / "seeds"), "--instances", "100", "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["models"] == 2
    assert summary["gap_percent"] < 4


@pytest.mark.slow
def test_the_q_critic_teaches_a_pointer_network_to_pack(tmp_path):
    keys = {"size": 6, "capacity": 1.5, "min_capacity": 0.0, "width": 8, "critic_width": 8}
    keys |= {"algorithm": "q_actor_critic", "samples": 1, "batch_size": 32, "validation_size": 50}
    keys |= {"steps": 100, "log_every": 2, "warmup_steps": 0, "learning_rate": 0.03}
    flags = [f"--config.{key}={value}" for key, value in keys.items()]
    assert main(["train", "knapsack", "--workdir", str(tmp_path), *flags]) == 0
    rows = np.array([[row["score"], row["td_error"]] for row in read_metrics(tmp_path)])
    (first_score, first_error), (score, error) = rows[0], rows[-10:].mean(axis=0)
    assert score > first_score + 0.15
    assert error < first_error / 2


@pytest.mark.slow
def test_the_attention_model_learns_to_pack_by_ppo(tmp_path):
    keys = {"size": 6, "capacity": 1.5, "min_capacity": 0.0, "width": 8, "layers": 0, "heads": 2}
    keys |= {"network": "attention", "algorithm": "ppo", "batch_size": 16, "validation_size": 8}
    keys |= {"steps": 60, "log_every": 2, "optimizer": "adam", "learning_rate": 0.03}
    flags = [f"--config.{key}={value}" for key, value in keys.items()]
    assert main(["train", "knapsack", "--workdir", str(tmp_path), *flags]) == 0
    scores = [row["score"] for row in read_metrics(tmp_path)]
    assert np.mean(scores[-10:]) > np.mean(scores[:2]) + 0.1
    assert isinstance(jaxseq.load_model(tmp_path).policy, jaxseq.networks.AttentionModel)
