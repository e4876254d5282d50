"""t5-small learns English to German on Multi30k, and then to write no more than its source."""

import contextlib
import dataclasses
import functools
import os
import shlex
import signal
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import jax
import numpy as np

from benchmarks import records
from benchmarks.quality.runs import MODELS
from benchmarks.records import Record
from jaxseq import Model, load_model, save_model
from jaxseq.cli import main
from jaxseq.decoding import beam_search
from jaxseq.files.corpora import Pairs
from jaxseq.files.disk import read_json
from jaxseq.files.prompts import read_prompt_splits
from jaxseq.files.writing import write_csv
from jaxseq.pretrained import Completer, Tokenizer
from jaxseq.pretrained.rewards import named_reward
from jaxseq.tasks.statistics import mean_and_error
from jaxseq.tasks.text.completions import corpus_figures
from jaxseq.training import read_metrics

REWARD = Path(__file__).parents[2] / "examples" / "subtitles.py"
PREFIX, VALIDATION_SIZE, WIDTH = "translate English to German: ", 300, 5
BONUSES = 0.0, -0.75, -1.5, -2.25
# With no decay and no end, the clock alone stops a run.
_TIMED = "steps=100000 margin=3 decay_factor=1 kl_weight=0 validate_every=100"
METHODS = {
    "likelihood": "algorithm=likelihood steps=825 decay_steps=1100 reward=bleu validate_every=275",
    "fitting_pairs": "algorithm=likelihood steps=200 learning_rate=1e-3 validate_every=100",
    "grpo": f"algorithm=grpo final_learning_rate=4e-4 {_TIMED}",
    "minimum_risk": f"algorithm=minimum_risk final_learning_rate=4e-4 {_TIMED}",
    "actor_critic": f"algorithm=actor_critic final_learning_rate=1.5e-4 {_TIMED}",
}
Method = Literal["likelihood", "fitting_pairs", "grpo", "minimum_risk", "actor_critic"]


def figures(pairs: Pairs, outputs: Sequence[str]) -> Record:
    """The mean reward, the share that fit, BLEU and chrF."""
    reward, triples = named_reward(str(REWARD)), list(zip(pairs, outputs, strict=True))
    found = mean_and_error("reward", [reward(x, output, y) for (x, y), output in triples])
    found |= mean_and_error("fit_percent", [100 * (len(out) <= len(x)) for (x, _), out in triples])
    return found | corpus_figures(outputs, [y for _, y in pairs]) | {"lines": len(pairs)}


@contextlib.contextmanager
def stopping_after(cpu_seconds: float) -> Iterator[None]:
    """Sends the signal at which a run saves and stops."""

    def watch() -> None:
        while not done.wait(1):
            if time.process_time() > cpu_seconds:
                return os.kill(os.getpid(), signal.SIGTERM)
        return None

    done = threading.Event()
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def train_fitting(
    data: Path, method: Method, minutes: float = 40, folder: Path = Path("runs/t5")
) -> None:
    """Trains one method of the translations that fit. The others start from `likelihood`.

    DATA is Multi30k's raw folder. --minutes is processor time, with compiling, validation and the
    critic's own phase. Give each run one core, with taskset.
    """
    shared = f"source=en target=de max_tokens=48 validation_size={VALIDATION_SIZE} reward={REWARD}"
    settings = [f"prefix={PREFIX}", *shared.split(), *METHODS[method].split()]
    words = ["train", "finetune", "--preset", "cpu", "--workdir", str(folder / method)]
    words += [] if method == "likelihood" else ["--init-from", str(folder / "likelihood")]
    with tempfile.TemporaryDirectory() as own, stopping_after(60 * minutes):
        if method == "fitting_pairs":
            train, validation, _ = read_prompt_splits(str(data), "en", "de")
            fitting = [(x, y) for x, y in train if len(y) <= len(x)]
            for name, pairs in (("train", fitting), ("val", validation)):
                write_csv(Path(own, f"{name}.csv"), [{"en": x, "de": y} for x, y in pairs])
            data = Path(own)
        if main([*words, *(f"--config.{x}" for x in [f"data={data}", *settings])]) not in (0, 143):
            raise SystemExit(1)
    run, log = read_json(folder / method / "config.json"), read_metrics(folder / method)
    early = sum(row["step"] for row in read_metrics(folder / method / "critic")[-1:])
    size, steps = run["config"]["batch_size"], early + log[-1]["step"]
    validated = (row for row in log if "validation_score" in row)
    curve = [(size * (early + x["step"]), round(x["validation_score"], 4)) for x in validated]
    budget = {"cpu_seconds": round(time.process_time()), "steps": steps, "samples": size * steps}
    settings_used = {"settings": shlex.join(METHODS[method].split()), "budget": budget}
    records.keep(f"fitting/{method}", records.origin() | settings_used | {"curve": curve})


