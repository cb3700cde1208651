import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from conftest import SMALL_MODELS, parametrize_representative_models
from hypothesis import given
from hypothesis import strategies as st

from sawtopic import Corpus, ModelFileError, load
from sawtopic.files import write_atomically
from sawtopic.persistence import container

# Fitted on texts from planted.py; the largest weight arrays are rounded to compress well.
# Never rewrite them.
RELEASED_FILES = sorted(Path(__file__).parent.glob("format_*/*.sawtopic"))


@pytest.fixture(scope="module")
def model_path(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.sawtopic"
    model.save(path)
    return path


def test_save_and_load_preserve_the_model(model, model_path):
    reloaded = load(model_path)
    assert reloaded.get_params() == model.get_params()
    assert reloaded.topics().equals(model.topics())
    assert (reloaded.sample(20) != model.sample(20)).nnz == 0


@parametrize_representative_models
def test_tokenizer_is_saved(create_model, texts, tmp_path):
    create_model().fit(Corpus(texts, stop_words=["flour"], max_df=1.0)).save(tmp_path / "m")
    corpus = load(tmp_path / "m").corpus(["The flour and the zebra"])
    assert (corpus.lengths[0], corpus.unknown[0]) == (3, 1)


@parametrize_representative_models
def test_numpy_parameters_can_be_saved(create_model, texts, tmp_path):
    for random_state, expected in ((np.int64(3), 3), (np.random.RandomState(0), None)):
        create_model(random_state=random_state).fit(texts).save(tmp_path / "m")
        assert load(tmp_path / "m").random_state == expected


@given(st.floats(0, 0.9999))
def test_truncated_file_is_rejected(model_path, fraction):
    data, path = model_path.read_bytes(), model_path.with_name("truncated")
    path.write_bytes(data[: int(fraction * len(data))])
    with pytest.raises(ModelFileError, match=r"truncated|start is missing"):
        load(path)


@given(st.floats(0, 0.9999), st.integers(0, 7))
def test_file_with_a_flipped_bit_is_rejected(model_path, fraction, bit):
    data, path = bytearray(model_path.read_bytes()), model_path.with_name("flipped")
    data[int(fraction * len(data))] ^= 1 << bit
    path.write_bytes(data)
    with pytest.raises(ModelFileError):
        load(path)


def test_non_model_files_are_rejected(tmp_path):
    for content in (pickle.dumps([1]), b"id,text\n", safetensors.numpy.save({"a": np.ones(2)})):
        (tmp_path / "m").write_bytes(content)
        with pytest.raises(ModelFileError, match="not a sawtopic model"):
            load(tmp_path / "m")


def test_newer_format_error_suggests_an_upgrade(model_path, tmp_path):
    safetensors.numpy.save_file({}, tmp_path / "m", {"sawtopic": json.dumps({"format": 5})})
    with pytest.raises(ModelFileError, match=r"format 5.*Upgrade"):
        load(tmp_path / "m")
    header, arrays = container.read_container(model_path)
    container.write_container(tmp_path / "m", header | {"model": "future"}, arrays)
    with pytest.raises(ModelFileError, match=r"future.*Upgrade"):
        load(tmp_path / "m")


def test_inconsistent_or_non_finite_arrays_are_rejected(model_path, tmp_path):
    header, arrays = container.read_container(model_path)
    for name in arrays.keys() - {
        "lengths",
        "bounds",
        "seen",
        "frequent_words",
        "objective_history",
        "outliers.quantiles",
    }:
        for corrupted in (arrays[name][:-1], arrays[name] * np.nan):
            container.write_container(tmp_path / "m", header, arrays | {name: corrupted})
            with pytest.raises(ModelFileError, match="damaged"):
                load(tmp_path / "m")


def test_interrupted_write_preserves_the_existing_file(tmp_path):
    path = tmp_path / "m"
    path.write_text("old")
    path.chmod(0o600)
    with pytest.raises(KeyboardInterrupt), write_atomically(path) as temporary_path:  # noqa: PT012
        temporary_path.write_text("partial")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    with write_atomically(path) as temporary_path:
        temporary_path.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


@pytest.mark.parametrize("path", RELEASED_FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_released_files_give_the_same_outputs(path):
    expected, model = json.loads((path.parent / "outputs.json").read_text())[path.stem], load(path)
    actual = np.hstack(model.infer_latent_mixtures(["The flour, the oven and Saturn's moon"]))[0]
    np.testing.assert_allclose(actual, expected["mixtures"], atol=1e-3)
    topics = model.topics()
    assert list(map(list, topics.select("id", "parent", "label").rows())) == expected["topics"]
    # These files record the latent shares above level 0, where the table has the children's sum.
    shares = [topics.filter(level=0)["share"], *model.hierarchy_.latent_shares[1:]]
    np.testing.assert_allclose(np.concatenate(shares), expected["shares"], atol=1e-6)


def write_with_format(source, target, version):
    with safetensors.safe_open(source, "numpy") as stored:
        entry = json.loads(stored.metadata()["sawtopic"]) | {"format": version}
    arrays = safetensors.numpy.load_file(source)
    safetensors.numpy.save_file(arrays, target, {"sawtopic": json.dumps(entry)})
    return target


@pytest.mark.parametrize("version", [-1, 0, 1, 2, 3, True, "4", 4.5])
def test_the_checksum_covers_the_format_number(tree_model, tmp_path, version):
    tree_model.save(tmp_path / "m")
    with pytest.raises(ModelFileError, match="damaged"):
        load(write_with_format(tmp_path / "m", tmp_path / "changed", version))


@pytest.mark.parametrize(
    "path",
    [path for path in RELEASED_FILES if path.parent.name < "format_4"],  # these have no checksum
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)
def test_released_file_with_a_changed_format_number_loads_fully_or_raises(path, tmp_path):
    expected, _ = container.read_container(path)
    for version in (1, 2, 3):
        header, _ = container.read_container(write_with_format(path, tmp_path / "m", version))
        assert header == expected
    for version in (-1, 0, 4):
        with pytest.raises(ModelFileError, match="damaged"):
            load(write_with_format(path, tmp_path / "m", version))


def test_the_solver_field_selects_the_prior(texts, tmp_path):
    for solver in ("collapsed", "mean-field"):
        model = SMALL_MODELS["ctm"](solver=solver, n_passes=2).fit(texts)
        model.set_params(solver="collapsed").save(tmp_path / "m")
        header, arrays = container.read_container(tmp_path / "m")
        assert header["solver"] == solver
        if arrays.pop("bounds", None) is None:
            arrays["bounds"] = np.zeros(2)
        container.write_container(tmp_path / "m", header, arrays)
        np.testing.assert_array_equal(load(tmp_path / "m").transform(texts), model.transform(texts))


def test_a_file_that_records_an_unused_option_can_be_updated(texts):
    model = load(Path(__file__).parent / "format_2/sawetm_vae.sawtopic")  # records coherence=0
    initial_topics = model.components_
    assert not np.array_equal(
        model.set_params(n_epochs=1).partial_fit(texts).components_, initial_topics
    )


def test_every_model_and_solver_has_a_released_file():
    def get_model_kind(model):
        return type(model), getattr(model, "solver", None)

    assert {get_model_kind(load(path)) for path in RELEASED_FILES} == {
        get_model_kind(create_model()) for create_model in SMALL_MODELS.values()
    }


def test_released_file_preserves_its_view_and_tokenizer_options():
    model = load(Path(__file__).parent / "format_2/lda_edited.sawtopic")
    assert model.topics()["label"].to_list()[:1] == ["First"]
    assert model.view_.get_member_ids(0) == [["L0_00"], ["L0_01", "L0_02"], ["L0_03"], ["L0_04"]]
    assert list(model.seed_words_.values()) == [["flour"]]
    corpus = model.corpus(["Flour and oven. Rings of Saturn. " * 10])
    assert len(corpus) == 2
    assert {model.vocabulary_[word] for word in corpus.counts.indices} == {
        "flour_and_oven",
        "ring",
        "saturn",
    }
