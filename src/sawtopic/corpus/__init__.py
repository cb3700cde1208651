"""Documents in, sparse counts out. Knows nothing of models."""

from sawtopic.corpus.corpus import Corpus
from sawtopic.corpus.reading import read
from sawtopic.corpus.tokenizer import Tokenizer

__all__ = ["Corpus", "Tokenizer", "read"]
