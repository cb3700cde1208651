"""Codebooks in each format, the methods paragraph, and documents' topics after edits."""

import copy
import zipfile
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path

import docx
import fastexcel
import numpy as np
import planted
import polars as pl
import pytest
from test_results import HIERARCHY

import sawtopic
from sawtopic.cli import main
from sawtopic.export import Codebook, describe_methods, workbook
from sawtopic.export.references import MODEL_DESCRIPTIONS, SOLVER_DESCRIPTIONS
from sawtopic.models import MODELS
from sawtopic.results import Edits, View
from sawtopic.results.assignments import Assignments

LITERAL_TEXTS = ["=1+1", "{=A1}", "@SUM(A1)", "<r><t>a</t></r>", "http://example.com", "007"]


@pytest.fixture(scope="module")
def corpus(table):
    return sawtopic.read(table)


@pytest.fixture(scope="module")
def edited_model(tree_model, corpus):
    model = copy.copy(tree_model).merge("L0_00", "L0_01").split_topic("L0_00", corpus)
    model.add_parent("L0_02", name="Single").hide("L0_05")
    return model.rename("L0_00", "=Name").annotate_topic("L0_00", "A\x0bnote <b>")


def read_sheet(path, name):
    return fastexcel.read_excel(path).load_sheet(name).to_polars()


def test_the_main_topic_is_the_largest_after_merges_and_is_never_a_hidden_one():
    corpus = sawtopic.Corpus(np.array([[1, 0], [0, 1], [1, 1], [0, 0]]))
    mixture = np.array([[0.3, 0.3, 0.4], [0.1, 0.1, 0.8], [0.6, 0.1, 0.3], [0.2, 0.3, 0.5]])
    view = View(HIERARCHY, Edits())

    def find_main_topics(view):
        return [level.tolist() for level in Assignments(view, corpus, mixture).find_main_topics()]

    assert find_main_topics(view) == [[2, 2, 0, -1], [0, 0, 1, -1]]
    assert find_main_topics(view.merge_topics(["L0_00", "L0_01"]))[0] == [0, 1, 0, -1]
    assert find_main_topics(view.hide_topics(["L0_02"]))[0] == [-1, -1, 0, -1]
    with pytest.raises(sawtopic.InputError, match="shape"):
        Assignments(view, corpus, mixture[:2])


def test_the_codebook_counts_and_quotes_the_planted_themes(tree_model, corpus, table):
    codebook = Codebook(tree_model, corpus, n_examples=2)
    themes = {frozenset(words.split()): name for name, words in planted.THEMES.items()}
    for row in codebook.topics.filter(level=0).iter_rows(named=True):
        expected = table.filter(theme=themes[frozenset(row["words"])])
        assert row["documents"] == len(expected)
        assert codebook.documents.filter(topic=row["id"])["id"].equals(expected["id"])
        assert row["example_2"] == expected.filter(id=row["example_2_id"])["text"].item()
    assert codebook.topics["level"].to_list() == [1, 0, 0] * 3
    assert "input_share" not in codebook.topics


def test_every_table_agrees_after_edits(edited_model, corpus):
    codebook, shares = Codebook(edited_model, corpus), edited_model.get_topic_shares(corpus)
    topics, documents = codebook.topics, codebook.documents
    expected = edited_model.topics().select("id", "label", "share")
    assert sorted(topics.select("id", "name", "share").rows()) == sorted(expected.rows())
    assert shares.columns == ["id", "tokens", *expected["id"]]
    for parent in topics.filter(level=1).iter_rows(named=True):
        children = topics.filter(parent=parent["id"])
        assert children["share"].sum() == pytest.approx(parent["share"])
        assert children["documents"].sum() == parent["documents"]
        assert len(documents.filter(L1_topic=parent["id"])) == parent["documents"]
        np.testing.assert_allclose(shares[children["id"]].sum_horizontal(), shares[parent["id"]])
    is_hidden = edited_model.transform(corpus).argmax(axis=1) == 5
    np.testing.assert_array_equal(documents["topic"].is_null(), is_hidden)
    assert set(documents.filter(topic="L0_00")["name"]) == {"=Name"}


