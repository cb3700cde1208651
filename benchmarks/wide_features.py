"""Each library's operations on a fitted model, with default settings.

``evaluate`` computes the held-out perplexity and each topic's coherence. The analyses of covariates
use the training documents, and the other operations the test documents.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from adapters import CORE_COUNT, build_token_lists
from scipy import sparse

Operations = dict[str, Callable[[], Any]]


class FeatureData(NamedTuple):
    train: sparse.csr_matrix
    groups: np.ndarray  # 0 or 1, for each row of ``train``
    test: sparse.csr_matrix
    path: Path  # for a saved model


def build_sawtopic_operations(model: Any, data: FeatureData) -> Operations:
    import sawtopic
    from sawtopic import analysis

    test, path = data.test, data.path
    train = sawtopic.Corpus(data.train, metadata={"group": data.groups})
    return {
        "transform": lambda: model.transform(test),
        "predict": lambda: model.predict(test),
        "get_document_topics": lambda: model.get_document_topics(test),
        "evaluate": lambda: sawtopic.metrics.evaluate(model, test),
        "save": lambda: model.save(path),
        "load": lambda: sawtopic.load(path),
        "Report": lambda: sawtopic.Report(model, test).save(path.with_suffix(".html")),
        "regress": lambda: analysis.regress(model, train, "group"),
        "estimate_effects": lambda: analysis.estimate_effects(model, train, "group"),
    }


def build_tree_operations(sizes: tuple[int, ...], directory: Path) -> Operations:
    """The features of SawETM on texts, which have no peer."""
    import sawtopic

    corpus = sawtopic.read(directory / "texts.csv")
    model = sawtopic.SawETM(sizes).fit(corpus)
    return {
        "find_new_topics": lambda: model.find_new_topics(corpus),
        "compare_wording": lambda: sawtopic.analysis.compare_wording(
            model, corpus, "L0_01", "group"
        ),
        "merge": lambda: model.merge("L0_02", "L0_03").undo_edit(),
        "move_topic": lambda: model.move_topic("L0_02", model.view_.get_ids(1)[-1]).undo_edit(),
        "split_topic": lambda: model.split_topic("L0_01", corpus).undo_edit(),
        "Codebook": lambda: sawtopic.export.Codebook(model, corpus).save(
            directory / "codebook.xlsx"
        ),
        "IntrusionTasks": lambda: sawtopic.validation.IntrusionTasks(model, corpus),
    }


def build_tomotopy_operations(model: Any, data: FeatureData) -> Operations:
    import tomotopy

    texts = build_token_lists(data.test)

    def infer_mixtures() -> Any:
        return model.infer([model.make_doc(text) for text in texts], workers=CORE_COUNT)

    return {
        "transform": infer_mixtures,
        "evaluate": lambda: (infer_mixtures(), tomotopy.coherence.Coherence(model).get_score()),
        "save": lambda: model.save(str(data.path), full=False),
        "load": lambda: tomotopy.LDAModel.load(str(data.path)),
    }


def build_topica_operations(model: Any, data: FeatureData) -> Operations:
    """Omit ``evaluate``: topica's perplexity is quadratic in the document length."""
    import topica

    texts, design = build_token_lists(data.test), data.groups[:, None].astype(float)
    return {
        "transform": lambda: model.transform(texts),
        "regress": lambda: topica.estimate_effect(model, design, nsims=25),
        "estimate_effects": lambda: topica.predicted_prevalence(
            model, X=design, feature_names=["group"], at={"group": [0, 1]}
        ),
        "save": lambda: model.save(str(data.path)),
        "load": lambda: type(model).load(str(data.path)),
    }


def build_gensim_operations(model: Any, data: FeatureData) -> Operations:
    import pyLDAvis.gensim_models
    from gensim.corpora import Dictionary
    from gensim.matutils import Sparse2Corpus

    documents = list(Sparse2Corpus(data.test.T))
    dictionary = model.id2word = Dictionary.from_corpus(documents, model.id2word)

    def write_report() -> None:
        visualization = pyLDAvis.gensim_models.prepare(model, documents, dictionary, n_jobs=1)
        pyLDAvis.save_html(visualization, str(data.path.with_suffix(".html")))

    return {
        "transform": lambda: model.inference(documents),
        "predict": lambda: model.inference(documents)[0].argmax(axis=1),
        "get_document_topics": lambda: list(model.get_document_topics(documents)),
        "evaluate": lambda: (model.log_perplexity(documents), model.top_topics(documents)),
        "save": lambda: model.save(str(data.path)),
        "load": lambda: type(model).load(str(data.path)),
        "Report": write_report,
    }


def build_sklearn_operations(model: Any, data: FeatureData) -> Operations:
    """scikit-learn has no coherence metric and no model file format."""
    return {"transform": lambda: model.transform(data.test)}


OPERATION_BUILDERS = {
    "lda": build_sawtopic_operations,
    "tomotopy-lda": build_tomotopy_operations,
    "topica-lda": build_topica_operations,
    "gensim-lda": build_gensim_operations,
    "sklearn-lda": build_sklearn_operations,
}
