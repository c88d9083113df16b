"""How the embedded judge words a verdict, and how it marks those that it is unsure of."""

import math

from evalkit.criteria.evaluator import Verdict

# Summaries find the doubtful verdicts by these words, which stay in the reason wherever the row is stored.
CLOSE_CALL = "This is a close call for the embedded judge."
CANNOT_TELL = "The embedded judge cannot tell"
# The default pass mark of every evaluator that it serves.
CUT = 3
# Log-odds nearer to zero than this, which is a probability between 27% and 73%, make a close call.
_CLOSE = 1.0


def graded(odds: float, reason: str, low: float = 1, high: float = 5) -> Verdict:
    """Log-odds as a score from `low` to `high`, with zero at the pass mark.

    >>> [graded(odds, "", 0, 7).score for odds in (-20, 0, 20)]
    [0.0, 3.0, 7.0]
    """
    leaning = math.tanh(odds / 2)
    score = round(CUT + leaning * (high - CUT if leaning > 0 else CUT - low), 3)
    return Verdict(score, f"{reason} {CLOSE_CALL}" if abs(odds) < _CLOSE else reason)


def cannot_tell(why: str) -> Verdict:
    """A row that neither passes nor fails."""
    return Verdict(None, f"{CANNOT_TELL}: {why} Ask an LLM judge or a person.", "skipped")


def other_language(what: str) -> Verdict:
    return cannot_tell(f"it reads English and Chinese, and the {what} has text in another language.")


def quoted(text: str, limit: int = 240) -> str:
    """Evidence for a reason, cut to a length that can be read at a glance."""
    return f"“{text if len(text) <= limit else text[: limit - 1].rstrip() + '…'}”"


MEDIA = cannot_tell("it cannot see images or hear audio.")
