"""scrawl's language model and optimizers in PyTorch, for the parity check and the benchmarks.

`scrawl_weights` gives the weights the names and shapes that src/model/model.h lists. There is no dropout.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

GAINS = ("norm", "query_norm", "key_norm", "shift", "bias")
TABLES = ("tokens", "positions", "head", "lora_a", "lora_b")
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
    kv_heads: int | None = None
    head_size: int | None = None
    rope_base: float = 10000.0
    norm_epsilon: float = 1e-5
    biases: str = "none"
    isolate: bool = False  # the last token of the vocabulary is then the boundary
    lora: int = 0
    lora_alpha: float | None = None


def matrix(rows: int, cols: int) -> nn.Parameter:
    return nn.Parameter(0.02 * torch.randn(rows, cols))


def gain(size: int) -> nn.Parameter:
    return nn.Parameter(torch.ones(size))


def angles(length: int, size: int, base: float = 10000.0) -> Tensor:
    """[length, size / 2]: position p times base^(-2i / size)."""
    rates = torch.pow(base, -torch.arange(0, size, 2) / size)
    return torch.arange(length)[:, None] * rates


def rotate(x: Tensor, base: float) -> Tensor:
    turn = angles(x.shape[-2], x.shape[-1], base)
    low, high = x.chunk(2, dim=-1)
    return torch.cat([low * turn.cos() - high * turn.sin(), low * turn.sin() + high * turn.cos()], dim=-1)


class Normed(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings

    def add_norm(self) -> None:
        self.norm = gain(self.settings.width)
        if self.settings.biases == "all":
            self.norm_bias = gain(self.settings.width)

    def normalise(self, x: Tensor) -> Tensor:
        if self.settings.norm == "layer":
            x = functional.layer_norm(x, self.norm.shape, self.norm, eps=self.settings.norm_epsilon)
        else:
            x = functional.rms_norm(x, self.norm.shape, self.norm, eps=self.settings.norm_epsilon)
        return x + self.norm_bias if self.settings.biases == "all" else x


class Branch(Normed):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.add_norm()
        if settings.token_shift:
            self.shift = gain(settings.width)

    def add_linear(self, name: str, rows: int, cols: int) -> None:
        self.register_parameter(name, matrix(rows, cols))
        biased = self.settings.biases == "all" or (self.settings.biases == "qkv" and name in QKV)
        self.register_parameter(f"{name}_bias", gain(rows) if biased else None)
        if self.settings.lora:
            self.register_parameter(f"{name}_lora_a", matrix(self.settings.lora, cols))
            self.register_parameter(f"{name}_lora_b", matrix(rows, self.settings.lora))

    def linear(self, name: str, x: Tensor) -> Tensor:
        y = functional.linear(x, getattr(self, name), getattr(self, f"{name}_bias"))
        if not self.settings.lora:
            return y
        scale = (self.settings.lora_alpha or 2 * self.settings.lora) / self.settings.lora
        low = functional.linear(x, getattr(self, f"{name}_lora_a"))
        return y + scale * functional.linear(low, getattr(self, f"{name}_lora_b"))

    def prepare(self, x: Tensor) -> Tensor:
        x = self.normalise(x)
        if self.settings.token_shift:
            x = torch.lerp(x, functional.pad(x, (0, 0, 1, -1)), self.shift)
        return x


class Mixer(Branch):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.size = settings.head_size or settings.width // settings.heads
        inner = settings.heads * self.size
        self.together = not (settings.kv_heads or settings.lora or settings.biases != "none")
        if self.together:
            self.add_linear("qkv", 3 * inner, settings.width)  # one product is faster than three
        else:
            for name in QKV:
                heads = settings.heads if name == "query" else settings.kv_heads or settings.heads
                self.add_linear(name, heads * self.size, settings.width)
        self.add_linear("output", settings.width, inner)
        if settings.qk_norm:
            self.query_norm, self.key_norm = (gain(self.size) for _ in range(2))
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
        settings = self.settings
        x = self.prepare(x)
        parts = self.linear("qkv", x).chunk(3, -1) if self.together else (self.linear(n, x) for n in QKV)
        q, k, v = (part.unflatten(-1, (-1, self.size)).transpose(1, 2) for part in parts)
        if settings.qk_norm:
            q = functional.rms_norm(q, (self.size,), self.query_norm, eps=settings.norm_epsilon)
            k = functional.rms_norm(k, (self.size,), self.key_norm, eps=settings.norm_epsilon)
        if settings.pos == "rope":
            q, k = rotate(q, settings.rope_base), rotate(k, settings.rope_base)
        bias = self.score_bias(x.shape[1])
        mixed = functional.scaled_dot_product_attention(
            q, k, v, attn_mask=bias, is_causal=bias is None, enable_gqa=bool(settings.kv_heads)
        )
        return self.linear("output", mixed.transpose(1, 2).flatten(2))


class FeedForward(Branch):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if settings.ffn == "swiglu":
            self.add_linear("gate", settings.ffn_width, settings.width)
        self.add_linear("up", settings.ffn_width, settings.width)
        self.add_linear("down", settings.width, settings.ffn_width)

    def forward(self, x: Tensor) -> Tensor:
        x = self.prepare(x)
        hidden = self.linear("up", x)
        if self.settings.ffn == "swiglu":
            hidden = functional.silu(self.linear("gate", x)) * hidden
        elif self.settings.ffn == "gelu":
            hidden = functional.gelu(hidden, approximate="tanh")
        elif self.settings.ffn == "gelu-erf":
            hidden = functional.gelu(hidden)
        else:
            hidden = functional.relu(hidden).square()
        return self.linear("down", hidden)


class Block(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.mixer = Mixer(settings)
        self.ffn = FeedForward(settings)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.mixer(x)
        return x + self.ffn(x)


class Transformer(Normed):
    def __init__(self, settings: Settings, vocabulary: int) -> None:
        super().__init__(settings)
        self.tokens = matrix(vocabulary, settings.width)
        if settings.pos == "learned":
            self.positions = matrix(settings.context, settings.width)
        self.blocks = nn.ModuleList(Block(settings) for _ in range(settings.layers))
        self.add_norm()
        if not settings.tied_head:
            self.head = matrix(vocabulary, settings.width)
        for name, weight in self.named_parameters():
            weight.requires_grad = not settings.lora or "_lora_" in name

    def forward(self, ids: Tensor) -> Tensor:
        """ids [batch, length] -> logits [batch, length, vocabulary]."""
        if not self.settings.isolate:
            return self.read(ids)
        rows = []
        for row in ids:
            starts = [p for p in range(1, len(row)) if row[p] == len(self.tokens) - 1]
            rows.append(torch.cat([self.read(document[None]) for document in row.tensor_split(starts)], 1))
        return torch.cat(rows)

    def read(self, ids: Tensor) -> Tensor:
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
        return functional.linear(self.normalise(x), head)

    def loss(self, inputs: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(self(inputs).flatten(0, 1), targets.flatten())


def dotted(name: str) -> str:
    """PyTorch allows no dot in a parameter's own name."""
    return name.replace("_lora_", ".lora_")


def scrawl_weights(named: Iterable[tuple[str, Tensor | None]]) -> dict[str, Tensor]:
    """Views of a model's parameters, or of their gradients, with each `qkv` cut into scrawl's three."""
    weights: dict[str, Tensor] = {}
    for name, tensor in named:
        assert tensor is not None
        names = [name.replace("qkv", part) for part in QKV] if name.endswith("qkv") else [dotted(name)]
        weights.update(zip(names, tensor.detach().chunk(len(names)), strict=True))
    return weights


def trained(model: Transformer) -> list[tuple[str, Tensor]]:
    return [(name, weight) for name, weight in model.named_parameters() if weight.requires_grad]


def scrawl_gradients(model: Transformer) -> dict[str, Tensor]:
    return scrawl_weights((name, weight.grad) for name, weight in trained(model))


def role(name: str) -> str:
    last = dotted(name).rsplit(".", 1)[-1]
    return "gain" if last in GAINS or last.endswith("_bias") else "table" if last in TABLES else "matrix"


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
            kind: [weight for name, weight in trained(model) if role(name) == kind]
            for kind in ("gain", "table", "matrix")
        }
        self.weights = scrawl_weights(trained(model))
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
