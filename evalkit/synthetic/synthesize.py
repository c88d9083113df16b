"""Synthetic test data: questions or scenarios, written by a model from a description and documents."""

import hashlib
import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import cycle, islice
from os import PathLike
from typing import Any, Literal

import polars as pl

from evalkit.concurrency.event_loop import run_each
from evalkit.errors import RowError, SettingError
from evalkit.jobs import Job
from evalkit.models.client import complete
from evalkit.models.json_replies import json_object
from evalkit.models.model import Model, as_model
from evalkit.models.requests import Request, strict_object
from evalkit.store.journal import Journal
from evalkit.synthetic.documents import Files, Passage, read_passages
from evalkit.synthetic.duplicates import Distinct
from evalkit.synthetic.prompting import prompt
from evalkit.targets.unfinished import resumable

RowKind = Literal["questions", "scenarios"]

MAX_ROWS = 10_000
_LEVELS = ("easy", "medium", "hard")
_PER_REQUEST = 10
_PER_TOPIC = 4
_MAX_TOPICS = 60
_TOP_UPS = 4
_TEXT = {"type": "string"}


def synthesize(
    description: str,
    rows: int = 50,
    *,
    files: Files | None = None,
    model: Model | str,
    kind: RowKind = "questions",
    resume: bool = False,
    progress: bool = True,
) -> pl.DataFrame:
    """Distinct rows that fit the description, varied in topic and difficulty.

    If the model runs out of new rows, fewer come back, with a warning.

    Args:
        description: What the rows are about, and who asks.
        rows: How many rows to write, from 1 to 10,000.
        files: UTF-8 text (.txt, .rst), Markdown, PDF or Word (.docx) files of up to 100 MB, or folders of them.
            Each row is then written from one passage.
        model: The model that writes the rows.
        kind: "questions", or "scenarios" for `simulate`.
        resume: Whether to go on from where the same call was interrupted or stopped.
        progress: Whether to show a progress bar.

    Returns:
        Questions have a `query`, and scenarios a `scenario` and a `persona`. Both have a `difficulty` and a `topic`.
        With files, the passage as `context` and its `source` replace the topic, and questions have a `ground_truth`.
    """
    model, files = as_model(model), files if isinstance(files, str | PathLike | None) else list(files)
    arguments = (description, rows, files, model.name, kind)
    with resumable("synthesize", lambda: repr(arguments), resume=resume, progress=progress) as (job, journal):
        made = synthesize_rows(
            description, rows=rows, files=files, model=model, kind=kind, job=job, journal=journal
        )
    if job.stopped and made.is_empty():
        raise job.stopped
    if job.stopped:
        warnings.warn(f"Stopped after {made.height} of {rows} rows. {job.stopped}", stacklevel=2)
    elif note := shortfall(made.height, rows):
        warnings.warn(note, stacklevel=2)
    return made


def shortfall(made: int, wanted: int) -> str | None:
    """What to tell the user when fewer rows were made than they asked for."""
    if made >= wanted:
        return None
    return (
        f"Only {made} of {wanted} rows were made: the model's other rows were duplicates or unusable. "
        "Widen the description, add files, or use a stronger model."
    )


def synthesize_rows(
    description: str,
    *,
    rows: int,
    files: Files | None,
    model: Model,
    kind: RowKind,
    job: Job,
    journal: Journal,
) -> pl.DataFrame:
    """Up to `rows` rows. If the job stops, the rows so far; the same call with the same journal continues."""
    if not isinstance(description, str) or not (description.strip() or files):
        raise SettingError('Describe the rows to write, such as "Questions about refunds".')
    if not isinstance(rows, int) or not 1 <= rows <= MAX_ROWS:
        raise SettingError(f"rows is {rows!r}. Give a whole number from 1 to {MAX_ROWS:,}.")
    if kind not in ("questions", "scenarios"):
        raise SettingError(f'kind is {kind!r}. Give "questions" or "scenarios".')
    writer = _Writer(description, kind, model, job, journal, read_passages(files) if files else [])
    job.begin("Writing rows", rows)
    made = writer.write(rows)
    if not made and not job.stopped:
        cause = writer.failure or "Its replies did not follow the JSON schema. Use a stronger model."
        raise RowError(f"{model.name} wrote no usable row. {cause}")
    about = ("context", "source") if writer.passages else ("topic",)
    return pl.DataFrame(made, schema=dict.fromkeys((*writer.texts, *about, "difficulty"), pl.String))


def first_requests(
    description: str, rows: int, passages: list[Passage], model: Model, kind: RowKind
) -> list[Request]:
    """The requests that a synthesis makes if no row is lost as a duplicate. Nothing is called."""
    writer = _Writer(description, kind, model, Job(), Journal(), passages)
    subjects: list[Passage | str] = [*passages] or ["a topic of a few words"] * _topic_count(rows)
    plan = _plan(rows, _PER_REQUEST, len(subjects), cycle(subjects), cycle(_LEVELS))
    requests = [writer.request(subject, levels, []) for subject, levels in plan]
    return requests if passages else [writer.topics_request(rows), *requests]


def _topic_count(rows: int) -> int:
    return min(max(math.ceil(rows / _PER_TOPIC), min(rows, 3)), _MAX_TOPICS)


