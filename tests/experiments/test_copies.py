"""A copy of any script runs anywhere, with a policy and an algorithm of the user's own."""

import ast
import json
import re
import sys
from pathlib import Path

import orbax.checkpoint as ocp
import pytest
from helpers import PUBLISHED

import jaxseq
from jaxseq import experiments, runs
from jaxseq._support.scripts import import_script
from jaxseq._support.trees import named_leaves
from jaxseq.training import read_metrics

SCRIPTS = {path.stem: path for path in Path(experiments.__file__).parent.glob("[!_]*.py")}
SMALL = {"size": 5, "min_size": 0, "width": 4, "layers": 1, "neighbours": 3, "length": 3}
SMALL |= {"batch_size": 2, "validation_size": 2, "examples": 4, "buckets": 1, "searched": 0}
SMALL |= {"steps": 2, "likelihood_steps": 0, "critic_steps": 0, "imitation_steps": 0}
SMALL |= {"optimizer": "sgd", "instances": 2, "rounds": 2, "ruins": 2, "heads": 2}

OWN_ALGORITHM = """
import jax, jax.numpy as jnp, optax
from jaxseq import algorithms, decoding, networks


class Own(networks.Policy):
    def encode(self, features, mask):
        return None, None

    def step(self, memory, carry, previous_action, view, allowed):
        return self.slope * jnp.arange(len(allowed)), carry

    def setup(self):
        self.slope = self.param("slope", lambda key: jnp.zeros(()))


def make_policy(config, *sizes):
    return Own(logit_clip=7.0)


def make_algorithm(config, *others):
    def update(state, batch, key):
        params = {"slope": state.params["slope"] + 1}
        return state._replace(step=state.step + 1, params=params), {"own": params["slope"]}

    return algorithms.Algorithm(lambda w: algorithms.TrainState(jnp.int32(0), w, ()), update)
"""
OWN_ACTOR = """
import flax.linen as nn, jax.numpy as jnp
from jaxseq import networks


class Own(networks.Policy):
    reads: int
    writes: int
    carries: bool

    def setup(self):
        self.source, self.last = nn.Embed(self.reads, 5), nn.Embed(self.writes + 1, 5)
        self.out = nn.Dense(self.writes)

    def encode(self, features, mask):
        summary = jnp.sum(self.source(features.clip(0)), axis=0, where=mask[:, None])
        return summary, {"sum": summary, "count": jnp.int32(0)} if self.carries else None

    def step(self, memory, carry, previous_action, view, allowed):
        state = self.last(previous_action + 1) + (carry["sum"] if carry else memory)
        return self.out(jnp.tanh(state)), carry and {"sum": state, "count": carry["count"] + 1}


def make_policy(config, reads, writes):
    return Own(reads, writes, carries=CARRIES)
"""


@pytest.mark.parametrize("name", sorted(SCRIPTS))
def test_a_script_imports_no_script_and_nothing_private(name):
    nodes = ast.walk(ast.parse(SCRIPTS[name].read_text()))
    imports = [ast.unparse(x) for x in nodes if isinstance(x, ast.Import | ast.ImportFrom)]
    assert name in experiments.EXPERIMENTS
    assert [line for line in imports if re.search(r"experiments|[. ]_|from \.", line)] == []


@pytest.fixture
def train_copy(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)

    def train_copy(name, addition, **keys):
        Path("mine.py").write_text(SCRIPTS[name].read_text() + addition)
        mine = import_script("mine.py")
        known = {key: value for key, value in (SMALL | keys).items() if key in mine.get_config()}
        flags = ["--workdir=run", *(f"--config.{key}={value}" for key, value in known.items())]
        assert runs.run_script("mine", mine.get_config, mine.train, flags) == 0
        return mine, jaxseq.load_model("run", code="mine.py")

    return train_copy


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(x, marks=[] if x == "knapsack" else pytest.mark.slow)
        for x in sorted(SCRIPTS.keys() - {"finetune"})
    ],
)
def test_a_copy_trains_its_own_policy_by_its_own_algorithm(train_copy, name):
    mine, model = train_copy(name, OWN_ALGORITHM)
    assert read_metrics("run")[-1]["own"] == 1.5
    best = json.loads(Path("run/model/model.json").read_text())["info"]["step"]
    assert (model.policy, model.params) == (mine.Own(logit_clip=7.0), {"slope": best})


@pytest.mark.slow
def test_a_copy_of_finetune_moves_its_loaded_model_by_its_own_algorithm(train_copy):
    own = OWN_ALGORITHM.replace("""{"slope": state.params["slope"] + 1}""", "state.params")
    keys = {"model": PUBLISHED / "t5", "max_tokens": 99}
    train_copy("finetune", own.replace('params["slope"]}', "jnp.float32(7)}"), **keys)
    assert read_metrics("run")[-1]["own"] == 7


@pytest.mark.slow
@pytest.mark.parametrize("carries", [True, False])
@pytest.mark.parametrize("algorithm", ["actor_critic", "reinforce_linear"])
def test_a_text_actor_with_any_carry_learns_in_a_copy(train_copy, algorithm, carries):
    actor = OWN_ACTOR.replace("CARRIES", str(carries))
    keys = {"likelihood_steps": 2, "critic_steps": 2, "final_learning_rate": 0.1}
    train_copy("spelling", actor, algorithm=algorithm, **keys)
    before = named_leaves(jaxseq.load_model("run/likelihood", code="mine.py").params)
    after = ocp.StandardCheckpointer().restore(Path("run/checkpoints/2/arrays").resolve())
    assert all((after[f"state.params.{name}"] != x).any() for name, x in before.items())
