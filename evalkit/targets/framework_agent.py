"""A framework's agent object as a target."""

from typing import Any

from evalkit.criteria.function_names import variable_of
from evalkit.data.messages.turns import without_unpaired_calls
from evalkit.targets.frameworks.adapter import Adapter, AgentInput
from evalkit.targets.function import answer_by_calling
from evalkit.targets.responder import Answer, TargetInput, as_chat
from evalkit.targets.session import Session


class FrameworkTarget:
    def __init__(self, agent: Any, adapter: Adapter) -> None:
        self._agent, self._adapter = agent, adapter
        self.label: str = getattr(agent, "name", None) or "agent"
        self.reads = (
            {"item.messages"} if adapter.fixed_instructions(agent) else {"item.messages", "instructions"}
        )

    def how_to_send(self, name: str) -> str:
        return self._adapter.fixed_instructions(self._agent)

    async def answer(self, question: TargetInput, session: Session, key: str) -> Answer:
        # The agent has a system prompt of its own. A recorded one would be that of an earlier version.
        chat = await as_chat(
            [each for each in without_unpaired_calls(question.messages) if each["role"] != "system"]
        )
        # Taken out, because a turn that fails may leave the framework's record half written.
        memory = question.memory.pop("framework", None) if len(chat) > 1 else None
        given = AgentInput(chat, question.instructions, session.state, question.conversation_id, memory)

        async def call() -> Answer:
            answer, memory = await self._adapter.run(self._agent, given)
            if not answer.error:
                question.memory["framework"] = memory
            return answer

        return await answer_by_calling(self.label, call, session, key, plain=False)

    def to_spec(self) -> dict[str, Any]:
        return {"framework": variable_of(self._agent)}
