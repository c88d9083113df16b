"""Simulated conversations between a target and a model that plays its user."""

import reprlib
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from evalkit.data.columns import column_of
from evalkit.data.fields.aliases import MEANINGS, normal
from evalkit.data.frames import keeping_originals, like, set_aside, to_polars
from evalkit.data.messages.schema import MESSAGES
from evalkit.data.rows import Rows
from evalkit.errors import SettingError
from evalkit.jobs import Job
from evalkit.models.model import Model, as_model
from evalkit.settings import named_options
from evalkit.store.journal import Journal
from evalkit.synthetic.dialogue import SimulatedConversation
from evalkit.synthetic.scenarios import Scenario, private_columns, read_scenarios
from evalkit.targets.answer_columns import measures, not_finished, report_failures, returned_columns
from evalkit.targets.conversation import Conversation, Conversations
from evalkit.targets.target import Answering, Target, as_target
from evalkit.targets.templates import Template
from evalkit.targets.unfinished import described_call, resumable

MAX_REPEATS = 1000
MAX_TURNS = 50


@named_options
def simulate(
    scenarios: Any,
    target: Target | Answering,
    *,
    user: Model | str,
    repeats: int = 1,
    max_turns: int = 20,
    prompt: Template | None = None,
    instructions: str | None = None,
    name: str | None = None,
    concurrency: int | None = None,
    timeout: float | None = None,
    idempotent: bool | None = None,
    resume: bool = False,
    progress: bool = True,
) -> Any:
    """Have a model play the user in conversations with a target, and return one row a conversation.

    The options from `prompt` to `idempotent` are those of `Target`.

    Args:
        scenarios: A frame with a `scenario` column and an optional `persona`, or a list of texts.
        target: The model, agent or function to talk to.
        user: The model that plays the user.
        repeats: How many conversations to hold for each scenario, from 1 to 1,000.
        max_turns: The most messages that the user sends in one conversation, from 1 to 50.
        resume: Whether to go on from where the same call was interrupted or stopped.
        progress: Whether to show a progress bar.

    Returns:
        The scenarios with `repeat`, `conversation_id`, `messages`, `turns`, the agent's mean `latency` and total
        tokens, `target_error`, and a `stop_reason`: done, gave_up, max_turns, target_error, simulator_error or
        stopped.
    """
    if isinstance(scenarios, str):
        raise SettingError(
            "The scenarios are one text. Put a single scenario in a list, or read a file with ek.load(path)."
        )
    if isinstance(scenarios, list | tuple):
        for number, text in enumerate(scenarios, 1):
            if not isinstance(text, str):
                raise SettingError(
                    f"Scenario {number} is {reprlib.repr(text)}, not text. Give a list of texts, or a frame "
                    "with a scenario column."
                )
        scenarios = pl.DataFrame({"scenario": scenarios}, schema={"scenario": pl.String})
    chosen = as_target(
        target,
        prompt=prompt,
        instructions=instructions,
        name=name,
        concurrency=concurrency,
        timeout=timeout,
        idempotent=idempotent,
    )
    table, user = to_polars(scenarios), as_model(user)
    call = partial(described_call, table, chosen, user.name, repeats, max_turns)
    with resumable("simulate", call, resume=resume, progress=progress) as (job, journal):
        made = simulate_rows(
            table,
            chosen,
            user=user,
            repeats=repeats,
            max_turns=max_turns,
            job=job,
            journal=journal,
        )
    report_failures(made, job)
    return like(scenarios, made)


def check_simulation(
    scenarios: pl.DataFrame, target: Target, *, repeats: int, max_turns: int
) -> list[Scenario]:
    """The scenarios, or the error that would keep them from being simulated. Nothing is called."""
    for name, value, most in (("repeats", repeats, MAX_REPEATS), ("max_turns", max_turns, MAX_TURNS)):
        if not isinstance(value, int) or not 1 <= value <= most:
            raise SettingError(f"{name} is a whole number from 1 to {most}, not {value!r}.")
    if target.offer_tools:
        raise SettingError(
            "A conversation cannot go on after calls that nobody runs. Use an ek.Agent with tools."
        )
    target.check_credentials()
    target.check_state(scenarios.columns)
    target.row_prompt.check_conversation(scenarios.columns, private_columns(scenarios))
    return read_scenarios(scenarios)


def simulate_rows(
    scenarios: pl.DataFrame,
    target: Target,
    *,
    user: Model,
    repeats: int,
    max_turns: int,
    job: Job,
    journal: Journal,
    start: int = 0,
) -> pl.DataFrame:
    """The conversations. Each step is journalled, so after a stop the same call goes on from there.

    `start` is the position of the first of these scenarios among all that share the journal.
    """
    read = check_simulation(scenarios, target, repeats=repeats, max_turns=max_turns)
    session = target.session(job, journal)
    prefix = session.run_id()
    items = [
        {name: row[name] for name in target.row_prompt.columns} for row in scenarios.iter_rows(named=True)
    ]
    conversations = []
    for place, (scenario, item) in enumerate(zip(read, items, strict=True), start + 1):
        turns = min(scenario.max_turns or max_turns, max_turns)
        for repeat in range(1, repeats + 1):
            conversations.append(
                SimulatedConversation(f"{prefix}-{place}-{repeat}", scenario, repeat, item, turns)
            )

    runner, setup_rows = Conversations(target, session), target.setup_rows(scenarios)

    async def work(place: int) -> None:
        simulated = conversations[place]
        await simulated.hold(
            Conversation(target, simulated.id, setup_rows[place // repeats]), user, runner, session
        )
        if failure := simulated.total.error:
            job.count_errors("The simulation", 1, failure)
        job.advance()

    waiting = [place for place, each in enumerate(conversations) if not each.replay(session)]
    job.begin("Simulating conversations", len(waiting))
    session.run_each(waiting, work)
    return _rows(scenarios[[place // repeats for place in range(len(conversations))]], conversations, job)


def _rows(scenarios: pl.DataFrame, conversations: list[SimulatedConversation], job: Job) -> pl.DataFrame:
    answers = [
        replace(
            each.total,
            seconds=each.total.seconds and each.total.seconds / each.turns,
            error=not_finished(job) if each.stop_reason == "stopped" else each.total.error,
        )
        for each in conversations
    ]
    made = pl.DataFrame(
        [
            pl.Series("scenario", [each.scenario.text for each in conversations], pl.String),
            pl.Series("repeat", [each.repeat for each in conversations], pl.Int64),
            pl.Series("conversation_id", [each.id for each in conversations], pl.String),
            column_of("messages", [answer.messages for answer in answers], MESSAGES),
            pl.Series("turns", [each.turns for each in conversations], pl.Int64),
            pl.Series("stop_reason", [each.stop_reason for each in conversations], pl.String),
            *returned_columns(answers, Rows(scenarios)),
            *measures(answers),
        ]
    )
    # Left under their names, they would be judged in place of the each.
    stale = [
        column
        for column in scenarios.columns
        if MEANINGS.get(normal(column), ("",))[0] in ("query", "response", "history", "tool_calls")
    ]
    scenarios = set_aside(scenarios, stale)
    return scenarios.with_columns(keeping_originals(scenarios, made))
