"""`ek.Target`: a model, agent or function, with the prompt and limits that an evaluation gives it."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from difflib import get_close_matches
from typing import Any

import polars as pl

from evalkit.concurrency.event_loop import LOOK_AHEAD
from evalkit.concurrency.user_code import ASYNC_CONCURRENCY
from evalkit.data.column_origins import FINAL_STATE
from evalkit.data.fields.aliases import FIELDS
from evalkit.data.rows import Rows
from evalkit.errors import SettingError
from evalkit.jobs import Job
from evalkit.models.model import Model
from evalkit.settings import changed_settings, check_names, name_of
from evalkit.store.journal import Journal
from evalkit.targets.agent import Agent
from evalkit.targets.fingerprint import fingerprint
from evalkit.targets.foundry import FoundryAgent
from evalkit.targets.framework_agent import FrameworkTarget
from evalkit.targets.frameworks.registry import adapter_for
from evalkit.targets.function import FunctionTarget
from evalkit.targets.hosted import HostedAgent
from evalkit.targets.http_agent import HttpAgent
from evalkit.targets.responder import Responder
from evalkit.targets.row_prompt import RowPrompt
from evalkit.targets.session import Session
from evalkit.targets.span_capture import listen
from evalkit.targets.state import Setup
from evalkit.targets.templates import Template, read_template

# Any stands for the agents of other frameworks, which evalkit does not import.
Answering = Model | str | Agent | HostedAgent | FoundryAgent | Callable[..., Any] | Any


@dataclass(frozen=True, repr=False)
class Target:
    """A model, agent or function, and how rows are sent to it.

    Args:
        target: A model or its name, an `Agent`, a `HostedAgent`, a `FoundryAgent`, a function, or an agent of
            LangGraph, the OpenAI Agents SDK, Pydantic AI or Microsoft Agent Framework.
        prompt: The user's message or a JSON body, with placeholders such as {{item.query}}. Without one, a
            row's history and query are sent as they are.
        instructions: A system prompt that replaces the target's own. It may hold placeholders.
        name: What runs and reports call the target.
        concurrency: How many calls of a function, tool or hosted agent may run at once. By default 1 for plain
            functions, and 16 otherwise. With `setup`, how many rows or conversations: by default 256 for an
            `Agent`, 16 for other targets, and 1 if `setup` returns nothing.
        timeout: The seconds that one such call may take.
        idempotent: Whether a call may be repeated when it is not known whether it took effect.
        offer_tools: Give a bare model each row's tool_definitions. Its calls are recorded, and not run.
        setup: A function that makes the state of one row or conversation. Its parameters name columns, `row` (all
            columns as a dict) or `conversation_id`. The target and its tools get what it returns.
        teardown: A function that is given that state when the row or conversation ends, also after a failure. What
            it returns is the column `final_state`. If that is nothing, the state itself is, if it is plain data.
    """

    target: Answering
    _: KW_ONLY
    prompt: Template | None = None
    instructions: str | None = None
    name: str | None = None
    concurrency: int | None = None
    timeout: float = 600.0
    idempotent: bool = False
    offer_tools: bool = False
    setup: Callable[..., Any] | None = None
    teardown: Callable[..., Any] | None = None
    row_setup: Setup | None = field(init=False, compare=False)
    responder: Responder = field(init=False, compare=False)
    row_prompt: RowPrompt = field(init=False, compare=False)

    def __post_init__(self) -> None:
        if self.concurrency is not None and (not isinstance(self.concurrency, int) or self.concurrency < 1):
            raise SettingError(f"concurrency is {self.concurrency!r}. Give a whole number from 1 up.")
        if not isinstance(self.timeout, int | float) or not self.timeout > 0:
            raise SettingError(f"timeout is {self.timeout!r}. Give a number of seconds above 0.")
        if not isinstance(self.prompt, str | dict | list | None) or not isinstance(
            self.instructions, str | None
        ):
            raise SettingError("prompt must be text or a JSON body, and instructions must be text.")
        if not all(hook is None or callable(hook) for hook in (self.setup, self.teardown)):
            raise SettingError(
                "setup and teardown must be functions. Pass the function itself, and do not call it."
            )
        object.__setattr__(self, "row_setup", self.setup and Setup(self.setup))
        responder = _responder(self.target)
        if self.offer_tools and not (isinstance(responder, Agent) and not responder.tools):
            raise SettingError(
                f"offer_tools is for a model without tools of its own, and {responder.label} is not one."
            )
        prompt = read_template(self.prompt) if self.prompt else None
        object.__setattr__(self, "responder", responder)
        object.__setattr__(
            self, "row_prompt", RowPrompt(responder, prompt, self.instructions, self.offer_tools)
        )

    def __repr__(self) -> str:
        return f"Target({', '.join(f'{key}={value!r}' for key, value in self.to_spec().items())})"

    @property
    def label(self) -> str:
        return self.name or self.responder.label

    @property
    def provides(self) -> frozenset[str]:
        """The fields that each of its answers adds."""
        has_tools = self.offer_tools or (isinstance(self.responder, Agent) and self.responder.tools)
        provided = {"query", "response", "messages"}
        if has_tools or isinstance(self.responder, FrameworkTarget):
            provided |= {"tool_calls", "tool_definitions"}
        return frozenset(provided | {FINAL_STATE} if self.is_stateful else provided)

    def fingerprint(self) -> str:
        """A hash of the user's code that it runs, as that code is now."""
        return fingerprint(self.target, self.setup, self.teardown)

    @property
    def is_stateful(self) -> bool:
        return bool(self.setup or self.teardown)

    @property
    def may_provide(self) -> frozenset[str]:
        """The fields that it may add. Only its answers can tell whether it does."""
        returned = ("context", "tool_calls", "tool_definitions", "retrieved_documents")
        return frozenset(() if isinstance(self.responder, Agent) else returned)

    @property
    def inputs(self) -> list[str]:
        """The columns that its prompt, instructions or body read, besides the query and the history."""
        return self.row_prompt.columns

    def rows(self, table: pl.DataFrame, mapping: Mapping[str, str] | None = None) -> Rows:
        """The rows to send. The mapping may also name fields that only evaluators will read."""
        entries = mapping.items() if isinstance(mapping, Mapping) else ()
        custom = [name for name, column in entries if not _is_mistake(str(name), column, table.columns)]
        return Rows(table, mapping, [*self.inputs, *custom])

    def check(self, rows: Rows) -> None:
        """Raise what would keep these rows from being sent. Nothing is called."""
        self.check_credentials()
        self.check_state(rows.table.columns)
        self.row_prompt.check(rows)

    def check_state(self, columns: list[str]) -> None:
        """Raise if the set-up needs other columns, or if there is none and the target needs a state."""
        if self.row_setup:
            self.row_setup.check(columns)
        elif isinstance(self.responder, FunctionTarget):
            self.responder.check_without_state()
        elif isinstance(self.responder, Agent) and not self.is_stateful:
            _ = self.responder.stateless_tools

    def setup_rows(self, table: pl.DataFrame) -> list[dict[str, Any]]:
        """The cells of each row that the set-up reads."""
        return self.row_setup.rows(table) if self.row_setup else [{}] * table.height

    def check_credentials(self) -> None:
        if isinstance(self.responder, HttpAgent):
            self.responder.check(self.row_prompt.body)

    def preview(self, rows: pl.DataFrame, mapping: Mapping[str, str] | None = None) -> str:
        """What the first row sends, as text."""
        return self.row_prompt.preview(self.rows(rows.head(1), mapping)) if rows.height else ""

    @property
    def rows_at_once(self) -> int:
        """How many rows to have under way. Beyond a function's slots they would only wait, and slow the collector."""
        if isinstance(self.responder, FunctionTarget):
            return 2 * (self.concurrency or ASYNC_CONCURRENCY)
        return LOOK_AHEAD

    def session(self, job: Job, journal: Journal) -> Session:
        if isinstance(self.responder, FunctionTarget):
            listen()
        return Session(
            job, journal, concurrency=self.concurrency, timeout=self.timeout, idempotent=self.idempotent
        )

    def to_spec(self) -> dict[str, Any]:
        """JSON values with no credentials: one key for its kind, and the settings that were changed."""
        spec = self.responder.to_spec()
        if isinstance(self.target, Model | str):
            spec = {"model": spec["agent"]["model"]}
        spec |= {name: value for name, value in changed_settings(self).items() if name != "target"}
        spec |= {name: name_of(spec[name]) for name in ("setup", "teardown") if name in spec}
        if isinstance(self.responder, HostedAgent) and self.row_prompt.body:
            spec["prompt"] = self.responder.shown(self.row_prompt.body)
        return spec


