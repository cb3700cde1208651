"""Adapters that fit sawtopic's models and the peer libraries through one interface.

A model specification is ``name``, ``name:sizes`` or ``name:sizes:settings``, such as
``sawetm:256,64,16:solver=vae,n_epochs=5``. Each peer uses its fastest configuration on all cores.
"""

from __future__ import annotations

import importlib
import importlib.util
import sys
import time
import types
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from joblib import cpu_count
from scipy import sparse

CORE_COUNT = cpu_count()
FOLD_IN_STEPS = 30
# Dirichlet prior of the online LDAs' fold-in and of gensim's fit (better than its default).
PEER_PRIOR = 0.1
TIMED_EPOCHS, MAX_DENSE_CELLS = 5, 400_000_000
# Per TopMost model: subpackage, epoch count, learning rate and maximum gradient norm.
TOPMOST_SETTINGS = {
    "SawETM": ("hierarchical/SawETM", 100, 0.01, 20),  # the paper's settings
    "ETM": ("basic", 200, 0.002, None),  # its trainer's defaults
    "ProdLDA": ("basic", 200, 0.002, None),
}


@dataclass
class FitResult:
    seconds: float
    topic_words: list[np.ndarray]  # finest level first; empty if timing_only is set
    infer: Callable[[sparse.csr_matrix], np.ndarray]
    links: list[np.ndarray] = field(default_factory=list)
    pass_seconds: float | None = None  # duration of one epoch or sweep
    # For non-mixture models: perplexity(observed counts, held-out counts).
    perplexity: Callable[[sparse.csr_matrix, sparse.csr_matrix], float] | None = None
    model: Any = None


def parse_model_spec(model_spec: str) -> tuple[str, tuple[int, ...], dict[str, Any]]:
    name, size_list, settings, *_ = *model_spec.split(":"), "", ""
    pairs = (setting.split("=") for setting in settings.split(",") if setting)
    options = {key: int(value) if value.isdecimal() else value for key, value in pairs}
    return name, tuple(int(size) for size in size_list.split(",") if size), options


def fit_model(model_spec: str, counts: sparse.csr_matrix, seed: int) -> FitResult:
    name, sizes, options = parse_model_spec(model_spec)
    return get_fit_function(name)(counts, sizes, seed, **options)


def get_fit_function(name: str) -> Callable[..., FitResult]:
    return PEERS.get(name, partial(fit_sawtopic, name))


def fit_sawtopic(
    name: str, counts: sparse.csr_matrix, sizes: tuple[int, ...], seed: int, **options: Any
) -> FitResult:
    from sawtopic import metrics
    from sawtopic.models import MODELS

    model = MODELS[name](*([sizes] if sizes else []), random_state=seed, **options)
    corner = counts[:50, :500]
    model.fit(corner + sparse.eye(*corner.shape))  # loads the compiled kernels
    start, timestamps = time.perf_counter(), []
    model.fit(counts, progress=lambda _: timestamps.append(time.perf_counter()))
    hierarchy, seconds = model.hierarchy_, time.perf_counter() - start
    result = FitResult(
        seconds, hierarchy.topic_words, model.transform, hierarchy.links, model=model
    )
    if hasattr(model, "learning_rate_") or getattr(model, "solver", None) == "gibbs":
        result.pass_seconds = np.diff(timestamps[-1 - TIMED_EPOCHS :]).mean()
    if name == "avitm":
        result.perplexity = partial(metrics.heldout_perplexity, model)
    return result


def create_topmost_model(name: str, word_count: int, sizes: tuple[int, ...], seed: int) -> Any:
    """Return the network and its optimizer."""
    import torch

    subpackage, _, learning_rate, _ = TOPMOST_SETTINGS[name]
    # Bypass topmost/__init__.py, which imports a dozen dependencies that these models do not use.
    package = sys.modules["topmost_models"] = types.ModuleType("topmost_models")
    package_directory = Path(importlib.util.find_spec("topmost").origin).parent
    package.__path__ = [str(package_directory / "models" / subpackage)]
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    settings = {
        "SawETM": {"num_topics_list": sizes[::-1]},
        "ETM": {"num_topics": sizes[0], "train_WE": True},  # else the embeddings stay random
        "ProdLDA": {"num_topics": sizes[0]},
    }
    model_class = getattr(importlib.import_module(f"topmost_models.{name}"), name)
    model = model_class(word_count, **settings[name])
    return model, torch.optim.Adam(model.parameters(), lr=learning_rate)


