"""Questions, and what a yes or a no to one of them asserts."""

import re

from evalkit.judges.embedded.sentences import sentences

_AUXILIARY = "am|is|are|was|were|do|does|did|can|could|will|would|should|may|must|has|have"
_YES_OR_NO = re.compile(
    r"\W*(?:(?:sorry|unfortunately|抱歉)\W+)?"
    r"(?:(?P<yes>yes|yeah|yep|true|sure|absolutely|certainly|of course|当然|是的?|对的?|有的?|可以的?|能|支持)"
    r"|no|nope|false|不是?的?|不可以|不行|不能|没有|不支持|否)"
    r"\s*(?:[^\w\s-]|- |$)",
    re.I,
)
_INVERTED = re.compile(
    rf"(?:^|, )(?P<verb>{_AUXILIARY}) (?P<subject>(?:(?:the|my|your|our|an?|this|these) )?\S+(?: ones?)?) "
    r"(?P<rest>.+)\?",
    re.I,
)
# Chinese also asks by naming both ways, as in 能不能 and 有没有.
_EITHER_WAY = re.compile(r"是否|(\w)(?:[不没]\1|(?<=[能可])否)")
_OPENS_QUESTION = re.compile(rf"(?:what|when|where|which|who|why|how|{_AUXILIARY})\b", re.I)
_COURTESY = re.compile(r"(?i)\b(?:(?:can|could|would|will) you|please)\b ?|^请|帮我")
_OTHER_SIDE = {"i": "you", "my": "your", "me": "you", "you": "we", "your": "our", "am": "are"}


def is_question(sentence: str) -> bool:
    return sentence.rstrip("\"'”’) !").endswith(("?", "？", "吗"))


def opens_question(clause: str) -> bool:
    """Whether it starts as an English question does. Users often leave out the question mark."""
    return bool(_OPENS_QUESTION.match(clause))


def yes_or_no(response: str) -> bool | None:
    """The yes or no that a response opens with, if it does."""
    match = _YES_OR_NO.match(response)
    return bool(match["yes"]) if match else None


def requested(query: str) -> str:
    """A request as a bare command, which the entailment models read as a deed.

    >>> requested("Hi. Could you cancel order K7, please?"), requested("请帮我充值")
    ('cancel order K7.', '充值.')
    """
    asked = max(sentences(query[-400:]), key=len, default="")
    return _COURTESY.sub("", asked).strip(" ,.?!。？！吗") + "."


def affirmed(query: str) -> str | None:
    """What a yes to the query's last question would assert, or None if it takes no yes or no.

    >>> affirmed("I moved. Can I keep my number?"), affirmed("可以开发票吗？"), affirmed("Why?")
    ('you can keep your number.', '可以开发票。', None)
    """
    question = next(
        (sentence for sentence in reversed(sentences(query)) if is_question(sentence)),
        query.strip()[-400:] + "?",
    )
    if chinese := re.fullmatch(r"(?:请问\W?)?(.+)吗\W*", question):
        return f"{chinese[1]}。"
    if _EITHER_WAY.search(question):
        return _EITHER_WAY.sub(r"\1", question).removeprefix("请问").strip("，?？呢") + "。"
    if not (match := _INVERTED.search(question)):
        return None
    verb = "" if match["verb"].lower() in ("do", "does", "did") else match["verb"].lower()
    stated = f"{match['subject']} {verb} {match['rest']}".split()
    return " ".join(_OTHER_SIDE.get(word.lower(), word) for word in stated) + "."
