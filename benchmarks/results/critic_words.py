"""Keeps a critic's three best words at each step of its actor's translation, in text/words.json.

python benchmarks/results/critic_words.py RUN 'ein hund läuft .' 'a dog runs .'
"""

import argparse
from pathlib import Path

import jax
import numpy as np
from ml_collections import ConfigDict

from jaxseq.decoding import rollout
from jaxseq.files.disk import read_json
from jaxseq.files.writing import write_json
from jaxseq.problems import TextPair
from jaxseq.runs.text import load_critic
from jaxseq.runs.text_phases import make_critic
from jaxseq.tasks.text.writer import Writer, load_writer


def main() -> None:
    """The actor reads the source, and the critic the reference."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("source")
    parser.add_argument("reference")
    flags = parser.parse_args()
    writer = load_writer(flags.run)
    assert isinstance(writer, Writer)
    (actor, params, problem), source, target = writer.model, writer.task.source, writer.task.target
    critic = make_critic(ConfigDict(read_json(flags.run / "config.json")["config"]), target.size)
    sides = (source, flags.source), (target, flags.reference)
    pair = TextPair(*(jax.numpy.array(words.encode(words.split(line))) for words, line in sides))
    weights = load_critic(flags.run, critic.init(jax.random.key(0), actor, problem, pair))
    if weights is None:
        raise SystemExit(f"{flags.run}: this run has no critic")

    played = rollout(actor, params, problem, pair, record=lambda step: step.carry)
    values = np.asarray(critic.values(weights, problem, pair, played.actions, played.recorded))

    def word(token: int) -> str:
        return target.decode([token]) if token else "<end>"

    steps = [
        {"wrote": word(token), "best": {word(a): float(row[a]) for a in np.argsort(-row)[:3]}}
        for token, row in zip(played.actions.tolist(), values, strict=True)
        if token >= 0
    ]
    print(*steps, sep="\n")
    record = {"run": flags.run.name, "source": flags.source, "reference": flags.reference}
    write_json(Path(__file__).with_name("text") / "words.json", record | {"steps": steps})


if __name__ == "__main__":
    main()
