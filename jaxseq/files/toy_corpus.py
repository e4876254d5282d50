"""A made-up German-English corpus from a tiny grammar, so that a first run needs no download."""

import numpy as np

_SENTENCES = 8000
_NOUNS = (
    "hund:dog vogel:bird lehrer:teacher koch:cook fisch:fish arzt:doctor könig:king fuchs:fox "
    "maler:painter gärtner:gardener frosch:frog fahrer:driver igel:hedgehog wolf:wolf"
)
_ADJECTIVES = (
    "kleine:small alte:old junge:young müde:tired kluge:clever schnelle:quick ruhige:calm "
    "hungrige:hungry freundliche:friendly starke:strong"
)
_VERBS = (
    "gesehen:saw gefunden:found gehört:heard besucht:visited gemalt:painted gerufen:called "
    "geweckt:woke vergessen:forgot getragen:carried gefüttert:fed"
)
_TIMES = "gestern:yesterday heute:today wieder:again zweimal:twice früh:early kürzlich:recently"


def toy_pairs() -> list[tuple[str, str]]:
    """Different sentences, the same at every call. The two languages order their words apart."""
    rng = np.random.default_rng(0)
    pairs: dict[str, str] = {}

    def pick(words: str) -> list[str]:
        choices = words.split()
        return choices[rng.integers(len(choices))].split(":")

    def phrase(article: str, ending: str) -> tuple[str, str]:
        noun, adjective = pick(_NOUNS), pick(_ADJECTIVES)
        if rng.random() < 0.3:
            return f"{article} {noun[0]}", f"the {noun[1]}"
        return f"{article} {adjective[0]}{ending} {noun[0]}", f"the {adjective[1]} {noun[1]}"

    while len(pairs) < _SENTENCES:
        who, whom, verb, when = phrase("der", ""), phrase("den", "n"), pick(_VERBS), pick(_TIMES)
        english = f"{who[1]} {verb[1]} {whom[1]}"
        if rng.random() < 0.5:
            pairs[f"{when[0]} hat {who[0]} {whom[0]} {verb[0]} ."] = f"{when[1]} {english} ."
        else:
            pairs[f"{who[0]} hat {when[0]} {whom[0]} {verb[0]} ."] = f"{english} {when[1]} ."
    return list(pairs.items())
