"""The two steps that the entailment models take for one, however the pair is put to them."""

import re
from typing import NamedTuple

from evalkit.judges.embedded.words import NOT, terms


class _Step(NamedTuple):
    """How a source gives the earlier stage, how a claim says that the later is reached, and any word for that."""

    earlier: str
    reached: str
    later: str


_WAS = r"\b(?:was|were|has been|have been|(?:status|state)\W+(?:is )?) ?(?:already |successfully )?"
_STEPS = (
    _Step(
        r"shipped|dispatched|in transit|out for delivery|发货|寄出|运输中|派送中",
        rf"{_WAS}delivered\b|已经?被?(?:签收|送达)",
        r"delivered|arrived|received|signed for|已经?被?(?:签收|送达|送到|收到)",
    ),
    _Step(
        r"submitted|pending|under review|提交|受理|审核中",
        rf"{_WAS}approved\b|已经?(?:获批|批准|通过)",
        r"approv|accepted|granted|批|通过",
    ),
)
_CONDITION = re.compile(r"(?i)\b(?:if|once|when|after|until|whether)\b|如果|若|是否")


def overtaken_stage(claim: str, source: str) -> str | None:
    """The stage that the source stops at, if the claim says that the next one is reached.

    >>> [overtaken_stage(f"It {verb} delivered.", "It has shipped.") for verb in ("was", "will be")]
    ['shipped', None]
    """
    for step in _STEPS:
        if not (said := re.search(step.reached, claim, re.I)) or re.search(step.later, source, re.I):
            continue
        before = claim[: said.start()]
        if (stage := re.search(step.earlier, source, re.I)) and not (
            _CONDITION.search(before) or NOT in terms(before)
        ):
            return stage[0]
    return None