def fit_topmost(
    name: str,
    counts: sparse.csr_matrix,
    sizes: tuple[int, ...],
    seed: int,
    timing_only: bool = False,
    passes: int | None = None,
    previous: FitResult | None = None,
) -> FitResult:
    """With ``timing_only``, extrapolate the time from ``TIMED_EPOCHS`` and return no topics.

    ``previous`` is continued for ``passes`` more epochs, and its time is added.
    """
    import torch

    _, n_epochs, _, max_gradient_norm = TOPMOST_SETTINGS[name]
    n_epochs = passes or n_epochs
    model, optimizer = (
        previous.model if previous else create_topmost_model(name, counts.shape[1], sizes, seed)
    )
    model.train()

    def to_dense_tensor(rows: sparse.csr_matrix) -> torch.Tensor:
        return torch.from_numpy(rows.astype(np.float32).toarray())

    @torch.no_grad()
    def infer(rows: sparse.csr_matrix) -> np.ndarray:
        mixtures = model.get_theta(to_dense_tensor(rows))
        return (mixtures[-1] if name == "SawETM" else mixtures).numpy()

    @torch.no_grad()
    def compute_product_perplexity(seen: sparse.csr_matrix, unseen: sparse.csr_matrix) -> float:
        log_words = model.decode(model.get_theta(to_dense_tensor(seen))).log().numpy()
        return float(np.exp(-unseen.multiply(log_words).sum() / unseen.sum()))

    # Densify the whole matrix if it is under MAX_DENSE_CELLS, else each minibatch.
    documents = to_dense_tensor(counts) if np.prod(counts.shape) < MAX_DENSE_CELLS else None
    start, executed_epochs = time.perf_counter(), TIMED_EPOCHS if timing_only else n_epochs
    for _ in range(executed_epochs):
        for rows in torch.randperm(counts.shape[0]).tensor_split(-(-counts.shape[0] // 200)):
            optimizer.zero_grad()
            batch = to_dense_tensor(counts[rows.numpy()]) if documents is None else documents[rows]
            model(batch)["loss"].backward()
            if max_gradient_norm:
                torch.nn.utils.clip_grad_norm_(model.parameters(), max_gradient_norm)
            optimizer.step()
    epoch_seconds = (time.perf_counter() - start) / executed_epochs
    model.eval()
    seconds = epoch_seconds * n_epochs + (previous.seconds if previous else 0)
    result = FitResult(seconds, [], infer, pass_seconds=epoch_seconds, model=(model, optimizer))
    if timing_only:
        return result
    if name == "SawETM":
        result.topic_words = [level.detach().numpy() for level in reversed(model.get_beta())]
        result.links = [level.detach().numpy() for level in reversed(model.get_phi_list())]
    elif name == "ProdLDA":
        result.topic_words = [model.get_beta().detach().softmax(dim=1).numpy()]
        result.perplexity = compute_product_perplexity
    else:
        result.topic_words = [model.get_beta().detach().numpy()]
    return result


def fit_tomotopy_lda(
    counts: sparse.csr_matrix, sizes: tuple[int, ...], seed: int, passes: int = 200
) -> FitResult:
    """``passes`` defaults to our Gibbs sampler's; ``pass_seconds`` is from the second half."""
    import tomotopy

    model = tomotopy.LDAModel(k=sizes[0], seed=seed)
    for document in build_token_lists(counts):
        model.add_doc(document)
    timestamps = [time.perf_counter()]
    for _ in range(2):
        model.train(passes // 2, workers=CORE_COUNT)
        timestamps.append(time.perf_counter())
    topics = [model.get_topic_word_dist(topic) for topic in range(model.k)]
    topic_word = align_topic_columns(topics, list(model.used_vocabs), counts.shape[1])
    infer = build_fold_in(topic_word, np.asarray(model.alpha))
    sweep_seconds = 2 * (timestamps[2] - timestamps[1]) / passes
    return FitResult(
        timestamps[2] - timestamps[0], [topic_word], infer, pass_seconds=sweep_seconds, model=model
    )


def fit_topica_lda(
    counts: sparse.csr_matrix, sizes: tuple[int, ...], seed: int, passes: int = 1000
) -> FitResult:
    import topica

    documents, start = build_token_lists(counts), time.perf_counter()
    model = topica.LDA(sizes[0], seed=seed, num_threads=CORE_COUNT)
    model.fit(documents, iters=passes, keep_theta_draws=False)
    seconds = time.perf_counter() - start
    topic_word = align_topic_columns(model.topic_word, model.vocabulary, counts.shape[1])
    return FitResult(
        seconds, [topic_word], build_fold_in(topic_word, np.asarray(model.alpha)), model=model
    )


def fit_topica_ctm(
    counts: sparse.csr_matrix, sizes: tuple[int, ...], seed: int, passes: int = 30
) -> FitResult:
    import topica

    documents, start = build_token_lists(counts), time.perf_counter()
    model = topica.CTM(sizes[0], seed=seed)
    model.fit(
        documents, iters=passes, convergence_tol=0, keep_eta_cov=False, num_threads=CORE_COUNT
    )
    seconds = time.perf_counter() - start
    topic_word = align_topic_columns(model.topic_word, model.vocabulary, counts.shape[1])
    return FitResult(
        seconds, [topic_word], lambda rows: np.asarray(model.transform(build_token_lists(rows)))
    )


def fit_tomotopy_hdp(
    counts: sparse.csr_matrix, sizes: tuple[int, ...], seed: int, passes: int = 100
) -> FitResult:
    """Initialise with ``sizes[0]`` topics: the default ``initial_k=2`` yields about four."""
    import tomotopy

    model = tomotopy.HDPModel(initial_k=sizes[0], seed=seed)
    for document in build_token_lists(counts):
        model.add_doc(document)
    start = time.perf_counter()
    model.train(passes, workers=CORE_COUNT)
    seconds = time.perf_counter() - start
    live_topics = [topic for topic in range(model.k) if model.is_live_topic(topic)]
    topics = [model.get_topic_word_dist(topic) for topic in live_topics]
    topic_word = align_topic_columns(topics, list(model.used_vocabs), counts.shape[1])
    token_counts = np.asarray(model.get_count_by_topics(), float)[live_topics]
    return FitResult(
        seconds,
        [topic_word],
        build_fold_in(topic_word, token_counts / token_counts.sum() * len(live_topics) / 10),
    )


def fit_topica_hdp(
    counts: sparse.csr_matrix, sizes: tuple[int, ...], seed: int, passes: int = 150
) -> FitResult:
    import topica

    documents, start = build_token_lists(counts), time.perf_counter()
    model = topica.HDP(seed=seed)
    model.fit(documents, iters=passes, progress_interval=passes, keep_theta_draws=False)
    seconds = time.perf_counter() - start
    topic_word = align_topic_columns(model.topic_word, model.vocabulary, counts.shape[1])
    alpha = model.alpha * np.mean(model.doc_topic, axis=0)
    return FitResult(seconds, [topic_word], build_fold_in(topic_word, alpha))


def fit_topica_gsdmm(
    counts: sparse.csr_matrix, sizes: tuple[int, ...], seed: int, passes: int = 30
) -> FitResult:
    import topica

    documents, start = build_token_lists(counts), time.perf_counter()
    model = topica.GSDMM(sizes[0], seed=seed)
    model.fit(documents, iters=passes, progress_interval=passes)
    seconds = time.perf_counter() - start
    topic_word = align_topic_columns(model.topic_word, model.vocabulary, counts.shape[1])
    return FitResult(
        seconds, [topic_word], lambda rows: np.asarray(model.transform(build_token_lists(rows)))
    )


def fit_gensim_lda(
    counts: sparse.csr_matrix, sizes: tuple[int, ...], seed: int, passes: int = 10
) -> FitResult:
    """Fit the online ``LdaModel``: on two cores ``LdaMulticore`` has only one worker."""
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaModel

    documents = list(Sparse2Corpus(counts.T))
    words = dict(enumerate(map(str, range(counts.shape[1]))))
    start = time.perf_counter()
    options = {"alpha": PEER_PRIOR, "eta": PEER_PRIOR, "eval_every": None, "random_state": seed}
    model = LdaModel(documents, sizes[0], words, passes=passes, **options)
    seconds, topic_word = time.perf_counter() - start, model.get_topics()
    return FitResult(
        seconds,
        [topic_word],
        build_fold_in(topic_word, np.full(sizes[0], PEER_PRIOR)),
        model=model,
    )


def fit_sklearn_lda(
    counts: sparse.csr_matrix, sizes: tuple[int, ...], seed: int, passes: int = 10
) -> FitResult:
    from sklearn.decomposition import LatentDirichletAllocation

    options = {"learning_method": "online", "batch_size": 1024, "max_iter": passes}
    start = time.perf_counter()
    model = LatentDirichletAllocation(sizes[0], random_state=seed, **options).fit(counts)
    seconds = time.perf_counter() - start
    topic_word = model.components_ / model.components_.sum(axis=1, keepdims=True)
    return FitResult(
        seconds,
        [topic_word],
        build_fold_in(topic_word, np.full(sizes[0], PEER_PRIOR)),
        model=model,
    )


def fit_diln_without_kernel(
    counts: sparse.csr_matrix, sizes: tuple[int, ...], seed: int
) -> FitResult:
    """Fit the HDP (DILN with a zero kernel) with the concentration of a fitted DILN."""
    import sawtopic

    beta = sawtopic.DILN(*sizes, random_state=seed).fit(counts).shapes_.sum()
    return fit_sawtopic("hdp", counts, sizes, seed, concentration=beta)


def build_token_lists(counts: sparse.csr_matrix) -> list[list[str]]:
    words = np.array([f"w{column}" for column in range(counts.shape[1])], dtype=object)
    return [np.repeat(words[row.indices], row.data).tolist() for row in counts]


def align_topic_columns(topic_word: np.ndarray, vocabulary: list[str], n_words: int) -> np.ndarray:
    """Map topics to ``n_words`` columns; words not in ``vocabulary`` get the topic's minimum."""
    topic_word = np.asarray(topic_word)
    aligned = np.tile(np.maximum(topic_word.min(axis=1, keepdims=True), 1e-9), n_words)
    aligned[:, [int(word[1:]) for word in vocabulary]] = topic_word
    return aligned / aligned.sum(axis=1, keepdims=True)


def build_fold_in(
    topic_word: np.ndarray, alpha: np.ndarray
) -> Callable[[sparse.csr_matrix], np.ndarray]:
    """Return EM inference with fixed topics, which has lower perplexity than the peers' own."""
    word_topic = topic_word.T.copy()

    def infer_mixture(row: sparse.csr_matrix) -> np.ndarray:
        words, weights = word_topic[row.indices], np.ones(len(alpha))
        for _ in range(FOLD_IN_STEPS):
            weights = alpha + weights * ((row.data / (words @ weights)) @ words)
        return weights

    return lambda counts: np.array([infer_mixture(row) for row in counts])


PEERS = {
    "topmost": partial(fit_topmost, "SawETM"),
    "topmost-timed": partial(fit_topmost, "SawETM", timing_only=True),
    "topmost-etm": partial(fit_topmost, "ETM"),
    "topmost-prodlda": partial(fit_topmost, "ProdLDA"),
    "tomotopy-lda": fit_tomotopy_lda,
    "topica-lda": fit_topica_lda,
    "topica-ctm": fit_topica_ctm,
    "topica-hdp": fit_topica_hdp,
    "topica-gsdmm": fit_topica_gsdmm,
    "tomotopy-hdp": fit_tomotopy_hdp,
    "gensim-lda": fit_gensim_lda,
    "sklearn-lda": fit_sklearn_lda,
    "diln-no-kernel": fit_diln_without_kernel,
}
