"""The jobs that ``wide.py`` runs in subprocesses. Each prints its result as JSON."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import adapters
import numpy as np
import wide_features
from compare import get_peak_megabytes, load_yardstick
from scipy import sparse
from wide_covariates import COVARIATE_MODELS

MAX_TEST_DOCUMENTS, MAX_WORDS, MIN_GAIN = 2000, 5000, 0.02
# The passes of a peer's first trial, and of the first that can show convergence.
PASS_RANGES = {
    "tomotopy-lda": (16, 128),
    "topica-lda": (16, 256),  # it learns its prior only after 200 sweeps
    "tomotopy-hdp": (8, 64),
    "topica-hdp": (16, 256),
    "topica-gsdmm": (4, 32),
    "topica-ctm": (2, 8),
    "topica-stm": (2, 8),
}
DEFAULT_PASS_RANGE = (1, 4)
MIN_NEURAL_STEPS, TOPMOST_BATCH_SIZE = 500, 200  # perplexity has a plateau in the first steps
NEURAL_MODELS = ("detm", "dntm", "whai", "etm", "avitm")


def get_loss(trial: dict[str, Any], metric: str) -> float:
    return trial["perplexity"] if metric == "perplexity" else 1 / max(trial["nmi"], 1e-9)


class Jobs:
    def __init__(self, shared: str, directory: str) -> None:
        self.shared, self.directory = Path(shared), Path(directory)

    def load_counts(self, name: str) -> sparse.csr_matrix:
        return sparse.load_npz(self.directory / f"{name}.npz")

    def split_corpus(self) -> None:
        """Hold out a fifth of the documents, at most ``MAX_TEST_DOCUMENTS``, as the test set."""
        import sawtopic

        corpus = sawtopic.read(self.directory / "texts.csv", max_words=MAX_WORDS)
        corpus = corpus[corpus.lengths > 1]
        counts, labels = corpus.counts, corpus.metadata["label"].rank("dense").to_numpy()
        n_test = min(counts.shape[0] // 5, MAX_TEST_DOCUMENTS)
        order = np.random.default_rng(0).permutation(counts.shape[0])
        train, test = counts[order[n_test:]], counts[order[:n_test]]
        is_known_word = train.getnnz(axis=0) > 0
        seen, unseen = sawtopic.metrics.split_tokens(test[:, is_known_word], 0.5)
        is_nonempty = seen.getnnz(axis=1) > 0
        parts = {
            "train": train[:, is_known_word],
            "seen": seen[is_nonempty],
            "unseen": unseen[is_nonempty],
        }
        for name, part in parts.items():
            sparse.save_npz(self.directory / name, part, compressed=False)
        test_labels = labels[order[:n_test]][is_nonempty]
        np.savez(self.directory / "labels", train=labels[order[n_test:]], test=test_labels)

    def load_labels(self, name: str) -> np.ndarray:
        return np.load(self.directory / "labels.npz")[name]

    def fit(self, model_spec: str, fraction: float = 1, **settings: Any) -> adapters.FitResult:
        name, sizes, options = adapters.parse_model_spec(model_spec)
        train = self.load_counts("train")
        train = train[: int(fraction * train.shape[0])]
        if name not in COVARIATE_MODELS:
            return adapters.get_fit_function(name)(train, sizes, 0, **options | settings)
        labels = self.load_labels("train")[: train.shape[0]], self.load_labels("test")
        return COVARIATE_MODELS[name](train, sizes[0], *labels, **settings)

    def score(self, result: adapters.FitResult, metric: str) -> dict[str, Any]:
        train, seen, unseen = map(self.load_counts, ("train", "seen", "unseen"))
        scores = {"seconds": result.seconds, "peak_mb": get_peak_megabytes()}
        yardstick, topics = load_yardstick(self.shared), result.topic_words[0]
        if metric == "nmi":
            from sklearn.metrics import normalized_mutual_info_score

            clusters = result.infer(seen + unseen).argmax(axis=1)
            scores["nmi"] = 100 * normalized_mutual_info_score(self.load_labels("test"), clusters)
        elif result.perplexity:
            scores["perplexity"] = result.perplexity(seen, unseen)
        else:
            scores["perplexity"] = yardstick.perplexity(unseen, result.infer(seen), topics)
        quality = yardstick.topic_quality((train > 0).astype(float).tocsc(), topics)["quality"]
        return {name: float(value) for name, value in (scores | {"quality": quality}).items()}

    def run_peer_trials(self, model_spec: str, metric: str, budget: str) -> list[dict[str, Any]]:
        """Double the passes until that gains under ``MIN_GAIN`` or would exceed ``budget``."""
        passes, min_passes = PASS_RANGES.get(model_spec.partition(":")[0], DEFAULT_PASS_RANGE)
        trials, result, best_loss = [], None, np.inf
        if is_neural := model_spec.startswith("topmost"):
            min_passes = MIN_NEURAL_STEPS * TOPMOST_BATCH_SIZE / self.load_counts("train").shape[0]
        while True:
            if is_neural and result:
                result = self.fit(model_spec, passes=passes // 2, previous=result)
            else:
                result = self.fit(model_spec, passes=passes)
            trials.append(self.score(result, metric) | {"passes": passes})
            loss = get_loss(trials[-1], metric)
            has_converged = passes >= min_passes and not loss < (1 - MIN_GAIN) * best_loss
            if has_converged or 2 * result.seconds > float(budget):
                finite = (trial for trial in trials if np.isfinite(trial[metric]))
                return [trial | {"is_stopped_early": not has_converged} for trial in finite]
            passes, best_loss = 2 * passes, min(best_loss, loss)

    def run_sawtopic_trials(
        self, model_spec: str, metric: str, target: str, n_topics: str
    ) -> list[dict[str, Any]]:
        """Run the default fit, then ever longer short fits until one has the loss ``target``."""
        name, trials = model_spec.partition(":")[0], [self.score(self.fit(model_spec), metric)]
        is_neural = name in NEURAL_MODELS or "vae" in model_spec
        parameter, passes = ("n_epochs", 1) if is_neural else ("n_passes", 4)
        settings = {"max_topics": int(n_topics)} if name in ("diln", "hdp") else {}
        token_count = self.load_counts("train").sum()
        steps = [
            (fraction, passes) for fraction in (1 / 16, 1 / 4) if fraction * token_count > 30_000
        ]
        for fraction, count in [*steps, *((1, passes * 2**power) for power in range(5))]:
            result = self.fit(model_spec, fraction, **settings | {parameter: count})
            trials.append(self.score(result, metric))
            is_slow = result.seconds > trials[0]["seconds"] / 1.5
            if is_slow or get_loss(trials[-1], metric) <= float(target):
                break
        return trials

    def time_read(self, reader: str) -> list[float]:
        path = self.directory / "texts.csv"
        if reader == "sawtopic":
            from sawtopic import read
        else:
            from peer_script import count_words as read

            read(path, n_rows=10)  # exclude its imports from the timing
        return measure_call(lambda: read(path))

    def time_features(self, model_spec: str) -> dict[str, list[float]]:
        """Time the operations on an LDA. Their cost is independent of the number of passes."""
        name = model_spec.partition(":")[0]
        passes = {} if name == "lda" else {"passes": PASS_RANGES.get(name, DEFAULT_PASS_RANGE)[0]}
        data = wide_features.FeatureData(
            self.load_counts("train"),
            self.load_labels("train") % 2,
            self.load_counts("seen") + self.load_counts("unseen"),
            self.directory / name,
        )
        model = self.fit(model_spec, **passes).model
        return measure_calls(wide_features.OPERATION_BUILDERS[name](model, data))

    def time_tree_features(self, sizes: str) -> dict[str, list[float]]:
        topic_counts = tuple(map(int, sizes.split(",")))
        return measure_calls(wide_features.build_tree_operations(topic_counts, self.directory))

    def time_readers(self, library: str) -> dict[str, list[float]]:
        import wide_readers

        return measure_calls(
            wide_readers.build_operations(library, self.directory), max_seconds=0.5
        )


def measure_calls(
    functions: dict[str, Callable[[], Any]], max_seconds: float = 1
) -> dict[str, list[float]]:
    return {name: measure_call(function, max_seconds) for name, function in functions.items()}


def measure_call(function: Callable[[], Any], max_seconds: float = 3) -> list[float]:
    """Return the minimum seconds of up to three runs, and the process's peak memory in MB."""
    durations: list[float] = []
    while len(durations) < 3 and sum(durations) < max_seconds:
        start = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start)
    return [min(durations), get_peak_megabytes()]


if __name__ == "__main__":
    shared, directory, job_name, *arguments = sys.argv[1:]
    print(json.dumps(getattr(Jobs(shared, directory), job_name)(*arguments)))
