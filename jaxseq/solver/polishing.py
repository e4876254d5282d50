"""The option `polish`: a classical local search after the model's, which is reported apart."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, runtime_checkable

from jaxseq.tasks.codec import Answer


@runtime_checkable
class Polishing(Protocol):
    """What a task defines to take the option."""

    def polish(self, instance: Any, answer: Answer, stopped: Callable[[], bool]) -> Answer:
        """The answer after the local search, or as far as that got when it was `stopped`."""

    def unlearned(self, instances: Sequence[Any]) -> list[Answer]:
        """A plain rule's answers, whose polished form stands beside the model's."""


def polished_rivals(
    task: Polishing, instances: Sequence[Any], answers: Sequence[Answer]
) -> dict[str, Callable[[], list[Answer]]]:
    """For `evaluate`: the model's answers polished, and the rule's."""

    def polished(found: Sequence[Answer]) -> list[Answer]:
        return [task.polish(*pair, lambda: False) for pair in zip(instances, found, strict=True)]

    return {
        "polished": lambda: polished(answers),
        "nearest_polished": lambda: polished(task.unlearned(instances)),
    }
