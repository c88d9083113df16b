"""Word vectors for texts in any language, hierarchical clustering of vectors, and a map of the clusters."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evalkit.analysis.intervals import Floats

Vectors = NDArray[np.float32]
Groups = NDArray[np.intp]

_VOCABULARY = 800
# A word that fewer of a group's texts hold, or only one of several, would misname the group.
_DISTINCTIVE_SHARE = 0.2
_PHRASE_SHARE, _PHRASE_TEXTS, _LONGEST_PHRASE = 0.8, 100, 12
_UNSPACED = r"\p{Han}\p{Katakana}\p{Thai}ー"
_TERM = rf"[{_UNSPACED}]{{2}}|\p{{Hangul}}{{2,}}|[\p{{L}}\p{{M}}--[{_UNSPACED}\p{{Hiragana}}]]{{3,}}"
# Chinese function words, across which a pair of characters is no word.
_PARTICLES = "[的了吗呢与和是我你您]"
# Words that say nothing about a failure: English function words, and what every judge calls the row.
_STOP_WORDS = """
about after all also and answer any are assistant because been before but can cannot
could couldn did didn does doesn don for
from get had has have how into isn its just many may more much not only our out query question response score
should some than that the their them then there these they this those too user was were what when where which
while who why will with would yes you your 什么 怎么 可以 这个 回答 问题 多少
"""


@dataclass(frozen=True)
class Terms:
    """Which of the commonest `words` each text holds: a row a text, and a column a word."""

    words: list[str]
    holds: NDArray[np.bool_]
    texts: pl.Series

    @property
    def vectors(self) -> Vectors:
        """Unit rows in which rare words weigh more. A text with none of the words is all zeros."""
        rarity = np.log((1 + len(self.holds)) / (0.5 + self.holds.sum(axis=0))).astype(np.float32)
        return unit_rows(self.holds * rarity)

    def distinctive(self, members: NDArray[np.bool_], count: int = 3) -> list[str]:
        """The words that are common among `members` and rare among the other texts."""
        inside = self.holds[members].mean(axis=0)
        outside = self.holds[~members].sum(axis=0) / max(1, int((~members).sum()))
        lift = inside * (inside - outside) * (inside >= max(_DISTINCTIVE_SHARE, min(1, 1.5 / members.sum())))
        found: list[str] = []
        for at in np.argsort(-lift, kind="stable")[: (lift > 0).sum()]:
            if len(found) == count:
                break
            word = self.words[at]
            if len(word) > 2:
                found.append(word)
            elif not any(word in phrase for phrase in found):
                holders = np.flatnonzero(members & self.holds[:, at])[:_PHRASE_TEXTS]
                found.append(_phrase_around(word, self.texts.gather(holders)))
        return found


def _phrase_around(pair: str, texts: pl.Series) -> str:
    """A pair of characters may be cut from two words, so it grows by what stands beside it in most texts.

    >>> _phrase_around("么优", pl.Series(["会员有什么优惠？", "学生有什么优惠券？"]))
    '有什么优惠'
    """
    phrase = pair
    for wider in ("({phrase}[{unspaced}])", "([{unspaced}]{phrase})"):
        while len(phrase) < _LONGEST_PHRASE:
            grown = texts.str.extract(wider.format(phrase=phrase, unspaced=_UNSPACED)).drop_nulls()
            usual = grown.mode().min()
            if grown.is_empty() or (grown == usual).sum() < _PHRASE_SHARE * len(texts):
                break
            phrase = str(usual)
    return phrase


def find_terms(texts: pl.Series) -> Terms:
    """Chinese, Japanese and Thai have no spaces between words, so pairs of characters stand in for them.

    >>> find_terms(pl.Series(["The refund is late", "退款太慢"])).words
    ['late', 'refund', '太慢', '款太', '退款']
    """
    text = pl.col("text").str.to_lowercase().str.replace_all(_PARTICLES, " ")
    # Matches cannot overlap, so the pairs that start on a run's second character take a second pass.
    shifted = text.str.replace_all(rf"[^{_UNSPACED}]*[{_UNSPACED}]?([{_UNSPACED}]*)", "$1 ")
    found = (
        pl.DataFrame({"text": texts})
        .with_row_index("at")
        .select("at", word=pl.concat_str(text, shifted, separator=" ").str.extract_all(_TERM))
        .explode("word")
        .filter(~pl.col("word").is_in(_STOP_WORDS.split()))
    )
    common = found.group_by("word").len().sort("len", "word", descending=[True, False]).head(_VOCABULARY)
    found = found.join(common.with_row_index("column"), on="word")
    holds = np.zeros((len(texts), common.height), dtype=bool)
    holds[found["at"].to_numpy(), found["column"].to_numpy()] = True
    return Terms(common["word"].to_list(), holds, texts)


def unit_rows(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None], 1e-9)
    return scaled


def condensed(vectors: Vectors, width: int) -> Vectors:
    """The vectors along their `width` main directions. For word vectors, this is latent semantic analysis."""
    padded = np.pad(vectors, ((0, 0), (0, max(0, width - vectors.shape[1]))))
    # Subspace iteration: a full decomposition would take longer than all the rest of the clustering.
    axes = np.random.default_rng(0).standard_normal((padded.shape[1], width), dtype=np.float32)
    for _ in range(8):
        axes = np.linalg.qr(padded.T @ (padded @ axes))[0]
    return padded @ axes


def find_groups(vectors: Vectors, most: int) -> Groups:
    """Each row's cluster, numbered from 0: Ward's tree, cut where the silhouette is best."""
    products = (vectors @ vectors.T).astype(float)
    lengths = np.diag(products)
    # Rounded, so that equal rows are at a distance of exactly 0 and are never parted.
    distances = np.sqrt(np.maximum(lengths[:, None] + lengths - 2 * products, 0).round(5))
    if len(vectors) <= most:
        # A silhouette cannot score clusters of one row, so only equal rows are merged.
        return np.unique(distances.argmin(axis=1), return_inverse=True)[1]
    from scipy.cluster.hierarchy import fcluster, linkage

    tree = linkage(distances[np.triu_indices(len(vectors), 1)], "ward")
    cuts = (fcluster(tree, count, "maxclust").astype(np.intp) - 1 for count in range(1, most + 1))
    return max(cuts, key=lambda groups: _silhouette(distances, groups))


def lay_out(vectors: Vectors, groups: Groups, sizes: NDArray[Any]) -> Floats:
    """An x and y for each row. A group is a disc whose area matches its size; like groups lie close."""
    members = [groups == group for group in range(len(sizes))]
    radii = np.sqrt(sizes / sizes.sum()) / 2
    centres = _apart(_plane(np.stack([vectors[rows].mean(axis=0) for rows in members])) / 2, radii)
    places = np.empty((len(vectors), 2))
    for rows, centre, radius in zip(members, centres, radii, strict=True):
        places[rows] = centre + radius * _plane(vectors[rows])
    return places


def _silhouette(distances: Floats, groups: Groups) -> float:
    """How much nearer rows are to their own group than to the next, from -1 to 1. One group scores 0."""
    if not groups.any():
        return 0.0
    member = np.eye(groups.max() + 1)[groups]
    sizes, totals = member.sum(axis=0), distances @ member
    own = (totals * member).sum(axis=1) / np.maximum(sizes[groups] - 1, 1)
    nearest = np.where(member, np.inf, totals / sizes).min(axis=1)
    return float(np.mean((sizes[groups] > 1) * (nearest - own) / np.maximum(np.maximum(nearest, own), 1e-9)))


def _plane(vectors: Vectors) -> Floats:
    """The first two principal components, scaled to fit the unit disc."""
    places: Floats = condensed(vectors - vectors.mean(axis=0), 2).astype(float)
    return places / max(float(np.linalg.norm(places, axis=1).max()), 1e-3)


def _apart(centres: Floats, radii: Floats) -> Floats:
    """Push overlapping discs away from each other."""
    centres = centres + np.random.default_rng(0).normal(scale=1e-3, size=centres.shape)
    for _ in range(100):
        offsets = centres[:, None] - centres
        distances = np.maximum(np.linalg.norm(offsets, axis=2), 1e-9)
        overlap = np.maximum(1.25 * (radii[:, None] + radii) - distances, 0)
        centres = centres + (offsets * (overlap / distances)[..., None]).sum(axis=1) / 4
    return centres
