"""The tables of time and memory."""

from collections.abc import Sequence
from statistics import median

from benchmarks.records import load
from benchmarks.report.cells import Table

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


def rates_and_ratio(ours: Sequence[float], theirs: Sequence[float]) -> list[str]:
    """Both medians, and the median of the rounds' ratios with their range."""
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    medians = [f"{x:,.{int(x < 20)}f}" for x in (median(ours), median(theirs))]
    return [*medians, f"{median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})"]


def training_rate() -> Table:
    yield "cities | jax | jaxseq | RL4CO | ratio | jaxseq with its critic"
    for result in load("training_rate")["results"]:
        rates = result["rates"]
        for name, version in result["jax"].items():
            if name.endswith("average"):
                critic = f"{median(rates[f'{name.split()[0]} critic']):,.0f}"
                yield result["size"], version, *rates_and_ratio(rates[name], rates["rl4co"]), critic


def versus(peer: str) -> Table:
    yield f"cities | measure | jaxseq | {peer} | ratio"
    for result in load(f"versus_{peer.lower()}")["results"]:
        size, ours, theirs = result["size"], result["jaxseq"], result[peer.lower()]
        tasks = [task for task in theirs["tasks"] if (peer, task) != ("RL4CO", "train")]
        yield from (
            (size, _MEASURES[task], *rates_and_ratio(ours[task], theirs[task])) for task in tasks
        )
        a, b = ours["peak_mib"], theirs["peak_mib"]
        yield size, "peak memory, MiB", f"{a:,}", f"{b:,}", f"{a / b:.2f}"
        compiling = ours["compile_seconds"], theirs.get("compile_seconds", "none")
        yield size, "compilation, s", *compiling, ""


def attention_rate() -> Table:
    header = "method | cities | jaxseq | RL4CO | ratio | peak MiB, jaxseq | peak MiB, RL4CO"
    yield f"{header} | largest difference in logits"
    for result in load("attention_rate")["results"]:
        ours, theirs = result["jaxseq"], result["rl4co"]
        cells = rates_and_ratio(ours["train"], theirs["train"])
        cells += [f"{ours['peak_mib']:,}", f"{theirs['peak_mib']:,}"]
        yield result["method"], result["size"], *cells, f"{ours['logit_difference']:.0e}"


def time_to_gap() -> Table:
    yield "library | method | seconds | of which compilation | gap, %"
    for library, method in {
        "jaxseq": "self-improvement, with the distances shown",
        "RL4CO": "REINFORCE with standardised advantages",
    }.items():
        races = (x for x in load("time_to_gap")[library.lower()].values() if x["seed"] == 1)
        last = max(races, key=lambda race: race["seconds"])
        times = (f"{last[key]:.0f}" for key in ("seconds", "setup_seconds"))
        yield library, method, *times, f"{last['gap']:.2f}"


def first_answers() -> Table:
    yield "file | first run, s | later runs, s | times JAX's start"
    keys = "first_run_seconds", "seconds", "times_jax"
    for run in load("first_answers")["runs"]:
        yield f"`{run['file']}`", *(f"{run[key]:.2f}" for key in keys)


def h100_programs(preset: str = "paper") -> Table:
    """Of the largest phase of each experiment with this preset; or for "searches", of those."""
    yield "program | launches | GiB | on four cards: launches | GiB each"
    for name, phases in sorted(load("h100_programs")["programs"].items()):
        words = name.split()
        if preset == (words[1] if {"paper", "gpu"} & {*words} else "searches"):
            label = name if preset == "searches" else f"`{name.replace(f' {preset}', '')}`"
            most = [
                {key: max(x[n][key] for x in phases.values()) for key in ("launches", "gib")}
                for n in "14"
            ]
            yield label, *(f"{x['launches']:,} | {x['gib']:.1f}" for x in most)


def solve_command() -> Table:
    yield "file | cities | seconds | peak MiB | pieces | gap"
    runs = load("shipped/solve_start")["runs"] + load("shipped/solve_sizes")["runs"]
    runs[0]["file"] += ", from an empty cache"
    keys = "cities", "seconds", "peak_mib", "pieces", "gap_percent"
    yield from ((run["file"], *(f"{run[key]:,}" for key in keys)) for run in runs)


def improvement_rounds() -> Table:
    header = "instance | seconds to a first solution | µs for a round"
    yield f"{header} | % shorter than that, 5 s later | peak MiB"
    keys = "seconds_to_first", "microseconds_a_round", "shortened_percent", "peak_mib"
    for run in load("improvement_rounds")["runs"]:
        yield run["instance"], *(f"{run[key]:,}" for key in keys)


def hot_paths() -> Table:
    yield "path | ms | GFLOP/s | as a share of plain products' | time in products"
    paths = load("hot_paths")["paths"]
    rates = {name: 1000 * x["gflop"] / x["milliseconds"] for name, x in paths.items()}
    for name, x in paths.items():
        shares = f"{rates[name] / rates['large products']:.0%}", f"{x['in_products']:.0%}"
        yield name, f"{x['milliseconds']:.0f}", f"{rates[name]:.0f}", *shares


def scaling() -> Table:
    yield "work | seconds | peak MiB"
    for run in load("scaling")["results"]:
        [case] = run.keys() & _SCALED
        yield f"{run[case]:,} {_SCALED[case]}", f"{run['seconds']:.3g}", f"{run['peak_mib']:,}"


def beam_width() -> Table:
    times = load("beam_width")["milliseconds_per_instance"]
    yield " | ".join(["search", *times])
    yield "ms for an instance of 50 cities", *(f"{x:.2f}" for x in times.values())


def text_step() -> Table:
    header = "ms for a batch | log-likelihood | actor-critic | of which rewards"
    yield f"{header} | the same rewards by rapidfuzz or sacrebleu"
    for name, parts in load("text_step")["milliseconds_per_batch"].items():
        yield name, *(f"{x:.3g}" for x in parts.values())
