"""The tables of Bahdanau et al. (2016). Figures written out here are the paper's."""

import re
from collections.abc import Iterator

from benchmarks.records import Record, load
from benchmarks.report.cells import NOT_RUN, Table, figure, markdown, short_command

# L and η: the paper's CER by log-likelihood and by actor-critic
PAPER_SPELLING = {
    (10, 0.3): (18.6, 17.3),
    (30, 0.3): (18.5, 17.1),
    (10, 0.5): (38.2, 35.7),
    (30, 0.5): (41.3, 37.1),
}
METHODS = {
    "likelihood": "log-likelihood",
    "actor_critic": "actor-critic",
    "actor_critic_likelihood": "AC+LL",
    "reinforce_critic": "REINFORCE, critic",
    "reinforce_linear": "REINFORCE, linear baseline",
    "mixer": "MIXER",
}
ABLATIONS = {
    "no_delay": "actor-critic without delayed copies",
    "no_variance_penalty": "without the variance penalty",
    "no_shaping": "without reward shaping",
    "no_pretraining": "without the critic's pre-training",
}
RATES = (3e-4, 1e-3)
_SUFFIXES = ("", "_3e-4", "_1e-3")  # A record's name has one if its rate is not the preset's.
_COMPARED = ("log-likelihood", "actor-critic", "gain")
_BOTH = "actor_critic_likelihood"
PAPER_BLEU = {"greedy": (19.23, 21.59), "beam of 10": (21.33, 22.34)}
PAPER_MIXER = {"greedy": "20.73", "beam of 10": "≤ 21.9"}
EASIEST, SEEDED = "spelling_10_0.3", "spelling_10_0.5"


def _runs(name: str) -> dict[float, Record]:
    """Those that differ only in their rate, by that rate."""
    found = ((name + suffix, load(f"text/{name}{suffix}")) for suffix in _SUFFIXES)
    return {run["final_learning_rate"]: run | {"name": full} for full, run in found if run}


def best_run(name: str) -> Record:
    """The best of them on validation lines."""
    return max(_runs(name).values(), key=_validation, default={})


def _validation(record: Record) -> float:
    return record["model"]["validation_score"]


def best_test(name: str, beam: bool = False) -> Record:
    """The test of the run that was best on validation lines; empty if none was made."""
    return record["tests"][beam] if (record := best_run(name)) else {}


def _comparison(
    task: str, suffix: str = "", beam: bool = False, reading: str = "", method: str = "actor_critic"
) -> list[str]:
    names = [f"{task}_{name}{suffix}" for name in ("likelihood", method)]
    if best_run(names[1]) and best_run(names[1])["control"] != best_run(names[0]).get("name"):
        raise SystemExit(f"{names[1]} was not compared with the best run of {names[0]}")
    control, ours = (best_test(name, beam) for name in names)
    key = "bleu" if "bleu" in ours else f"{reading}cer_percent"
    return [figure(control, key), figure(ours, key), figure(ours, f"{reading}gain")]


def _rows(
    task: str, paper: tuple[float, float], digits: int, beam: bool = False, reading: str = ""
) -> Iterator[tuple[object, ...]]:
    """The last phase, and the figure by the paper, like for like and with our critic."""

    def columns(method: str) -> tuple[list[str], list[str]]:
        alike = _comparison(f"{task}_paper_critic", beam=beam, reading=reading, method=method)
        return alike, _comparison(task, beam=beam, method=method)

    quoted = *paper, f"{abs(paper[0] - paper[1]):.{digits}f}"
    yield from zip(_COMPARED, quoted, *columns("actor_critic"), strict=True)
    if best_run(f"{task}_paper_critic_{_BOTH}"):
        alike, ours = columns(_BOTH)
        yield from zip(("AC+LL", "its gain"), ("", ""), alike[1:], ours[1:], strict=True)


def spelling() -> Table:
    yield "L | η | last phase | paper | like for like | with our critic"
    for (length, noise), paper in PAPER_SPELLING.items():
        rows = _rows(f"spelling_{length}_{noise}", paper, 1, reading="lenient_")
        yield from ((length, noise, *row) for row in rows)


def spelling_seeds() -> Table:
    yield "seed | log-likelihood | actor-critic | gain"
    for seed in (1, 2):
        yield seed, *_comparison(SEEDED, f"_seed{seed}")


def spelling_methods() -> Table:
    yield "last phase | CER | gain"
    for name, label in (METHODS | ABLATIONS).items():
        if label not in (*_COMPARED, "AC+LL") and (test := best_test(f"{EASIEST}_{name}")):
            yield label, figure(test, "cer_percent"), figure(test, "gain")


def translation() -> Table:
    yield "search | last phase | paper, on IWSLT | like for like | our best"
    for search, paper in PAPER_BLEU.items():
        beam = search != "greedy"
        yield from ((search, *row) for row in _rows("translation", paper, 2, beam=beam))
        mixer = figure(best_test("translation_mixer", beam), "bleu")
        yield search, "MIXER", PAPER_MIXER[search], NOT_RUN, mixer


def text_tuning() -> Table:
    yield " | ".join(["validation", "last phase", *(f"at a rate of {rate}" for rate in RATES)])
    for task, measure in ((EASIEST, "spelling, CER"), ("translation", "translation, BLEU")):
        for name, label in METHODS.items():
            if len(runs := _runs(f"{task}_{name}")) == len(RATES):
                yield measure, label, *(f"{abs(_validation(runs[rate])):.2f}" for rate in RATES)


def spelling_critics() -> Table:
    yield "L | η | log-likelihood | `critic=pointer` | `critic=aligned`"
    for length, noise in ((10, 0.3), (30, 0.5)):
        names = "likelihood", "pointer_critic", "actor_critic"
        runs = (best_run(f"spelling_{length}_{noise}_{name}") for name in names)
        yield length, noise, *(f"{-_validation(run):.2f}" for run in runs)


def critic_words() -> str:
    record = load("text/words")
    rows = [
        [f"`{step['wrote']}`", *(f"`{word}` {value:.2f}" for word, value in step["best"].items())]
        for step in record["steps"]
    ]
    sides = f"The actor reads `{record['source']}`, and the critic `{record['reference']}`"
    return f"{sides}\n\n{markdown(iter(['the actor wrote | best | second | third', *rows]))}"


def text_budgets() -> Table:
    yield "`jaxseq train` | log-likelihood | critic | actor-critic | the control"
    tasks = [f"spelling_{length}_{noise}" for length, noise in PAPER_SPELLING] + ["translation"]
    for task in [*(f"{x}_paper_critic" for x in (EASIEST, SEEDED, "translation")), *tasks]:
        record = best_run(f"{task}_actor_critic")
        budget, control = record["budget"], best_run(f"{task}_likelihood")["budget"]
        phases = [(budget[f"{x}_steps"], budget[f"{x}_seconds"]) for x in ("likelihood", "critic")]
        phases += [(last["steps"], last["training_seconds"]) for last in (budget, control)]
        # Without the branch from an earlier run, the command runs all three phases.
        command = re.sub(r" --init-from \S+", "", short_command(record))
        yield command, *(f"{steps:,} in {time} s" for steps, time in phases)
