"""Writes the measured figures into the README, the manual and the models' cards, and draws plots.

    python benchmarks/results/report.py [--check]

What stands between `<!-- generated: FUNCTION ARGUMENT... -->` and `<!-- end -->` is replaced by
the result of that function, from one of the modules beside this file.
"""

import argparse
import re
from pathlib import Path

import attention_tables
import geometry_tables
import headlines
import pointer_tables
import preset_tables
import routing_tables
import search_tables
import shipped_tables
import speed_tables
import text_tables

from jaxseq.files.writing import write_file
from jaxseq.plots import save_figure

ROOT = Path(__file__).resolve().parents[2]
PAGES = ("README.md", "docs/*.md", "jaxseq/models/*/README.md")
BLOCK = re.compile(r"<!-- generated: ([^>]+) -->.*?<!-- end -->", re.DOTALL)
MODULES = (
    *(attention_tables, geometry_tables, headlines, pointer_tables, routing_tables),
    *(preset_tables, search_tables, shipped_tables, speed_tables, text_tables),
)
FIGURES = {
    "presets.png": preset_tables.preset_curves,
    "ratios.png": search_tables.sorted_ratios,
    "equal_time.png": attention_tables.equal_time_seeds,
    "text_curves.png": text_tables.text_curves,
}


def generated(block: re.Match[str]) -> str:
    """A block with its present content."""
    name, *arguments = block[1].split()
    make = next(vars(module)[name] for module in MODULES if name in vars(module))
    return f"<!-- generated: {block[1]} -->\n\n{make(*arguments)}\n\n<!-- end -->"


def main() -> None:
    """Writes the pages, or checks that they are up to date."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if one differs")
    check = parser.parse_args().check
    for path in (path for pattern in PAGES for path in ROOT.glob(pattern)):
        if (page := BLOCK.sub(generated, before := path.read_text("utf-8"))) != before:
            if check:
                raise SystemExit(f"{path} is out of date: run python benchmarks/results/report.py")
            write_file(path, page)
    for name, draw in ({} if check else FIGURES).items():
        save_figure(draw(), ROOT / "docs" / name)


if __name__ == "__main__":
    main()