def _beam_outputs(model: Model, pairs: Pairs, bonus: float) -> tuple[list[str], list[str]]:
    """Each line's first beam, and its first that fits or else its shortest."""
    tokenizer, problem = Tokenizer(model), dataclasses.replace(model.problem, max_tokens=40)  # type: ignore[type-var]

    def beams(params: Any, instance: Any) -> jax.Array:
        found = beam_search(model.policy, params, problem, instance, WIDTH, length_bonus=bonus)
        return found.final_state.tokens

    search = jax.jit(
        lambda params, x: jax.lax.map(functools.partial(beams, params), x, batch_size=10)
    )
    tokens = np.asarray(search(model.params, tokenizer.stack(pairs)))
    texts = [list(map(tokenizer.text, each)) for each in tokens]
    over = zip(texts, (len(x) for x, _ in pairs), strict=True)
    return [x[0] for x in texts], [min(x, key=lambda y: max(len(y), room)) for x, room in over]


def _beam_controls(model: Model, validation: Pairs, test: Pairs) -> Record:
    tried = {bonus: _beam_outputs(model, validation, bonus) for bonus in BONUSES}
    tested, found = functools.cache(lambda bonus: _beam_outputs(model, test, bonus)), {}
    for place, name in enumerate(("first", "fitting")):
        rewards = {bonus: figures(validation, x[place])["reward"] for bonus, x in tried.items()}
        bonus = max(rewards, key=rewards.__getitem__)
        found[name] = figures(test, tested(bonus)[place]) | {"bonus": bonus, "tried": rewards}
    return found


def score_fitting(
    data: Path, names: Sequence[str], folder: Path = Path("runs/t5"), keep: bool = False
) -> None:
    """Tests methods of `train_fitting`, the `published` weights, or the `beam` controls.

    --keep copies the adapter of the first into benchmarks/models/t5_short.
    """
    _, validation, test = read_prompt_splits(str(data), "en", "de")
    validation = validation[:VALIDATION_SIZE]
    for name in names:
        own = folder / ("likelihood" if name == "beam" else name)
        model = load_model("hf:google-t5/t5-small" if name == "published" else own)
        problem = dataclasses.replace(model.problem, prefix=PREFIX, max_tokens=128)  # type: ignore[type-var]
        model, record = model._replace(problem=problem), records.load(f"fitting/{name}")
        if name == "beam":
            record = _beam_controls(model, validation, test)
        else:
            for split, pairs in (("validation", validation), ("test", test)):
                record[split] = figures(pairs, Completer(model)([x for x, _ in pairs]))
        records.keep(f"fitting/{name}", records.origin() | record)
        print(name, {key: x for key, x in record.items() if key != "curve"}, flush=True)
        if keep and name == names[0]:
            adapter = model._replace(params={"lora": model.params["lora"]})
            save_model(MODELS / "t5_short", adapter, {"record": f"fitting/{name}"})
