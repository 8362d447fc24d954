"""PINNFlow and the escape times in plain PyTorch and NumPy, as a baseline for the audit.

The networks, batches and steps are malrefine's. The gradient of u comes from autograd, as is usual
for a physics-informed network.
"""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

UNITS, EPOCHS, RATE, EULER_STEPS = 64, 25, 5e-3, 4
RESIDUAL_WEIGHT, ENERGY_WEIGHT, LATENT_LIMIT, GRADIENT_LIMIT = 0.5, 1e-4, 32.0, 1.0
ITERATIONS, REACH = 64, 1.5
PIECE = 2048  # Rows that are computed at once, so that they stay in the cache.

Floats = NDArray[np.float32]


def network(latents: int, outputs: int) -> nn.Sequential:
    last = nn.Linear(UNITS, outputs)
    nn.init.zeros_(last.weight)
    nn.init.zeros_(last.bias)
    return nn.Sequential(
        nn.Linear(latents + 1, UNITS), nn.Tanh(), nn.Linear(UNITS, UNITS), nn.Tanh(), last
    )


class Flow(nn.Module):
    """Both networks read the latents and then the time."""

    def __init__(self, latents: int) -> None:
        super().__init__()
        self.velocity = network(latents, latents)
        self.potential = network(latents, 1)

    def field(self, z: Tensor, t: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """v, u, the gradient of u by (z, t), and the residual."""
        point = torch.cat([z, t], 1)
        v = self.velocity(point)
        with torch.enable_grad():
            point = point.detach().requires_grad_()
            u = self.potential(point)[:, 0]
            (slope,) = torch.autograd.grad(u.sum(), point, create_graph=v.requires_grad)
        return v, u, slope, slope[:, -1] + (v * slope[:, :-1]).sum(1)

    def losses(self, start: Tensor, end: Tensor, t: Tensor, labels: Tensor) -> Tensor:
        """The total, transition, BCE, residual and energy."""
        v, u, _, residual = self.field(torch.lerp(start, end, t), t)
        transition = functional.mse_loss(v, end - start)
        bce = functional.binary_cross_entropy_with_logits(u, labels)
        squared, energy = residual.square().mean(), v.square().sum(1).mean()
        total = transition + bce + RESIDUAL_WEIGHT * squared + ENERGY_WEIGHT * energy
        return torch.stack([total, transition, bce, squared, energy])


def bounded(z: Floats) -> Tensor:
    return torch.from_numpy(z).clamp(-LATENT_LIMIT, LATENT_LIMIT)


def batch_size(rows: int) -> int:
    return min(max(rows // 32, 4), 256)


def train_flow(
    start: Floats, ends: Sequence[Floats], positive: NDArray[np.bool_], seed: int
) -> tuple[Flow, Floats]:
    """The flow, and the five losses of each epoch."""
    torch.manual_seed(seed)
    rows, latents = start.shape
    origins, targets = bounded(start), bounded(np.stack(ends))
    labels = torch.from_numpy(positive).float()
    flow = Flow(latents)
    with torch.no_grad():
        odds = (labels.sum() + 1) / (rows - labels.sum() + 1)
        flow.potential.get_parameter("4.bias").fill_(odds.log())
    optimiser = torch.optim.Adam(flow.parameters(), RATE, fused=True)
    batches = -(-rows // batch_size(rows))
    curves = torch.zeros(EPOCHS, 5)
    for epoch in range(EPOCHS):
        for index, batch in enumerate(torch.randperm(rows).tensor_split(batches)):
            progress = (epoch * batches + index) / (EPOCHS * batches)
            optimiser.param_groups[0]["lr"] = RATE * (1 - progress)
            end = targets[torch.randint(len(ends), batch.shape), batch]
            losses = flow.losses(origins[batch], end, torch.rand(len(batch), 1), labels[batch])
            optimiser.zero_grad()
            torch.autograd.backward(losses[0])
            nn.utils.clip_grad_norm_(flow.parameters(), GRADIENT_LIMIT, foreach=True)
            optimiser.step()
            curves[epoch] += losses.detach() * len(batch) / rows
    return flow, curves.numpy()


@torch.no_grad()
def flow_features(flow: Flow, z: Floats) -> Floats:
    """Risk, residual, velocity, gradient, displacement and du/dt."""
    pieces = []
    for piece in torch.split(bounded(z), PIECE):
        t = piece.new_zeros(len(piece), 1)
        v, u, slope, residual = flow.field(piece, t)
        moved = v / EULER_STEPS
        for step in range(1, EULER_STEPS):
            point = torch.cat([piece + moved, t + step / EULER_STEPS], 1)
            moved.add_(flow.velocity(point), alpha=1 / EULER_STEPS)
        norms = [part.norm(dim=1) for part in (v, slope[:, :-1], moved)]
        pieces.append(torch.stack([u.sigmoid(), residual.abs(), *norms, slope[:, -1]], 1))
    return torch.cat(pieces).numpy()


def fit_escape(z: Floats) -> tuple[Floats, Floats]:
    """The medians and the interquartile ranges."""
    low, median, high = np.quantile(z, [0.25, 0.5, 0.75], axis=0).astype(np.float32)
    return median, np.where(high > low, high - low, np.float32(1))


def escape_features(z: Floats, medians: Floats, spreads: Floats) -> Floats:
    """The times, then their mean, deviation, minimum, maximum and share that does not escape."""
    pieces: list[Floats] = []
    for first in range(0, len(z), PIECE // 4):
        scaled = (z[first : first + PIECE // 4] - medians) / spreads
        c = (REACH * np.tanh(scaled)).view(np.complex64)
        w, steps = c.copy(), np.ones(c.shape, np.uint8)
        with np.errstate(over="ignore", invalid="ignore"):
            for _ in range(ITERATIONS):
                steps += np.abs(w) <= 2
                w *= w
                w += c
        times = np.minimum(steps, ITERATIONS) / np.float32(ITERATIONS)
        staying = (steps > ITERATIONS).mean(1, dtype=np.float32)
        pieces.append(
            np.column_stack(
                [times, times.mean(1), times.std(1), times.min(1), times.max(1), staying]
            )
        )
    return np.concatenate(pieces)
