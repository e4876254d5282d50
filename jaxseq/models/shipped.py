"""The trained models that come with the package, by name. Each problem has one of its own name."""

import re
from pathlib import Path

FOLDER = Path(__file__).parent


def shipped_names() -> list[str]:
    """The names of the models in the package, in alphabetical order."""
    return sorted(path.parent.name for path in FOLDER.glob("*/model.json"))


def card_of(name: str) -> dict[str, str]:
    """The list that opens a model's README: its `problem`, its `experiment` and its `use`."""
    text = (FOLDER / name / "README.md").read_text("utf-8").replace("`", "")
    return dict(re.findall(r"^- (problem|experiment|use): (.*)", text, re.MULTILINE))
