"""Maximum independent set: choose as many nodes as you can, no two of which share an edge.

jaxseq train independent_set.py
jaxseq evaluate runs/independent_set-quick --code independent_set.py --baseline degree
jaxseq solve clashes.csv --model runs/independent_set-quick --code independent_set.py
"""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxseq import check_problem, files, networks, problems, runs


class Choice(NamedTuple):
    left: jax.Array  # [n], the nodes that are neither chosen nor next to one that is
    count: jax.Array


@dataclasses.dataclass(frozen=True)
class IndependentSet:
    """An instance is a `problems.Graph`, and an action is a node."""

    size: int = 100
    degree: int = 8

    def generate(self, key):
        """Draws size * degree / 2 pairs of different nodes uniformly. A repeat counts once."""
        first_key, shift_key = jax.random.split(key)
        firsts = jax.random.randint(first_key, (self.size * self.degree // 2,), 0, self.size)
        seconds = (firsts + jax.random.randint(shift_key, firsts.shape, 1, self.size)) % self.size
        pairs = jnp.stack([jnp.append(firsts, seconds), jnp.append(seconds, firsts)], axis=1)
        edges = jnp.unique(pairs, axis=0, size=len(pairs), fill_value=-1)
        nodes, edge_features = jnp.zeros((self.size, 0)), jnp.zeros((len(edges), 0))
        return problems.Graph(nodes, edges, edge_features, jnp.ones(self.size, bool))

    def inputs(self, graph):
        return graph, graph.mask

    def max_steps(self, graph):
        return len(graph.mask)

    def reset(self, graph):
        loops = graph.received(jnp.int32(graph.edges[:, 0] == graph.edges[:, 1]))
        return Choice(graph.mask & (loops == 0), jnp.zeros(()))

    def observe(self, graph, choice):
        """The view is the graph that is left. The network counts the degrees in it."""
        return graph._replace(mask=choice.left), choice.left

    def step(self, graph, choice, node):
        return Choice(choice.left.at[node].set(False) & ~graph.neighbours(node), choice.count + 1)

    def score(self, graph, choice):
        return choice.count

    # The rest is optional: for --baseline, and for solving a file.

    def rules(self):
        return {"degree": lambda graph, choice: -graph._replace(mask=choice.left).degrees()}

    def read(self, path):
        return files.read_graph(path)


get_config = runs.presets(  # A tuple has the values of the presets quick, cpu and paper.
    runs.ALGORITHM_KEYS,  # REINFORCE, unless --config.algorithm names another.
    size=runs.Key(100, "nodes in the graphs of validation and of the test set", low=2),
    training_size=runs.Key((40, 60, 100), "nodes in the graphs of training", low=2),
    degree=runs.Key(8, "their mean degree, before repeated edges are dropped", low=1),
    width=runs.Key((16, 32, 64), "the network's hidden units", low=1),
    layers=runs.Key((2, 3, 4), "its rounds of messages", low=0),
    steps=(200, 3000, 50_000),
    batch_size=(8, 8, 64),
    chunk_size=(1, 1, 0),
    remat=(False, False, True),
    log_every=50,
    validate_every=(100, 500, 1000),
    validation_size=200,
)


def train(config, workdir, init_from=None):
    problem = IndependentSet(config.size, config.degree)
    check_problem(smaller := IndependentSet(config.training_size, config.degree))
    policy = networks.GraphPointer(config.width, config.layers, reencode=True)
    run = runs.Run(config, workdir, init_from, problem, policy, "nodes chosen")
    batches, validation = runs.training_data(config, problem)
    if not config.data:  # Small graphs teach the same at a fraction of the cost.
        batches, _ = runs.training_data(config, smaller)
    run.fit(runs.named_algorithm, batches, validation)


if __name__ == "__main__":
    raise SystemExit(runs.run_script("independent_set", get_config, train))
