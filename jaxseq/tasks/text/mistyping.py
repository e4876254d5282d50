"""Made-up typing errors: slips of the fingers, and spelling by ear."""

import random
import re
import string
from collections.abc import Iterator

from jaxseq.tasks.text.words import Word

_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_VOWELS = "aeiouy"
# Each group lists ways to write one sound of English.
_SOUNDS = (
    "c k ck,c s ss sc,s z,f ph gh,g j dg,x cks cs xc,qu kw,sh ch ti ci si,ch tch,w wh,r wr rh,"
    "n kn gn,m mb mn,m n,t ed d,ee ea ie ei e,ai ay a ei,oa ow o ou,oo u ew ou,au aw or,i y igh ie,"
    "er ur ir or ar our re,le el al il,us ous"
)
_NAME_SHARE = 0.25  # People take more care over a word with a capital.
_JOIN_SHARE = 0.01  # Of all errors, those that drop the space after a word.


def mistyped(words: list[Word], rate: float, rng: random.Random) -> Iterator[tuple[Word, str]]:
    """Each word as it might be typed, and in lower case what was meant.

    `rate` is the chance, for each of its letters, that a word is wrong. Neighbours stay right.
    """
    for word in words:
        meant, capital = word.text.lower(), word.text[0].isupper()
        if not word.editable or rng.random() >= rate * len(meant) * (_NAME_SHARE if capital else 1):
            yield word, meant
        elif word.after.islower() and rng.random() < _JOIN_SHARE * 10 / len(meant):
            yield word._replace(text=word.text + word.after, after=""), f"{meant} {word.after}"
        else:
            typed = _one_error(meant, rng)
            while rng.random() < 0.035 * min(len(meant), 12):
                typed = _one_error(typed, rng)
            yield word._replace(text=typed.capitalize() if capital else typed), meant


def _one_error(word: str, rng: random.Random) -> str:
    """One of the kinds of error that this word leaves room for."""
    if len(word) < 2:
        return word
    at = rng.randrange(rng.random() < 0.7, len(word))  # The first letter is wrong less often.
    head, letter, tail = word[:at], word[at], word[at + 1 :]
    key = rng.choice(_near(letter) if rng.random() < 0.5 else string.ascii_lowercase)
    vowel = rng.choice(_VOWELS[: rng.choice((3, 5, 6))])
    sounds = rng.choice(_SOUNDS.split(",")).split()

    def somewhere(pattern: str, replacement: str) -> str:
        if not (found := list(re.finditer(pattern, word))):
            return word
        place = rng.choice(found)
        return word[: place.start()] + place.expand(replacement) + word[place.end() :]

    errors = {
        "drop": (4, lambda: head + tail),
        "insert": (1.5, lambda: rng.choice((head + key + letter, head + letter + key)) + tail),
        "replace": (2.5, lambda: head + key + tail),
        "swap": (2.5, lambda: head + tail[:1] + letter + tail[1:]),
        "double": (2, lambda: somewhere(r"(?<=.)([a-z])", r"\1\1")),
        "undouble": (8, lambda: somewhere(r"(.)\1", r"\1")),
        "other vowel": (4, lambda: somewhere(f"[{_VOWELS}]", vowel)),
        "extra vowel": (1.5, lambda: head + letter + vowel + tail),
        "no apostrophe": (30, lambda: word.replace("'", "")),
        "by ear": (10, lambda: somewhere("|".join(sounds[::-1]), rng.choice(sounds))),
    }
    weights, makers = zip(*errors.values(), strict=True)
    typed = rng.choices(makers, weights)[0]()
    return _one_error(word, rng) if typed == word else typed


def _near(letter: str) -> str:
    """The keys around a letter's."""
    for number, row in enumerate(_ROWS):
        if (column := row.find(letter)) >= 0:
            around = _ROWS[max(number - 1, 0) : number + 2]
            return "".join(keys[max(column - 1, 0) : column + 2] for keys in around)
    return string.ascii_lowercase
