"""One corpus in several formats, each read to counts by sawtopic and by its usual parser."""

from __future__ import annotations

import mailbox
import re
from functools import partial
from pathlib import Path

import polars as pl
from wide_features import Operations

CUE_TIME = "00:00:01,000 --> 00:00:02,000"
TEMPLATES = {
    "texts.ris": "TY  - JOUR\nTI  - Title {number}\nAB  - {text}\nER  - \n\n",
    "texts.nbib": "PMID- {number}\nOWN - NLM\nTI  - Title {number}\nAB  - {text}\n\n",
    "texts.bib": "@article{{key{number},\ntitle = {{Title}},\nabstract = {{{text}}}\n}}\n",
    "texts.mbox": (
        "From a@example.org Mon Jan  1 00:00:00 2024\nFrom: a@example.org\nSubject: Title\n"
        "Content-Type: text/plain; charset=utf-8\n\n {text}\n\n"
    ),
    "texts.srt": f"{{number}}\n{CUE_TIME}\n{{text}}.\n\n",
    "whatsapp.txt": "25/01/2024, 10:00 - Ann: {text}\n",
}


def write_formats(csv_path: Path, directory: Path) -> None:
    import pyreadstat

    texts = [re.sub(r"[\s{}\\]+", " ", text or "") for text in pl.read_csv(csv_path)["text"]]
    (directory / "directory").mkdir(parents=True, exist_ok=True)
    for number, text in enumerate(texts, 1):
        (directory / "directory" / f"{number}.txt").write_text(text, "utf-8")
    for name, template in TEMPLATES.items():
        records = (
            template.format(number=number, text=text) for number, text in enumerate(texts, 1)
        )
        (directory / name).write_text("".join(records), "utf-8")
    # SPSS pads every string to the longest.
    table = pl.DataFrame({"text": [text[:2000] for text in texts]}).to_pandas()
    pyreadstat.write_sav(table, directory / "texts.sav")


def parse_mailbox(path: Path) -> list[str]:
    return [message.get_payload(decode=True).decode() for message in mailbox.mbox(path)]


def parse_bibtex(path: Path) -> list[str]:
    import bibtexparser

    return [entry["abstract"] for entry in bibtexparser.parse_file(str(path)).entries]


def parse_spss(path: Path) -> list[str]:
    import pyreadstat

    return pyreadstat.read_sav(path)[0]["text"]


PEER_PARSERS = {
    "directory": lambda path: [file.read_text("utf-8") for file in path.iterdir()],
    "texts.bib": parse_bibtex,
    "texts.mbox": parse_mailbox,
    "texts.sav": parse_spss,
}


def build_operations(library: str, corpus_directory: Path) -> Operations:
    directory = corpus_directory / "formats"
    if not (directory / "texts.sav").exists():
        write_formats(corpus_directory / "texts.csv", directory)
    if library == "sawtopic":
        from sawtopic import read

        read(corpus_directory / "texts.csv")  # warm-up
        return {path.name: partial(read, path) for path in sorted(directory.iterdir())}
    from sklearn.feature_extraction.text import CountVectorizer

    def count_words(name: str) -> object:
        vectorizer = CountVectorizer(stop_words="english", max_features=20_000)
        return vectorizer.fit_transform(PEER_PARSERS[name](directory / name))

    return {name: partial(count_words, name) for name in PEER_PARSERS}
