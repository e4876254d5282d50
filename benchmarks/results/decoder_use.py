"""Shows whether a pointer network for tours, with a glimpse, makes any use of its decoder.

    python benchmarks/results/decoder_use.py benchmarks/models/tsp20_critic

The decoder reaches the pointer only as the glimpse's query. This prints the mean score of greedy
search on generated instances, with that query and without it.
"""

import argparse
from pathlib import Path

import jax

from jaxseq import load_model
from jaxseq.problems import TSP
from jaxseq.training import greedy_validation

INSTANCES = 1000


def main() -> None:
    """Prints the two scores."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    policy, params, problem = load_model(parser.parse_args().model)
    if not isinstance(problem, TSP):
        parser.error("the model is not one for tours")
    instances = jax.vmap(problem.generate)(jax.random.split(jax.random.key(0), INSTANCES))
    score = greedy_validation(policy, problem, instances)
    glimpse = params["glimpse"]
    no_query = glimpse | {"query": {"kernel": 0 * glimpse["query"]["kernel"]}}
    print(f"with the decoder {score(params):.3f}")
    print(f"without it {score(params | {'glimpse': no_query}):.3f}")


if __name__ == "__main__":
    main()
