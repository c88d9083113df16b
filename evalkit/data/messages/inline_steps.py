"""Reasoning and tool steps that a model writes into the text of its messages."""

import re

from evalkit.data.json_values import to_json
from evalkit.data.messages.schema import Call, Message

# A text without one of these has no reasoning in it.
REASONING_MARK = r"think>|<thinking>|\[THINK\]|<\|channel\|>"
_MARK = re.compile(REASONING_MARK)
_REASONING = re.compile(
    r"""(?:\s*(?:<(think|thinking)>.*?(?:</\1>|\Z) | \[THINK\].*?(?:\[/THINK\]|\Z)))+\s*
    # Some chat templates open the block themselves. After a space or a quote, the tag is being talked about.
    | (?!\s*[{`])(?:(?!<think>).)*?(?<![ `'"])</think>\s*
    # The format of OpenAI's open models.
    | \s*<\|channel\|>.*?(?:(?<=<\|channel\|>)final<\|message\|>|\Z)""",
    re.DOTALL | re.VERBOSE,
)
_OBSERVATION = re.compile(r"\s*Observation ?\d*:\s*")
_ACTION = re.compile(r"(?sm)^[ \t]*Action ?\d*:\s*(?P<name>[\w.-]*)(?:\s*Action Input:)?\s*(?P<input>.*)")


def without_reasoning(text: str) -> str:
    """The answer that follows a model's reasoning. It is empty if the reasoning never ended.

    >>> without_reasoning("<think>Is it 4?</think> 5"), without_reasoning("End it with `</think>`.")
    ('5', 'End it with `</think>`.')
    """
    found = ("<" in text or "[THINK]" in text) and _MARK.search(text) and _REASONING.match(text)
    return text[found.end() :].removesuffix("<|return|>") if found else text


def without_inline_steps(messages: list[Message]) -> list[Message]:
    """The messages without reasoning, and with each ReAct action and its observation as a call and its result."""
    messages = list(messages)
    for index, each in enumerate(messages):
        text, role = each["content"], each["role"]
        if not text:
            continue
        if role == "assistant":
            if (answer := without_reasoning(text)) is not text:
                messages[index] = {**each, "content": answer}
        elif role == "user" and index and "Observation" in text[:20]:
            before, observed = messages[index - 1], _OBSERVATION.match(text)
            if observed and before["role"] == "assistant" and (action := _ACTION.search(before["content"])):
                call = _call(action, f"action_{index}")
                messages[index - 1] = {**before, "content": "", "tool_calls": [*before["tool_calls"], call]}
                messages[index] = {
                    **each,
                    "role": "tool",
                    "content": text[observed.end() :],
                    "tool_call_id": call["id"],
                }
    return messages


def _call(action: re.Match[str], call_id: str) -> Call:
    given = action["input"].strip()
    given = given[1:-1] if given[:1] + given[-1:] in ("()", "[]") else given
    arguments = given if given.startswith("{") else to_json({"input": given})
    return {"id": call_id, "name": action["name"] or "action", "arguments": arguments, "hosted": False}
