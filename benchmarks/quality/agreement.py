"""Our Transformers beside the library that their weights were published for."""

import dataclasses
import json
import subprocess
import tempfile
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from benchmarks.peers.harness import ROOT, python_of
from benchmarks.records import Record
from jaxseq import Model, load_model, pretrained
from jaxseq.decoding import given, replay, rollout
from jaxseq.networks import Llama, with_lora
from jaxseq.problems import Prompt

MODELS = "google-t5/t5-small", "google/flan-t5-small", "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPTS = (
    "translate English to German: Two young men, both in red, are waiting at a café.",
    "What is the capital of France?",
    "summarize: " + "The river rose in the night, and by morning the lower town was cut off. " * 10,
)
STEPS = 24


def _theirs(name: str, folder: str) -> dict[str, np.ndarray]:
    job = json.dumps([name, PROMPTS, STEPS, f"{folder}/found.npz"])
    command = [str(python_of("trl")), "-m", "benchmarks.peers.transformers_worker", job]
    subprocess.run(command, check=True, cwd=ROOT)
    return dict(np.load(f"{folder}/found.npz"))


def _difference(model: Model, theirs: dict[str, np.ndarray], padded: bool) -> float:
    @jax.jit
    def logits(params: Any, tokens: jax.Array, actions: jax.Array) -> jax.Array:
        parts = model.policy, params, model.problem, Prompt(tokens, tokens[:1], tokens[0])
        if padded:
            return rollout(*parts, given(actions), record=lambda step: step.scores).recorded
        return replay(*parts, actions, record=lambda step: step.scores).recorded

    gaps = []
    for row, tokens in enumerate(map(pretrained.Tokenizer(model).prompt, PROMPTS)):
        tokens += [-1] * (256 - len(tokens)) * padded
        ours = logits(model.params, np.array(tokens), theirs[f"tokens{row}"])
        gaps.append(np.abs(ours[: len(wanted := theirs[f"logits{row}"])] - wanted).max())
    return float(max(gaps))


def transformers_agreement(models: Sequence[str] = MODELS) -> Record:
    """The largest difference from transformers' logits, along its greedy outputs for three prompts.

    `merged` is for a random adapter, which transformers reads from an exported folder.
    """
    found = {}
    for name in models:
        policy, params, problem = load_model(f"hf:{name}")
        problem = dataclasses.replace(problem, max_tokens=STEPS, chat=isinstance(policy, Llama))  # type: ignore[type-var]
        model, key = Model(policy, params, problem), jax.random.key(0)
        adapted, whole = with_lora(policy, params, key)  # type: ignore[arg-type]
        whole = {**whole, "lora": jax.tree.map(lambda x: x + 0.002, whole["lora"])}
        with tempfile.TemporaryDirectory() as folder:
            pretrained.save_published(f"{folder}/merged", adapted, whole)
            theirs, merged = _theirs(name, folder), _theirs(f"{folder}/merged", folder)
        texts = pretrained.Completer(model)(PROMPTS)
        found[name] = {
            "at_once": _difference(model, theirs, padded=False),
            "padded": _difference(model, theirs, padded=True),
            "merged": _difference(Model(adapted, whole, problem), merged, padded=False),
            "same_texts": sum(x == str(theirs[f"text{row}"]) for row, x in enumerate(texts)),
            "texts": len(texts),
        }
    return {"models": found}
