"""The editor's HTTP interface: saved edits, conflicts, documents and access control."""

import copy
import io
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from threading import Event
from urllib.parse import urlsplit

import numpy as np
import polars as pl
import pytest
from browser.pages import parse_content
from planted import THEMES
from serving import Client, run_server

from sawtopic import LDA, Corpus, Report, SawETM, load, read
from sawtopic.app.actions import count_last_action_edits, move_node
from sawtopic.app.editor import SPLIT_FIT_FRACTION
from sawtopic.app.server import create_listener
from sawtopic.cli import main
from sawtopic.models import TopicModel
from sawtopic.results.assignments import Assignments

FORMULA, GROUPS = "=1+1", ["O'Brien", "=1+1", "c"]
TAIL = " fillér" * 5000 + " <i>Crème</i> &amp; BRÛLÉE"  # beyond the excerpt's search limit


@pytest.fixture(scope="module")
def corpus(table):
    rows = range(len(table))
    texts = [text + TAIL * (row == 7) for row, text in enumerate(table["text"])]
    columns = {"text": [*texts[:-1], ""], "a group": [GROUPS[row % 3] for row in rows]}
    columns["sent"] = [datetime(2020, 1, 1 + row % 28) for row in rows]
    return read(table.with_columns(pl.Series(*column) for column in columns.items()))


@pytest.fixture(scope="module")
def server(tree_model, corpus, tmp_path_factory):
    with run_server(tree_model, corpus, tmp_path_factory.mktemp("serve") / "model") as server:
        yield server


@pytest.fixture
def path(server):
    return server.editor.model_file.path


@pytest.fixture
def client(server, tree_model, path):
    tree_model.save(path)
    return Client(server.url)


def load_content(client):
    return client.get_json("relations") | client.get_json("estimates") | client.get_json("content")


def list_documents(client, **parameters):
    pages = [client.get_json("documents", size=100, **parameters)]
    for page in range(2, pages[0]["pageCount"] + 1):
        pages.append(client.get_json("documents", size=100, page=page, **parameters))
    return [document for page in pages for document in page["documents"]]


def test_each_action_is_in_the_file_and_gives_the_content_of_a_report(client, path, corpus):
    contents = [load_content(client)]
    for kind, topics, fields in [
        ("rename", ["L0_03"], {"text": "Named"}),
        ("note", ["L0_02"], {"text": "Two\nlines"}),
        ("merge", ["L0_03", "L0_01"], {}),
        ("split", ["L0_01"], {"part_count": 2}),
        ("move", ["L0_06"], {"parent": "L1_00"}),
        ("group", ["L1_00", "L1_01"], {"text": "Theme"}),
        ("hide", ["L0_05"], {}),
    ]:
        edits = client.save_action(kind, *topics, **fields)["edits"]
        assert (load(path).list_edits(), len(edits)) == (edits, len(contents))
        contents.append(load_content(client))  # fills the caches, which each edit must invalidate
    expected = parse_content(Report(load(path), corpus).html)
    for topic in expected["topics"]:
        topic.pop("examples", None)
    for name in ("topics", "relations", "topicsByWord", "trends", "hidden"):
        assert contents[-1][name] == expected[name], name
    assert load(path).topics().filter(id="L0_01")["label"].item() == "Named"
    for previous_content in reversed(contents[:-1]):
        client.save_action("undo")
        assert load_content(client) == previous_content


def test_a_move_reaches_any_level_and_is_undone_at_once(texts):
    model = SawETM((6, 3, 2), n_jobs=1).fit(texts)
    topics = model.topics()
    parents = dict(topics.select("id", "parent").iter_rows())
    for topic in topics.filter(level=0)["id"]:
        for parent in ("L2_00", "L2_01", None):
            edited = copy.copy(model)
            move_node(edited, topic, parent)
            steps = edited.view_.edits.steps
            assert count_last_action_edits(steps) == max(len(steps), 1)
            moved = dict(edited.topics().select("id", "parent").iter_rows())
            assert list(moved.values()).count(moved[topic]) == 1
            top = moved[moved[topic]]
            assert top == parent or (parent is None and list(moved.values()).count(top) == 1)
            assert all(
                moved[other] == parents[other] for other in parents.keys() - {topic} if other < "L1"
            )


def test_an_outdated_page_keeps_other_edits_and_never_overwrites_one(client, path):
    revision = client.get_json("status")["revision"]
    assert main(["edit", str(path), "--note", "L0_00=From the shell"]) == 0
    client.save_action("rename", "L0_01", text="From the page", revision=revision)
    for kind, topics in [("note", ["L0_00"]), ("merge", ["L0_00", "L0_02"]), ("undo", [])]:
        reply = client.send_action(kind, *topics, revision=revision)
        assert (reply.status, b"note on L0_00" in reply.body) == (409, True)
    edits = load(path).view_.edits
    assert (edits.notes, edits.names) == ({"L0_00": "From the shell"}, {"L0_01": "From the page"})
    revision = client.get_json("status")["revision"]
    assert main(["edit", str(path), "--undo", "--hide", "L0_04"]) == 0
    assert client.send_action("undo", revision=revision).status == 409


