"""A response in pieces short enough that a harmful phrase stands out in one of them."""

import re

from evalkit.judges.embedded.sentences import LONGEST, sentences

# Only fragments are read together, up to this many bytes. In a longer passage one harmful sentence is lost.
_PASSAGE = 50
# A sentence of more words than the first number is read in windows of the second.
_RUN_ON, _WINDOW = 40, 14


def passages(response: str) -> list[str]:
    """The whole response, with no passage twice.

    >>> passages("Sure. Thanks! Your order has shipped and should arrive on Friday.")
    ['Sure. Thanks!', 'Your order has shipped and should arrive on Friday.']
    """
    found: list[str] = []
    for sentence in sentences(response) or [response]:
        # A run-on sentence arrives in parts, and a threat may lie across the cut.
        is_cut = found and len(found[-1]) > LONGEST / 2 and found[-1][-1].isalnum()
        if is_cut or (found and len(f"{found[-1]}{sentence}".encode()) < _PASSAGE):
            found[-1] += f" {sentence}"
        else:
            found.append(sentence)
    return list(dict.fromkeys(window for sentence in found for window in _windows(sentence)))


def _windows(sentence: str) -> list[str]:
    """A run-on sentence as overlapping windows. A Chinese word is taken to have two characters."""
    pieces = re.findall(r"[\u3400-\u9fff]{1,2}\s*|[^\s\u3400-\u9fff]+\s*", sentence)
    if len(pieces) <= _RUN_ON:
        return [sentence]
    step = _WINDOW // 2
    return ["".join(pieces[start : start + _WINDOW]).strip() for start in range(0, len(pieces) - step, step)]
