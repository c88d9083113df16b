"""Checks on the response's text: equality, substrings, patterns and closeness of meaning."""

import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import Literal

import numpy as np
import polars as pl
import regex

from evalkit.criteria.evaluator import Verdict
from evalkit.criteria.exact.cell_frames import brief, cells, in_pairs, scored, yes_or_no
from evalkit.criteria.exact.tokenize import normalized
from evalkit.data.fields.text_cells import as_text
from evalkit.data.json_values import structure, to_text
from evalkit.errors import SettingError

# A pattern that backtracks can take years on one unlucky row.
PATTERN_SECONDS = 1.0

# A column of booleans does not remember whether JSON, Python or a spreadsheet spelled them.
_BOOLEANS = (["true", "True", "TRUE"], ["false", "False", "FALSE"])


def exact_match(fields: pl.DataFrame, *, ignore_case: bool = False) -> pl.DataFrame:
    def score(responses: pl.Series, truths: pl.Series) -> pl.DataFrame:
        ours, theirs = (_plain(texts, ignore_case).str.strip_chars() for texts in (responses, truths))
        same = ours == theirs
        for spellings in _BOOLEANS:
            same |= ours.is_in(spellings) & theirs.is_in(spellings)
        return scored(same)

    return in_pairs(fields, score)


def contains(
    fields: pl.DataFrame,
    *,
    text: str | list[str] | None = None,
    require: Literal["all", "any"] = "all",
    ignore_case: bool = False,
) -> pl.DataFrame:
    def holds_truth(responses: pl.Series, truths: pl.Series) -> pl.DataFrame:
        wanted = _plain(truths, ignore_case).str.strip_chars()
        # Polars would build a regular expression for each row, which is slow and has a size limit.
        pairs = zip(_plain(responses, ignore_case).to_list(), wanted.to_list(), strict=True)
        found = [truth in response for response, truth in pairs]
        if not wanted.str.contains(r"^\[|\n\n").any():
            return scored(found)
        rows = zip(found, _plain(responses, ignore_case).to_list(), truths.to_list(), strict=True)
        return cells(Verdict(1, None) if whole else holds_phrases(*row) for whole, *row in rows)

    def holds_phrases(response: str, truth: str) -> Verdict:
        # A list arrives as JSON text, or with a blank line between its entries.
        listed = parsed if isinstance(parsed := structure(truth), list) else truth.split("\n\n")
        phrases = [phrase for entry in listed if entry is not None and (phrase := to_text(entry).strip())]
        if not phrases:
            return Verdict(None, "This row has no phrases.", "skipped")
        there = [_plain_text(phrase, ignore_case) in response for phrase in phrases]
        holds = all(there) if require == "all" else any(there)
        deciding = (
            repr(brief(phrase)) for phrase, found in zip(phrases, there, strict=True) if found == holds
        )
        return Verdict(float(holds), f"{'Found' if holds else 'Not found'}: {', '.join(deciding)}.")

    if text is None:
        return in_pairs(fields, holds_truth)
    texts = [text] if isinstance(text, str) else text
    if not texts or not all(texts):
        raise SettingError("contains needs some text to look for. Empty text is in every response.")
    responses = _plain(fields["response"].fill_null(""), ignore_case)
    found = [
        pl.lit(responses.str.contains(one, literal=True)) for one in _plain(pl.Series(texts), ignore_case)
    ]
    holds = pl.all_horizontal(found) if require == "all" else pl.any_horizontal(found)
    # The reason names the texts that decided the score, since the check may be there to forbid them.
    names = [
        pl.when(there == holds).then(pl.lit(repr(brief(one))))
        for there, one in zip(found, texts, strict=True)
    ]
    label = pl.when(holds).then(pl.lit("Found")).otherwise(pl.lit("Not found"))
    reason = pl.format("{}: {}.", label, pl.concat_str(names, separator=", ", ignore_nulls=True))
    return scored(pl.select(holds).to_series(), reason)


def matches_pattern(
    fields: pl.DataFrame, *, pattern: str | None = None, full_match: bool = False, ignore_case: bool = False
) -> pl.DataFrame:
    def verdict(response: str, pattern: str | None) -> Verdict:
        if not pattern:
            return Verdict(None, "This row has no pattern.", "skipped")
        try:
            found = pattern_finder(pattern, full_match, ignore_case)(response)
        except SettingError as error:
            return Verdict(None, str(error), "error")
        return yes_or_no(None if found else f"The response does not match {brief(pattern)}")

    if pattern == "":
        raise SettingError("regex needs a pattern that is not empty.")
    if pattern:
        pattern_finder(pattern, full_match, ignore_case)
    patterns = [pattern] * len(fields) if pattern else as_text(fields["pattern"]).to_list()
    return cells(map(verdict, fields["response"].fill_null("").to_list(), patterns))


@lru_cache(maxsize=256)
def pattern_finder(
    pattern: str, full_match: bool = False, ignore_case: bool = False
) -> Callable[[str], bool]:
    """Whether a text matches. A bad pattern, or one that takes too long on a text, raises SettingError."""
    try:
        compiled = regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
    except (regex.error, RecursionError) as error:
        raise SettingError(f"{brief(pattern)} is not a regular expression: {error}.") from None

    def found(text: str) -> bool:
        try:
            if full_match:
                return bool(compiled.fullmatch(text.strip(), timeout=PATTERN_SECONDS))
            return bool(compiled.search(text, timeout=PATTERN_SECONDS))
        except TimeoutError:
            raise SettingError(
                f"The pattern {brief(pattern)} took over {PATTERN_SECONDS:g} s on this row. "
                "Write it without a repeat inside a repeat."
            ) from None

    return found


def embedding_similarity(fields: pl.DataFrame) -> pl.DataFrame:
    def score(responses: pl.Series, truths: pl.Series) -> pl.DataFrame:
        from evalkit.local_models.embedding import embed

        texts, places = np.unique(np.array([*responses, *truths], dtype=object), return_inverse=True)
        said, true = np.split(embed(texts.tolist())[places], 2)
        # Rounded so that equal texts score 1, and not a hair under it.
        return scored(np.clip((said.astype(np.float64) * true).sum(axis=1), 0, 1).round(5))

    return in_pairs(fields, score)


def _plain(texts: pl.Series, ignore_case: bool) -> pl.Series:
    texts = normalized(texts).str.replace_all("\r\n", "\n", literal=True)
    # Through upper case, so that "ß" equals "SS" and a final sigma any other.
    return texts.str.to_uppercase() if ignore_case else texts


def _plain_text(text: str, ignore_case: bool) -> str:
    text = unicodedata.normalize("NFC", text).replace("\r\n", "\n")
    return text.upper() if ignore_case else text
