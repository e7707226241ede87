"""Writes weights, batches and what PyTorch makes of them, for tests/step/test_parity.c to repeat.

PyTorch works in double precision here, so any difference is scrawl's.
"""

import argparse
import copy
import itertools
import json
from dataclasses import asdict, replace
from pathlib import Path

import torch
from torch import Tensor
from torch_model import Optimizer, Settings, Transformer, role, scrawl_gradients, scrawl_weights

STEPS = 10
VOCABULARY = 11
CLASSIC = Settings(lr=0.003, embedding_scale=0.5, pos_scale=1.5)
BLOCKS = {
    "classic": CLASSIC,
    "llama": replace(CLASSIC, norm="rms", ffn="swiglu"),
    "quick": replace(CLASSIC, norm="rms", ffn="relu2", qk_norm=True, token_shift=True, tied_head=False),
}
# What pretrained models add. Each has its own encoding.
LLAMA = replace(BLOCKS["llama"], pos="rope")
FURTHER = {
    "gpt2-documents": replace(CLASSIC, biases="all", isolate=True, token_shift=True),
    "qwen": replace(
        LLAMA, kv_heads=1, head_size=6, rope_base=50, norm_epsilon=0.1, biases="qkv", qk_norm=True
    ),
    "llama-lora": replace(LLAMA, kv_heads=1, lora=2, lora_alpha=3),
}
ENCODINGS = ("learned", "sinusoidal", "rope", "alibi", "relative", "none")
SMALL_CASES = (
    ("classic", "learned"),
    ("classic", "sinusoidal"),
    ("llama", "rope"),
    ("llama", "alibi"),
    ("quick", "rope"),
    ("quick", "relative"),
)


def cases(*, small: bool, quick: bool) -> dict[str, Settings]:
    pairs = SMALL_CASES if small else itertools.product(BLOCKS, ENCODINGS)
    chosen = {f"{block}-{pos}": replace(BLOCKS[block], pos=pos) for block, pos in pairs} | FURTHER
    sized = {
        name: replace(settings, layers=2, heads=2, width=8, ffn_width=12, context=6, batch=2)
        if small
        else replace(settings, layers=2, heads=3, width=48, ffn_width=100, context=72, batch=3)
        for name, settings in chosen.items()
    }
    return sized if small or quick else {"classic-full-size": CLASSIC} | sized


def model_of_order_one(settings: Settings) -> Transformer:
    """At the usual 0.02 a wrong gradient hides in the noise. Multiples of 1/256 are exact as floats."""
    model = Transformer(settings, VOCABULARY)
    for name, weight in scrawl_weights(model.named_parameters()).items():
        mean, deviation = (0.8, 0.3) if role(name) == "gain" else (0.0, weight.shape[-1] ** -0.5)
        weight.copy_((256 * (mean + deviation * torch.randn_like(weight))).round() / 256)
    return model


def numbers(tensor: Tensor) -> list[float]:
    return [float(f"{value:.8g}") for value in tensor.flatten().tolist()]


def train(model: Transformer, batches: Tensor, shares: list[float], *, muon: bool) -> dict[str, list[float]]:
    optimizer = Optimizer(model, muon=muon)
    losses, norms = [], []
    for batch, share in zip(batches, shares, strict=True):
        loss = model.loss(batch[:, :-1], batch[:, 1:])
        torch.autograd.backward(loss)
        losses.append(loss.item())
        norms.append(optimizer.update(share))
    return {"losses": losses, "gradient_norms": norms}


def vectors(settings: Settings) -> dict[str, object]:
    torch.manual_seed(0)
    model = model_of_order_one(settings)
    # Each character is the last plus 0, 1 or 2, so there is something to learn.
    batches = torch.randint(3, (STEPS, settings.batch, settings.context + 1)).cumsum(-1) % VOCABULARY
    if settings.isolate:
        batches[:, 0, 3] = VOCABULARY - 1  # so that every step has a boundary
    shares = [1 - step / 16 for step in range(STEPS)]
    runs = {
        name: train(copy.deepcopy(model), batches, shares, muon=name == "muon") for name in ("adamw", "muon")
    }
    inputs, targets = batches[..., :-1], batches[..., 1:]
    torch.autograd.backward(model.loss(inputs[0], targets[0]))
    spelled = {
        name.replace("_", "-"): ("on" if value else "off") if isinstance(value, bool) else value
        for name, value in asdict(settings).items()
        if value is not None
    }
    return {
        "source": f"scripts/peers/parity.py with PyTorch {torch.__version__}",
        "settings": " ".join(f"{name}={value}" for name, value in spelled.items()),
        "vocabulary": VOCABULARY,
        "inputs": inputs.flatten().tolist(),
        "targets": targets.flatten().tolist(),
        "rate_shares": shares,
        "weights": {
            name: numbers(weight) for name, weight in scrawl_weights(model.named_parameters()).items()
        },
        "logits": numbers(model(inputs[0])),
        "gradients": {name: numbers(gradient) for name, gradient in scrawl_gradients(model).items()},
        **runs,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--small", action="store_true", help="the few tiny cases that are committed")
    parser.add_argument("--quick", action="store_true", help="leave out the case of full size")
    arguments = parser.parse_args()
    torch.set_default_dtype(torch.float64)
    torch.set_num_threads(1)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name, settings in cases(small=arguments.small, quick=arguments.quick).items():
        text = json.dumps(vectors(settings), separators=(",", ":"))
        (arguments.folder / f"{name}.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
