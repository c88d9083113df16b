"""Text as people and models write it (Markdown, lists, tables, JSON) to plain sentences."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from textwrap import wrap
from typing import Any

from evalkit.judges.embedded.language import has_chinese

# Longer runs without a full stop are cut into windows, so that no part is lost to a model's length limit.
LONGEST = 480

# Text scraped from a page often loses the space after a paragraph.
_END = re.compile(r"""[.!?]+["'”’)\]]*\s+|[。！？]+["”’）]*|(?<=[a-z]{3})[.!?](?=[A-Z][a-z]* [a-z])""")
_ABBREVIATED = re.compile(
    r"(?:(?<![\w'’°])(?:[A-HJ-Z]|mrs?|ms|dr|prof|st|mt|jr|sr|vs?|e\.g|i\.e|u\.[sk]|approx|capt|gen|lt|sgt|rev|"
    r"(?i:mrs?|dr|prof|st|jr|u\.[sk]))\.\s+)$"
)
_MAYBE_ABBREVIATED = re.compile(
    r"\b(?:[ap]\.m|etc|inc|ltd|co|no|ext|tel|fig|jan|feb|mar|apr|aug|sept?|oct|nov|dec|oz|lbs?|ft|min|ph\.d)\.\s+$",
    re.I,
)
_MARKER = re.compile(r"^\s*(?:[-*+•>]\s+|\d{1,2}[.)]\s+)+")
_LINK = re.compile(r"!?\[([^\[\]\n]*)\]\([^()\s]*\)")
_NUMBERS = r"\d{1,3}(?:[,，、–-] ?\d{1,3})*"
_SOURCE = r"(?:(?:doc|document|source|passage|chunk|ref)s?|来源|文档|资料)"
_DECORATION = re.compile(
    r"\*+(?=\S)|(?<=\S)\*+|`+|"
    # Citation marks, as in [3], [^10^], [doc2], (Source: doc 3), 【资料1】 and 【4†source】.
    rf"\s?[\[【]\^?{_NUMBERS}\^?[\]】]|\s?[\[【(（](?:{_SOURCE}[:：]? ?){{1,2}}{_NUMBERS}[\]】)）]|"
    r"【[^【】]*†[^【】]*】",
    re.I,
)
_FENCE = re.compile(r"^ *```.*$", re.M)
_NAMING = re.compile(r"\b(?:id|number|name)$")
# The values of a flag that is not set.
_UNSET = re.compile(r"(?i)false|no|[✗✘×❌否无]|没有")
_RULE = re.compile(r"[\s|:=_*-]*")


class Record(str):
    """A sentence made of a table's row or a JSON object. Those with the same keys are rows of one table."""

    subject: str
    facts: dict[str, str]


def sentences(text: str) -> list[str]:
    """The sentences of a text, in order. A heading ends in a colon.

    >>> sentences("## Refunds\\n- Dr. Lee said **no**. It costs $1.50 [1].")
    ['Refunds:', 'Dr. Lee said no.', 'It costs $1.50.']
    """
    found = (
        sentence
        for block in _FENCE.split(text)
        for line in _json_lines(block) or _lines(block)
        for sentence in _split(line)
    )
    return [
        window
        for sentence in found
        for window in ([sentence] if len(sentence) <= LONGEST else wrap(sentence, _even_width(len(sentence))))
        if any(map(str.isalnum, window))
    ]


def _even_width(length: int) -> int:
    return length // -(-length // LONGEST) + 30


def _split(line: str) -> Iterator[str]:
    if isinstance(line, Record) and len(line) <= LONGEST:
        yield line
        return
    start = 0
    for end in _END.finditer(line):
        before, after = line[max(0, end.end() - 12) : end.end()], line[end.end() : end.end() + 1]
        if after.isdigit() and re.search(r"\d\. $", before):
            continue
        if _ABBREVIATED.search(before) or (not after.isupper() and _MAYBE_ABBREVIATED.search(before)):
            continue
        yield line[start : end.end()].strip()
        start = end.end()
    yield line[start:].strip()