def test_a_selection_has_its_own_shares_and_no_quotation_of_an_absent_topic(tree_model, corpus):
    selection = corpus.filter_rows("theme = 'soup'")
    codebook = Codebook(tree_model, selection)
    topics = codebook.topics.filter(level=0).sort("id")
    expected = np.average(tree_model.transform(selection), axis=0, weights=selection.lengths)
    np.testing.assert_allclose(topics["input_share"], expected)
    assert topics["example_1"].is_not_null().sum() < 3
    assert f"{len(selection)} documents (selected by theme = 'soup')" in codebook.methods.paragraph


def test_the_command_writes_every_format(edited_model, table, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    edited_model.save("model.sawtopic")
    table.with_columns(name=pl.lit("=A1")).write_csv("input.csv")
    command = ["export", "model.sawtopic", "input.csv", "-o"]
    for name in ("book.xlsx", "book.csv", "book.DOCX"):
        assert main([*command, name]) == 0
    topics, documents = (read_sheet("book.xlsx", name) for name in ("Codebook", "Documents"))
    assert topics.filter(id="L0_00")["name"].item() == "=Name"
    assert documents["id", "text", "theme"].equals(table)
    assert set(documents["name_2"]) == {"=A1"}
    assert pl.read_csv("book.csv").filter(id="L0_00")["name"].item() == "'=Name"
    methods = read_sheet("book.xlsx", "Methods")["text"]
    assert methods[0] in Path("book.methods.txt").read_text("utf-8")
    paragraphs = [paragraph.text for paragraph in docx.Document("book.DOCX").paragraphs]
    assert {*methods, "=Name (L0_00)", "Note: A note <b>", "Single (L0_02, L1_03)"} <= {*paragraphs}
    assert any(topics["example_1"][0] in paragraph for paragraph in paragraphs)
    assert main([*command, "small.xlsx", "--no-documents", "--examples", "0"]) == 0
    assert fastexcel.read_excel("small.xlsx").sheet_names == ["Codebook", "Methods"]
    assert read_sheet("small.xlsx", "Codebook").columns[-1] == "distinctive"
    for name, message in [("book.xlsx", "exists"), ("input.csv", "an input"), ("a.pdf", ".docx")]:
        assert main([*command, name]) == 1
        assert message in capsys.readouterr().err
    assert main(["transform", "model.sawtopic", "input.csv", "-o", "a.parquet", "--edited"]) == 0
    assert pl.read_parquet("a.parquet")[:, :-4].equals(
        edited_model.get_topic_shares(sawtopic.read(table))
    )


def test_counts_have_example_ids_but_no_quotations(tree_model, corpus, tmp_path):
    codebook = Codebook(tree_model, corpus.counts, n_examples=1)
    assert codebook.topics.columns[-2:] == ["distinctive", "example_1_id"]
    codebook.save(tmp_path / "book.docx")
    paragraphs = [paragraph.text for paragraph in docx.Document(tmp_path / "book.docx").paragraphs]
    assert f"(document {codebook.topics['example_1_id'][0]})" in paragraphs


def test_text_is_never_a_formula_or_a_link(tmp_path):
    table = pl.DataFrame({"=header": LITERAL_TEXTS})
    workbook.write_workbook([workbook.Sheet("Sheet", table)], path := tmp_path / "book.xlsx")
    assert read_sheet(path, "Sheet").equals(table)
    with zipfile.ZipFile(path) as archive:
        markup = archive.read("xl/worksheets/sheet1.xml").decode()
    assert "<f" not in markup
    assert "hyperlink" not in markup


def test_values_that_excel_cannot_store_become_text(tmp_path):
    values = {
        "integer": (2**60 + 1, str(2**60 + 1)),
        "infinite": (float("inf"), "inf"),
        "old_date": (date(1790, 1, 8), "1790-01-08"),
        "zoned": (datetime(2020, 1, 1, tzinfo=UTC), "2020-01-01 00:00:00+00:00"),
        "date": (date(2020, 1, 2), datetime(2020, 1, 2)),
        "missing": (float("nan"), None),
        "list": ([1, 2], "[1, 2]"),
        "long": ("\U0001f600" * 20_000, "\U0001f600" * 16_383 + "…"),
    }
    table = pl.DataFrame({name: [value] for name, (value, _) in values.items()})
    workbook.write_workbook([workbook.Sheet("Sheet", table)], path := tmp_path / "book.xlsx")
    assert read_sheet(path, "Sheet").row(0) == tuple(expected for _, expected in values.values())


def test_rows_above_the_limit_continue_in_another_sheet(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_ROWS", 4)
    chunks = pl.DataFrame({"number": range(7)}).iter_slices(2)
    workbook.write_workbook([workbook.Sheet("Rows", chunks)], path := tmp_path / "book.xlsx")
    sheets = [read_sheet(path, name)["number"].to_list() for name in ("Rows", "Rows 2", "Rows 3")]
    assert sheets == [[0, 1, 2], [3, 4, 5], [6]]


def test_the_methods_state_the_settings_of_a_saved_fit(table, tmp_path):
    options = {"min_df": 4, "max_df": 150, "stop_words": ["the", "and"], "where": "id < 200"}
    corpus = sawtopic.read(table, **options)
    model = sawtopic.LDA(3, n_passes=7, random_state=np.random.default_rng(0), n_jobs=1).fit(corpus)
    model.partial_fit(corpus[:9]).save(tmp_path / "model.sawtopic")
    methods = describe_methods(sawtopic.load(tmp_path / "model.sawtopic"))
    for expected in [
        "latent Dirichlet allocation (Blei et al., 2003)",
        f"200 documents (selected by id < 200), with {corpus.lengths.sum():,} tokens",
        "9 more documents",
        "removal of 2 stop words",
        "60 words, all occurring in at least 4 and at most 150 documents",
        "3 topics, as specified",
        "n_passes=7",
        f"random_state={np.random.default_rng(0).integers(2**32)}",
        f"NumPy {np.__version__}",
    ]:
        assert expected in methods.paragraph
    assert [entry.split(",")[0] for entry in methods.references] == ["Asuncion", "Blei", "Sievert"]


def test_the_methods_state_the_edits(edited_model, tree_model):
    methods = describe_methods(edited_model)
    assert "(1 merge, 1 split, 1 added parent and 1 hidden topic)" in methods.paragraph
    assert f"account for {tree_model.shares()[5]:.1%} of the tokens" in methods.paragraph
    assert "at most" not in methods.paragraph
    assert "\n2. Split L0_00 into L0_00, L0_06\n" in str(methods)


def test_the_methods_state_covariates_and_name_no_local_path(tree_model):
    model = copy.copy(tree_model)
    arguments = {"prevalence": "a + bs(b)", "content": "party", "encoder": "/home/ann/encoder"}
    model.get_settings = lambda: tree_model.get_settings() | arguments
    model.fitted_model_ = copy.copy(model.fitted_model_)
    model.fitted_model_.record = replace(model.fitted_model_.record, provenance={})
    paragraph = describe_methods(model).paragraph
    for expected in ("covariates a + bs(b).", "covariate party.", "embedding (user-supplied)"):
        assert expected in paragraph
    assert "300 non-empty documents" in paragraph
    assert "/home" not in paragraph


def test_every_model_and_solver_has_a_description():
    assert MODEL_DESCRIPTIONS.keys() == MODELS.keys()
    assert SOLVER_DESCRIPTIONS.keys() == {s for model in MODELS.values() for s in model._solvers}
