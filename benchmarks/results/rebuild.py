"""Measures a model of `benchmarks/models/` again, and prints its figures beside the recorded ones.

    python benchmarks/results/rebuild.py hull50
    python benchmarks/results/rebuild.py spelling10 --data lm1b/news.en.heldout-00048-of-00050

The exit status is 1 if a figure differs by more than a third of its standard error, which rounding
on other hardware does not explain.
"""

import argparse
import shlex

from cells import figure, load
from record import MODELS, run_test

from jaxseq._support.console import use_all_cores
from jaxseq.files.disk import read_json


def main() -> None:
    """Runs the first test of the model's record, or all of them."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=sorted(x.parent.name for x in MODELS.glob("*/model.json")))
    parser.add_argument("--data", help="for a text model, the file of its corpus's test split")
    parser.add_argument("--all", action="store_true", help="also the record's slower tests")
    flags, agrees = parser.parse_args(), True
    use_all_cores()
    folder = MODELS / flags.model
    if (folder / "text.json").exists() != bool(flags.data):
        parser.error("--data goes with a text model, and only with one")
    tests = load(read_json(folder / "model.json")["info"]["record"])["tests"]
    for recorded in tests if flags.all else tests[:1]:
        options = f"--data {shlex.quote(flags.data)}" if flags.data else recorded["command"]
        now = run_test(folder, options.removeprefix("jaxseq evaluate RUN"))
        for key in (x for x in now if x.endswith("_percent") and x in recorded):
            print(f"{key}: {figure(now, key, 2)}, and recorded {figure(recorded, key, 2)}")
            allowed = (recorded.get(f"{key}_standard_error") or 0) / 3
            agrees &= abs((now[key] or 0) - (recorded[key] or 0)) <= allowed
    raise SystemExit(not agrees)


if __name__ == "__main__":
    main()
