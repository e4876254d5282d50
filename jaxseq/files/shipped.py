"""The trained models that come with the package, by name."""

from pathlib import Path

from jaxseq.errors import InputError

FOLDER = Path(__file__).parents[1] / "models"


def shipped_names() -> list[str]:
    """In alphabetical order."""
    return sorted(path.parent.name for path in FOLDER.glob("*/model.json"))


def shipped_model(problem: str) -> Path:
    """The folder of the model that solves a problem by default."""
    if problem not in shipped_names():
        raise InputError(f"no model for {problem} comes with jaxseq: train one, and give --model")
    return FOLDER / problem
