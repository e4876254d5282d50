import pytest

import jaxseq
from jaxseq.cli import main
from jaxseq.tasks.datasets import read_dataset
from jaxseq.training import read_metrics

SMALL = {"size": 8, "width": 8, "layers": 1, "validation_size": 16, "log_every": 20}


def train(experiment, folder, **keys):
    flags = [f"--config.{key}={value}" for key, value in (SMALL | keys).items()]
    assert main(["train", experiment, "--workdir", str(folder), *flags]) == 0


@pytest.mark.slow
def test_the_windowed_pointer_imitates_a_solver_and_then_itself(tmp_path):
    searched = {"searched": 2, "searched_size": 8, "searched_samples": 8, "neighbours": 4}
    train(
        "tsp_windowed", tmp_path, examples=20, batch_size=8, imitation_steps=80, steps=2, **searched
    )
    first, *_, last = read_metrics(tmp_path / "imitation")
    assert last["loss"] < 0.7 * first["loss"]
    assert [sorted(x) for x in read_dataset(tmp_path / "searched.txt").labels] == [[*range(8)]] * 2
    assert jaxseq.load_model(tmp_path).problem.neighbours == 4


@pytest.mark.slow
def test_routes_get_shorter(tmp_path):
    train("cvrp", tmp_path, steps=60, batch_size=4, samples=4, learning_rate=0.03)
    first, *_, last = read_metrics(tmp_path)
    assert last["score"] > first["score"] + 0.3


@pytest.mark.slow
def test_triangles_are_learned_from_an_open_edge(tmp_path):
    train("open_edge", tmp_path, problem="delaunay", examples=200, steps=100, warmup_steps=0)
    first, *_, last = read_metrics(tmp_path)
    assert last["loss"] < 0.5 * first["loss"]