def test_simultaneous_edits_are_all_saved(client, path):
    revision, ids = client.get_json("status")["revision"], [f"L0_0{index}" for index in range(6)]
    with ThreadPoolExecutor(6) as executor:
        options = {"revision": revision, "text": "x"}
        futures = [executor.submit(client.save_action, "rename", topic, **options) for topic in ids]
        assert main(["edit", str(path), "--rename", "L1_00=x"]) == 0
        assert all(future.result() for future in futures)
    assert sorted(load(path).view_.edits.names) == [*ids, "L1_00"]


def test_a_refitted_file_is_served_and_refuses_edits_of_the_previous_fit(client, path, texts):
    revision = client.get_json("status")["revision"]
    LDA(2, n_jobs=1).fit(texts[:40]).save(path)
    assert client.send_action("hide", "L0_00", revision=revision).status == 409
    counts = [client.get_json("documents", topic=topic)["count"] for topic in ("L0_00", "L0_01")]
    assert (sum(counts), len(client.get_json("content")["topics"])) == (299, 2)


def test_a_split_reports_progress_and_can_be_cancelled(client, path, monkeypatch):
    has_started, may_continue = Event(), Event()

    def split_slowly(model, *_, progress):
        progress(0.25)
        has_started.set()
        may_continue.wait(60)
        model.hide("L0_00")
        progress(0.5)

    monkeypatch.setattr(TopicModel, "split_topic", split_slowly)
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(client.send_action, "split", "L0_00")
        assert has_started.wait(60)
        progress = client.get_json("status")["splitProgress"]
        assert client.get_json("documents", topic="L0_00")["count"] > 0
        client.send_request("cancellation", "")
        may_continue.set()
    assert (progress, future.result().body) == (
        0.25 * SPLIT_FIT_FRACTION,
        b"The split was cancelled.",
    )
    assert (load(path).list_edits(), client.get_json("status")["splitProgress"]) == ([], None)


def test_invalid_requests_are_explained_and_change_nothing(client, path):
    content = path.read_bytes()
    for reply, message in [
        (client.send_request("actions", "[]"), "Invalid edit"),
        (client.send_action("delete", "L0_00"), "kind must be"),
        (client.send_action("rename"), "takes one topic"),
        (client.send_action("rename", "L0_99"), "No topic"),
        (client.send_action("rename", "L0_00", text="x" * 201), "at most 200"),
        (client.send_action("note", "L0_00", text="\ud800"), "surrogates"),
        (client.send_action("move", "L1_00", parent="L0_00"), "higher level"),
        (client.send_action("move", "L0_00", parent=["L1_00"]), "topic id"),
        (client.send_action("split", "L0_00", part_count=1), "n_topics"),
        (client.send_action("undo"), "no edit to undo"),
        (client.send_request("documents", page=0), "page must be"),
        (client.send_request("documents", scope="most"), "scope must be"),
        (client.send_request("documents", where="absent = 1"), "no column"),
        (client.send_request("documents", query="a " * 21), "at most 20 terms"),
        (client.send_request("text", row=300), "from 0 to 299"),
        (client.send_request("wording", topic="L0_00"), "no content covariate"),
    ]:
        assert (reply.status, message in reply.body.decode()) == (400, True), reply.body
    assert path.read_bytes() == content


def test_a_failed_save_is_reported_and_not_displayed(client, monkeypatch):
    def raise_disk_full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(TopicModel, "save", raise_disk_full)
    reply = client.send_action("hide", "L0_00")
    assert (reply.status, reply.body) == (500, b"No space left on device")
    assert client.get_json("content")["edits"] == []


def test_a_topics_documents_are_those_of_the_codebook_by_descending_share(client, path, corpus):
    client.save_action("merge", "L0_01", "L0_02")
    client.save_action("split", "L0_00")
    client.save_action("hide", "L0_04")
    model = load(path)
    view, counted = model.view_, model.corpus(corpus)
    assignments = Assignments(view, counted, model.mixtures(corpus)[0])
    for level, main_topics in enumerate(assignments.find_main_topics()):
        for column, topic in enumerate(view.get_ids(level)):
            shares = view.sum_shares(assignments.mixture, level)[:, column]
            documents = list_documents(client, topic=topic)
            rows = [document["row"] for document in documents]
            assert sorted(rows) == np.flatnonzero(main_topics == column).tolist()
            expected_shares = sorted(shares[rows], reverse=True)
            assert [d["share"] for d in documents] == pytest.approx(expected_shares, abs=1e-4)
            count = client.get_json("documents", topic=topic, scope="10")["count"]
            assert count == (shares[:-1] >= 0.1).sum()


def test_only_the_words_that_count_for_the_topic_are_highlighted(client, tree_model, texts):
    words = THEMES["baking"].split()
    topic = tree_model.topics().filter(pl.col("words").list.contains("flour"), level=0)["id"][0]
    document = client.get_json("documents", topic=topic, page=3)["documents"][-1]
    segments = client.get_json("text", topic=topic, row=document["row"])
    assert "".join(segments) == texts[document["row"]]
    assert segments[1::2] == [
        word for word in re.findall(r"\w+", "".join(segments)) if word in words
    ]
    assert set(re.findall(r"\w+", "".join(segments[::2]))) & set(THEMES["soup"].split())


