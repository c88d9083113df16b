"""Any Python function as a target."""

import inspect
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from evalkit.concurrency.user_code import is_async
from evalkit.errors import RowError, SettingError
from evalkit.secrets import described
from evalkit.settings import name_of
from evalkit.targets.responder import Answer, TargetInput, as_chat
from evalkit.targets.return_values import read_answer
from evalkit.targets.session import Session

_OPTIONAL = ("instructions", "conversation_id")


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
                "instructions and conversation_id. Give it a default, or put the column in the prompt: "
                f'ek.Target({self.label}, prompt="{{{{item.{unknown[0]}}}}} {{{{item.query}}}}").'
            )
        self.reads = {"item.messages" if self._first.name == "messages" else "item.query", *self._optional}

    def how_to_send(self, name: str) -> str:
        if name == "instructions":
            return "Give the function a parameter named instructions."
        return "Name the function's first parameter messages."

    async def answer(self, question: TargetInput, session: Session, key: str) -> Answer:
        sent = await as_chat(question.messages) if "item.messages" in self.reads else question.text
        named = {
            name: getattr(question, name)
            for name, parameter in self._optional.items()
            if getattr(question, name) is not None or parameter.default is parameter.empty
        }
        if self._first.kind is self._first.KEYWORD_ONLY:
            call = partial(self._function, **{self._first.name: sent}, **named)
        else:
            call = partial(self._function, sent, **named)

        async def work() -> dict[str, Any]:
            outcome = await session.call(self.label, call, plain=self._plain)
            if outcome.error is not None:
                raise RowError(f"{self.label} raised {_with_place(outcome.error)}")
            try:
                answer = read_answer(outcome.value)
            except RowError as error:
                # The call did its work, so this error is journalled and a resume does not call again.
                answer = Answer(error=f"{self.label} gave no usable answer. {error}")
            answer.seconds = outcome.seconds
            return vars(answer)

        return Answer(**await session.at_most_once(key, work, plain=self._plain))

    def to_spec(self) -> dict[str, Any]:
        return {"function": name_of(self._function)}


def _with_place(error: BaseException) -> str:
    # The first frame is the runner's, and the second is the user's function.
    frames = traceback.extract_tb(error.__traceback__)[1:2]
    place = "".join(f" ({Path(frame.filename).name}, line {frame.lineno})" for frame in frames)
    return described(error) + place
