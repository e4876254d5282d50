"""The tables and the figure of Bahdanau et al. (2016). Figures written out here are the paper's."""

import re

from cells import NOT_RUN, Record, curve, figure, load, short_command, table
from matplotlib.figure import Figure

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
PAPER_BLEU = {"greedy": (19.23, 21.59), "beam of 10": (21.33, 22.34)}
PAPER_MIXER = {"greedy": "20.73", "beam of 10": "≤ 21.9"}
EASIEST, SEEDED = "spelling_10_0.3", "spelling_10_0.5"


def _runs(name: str) -> dict[float, Record]:
    """Those that differ only in their rate, by that rate."""
    found = ((name + suffix, load(f"text/{name}{suffix}")) for suffix in _SUFFIXES)
    return {run["final_learning_rate"]: run | {"name": full} for full, run in found if run}


def _run(name: str) -> Record:
    """The best of them on validation lines."""
    return max(_runs(name).values(), key=_validation, default={})


def _validation(record: Record) -> float:
    return record["model"]["validation_score"]


def best_test(name: str, beam: bool = False) -> Record:
    """The test of the run that was best on validation lines; empty if none was made."""
    record = _run(name)
    return record["tests"][beam] if record else {}


def _comparison(task: str, suffix: str = "", beam: bool = False) -> list[str]:
    names = [f"{task}_{name}{suffix}" for name in ("likelihood", "actor_critic")]
    if _run(names[1]) and _run(names[1])["control"] != _run(names[0]).get("name"):
        raise SystemExit(f"{names[1]} was not compared with the best run of {names[0]}")
    control, ours = (best_test(name, beam) for name in names)
    key = "bleu" if "bleu" in ours else "cer_percent"
    return [figure(control, key, 2), figure(ours, key, 2), figure(ours, "gain", 2)]


def spelling() -> str:
    rows = []
    for (length, noise), (before, after) in PAPER_SPELLING.items():
        task, paper = f"spelling_{length}_{noise}", (before, after, f"{before - after:.1f}")
        columns = paper, _comparison(f"{task}_paper_critic"), _comparison(task)
        for label, *cells in zip(_COMPARED, *columns, strict=True):
            rows.append([length, noise, label, *cells])
    return table("L | η | last phase | paper | like for like | with our critic", rows)


def spelling_seeds() -> str:
    rows = [[seed, *_comparison(SEEDED, f"_seed{seed}" if seed else "")] for seed in range(3)]
    return table("seed | log-likelihood | actor-critic | gain", rows)


def spelling_methods() -> str:
    tests = {label: best_test(f"{EASIEST}_{name}") for name, label in (METHODS | ABLATIONS).items()}
    rows = [[label, *_figures(test, "cer_percent")] for label, test in tests.items() if test]
    return table("last phase | CER | gain", rows)


def _figures(test: Record, key: str) -> list[str]:
    return [figure(test, key, 2), figure(test, "gain", 2) if "gain" in test else ""]


def translation() -> str:
    rows = []
    for search, (before, after) in PAPER_BLEU.items():
        beam, paper = search != "greedy", (before, after, f"{after - before:.2f}")
        ours = (_comparison(f"translation{x}", beam=beam) for x in ("_paper_critic", ""))
        rows += [[search, *row] for row in zip(_COMPARED, paper, *ours, strict=True)]
        both = best_test("translation_paper_critic_actor_critic_likelihood", beam)
        rows.append([search, "AC+LL", "", figure(both, "bleu", 2), NOT_RUN])
        mixer = figure(best_test("translation_mixer", beam), "bleu", 2)
        rows.append([search, "MIXER", PAPER_MIXER[search], NOT_RUN, mixer])
    return table("search | last phase | paper, on IWSLT | like for like | our best", rows)


def text_tuning() -> str:
    rows = []
    for task, measure in ((EASIEST, "spelling, CER"), ("translation", "translation, BLEU")):
        for name, label in METHODS.items():
            if len(runs := _runs(f"{task}_{name}")) == len(RATES):
                rows.append([measure, label, *(f"{abs(_validation(runs[r])):.2f}" for r in RATES)])
    return table(
        f"validation | last phase | {' | '.join(f'at a rate of {rate}' for rate in RATES)}", rows
    )


def spelling_critics() -> str:
    rows = []
    for length, noise in ((10, 0.3), (30, 0.5)):
        names = "likelihood", "pointer_critic", "actor_critic"
        runs = (_run(f"spelling_{length}_{noise}_{name}") for name in names)
        rows.append([length, noise, *(f"{-_validation(run):.2f}" for run in runs)])
    return table("L | η | log-likelihood | `critic=pointer` | `critic=aligned`", rows)


def critic_words() -> str:
    record = load("text/words")
    rows = [
        [f"`{step['wrote']}`", *(f"`{word}` {value:.2f}" for word, value in step["best"].items())]
        for step in record["steps"]
    ]
    sides = f"The actor reads `{record['source']}`, and the critic `{record['reference']}`"
    return f"{sides}\n\n{table('the actor wrote | best | second | third', rows)}"


def text_budgets() -> str:
    tasks = [f"spelling_{length}_{noise}" for length, noise in PAPER_SPELLING] + ["translation"]
    rows = []
    for task in [f"{EASIEST}_paper_critic", "translation_paper_critic", *tasks]:
        if not (record := _run(f"{task}_actor_critic")):
            continue
        budget, control = record["budget"], _run(f"{task}_likelihood")["budget"]
        phases = [
            (budget["likelihood_steps"], budget["likelihood_seconds"]),
            (budget["critic_steps"], budget["critic_seconds"]),
            *((last["steps"], last["training_seconds"]) for last in (budget, control)),
        ]
        # Without the branch from an earlier run, the command runs all three phases.
        command = re.sub(r" --init-from \S+", "", short_command(record))
        rows.append([command, *(f"{steps:,} in {time} s" for steps, time in phases)])
    return table("`jaxseq train` | log-likelihood | critic | actor-critic | the control", rows)


def text_curves() -> Figure:
    """The last phase of actor-critic and of its control, from the weights that they share."""
    picture = Figure((10, 3.8), layout="constrained")
    panels = (EASIEST, "spelling, L = 10, η = 0.3", "CER, %"), ("translation", "Multi30k", "BLEU")
    for axes, (task, title, measure) in zip(picture.subplots(1, 2), panels, strict=True):
        for name, colour in (("likelihood", "C0"), ("actor_critic", "C1")):
            record = _run(f"{task}_{name}")
            for split, style in (("training", ".--"), ("validation", ".-")):
                axes.plot(*curve(record, split), style, c=colour, label=f"{METHODS[name]}, {split}")
        axes.set(title=title, xlabel="step of the last phase", ylabel=measure)
        axes.grid(alpha=0.3)
    picture.legend(handles=axes.lines, loc="outside right center")
    return picture
