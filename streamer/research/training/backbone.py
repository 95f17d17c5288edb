"""DINOv2-small (Oquab et al. 2023), frozen. Only the head on top of it is trained."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from streamer.saliency.network import PATCH_PX

PRETRAINED = "facebook/dinov2-small"
WIDTH = 384
HEADS = 6
TAPPED_BLOCKS = (4, 8, 11)  # from edges and colours to what things are
FEATURES = WIDTH * len(TAPPED_BLOCKS)
FEATURE_LIMIT = 10.0  # features are clipped here, so that training can keep them in 8 bits
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)
EPSILON = 1e-6


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0])
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer


def _norm(weights: dict[str, Tensor], name: str) -> nn.LayerNorm:
    layer = nn.LayerNorm(WIDTH, EPSILON)
    layer.load_state_dict({part: weights[f"{name}.{part}"] for part in ("weight", "bias")})
    return layer


class Block(nn.Module):
    """A transformer block. Its layer scales are folded into the layers before them."""

    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__()

        def scaled(name: str, scale: Tensor) -> nn.Linear:
            return _linear(weights[f"{name}.weight"] * scale[:, None], weights[f"{name}.bias"] * scale)

        def joined(part: str) -> Tensor:
            query, key, value = (weights[f"attention.attention.{name}.{part}"] for name in ("query", "key", "value"))
            return torch.cat([query * (WIDTH // HEADS) ** -0.5, key, value])

        self.before_attention = _norm(weights, "norm1")
        self.project = _linear(joined("weight"), joined("bias"))
        self.merge = scaled("attention.output.dense", weights["layer_scale1.lambda1"])
        self.mlp = nn.Sequential(
            _norm(weights, "norm2"),
            _linear(weights["mlp.fc1.weight"], weights["mlp.fc1.bias"]),
            nn.GELU(),
            scaled("mlp.fc2", weights["layer_scale2.lambda1"]),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        projected = self.project(self.before_attention(tokens))
        query, key, value = projected.reshape(-1, 3 * HEADS, WIDTH // HEADS).transpose(0, 1).chunk(3)
        attended = (query @ key.transpose(1, 2)).softmax(2) @ value
        tokens = tokens + self.merge(attended.transpose(0, 1).reshape(1, -1, WIDTH))
        return tokens + self.mlp(tokens)


class Backbone(nn.Module):
    """Takes one (1, 3, height, width) RGB picture from 0 to 1, whose sides are multiples of PATCH_PX."""

    def __init__(self) -> None:
        super().__init__()
        weights = load_file(hf_hub_download(PRETRAINED, "model.safetensors"))

        def under(prefix: str) -> dict[str, Tensor]:
            return {name.removeprefix(prefix): value for name, value in weights.items() if name.startswith(prefix)}

        self.patches = nn.Conv2d(3, WIDTH, PATCH_PX, PATCH_PX)
        self.patches.load_state_dict(under("embeddings.patch_embeddings.projection."))
        positions = weights["embeddings.position_embeddings"]
        side = round((positions.shape[1] - 1) ** 0.5)
        self.class_token = nn.Parameter(weights["embeddings.cls_token"] + positions[:, :1])
        self.positions = nn.Parameter(positions[:, 1:].transpose(1, 2).reshape(1, WIDTH, side, side).contiguous())
        self.mean = nn.Parameter(torch.tensor(IMAGENET_MEAN).view(1, 3, 1, 1))
        self.deviation = nn.Parameter(torch.tensor(IMAGENET_DEVIATION).view(1, 3, 1, 1))
        self.blocks = nn.ModuleList(Block(under(f"encoder.layer.{k}.")) for k in range(max(TAPPED_BLOCKS) + 1))
        self.norm = _norm(weights, "layernorm")

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        """The (1, rows, columns, FEATURES) features of the patches, and the (1, WIDTH) summary of the picture."""
        grid = self.patches((picture - self.mean) / self.deviation)
        rows, columns = grid.shape[2:]
        grid = grid + functional.interpolate(self.positions, (rows, columns), mode="bilinear")
        tokens = torch.cat([self.class_token, grid.flatten(2).transpose(1, 2)], 1)
        taps = []
        for number, block in enumerate(self.blocks):
            tokens = block(tokens)
            if number in TAPPED_BLOCKS:
                taps.append(functional.layer_norm(tokens[:, 1:], (WIDTH,)))
        features = torch.cat(taps, 2).clamp(-FEATURE_LIMIT, FEATURE_LIMIT)
        return features.reshape(1, rows, columns, FEATURES), self.norm(tokens[:, 0])
