"""Which parts of a response state something that could be unsupported."""

import re
from pathlib import Path

import yaml

from evalkit.judges.embedded.sentences import sentences
from evalkit.judges.embedded.words import NOT, figures, terms

_CODE = re.compile(r"```(?!json|text|markdown).*?```", re.S)
_SHORTHAND = {
    "SOURCE": "(context|documents?|documentation|information|sources?|passages?|text|articles?|knowledge base)",
    "'m": "('m| am)",
    "'ll": "('ll| will)",
    "'d": "('d| would)",
    "'ve": "('ve| have)",
    "\n": "|",
}
_PHRASES = {
    kind: re.sub("|".join(_SHORTHAND), lambda short: _SHORTHAND[short[0]], lines)
    for kind, lines in yaml.safe_load(
        Path(__file__).with_name("phrases.yaml").read_text(encoding="utf-8")
    ).items()
}
_OPENER = re.compile(
    rf"(({_PHRASES['interjections']})\s*([,.!:;—–]+|- |$)\s*|({_PHRASES['lead_ins']}) )+", re.I
)
_COURTESY = re.compile(_PHRASES["courtesies"], re.I)
_DEFLECTION = re.compile(_PHRASES["deflections"], re.I)
# A courtesy or a refusal can carry a claim behind it: "I can't refund it, because it was bought in May."
_JOINT = re.compile(r",? \b(?:but|because|however,?)\s|, (?:as|since)\s|\s?[;—]\s?| [–-] |: ", re.I)
_COMMA = re.compile(r", (?=\S+ \S+ \S)")
_TAGGED_ON = re.compile(
    r"[,;—] ?(?:(?:and|so|but) )?(?=(?:would|do|can|shall|is) (?:you|I|there)\b|(?:please )?let me know|feel free)"
)


def is_question(sentence: str) -> bool:
    return sentence.rstrip("\"'”’) !").endswith(("?", "？"))


def yes_or_no(response: str) -> bool | None:
    """The yes or no that a response opens with, if it does."""
    match = re.match(r"\W*(yes|yeah|yep|true|no|nope|false)\s*(?:[^\w\s]|$)", response, re.I)
    return match[1][0].lower() in "yt" if match else None


def claims(response: str) -> list[str]:
    """The statements of a response, without its greetings, questions, offers, refusals, headings and code.

    >>> claims("Hi Ana! Sorry, I can't refund it, because the sale was final. Anything else?")
    ['the sale was final.']
    """
    found = sentences(_CODE.sub("\n", response).replace("’", "'"))
    parts = (part for sentence in found for part in _without_tag(sentence))
    return list(dict.fromkeys(claim for part in parts if (claim := _claim(part))))


def _without_tag(sentence: str) -> list[str]:
    """A statement apart from an offer tagged on to it. A condition belongs to its offer."""
    conditional = re.match(r"(?i)(?:if|should|once|when|to)\b", sentence)
    return [sentence] if conditional else _TAGGED_ON.split(sentence, maxsplit=1)


def _claim(sentence: str) -> str | None:
    if opener := _OPENER.match(sentence):
        sentence = sentence[opener.end() :]
    if told := re.match(r"did you know (?:that )?(.*)\?", sentence, re.I):
        sentence = told[1]
    if is_question(sentence) or (sentence.endswith(":") and not figures(sentence)):
        return None
    courtesy = _COURTESY.match(sentence)
    if courtesy or _DEFLECTION.match(sentence):
        joint = _JOINT.search(sentence) or (courtesy and _COMMA.search(sentence))
        return _claim(sentence[joint.end() :]) if joint else None
    return sentence if set(terms(sentence)) - {NOT} else None
