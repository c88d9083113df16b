"""`respond`, and the pipeline's stage behind it: a target answers each row."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial

import polars as pl

from evalkit.data.column_origins import (
    ATTEMPT,
    RETURNED,
    TargetRecord,
    has_answers,
    is_traced,
    without_returned,
)
from evalkit.data.frames import (
    Frame,
    displaced,
    keeping_originals,
    like,
    original_name,
    to_polars,
    with_columns,
)
from evalkit.data.rows import Rows
from evalkit.data.score_columns import score_names
from evalkit.errors import RowError, SettingError
from evalkit.jobs import Job
from evalkit.settings import named_options
from evalkit.store.journal import Journal
from evalkit.targets.answer_columns import (
    answer_columns,
    measures,
    not_finished,
    report_failures,
    returned_columns,
)
from evalkit.targets.conversation import Conversation, Conversations
from evalkit.targets.multi_turn import follow_script
from evalkit.targets.responder import Answer, TargetInput
from evalkit.targets.target import Answering, Target, as_target
from evalkit.targets.templates import Template
from evalkit.targets.unfinished import described_call, resumable

MOST_ATTEMPTS = 100
# The columns that `respond` always adds besides `response`, and replaces outright when it runs again.
_BOOKKEEPING = ("messages", "latency", "input_tokens", "output_tokens", "target_error")
_OF_A_TRACED_ANSWER = {"context", "retrieved_documents", "tool_definitions", "trace_error"}
_SCORE_SUFFIXES = (
    "",
    "_passed",
    "_reason",
    "_status",
    "_at",
    "_spread",
    "_unstable",
    "_items",
    "_label",
    "_label_stored",
)


@named_options
def respond(
    frame: Frame,
    target: Target | Answering,
    *,
    mapping: Mapping[str, str] | None = None,
    attempts: int = 1,
    prompt: Template | None = None,
    instructions: str | None = None,
    name: str | None = None,
    concurrency: int | None = None,
    timeout: float | None = None,
    idempotent: bool | None = None,
    offer_tools: bool | None = None,
    resume: bool = False,
    progress: bool = True,
) -> Frame:
    """Have a target answer each row, and return the frame with the answers.

    Adds `response`, `messages`, `latency`, `input_tokens`, `output_tokens` and `target_error`, and
    `tool_calls`, `tool_definitions` and `context` when the target has them. A column that is replaced stays
    as NAME_original, and so do the scores of an earlier answer and what an earlier target returned with it.

    With `attempts` above 1, each row is repeated and answered that many times, numbered in `attempt`.
    `mapping` names the column of each field, as in `evaluate`. The frame remembers it in `target_columns`, so
    `score` needs it no more. The options from `prompt` to `offer_tools` are those of `Target`.
    If the call is interrupted or stopped, its answers are kept: repeat it with `resume=True` to go on.

    >>> respond(pl.DataFrame({"Q": ["hi"]}), lambda query: query.upper(), mapping={"query": "Q"})["response"].item()
    'HI'
    """
    chosen = as_target(
        target,
        prompt=prompt,
        instructions=instructions,
        name=name,
        concurrency=concurrency,
        timeout=timeout,
        idempotent=idempotent,
        offer_tools=offer_tools,
    )
    check_attempts(attempts)
    if attempts > 1:
        frame = like(frame, with_attempts(to_polars(frame), attempts))
    rows = chosen.rows(to_polars(frame), mapping)
    chosen.check(rows)
    call = partial(described_call, rows.table, chosen, mapping)
    with resumable("respond", call, resume=resume, progress=progress) as (job, journal):
        answered = respond_rows(rows, chosen, job, journal)
    added = answered.table.select(pl.selectors.by_name(answered.added))
    report_failures(added, job)
    return with_columns(frame, added, without=answered.dropped)


def check_attempts(attempts: object) -> None:
    if type(attempts) is not int or not 1 <= attempts <= MOST_ATTEMPTS:
        raise SettingError(f"attempts is a whole number from 1 to {MOST_ATTEMPTS}, not {attempts!r}.")


def with_attempts(table: pl.DataFrame, attempts: int) -> pl.DataFrame:
    """Each row several times in succession, numbered from 1 in the column `attempt`.

    >>> with_attempts(pl.DataFrame({"query": ["a", "b"]}), 2).rows()
    [('a', 1), ('a', 2), ('b', 1), ('b', 2)]
    """
    if attempts == 1:
        return table
    place = pl.int_range(table.height * attempts, eager=True)
    repeated = table[place // attempts]
    return repeated.with_columns(keeping_originals(repeated, (place % attempts + 1).to_frame(ATTEMPT)))


def respond_rows(
    rows: Rows, target: Target, job: Job, journal: Journal, withheld: pl.Series | None = None
) -> Rows:
    """The rows with the target's answers.

    Rows that the journal has are not asked again. Once the job has stopped, the others get a `target_error`.
    A row for which `withheld` has a text is not asked either, and gets that text as its error.
    """
    target.check_credentials()
    stale, replaced = _stale_columns(rows, target), _earlier_bookkeeping(rows.table)
    given = _as_first_asked(rows, stale, replaced)
    items = target.row_prompt.items(given)
    questions, answers = _ask(items, given, target, job, journal, withheld)
    returned = returned_columns(answers, given)
    new = pl.DataFrame(
        [*answer_columns(given, target, items, questions, answers), *returned, *measures(answers)]
    )
    mapping = {**TargetRecord.of(rows.table).mapping, **(rows.mapping or {})}
    sources = {name: given.fields.sources.get(name) for name in mapping if name not in new}
    added, moved, kept = _keep_originals(rows.table.drop(replaced), stale, new, sources.values())
    record = TargetRecord(
        returned={column.name: kept[column.name] for column in returned if column.name in kept},
        mapping=mapping,
        sources=sources,
        offer_tools=target.offer_tools,
    )
    return rows.with_columns(record.after_moving(moved).add_to(added), without=stale)


def _ask(
    items: pl.DataFrame, rows: Rows, target: Target, job: Job, journal: Journal, withheld: pl.Series | None
) -> tuple[list[TargetInput | None], list[Answer]]:
    """What each row sends, or None if it cannot be sent, and its answer."""
    session = target.session(job, journal)
    prefix, start = session.run_id(), rows.start
    conversations, setup_rows = Conversations(target, session), target.setup_rows(rows.table)
    questions: dict[int, TargetInput] = {}
    answers: dict[int, Answer] = {}
    errors = [None] * items.height if withheld is None else withheld.to_list()
    for place, (item, withholding) in enumerate(zip(items.iter_rows(named=True), errors, strict=True), start):
        try:
            if withholding and not session.outcome(f"respond:{place}"):
                raise RowError(withholding)
            questions[place] = target.row_prompt.question(item, f"{prefix}-{place}")
        except RowError as error:
            answers[place] = Answer(error=str(error))
    waiting = [place for place in questions if not session.outcome(f"respond:{place}")]
    job.begin(rows.progress_label(f"Asking {target.label}"), len(waiting))
    for place in questions:
        if failed := job.failures.get(f"respond:{place}"):
            job.count_errors("The target", 1, failed["error"])

    async def answer(place: int) -> None:
        question, key = questions[place], f"respond:{place}"
        conversation = Conversation(target, question.conversation_id, setup_rows[place - start])
        item = items.row(place - start, named=True) if "scripted_turns" in items.columns else {}
        is_scripted = bool(item.get("scripted_turns"))
        work = (
            partial(follow_script, conversation, item) if is_scripted else partial(conversation.ask, question)
        )
        answers[place] = await conversations.run(conversation, lambda own: work(own, key))
        if (target.is_stateful or is_scripted) and not answers[place].error:
            session.keep(key, vars(answers[place]))
        if failure := answers[place].error:
            job.failures[key] = vars(answers[place])
            job.count_errors("The target", 1, failure)
        job.advance()

    session.run_each(waiting, answer, target.rows_at_once)
    places = range(start, start + items.height)
    # The journal also has the answers that arrived after the job stopped.
    answers |= {place: Answer(**kept) for place in places if (kept := session.outcome(f"respond:{place}"))}
    unfinished = Answer(error=not_finished(job))
    return [questions.get(place) for place in places], [answers.get(place, unfinished) for place in places]


def _stale_columns(rows: Rows, target: Target) -> list[str]:
    """The columns that describe an earlier answer: its scores, and what its target returned with it.

    A returned column that the new target reads, such as a retriever's context, is its input and stays.
    """
    table, mapped = rows.table, (rows.mapping or {}).values()
    read = [*target.inputs, *(["tool_definitions"] if target.offer_tools else [])]
    stale = {name + suffix for name in score_names(table.columns) for suffix in _SCORE_SUFFIXES}
    stale |= TargetRecord.of(table).returned.keys() - read
    if is_traced(table.columns):
        stale |= _OF_A_TRACED_ANSWER.difference(read, map(str, mapped))
    if "target_error" in table.columns:
        stale |= {RETURNED, "sent_prompt"}
    return [name for name in table.columns if name in stale]


def _earlier_bookkeeping(table: pl.DataFrame) -> tuple[str, ...]:
    is_from_respond = {"response", *_BOOKKEEPING} <= set(table.columns) and "stop_reason" not in table.columns
    return _BOOKKEEPING if is_from_respond else ()


def _as_first_asked(rows: Rows, stale: list[str], replaced: tuple[str, ...]) -> Rows:
    """The rows without an earlier target's work. Its instructions are in `messages`, and must not be sent on."""
    if is_traced(rows.table.columns):
        # Today's answer must not be judged against what production retrieved, unless the user has mapped that.
        return replace(rows, table=rows.table.drop(_OF_A_TRACED_ANSWER.intersection(stale)))
    if not has_answers(rows.table):
        return rows
    table, record = without_returned(rows.table, stale), TargetRecord.of(rows.table)
    if not replaced:
        return replace(rows, table=table)
    table = table.drop(replaced).rename({"messages_original": "messages"}, strict=False)
    mapping = {**record.mapping, **(rows.mapping or {})}
    mapping |= {name: path for name, path in record.sources.items() if mapping[name] == record.mapping[name]}
    return Rows(table, mapping, [*rows.extra, *record.mapping], rows.start)


