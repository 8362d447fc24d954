"""The audit's VAE in plain PyTorch, as a baseline for its speed.

It has malrefine's layers, batch size, schedule, validation rows and rule for the weight.
"""

import math
from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

BETA, FREE_BITS, NOISE = 0.5, 0.01, 0.03
RATE, WARM_SHARE = 1e-3, 15 / 40
PIECE = 2048  # Rows that are encoded at once.

type Floats = NDArray[np.float32]


def layers(inputs: int, first: int, second: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, first),
        nn.ReLU(inplace=True),
        nn.Linear(first, second),
        nn.ReLU(inplace=True),
        nn.Linear(second, outputs),
    )


class Vae(nn.Module):
    def __init__(self, width: int, latents: int, bfloat16: bool) -> None:
        super().__init__()
        self.encoder = layers(width, 512, 256, 2 * latents)
        self.decoder = layers(latents, 256, 512, width)
        self.autocasts = bfloat16

    def terms(self, clean: Tensor) -> tuple[Tensor, Tensor]:
        """The squared error and the KL with free bits, as means over rows."""
        noisy = torch.empty_like(clean).normal_(std=NOISE).add_(clean)
        with torch.autocast("cpu", torch.bfloat16, enabled=self.autocasts):
            mean, log_variance = self.encoder(noisy).float().chunk(2, dim=1)
            log_variance = log_variance.clamp(-16, 2)
            rebuilt = self.decoder(mean + (log_variance / 2).exp() * torch.randn_like(mean))
        error = functional.mse_loss(rebuilt.float(), clean, reduction="sum")
        kl = (mean.square() + log_variance.exp() - 1 - log_variance) / 2
        return error / len(clean), kl.clamp_min(FREE_BITS).sum() / len(clean)

    @torch.inference_mode()
    def encode(self, scaled: Floats) -> Floats:
        """The latent means, always in single precision."""
        pieces = torch.split(torch.from_numpy(scaled), PIECE)
        means: Floats = torch.cat([self.encoder(x).chunk(2, dim=1)[0] for x in pieces]).numpy()
        return means


def train_vae(
    scaled: Floats, latents: int, epochs: int, seed: int, bfloat16: bool = False
) -> Callable[[Floats], Floats]:
    """Returns the encoder."""
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    data = torch.from_numpy(scaled)
    count, width = scaled.shape
    held = min(max(count // 10, 2), 4096)
    order = torch.randperm(count)
    validation, training = data[order[:held]], order[held:]
    batch = min(2 ** (max(len(training) // 16, 2).bit_length() - 1), 512)
    steps, warm_epochs = len(training) // batch, WARM_SHARE * epochs

    vae = Vae(width, latents, bfloat16)
    adam = torch.optim.Adam(vae.parameters(), RATE, fused=True)
    weight = 0.5
    for epoch in range(epochs):
        beta = BETA * min(1, epoch / warm_epochs)
        shuffled = training[torch.randperm(len(training))]
        for step, rows in enumerate(torch.split(shuffled, batch)[:steps], start=epoch * steps):
            left = 1 - step / (epochs * steps)
            adam.param_groups[0]["lr"] = RATE * min(1, left / (1 - WARM_SHARE))
            error, penalty = vae.terms(data.index_select(0, rows))
            adam.zero_grad()
            torch.autograd.backward(weight * error + beta * penalty)
            adam.step()
        with torch.no_grad():
            squares = sum(float(vae.terms(x)[0]) * len(x) for x in torch.split(validation, batch))
        if epoch < math.ceil(warm_epochs):
            weight = min(max(validation.numel() / (2 * squares), 0.5), 50)
    torch.set_flush_denormal(False)
    return vae.encode
