"""One simulated conversation. Code, not a model, alternates the speakers and counts the turns."""

from dataclasses import dataclass, field
from typing import Any

from evalkit.data.column_origins import CONTEXT_BY_TURN
from evalkit.data.messages.schema import Message
from evalkit.errors import RowError
from evalkit.models.model import Model
from evalkit.synthetic.scenarios import Scenario
from evalkit.synthetic.simulated_user import SimulatedUser, UserReply
from evalkit.targets.responder import Answer
from evalkit.targets.session import Session
from evalkit.targets.target import Target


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

    async def hold(self, target: Target, model: Model, session: Session) -> None:
        user = SimulatedUser(model, self.scenario, self.repeat, self.max_turns)
        self.stop_reason = await self._turns(target, user, session)
        if not self.total.error:
            kept = {"total": vars(self.total), "turns": self.turns, "stop_reason": self.stop_reason}
            session.keep(f"simulate:{self.id}", kept)

    async def _turns(self, target: Target, user: SimulatedUser, session: Session) -> str:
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
                self.total.messages += question.record[-1:] if history else question.record
                answer = await target.answer(question, session, key)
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
        total.messages += answer.messages
        total.add(answer.seconds, answer.input_tokens, answer.output_tokens)
        total.error = answer.error
        if answer.tool_definitions is not None:
            total.tool_definitions = answer.tool_definitions
        earlier, new = total.columns.get("context") or "", answer.columns.get("context") or ""
        by_turn = total.columns.get(CONTEXT_BY_TURN) or [""] * (self.turns - 1)
        total.columns |= answer.columns
        if "context" in total.columns:
            total.columns[CONTEXT_BY_TURN] = [*by_turn, new]
        if earlier:
            total.columns["context"] = earlier if new in earlier else f"{earlier}\n\n{new}"
