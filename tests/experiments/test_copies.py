"""A copy of any script runs anywhere, with a policy and an algorithm of the user's own."""

import ast
import importlib
import inspect
import sys
from pathlib import Path

import jax
import pytest

import jaxseq
from jaxseq import experiments, runs
from jaxseq._support.scripts import import_script
from jaxseq.training import read_metrics

SCRIPTS = {path.stem: path for path in Path(experiments.__file__).parent.glob("[!_]*.py")}
ENTRIES = sorted(name for name, path in SCRIPTS.items() if "__main__" in path.read_text())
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


def names_used(path):
    """Each name that a script takes from jaxseq, as (module, name), attributes included."""
    tree, modules = ast.parse(path.read_text()), {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            assert not any(alias.name.startswith("jaxseq") for alias in node.names)
        if isinstance(node, ast.ImportFrom):
            assert not node.level
            for alias in node.names if node.module.startswith("jaxseq") else []:
                value = getattr(__import__(node.module, fromlist=[alias.name]), alias.name)
                if inspect.ismodule(value):
                    modules[alias.asname or alias.name] = value.__name__
                else:
                    yield node.module, alias.name
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in modules:
            yield modules[node.value.id], node.attr


@pytest.mark.parametrize("name", sorted(SCRIPTS))
def test_a_script_uses_public_names_alone(name):
    used = {f"{module}.{member}" for module, member in names_used(SCRIPTS[name])}
    record = (Path(__file__).parents[1] / "surface.txt").read_text().replace("(", " ")
    assert used
    assert not used - {line.split()[0] for line in record.splitlines()}


@pytest.mark.parametrize(
    "name",
    [
        "jaxseq.problems.knapsack.paper_capacity",
        "jaxseq.files.vocabulary.normalised",
        "jaxseq.runs.text.with_saved_vocabularies",
    ],
)
def test_what_copies_of_the_first_release_import_is_still_there(name):
    module, _, member = name.rpartition(".")
    assert callable(getattr(importlib.import_module(module), member))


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
    "name", [pytest.param(x, marks=[] if x == "knapsack" else pytest.mark.slow) for x in ENTRIES]
)
def test_a_copy_trains_its_own_policy_by_its_own_algorithm(train_copy, name):
    mine, model = train_copy(name, OWN_ALGORITHM)
    assert read_metrics("run")[-1]["own"] == 1.5
    assert (model.policy, model.params) == (mine.Own(logit_clip=7.0), {"slope": 2})


@pytest.mark.slow
@pytest.mark.parametrize("carries", [True, False])
@pytest.mark.parametrize("algorithm", ["actor_critic", "reinforce_linear"])
def test_a_text_actor_with_any_carry_learns_in_a_copy(train_copy, algorithm, carries):
    actor = OWN_ACTOR.replace("CARRIES", str(carries))
    keys = {"likelihood_steps": 2, "critic_steps": 2, "final_learning_rate": 0.1}
    _, model = train_copy("spelling", actor, algorithm=algorithm, **keys)
    before = jaxseq.load_model("run/likelihood", code="mine.py").params
    assert all(jax.tree.leaves(jax.tree.map(lambda a, b: (a != b).any(), before, model.params)))
