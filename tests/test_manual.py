"""Run the examples of the README and the manual, and check their output, links and coverage.

A ``text`` block after an example is its output. Under the label "Output:" it must match, with
``...`` as a wildcard. Under "Illustrative output:" it depends on floating-point rounding, so only
the shapes and column names of its tables must match.
"""

import doctest
import re
import shlex
import subprocess
from pathlib import Path
from typing import NamedTuple

import planted
import polars as pl
import pytest
import stm_examples
from saving import xlsx

import sawtopic
from sawtopic.cli import main
from sawtopic.cli.commands import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PAGES_WITH_USER_FILES = {"README.md", "docs/scale.md", "docs/stm.md"}  # the others start empty
MEASUREMENT_AND_DEVELOPMENT_PAGES = {"benchmarks.md", "claims.md", "peers.md", "development.md"}
EXAMPLE_PATTERN = re.compile(
    r"^```(?P<language>python|sh)\n(?P<code>.*?)^```\n"
    r"(?:\n(?P<label>Output|Illustrative output):\n\n```text\n(?P<output>.*?)^```)?",
    re.MULTILINE | re.DOTALL,
)
# A polars table's shape and column names, or the column names of a table that a command prints.
TABLE_HEADER_PATTERN = re.compile(r"^(shape: .*)\n┌.*\n(.*)|^(topic  .*)", re.MULTILINE)


class Example(NamedTuple):
    language: str
    code: str
    label: str
    output: str


def get_page_name(page):
    return page.relative_to(ROOT).as_posix()


def parse_examples(page):
    return [Example(*groups) for groups in EXAMPLE_PATTERN.findall(page.read_text("utf-8"))]


def parse_commands(example):
    """Return the shell lines to run: none installs, builds or connects to a remote scheduler."""
    lines = example.code.replace("\\\n", " ").splitlines()
    return [
        line for line in lines if line.startswith(("sawtopic ", "printf ")) and "tcp://" not in line
    ]


def is_runnable(example):
    return example.language == "python" or bool(parse_commands(example))


def run_example(example, namespace):
    if example.language == "python":
        exec(example.code, namespace)
        return
    for command in parse_commands(example):
        if command.startswith("sawtopic "):
            assert main(shlex.split(command, comments=True)[1:]) == 0, command
        else:
            subprocess.run(command, shell=True, check=True)


def parse_table_headers(output):
    return [" ".join(groups).split() for groups in TABLE_HEADER_PATTERN.findall(output)]


def matches_output(example, actual):
    if example.label == "Output":
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        return doctest.OutputChecker().check_output(example.output, actual, flags)
    return bool(actual) and parse_table_headers(actual) == parse_table_headers(example.output)


def write_user_files():
    """Create the files that stand for the reader's own data in the working directory."""
    table = planted.create_themed_table().select(review="text")
    table = table.with_columns(year=1990 + pl.int_range(pl.len()) % 10)
    table.write_csv("reviews.csv")
    Path("reviews.xlsx").write_bytes(xlsx({"Reviews": [table.columns, *table.rows()]}))
    stm_examples.write_example_files()
    Path("papers").mkdir()
    for index, text in enumerate(table["review"]):
        Path("papers", f"{index}.txt").write_text(text)


@pytest.mark.filterwarnings("ignore::sawtopic.UnknownWordsWarning")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(map(is_runnable, parse_examples(page)))],
    ids=get_page_name,
)
def test_examples_print_the_documented_output(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    if get_page_name(page) in PAGES_WITH_USER_FILES:
        write_user_files()
    namespace = {}
    for example in filter(is_runnable, parse_examples(page)):
        run_example(example, namespace)
        actual = capsys.readouterr().out
        if example.label:
            assert matches_output(example, actual), f"{example.code}\nprinted:\n{actual}"


@pytest.mark.parametrize(
    ("label", "actual", "expected"),
    [
        ("Output", "topic  share\nL0_00  0.5\n", True),
        ("Output", "topic  share\nL0_00  0.6\n", False),
        ("Illustrative output", "topic   share\nL0_01   0.6\n", True),
        ("Illustrative output", "topic  weight\nL0_00  0.5\n", False),
    ],
)
def test_output_comparison_depends_on_the_label(label, actual, expected):
    example = Example("sh", "", label, "topic  share\nL0_00  0.5\n")
    assert matches_output(example, actual) == expected


@pytest.mark.parametrize(
    "page",
    [
        page
        for page in PAGES
        if page.parent.name != "reference" and page.name not in MEASUREMENT_AND_DEVELOPMENT_PAGES
    ],
    ids=get_page_name,
)
def test_guide_pages_show_labeled_output(page):
    labeled_count = sum(bool(example.label) for example in parse_examples(page))
    assert labeled_count == page.read_text("utf-8").count("```text") > 0


@pytest.mark.parametrize("page", PAGES, ids=get_page_name)
def test_link_targets_exist(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            text = target.read_text("utf-8")
            headings = re.findall(r"^#+ (.*)", text.lower(), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
            assert anchor in anchors + re.findall(r"^::: (\S+)", text, re.MULTILINE)


def test_the_api_reference_lists_every_public_name():
    reference = "".join(page.read_text("utf-8") for page in PAGES)
    listed = re.findall(r"^(?::::| +heading:) sawtopic\.(\w+)$", reference, re.MULTILINE)
    assert sorted(listed) == sorted(sawtopic.__all__)


def test_the_api_reference_lists_only_existing_model_methods():
    reference = (ROOT / "docs/reference/topic-model.md").read_text("utf-8")
    methods = re.findall(r"^ +- (\w+)$", reference, re.MULTILINE)
    assert methods
    assert [name for name in methods if not hasattr(sawtopic.LDA, name)] == []


def test_the_quick_help_and_the_manual_list_every_command(capsys):
    assert main(["--version"]) == main(["--help"]) == 0
    listed = re.findall(r"^  (\w+) ", capsys.readouterr().out, re.MULTILINE)
    commands = {command.name for command in COMMANDS}
    assert set(listed) == commands
    manual = (ROOT / "docs/command-line.md").read_text("utf-8")
    assert all(f"| `{name}" in manual for name in commands)