def _keep_originals(
    table: pl.DataFrame, stale: list[str], new: pl.DataFrame, sources: Collection[str | None]
) -> tuple[pl.DataFrame, dict[str, str], dict[str, str | None]]:
    """The new columns, with NAME_original for each that is stale or replaced.

    Also gives where columns moved to and, for each new column that changes anything, where the dataset's own is.
    """
    earlier = {name: own for name, own in TargetRecord.of(table).returned.items() if name in stale and own}
    aside = {name: original_name(name, table.columns) for name in stale if name != RETURNED}
    rest = table.drop(RETURNED, strict=False).rename(aside)
    # A column that a field is mapped to is kept even if the answers equal it, as those of a perfect target do.
    mapped = [name for name in new.columns if name in sources and name in rest]
    moved = {name: original_name(name, rest.columns + new.columns) for name in mapped} | displaced(rest, new)
    added = new.with_columns(table[name].alias(to) for name, to in (moved | aside).items())
    # Where an earlier target displaced the dataset's own column, that one applies again.
    added = added.with_columns(table[own].alias(name) for name, own in earlier.items() if name not in new)
    kept = {name: earlier.get(name) for name in new.columns if name not in rest.columns} | moved
    return added, {name: to for name, to in aside.items() if name not in earlier} | moved, kept
