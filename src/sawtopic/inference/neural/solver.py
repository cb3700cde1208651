"""The solver of the neural models: an initialization, then training."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from sawtopic.inference.core.arrays import blend_arrays
from sawtopic.inference.core.documents import cap_document_length
from sawtopic.inference.core.fit_context import FitContext
from sawtopic.inference.core.levels import blend_levels, order_by_share, reorder_levels
from sawtopic.inference.core.prediction import compute_corpus_shares, infer_mixtures
from sawtopic.inference.core.progress import ProgressReporter
from sawtopic.inference.core.solver import Solution, TrainingTotals
from sawtopic.inference.em.embeddings import fit_embeddings
from sawtopic.inference.em.stochastic import estimate_stochastic_work
from sawtopic.inference.em.tree import fit_tree
from sawtopic.inference.em.tree_parameters import CountTreeParameters
from sawtopic.inference.mcmc.chain import check_token_count, round_up_counts
from sawtopic.inference.neural.autoencoder import Autoencoder
from sawtopic.inference.neural.collapse import check_collapse
from sawtopic.inference.neural.distributed import ProcessGroup
from sawtopic.inference.neural.parameters import NeuralParameters, Recipe
from sawtopic.inference.neural.prediction import NeuralPredictor, restore_network
from sawtopic.inference.neural.recipes import (
    DECODERS,
    GAUSSIAN_ARCHITECTURES,
    build_network,
    choose_initial_scale,
    create_schedule,
)
from sawtopic.inference.neural.runtime import resolve_device, use_seed, use_thread_count
from sawtopic.inference.neural.topic_sampler import TopicSampler
from sawtopic.inference.neural.training import Trainer, TrainingHistory

INITIALIZATION_WORK_FRACTION = 0.3  # for progress reports
MOMENT_SAMPLE_SIZE = 8192
EXTRA_VARIANCE = 0.5  # per topic, since estimated mixtures vary less than true ones
MAX_DOCUMENT_LENGTH = 1e6  # beyond this a float32 ELBO is mostly rounding error
MIN_VECTOR_SCALE = 0.1


@dataclass(frozen=True)
class NeuralSolver:
    architecture: str
    recipe: Recipe
    dimension_count: int  # of the embeddings, if the architecture has any
    em_pass_count: int  # of the tuned recipe's initialization
    schedule_overrides: Mapping[str, Any]
    device: object

    def __post_init__(self) -> None:
        resolve_device(self.device)  # raises for an unknown device

    def fit(self, context: FitContext, sizes: Sequence[int]) -> Solution:
        context, process_group = self._prepare_context(context)
        work = self.em_pass_count + estimate_stochastic_work(context)
        reporter = ProgressReporter(context.progress, work / INITIALIZATION_WORK_FRACTION)
        with (
            use_thread_count(context.pool.thread_count),
            use_seed(context.seed, process_group.device),
        ):
            if self.recipe is Recipe.TUNED:
                network = self._initialize_by_em(context, sizes, reporter)
            else:
                network = self._initialize_randomly(context, sizes)
            history = self._train_network(network, self.recipe, context, process_group, reporter)
        predictor = NeuralPredictor(network, [np.arange(size) for size in sizes])
        if self.recipe is not Recipe.TUNED and sizes[0] > 1:
            check_collapse(predictor, context, history)
        shares = compute_corpus_shares(context.sample, predictor, context.pool)
        orders = order_by_share(shares[0], predictor.compute_distributions()[1:])
        parameters = NeuralParameters(
            shares=reorder_levels(shares, orders),
            architecture=self.architecture,
            recipe=self.recipe,
            weights=predictor.get_weights(),
            orders=orders,
            bounds=history.bounds,
            learning_rate=history.learning_rate,
        )
        return Solution(parameters, history.objectives)

    def update(
        self, context: FitContext, parameters: NeuralParameters, totals: TrainingTotals
    ) -> Solution:
        """Train on the new documents alone, and keep their fraction of the change in weights."""
        context, process_group = self._prepare_context(context)
        weight, reporter = totals.compute_update_weight(context), ProgressReporter(context.progress)
        with (
            use_thread_count(context.pool.thread_count),
            use_seed(context.seed, process_group.device),
        ):
            network, recipe = restore_network(parameters), Recipe(parameters.recipe)
            history = self._train_network(network, recipe, context, process_group, reporter)
        weights = {
            name: blend_arrays(parameters.weights[name], array, weight)
            for name, array in NeuralPredictor(network, parameters.orders).get_weights().items()
        }
        updated = replace(
            parameters, weights=weights, bounds=history.bounds, learning_rate=history.learning_rate
        )
        shares = compute_corpus_shares(
            context.sample, NeuralPredictor.from_parameters(updated), context.pool
        )
        updated = replace(updated, shares=blend_levels(parameters.shares, shares, weight))
        return Solution(updated, history.objectives)

    def _prepare_context(self, context: FitContext) -> tuple[FitContext, ProcessGroup]:
        cap_length = partial(cap_document_length, max_length=MAX_DOCUMENT_LENGTH)
        documents = context.documents.map_counts(cap_length)
        if self.architecture == "whai":
            documents = round_up_counts(documents)
        sample = context.sample.map_counts(cap_length) if context.is_stochastic else documents
        process_group = ProcessGroup(resolve_device(self.device), context.token_count)
        return replace(context, documents=documents, sample=sample), process_group

    def _train_network(
        self,
        network: Autoencoder,
        recipe: Recipe,
        context: FitContext,
        process_group: ProcessGroup,
        reporter: ProgressReporter,
    ) -> TrainingHistory:
        is_paper_recipe = recipe is not Recipe.TUNED
        schedule = create_schedule(self.architecture, recipe, context)
        schedule, topic_sampler = replace(schedule, **self.schedule_overrides), None
        if self.architecture == "whai":
            batch_fraction = min(1, schedule.batch_size / len(context.documents))
            check_token_count(batch_fraction * context.token_count)
            topic_sampler = TopicSampler(network.decoder, is_paper_recipe, context, process_group)
        trainer = Trainer(
            network, context.documents.counts, schedule, context.seed, process_group, topic_sampler
        )
        history = trainer.run_epochs(context, reporter, is_warm_start=not is_paper_recipe)
        if topic_sampler:
            topic_sampler.set_posterior_means()
        if history.learning_rate < self.schedule_overrides.get("learning_rate", 0):
            warnings.warn(
                f"Training diverged at learning_rate={schedule.learning_rate:g}, so it continued "
                f"at {history.learning_rate:g}.",
                stacklevel=6,
            )
        return history

    def _initialize_by_em(
        self, context: FitContext, sizes: Sequence[int], reporter: ProgressReporter
    ) -> Autoencoder:
        def embed_tables(tables: Sequence[np.ndarray], has_words: bool) -> list[np.ndarray]:
            word_vectors = context.word_vectors if has_words else None
            return fit_embeddings(tables, self.dimension_count, context.pool, word_vectors)

        tree_sizes, is_gaussian = list(sizes), self.architecture in GAUSSIAN_ARCHITECTURES
        if is_gaussian:  # these models are flat, but a tree provides the topics' correlations
            tree_sizes += [size for size in (sizes[0] // 4, sizes[0] // 16) if size > 1]
        tree = fit_tree(context, tree_sizes, self.em_pass_count, reporter)
        matrices = DECODERS[self.architecture].fit_matrices(tree.tables[: len(sizes)], embed_tables)
        network: Any = build_network(self.architecture, Recipe.TUNED, matrices, sizes)
        if is_gaussian:
            network.initialize_parameters(*_estimate_log_moments(context, tree))
        else:
            network.initialize_parameters(tree.hyperparameters)
        return network

    def _initialize_randomly(self, context: FitContext, sizes: Sequence[int]) -> Autoencoder:
        counts, rng = context.sample.counts, np.random.default_rng(context.seed)
        widths = [counts.shape[1], *sizes]
        scale = choose_initial_scale(self.architecture, self.dimension_count)
        matrices = DECODERS[self.architecture].draw_matrices(
            widths, self.dimension_count, scale, rng
        )
        if context.word_vectors is not None:
            has_vector = context.word_vectors.any(axis=1)
            vectors = context.word_vectors[has_vector].astype(np.float64)
            axes = np.linalg.eigh(vectors.T @ vectors)[1][:, ::-1][:, : self.dimension_count]
            scores = vectors @ axes
            matrices[0][has_vector, : axes.shape[1]] = (
                max(scale, MIN_VECTOR_SCALE) * scores / np.sqrt(np.mean(scores**2))
            )
        return build_network(self.architecture, self.recipe, matrices, sizes)


def _estimate_log_moments(
    context: FitContext, tree: CountTreeParameters
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and covariance of the documents' centered log mixtures under the tree."""
    order = np.random.default_rng(context.seed).permutation(len(context.sample))
    sample = context.sample.select_rows(order[:MOMENT_SAMPLE_SIZE])
    log_mixtures = np.log(
        infer_mixtures(sample, tree.decode().predictor, tree.shares, context.backend)[0]
    )
    log_mixtures -= log_mixtures.mean(axis=1, keepdims=True)
    mean = log_mixtures.mean(axis=0)
    covariance = (log_mixtures - mean).T @ (log_mixtures - mean) / len(log_mixtures)
    return mean, covariance + EXTRA_VARIANCE * np.eye(len(mean))