def _plan(
    rows: int, size: int, subject_count: int, subjects: Iterator[Passage | str], levels: Iterator[str]
) -> list[tuple[Passage | str, list[str]]]:
    """For each request, its subject and the difficulty of each of its rows, which are at most `size`."""
    # Asking each subject before any twice spreads the rows. Top-ups go on to subjects not yet asked.
    count = max(min(subject_count, rows), math.ceil(rows / size))
    shares = [rows // count + (place < rows % count) for place in range(count)]
    return [(next(subjects), list(islice(levels, share))) for share in shares]


@dataclass
class _Writer:
    """Asks for rows about each subject (a passage or a topic), then tops up what was lost as duplicates."""

    description: str
    kind: RowKind
    model: Model
    job: Job
    journal: Journal
    passages: list[Passage]
    failure: str = ""
    seen: Distinct = field(default_factory=Distinct)

    @property
    def texts(self) -> tuple[str, ...]:
        """The columns that the model writes. The first must be distinct."""
        if self.kind == "scenarios":
            return ("scenario", "persona")
        return ("query", "ground_truth") if self.passages else ("query",)

    def write(self, wanted: int) -> list[dict[str, str]]:
        subjects: list[Passage | str] = [*self.passages] or [*self._topics(wanted)]
        written: dict[Passage | str, list[str]] = {subject: [] for subject in subjects}
        next_subjects, levels = cycle(subjects), cycle(_LEVELS)
        made: list[dict[str, str]] = []
        size, idle = _PER_REQUEST, 0
        for attempt in range(1 + _TOP_UPS):
            missing = wanted - len(made)
            plan = _plan(missing, size, len(subjects), next_subjects, levels)
            shares = [len(asked) for _, asked in plan]
            # A top-up asks for spares, since some will be duplicates again.
            spare = list(_LEVELS[:2]) if attempt else []
            requests = [self.request(subject, asked + spare, written[subject]) for subject, asked in plan]
            replies = [_items(reply, "rows") for reply in self._ask(f"{attempt}", requests, shares)]
            for (subject, asked), items in zip(plan, replies, strict=True):
                for row in islice(filter(None, map(self._row, items)), len(asked)):
                    written[subject].append(row[self.texts[0]])
                    made.append({"difficulty": asked[0], **row, **_origin(subject)})
            self.job.done = len(made)
            idle = idle + 1 if wanted - len(made) == missing else 0
            if len(made) == wanted or self.job.stopped or idle == 2:
                break
            # Small models write fewer rows than they are asked for.
            size = min(_PER_REQUEST, max(map(len, replies))) or size
        return made

    def topics_request(self, wanted: int) -> Request:
        count = _topic_count(wanted)
        text = prompt("topics", description=self.description, count=count)
        schema = strict_object(topics={"type": "array", "items": _TEXT})
        return Request([{"role": "user", "content": text}], schema, expected_output_tokens=15 * count)

    def _topics(self, wanted: int) -> list[str]:
        topics = _items(self._ask("topics", [self.topics_request(wanted)], [0])[0], "topics")
        distinct = Distinct()
        named = [topic.strip() for topic in topics if isinstance(topic, str) and distinct.add(topic)]
        return named[: _topic_count(wanted)] or [""]

    def request(self, subject: Passage | str, levels: list[str], written: list[str]) -> Request:
        text = prompt(
            "rows",
            description=self.description,
            kind=self.kind,
            passage=subject.text if isinstance(subject, Passage) else None,
            topic=subject,
            levels=levels,
            written=written[-40:],
        )
        row = strict_object(difficulty={**_TEXT, "enum": list(_LEVELS)}, **dict.fromkeys(self.texts, _TEXT))
        return Request(
            [{"role": "user", "content": text}],
            strict_object(rows={"type": "array", "items": row}),
            temperature=1.0,
            expected_output_tokens=60 * len(self.texts) * len(levels),
        )

    def _ask(self, step: str, requests: list[Request], shares: list[int]) -> list[str]:
        """The replies in order, so that a resume picks the same rows. A failed request gives no text."""
        # With the prompt in the key, a reply is never paired with a passage that has since changed.
        digests = [hashlib.sha256(each.messages[0]["content"].encode()).hexdigest()[:16] for each in requests]
        keys = [f"synthesize:{step}:{place}:{digest}" for place, digest in enumerate(digests)]
        replies: list[str | None] = [self.journal.get(key) for key in keys]

        async def work(place: int) -> None:
            try:
                replies[place] = (await complete(self.model, requests[place], self.job, "generator")).text
            except RowError as error:
                self.failure = str(error)
            else:
                self.journal.put(keys[place], replies[place])
                self.job.advance(shares[place])

        if not self.job.stopped:
            run_each(self.job, [place for place, reply in enumerate(replies) if reply is None], work)
        return [reply or "" for reply in replies]

    def _row(self, item: Any) -> dict[str, str] | None:
        """The item as a row, if it is complete and new."""
        if not isinstance(item, dict):
            return None
        row = {name: item[name].strip() for name in self.texts if isinstance(item.get(name), str)}
        if not all(row.get(name) for name in self.texts if name != "persona"):
            return None
        level = {"difficulty": item["difficulty"]} if item.get("difficulty") in _LEVELS else {}
        return row | level if self.seen.add(row[self.texts[0]]) else None


def _items(reply: str, key: str) -> list[Any]:
    items = json_object(reply).get(key)
    return items if isinstance(items, list) else []


def _origin(subject: Passage | str) -> dict[str, str]:
    if isinstance(subject, Passage):
        return {"context": subject.text, "source": subject.source}
    return {"topic": subject} if subject else {}
