"""Models whose prior depends on each document's label: sawtopic's CTM and topica's STM."""

from __future__ import annotations

import time
from typing import Any

import numpy as np
from adapters import CORE_COUNT, FitResult
from scipy import sparse


def fit_prevalence_ctm(
    counts: sparse.csr_matrix,
    topic_count: int,
    labels: np.ndarray,
    test_labels: np.ndarray,
    **settings: Any,
) -> FitResult:
    import sawtopic

    def build_corpus(rows: sparse.csr_matrix, row_labels: np.ndarray) -> sawtopic.Corpus:
        return sawtopic.Corpus(rows, metadata={"label": [f"l{label}" for label in row_labels]})

    model, corner = sawtopic.CTM(topic_count, prevalence="label", **settings), counts[:100, :500]
    model.fit(
        build_corpus(corner + sparse.eye(*corner.shape), np.arange(corner.shape[0]) % 2)
    )  # warm-up
    corpus, start = build_corpus(counts, labels), time.perf_counter()
    model.fit(corpus)
    seconds = time.perf_counter() - start
    return FitResult(
        seconds, [model.components_], lambda rows: model.transform(build_corpus(rows, test_labels))
    )


def fit_topica_stm(
    counts: sparse.csr_matrix,
    topic_count: int,
    labels: np.ndarray,
    test_labels: np.ndarray,
    passes: int,
) -> FitResult:
    from stm_peer import compute_stm_perplexity, fit_stm

    design, test_design = (
        (part[:, None] == np.unique(labels)[1:]).astype(float) for part in (labels, test_labels)
    )
    fit = fit_stm(counts, design, None, topic_count, iters=passes, num_threads=CORE_COUNT)
    return FitResult(
        float(fit["wall_seconds"]),
        [fit["topics"][0]],
        infer=None,
        perplexity=lambda seen, unseen: compute_stm_perplexity(
            fit, seen, unseen, test_design, None
        ),
    )


COVARIATE_MODELS = {"ctm-prevalence": fit_prevalence_ctm, "topica-stm": fit_topica_stm}
