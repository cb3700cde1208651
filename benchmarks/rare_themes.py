"""Whether themes of 400 documents get topics of their own in a corpus of 200,000 short ones.

    python benchmarks/rare_themes.py sawetm sawetm-given hdp diln lda [--background generated]

The background is real text: headlines, search snippets, question titles, and sentences of articles.
It has hundreds of small themes of its own. The generated one has only the headlines' 41 classes.
Each theme is a few related classes of another corpus. Its topic is the one with the best F1, with
each document assigned to its largest topic. A cell has that topic's precision and recall.
A model takes 15 to 40 CPU seconds.
"""

import argparse
import importlib
import re
import sys
import time
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

import sawtopic

THEME_SIZE, HELD_OUT_SIZE = 400, 10_000
THEMES = {
    "exchange": ("banking77", "exchange_rate|.*wrong_exchange_rate.*"),
    "identity": ("banking77", ".*verify.*identity"),
    "leave": ("clinc150", "pto_.*"),
    "car": ("clinc150", "oil_change_.*|tire_.*"),
    "restaurant": ("clinc150", ".*_reservations?"),
    "haskell": ("stackoverflow", "19"),
}
SHORT_CORPORA = "huffpost_headlines", "searchsnippets", "stackoverflow"
LONG_CORPORA = "news2017", "rcv1_c50", "nips_abstracts", "reuters21578"
SENTENCE_WORDS = range(8, 31)
MODELS = {
    "sawetm": sawtopic.SawETM,
    "sawetm-given": partial(sawtopic.SawETM, (128, 32, 8)),
    "lda": partial(sawtopic.LDA, 128),
    "hdp": partial(sawtopic.HDP, max_topics=256),
    "diln": partial(sawtopic.DILN, max_topics=256),
}


def load_real_texts(gold, rng: np.random.Generator, count: int) -> list[str]:
    texts = {row["text"] for name in SHORT_CORPORA for row in gold.load_corpus(name)}
    for name in LONG_CORPORA:
        for row in gold.load_corpus(name):
            sentences = (text.split() for text in re.split(r"(?<=[.!?])\s+", row["text"]))
            texts.update(" ".join(words) for words in sentences if len(words) in SENTENCE_WORDS)
    return sorted(texts)


def generate_texts(gold, rng: np.random.Generator, count: int) -> list[str]:
    """Draw the words of each text from the headlines of one class, or of two."""
    words_by_class = defaultdict(list)
    for row in gold.load_corpus(SHORT_CORPORA[0]):
        words_by_class[row["label"]] += row["text"].split()
    groups, texts = list(words_by_class.values()), []
    for mixture in rng.dirichlet(np.full(len(groups), 0.5 / len(groups)), count):
        sources = [groups[index] for index in rng.choice(len(groups), 16, p=mixture)]
        pairs = zip(sources, rng.random(len(sources)), strict=True)
        texts.append(" ".join(words[int(quantile * len(words))] for words, quantile in pairs))
    return texts


BACKGROUNDS = {"real": load_real_texts, "generated": generate_texts}


def build_texts(gold, background_name: str, document_count: int, seed: int):
    """Return the training texts, each one's theme index or -1, and held-out texts."""
    rng, themes = np.random.default_rng(seed), []
    for name, pattern in THEMES.values():
        rows = gold.load_corpus(name)
        themes.append([row["text"] for row in rows if re.fullmatch(pattern, row["label"])])
    theme_texts = set().union(*themes)
    texts = BACKGROUNDS[background_name](gold, rng, document_count + HELD_OUT_SIZE)
    background = [text for text in texts if text not in theme_texts]
    # The held-out texts have the themes in the same proportion.
    theme_size = round(THEME_SIZE * (1 + HELD_OUT_SIZE / document_count))
    sizes = [document_count + HELD_OUT_SIZE - len(themes) * theme_size] + [theme_size] * len(themes)
    texts = [
        group[index]
        for group, size in zip([background, *themes], sizes, strict=True)
        for index in rng.choice(len(group), size, replace=False)
    ]
    labels = np.repeat(np.arange(-1, len(themes)), sizes)
    training, held_out = np.split(rng.permutation(len(texts)), [document_count])
    return [texts[row] for row in training], labels[training], [texts[row] for row in held_out]


def score_themes(topics: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return themes x (precision, recall)."""
    sizes, scores = np.bincount(topics) + 1e-9, []
    for theme in range(labels.max() + 1):
        hits = np.bincount(topics[labels == theme], minlength=len(sizes))
        best = np.argmax(hits / (sizes + hits.sum()))
        scores.append((hits[best] / sizes[best], hits[best] / hits.sum()))
    return np.array(scores)


def measure_model(model, corpus: sawtopic.Corpus, labels: np.ndarray, held_out) -> list[str]:
    start = time.process_time()
    model.fit(corpus)
    seconds = time.process_time() - start
    scores = score_themes(model.transform(corpus).argmax(axis=1), labels)
    return [
        str(len(model.components_)),
        *(f"{precision:.2f}, {recall:.2f}" for precision, recall in scores),
        f"{model.completion_perplexity(held_out):.0f}",
        f"{seconds:.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="+", choices=MODELS)
    parser.add_argument("--background", choices=BACKGROUNDS, default="real")
    parser.add_argument("--documents", type=int, default=200_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shared", type=Path, default=Path(__file__).parents[2] / "shared")
    options = parser.parse_args()
    sys.path.insert(0, str(options.shared / "bench"))
    warnings.simplefilter("ignore", sawtopic.UnknownWordsWarning)
    gold = importlib.import_module("gold")
    texts, labels, held_out = build_texts(gold, options.background, options.documents, options.seed)
    corpus = sawtopic.Corpus(texts)
    print(f"| Model | Topics | {' | '.join(THEMES)} | Perplexity | CPU s |")
    print("|---|" + "--:|" * (len(THEMES) + 3))
    for name in options.models:
        model = MODELS[name](random_state=options.seed, n_jobs=1)
        cells = measure_model(model, corpus, labels, held_out)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
