"""The tables of `docs/performance.md`."""

from collections.abc import Sequence
from statistics import median

from cells import load, table

_MEASURES = {
    "train": "training, instances/s",
    "greedy": "greedy, instances/s",
    "sample": "sampling, solutions/s",
}
_SCALED = {
    "batch": "instances in a step of TSP20's `paper` preset",
    "samples": "samples of one instance",
    "corpus": "sentence pairs to read, before compiling and two steps",
}


def _rates(ours: Sequence[float], theirs: Sequence[float]) -> list[str]:
    """Both medians, and the median of the rounds' ratios with their range."""
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    medians = [f"{x:,.{int(x < 20)}f}" for x in (median(ours), median(theirs))]
    return [*medians, f"{median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})"]


def training_rate() -> str:
    rows = []
    for result in load("training_rate")["results"]:
        rates = result["rates"]
        for name, version in result["jax"].items():
            if name.endswith("average"):
                critic = f"{median(rates[f'{name.split()[0]} critic']):,.0f}"
                rows.append([result["size"], version, *_rates(rates[name], rates["rl4co"]), critic])
    return table("cities | jax | jaxseq | RL4CO | ratio | jaxseq with its critic", rows)


def versus(peer: str) -> str:
    rows = []
    for result in load(f"versus_{peer.lower()}")["results"]:
        size, ours, theirs = result["size"], result["jaxseq"], result[peer.lower()]
        tasks = [task for task in theirs["tasks"] if (peer, task) != ("RL4CO", "train")]
        rows += [[size, _MEASURES[task], *_rates(ours[task], theirs[task])] for task in tasks]
        a, b = ours["peak_mib"], theirs["peak_mib"]
        rows.append([size, "peak memory, MiB", f"{a:,}", f"{b:,}", f"{a / b:.2f}"])
        compiling = ours["compile_seconds"], theirs.get("compile_seconds", "none")
        rows.append([size, "compilation, s", *compiling, ""])
    return table(f"cities | measure | jaxseq | {peer} | ratio", rows)


def attention_rate() -> str:
    rows = []
    for result in load("attention_rate")["results"]:
        ours, theirs = result["jaxseq"], result["rl4co"]
        cells = _rates(ours["train"], theirs["train"])
        cells += [f"{ours['peak_mib']:,}", f"{theirs['peak_mib']:,}"]
        rows.append([result["method"], result["size"], *cells, f"{ours['logit_difference']:.0e}"])
    header = "method | cities | jaxseq | RL4CO | ratio | peak MiB, jaxseq | peak MiB, RL4CO"
    return table(f"{header} | largest difference in logits", rows)


def time_to_gap() -> str:
    methods = {
        "jaxseq": "self-improvement, with the distances shown",
        "RL4CO": "REINFORCE with standardised advantages",
    }
    rows = []
    for library, method in methods.items():
        races = (x for x in load("time_to_gap")[library.lower()].values() if x["seed"] == 1)
        last = max(races, key=lambda race: race["seconds"])
        times = (f"{last[key]:.0f}" for key in ("seconds", "setup_seconds"))
        rows.append([library, method, *times, f"{last['gap']:.2f}"])
    return table("library | method | seconds | of which compilation | gap, %", rows)


def improvement_rounds() -> str:
    keys = "seconds_to_first", "microseconds_a_round", "shortened_percent", "peak_mib"
    runs = load("improvement_rounds")["runs"]
    rows = [[run["instance"], *(f"{run[key]:,}" for key in keys)] for run in runs]
    header = "instance | seconds to a first solution | µs for a round"
    return table(f"{header} | % shorter than that, 5 s later | peak MiB", rows)


def hot_paths() -> str:
    paths, rows = load("hot_paths")["paths"], []
    rates = {name: 1000 * x["gflop"] / x["milliseconds"] for name, x in paths.items()}
    for name, x in paths.items():
        shares = f"{rates[name] / rates['large products']:.0%}", f"{x['in_products']:.0%}"
        rows.append([name, f"{x['milliseconds']:.0f}", f"{rates[name]:.0f}", *shares])
    return table("path | ms | GFLOP/s | as a share of plain products' | time in products", rows)


def scaling() -> str:
    rows = [
        [f"{run[case]:,} {label}", f"{run['seconds']:.3g}", f"{run['peak_mib']:,}"]
        for run in load("scaling")["results"]
        for case, label in _SCALED.items()
        if case in run
    ]
    return table("work | seconds | peak MiB", rows)


def beam_width() -> str:
    times = load("beam_width")["milliseconds_per_instance"]
    row = ["ms for an instance of 50 cities", *(f"{x:.2f}" for x in times.values())]
    return table(" | ".join(["search", *times]), [row])


def text_step() -> str:
    times = load("text_step")["milliseconds_per_batch"]
    rows = [[name, *(f"{x:.3g}" for x in parts.values())] for name, parts in times.items()]
    header = "ms for a batch | log-likelihood | actor-critic | of which rewards"
    return table(f"{header} | the same rewards by rapidfuzz or sacrebleu", rows)
