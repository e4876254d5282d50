"""Writes docs/results.md from `page.md`, whose `{name}` lines become tables, and draws its figures.

python benchmarks/results/report.py [--check]
"""

import argparse
import re
from pathlib import Path

import attention_tables
import geometry_tables
import routing_tables
import search_tables
import shipped_tables
import tables
import text_tables

from jaxseq.files.writing import write_file
from jaxseq.plots import save_figure


def main() -> None:
    """Writes the page, or checks that it is up to date."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if it differs")
    here = Path(__file__).resolve().parent
    text = (here / "page.md").read_text("utf-8")
    makers = vars(tables) | vars(search_tables) | vars(text_tables) | vars(shipped_tables)
    makers |= vars(routing_tables) | vars(attention_tables) | vars(geometry_tables)
    page = re.sub(r"^\{(\w+)\}$", lambda line: makers[line[1]](), text, flags=re.MULTILINE)
    path = here.parents[1] / "docs" / "results.md"
    if not parser.parse_args().check:
        write_file(path, page)
        save_figure(search_tables.sorted_ratios(), path.with_name("ratios.png"))
        save_figure(attention_tables.equal_time_seeds(), path.with_name("equal_time.png"))
        save_figure(text_tables.text_curves(), path.with_name("text_curves.png"))
    elif path.read_text("utf-8") != page:
        raise SystemExit(f"{path} is out of date: run python benchmarks/results/report.py")


if __name__ == "__main__":
    main()
