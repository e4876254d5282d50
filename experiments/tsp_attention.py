"""The Attention Model (Kool et al., 2019) learns tours, by default as POMO (Kwon et al., 2020).

python tsp_attention.py --preset quick --config.algorithm=grpo
"""

from pathlib import Path

from ml_collections import ConfigDict

from jaxseq import runs
from jaxseq.experiments import tsp

# In a copy of this file, define your own in place of these.
make_policy, make_algorithm = tsp.make_policy, tsp.make_algorithm


def get_config(preset: str = "quick") -> ConfigDict:
    """The keys of `tsp.py`. `paper` is POMO on 100 cities, for 200 epochs of 100,000 instances."""
    paper = tsp.get_config("paper").to_dict() | {
        "size": 100,
        "network": "attention",
        "layers": 6,
        "heads": 8,
        "algorithm": "pomo",
        "steps": 312_500,
        "batch_size": 64,
        "samples": 100,
        "learning_rate": 1e-4,
        "weight_decay": 1e-6,
        "weight_decay_as_l2": True,
        "max_gradient_norm": 1e6,
        "decay_factor": 1.0,
        "rollout_every": 2500,
        "rollout_test_steps": 20,
    }
    quick = {
        "size": 20,
        "center": True,
        "width": 64,
        "layers": 3,
        "heads": 4,
        "hidden": 128,
        "logit_clip": 30.0,
        "show_distances": True,
        "steps": 1500,
        "batch_size": 32,
        "samples": 8,
        "baseline": "leave_one_out",
        "critic_width": 32,
        "init_scale": 0.0,
        "rollout_every": 50,
        "rollout_test_steps": 5,
        "optimizer": "muon",
        "learning_rate": 4e-3,
        "weight_decay": 0.0,
        "weight_decay_as_l2": False,
        "max_gradient_norm": 1.0,
        "warmup_steps": 20,
        "schedule": "linear",
        "decay_steps": 0,
        "decay_factor": 0.01,
        "log_every": 50,
        "validate_every": 250,
        "validation_size": 1000,
    }
    cpu = quick | {
        "size": 50,
        "steps": 13_000,
        "batch_size": 16,
        "samples": 16,
        "weight_decay": 0.02,
        "decay_steps": 0,
        "log_every": 250,
        "validate_every": 1000,
    }
    return ConfigDict(paper | {"quick": quick, "cpu": cpu, "paper": {}}[preset])


def train(config: ConfigDict, workdir: Path, init_from: Path | None = None) -> None:
    """From the first weights to the pictures."""
    tsp.train_tours(config, workdir, init_from, make_policy, make_algorithm)


if __name__ == "__main__":
    raise SystemExit(runs.run_script(Path(__file__).stem, get_config, train))
