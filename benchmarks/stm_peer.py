"""topica's structural topic model, on one thread by default, as plain arrays that can be cached."""

from __future__ import annotations

import time

import numpy as np
from adapters import align_topic_columns, build_token_lists
from scipy import optimize, sparse, special


def fit_stm(
    counts: sparse.csr_matrix,
    design: np.ndarray,
    groups: np.ndarray | None,
    topic_count: int,
    **options: int,
) -> dict[str, np.ndarray]:
    """Fit with topica's defaults, and estimate the effect of the design's first column.

    ``groups`` is None, or each document's index of the content covariate. ``options`` are
    arguments of topica's ``fit``. ``seconds`` is CPU time, and ``wall_seconds`` elapsed time.
    """
    import topica

    documents = build_token_lists(counts)
    start, wall_start = time.process_time(), time.perf_counter()
    model = topica.STM(topic_count)
    content = None if groups is None else list(map(str, groups))
    model.fit(documents, design, content=content, **{"num_threads": 1} | options)
    seconds, wall_seconds = time.process_time() - start, time.perf_counter() - wall_start
    by_group = [model.topic_word]
    if groups is not None:
        by_group = np.moveaxis(model.topic_word_by_group, 1, 0)[np.argsort(np.int_(model.groups))]
    effects = topica.estimate_effect(model, design, nsims=25)
    return {
        "seconds": np.array(seconds),
        "wall_seconds": np.array(wall_seconds),
        "topics": np.array(
            [align_topic_columns(t, model.vocabulary, counts.shape[1]) for t in by_group]
        ),
        "shares": np.mean(model.doc_topic, axis=0),
        "coefficients": np.asarray(model.prevalence_effects),
        "covariance": np.asarray(model.topic_covariance),
        "effects": np.array([effect.coef[1] for effect in effects]),
        "errors": np.array([effect.se[1] for effect in effects]),
    }


def compute_stm_perplexity(
    fit: dict[str, np.ndarray],
    observed: sparse.csr_matrix,
    scored: sparse.csr_matrix,
    design: np.ndarray,
    groups: np.ndarray | None,
) -> float:
    """Score each document at its posterior mode, as stm's ``fitNewDocuments`` finds it.

    topica's own ``transform`` ignores the content covariate, which would count against it.
    """
    precision = np.linalg.inv(fit["covariance"])
    means = np.c_[np.ones(len(design)), design] @ fit["coefficients"]

    def compute_loss(logits, mean, topics, counts):
        mixture = special.softmax(np.append(logits, 0))
        probabilities, pull = mixture @ topics, precision @ (logits - mean)
        gradient = mixture * (counts.sum() - topics @ (counts / probabilities))
        return pull @ (logits - mean) / 2 - counts @ np.log(probabilities), gradient[:-1] + pull

    total = 0.0
    for row, mean in enumerate(means):
        topics, seen, held = (
            fit["topics"][0 if groups is None else groups[row]],
            observed[row],
            scored[row],
        )
        arguments = mean, topics[:, seen.indices], seen.data
        mode = optimize.minimize(compute_loss, mean, arguments, "L-BFGS-B", jac=True).x
        total += held.data @ np.log(special.softmax(np.append(mode, 0)) @ topics[:, held.indices])
    return float(np.exp(-total / scored.sum()))
