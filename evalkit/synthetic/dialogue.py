"""One simulated conversation. Code, not a model, alternates the speakers and counts the turns."""

from dataclasses import dataclass
from typing import Any

from evalkit.errors import RowError
from evalkit.models.model import Model
from evalkit.synthetic.scenarios import Scenario
from evalkit.synthetic.simulated_user import SimulatedUser, UserReply
from evalkit.targets.conversation import Conversation, Conversations
from evalkit.targets.multi_turn import Transcript
from evalkit.targets.responder import Answer
from evalkit.targets.session import Session


@dataclass
class SimulatedConversation(Transcript):
    """A conversation's settings, and what has been said in it so far."""

    id: str
    scenario: Scenario
    repeat: int
    # The scenario's columns that the target's prompt reads.
    item: dict[str, Any]
    max_turns: int
    stop_reason: str = "stopped"

    def replay(self, session: Session) -> bool:
        """Load the conversation if it has ended before, and say whether it has."""
        if kept := session.outcome(f"simulate:{self.id}"):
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
        kept = {"total": vars(self.total), "turns": self.turns, "stop_reason": self.stop_reason}
        if self.total.error:
            session.job.failures[f"simulate:{self.id}"] = kept
        else:
            session.keep(f"simulate:{self.id}", kept)

    async def _turns(self, conversation: Conversation, user: SimulatedUser, session: Session) -> str:
        for turn in range(self.max_turns):
            key = f"simulate:{self.id}:{turn}"
            try:
                move = UserReply(**await session.once(f"{key}:user", lambda: user.speak(session.job)))
            except RowError as error:
                self.total.error = f"The simulated user failed, not the agent. {error}"
                return "simulator_error"
            if move.message:
                answer = await self.say(conversation, self.item | {"query": move.message}, session, key)
                if answer.error:
                    return "target_error"
                user.hear(move, answer.text)
            if move.stop:
                return "done" if move.goal_met else "gave_up"
        return "max_turns"
