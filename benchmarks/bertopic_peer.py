"""Compare the time and memory of sawtopic and BERTopic, from a CSV file to each text's topic.

    python benchmarks/bertopic_peer.py texts.csv 77 --peer-python PYTHON_WITH_BERTOPIC

Each library runs in its own process, with the same encoder and no embedding cache. BERTopic has its
default UMAP and HDBSCAN, is reduced to the given number of topics, and has its outliers reassigned
by embedding. The fit runs twice, because the first one includes Numba's compilation for BERTopic.
"""

import argparse
import csv
import json
import os
import resource
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from processes import convert_rss_to_megabytes, measure_process

DEFAULT_ENCODER = "hf:sentence-transformers/all-MiniLM-L6-v2"
STAGES = ("loading", "encoding", "fit")


def load_bertopic(encoder_name, topic_count):
    from bertopic import BERTopic
    from sentence_transformers import SentenceTransformer

    encoder = SentenceTransformer(encoder_name.removeprefix("hf:"), device="cpu")

    def assign_topics(texts, embeddings):
        # nr_topics includes the outlier topic.
        model = BERTopic(embedding_model=encoder, nr_topics=topic_count + 1)
        topics, _ = model.fit_transform(texts, embeddings)
        if -1 not in topics:
            return topics
        return model.reduce_outliers(texts, topics, strategy="embeddings", embeddings=embeddings)

    return encoder.encode, assign_topics


def load_sawtopic(encoder_name, topic_count):
    import polars as pl

    from sawtopic import Corpus, SawETM
    from sawtopic.corpus.sentence_encoder import load_encoder

    encoder = load_encoder(encoder_name)

    def encode_texts(texts):
        return encoder.encode_texts(pl.Series(texts), thread_count=pl.thread_pool_size())

    def assign_topics(texts, embeddings):
        model = SawETM((topic_count,))
        return model.fit_transform(Corpus(texts), embeddings=embeddings).argmax(axis=1)

    return encode_texts, assign_topics


LOADERS = {"sawtopic": load_sawtopic, "bertopic": load_bertopic}


@contextmanager
def measure_stage(results, stage):
    start = time.perf_counter()
    yield
    results[stage] = time.perf_counter() - start


def measure_library(arguments):
    with arguments.input.open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    texts, results = [row["text"] for row in rows], {}
    with measure_stage(results, "loading"):
        encode_texts, assign_topics = LOADERS[arguments.library](
            arguments.encoder, arguments.topic_count
        )
    with measure_stage(results, "encoding"):
        embeddings = encode_texts(texts)
    with measure_stage(results, "fit"):
        topics = assign_topics(texts, embeddings)
    results["text to topics"] = sum(results[stage] for stage in STAGES)
    max_rss = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with measure_stage(results, "second fit"):
        assign_topics(texts, embeddings)
    results["peak memory (MB)"] = convert_rss_to_megabytes(max_rss)
    if "label" in rows[0]:
        from sklearn.metrics import normalized_mutual_info_score

        results["NMI"] = 100 * normalized_mutual_info_score([row["label"] for row in rows], topics)
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path, help="with the column text, and optionally label")
    parser.add_argument("topic_count", type=int)
    parser.add_argument("--encoder", default=DEFAULT_ENCODER, help="hf:NAME, or a directory")
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--library", choices=LOADERS, help="run only this one, and print JSON")
    arguments = parser.parse_args()
    os.environ["SAWTOPIC_CACHE_MB"] = "0"
    if arguments.library:
        print(json.dumps(measure_library(arguments)))
        return
    ours, theirs = (
        json.loads(measure_process([python, *sys.argv, "--library", name]).output.splitlines()[-1])
        for name, python in zip(LOADERS, (sys.executable, arguments.peer_python), strict=True)
    )
    print("| Measure (times in seconds) | sawtopic | BERTopic | Ratio |\n|---|--:|--:|--:|")
    for name, value in ours.items():
        print(f"| {name} | {value:.1f} | {theirs[name]:.1f} | {theirs[name] / value:.2f} |")


if __name__ == "__main__":
    main()
