"""Noticing that a server read only a part of the prompt. Ollama, for one, cuts it and still answers 200."""

import re
from dataclasses import replace

from evalkit.errors import RowError
from evalkit.models.requests import Request, text_of
from evalkit.models.tokens import most_tokens

# No server's window is smaller, so a shorter prompt with a tiny count only shows that the count is made up.
_SMALLEST_WINDOW = 2048
_LEAST_BELIEVABLE = 256
_MOST_KEPT = 13
# Pieces that no tokenizer merges with a neighbour. Runs of spaces and punctuation, which shrink to almost
# nothing, are not counted.
_PIECE = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{1,4}|\d{1,4}|[^\W\d_\u3040-\u9fff\uac00-\ud7af]{1,16}")


def is_far_below(request: Request, estimated: int, reported: int) -> bool:
    """Whether the server counted fewer tokens than any tokenizer could make of the text."""
    if not reported or reported > 0.7 * estimated:
        return False
    if reported < _LEAST_BELIEVABLE and estimated <= _SMALLEST_WINDOW:
        return False
    # Some servers leave a cached prefix out of their count, and instructions are the usual prefix.
    text = " ".join(text_of(message) for message in request.messages if message["role"] != "system")
    fewest = min(len(_PIECE.findall(text)), len(text) // 4)
    return fewest > _LEAST_BELIEVABLE and reported < 0.8 * fewest


def looks_cut(request: Request, reported: int, longest_read: int) -> bool:
    """Whether the count is one that a cut leaves: a usual window, or in newer Ollama about half of any window."""
    is_power_of_two = 1 in (reported.bit_count(), (reported + 1).bit_count())
    if is_power_of_two and reported == longest_read >= _SMALLEST_WINDOW - 1:
        return True
    # The half comes with half of the few tokens that are kept from the start: 2,050 of 4,096.
    is_half = reported % 512 <= _MOST_KEPT or reported % 500 <= _MOST_KEPT
    window = 2 * (reported - _MOST_KEPT)
    return is_half and reported >= 1000 and longest_read <= 2 * reported and most_tokens(request) > window


def lengthened(request: Request) -> Request:
    """The request with a few more words. If the server's count stays the same, its window was full."""
    last = request.messages[-1]
    more = " (end of the text)" * 4
    content = last.get("content") or ""
    longer = content + more if isinstance(content, str) else [*content, {"type": "text", "text": more}]
    return replace(request, messages=[*request.messages[:-1], {**last, "content": longer}])


def cut_error(name: str, estimated: int, reported: int) -> RowError:
    return RowError(
        f"The server cut the prompt: {name!r} read only {reported:,} tokens of about "
        f"{max(estimated, reported):,}, so its reply is not used. Give the model a longer context window "
        "(for Ollama, set OLLAMA_CONTEXT_LENGTH)."
    )
