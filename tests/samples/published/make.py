"""Writes these tiny random models and their logits, with transformers and torch."""

import json
from pathlib import Path

import numpy as np
import tokenizers
import torch
import transformers

HERE = Path(__file__).parent
WORDS = ["<pad>", "</s>", "<unk>", "<user>", "<bot>", *" .:ABabcdef\n"]
CHAT = "{% for m in messages %}<user>{{ m.content + eos_token }}{% endfor %}<bot>"
SHARED = {"vocab_size": 20, "eos_token_id": 1, "pad_token_id": 0}
T5 = {"d_model": 8, "d_kv": 4, "d_ff": 12, "num_heads": 3, "num_layers": 2, **SHARED}
T5 |= {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 10}
T5 |= {"decoder_start_token_id": 0}
LLAMA = {"hidden_size": 16, "intermediate_size": 12, "num_hidden_layers": 2, **SHARED}
LLAMA |= {"num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 256}
ROPE = {"rope_type": "llama3", "rope_theta": 100.0, "factor": 8.0, "low_freq_factor": 1.0}
ROPE |= {"high_freq_factor": 4.0, "original_max_position_embeddings": 32}
FLAN = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False, "num_decoder_layers": 1}
CONFIGS = {
    "t5": transformers.T5Config(**T5),
    "flan": transformers.T5Config(**T5, **FLAN),
    "llama": transformers.LlamaConfig(**LLAMA, head_dim=8, rope_parameters=ROPE),
    "qwen2": transformers.Qwen2Config(**LLAMA, tie_word_embeddings=True),
}


def save_tokenizer(folder, ends_its_prompts):
    own = tokenizers.Tokenizer(
        tokenizers.models.BPE({x: i for i, x in enumerate(WORDS)}, [], unk_token="<unk>")
    )
    own.add_special_tokens(WORDS[:5])
    own.decoder = tokenizers.decoders.Fuse()
    own.enable_truncation(4)  # As some published files do.
    if ends_its_prompts:
        own.post_processor = tokenizers.processors.TemplateProcessing(
            "$A </s>", None, [("</s>", 1)]
        )
    own.save(str(folder / "tokenizer.json"), pretty=False)
    settings = {"eos_token": "</s>"} | ({} if ends_its_prompts else {"chat_template": CHAT})
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))


torch.manual_seed(0)
torch.set_grad_enabled(False)
prompt, output = torch.randint(2, 17, (1, 13)), torch.randint(2, 17, (1, 12))
expected = {"prompt": prompt[0], "output": output[0]}
for name, config in CONFIGS.items():
    two = config.is_encoder_decoder
    kind = transformers.AutoModelForSeq2SeqLM if two else transformers.AutoModelForCausalLM
    model = kind.from_config(config)
    if name == "flan":
        model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
    for key, weight in model.named_parameters():
        weight.normal_(float("norm" in key), 0.4)
    options = {"max_shard_size": "3KB"} if name == "qwen2" else {}
    model.to(torch.bfloat16 if name == "qwen2" else torch.float32).save_pretrained(
        HERE / name, **options
    )
    save_tokenizer(HERE / name, two)
    model = kind.from_pretrained(HERE / name, dtype=torch.float32)
    if two:
        expected[name] = model(prompt, labels=output).logits[0]
    else:
        expected[name] = model(torch.cat([prompt, output], 1)).logits[0, 12:-1]
np.savez(HERE / "expected.npz", **expected)
