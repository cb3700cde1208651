"""Compatibility with scikit-learn's estimator checks, pipelines and model selection."""

import copy

import numpy as np
import pandas as pd
import pytest
from conftest import parametrize_representative_models
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from sawtopic import LDA, Corpus, read
from sawtopic.models import MODELS

EXPECTED_FAILED_CHECKS = {
    "check_estimators_empty_data_messages": "an empty matrix raises with a different message",
}


@pytest.mark.filterwarnings("ignore")
# DILN, WHAI and AVITM share the estimator code of the models that are left out.
@pytest.mark.parametrize("name", sorted(MODELS.keys() - {"ctm", "hdp", "detm", "dntm", "etm"}))
def test_model_passes_the_estimator_checks(name):
    model = MODELS[name](2, n_jobs=1)
    short_fit_params = {"n_passes": 2, "n_epochs": None if name == "sawetm" else 1}
    model.set_params(
        **{
            key: short_fit_params[key]
            for key in short_fit_params.keys() & model.get_params().keys()
        }
    )
    results = check_estimator(model, expected_failed_checks=EXPECTED_FAILED_CHECKS, on_fail=None)
    failed = {
        result["check_name"]: result["exception"]
        for result in results
        if result["status"] == "failed"
    }
    assert not failed
    assert {
        result["check_name"] for result in results if result["status"] == "xfail"
    } == EXPECTED_FAILED_CHECKS.keys()


@parametrize_representative_models
def test_pipeline_classifies_the_planted_themes(create_model, table):
    texts, themes = table["text"].to_list(), table["theme"].to_list()
    for steps in ([create_model()], [CountVectorizer(stop_words="english"), create_model()]):
        pipeline = clone(make_pipeline(*steps, LogisticRegression())).fit(texts[:200], themes[:200])
        assert pipeline.score(texts[200:], themes[200:]) > 0.95


@pytest.mark.filterwarnings("ignore::sawtopic.TruncationWarning")
@parametrize_representative_models
def test_grid_search_selects_the_planted_topic_count(create_model, texts):
    model = create_model()
    search = GridSearchCV(model, {model._size_parameter: [1, 6]}, cv=2, refit=False).fit(texts)
    assert search.best_params_ == {model._size_parameter: 6}


def test_model_selection_accepts_a_corpus(table):
    corpus, model = read(table), LDA(6, n_passes=2)
    search = GridSearchCV(model, {"n_topics": [1, 6]}, cv=2).fit(corpus)
    assert search.best_params_ == {"n_topics": 6}
    folds = KFold(2, shuffle=True, random_state=0)
    np.testing.assert_allclose(
        cross_val_score(model, corpus, cv=folds), cross_val_score(model, corpus.counts, cv=folds)
    )
    pipeline = make_pipeline(model, LogisticRegression())
    assert cross_val_score(pipeline, corpus, table["theme"].to_list(), cv=2).min() > 0.9


@pytest.fixture(scope="module")
def series(texts):
    return pd.Series(texts, pd.date_range("2020-01-01", periods=len(texts), name="day"))[::-2]


def test_transform_keeps_the_pandas_index(model, series):
    expected, corpus = model.transform(series), model.corpus(series)
    model = copy.copy(model).set_output(transform="pandas")
    counts = pd.DataFrame(corpus.counts.toarray(), series.index, corpus.vocabulary)
    frame = series.to_frame("text").assign(id="constant")
    for X in (series, counts, corpus, Corpus(series), read(frame), model.read(frame)):
        result = model.transform(X)
        pd.testing.assert_index_equal(result.index, series.index)
        np.testing.assert_array_equal(result, expected)
    pd.testing.assert_frame_equal(model.transform(corpus[[5, 2]]), result.iloc[[5, 2]])
    top_level = len(model.hierarchy_.sizes) - 1
    assert list(model.transform(corpus, top_level)) == model.hierarchy_.get_ids(top_level)
    assert isinstance(model.word_probabilities(corpus), np.ndarray)


def test_fit_transform_keeps_the_pandas_index(series):
    model = LDA(6, n_passes=2).set_output(transform="pandas")
    for X in (series, Corpus(series), read(series.to_frame("text"))):
        pd.testing.assert_index_equal(model.fit_transform(X).index, series.index)


def test_passages_repeat_the_index_label_of_their_document(series):
    frame = series.to_frame("text")
    passages = read(frame, passage_words=10)
    model = LDA(6, n_passes=2).set_output(transform="pandas").fit(passages)
    assert len(passages) > len(series)
    for X in (passages, model.corpus(series), model.read(frame)):
        pd.testing.assert_index_equal(model.transform(X).index, series.index[passages.source_rows])
    for X in (series, frame, Corpus(series)):
        pd.testing.assert_index_equal(model.transform(X).index, series.index)
