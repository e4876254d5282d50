"""Writes docs/results.md: `page.md`, with each `{name}` line replaced by that table of `tables.py`.

python experiments/results/report.py [--check]
"""

import argparse
import re
from pathlib import Path

import tables

from jaxseq.files.disk import write_file


def main() -> None:
    """Writes the page, or checks that it is up to date."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if it differs")
    here = Path(__file__).resolve().parent
    text = (here / "page.md").read_text("utf-8")
    page = re.sub(r"^\{(\w+)\}$", lambda line: getattr(tables, line[1])(), text, flags=re.MULTILINE)
    path = here.parents[1] / "docs" / "results.md"
    if not parser.parse_args().check:
        write_file(path, page)
    elif path.read_text("utf-8") != page:
        raise SystemExit(f"{path} is out of date: run python experiments/results/report.py")


if __name__ == "__main__":
    main()
