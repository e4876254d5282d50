"""A reward for translations that fit, as subtitles must: no more characters than their source.

jaxseq train finetune --config.reward=examples/subtitles.py --config.data=...
"""

from sacrebleu.metrics import CHRF

PENALTY = 0.025  # For each character too many. A right one earns about 0.007.
_CHRF = CHRF()


def reward(prompt: str, output: str, reference: str) -> float:
    """chrF, from 0 to 1, less the penalty."""
    quality = _CHRF.sentence_score(output, [reference]).score / 100
    return quality - PENALTY * max(0, len(output) - len(prompt))
