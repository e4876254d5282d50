"""Measures a spelling model on text from all along a line, and not only on its start.

python benchmarks/results/whole_lines.py spelling_lines DATA/lm1b/news.en.heldout-00048-of-00050

Each character gets the model's own noise. `windows` are consecutive stretches of L characters,
which the model corrects alone. `lines` go through `jaxseq generate`, which leaves figures as they
are. With `--tuning`, no record is written.
"""

import argparse
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

from jaxseq._support.console import use_all_cores
from jaxseq.files import normalised
from jaxseq.files.corpora import read_pairs
from jaxseq.files.writing import write_json
from jaxseq.runs.folder import environment
from jaxseq.tasks.statistics import mean_and_error
from jaxseq.tasks.text.writer import Writer

LINES = 2000


def main() -> None:
    """Writes shipped/MODEL_errors.json."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("text", type=Path)
    parser.add_argument("--tuning", action="store_true")
    flags = parser.parse_args()
    use_all_cores()
    writer, rng = Writer.load(flags.model), np.random.default_rng(1234)

    def noisy(line: str) -> str:
        drawn = rng.choice(writer.task.target.symbols, len(line))
        return "".join(np.where(rng.random(len(line)) < writer.task.noise, drawn, list(line)))

    clean = [normalised(line) for line, _ in read_pairs(flags.text, (), None)[:LINES]]
    length, alphabet = writer.task.length, writer.task.target
    windows = [x[i : i + length] for x in clean for i in range(0, len(x) - length + 1, length)]
    written = writer.tokens([alphabet.encode(noisy(x)) for x in windows])
    given, test = list(map(noisy, clean)), {"data": flags.text.name, "instances": len(clean)}
    for name, outputs, references in [
        ("input", given, clean),
        ("windows", map(alphabet.decode, written), windows),
        ("lines", writer.lines(given), clean),
    ]:
        pairs = zip(outputs, references, strict=True)
        test |= mean_and_error(name, [100 * Levenshtein.distance(a, b) / len(b) for a, b in pairs])
    print(test)
    if not flags.tuning:
        record = {"command": "python benchmarks/results/whole_lines.py", **environment()}
        folder = Path(__file__).with_name("shipped")
        write_json(folder / f"{flags.model.name}_errors.json", record | test)


if __name__ == "__main__":
    main()
