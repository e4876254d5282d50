"""Given a model and a JSON list of prompts, saves transformers' greedy outputs and their logits."""

import json
import sys
from typing import Any

import numpy as np
import torch
import transformers

if __name__ == "__main__":
    name, prompts, steps, path = json.loads(sys.argv[1])
    two = transformers.AutoConfig.from_pretrained(name).is_encoder_decoder
    kind = transformers.AutoModelForSeq2SeqLM if two else transformers.AutoModelForCausalLM
    model = kind.from_pretrained(name, dtype=torch.float32)
    tokenizer, found = transformers.AutoTokenizer.from_pretrained(name), dict[str, Any]()
    for row, text in enumerate(prompts):
        turns = [{"role": "user", "content": text}]
        if two:
            read = tokenizer(text, return_tensors="pt")
        else:
            read = tokenizer.apply_chat_template(
                turns, add_generation_prompt=True, return_tensors="pt"
            )
        greedy = {"max_new_tokens": steps, "do_sample": False, "num_beams": 1}
        output = model.generate(**read, **greedy, output_logits=True, return_dict_in_generate=True)
        tokens = output.sequences[0, -len(output.logits) :]
        found |= {f"tokens{row}": tokens, f"logits{row}": torch.cat(output.logits)}
        found[f"text{row}"] = tokenizer.decode(tokens, skip_special_tokens=True).strip()
    np.savez(path, **found)
