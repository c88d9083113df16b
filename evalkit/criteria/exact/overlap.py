"""F1, ROUGE, BLEU and GLEU: the words that a response shares with the ground truth."""

from functools import partial

import numpy as np
import polars as pl
from rapidfuzz.distance import LCSseq

from evalkit.criteria.exact.cell_frames import in_pairs, scored
from evalkit.criteria.exact.ngrams import Counts, Words
from evalkit.criteria.exact.tokenize import ARTICLES, rouge_words, squad_words
from evalkit.criteria.exact.treebank import treebank_words

# The longest common subsequence takes time in proportion to the product of the lengths.
LONGEST_PAIR = 200_000**2
_ORDERS = (1, 2, 3, 4)
# Most of the work on a batch is in polars and numpy, which let other threads run.
_THREADS = min(pl.thread_pool_size(), 4)


def f1(fields: pl.DataFrame) -> pl.DataFrame:
    return in_pairs(fields, _f1, threads=_THREADS)


def rouge_1(fields: pl.DataFrame) -> pl.DataFrame:
    return in_pairs(fields, partial(_rouge_n, n=1), threads=_THREADS)


def rouge_2(fields: pl.DataFrame) -> pl.DataFrame:
    return in_pairs(fields, partial(_rouge_n, n=2), threads=_THREADS)


def rouge_l(fields: pl.DataFrame) -> pl.DataFrame:
    return in_pairs(fields, _rouge_l, threads=_THREADS)


def bleu(fields: pl.DataFrame) -> pl.DataFrame:
    return in_pairs(fields, _bleu)


def gleu(fields: pl.DataFrame) -> pl.DataFrame:
    return in_pairs(fields, _gleu)


def _f1(responses: pl.Series, truths: pl.Series) -> pl.DataFrame:
    said, true = (Words.split(squad_words(texts), without=ARTICLES) for texts in (responses, truths))
    return _or_equal(
        _f_measure(said.shared(true, 1), said.lengths, true.lengths), said, true, responses, truths
    )


def _rouge_n(responses: pl.Series, truths: pl.Series, n: int) -> pl.DataFrame:
    said, true = (Words.split(rouge_words(texts)) for texts in (responses, truths))
    return _or_equal(
        _f_measure(said.shared(true, n), said.count(n), true.count(n)), said, true, responses, truths
    )


def _rouge_l(responses: pl.Series, truths: pl.Series) -> pl.DataFrame:
    said, true = (Words.split(rouge_words(texts)) for texts in (responses, truths))
    too_long = said.lengths * true.lengths > LONGEST_PAIR
    pairs = zip(said, true, too_long.tolist(), strict=True)
    shared = np.array([0 if refused else LCSseq.similarity(one, other) for one, other, refused in pairs])
    made = _or_equal(_f_measure(shared, said.lengths, true.lengths), said, true, responses, truths)
    reason = "These texts are too long for rouge_l, whose limit is 200,000 words on each side. Use rouge_2."
    return _replaced(made, pl.Series(too_long), None, reason, "error")


def _bleu(responses: pl.Series, truths: pl.Series) -> pl.DataFrame:
    said, true = (Words.split(treebank_words(texts)) for texts in (responses, truths))
    shared = np.array([said.shared(true, n) for n in _ORDERS])
    length = np.maximum(said.lengths, 1)
    # Chen and Cherry's fourth smoothing: the k-th order with no match counts ln(length) / (5 * 2^k) matches.
    smoothed = np.where(shared > 0, shared, np.log(length) / (5 * 2.0 ** np.cumsum(shared == 0, axis=0)))
    precisions = smoothed / np.maximum([said.count(n) for n in _ORDERS], 1)
    # A one-word response has nothing to smooth with, and NLTK then leaves those orders out.
    mean = np.where(precisions > 0, precisions, 1).prod(axis=0) ** (1 / len(_ORDERS))
    brevity = np.exp(np.minimum(1 - true.lengths / length, 0))
    return scored(np.where(shared[0] > 0, brevity * mean, 0))


def _gleu(responses: pl.Series, truths: pl.Series) -> pl.DataFrame:
    said, true = (Words.split(treebank_words(texts)) for texts in (responses, truths))
    shared = np.sum([said.shared(true, n) for n in _ORDERS], axis=0)
    longer = np.sum([np.maximum(said.count(n), true.count(n)) for n in _ORDERS], axis=0)
    return scored(shared / np.maximum(longer, 1))


def _f_measure(shared: Counts, said: Counts, true: Counts) -> pl.DataFrame:
    precision, recall = (100 * shared // np.maximum(total, 1) for total in (said, true))
    # Each distinct reason is written once, which is quicker and smaller than once a row.
    kinds, places = np.unique(101 * precision + recall, return_inverse=True)
    reasons = pl.Series([f"Precision {kind // 101}%, recall {kind % 101}%." for kind in kinds.tolist()])
    return scored(2 * shared / np.maximum(said + true, 1), reasons.gather(places))


def _or_equal(
    made: pl.DataFrame, said: Words, true: Words, responses: pl.Series, truths: pl.Series
) -> pl.DataFrame:
    """Without this the right choice "A", which F1 takes for an article, would score 0."""
    wordless = pl.Series(said.lengths + true.lengths == 0)
    if not wordless.any():
        return made
    one, other = (
        texts.str.strip_chars().str.strip_chars(".()").str.to_lowercase() for texts in (responses, truths)
    )
    equal = (one == other) & ((one != "") | (responses == truths))
    return _replaced(made, wordless & equal, 1.0, "The texts are the same.", "scored")


def _replaced(made: pl.DataFrame, rows: pl.Series, *cell: float | str | None) -> pl.DataFrame:
    if not rows.any():
        return made
    return made.select(
        pl.when(rows).then(pl.lit(value)).otherwise(name).alias(name)
        for name, value in zip(made.columns, cell, strict=True)
    )
