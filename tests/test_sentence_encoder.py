"""Sentence encoders, against a float64 transformer that is written out here."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import onnx
import polars as pl
import pytest
from huggingface_hub import try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError
from safetensors.numpy import load_file, save_file
from scipy.special import erf, softmax
from tokenizers import Tokenizer, models, pre_tokenizers

import sawtopic
from sawtopic import InputError
from sawtopic.corpus.sentence_encoder import SentenceEncoder, load_encoder
from sawtopic.corpus.sentence_models import model_files

WORDS = ["[UNK]", "[CLS]", "[SEP]", "query", *(f"w{index}" for index in range(20))]
WIDTH, HEAD_COUNT, MAX_LENGTH = 32, 4, 10
TEXTS = ["w1 w2 w3", "w4", "w3 w2 w1", "w5 w6 w7 w8 w9 w10"]
MODULE_PREFIX = "sentence_transformers.models."


def write_json(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))


def write_modules(directory, pooling, *kinds):
    modules = [("Transformer", ""), ("Pooling", "1_Pooling"), *((kind, kind) for kind in kinds)]
    entries = [{"type": MODULE_PREFIX + kind, "path": path} for kind, path in modules]
    write_json(directory / "modules.json", entries)
    write_json(directory / "1_Pooling/config.json", pooling)


@pytest.fixture
def directory(tmp_path, monkeypatch):
    """A BERT model of one layer with random weights. The embedding cache is empty."""
    monkeypatch.setenv("SAWTOPIC_CACHE_DIR", str(tmp_path / "cache"))
    (directory := tmp_path / "model").mkdir()
    vocabulary = {word: index for index, word in enumerate(WORDS)}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(path := directory / "tokenizer.json"))
    processor = {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]}
    write_json(path, json.loads(path.read_text()) | {"post_processor": processor})
    rng = np.random.default_rng(0)
    row_counts = {"word": len(WORDS), "position": 16, "token_type": 2}
    weights = {
        f"embeddings.{name}_embeddings.weight": rng.normal(size=(count, WIDTH))
        for name, count in row_counts.items()
    }
    layers = [f"attention.self.{name}" for name in ("query", "key", "value")]
    for layer in [*layers, "attention.output.dense", "intermediate.dense", "output.dense"]:
        weights[f"encoder.layer.0.{layer}.weight"] = rng.normal(0, 0.2, (WIDTH, WIDTH))
        weights[f"encoder.layer.0.{layer}.bias"] = rng.normal(0, 0.5, WIDTH)
    for norm in ("embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"):
        weights[f"{norm}.LayerNorm.weight"] = rng.normal(1, 0.2, WIDTH)
        weights[f"{norm}.LayerNorm.bias"] = rng.normal(0, 0.2, WIDTH)
    save_file({k: v.astype("f4") for k, v in weights.items()}, directory / "model.safetensors")
    config = {"model_type": "bert", "hidden_act": "gelu", "num_hidden_layers": 1}
    write_json(directory / "config.json", config | {"num_attention_heads": HEAD_COUNT})
    write_json(directory / "sentence_bert_config.json", {"max_seq_length": MAX_LENGTH})
    return directory


def compute_expected_states(directory, text):
    weights = load_file(directory / "model.safetensors")

    def apply_linear(name, states):
        prefix = f"encoder.layer.0.{name}"
        return states @ weights[f"{prefix}.weight"].T + weights[f"{prefix}.bias"]

    def normalize_states(name, states):
        scores = (states - states.mean(axis=1, keepdims=True)) / states.std(axis=1, keepdims=True)
        return scores * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    ids = [WORDS.index(word) for word in f"[CLS] {text} [SEP]".split()]
    states = weights["embeddings.word_embeddings.weight"][ids].astype(float)
    states += weights["embeddings.position_embeddings.weight"][: len(ids)]
    states += weights["embeddings.token_type_embeddings.weight"][0]
    states = normalize_states("embeddings", states)
    query, key, value = (
        apply_linear(f"attention.self.{name}", states).reshape(len(ids), HEAD_COUNT, -1)
        for name in ("query", "key", "value")
    )
    attention = softmax(np.einsum("ihd,jhd->hij", query, key) / query.shape[2] ** 0.5, axis=2)
    attended = np.einsum("hij,jhd->ihd", attention, value).reshape(len(ids), -1)
    states = states + apply_linear("attention.output.dense", attended)
    states = normalize_states("encoder.layer.0.attention.output", states)
    expanded = apply_linear("intermediate.dense", states)
    states = states + apply_linear("output.dense", expanded * (1 + erf(expanded / 2**0.5)) / 2)
    return normalize_states("encoder.layer.0.output", states)


def encode_texts(source, texts, thread_count=1, **options):
    encoder = source if isinstance(source, SentenceEncoder) else load_encoder(source)
    return encoder.encode_texts(pl.Series(texts), thread_count=thread_count, **options)


def assert_close(actual, expected):
    """The tolerance is the error of 8-bit products."""
    assert np.linalg.norm(actual - expected) < 0.025 * np.linalg.norm(expected)


def test_mean_pooling_matches_the_reference_transformer(directory):
    actual = encode_texts(directory, TEXTS)
    assert actual.dtype == np.float32
    for vector, text in zip(actual, TEXTS, strict=True):
        assert_close(vector, compute_expected_states(directory, text).mean(axis=0))


def test_a_vector_is_independent_of_its_batch_and_the_thread_count(directory, monkeypatch):
    monkeypatch.setenv("SAWTOPIC_CACHE_MB", "0")
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(WORDS[4:], rng.integers(1, 25))) for _ in range(400)]
    expected = np.vstack([encode_texts(directory, [text]) for text in texts[:20]])
    assert np.array_equal(encode_texts(directory, texts, thread_count=3)[:20], expected)


def test_pooling_prompt_and_later_modules_follow_the_settings(directory):
    pooling = {"pooling_mode_max_tokens": True, "pooling_mode_mean_tokens": True}
    write_modules(directory, pooling | {"include_prompt": False}, "Dense", "Normalize")
    prompts = {"prompts": {"search": "query "}, "default_prompt_name": "search"}
    write_json(directory / "config_sentence_transformers.json", prompts)
    write_json(directory / "Dense/config.json", {"activation_function": "torch.nn.Tanh"})
    matrix = np.random.default_rng(1).normal(0, 0.1, (8, 2 * WIDTH)).astype("f4")
    save_file({"linear.weight": matrix}, directory / "Dense/model.safetensors")
    states = compute_expected_states(directory, "query w1 w2 w3")[2:]
    expected = np.tanh(matrix @ np.r_[states.max(axis=0), states.mean(axis=0)])
    assert_close(encode_texts(directory, ["w1 w2 w3"])[0], expected / np.linalg.norm(expected))


def test_a_long_text_is_encoded_whole(directory):
    chunks = [" ".join(WORDS[start : start + 6]) for start in (4, 10, 16)]
    expected = np.mean([compute_expected_states(directory, chunk) for chunk in chunks], (0, 1))
    assert_close(encode_texts(directory, [" ".join(chunks)])[0], expected)


def test_a_model_is_reloaded_only_if_its_files_change(directory):
    first = load_encoder(directory)
    encode_texts(first, ["w1"])
    assert load_encoder(str(directory)).encode_block == first.encode_block
    write_modules(directory, {"pooling_mode": "cls"})
    assert load_encoder(directory).fingerprint != first.fingerprint
    assert_close(encode_texts(directory, ["w1"])[0], compute_expected_states(directory, "w1")[0])


def test_a_model_file_omits_the_home_directory(directory, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    model = sawtopic.LDA(2, encoder=directory).fit(TEXTS * 5)
    model.save(path := tmp_path / "model.sawtopic")
    assert bytes(tmp_path) not in path.read_bytes()
    np.testing.assert_array_equal(sawtopic.load(path).transform(TEXTS), model.transform(TEXTS))


def test_a_hub_model_downloads_its_onnx_file_only_by_prefix(directory, tmp_path, monkeypatch):
    table = np.arange(2 * len(WORDS), dtype="f4").reshape(-1, 2)
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Gather", ["table", "input_ids"], ["states"])],
        "lookup",
        [onnx.helper.make_tensor_value_info("input_ids", onnx.TensorProto.INT64, None)],
        [onnx.helper.make_tensor_value_info("states", onnx.TensorProto.FLOAT, None)],
        [onnx.numpy_helper.from_array(table, "table")],
    )
    opsets, downloads = [onnx.helper.make_opsetid("", 18)], []
    snapshot = shutil.copytree(directory, tmp_path / "abc", ignore=lambda *_: ["model.safetensors"])

    def download_file(repository, name, revision):
        downloads.append((repository, name, revision))
        if name != "onnx/model.onnx":
            raise EntryNotFoundError(name)
        (snapshot / "onnx").mkdir()
        model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=9)
        onnx.save(model, snapshot / name)

    monkeypatch.setattr(model_files, "snapshot_download", lambda *_, **__: snapshot)
    monkeypatch.setattr(model_files, "hf_hub_download", download_file)
    with pytest.raises(InputError, match='write "hf:NAME"'):
        load_encoder("owner/model")
    assert not downloads
    encoder = load_encoder("hf:owner/model")
    assert encoder.source == "hf:owner/model@abc"
    assert ("owner/model", "onnx/model.onnx", "abc") in downloads
    assert np.allclose(encode_texts(encoder, ["w0"]), table[[1, 4, 2]].mean(axis=0))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("tokenizer.json", None, "no tokenizer.json"),
        ("model.safetensors", None, "neither onnx/model.onnx nor model.safetensors"),
        ("model.safetensors", "truncated", "Cannot load the encoder"),
        ("modules.json", [{"type": "custom.Module", "path": ""}], "custom.Module is not supported"),
        ("modules.json", [{"type": MODULE_PREFIX + "Pooling", "path": ".."}], "outside the model"),
    ],
)
def test_an_unusable_model_is_refused(directory, name, content, message):
    (directory / name).unlink() if content is None else write_json(directory / name, content)
    with pytest.raises(InputError, match=message):
        load_encoder(directory)


def count_characters(texts):
    return [[len(text), text.count("a")] for text in texts]


def test_a_function_receives_each_distinct_text_once():
    received, fractions = [], []
    texts = ["banana", None, "a", " banana ", " ", *map(str, range(2000))]
    actual = encode_texts(
        lambda block: received.extend(block) or count_characters(block),
        texts,
        progress=fractions.append,
    )
    assert actual.tolist() == count_characters([(text or "").strip() for text in texts])
    assert len(received) == len(set(received)) == 2002
    assert 0 < fractions[0] < fractions[-1] == 1
    assert encode_texts(count_characters, [["a", "b"]]).tolist() == [[3, 1]]
    assert encode_texts(count_characters, [""]).tolist() == [[0, 0]]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (lambda texts: [[1.0], [np.nan]], 'NaN or infinity for the text "bb"'),
        (lambda texts: [[1.0]], "one vector per text"),
        (lambda texts: texts, "dense array of numbers"),
        (3, "not int"),
    ],
)
def test_an_invalid_function_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        encode_texts(source, ["a", "bb"])


def test_the_cache_persists_vectors_per_model_without_the_texts(directory):
    received = []

    def encode_block(texts, _):
        received.extend(texts)
        return count_characters(texts)

    encode_texts(SentenceEncoder(encode_block, "first"), ["secret", "a"])
    actual = encode_texts(SentenceEncoder(encode_block, "first"), ["new", "secret"])
    encode_texts(SentenceEncoder(encode_block, "second"), ["a"])
    assert actual.tolist() == [[3, 0], [6, 0]]
    assert received == ["a", "secret", "new", "a"]
    path = directory.parent / "cache/embeddings.sqlite"
    assert b"secret" not in path.read_bytes()
    assert os.name == "nt" or path.stat().st_mode & 0o077 == 0
    path.write_bytes(b"corrupt" * 100)
    with pytest.warns(UserWarning, match="not cached"):
        assert encode_texts(SentenceEncoder(encode_block, "first"), ["a"]).tolist() == [[1, 1]]


def test_the_cache_evicts_entries_above_its_limit(directory, monkeypatch):
    monkeypatch.setenv("SAWTOPIC_CACHE_MB", "1")
    encoder = SentenceEncoder(lambda texts, _: np.ones((len(texts), 500)), "wide")
    assert encode_texts(encoder, list(map(str, range(2000)))).all()
    with closing(sqlite3.connect(directory.parent / "cache/embeddings.sqlite")) as connection:
        assert 200 < connection.execute("SELECT count(*) FROM embeddings").fetchone()[0] <= 500


def test_a_multilingual_model_matches_translations():
    name = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    if not isinstance(path := try_to_load_from_cache(name, "model.safetensors"), str):
        pytest.skip(f"{name} has not been downloaded")
    english = ["I lost my card.", "The soup was cold.", "The train is late."]
    translations = ["Ich habe meine Karte verloren.", "汤是凉的。", "Поезд опаздывает."]
    vectors = encode_texts(Path(path).parent, english + translations)
    similarities = np.corrcoef(vectors)[:3, 3:]
    assert similarities.diagonal().min() > 0.8
    assert similarities[~np.eye(3, dtype=bool)].max() < 0.4
