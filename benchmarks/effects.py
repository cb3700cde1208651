"""Bias, coverage and width of the intervals of `regress` and `prevalence`, on planted effects.

    python benchmarks/effects.py sawetm lda

Each simulation fits the model to the documents that it then analyses. With `--background`, all
topics share a fifth of their words, so the data no longer determine the topics' scale. With
`--embeddings`, the fit is guided by a noisy linear function of each document's true mixture.
"""

from __future__ import annotations

import argparse
from itertools import product

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment

import sawtopic
from sawtopic import analysis

TOPIC_COUNTS, DOCUMENT_LENGTHS = (4, 15, 50), (8, 30, 300)
DOCUMENTS_PER_TOPIC, WORDS_PER_TOPIC = 100, 25
EMBEDDING_LENGTH, EMBEDDING_NOISE = 32, 0.3


def simulate_corpus(topic_count: int, length: int, background: float, seed: int):
    """Return a corpus of two groups, its topics, each group's expected shares, and embeddings."""
    rng = np.random.default_rng([seed, topic_count, length])
    word_count = max(400, WORDS_PER_TOPIC * topic_count)
    topics = rng.dirichlet(np.full(word_count, 0.03), topic_count)
    topics = (1 - background) * topics + background * rng.dirichlet(np.full(word_count, 0.3))
    # In group 1, a quarter of the topics gain 80% of a mean share, and a quarter lose as much.
    signs = np.zeros(topic_count)
    signs[: topic_count // 4], signs[-(topic_count // 4) :] = 1, -1
    means = (1 + np.outer([-0.4, 0.4], signs)) / topic_count
    groups = np.arange(max(1000, DOCUMENTS_PER_TOPIC * topic_count)) % 2
    mixtures = np.array([rng.dirichlet(2 * means[group]) for group in groups])
    counts = sparse.csr_matrix(rng.multinomial(length, mixtures @ topics))
    embeddings = mixtures @ rng.normal(size=(topic_count, EMBEDDING_LENGTH))
    embeddings += EMBEDDING_NOISE * rng.normal(size=embeddings.shape)
    return sawtopic.Corpus(counts, metadata={"group": groups}), topics, means, embeddings


def measure_setting(
    name: str,
    topic_count: int,
    length: int,
    background: float,
    trial_count: int,
    has_embeddings: bool = False,
):
    trials = []
    for seed in range(trial_count):
        corpus, topics, means, embeddings = simulate_corpus(topic_count, length, background, seed)
        sizes = (topic_count, max(topic_count // 4, 2))
        model = sawtopic.SawETM(sizes) if name == "sawetm" else sawtopic.LDA(topic_count)
        model.fit(corpus, embeddings=embeddings if has_embeddings else None)
        order = linear_sum_assignment(-np.sqrt(topics) @ np.sqrt(model.components_).T)[1]
        effects = analysis.regress(model, corpus, "group").filter(term="group")[order]
        shares = analysis.prevalence(model, corpus, "group").filter(group=1)[order]
        estimates = effects.select("estimate", "std_error", "low", "high").to_numpy().T
        bounds = shares.select("low", "high").to_numpy().T
        trials.append(np.vstack([means[1] - means[0], *estimates, means[1], *bounds]))
    effect, estimate, error, low, high, share, share_low, share_high = np.hstack(trials)
    has_effect, is_covered = effect != 0, (low <= effect) & (effect <= high)
    return (
        f"{np.mean(estimate[has_effect] / effect[has_effect]) - 1:+.0%}",
        f"{is_covered[has_effect].mean():.0%}",
        f"{1 - is_covered[~has_effect].mean():.0%}",
        f"{np.sqrt(np.mean(error**2) / np.mean((estimate - effect) ** 2)):.2f}",
        f"{np.mean((share_low <= share) & (share <= share_high)):.0%}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="+", choices=["sawetm", "lda"])
    parser.add_argument("--background", action="store_const", const=0.2, default=0)
    parser.add_argument("--embeddings", action="store_true")
    parser.add_argument("--topics", type=int, default=800, help="total simulated topics per row")
    options = parser.parse_args()
    columns = "Bias | Coverage | False positives | Error / RMSE | Prevalence coverage"
    print(f"| Model | Topics | Tokens | {columns} |\n|---|" + "--:|" * 7)
    for name, topic_count, length in product(options.models, TOPIC_COUNTS, DOCUMENT_LENGTHS):
        trial_count = max(options.topics // topic_count, 1)
        cells = measure_setting(
            name, topic_count, length, options.background, trial_count, options.embeddings
        )
        print("|", " | ".join(map(str, (name, topic_count, length, *cells))), "|", flush=True)


if __name__ == "__main__":
    main()
