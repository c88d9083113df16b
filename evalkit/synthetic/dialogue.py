"""One simulated conversation. Code, not a model, alternates the speakers and counts the turns."""

from dataclasses import dataclass, field
from typing import Any

from evalkit.data.column_origins import CONTEXT_BY_TURN
from evalkit.data.messages.schema import Message
from evalkit.errors import RowError
from evalkit.models.model import Model
from evalkit.synthetic.scenarios import Scenario
from evalkit.synthetic.simulated_user import SimulatedUser, UserReply
from evalkit.targets.conversation import Conversation, Conversations
from evalkit.targets.responder import Answer, recorded
from evalkit.targets.session import Session


@dataclass
class SimulatedConversation:
    """A conversation's settings, and what has been said in it so far."""

    id: str
    scenario: Scenario
    repeat: int
    # The scenario's columns that the target's prompt reads.
    item: dict[str, Any]
    max_turns: int
    total: Answer = field(default_factory=Answer)
    turns: int = 0
    stop_reason: str = "stopped"

    def replay(self, session: Session) -> bool:
        """Load the conversation from the journal, if it was finished, and say whether it was."""
        if kept := session.kept(f"simulate:{self.id}"):
            self.total = Answer(**kept["total"])
            self.turns, self.stop_reason = kept["turns"], kept["stop_reason"]
        return bool(kept)

    async def hold(
        self, conversation: Conversation, model: Model, runner: Conversations, session: Session
    ) -> None:
        user, stop_reason = SimulatedUser(model, self.scenario, self.repeat, self.max_turns), "target_error"

        async def talk(own: Session) -> Answer:
            nonlocal stop_reason
            stop_reason = await self._turns(conversation, user, own)
            return self.total

        self.total = await runner.run(conversation, talk)
        self.stop_reason = (
            "target_error" if self.total.error and stop_reason != "simulator_error" else stop_reason
        )
        if not self.total.error:
            kept = {"total": vars(self.total), "turns": self.turns, "stop_reason": self.stop_reason}
            session.keep(f"simulate:{self.id}", kept)

    async def _turns(self, conversation: Conversation, user: SimulatedUser, session: Session) -> str:
        target = conversation.target
        history: list[Message] = []
        for turn in range(self.max_turns):
            key = f"simulate:{self.id}:{turn}"
            try:
                move = UserReply(**await session.once(f"{key}:user", lambda: user.speak(session.job)))
            except RowError as error:
                self.total.error = f"The simulated user failed, not the agent. {error}"
                return "simulator_error"
            if move.message:
                question = target.row_prompt.question(
                    self.item | {"query": move.message, "history": history}, self.id, ongoing=True
                )
                answer = await conversation.ask(question, session, key)
                self.total.messages += (
                    [question.record[-1], *answer.messages] if history else recorded(question, answer)
                )
                self._add_turn(answer)
                if answer.error:
                    return "target_error"
                # A prompt that holds the history must not end up inside the next one.
                heard = question.record if target.row_prompt.quotes_history else question.messages
                history += [heard[-1], *answer.messages]
                user.hear(move, answer.text)
            if move.stop:
                return "done" if move.goal_met else "gave_up"
        return "max_turns"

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
