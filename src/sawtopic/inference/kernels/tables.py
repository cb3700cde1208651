"""Expected table counts of the Chinese restaurant process, from which Dirichlets are learned."""

from __future__ import annotations

from typing import Any

import numpy as np

from sawtopic.inference.kernels.compilation import (
    HALF,
    ONE,
    ZERO,
    compile_formula,
    compile_host_kernel,
    f32,
)
from sawtopic.inference.kernels.elementary import (
    approximate_exp,
    approximate_log,
    select_value,
    take_maximum,
    take_minimum,
)


@compile_formula
def estimate_occupancy(rate: Any) -> Any:
    """Return the probability that a Poisson count is not zero."""
    return select_value(rate > f32(0.02), ONE - approximate_exp(-rate), rate * (ONE - HALF * rate))


@compile_formula
def estimate_tables(count: Any, prior: Any, occupancy: Any) -> Any:
    """Return the expected tables for a count with this mean and probability of not being zero.

    With ``p = occupancy``, this is ``prior p (psi(prior + count / p) - psi(prior))``.
    """
    count_if_present = count / take_maximum(occupancy, f32(1e-20))
    extra_count = take_maximum(count_if_present - ONE, ZERO)  # beyond the first customer
    low, high = prior + f32(1.5), prior + f32(1.5) + extra_count
    # psi(x + 1) is ln(x + 1/2) + 1 / (24 (x + 1/2)^2); one step of recurrence keeps x above 1.
    difference = approximate_log(high / low) + (ONE / (high * high) - ONE / (low * low)) / f32(24)
    difference += extra_count / ((low - HALF) * (high - HALF))
    return occupancy * (ONE + prior * difference)


@compile_formula
def estimate_poisson_tables(count: Any, prior: Any) -> Any:
    return estimate_tables(count, prior, estimate_occupancy(count))


@compile_formula
def estimate_binomial_tables(count: Any, prior: Any, rate: Any) -> Any:
    """The count is zero with probability ``exp(-rate * count)``."""
    return estimate_tables(count, prior, take_minimum(estimate_occupancy(rate * count), count))


@compile_host_kernel
def add_poisson_tables(counts: np.ndarray, pseudocounts: np.ndarray, tables: np.ndarray) -> None:
    """Add each column's expected tables, over all rows, to ``tables``."""
    for row in range(len(counts)):
        for k in range(len(tables)):
            tables[k] += estimate_poisson_tables(counts[row, k], pseudocounts[row, k])


@compile_host_kernel
def add_binomial_tables(
    counts: np.ndarray, pseudocounts: np.ndarray, rates: np.ndarray, tables: np.ndarray
) -> None:
    """Do the same for binomial counts, with one rate per row."""
    for row in range(len(counts)):
        rate = rates[row]
        for k in range(len(tables)):
            tables[k] += estimate_binomial_tables(counts[row, k], pseudocounts[row, k], rate)
