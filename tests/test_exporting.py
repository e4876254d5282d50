import json
import subprocess
import sys

import jax
import numpy as np
import pytest
from helpers import brute_hull, cities, knapsack_model, tiny_model

import jaxseq
from jaxseq.cli import main
from jaxseq.decoding import rollout
from jaxseq.problems import Points

WITHOUT_JAXSEQ = """
import sys
sys.modules.update(jaxseq=None, flax=None, optax=None)
import jax, numpy as np
program = jax.export.deserialize(open("tours.jax", "rb").read())
xy = np.load("xy.npy")
print(program.call(xy, xy[..., 0] >= 0)[0].tolist())
"""


def exported(path, model, **options):
    jaxseq.export_model(path / "model.jax", model, **options)
    return jax.export.deserialize((path / "model.jax").read_bytes())


def test_a_process_without_jaxseq_finds_the_same_tours(model_dir, tmp_path, capsys):
    command = ["export", str(model_dir), "--size", "7", "--output", str(tmp_path / "tours.jax")]
    assert main(command) == 0
    assert "xy float32[batch,7,2], mask bool[batch,7]" in capsys.readouterr().out
    xy = np.stack([cities(7, seed).xy for seed in range(3)])
    xy[1, [2, 6]] = -1
    np.save(tmp_path / "xy.npy", xy)
    printed = subprocess.check_output([sys.executable, "-c", WITHOUT_JAXSEQ], cwd=tmp_path)
    greedy = jax.jit(jax.vmap(lambda instance: rollout(*tiny_model(), instance).actions))
    assert json.loads(printed) == greedy(Points(xy, xy[..., 0] >= 0)).tolist()


def test_a_shipped_model_needs_no_label_and_lowers_for_accelerators(tmp_path):
    program = exported(tmp_path, jaxseq.load_model("convex_hull"), size=6)
    assert program.platforms == ("cpu", "cuda", "tpu")
    [hull], [ended] = program.call(cities(6).xy[None], np.ones((1, 6), bool))
    assert ended
    assert set(hull.tolist()) - {-1} == set(brute_hull(cities(6).xy))


def test_a_packing_from_plain_numbers_is_feasible_and_full(tmp_path):
    weights, mask = np.int32([[4, 4, 4, 4, 9]]), np.ones((1, 5), bool)
    program = exported(tmp_path, knapsack_model())
    [packed], _ = program.call(weights, np.float32(weights), np.int32([8]), mask)
    assert weights[0, packed[packed >= 0]].tolist() == [4, 4]


def test_another_problem_is_exported_by_its_example(tmp_path):
    class Own:
        def __getattr__(self, name):
            return None if name == "generate" else getattr(tiny_model().problem, name)

    model = tiny_model()._replace(problem=Own())
    with pytest.raises(jaxseq.InputError, match="give an example"):
        exported(tmp_path, model)
    [tour], _ = exported(tmp_path, model, example=cities(4)).call(*(x[None] for x in cities(4)))
    assert tour.tolist() == rollout(*tiny_model(), cities(4)).actions.tolist()
