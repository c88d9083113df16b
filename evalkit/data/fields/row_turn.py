"""One row's conversation and turn, put together from whichever fields it has."""

from collections import defaultdict
from typing import Any

from evalkit.data.fields.matching import MESSAGE_CONTEXT
from evalkit.data.fields.text_cells import answer_text, passages
from evalkit.data.json_values import structure, to_text
from evalkit.data.messages.dialects import call_in, is_messages, listed, message_items
from evalkit.data.messages.inline_steps import without_reasoning
from evalkit.data.messages.normalize import message, read_messages
from evalkit.data.messages.schema import Media, Message, Scope, ToolCall
from evalkit.data.messages.tool_calls import first_of, read_tool_calls
from evalkit.data.messages.turns import Turn, call_messages, calls_in, is_pending, last_turn, said, turns_of

_DESCRIBE = {"image": "Describe this image.", "audio": "Describe this audio."}
_PARTS = ("text", "input_text", "output_text", "image_url", "input_image", "input_audio", "image")

TextOrMessages = str | list[Message] | None


def read_text_or_messages(cell: Any, role: str) -> TextOrMessages:
    """A query or response cell: its messages if it holds any, and otherwise its text."""
    value = listed(cell)
    if type(value) is str:
        return without_reasoning(value) if role == "assistant" else value
    if is_messages(value) and (type(value) is list or "role" in value or "type" in value):
        messages = read_messages(value)
        if role == "user" and messages and all(each["role"] == "system" for each in messages):
            # With no user in it, the last system message is what the model is asked.
            return [*messages[:-1], {**messages[-1], "role": "user"}]
        # A response such as {"role": "user", "text": "..."} is what the model wrote, not who spoke.
        if role == "user" or any(each["role"] in ("assistant", "tool") for each in messages):
            return messages
    if isinstance(value, list) and any(
        isinstance(part, dict) and part.get("type") in _PARTS for part in value
    ):
        # Text stays text, unless it is a column of parts that was saved as JSON.
        known = all(
            isinstance(part, dict) and (part.get("type") in _PARTS or is_messages(part)) for part in value
        )
        if known:
            return read_messages({"role": role, "content": value})
    return cell if isinstance(cell, str) else answer_text(cell)


def read_scripted_turns(cell: Any) -> list[str] | None:
    """What a scripted user says, one text a turn."""
    value = structure(cell)
    return (
        None if value is None else [to_text(each) for each in (value if isinstance(value, list) else [value])]
    )


def read_answers(cell: Any) -> TextOrMessages:
    """The response cell beside scripted turns, where a list of texts has an answer for each."""
    value = structure(cell)
    if isinstance(value, list) and value and all(isinstance(each, str) for each in value):
        return [message("assistant", without_reasoning(each)) for each in value]
    return read_text_or_messages(cell, "assistant")


def read_calls(cell: Any) -> list[ToolCall]:
    """A tool_calls cell, which may also hold the messages that made the calls."""
    value = structure(cell)
    if isinstance(value, list) and is_messages(value) and not all(map(call_in, value)):
        return calls_in(read_messages(value))
    return read_tool_calls(value)


def turn_fields(row: dict[str, Any], scope: Scope, unanswered: bool) -> dict[str, Any]:
    """The fields of one row, from its cells in the standard shape. An explicit query or response wins."""
    query: TextOrMessages = row.get("query")
    response: TextOrMessages = None if unanswered else row.get("response")
    attached: list[Media] = [*(row.get("image_url") or ()), *(row.get("audio_data") or ())]
    attached = attached or row.get("media") or []
    given: list[ToolCall] | None = row.get("tool_calls")
    history: list[Message] = row.get("history") or []
    if row.get("scripted_turns") and not row.get("messages"):
        *earlier, query = row["scripted_turns"]
        answers = response if isinstance(response, list) and len(response) == len(earlier) + 1 else []
        response = answers[-1]["content"] if answers else response
        for at, asked in enumerate(earlier):
            history = [*history, message("user", asked), *answers[at : at + 1]]
    if attached and not query and not row.get("messages"):
        query = " ".join(dict.fromkeys(_DESCRIBE[media["kind"]] for media in attached))
    if row.get("messages"):
        turn = _turn_in(row["messages"], query, response, unanswered)
    else:
        turn = _joined(history, query, response, attached, given, unanswered)
    if unanswered:
        turn = turn._replace(end=turn.reply)
    elif given is not None and row.get("messages"):
        turn = _from_own_calls(turn, given, response)
    if (system := row.get("system_prompt")) and not any(
        each["role"] == "system" for each in turn.conversation
    ):
        turn = Turn(
            [message("system", system), *turn.conversation], turn.start + 1, turn.reply + 1, turn.end + 1
        )
    answer, whole, media = turn.answer, scope == "conversation", turn.media
    calls = calls_in(turn.conversation if whole else answer)
    if given is not None and not (whole and calls):
        calls = _with_results(given, calls)
    text = response if isinstance(response, str) else said(answer, "assistant")
    if unanswered:
        recorded = row.get("response")
        text = said(recorded, "assistant") if isinstance(recorded, list) else recorded
    return {
        "query": query if isinstance(query, str) else turn.query,
        "response": text,
        "messages": turn.conversation,
        "history": turn.history,
        "media": media + [each for each in attached if each not in media],
        "tool_calls": calls,
        "pending": is_pending(answer),
    }


