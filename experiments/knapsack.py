"""The network and the algorithm of `tsp.py` learn to fill a knapsack (Bello et al., 2016).

python knapsack.py --preset quick --config.size=100
"""

from pathlib import Path

from ml_collections import ConfigDict

from jaxseq import InputError, runs
from jaxseq.experiments import tsp
from jaxseq.files import read_knapsacks
from jaxseq.problems import Knapsack, paper_capacity, stack_items

# In a copy of this file, define your own in place of these.
make_policy, make_algorithm = tsp.make_policy, tsp.make_algorithm


def get_config(preset: str = "quick") -> ConfigDict:
    """The settings of `tsp.py`, with those of a knapsack in place of those of cities."""
    paper = tsp.get_config(preset).to_dict()
    del paper["min_size"], paper["center"], paper["show_distances"], paper["show_surroundings"]
    paper |= {
        "size": 50,
        "capacity": 0.0,  # 0 for the paper's: a quarter of the size, and at most 25.
        "min_capacity": 0.0,  # If not 0, capacities are drawn from min_capacity to capacity.
        "show_ratio": False,
        "show_spare": False,
    }
    quick = {
        "capacity": 16.0,
        "min_capacity": 1.0,
        "show_ratio": True,
        "show_spare": True,
        "width": 32,
        "steps": 2000,
        "decay_steps": 0,
        "batch_size": 16,
        "samples": 8,
        "validation_size": 1000,
    }
    cpu = quick | {"steps": 8000, "decay_steps": 0, "batch_size": 32}
    return ConfigDict(paper | {"quick": quick, "cpu": cpu, "paper": {}}[preset])


def make_problem(config: ConfigDict) -> Knapsack:
    """Refuses capacities that cannot work."""
    runs.check_range(config, "capacity", 0, 1000)
    capacity = config.capacity or paper_capacity(config.size)
    if not 0 <= config.min_capacity <= capacity:
        raise InputError(f"config key 'min_capacity' must be 0 to the capacity, {capacity}")
    return Knapsack(
        config.size, capacity, config.min_capacity or None, config.show_ratio, config.show_spare
    )


def train(config: ConfigDict, workdir: Path, init_from: Path | None = None) -> None:
    """Algorithm 1, from the first weights to the learning curve."""
    tsp.check_config(config)
    problem = make_problem(config)
    instances = None
    if config.data:
        found = read_knapsacks(config.data)
        instances = stack_items([inventory.for_model() for inventory in found])
    own = make_policy(config), make_algorithm
    tsp.actor_critic(config, problem, instances, workdir, init_from, "value {:.3f}".format, *own)
    runs.draw_curves(config, workdir, "packed value")
    print(f"{workdir}: the best model is in model/, the run in curve.png")


if __name__ == "__main__":
    raise SystemExit(runs.run_script(Path(__file__).stem, get_config, train))
