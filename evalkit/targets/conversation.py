"""A target's side of one row, simulated conversation or chat: its memory and its state."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Mapping
from os import PathLike
from typing import Any

from evalkit.concurrency.user_code import ASYNC_CONCURRENCY, CodeRunner, is_async
from evalkit.data.column_origins import FINAL_STATE
from evalkit.errors import RowError, StopError
from evalkit.secrets import without_keys
from evalkit.targets.agent import Agent
from evalkit.targets.function import with_place
from evalkit.targets.responder import Answer, TargetInput
from evalkit.targets.session import Session
from evalkit.targets.state import as_final_state, bind_teardown, snapshot
from evalkit.targets.target import Target

# evalkit paces the requests of an ek.Agent itself, so only threads and open files limit its conversations.
_AGENT_CONVERSATIONS = 256
_SHARED = (
    "setup returned the same state for two conversations, so each would see the other's changes. "
    "Return a new one each time, or run them in turn with concurrency=1."
)


class Conversation:
    """`row` has the columns for the target's set-up."""

    def __init__(self, target: Target, identifier: str, row: Mapping[str, Any] | None = None) -> None:
        self.target, self.id, self._row = target, identifier, row or {}
        self._memory: dict[str, Any] = {}
        self.state: Any = None
        # Set while the state exists. Its one thread runs the set-up, plain functions and the tear-down, so the
        # state may be tied to a thread, as a SQLite connection is.
        self._runner: CodeRunner | None = None

    async def ask(self, question: TargetInput, session: Session, key: str) -> Answer:
        """The answer, or its error. Raises StopError if no further call can succeed."""
        question.memory = self._memory
        try:
            answer = await self.target.responder.answer(question, session, key)
        except RowError as error:
            return Answer(error=str(error))
        return Answer(**without_keys(vars(answer)))

    async def set_up(self, session: Session) -> Session:
        """The session to ask in. The first call runs the target's set-up, and raises RowError if that fails."""
        if not self.target.is_stateful:
            return session
        if self._runner is None:
            runner = session.runner.sibling()
            try:
                if self.target.setup and (setup := self.target.row_setup):
                    call, own = setup.bind(self._row, self.id), session.with_state(runner, None)
                    self.state = await _call(own, "setup", call, plain=not is_async(self.target.setup))
            except BaseException:
                runner.close()
                raise
            self._runner = runner
        return session.with_state(self._runner, self.state)

    async def tear_down(self, session: Session) -> Any:
        """The final state: what the tear-down returns, or else the state itself if that is plain data."""
        if (runner := self._runner) is None:
            return None
        self._runner, teardown, final = None, self.target.teardown, snapshot(self.state)
        try:
            if teardown:
                own, call = session.with_state(runner, self.state), bind_teardown(teardown, self.state)
                returned = await _call(own, "teardown", call, plain=not is_async(teardown))
                final = final if returned is None else as_final_state(returned)
        finally:
            runner.close()
        return final


class Conversations:
    """Runs the conversations of one session, each between its set-up and its tear-down."""

    def __init__(self, target: Target, session: Session) -> None:
        self._target, self._session = target, session
        self._slots = asyncio.Semaphore(target.concurrency or 1)
        # Without a concurrency, conversations overlap only once a set-up has returned a state. If it returns
        # nothing, the state is somewhere that they would share.
        default = _AGENT_CONVERSATIONS if isinstance(target.responder, Agent) else ASYNC_CONCURRENCY
        self._further_slots = 0 if target.concurrency else default - 1
        self._open: set[Hashable] = set()
        self._latest: Any = None
        self._shared = False

    async def run(self, conversation: Conversation, work: Callable[[Session], Awaitable[Answer]]) -> Answer:
        """What `work` answers, with the final state among its columns. Raises StopError if the job stops."""
        if not self._target.is_stateful:
            return await work(self._session)
        async with self._slots:
            if stopped := self._session.job.stopped:
                raise stopped
            try:
                session = await conversation.set_up(self._session)
            except RowError as error:
                return Answer(error=str(error))
            answer, identity = Answer(), self._identity(conversation)
            try:
                self._admit(identity, conversation.state)
                answer = await work(session)
            finally:
                self._open.discard(identity)
                # Shielded, so that a stopped run still cleans up.
                await asyncio.shield(self._finish(conversation, answer))
            if self._shared:
                raise StopError(_SHARED)
            return answer

    def _identity(self, conversation: Conversation) -> Hashable:
        """What two conversations have in common if they share a state. Equal text may name one file."""
        state = conversation.state
        if state is None or isinstance(state, str | int | PathLike):
            return conversation if self._target.concurrency else str(state)
        return id(state)

    def _admit(self, identity: Hashable, state: Any) -> None:
        # Quick conversations may happen not to overlap, and the second would start with the changes of the first.
        is_reused = identity == id(self._latest) and not self._target.concurrency
        self._latest = state
        if identity in self._open or is_reused:
            self._shared = True
            self._session.job.stop(StopError(_SHARED))
            raise StopError(_SHARED)
        self._open.add(identity)
        while state is not None and self._further_slots:
            self._further_slots -= 1
            self._slots.release()

    async def _finish(self, conversation: Conversation, answer: Answer) -> None:
        try:
            answer.columns[FINAL_STATE] = await conversation.tear_down(self._session)
        except (RowError, StopError) as error:
            answer.error = answer.error or str(error)


async def _call(session: Session, name: str, call: Callable[[], Any], *, plain: bool) -> Any:
    outcome = await session.call(name, call, plain=plain)
    if outcome.error is not None:
        raise RowError(f"{name} raised {with_place(outcome.error)}")
    return outcome.value
