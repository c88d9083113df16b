"""Agents of a Microsoft Foundry project."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from evalkit.data.messages.tool_calls import read_tool_definitions
from evalkit.data.messages.turns import calls_in
from evalkit.errors import RowError, SettingError, StopError
from evalkit.models.providers import responses as responses_api
from evalkit.models.requests import Request
from evalkit.targets.http_agent import HttpAgent, HttpReply, Key
from evalkit.targets.responder import Answer, TargetInput, as_chat
from evalkit.targets.return_values import read_answer
from evalkit.targets.session import Session

_PROJECT_ROUTE = "/openai/v1/responses"
# What Foundry's 400 says when a hosted agent is called through the project's route.
_USE_AGENT_ROUTE = re.compile(r"answered 400.*(hosted agent|agent endpoint|/endpoint/protocols)", re.I | re.S)
_NO_VERSION = (
    "A hosted agent's endpoint chooses the version itself, so version= would have no effect. "
    "Route the endpoint to that version in Foundry, and leave version= out."
)


class FoundryAgent(HttpAgent):
    """An agent of a Microsoft Foundry project, called by name through the Responses API.

    Args:
        name: The agent's name in the project.
        endpoint: The project's address, https://RESOURCE.services.ai.azure.com/api/projects/PROJECT.
        version: The version of a prompt agent. By default, the latest.
        hosted: Whether it is a hosted (container) agent, which has an endpoint of its own. By default, that is
            learned from Foundry's refusal of the first call.
        api_key: An Entra token, or a plain or async function that returns one.
        api_key_env: The environment variable that holds the token.
        headers: Further request headers.
    """

    def __init__(
        self,
        name: str,
        endpoint: str,
        *,
        version: str | int | None = None,
        hosted: bool = False,
        api_key: Key = None,
        api_key_env: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        address, mark, query = str(endpoint).strip().partition("?")
        project, _, route = address.rstrip("/").partition("/agents/")
        project = project.removesuffix("/responses").removesuffix("/openai/v1")
        label = name if version is None else f"{name}:{version}"
        super().__init__(f"{project}{_PROJECT_ROUTE}{mark}{query}", label, headers, api_key, api_key_env)
        self._reference = {"name": name} | ({} if version is None else {"version": str(version)})
        query = query if "api-version=" in query else f"{query}&api-version=v1".lstrip("&")
        self._hosted_url = (
            f"{project}/agents/{quote(name, safe='')}/endpoint/protocols/openai/responses?{query}"
        )
        if hosted or route:
            if version is not None:
                raise SettingError(_NO_VERSION)
            self._url, self._shown["hosted"] = self._hosted_url, True
        self.reads = {"item.messages"}

    def settings(self) -> dict[str, Any]:
        endpoint = self._shown_url.replace(_PROJECT_ROUTE, "")
        return (
            self._reference
            | {"endpoint": endpoint}
            | {key: value for key, value in self._shown.items() if value}
        )

    def to_spec(self) -> dict[str, Any]:
        return {"foundry": self.settings()}

    def how_to_send(self, name: str) -> str:
        return "Foundry keeps them with the agent: make a new version there, and pass version=."

    async def _request(self, question: TargetInput) -> Any:
        # The service refuses tool calls that it did not make itself, so only the text of the history is sent.
        spoken = [
            each | {"tool_calls": []}
            for each in question.messages
            if each["role"] != "tool" and (each["content"] or each["media"])
        ]
        return {
            "input": responses_api.body(Request(await as_chat(spoken)), {"model": None})["input"],
            "store": False,
        }

    async def _post(self, body: Any, session: Session) -> HttpReply:
        if self._url != self._hosted_url:
            try:
                return await super()._post(
                    {"agent_reference": {"type": "agent_reference", **self._reference}, **body}, session
                )
            except RowError as error:
                if not _USE_AGENT_ROUTE.search(str(error)):
                    raise
                if "version" in self._reference:
                    raise StopError(_NO_VERSION) from None
                self._url = self._hosted_url
        return await super()._post(body, session)

    def _read(self, reply: HttpReply) -> Answer:
        try:
            value = json.loads(reply.text)
            # Commentary tells what the agent is about to do, and is not its answer.
            output = [item for item in value["output"] if item.get("phase") != "commentary"]
            usage = value.get("usage") or {}
        except (ValueError, KeyError, TypeError, AttributeError):
            raise RowError("Its reply is not in the form of the Responses API. Check the endpoint.") from None
        if value.get("status", "completed") != "completed":
            cause = value.get("error") or value.get("incomplete_details")
            raise RowError(f"Its response is {value['status']}: {json.dumps(cause, ensure_ascii=False)}")
        counts = {name: usage.get(name) for name in ("input_tokens", "output_tokens")}
        # The first item marks the list as output, even if no item in it is of a known type.
        answer = read_answer({"response": [{"type": "reasoning"}, *output], **counts})
        answer.error = _unfinished(output, answer)
        functions = [tool for tool in value.get("tools") or [] if tool.get("type") == "function"]
        answer.tool_definitions = read_tool_definitions(functions) if functions else None
        return answer


def _unfinished(output: list[dict[str, Any]], answer: Answer) -> str | None:
    """Why the agent stopped before it had answered, if it did."""
    kinds = {str(item.get("type")) for item in output}
    waiting = [
        call["name"] for call in calls_in(answer.messages) if call["result"] is None and not call["hosted"]
    ]
    if "mcp_approval_request" in kinds and waiting:
        return (
            f"The agent is waiting for approval to call {', '.join(waiting)}. "
            'Evaluate a version whose MCP tool has require_approval="never".'
        )
    if "oauth_consent_request" in kinds:
        return "The agent is waiting for a user to sign in to one of its tools. Give consent once in Foundry."
    if waiting:
        return (
            f"The agent asks its caller to run {', '.join(waiting)}, which evalkit does not have. "
            "Give a function that calls the agent and runs its tools."
        )
    if not answer.text and "message" not in kinds:
        return f"The agent's reply has no message. It has: {', '.join(sorted(kinds)) or 'nothing'}."
    return None
