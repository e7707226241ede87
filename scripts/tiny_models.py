"""Writes the tiny random models of tests/interop/stored, with the logits that transformers gives for them.

Usage: python scripts/tiny_models.py FOLDER
"""

import json
import sys
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

IDS = [5, 271, 0, 130, 130, 77]  # tests/interop/folders.h has the same
SPECIAL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
TOKENS = 272
CHATML = (
    "{% if messages[0].role != 'system' %}{{ '<|im_start|>system\\nYou\\'re tiny.<|im_end|>\\n' }}{% endif %}"
    "{% for m in messages %}{{ '<|im_start|>' + m.role + '\\n' + m.content + '<|im_end|>\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)
COMMON = {
    "vocab_size": TOKENS,
    "hidden_size": 8,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "max_position_embeddings": 64,
    "bos_token_id": 0,
    "eos_token_id": 0,
    "tie_word_embeddings": True,
}
ROTARY = {"intermediate_size": 12, "num_key_value_heads": 1, "rms_norm_eps": 0.01, "rope_theta": 50.0}
GPT2 = {"n_inner": 12, "layer_norm_epsilon": 0.01}
MODELS: dict[str, tuple[str, torch.dtype, dict[str, Any]]] = {
    "gpt2": ("gpt2", torch.float32, GPT2),
    "gpt2-bare": ("gpt2", torch.float16, GPT2 | {"n_inner": None}),  # with no "transformer." in its names
    "llama": (  # in shards
        "llama",
        torch.bfloat16,
        ROTARY | {"hidden_size": 32, "num_attention_heads": 4, "num_key_value_heads": 2},
    ),
    "qwen2": ("qwen2", torch.float16, ROTARY | {"vocab_size": TOKENS + 8, "eos_token_id": [2, 0]}),
    "qwen3": ("qwen3", torch.float32, ROTARY | {"head_dim": 6, "tie_word_embeddings": False}),
}


def learn_tokenizer() -> Tokenizer:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=TOKENS, special_tokens=SPECIAL, initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train([str(Path(__file__).parent.parent / "data" / "fables.txt")], trainer)
    return tokenizer


@torch.no_grad()
def write_model(folder: Path, kind: str, dtype: torch.dtype, sizes: dict[str, Any]) -> None:
    torch.manual_seed(1)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **(COMMON | sizes)))
    for name, weight in model.named_parameters():  # gains and biases too, so that a mix-up shows
        weight.normal_(1 if weight.dim() == 1 and name.endswith("weight") else 0, 0.4)
    model.to(dtype)
    saved = model.transformer if folder.name == "gpt2-bare" else model
    saved.save_pretrained(folder, max_shard_size="20KB" if kind == "llama" else "1GB")
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    model(torch.tensor([IDS])).logits.numpy().tofile(folder / "logits.f32")


def write_tokenizer(folder: Path, tokenizer: Tokenizer, chat: bool) -> None:
    end, template = (SPECIAL[2], CHATML) if chat else (SPECIAL[0], None)
    wrapped = PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token=end, chat_template=template)
    wrapped.save_pretrained(folder)
    path = folder / "tokenizer.json"
    compact = json.dumps(json.loads(path.read_bytes()), ensure_ascii=False, separators=(",", ":"))
    path.write_text(compact + "\n", encoding="utf-8")


def main() -> None:
    tokenizer = learn_tokenizer()
    for name, (kind, dtype, sizes) in MODELS.items():
        write_model(Path(sys.argv[1]) / name, kind, dtype, sizes)
        write_tokenizer(Path(sys.argv[1]) / name, tokenizer, chat=kind == "qwen2")


if __name__ == "__main__":
    main()
