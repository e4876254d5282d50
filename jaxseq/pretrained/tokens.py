"""A pretrained model's tokenizer, with its prefix and its chat template."""

import functools
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxseq._support.errors import InputError, import_extra
from jaxseq.models.published import published_folder, settings_in
from jaxseq.models.saving import Model
from jaxseq.networks import T5, LanguageModel
from jaxseq.problems import Completion, Prompt
from jaxseq.problems.text.problem import padded

_LOOSE = re.compile(r" (?=[.?!,]|n't|'(m|s|ve|re))")  # Spaces that some tokenizers ask to lose.


class Tokenizer:
    """Between text and the tokens of a model from `load_model`. It never cuts or pads a text."""

    def __init__(self, model: Model) -> None:
        policy, _, problem = model
        if not (isinstance(policy, LanguageModel) and isinstance(problem, Completion)):
            raise InputError("this model is not a pretrained Transformer")
        library = import_extra("tokenizers", "pretrained", policy.origin)
        folder = published_folder(policy.origin, policy.revision)
        try:
            self._own = library.Tokenizer.from_file(str(folder / "tokenizer.json"))
        except Exception as error:  # It raises no narrower class.
            raise InputError(f"{policy.origin}: tokenizer.json cannot be read: {error}") from None
        self._own.no_truncation()
        self._own.no_padding()
        if self._own.get_vocab_size() > policy.size:
            raise InputError(f"{policy.origin}: its tokenizer has more tokens than its network")
        self._problem, self._has_encoder = problem, isinstance(policy, T5)
        settings = settings_in(folder, "tokenizer")
        self._tidies = self._has_encoder and settings.get("clean_up_tokenization_spaces")
        self._chat = _chat_template(policy.origin, folder, settings) if problem.chat else None

    def prompt(self, text: str) -> list[int]:
        """The tokens that the model reads for this text."""
        text = self._problem.prefix + (text.rstrip() if self._has_encoder else text)  # As T5's own.
        shown = self._chat(text) if self._chat else text
        return self._own.encode(shown, add_special_tokens=not self._chat).ids

    def output(self, text: str) -> list[int]:
        """The tokens that the model would write for this text, without an end token."""
        return self._own.encode(text, add_special_tokens=False).ids

    def text(self, tokens: Iterable[int]) -> str:
        """An output's text, without special tokens, padding, or spaces around it."""
        text = self._own.decode([int(x) for x in tokens if x >= 0]).strip()
        return _LOOSE.sub("", text.replace(" ' ", "'")) if self._tidies else text

    def word(self, token: int) -> str:
        """One token as the vocabulary writes it."""
        return self._own.id_to_token(int(token)) or ""

    def most_prompt_tokens(self) -> int:
        """What the model's context leaves for a prompt. An encoder has half of it."""
        context, output = self._problem.context, self._problem.max_tokens
        if output > (most := context // 2 if self._has_encoder else context - 1):
            raise InputError(f"{output} tokens of output are over this model's limit of {most}")
        return context // 2 if self._has_encoder else context - output

    def stack(self, pairs: Sequence[tuple[str, str]]) -> Prompt:
        """A batch of (prompt, reference), where a reference may be "". Its `row` counts them."""
        tokens = padded([self.prompt(prompt) for prompt, _ in pairs])
        references = padded([self.output(reference) for _, reference in pairs])
        return Prompt(tokens, references, np.arange(len(pairs), dtype=np.int32))  # type: ignore[arg-type]


def padded_length(tokens: Sequence[int]) -> int:
    """One of a few lengths, so that few programs are compiled."""
    return max(32, 1 << (len(tokens) - 1).bit_length())


def _chat_template(name: str, folder: Path, settings: dict[str, Any]) -> Callable[[str], str]:
    """A template is filled in inside Jinja's sandbox, where it can reach nothing but its text."""
    sandbox = import_extra("jinja2.sandbox", "pretrained", "a chat template")
    own = folder / "chat_template.jinja"
    source = own.read_text("utf-8") if own.exists() else settings.get("chat_template")
    if not isinstance(source, str):
        raise InputError(f"{name}: it has no chat template, or several")
    marks = {k: v for k, v in settings.items() if k.endswith("_token") and v}
    marks = {k: v.get("content") if isinstance(v, dict) else v for k, v in marks.items()}
    jinja = sandbox.ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    template = functools.cache(lambda: jinja.from_string(source))

    def filled(text: str) -> str:
        turns = [{"role": "user", "content": text}]
        try:
            return template().render(messages=turns, add_generation_prompt=True, **marks)
        except Exception as error:
            raise InputError(f"{name}: its chat template fails: {error}") from None

    return filled
