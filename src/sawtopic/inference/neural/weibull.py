"""The Weibull distribution, as a reparameterized approximation of a gamma posterior."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

MIN_SHAPE = 0.1
LOG_RANGE = (-25.0, 40.0)  # keeps products of draws in the normal float32 range


class Weibull(NamedTuple):
    shape: Tensor  # k
    log_scale: Tensor  # ln lambda
    log_mean: Tensor

    @classmethod
    def from_scale(cls, shape: Tensor, scale: Tensor) -> Weibull:
        shape, log_scale = shape.clamp(min=MIN_SHAPE), scale.clamp(min=1e-20).log()
        return cls(shape, log_scale, log_scale + torch.lgamma(1 + 1 / shape))

    @classmethod
    def from_mean(cls, shape: Tensor, mean: Tensor) -> Weibull:
        return cls.from_log_mean(shape.clamp(min=MIN_SHAPE), mean.clamp(min=1e-20).log())

    @classmethod
    def from_log_mean(cls, shape: Tensor, log_mean: Tensor) -> Weibull:
        return cls(shape, log_mean - torch.lgamma(1 + 1 / shape), log_mean)

    def compute_mean(self) -> Tensor:
        return self.log_mean.clamp(*LOG_RANGE).exp()

    def draw_sample(self) -> Tensor:
        exponentials = -torch.log1p(-torch.rand_like(self.log_scale).clamp(min=1e-10))
        return (self.log_scale + exponentials.log() / self.shape).clamp(*LOG_RANGE).exp()

    def draw_average(self, draw_count: int) -> Tensor:
        """Approximate the mean of ``draw_count`` draws by a moment-matched lognormal."""
        exponent = self.shape.reciprocal()
        log_moment_ratio = torch.lgamma(1 + 2 * exponent) - 2 * torch.lgamma(1 + exponent)
        variance_of_log = torch.log1p(log_moment_ratio.expm1().clamp(min=1e-6) / draw_count)
        noise = variance_of_log.sqrt() * torch.randn_like(exponent) - variance_of_log / 2
        return (self.log_mean + noise).clamp(*LOG_RANGE).exp()

    def compute_divergence(self, shape: Tensor, rate: Tensor) -> Tensor:
        """Return the elementwise KL divergence from this distribution to Gamma(shape, rate)."""
        mean_log = self.log_scale - np.euler_gamma / self.shape
        return (
            torch.lgamma(shape)
            - shape * (mean_log + rate.log())
            + rate * self.log_mean.exp()
            + self.shape.log()
            - (np.euler_gamma + 1)
        )
