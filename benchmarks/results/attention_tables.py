"""The tables of the Attention Model, and the table and figure of every algorithm at equal time."""

import numpy as np
from cells import NOT_RUN, cores, duration, figure, load, table
from matplotlib.figure import Figure

_ALGORITHMS = {
    "reinforce": "REINFORCE",
    "q_actor_critic": "Q critic",
    "rollout": "rollout baseline",
    "pomo": "POMO",
    "ppo": "PPO",
    "grpo": "GRPO",
    "minimum_risk": "minimum risk",
    "self_improvement": "self-improvement",
    "likelihood": "more log-likelihood",
}
_ARENAS = {
    "pointer": "TSP20 gap, pointer network",
    "attention": "TSP20 gap, Attention Model",
    "spelling": "spelling, character errors",
}


def attention_tours() -> str:
    rows = []
    for preset in ("quick", "cpu"):
        record = load(f"tsp_attention_{preset}")
        for test in record.get("tests", []):
            budget = f"`{preset}`, {duration(record)} on {cores(record)}"
            count = test["gap_instances"]
            search = f"`{test['search']}`", f"{test['candidates']:,.0f}"
            measured = figure(test, "gap_percent", 2), f"{test['seconds'] / test['instances']:.3f}"
            rows.append([budget, test["data"].split()[-1], *search, *measured, f"{count:,}"])
    return table("training | cities | search | tours | gap | seconds each | instances", rows)


def attention_routes() -> str:
    found = load("cvrp50_attention").get("searches", {})
    rows = [[k, f"{x['length']:.2f}", figure(x, "gap", 2), x["seconds"]] for k, x in found.items()]
    return table("search | length | gap | seconds each", rows)


def equal_time() -> str:
    def cell(arena: str, name: str) -> str:
        if name not in record.get(arena, {}):
            return "" if name == "likelihood" else NOT_RUN
        tests = record[arena][name]["tests"]
        return f"{np.mean(tests):.2f} ± {np.std(tests, ddof=1) / len(tests) ** 0.5:.2f}"

    record = load("equal_time")
    before = [f"{record[x]['before']:.2f}" if x in record else NOT_RUN for x in _ARENAS]
    rows = [[label, *(cell(x, name) for x in _ARENAS)] for name, label in _ALGORITHMS.items()]
    return table(
        " | ".join(["algorithm", *_ARENAS.values()]), [["before training", *before], *rows]
    )


def equal_time_seeds() -> Figure:
    """A dot for each seed."""
    record, picture = load("equal_time"), Figure((10, 3.2), layout="constrained")
    for axes, arena in zip(picture.subplots(1, 3, sharey=True), _ARENAS, strict=True):
        for row, name in enumerate(_ALGORITHMS):
            tests = record.get(arena, {}).get(name, {}).get("tests", [])
            axes.plot(tests, [-row] * len(tests), "o", color="C0", alpha=0.6)
        axes.set_yticks(-np.arange(len(_ALGORITHMS)), _ALGORITHMS.values())
        axes.set_xlabel(f"{_ARENAS[arena]}, %")
        if arena != "spelling":
            axes.set_xscale("log")
            axes.set_xticks([3, 5, 10, 20], ["3", "5", "10", "20"])
            axes.tick_params(which="minor", labelbottom=False)
        axes.grid(alpha=0.3)
    return picture
