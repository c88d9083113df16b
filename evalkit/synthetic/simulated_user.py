"""The model that plays the user. It alone sees the scenario, and only its messages reach the agent."""

from dataclasses import dataclass
from typing import Any

from evalkit.data.json_values import to_json
from evalkit.errors import RowError
from evalkit.jobs import Job
from evalkit.models.client import complete
from evalkit.models.json_replies import json_object
from evalkit.models.model import Model
from evalkit.models.requests import Request, strict_object
from evalkit.synthetic.prompting import prompt
from evalkit.synthetic.scenarios import Scenario

_SCHEMA = strict_object(message={"type": "string"}, stop={"type": "boolean"}, goal_met={"type": "boolean"})
_ATTEMPTS = 3
# A scenario of this many characters must not be quoted. A shorter one may be just what its user would type.
_MIN_PRIVATE_LENGTH = 80


@dataclass(frozen=True)
class UserReply:
    """What the simulated user says next, and whether it then ends the conversation."""

    message: str
    stop: bool
    goal_met: bool


class SimulatedUser:
    """One user in one conversation. Each repeat has its own manner and seed, so that repeats differ."""

    def __init__(self, model: Model, scenario: Scenario, repeat: int, max_turns: int) -> None:
        self._model, self._repeat = model, repeat
        self._private = [
            text for text in (scenario.text, scenario.details) if len(text) >= _MIN_PRIVATE_LENGTH
        ]
        notes = prompt(
            "user",
            scenario=scenario.text,
            persona=scenario.persona,
            details=scenario.details,
            turns=scenario.desired_turns and min(scenario.desired_turns, max_turns),
            repeat=repeat,
        )
        self._chat = [{"role": "system", "content": notes}, _cue("open")]

    def hear(self, said: UserReply, reply: str) -> None:
        self._chat.append({"role": "assistant", "content": to_json(said)})
        self._chat.append({"role": "user", "content": reply} if reply.strip() else _cue("silence"))

    async def speak(self, job: Job) -> dict[str, Any]:
        """The fields of the next UserReply. Raises RowError if the model gives none that can be used."""
        chat = list(self._chat)
        for attempt in range(_ATTEMPTS):
            seed = self._repeat * _ATTEMPTS + attempt
            request = Request(chat, _SCHEMA, temperature=1.0, seed=seed, expected_output_tokens=80)
            found = json_object((await complete(self._model, request, job, "generator")).text)
            text = found["message"].strip() if isinstance(found.get("message"), str) else ""
            stop, goal_met = (str(found.get(name)).lower() == "true" for name in ("stop", "goal_met"))
            if "stop" not in found:
                fault = "it was not the JSON object"
            elif not text and (not stop or len(self._chat) == 2):
                fault = "the message was empty"
            elif "<scenario>" in text or any(private in text for private in self._private):
                fault = "the message quoted the scenario"
            else:
                return vars(UserReply(text, stop, goal_met))
            # Joined to the last message, because some models refuse two user messages in a row.
            chat[-1] = {"role": "user", "content": f"{self._chat[-1]['content']}\n\n{_cue(fault)['content']}"}
        raise RowError(f"None of {_ATTEMPTS} replies of {self._model.name} could be used: {fault}.")


def _cue(cue: str) -> dict[str, str]:
    return {"role": "user", "content": prompt("user_cue", cue=cue)}
