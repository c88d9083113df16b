"""Any Python function as a target."""

import inspect
import re
import traceback
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from evalkit.concurrency.user_code import is_async, is_users_file
from evalkit.errors import DataError, RowError, SettingError
from evalkit.secrets import described
from evalkit.settings import name_of
from evalkit.targets.responder import Answer, TargetInput, as_chat
from evalkit.targets.return_values import read_answer
from evalkit.targets.session import Session
from evalkit.targets.span_capture import SPANS, with_activity

_OPTIONAL = ("instructions", "conversation_id", "state")
_LOOP_ERRORS = re.compile(r"(bound|attached) to a different (event )?loop|Event loop is closed")
_OTHER_LOOP = (
    ". Its async client was used on another event loop before. Create the agent again, and give the agent itself "
    "or an async function that awaits it."
)


class FunctionTarget:
    """A function that is given the query, or the chat history if its first parameter is named `messages`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._plain = not is_async(function)
        named = function.func if isinstance(function, partial) else function
        self.label: str = getattr(named, "__name__", type(named).__name__).strip("<>")
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except ValueError:  # Some built-in functions have no signature.
            parameters = [inspect.Parameter("query", inspect.Parameter.POSITIONAL_ONLY)]
        if not parameters:
            raise SettingError(
                f"{self.label} has no parameter. Give it one for the query, or one named messages."
            )
        self._first, *rest = parameters
        self._optional = {each.name: each for each in rest if each.name in _OPTIONAL}
        needed = [each for each in rest if each.default is each.empty and "VAR" not in each.kind.name]
        if unknown := [each.name for each in needed if each.name not in _OPTIONAL]:
            raise SettingError(
                f"{self.label} needs {', '.join(unknown)}, but a target is given only the query or messages, "
                "instructions, conversation_id and state. Give it a default, or put the column in the prompt: "
                f'ek.Target({self.label}, prompt="{{{{item.{unknown[0]}}}}} {{{{item.query}}}}").'
            )
        self.reads = {"item.messages" if self._first.name == "messages" else "item.query", *self._optional}

    def check_without_state(self) -> None:
        if "state" in self._optional and self._optional["state"].default is inspect.Parameter.empty:
            raise SettingError(
                f"{self.label} needs a state. Give it one with ek.Target({self.label}, setup=...)."
            )

    def how_to_send(self, name: str) -> str:
        if name == "instructions":
            return "Give the function a parameter named instructions."
        return "Name the function's first parameter messages."

    async def answer(self, question: TargetInput, session: Session, key: str) -> Answer:
        sent = await as_chat(question.messages) if "item.messages" in self.reads else question.text
        given = {
            "instructions": question.instructions,
            "conversation_id": question.conversation_id,
            "state": session.state,
        }
        named = {
            name: given[name]
            for name, parameter in self._optional.items()
            if given[name] is not None or parameter.default is parameter.empty
        }
        if self._first.kind is self._first.KEYWORD_ONLY:
            call = partial(self._function, **{self._first.name: sent}, **named)
        else:
            call = partial(self._function, sent, **named)
        return await answer_by_calling(self.label, call, session, key, plain=self._plain)

    def to_spec(self) -> dict[str, Any]:
        return {"function": name_of(self._function)}


async def answer_by_calling(
    label: str, call: Callable[[], Any], session: Session, key: str, *, plain: bool
) -> Answer:
    """Make the call at most once, and read what it returns."""

    async def work() -> dict[str, Any]:
        spans: list[Any] = []
        outcome = await session.call(label, call, plain=plain, variables={SPANS: spans})
        if outcome.error is not None:
            raise RowError(f"{label} raised {with_place(outcome.error)}")
        try:
            # A framework's adapter gives an Answer, and has seen all that the spans could show.
            if not isinstance(answer := outcome.value, Answer):
                answer = with_activity(read_answer(outcome.value), spans)
        except (RowError, DataError, SettingError) as error:
            # The call did its work, so this error is journalled and a resume does not call again.
            answer = Answer(error=f"{label} gave no usable answer. {error}")
        answer.seconds = outcome.seconds
        return vars(answer)

    return Answer(**await session.at_most_once(key, work, plain=plain))


def with_place(error: BaseException) -> str:
    """The error, with the first line of the user's own code that it passed through."""
    frames = (frame for frame in traceback.extract_tb(error.__traceback__) if is_users_file(frame.filename))
    place = "".join(f" ({Path(frame.filename).name}, line {frame.lineno})" for frame in islice(frames, 1))
    return described(error) + place + (_OTHER_LOOP if _LOOP_ERRORS.search(str(error)) else "")
