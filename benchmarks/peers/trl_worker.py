"""TRL's worker: its GRPO trainer with peft's LoRA, with no checkpointing, which is slower."""

import contextlib
import os
import queue
import sys
import tempfile
import threading
from typing import Any

import datasets
import peft
import torch
import transformers
import trl

from benchmarks.peers import rules


def language(bfloat16: bool) -> rules.Job:
    """The trainer runs in a thread of its own, which waits after each step for the next turn."""
    turns, done = queue.Queue[None](), queue.Queue[None]()

    class Pause(transformers.TrainerCallback):
        def on_step_end(self, *_: Any, **__: Any) -> None:
            done.put(None)
            turns.get()

    def reward(completions: list[str], **_: Any) -> list[float]:
        return list(map(rules.spaces, completions))

    torch.set_num_threads(len(os.sched_getaffinity(0)))
    settings = trl.GRPOConfig(
        tempfile.mkdtemp(),
        per_device_train_batch_size=len(rules.PROMPTS) * rules.SAMPLES,
        num_generations=rules.SAMPLES,
        max_completion_length=rules.OUTPUT_TOKENS,
        beta=rules.KL_WEIGHT,
        loss_type="grpo",
        learning_rate=rules.ADAPTER_RATE,
        max_steps=10_000,
        use_cpu=True,
        bf16=bfloat16,
        gradient_checkpointing=False,
        disable_tqdm=True,
        logging_strategy="no",
        save_strategy="no",
        report_to="none",
    )
    with contextlib.redirect_stdout(sys.stderr):
        trainer = trl.GRPOTrainer(
            transformers.AutoModelForCausalLM.from_pretrained(rules.MODEL, dtype=torch.float32),
            reward,
            settings,
            datasets.Dataset.from_dict({"prompt": list(rules.PROMPTS)}),
            callbacks=[Pause()],
            peft_config=peft.LoraConfig(
                r=rules.RANK, lora_alpha=2 * rules.RANK, target_modules="all-linear"
            ),
        )
    trainer.remove_callback(transformers.PrinterCallback)
    threading.Thread(target=trainer.train, daemon=True).start()
    done.get(timeout=600)

    def step() -> int:
        turns.put(None)
        done.get(timeout=600)
        return 1

    lengths = [len(trainer.processing_class(text).input_ids) for text in rules.PROMPTS]
    return rules.Job({"train": step}, {"prompt_tokens": lengths}, len(lengths) * rules.SAMPLES)


if __name__ == "__main__":
    rules.serve([language], ["trl", "transformers", "peft", "torch"])
    sys.stdout.flush()
    os._exit(0)  # The trainer's thread never ends.