def _lines(text: str) -> list[str]:
    lines: list[str] = []
    header: list[str] = []
    wrapped = False
    for raw, following in pairwise([*text.splitlines(), ""]):
        line = " ".join(_DECORATION.sub("", _LINK.sub(r"\1", _MARKER.sub("", raw))).split())
        if not line.startswith("|"):
            header = []
        if _RULE.fullmatch(line):
            wrapped = False
            continue
        if line.startswith("|"):
            cells = [cell.strip() for cell in line.strip("|").split("|")]
            if not header and "-" in following and _RULE.fullmatch(following):
                header = cells
            elif len(header) == len(cells):
                facts = list(zip(header, cells, strict=True))
                lines.append(_record(" ".join(facts[0]), facts[1:]))
            else:
                lines.append(", ".join(cells))
        elif re.match(r"#{1,6} ", line) or re.fullmatch(r"\s*\*\*[^*\d.!?]{1,30}\*\*\s*", raw):
            lines.append(line.strip("#: ") + ":")
        elif wrapped and not _MARKER.match(raw) and ": " not in line[:30]:
            lines[-1] += f" {line}"
        else:
            lines.append(line)
        # Text from a PDF or an email breaks its lines in mid-sentence.
        wrapped = (
            len(line) > 50
            and not line.startswith("|")
            and (line[-1].isalnum() or line[-1] == ",")
            and not _MARKER.match(raw)
        )
    return lines


def _json_lines(text: str) -> list[str]:
    """JSON as one line an object, which the models read better than brackets. Other text gives nothing."""
    if not text.lstrip().startswith(("{", "[")):
        return []
    try:
        return list(_describe(json.loads(text, parse_float=str, strict=False), ""))
    except (ValueError, RecursionError):
        return []


def _describe(value: Any, label: str) -> Iterator[str]:
    if _is_flat(value):
        yield from _lines(f"{label}: {_plain(value)}" if label else _plain(value))
    elif isinstance(value, list):
        for item in value:
            yield from _describe(item, label)
    else:
        named = {re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", key).lower(): item for key, item in value.items()}
        facts = [(key, _plain(item)) for key, item in named.items() if _is_flat(item)]
        if facts:
            record = _record(label, facts)
            yield from _lines(record) if "\n" in record else [record]
        # A record's id or name tells whose prices or seats the nested ones are.
        owner = next(
            (f"{key} {item}" for key, item in facts if _NAMING.search(key) and len(item) <= 30), label
        )
        for key, item in named.items():
            if not _is_flat(item):
                yield from _describe(item, f"{owner} {key}".strip())


def _record(subject: str, facts: Sequence[tuple[str, str]]) -> Record:
    """A table's row or a JSON object as a sentence, which is what the entailment models were trained on.

    >>> _record("Plan Team", [("price", "$12"), ("backups", "No")])
    'For Plan Team, the price is $12, no backups.'
    """
    if has_chinese("".join(key for key, _ in facts)):
        clauses = [f"没有{key}" if _UNSET.fullmatch(value) else f"{key}是{value}" for key, value in facts]
        record = Record("，".join([subject] * bool(subject) + clauses) + "。")
    else:
        clauses = [f"For {subject}"] * bool(subject) + [_clause(key, value) for key, value in facts]
        record = Record(", ".join(clauses).rstrip(".") + ".")
    record.subject = subject
    record.facts = {key.lower(): value for key, value in facts}
    return record


def _clause(key: str, value: str) -> str:
    """The models take "the parking is false" to say that there is parking."""
    if not _UNSET.fullmatch(value):
        return f"the {key} is {value}"
    is_state = re.search(r"(?i)^(?:is|in|on) |(?:ed|ble|ive)$", key)
    return f"{'it is not' if is_state else 'no'} {re.sub(r'^(?:is|has) ', '', key)}"


def _is_flat(value: Any) -> bool:
    if isinstance(value, list):
        return not any(isinstance(item, dict | list) or len(str(item)) > 60 for item in value)
    return not isinstance(value, dict)


def _plain(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_plain, value)) or "none"
    if isinstance(value, bool):
        return str(value).lower()
    return "none" if value is None else re.sub(r"(?<=[a-z])_(?=[a-z])", " ", str(value))
