"""Two texts side by side, with the words that differ marked."""

import re

from markupsafe import Markup, escape
from rapidfuzz.distance import Indel

from evalkit.report.rendering import macros

# Chinese and Japanese put no spaces between words, so each of their characters is a token.
_TOKEN = re.compile(r"[^\W\u3040-\u9fff]+ ?|.", re.DOTALL)
# The time of an alignment grows with the square of the length.
_MOST_TOKENS = 20_000


def marked(before: str, after: str) -> tuple[Markup, Markup]:
    """Both texts as HTML, with what was removed in `del` and what was added in `ins`.

    >>> print(*marked("Pay <b> in 30 days", "Pay <b> in 14 days now"), sep="\\n")
    Pay &lt;b&gt; in <del>30 </del>days
    Pay &lt;b&gt; in <ins>14 </ins>days <ins>now</ins>
    """
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    if max(len(old), len(new)) > _MOST_TOKENS:
        old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    left, right = [], []
    for step in Indel.opcodes([token.rstrip(" ") for token in old], [token.rstrip(" ") for token in new]):
        removed = str(escape("".join(old[step.src_start : step.src_end])))
        added = str(escape("".join(new[step.dest_start : step.dest_end])))
        left.append(f"<del>{removed}</del>" if step.tag == "delete" else removed)
        right.append(f"<ins>{added}</ins>" if step.tag == "insert" else added)
    return Markup("".join(left)), Markup("".join(right))


def side_by_side(before: str, after: str, titles: tuple[str, str]) -> Markup:
    return Markup(macros("rows").sides(zip(titles, marked(before, after), strict=True)))
