"""The trained models that come with the package, by name. Each problem has one of its own name."""

from pathlib import Path

FOLDER = Path(__file__).parent


def shipped_names() -> list[str]:
    """In alphabetical order."""
    return sorted(path.parent.name for path in FOLDER.glob("*/model.json"))
