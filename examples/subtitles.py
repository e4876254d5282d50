"""A reward for translations that fit, as subtitles must: no more characters than their source.

jaxseq train finetune --config.reward=examples/subtitles.py --config.data=...
"""

from sacrebleu.metrics import CHRF

_CHRF = CHRF()


def reward(prompt: str, output: str, reference: str) -> float:
    """chrF, from 0 to 1. An output that is too long loses 0.1, and the share by which it is."""
    quality = _CHRF.sentence_score(output, [reference]).score / 100
    excess = len(output) / len(prompt) - 1
    return quality - (0.1 + excess if excess > 0 else 0.0)