def as_target(target: Target | Answering, **settings: Any) -> Target:
    check_names("A target", settings, [each.name for each in fields(Target) if each.kw_only and each.init])
    settings = {key: value for key, value in settings.items() if value is not None}
    if not isinstance(target, Target):
        return Target(target, **settings)
    return replace(target, **settings) if settings else target


def _is_mistake(name: str, column: str, columns: list[str]) -> bool:
    """Whether a mapping's entry is a misspelt field, or goes from column to field."""
    close = get_close_matches(name, FIELDS, cutoff=0.85)
    return any(abs(len(field) - len(name)) <= 1 for field in close) or (column in FIELDS and name in columns)


def _responder(target: object) -> Responder:
    if isinstance(target, Agent | HostedAgent | FoundryAgent):
        return target
    if isinstance(target, str) and target.lower().startswith(("http://", "https://")):
        raise SettingError(
            "The target is an address. Use ek.HostedAgent(url, body, answer), or ek.Model(name, base_url=)."
        )
    if isinstance(target, Model | str):
        return Agent(target)
    if (adapter := adapter_for(target)) and adapter.is_agent(target):
        return FrameworkTarget(target, adapter)
    if callable(target):
        return FunctionTarget(target)
    raise SettingError(
        f"A {type(target).__name__} cannot be a target. Give an ek.Model, an ek.Agent, an ek.HostedAgent, "
        "an ek.FoundryAgent, an agent of LangGraph, the OpenAI Agents SDK, Pydantic AI or Microsoft Agent Framework, "
        "or a function that takes the query and returns the answer."
    )
