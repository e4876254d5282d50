"""`networks.GraphPointer`: on independent sets, and beside the small network on job shops."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import jax

import jaxseq
from benchmarks import records
from jaxseq import decoding, runs, training
from jaxseq._support.batching import compiler_options
from jaxseq.algorithms import TrainState
from jaxseq.experiments import jobshop

EXAMPLE = Path(__file__).parents[2] / "examples" / "independent_set.py"
TESTS = {100: 1000, 1000: 30}  # For each number of nodes, the graphs.


def independent_sets() -> None:
    """Trains the example's quick preset, and tests it beside its rule, kept as independent_set."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, EXAMPLE, "--workdir", run := f"{folder}/run"], check=True)
        spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        tests = [
            jaxseq.evaluate(run, code=EXAMPLE, size=size, count=count, baselines=["degree"]).summary
            | {"size": size}
            for size, count in TESTS.items()
        ]
    found = {"training_cpu_seconds": round(spent), "tests": tests}
    records.keep("independent_set", records.origin() | found)


def shop_networks(seconds: float = 120) -> None:
    """Trains each network of jobshop's quick preset for equal CPU time, kept as shop_networks."""
    trained = {network: _trained_for(network, seconds) for network in ("dispatcher", "graph")}
    config = jobshop.get_config("quick")
    validation = runs.training_data(config, jobshop.make_problem(config))[1]
    models = {network: model for network, (_, model) in trained.items()}
    rows = [
        {
            "network": row["name"],
            "steps": trained[row["name"]][0],
            "instances": config.validation_size,
            "makespan": -row["mean"],
            "makespan_standard_error": row["mean_standard_error"],
            **{key: row[key] for key in ("behind", "behind_standard_error")},
        }
        for row in jaxseq.compare(models, validation, search="greedy").rows
    ]
    records.keep("shop_networks", records.origin() | {"cpu_seconds": seconds, "networks": rows})


def _trained_for(network: str, seconds: float) -> tuple[int, jaxseq.Model]:
    """The steps and the model. The rate falls with the time since compilation."""
    config = jobshop.get_config("quick")
    config.network, config.decay_factor = network, 1.0
    problem, policy = jobshop.make_problem(config), jobshop.make_policy(config)
    key = jax.random.key(config.seed)
    batches = training.generated_batches(problem.generate, config.batch_size)

    def update(state: TrainState, rate: float) -> TrainState:
        batch_key, step_key = jax.random.split(jax.random.fold_in(key, state.step))
        algorithm = jobshop.make_algorithm(config, policy, problem, rate)
        return algorithm.update(state, batches(state.step, batch_key), step_key)[0]

    params = decoding.init_params(policy, key, problem, problem.generate(key))
    state = jobshop.make_algorithm(config, policy, problem, config.learning_rate).init(params)
    jitted = jax.jit(update, compiler_options=compiler_options())
    compiled = jitted.lower(state, config.learning_rate).compile()
    end = time.process_time() + seconds
    while (left := end - time.process_time()) > 0:
        state = jax.block_until_ready(compiled(state, config.learning_rate * left / seconds))
    return int(state.step), jaxseq.Model(policy, state.params, problem)
