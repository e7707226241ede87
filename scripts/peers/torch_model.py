"""scrawl's language model and optimizers in PyTorch, for the parity check and the benchmarks.

`scrawl_weights` gives the weights the names and shapes that src/model/model.h lists. There is no dropout.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

NORM_EPSILON = 1e-5
GAINS = ("norm", "query_norm", "key_norm", "shift", "bias")
TABLES = ("tokens", "positions", "head")
QKV = ("query", "key", "value")


@dataclass(frozen=True)
class Settings:
    """scrawl's settings of the same names. The defaults are the `classic` preset.

    `ffn` may also be "gelu-erf", which scrawl lacks. It is within 0.0005 of the tanh form that scrawl calls
    "gelu", and PyTorch computes it several times as fast, so the benchmarks use it.
    """

    layers: int = 4
    heads: int = 4
    width: int = 128
    context: int = 64
    batch: int = 12
    ffn_width: int = 512
    pos: str = "learned"
    pos_scale: float = 1.0
    embedding_scale: float = 0.02
    norm: str = "layer"
    ffn: str = "gelu"
    qk_norm: bool = False
    token_shift: bool = False
    tied_head: bool = True
    lr: float = 1e-3
    muon_lr: float = 0.02
    weight_decay: float = 0.1
    clip: float = 1.0


def matrix(rows: int, cols: int) -> nn.Parameter:
    return nn.Parameter(0.02 * torch.randn(rows, cols))


def gain(size: int) -> nn.Parameter:
    return nn.Parameter(torch.ones(size))


def normalise(x: Tensor, weight: Tensor, kind: str) -> Tensor:
    if kind == "layer":
        return functional.layer_norm(x, weight.shape, weight, eps=NORM_EPSILON)
    return functional.rms_norm(x, weight.shape, weight, eps=NORM_EPSILON)


def angles(length: int, size: int) -> Tensor:
    """[length, size / 2]: position p times 10000^(-2i / size)."""
    rates = torch.pow(10000.0, -torch.arange(0, size, 2) / size)
    return torch.arange(length)[:, None] * rates


def rotate(x: Tensor) -> Tensor:
    turn = angles(x.shape[-2], x.shape[-1])
    low, high = x.chunk(2, dim=-1)
    return torch.cat([low * turn.cos() - high * turn.sin(), low * turn.sin() + high * turn.cos()], dim=-1)


class Branch(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.norm = gain(settings.width)
        if settings.token_shift:
            self.shift = gain(settings.width)

    def prepare(self, x: Tensor) -> Tensor:
        x = normalise(x, self.norm, self.settings.norm)
        if self.settings.token_shift:
            x = torch.lerp(x, functional.pad(x, (0, 0, 1, -1)), self.shift)
        return x


class Mixer(Branch):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.qkv = matrix(3 * settings.width, settings.width)  # one product is faster than three
        self.output = matrix(settings.width, settings.width)
        if settings.qk_norm:
            self.query_norm, self.key_norm = (gain(settings.width // settings.heads) for _ in range(2))
        if settings.pos == "relative":
            self.bias = matrix(settings.heads, settings.context)

    def score_bias(self, length: int) -> Tensor | None:
        """[heads, length, length] with the causal mask in it, for the encodings that have one."""
        if self.settings.pos not in ("alibi", "relative"):
            return None
        distance = torch.arange(length)[:, None] - torch.arange(length)
        if self.settings.pos == "relative":
            bias = self.bias[:, distance.clamp(min=0)]
        else:
            slopes = torch.pow(2.0, -8 * torch.arange(1, self.settings.heads + 1) / self.settings.heads)
            bias = -slopes[:, None, None] * distance
        return bias.masked_fill(distance < 0, -math.inf)

    def forward(self, x: Tensor) -> Tensor:
        together = functional.linear(self.prepare(x), self.qkv)
        q, k, v = (
            part.unflatten(-1, (self.settings.heads, -1)).transpose(1, 2) for part in together.chunk(3, -1)
        )
        if self.settings.qk_norm:
            q, k = normalise(q, self.query_norm, "rms"), normalise(k, self.key_norm, "rms")
        if self.settings.pos == "rope":
            q, k = rotate(q), rotate(k)
        bias = self.score_bias(x.shape[1])
        mixed = functional.scaled_dot_product_attention(q, k, v, attn_mask=bias, is_causal=bias is None)
        return functional.linear(mixed.transpose(1, 2).flatten(2), self.output)


class FeedForward(Branch):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if settings.ffn == "swiglu":
            self.gate = matrix(settings.ffn_width, settings.width)
        self.up = matrix(settings.ffn_width, settings.width)
        self.down = matrix(settings.width, settings.ffn_width)

    def forward(self, x: Tensor) -> Tensor:
        x = self.prepare(x)
        hidden = functional.linear(x, self.up)
        if self.settings.ffn == "swiglu":
            hidden = functional.silu(functional.linear(x, self.gate)) * hidden
        elif self.settings.ffn == "gelu":
            hidden = functional.gelu(hidden, approximate="tanh")
        elif self.settings.ffn == "gelu-erf":
            hidden = functional.gelu(hidden)
        else:
            hidden = functional.relu(hidden).square()
        return functional.linear(hidden, self.down)


class Block(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.mixer = Mixer(settings)
        self.ffn = FeedForward(settings)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.mixer(x)
        return x + self.ffn(x)


class Transformer(nn.Module):
    def __init__(self, settings: Settings, vocabulary: int) -> None:
        super().__init__()
        self.settings = settings
        self.tokens = matrix(vocabulary, settings.width)
        if settings.pos == "learned":
            self.positions = matrix(settings.context, settings.width)
        self.blocks = nn.ModuleList(Block(settings) for _ in range(settings.layers))
        self.norm = gain(settings.width)
        if not settings.tied_head:
            self.head = matrix(vocabulary, settings.width)

    def forward(self, ids: Tensor) -> Tensor:
        """ids [batch, length] -> logits [batch, length, vocabulary]."""
        settings = self.settings
        x = functional.embedding(ids, self.tokens)
        if settings.pos == "learned":
            x = x + self.positions[: ids.shape[1]]
        if settings.pos == "sinusoidal":
            turn = angles(ids.shape[1], settings.width)
            table = torch.stack([turn.sin(), turn.cos()], dim=-1).flatten(1)
            x = x + math.sqrt(2) * settings.pos_scale * settings.embedding_scale * table
        for block in self.blocks:
            x = block(x)
        head = self.tokens if settings.tied_head else self.head
        return functional.linear(normalise(x, self.norm, settings.norm), head)

    def loss(self, inputs: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(self(inputs).flatten(0, 1), targets.flatten())


def scrawl_weights(named: Iterable[tuple[str, Tensor | None]]) -> dict[str, Tensor]:
    """Views of a model's parameters, or of their gradients, with each `qkv` cut into scrawl's three."""
    weights: dict[str, Tensor] = {}
    for name, tensor in named:
        assert tensor is not None
        names = [name.replace("qkv", part) for part in QKV] if name.endswith("qkv") else [name]
        weights.update(zip(names, tensor.detach().chunk(len(names)), strict=True))
    return weights


def scrawl_gradients(model: Transformer) -> dict[str, Tensor]:
    return scrawl_weights((name, weight.grad) for name, weight in model.named_parameters())


def role(name: str) -> str:
    last = name.rsplit(".", 1)[-1]
    return "gain" if last in GAINS else "table" if last in TABLES else "matrix"


def orthogonalise(direction: Tensor) -> Tensor:
    """Five Newton-Schulz steps. torch.optim.Muon takes them in bf16, too coarse to compare at 1e-4."""
    x = direction / (direction.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = 3.4445 * x + (-4.7750 * gram + 2.0315 * gram @ gram) @ x
    return x


class Optimizer:
    """Clipping, then fused AdamW on every weight, or Muon on the blocks' matrices and AdamW on the rest."""

    def __init__(self, model: Transformer, *, muon: bool) -> None:
        self.model = model
        by_role = {
            kind: [weight for name, weight in model.named_parameters() if role(name) == kind]
            for kind in ("gain", "table", "matrix")
        }
        self.weights = scrawl_weights(model.named_parameters())
        self.momenta = {
            name: torch.zeros_like(weight)
            for name, weight in self.weights.items()
            if muon and role(name) == "matrix"
        }
        decayed = by_role["table"] + ([] if muon else by_role["matrix"])
        groups = [
            {"params": decayed, "weight_decay": model.settings.weight_decay},
            {"params": by_role["gain"], "weight_decay": 0.0},
        ]
        self.adamw = torch.optim.AdamW(groups, betas=(0.9, 0.99), eps=1e-8, fused=True)

    def update(self, rate_share: float) -> float:
        """Uses up the gradients, and returns their norm before clipping."""
        settings = self.model.settings
        norm = nn.utils.clip_grad_norm_(self.model.parameters(), settings.clip, foreach=True)
        for group in self.adamw.param_groups:
            group["lr"] = rate_share * settings.lr
        self.adamw.step()
        if self.momenta:
            self.muon_step(rate_share * settings.muon_lr)
        self.model.zero_grad()
        return float(norm)

    def muon_step(self, rate: float) -> None:
        gradients = scrawl_gradients(self.model)
        for name, momentum in self.momenta.items():
            weight, gradient = self.weights[name], gradients[name]
            momentum.mul_(0.95).add_(gradient)
            scale = math.sqrt(max(1, weight.shape[0] / weight.shape[1]))
            change = scale * orthogonalise(gradient + 0.95 * momentum)
            weight.mul_(1 - rate * self.model.settings.weight_decay).sub_(change, alpha=rate)