def _turn_in(
    conversation: list[Message], query: TextOrMessages, response: TextOrMessages, unanswered: bool
) -> Turn:
    """The turn of a row that has messages, which may hold that turn already, or only what led up to it."""
    if query is None and response is None:
        return last_turn(conversation, unanswered=unanswered)
    asked = last_turn(query, unanswered=True).query if isinstance(query, list) else query
    answered = said(response, "assistant") if isinstance(response, list) else response
    turns = turns_of(conversation)
    last, recent = turns[-1], last_turn(conversation)
    # A prompt may wrap the query, or the query may quote the history.
    same_query = not asked or not recent.query or asked in recent.query or recent.query in asked
    if (
        same_query
        and answered is not None
        and answered in (recent.response, said(recent.answer[-1:], "assistant"))
    ):
        return recent
    if answered is None and (asked is None or asked == recent.query != last.query):
        return recent
    if last.answer and asked not in (None, last.query):
        return _joined(conversation, query, response, [], None, unanswered)
    if response is None:
        return last
    # The response answers the last query: it takes the place of the recorded answer, but not of its calls.
    kept = conversation[: last.reply] if isinstance(response, list) else conversation[:]
    if len(kept) > last.reply and kept[-1]["role"] == "assistant" and not kept[-1]["tool_calls"]:
        kept.pop()
    kept += response if isinstance(response, list) else [message("assistant", response)]
    return Turn(kept, last.start, last.reply, len(kept))


def _from_own_calls(turn: Turn, calls: list[ToolCall], response: TextOrMessages) -> Turn:
    """The turn, less any first steps that its tool_calls and response columns leave out: they are history."""
    if len(calls) >= sum(len(each["tool_calls"]) for each in turn.answer):
        return turn
    for reply in range(turn.reply, turn.end):
        later = turn._replace(reply=reply)
        same_calls = [call["id"] for each in later.answer for call in each["tool_calls"]] == [
            c["id"] for c in calls
        ]
        if same_calls and later.answer[0]["role"] == "assistant" and later.response == response:
            return later
    return turn


def _joined(
    history: list[Message],
    query: TextOrMessages,
    response: TextOrMessages,
    attached: list[Media],
    calls: list[ToolCall] | None,
    unanswered: bool,
) -> Turn:
    """The turn of a row whose query and response are apart."""
    if isinstance(query, list):
        before = history + query
        start, reply = last_turn(before, unanswered=True)[1:3]
    else:
        asked = [] if query is None else [message("user", query, attached)]
        repeated = history and asked and history[-1]["role"] == "user" and history[-1]["content"] == query
        before = (history[:-1] if repeated else history) + asked
        start, reply = len(before) - len(asked), len(before)
    if isinstance(response, list):
        after = response
        if any(each["role"] == "user" for each in response):
            # Some agents return the whole conversation as their output.
            return last_turn(response)
    else:
        # One message a call keeps their order: calls that share a message were made in parallel.
        after = [each for call in calls or () for each in call_messages([call])]
        after += [] if response is None else [message("assistant", response)]
    # What the query lists after the user's last words came before this response, so it is history.
    reply = len(before) if after else reply
    return Turn(before + after, start, reply, len(before) + len(after))


def _with_results(given: list[ToolCall], recorded: list[ToolCall]) -> list[ToolCall]:
    """The calls of a tool_calls column, with the results that only the messages have."""
    spare: dict[str, list[ToolCall]] = defaultdict(list)
    for each in recorded:
        spare[each["name"]].append(each)
    calls: list[ToolCall] = []
    for call in given:
        alike = spare[call["name"]]
        same_id = (each for each in alike if each["id"] == call["id"])
        same_arguments = (
            each for each in alike if structure(each["arguments"]) == structure(call["arguments"])
        )
        if same := next(same_id, None) or next(same_arguments, None):
            alike.remove(same)
        calls.append({**call, "result": same["result"]} if same and call["result"] is None else call)
    return calls


def contexts_by_turn(cell: Any) -> list[str | None]:
    """For each turn, the context that its messages carry, as the Azure SDK and DeepEval record it."""
    turns: list[list[Any]] = []
    answered = True
    for item in message_items(cell):
        roles = [each["role"] for each in read_messages(item)]
        if "user" in roles and answered:
            turns.append([])
        if "user" in roles or "assistant" in roles:
            answered = "assistant" in roles
        if turns:
            turns[-1].append(first_of(item, *MESSAGE_CONTEXT))
    return [passages(contexts) for contexts in turns] or [None]
