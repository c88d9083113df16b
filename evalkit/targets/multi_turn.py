"""Several user messages to one target, each after the answer to the one before."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from evalkit.data.column_origins import CONTEXT_BY_TURN
from evalkit.data.messages.schema import Message
from evalkit.errors import RowError
from evalkit.targets.conversation import Conversation
from evalkit.targets.responder import Answer, recorded
from evalkit.targets.session import Session


@dataclass(kw_only=True)
class Transcript:
    """What has been said in a conversation so far, and the totals of the target's answers."""

    total: Answer = field(default_factory=Answer)
    turns: int = 0
    # What the target is sent before the next message.
    history: list[Message] = field(default_factory=list)

    async def say(
        self, conversation: Conversation, item: Mapping[str, Any], session: Session, key: str
    ) -> Answer:
        """Send the query of `item`, which also has the columns that the target's prompt reads."""
        prompt = conversation.target.row_prompt
        question = prompt.question({**item, "history": self.history}, conversation.id, ongoing=True)
        answer = await conversation.ask(question, session, key)
        self.total.messages += (
            [question.record[-1], *answer.messages] if self.turns else recorded(question, answer)
        )
        self._add_turn(answer)
        # A prompt that holds the history must not end up inside the next one.
        heard = question.record if prompt.quotes_history else question.messages
        self.history = [*self.history, heard[-1], *answer.messages]
        return answer

    def _add_turn(self, answer: Answer) -> None:
        total = self.total
        self.turns += 1
        total.add(answer.seconds, answer.input_tokens, answer.output_tokens)
        total.error = answer.error
        if answer.tool_definitions is not None:
            # After a handoff, the earlier agent's tools are still needed to judge its calls.
            offered = [*(total.tool_definitions or []), *answer.tool_definitions]
            total.tool_definitions = list({tool["name"]: tool for tool in offered}.values())
        handoffs = total.columns.get("handoffs")
        earlier, new = total.columns.get("context") or "", answer.columns.get("context") or ""
        by_turn = total.columns.get(CONTEXT_BY_TURN) or [""] * (self.turns - 1)
        total.columns |= answer.columns
        if isinstance(handoffs, list) and isinstance(answer.columns.get("handoffs"), list):
            total.columns["handoffs"] = handoffs + answer.columns["handoffs"]
        if "context" in total.columns:
            total.columns[CONTEXT_BY_TURN] = [*by_turn, new]
        if earlier:
            total.columns["context"] = earlier if new in earlier else f"{earlier}\n\n{new}"


async def follow_script(
    conversation: Conversation, item: Mapping[str, Any], session: Session, key: str
) -> Answer:
    """Send a row's `scripted_turns`, up to any error. The answer's `transcript` is the whole conversation."""
    script: Sequence[str] = item["scripted_turns"]
    # As a field, the history ends with all but the last of the scripted turns.
    history = item.get("history") or []
    transcript, answer = Transcript(history=history[: len(history) - len(script) + 1]), Answer()
    for turn, text in enumerate(script):
        asked = {**item, "query": text, "media": item.get("media") if turn == len(script) - 1 else None}
        try:
            answer = await transcript.say(conversation, asked, session, f"{key}:{turn}")
        except RowError as error:
            transcript.total.error = f"Turn {turn + 1}: {error}"
        if transcript.total.error:
            break
    return replace(transcript.total, messages=answer.messages, transcript=transcript.total.messages)
