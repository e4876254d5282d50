"""The text that a model is measured on."""

from collections.abc import Sequence

from jaxseq._support.errors import InputError
from jaxseq.files.corpora import Pairs, read_pairs, read_splits
from jaxseq.files.inputs import Input


def test_pairs(
    data: str, languages: Sequence[str], source: Input | None, split: str
) -> tuple[str, Pairs]:
    """A name and the pairs: those of the user's file, or else of a split of the corpus `data`."""
    if source is not None:
        for option in set(source.chosen_options()) - {"encoding"}:
            raise InputError(f"--{option} cannot go with a text model")
        name, pairs = str(source), read_pairs(source.path, languages, source.encoding)
    elif split in ("test", "validation"):
        name = f"{data or 'toy corpus'}, {split} split"
        pairs = getattr(read_splits(data, languages), split)
    else:
        raise InputError(f"split must be test or validation, not {split!r}")
    if not pairs:
        raise InputError(f"{name}: there is no text")
    return name, pairs