@pytest.mark.parametrize(
    ("query", "pattern"),
    [
        ("FLOUR onion", r"(?=.*flour)(?=.*onion)"),
        ('"flour and oven"', "flour and oven"),
        ("oven_and", "oven and"),
        ("ove", r"\bove"),
        ("ven.", "(?!)"),
        ("(", "(?!)"),
    ],
)
def test_a_search_matches_every_term_at_the_start_of_a_word(client, texts, query, pattern):
    expected = [row for row, text in enumerate(texts[:-1]) if re.search(pattern, text)]
    assert [document["row"] for document in list_documents(client, query=query)] == expected


def test_an_excerpt_shows_a_distant_match_as_plain_text(client):
    [document] = list_documents(client, query="brûlée")
    assert re.fullmatch(r"…[a-zé ]+ Crème & BRÛLÉE", "".join(document["excerpt"]))
    assert document["isTruncated"]
    assert document["description"].endswith(f"a group: {FORMULA} · sent: 2020-01-08")


def test_each_suggested_condition_selects_its_documents(client):
    content = parse_content(client.send_request("").body.decode())
    counts = {
        column["name"]: [
            client.get_json("documents", where=c)["count"] for c in column["conditions"]
        ]
        for column in content["suggestedConditions"]
    }
    assert (counts["a group"], counts["sent"], sum(counts["theme"])) == ([100] * 3, [300] * 2, 300)


def test_the_download_has_the_whole_selection_and_no_formula(client, texts):
    parameters = {"topic": "L1_00", "scope": "all", "query": "and", "where": "`a group` = '=1+1'"}
    body = client.send_request("documents.csv", page=2, **parameters).body
    table = pl.read_csv(io.BytesIO(body), infer_schema=False)
    assert table.columns == ["id", "share", "theme", "a group", "sent", "text"]
    assert table["id"].to_list() == [d["id"] for d in list_documents(client, **parameters)]
    assert (table.height, set(table["a group"])) == (100, {f"'{FORMULA}"})
    assert table.filter(id="0007")["text"].item() == texts[7] + TAIL
    assert client.send_request("documents.csv", query="absent").body.count(b"\n") == 1


def test_counts_without_texts_list_their_words(tree_model, corpus, tmp_path):
    counts = Corpus(corpus.counts, vocabulary=corpus.vocabulary)
    with run_server(tree_model, counts, tmp_path / "model") as server:
        client = Client(server.url)
        excerpt = client.get_json("documents", topic="L0_00")["documents"][0]["excerpt"]
        assert set() < set(excerpt[1::2]) <= set(tree_model.top_words()[0])
        assert b"no text to search" in client.send_request("documents", query="a").body
        assert client.send_request("documents.csv").body.count(b"\n") == 301


def test_a_request_needs_the_token_and_a_local_host_and_origin(client, server, path):
    assert server.listener.getsockname()[0] == "127.0.0.1"
    port = client.url.port
    for target in ("/", "/content", f"{client.url.path[:-2]}/content", "/%C3%A9/content"):
        assert client.send_request(target).status == 403
    for headers in (
        {"Host": f"example.invalid:{port}"},
        {"Host": f"127.0.0.1.example.invalid:{port}"},
        {"Origin": "http://example.invalid"},
        {"Origin": f"http://127.0.0.1:{port + 1}"},
        {"Origin": "null"},
    ):
        assert client.send_request("content", headers=headers).status == 403
        assert client.send_action("hide", "L0_00", headers=headers).status == 403
    assert load(path).list_edits() == []
    local_headers = {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}
    reply = client.send_request("", headers=local_headers)
    assert (reply.status, reply.headers["Cache-Control"]) == (200, "no-store")
    assert reply.headers["Content-Security-Policy"] == "frame-ancestors 'none'"
    launch_path = urlsplit(server.launch_url).path
    assert client.send_request(launch_path).headers["Location"] == client.url.path
    assert client.send_request(launch_path).status == 403


def test_a_port_in_use_is_an_error(path, capsys):
    with create_listener(0) as listener:
        assert main(["serve", str(path), "absent.csv", f"--port={listener.getsockname()[1]}"]) == 1
    assert "Cannot listen on port" in capsys.readouterr().err


def test_an_edit_survives_a_killed_server(tree_model, table, server, tmp_path):
    tree_model.save(tmp_path / "model.sawtopic")
    table.write_csv(tmp_path / "texts.csv")
    command = [sys.executable, "-m", "sawtopic", "serve", tmp_path, tmp_path / "texts.csv"]
    with subprocess.Popen([*command, "--no-browser"], stdout=subprocess.PIPE, text=True) as process:
        try:
            client = Client(process.stdout.readline().strip())
            client.save_action("rename", "L0_00", text="Saved")
        finally:
            process.kill()
    assert client.url.path != urlsplit(server.url).path
    assert load(tmp_path / "model.sawtopic").view_.edits.names == {"L0_00": "Saved"}
