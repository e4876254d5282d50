"""The tables of `docs/pretrained.md`."""

from statistics import median

from benchmarks.records import Record, load
from benchmarks.report.cells import Table, figure
from benchmarks.report.speed import rates_and_ratio

SAMPLED = {"actor_critic": "the Q critic", "grpo": "GRPO", "minimum_risk": "minimum risk"}


def best_fitting() -> str:
    """The algorithm with the best validation reward."""
    return max(SAMPLED, key=lambda name: load(f"fitting/{name}")["validation"]["reward"])


def _scores(test: Record) -> list[str]:
    corpus = (figure(test, key, 1) for key in ("chrf", "bleu"))
    return [figure(test, "reward", 3), figure(test, "fit_percent", 1), *corpus]


def fitting() -> Table:
    yield "method | CPU minutes | samples | reward | fit, % | chrF | BLEU"
    yield "the published weights", "", "", *_scores(load("fitting/published")["test"])
    first = {"likelihood": "likelihood, the start of all below"}
    for name, title in (
        first | SAMPLED | {"fitting_pairs": "likelihood on pairs that fit"}
    ).items():
        record = load(f"fitting/{name}")
        spent = f"{record['budget']['cpu_seconds'] / 60:.0f}", f"{record['budget']['samples']:,}"
        yield title, *spent, *_scores(record["test"])
    for name, title in (("first", "a beam of 5"), ("fitting", "the first of 5 beams that fits")):
        test = load("fitting/beam")[name]
        yield f"{title}, at {test['bonus']:g} a token", "", "", *_scores(test)


def grpo_rate() -> Table:
    yield "library | samples/s | jaxseq's rate over it | peak memory, GiB"
    record = load("grpo_rate")
    ours = record["jaxseq"]
    yield "jaxseq, float32", f"{median(ours['train']):.1f}", "", f"{ours['peak_mib'] / 1024:.1f}"
    for name, kind in (("trl", "float32"), ("trl_bfloat16", "its default of bfloat16")):
        peer = record[name]
        _, rate, ratio = rates_and_ratio(ours["train"], peer["train"])
        yield (
            f"TRL {peer['versions']['trl']}, {kind}",
            rate,
            ratio,
            f"{peer['peak_mib'] / 1024:.1f}",
        )


def logit_differences() -> Table:
    yield "model | at once | padded, step by step | merged, in transformers | the same greedy text"
    for name, row in load("transformers_agreement")["models"].items():
        gaps = (f"{row[key]:.0e}" for key in ("at_once", "padded", "merged"))
        yield f"`{name}`", *gaps, f"{row['same_texts']} of {row['texts']}"
