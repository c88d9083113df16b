"""The models and agents that a user describes in forms. None of them holds a key."""

import os
import re
import secrets
from dataclasses import dataclass, field, replace
from typing import Any, Literal
from urllib.parse import urlsplit

from evalkit.errors import SettingError
from evalkit.models.addresses import OPENAI, default_url
from evalkit.models.model import Model
from evalkit.secrets import SECRET_IN_TEXT, SECRET_VARIABLE
from evalkit.targets.agent import Agent
from evalkit.targets.target import Target
from evalkit.translation import tr, tr_later
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.state.python_code import TYPED_KEY_PREFIX, ValueWithCode, call, replaced

QUERY, MESSAGES, CUSTOM = "{{item.query}}", "{{item.messages}}", "custom"
TargetKind = Literal["notebook", "model", "prompt", "hosted", "foundry"]
# What errors call a model.
ROLES = (
    tr_later("model"),
    tr_later("judge"),
    tr_later("model to evaluate"),
    tr_later("agent's model"),
    tr_later("model that plays the user"),
    tr_later("model that writes the rows"),
)


def check_address(url: str) -> None:
    """Refuse a malformed URL, or one that holds a credential: text fields are saved with the notebook."""
    if url and not re.match(r"https?://[^/\s\[]|https?://\[[\d:a-f]+\]", url, re.I):
        raise SettingError("An address starts with http:// or https://. Type it again.")
    if SECRET_IN_TEXT.search(url):
        raise SettingError(
            "That address holds a credential, which would be saved with the notebook. Type it without, "
            "and put the key in the key field."
        )


def key_variables() -> list[str]:
    """The names of the environment variables that may hold a key."""
    named = (name for name in os.environ if SECRET_VARIABLE.search(name))
    return sorted(name for name in named if not name.startswith(("JPY_", "JUPYTER", "PWD", "OLDPWD")))


@dataclass
class Endpoint:
    url: str = ""
    # The environment variable that holds its key.
    variable: str = ""

    def move(self, url: str) -> None:
        """Change the address. A key that was given for one server never goes to another."""
        check_address(url)
        if _server(url) != _server(self.url):
            self.variable = ""
        self.url = url

    def keep_key(self, key: str) -> None:
        self.variable = keep_key(self.url, key)


def keep_key(url: str, key: str) -> str:
    """Put a typed key in an environment variable, and return its name.

    Runs store the name. Its random end keeps it from standing for another key, also after a restart.
    """
    key = key.strip()
    host = re.sub("[^A-Z0-9]+", "_", _server(url).partition("//")[2].upper())[:36]
    stem = f"{TYPED_KEY_PREFIX}{host}_"
    known = (name for name, held in os.environ.items() if name.startswith(stem) and held == key)
    name = next(known, stem + secrets.token_hex(4).upper())
    os.environ[name] = key
    return name


def _server(url: str) -> str:
    parts = urlsplit((url or default_url()).lower())
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def _key_header(written: str, variable: str) -> dict[str, str]:
    """The header that carries a key.

    >>> _key_header("Authorization: Bearer", "KEY"), _key_header("x-api-key", "KEY")
    ({'Authorization': 'Bearer ${KEY}'}, {'x-api-key': '${KEY}'})
    """
    if not (found := re.fullmatch(r"([\w-]+)\s*(?::\s*([A-Za-z-]{0,12}))?", written)):
        raise SettingError(
            'Give the header without the key, as in "x-api-key" or "Authorization: Bearer". '
            "The key goes in the field API key."
        )
    return {found[1]: f"{found[2] or ''} ${{{variable}}}".strip()}


@dataclass
class ModelChoice:
    """A model of the notebook (`variable`), or a name at an endpoint."""

    name: str = ""
    variable: str = ""
    endpoint: Endpoint = field(default_factory=Endpoint)
    api: str = "chat"

    def build(self, notebook: Notebook, role: str, name: str | None = None) -> ValueWithCode:
        if self.variable:
            model = notebook.get(self.variable)
            price = notebook.typed_price(model.value)
            return replaced(model, "price", price) if price else model
        role = tr(role)
        if not (name := name or self.name):
            raise SettingError(f"Name the {role}: type it, or pick it from the endpoint's list.")
        where, api = self.endpoint, None if self.api == "chat" else self.api
        if not (where.url or where.variable or os.environ.get("OPENAI_API_KEY") or default_url() != OPENAI):
            raise SettingError(
                f"The {role} is at OpenAI, and needs a key. Paste one, or give another endpoint."
            )
        return call(
            "Model",
            name,
            base_url=where.url or None,
            api_key_env=where.variable or None,
            api=api,
            price=notebook.prices.get(name),
        )


def _path_to_model(agent: Any) -> list[str]:
    """The attributes that lead from a target to its `Model`."""
    path, inner = (["target"], agent.target) if isinstance(agent, Target) else ([], agent)
    return [*path, "model"] if isinstance(inner, Agent) else path if isinstance(inner, Model) else []


@dataclass(eq=False)
class TargetChoice:
    """A model or an agent to call, and how rows are sent to it."""

    kind: TargetKind
    variable: str = ""
    name: str = ""
    model: ModelChoice = field(default_factory=ModelChoice)
    tools: list[str] = field(default_factory=list)
    endpoint: Endpoint = field(default_factory=Endpoint)
    key_header: str = ""
    body: str = '{"query": "{{item.query}}"}'
    answer: str = ""
    context: str = ""
    version: str = ""
    instructions: str = ""
    # QUERY, MESSAGES or CUSTOM. Empty means MESSAGES if the rows have earlier turns, or else QUERY.
    send: str = ""
    prompt: str = QUERY
    offer_tools: bool = False

    def model_choice(self, notebook: Notebook) -> ModelChoice | None:
        """The model that evalkit calls for this target, if there is one. It may need a price."""
        if self.kind != "notebook":
            return self.model if self.kind in ("model", "prompt") else None
        path = _path_to_model(notebook.get(self.variable).value)
        return replace(self.model, variable=".".join([self.variable, *path])) if path else None

    def responder(self, notebook: Notebook) -> ValueWithCode:
        """The model or agent itself."""
        if self.kind == "notebook":
            agent, choice = notebook.get(self.variable), self.model_choice(notebook)
            if choice and (price := notebook.typed_price(notebook.get(choice.variable).value)):
                return replaced(agent, ".".join([*_path_to_model(agent.value), "price"]), price)
            return agent
        if self.kind == "model":
            return self.model.build(notebook, "model to evaluate")
        if self.kind == "prompt":
            model, tools = self.model.build(notebook, "agent's model"), list(map(notebook.get, self.tools))
            return call("Agent", model, tools=tools or None, name=self.name or None)
        url, key = self.endpoint.url, self.endpoint.variable or None
        if not url:
            raise SettingError("Give the agent's address.")
        if self.kind == "foundry":
            if not self.name:
                raise SettingError("Give the Foundry agent's name.")
            return call("FoundryAgent", self.name, url, version=self.version or None, api_key_env=key)
        return call(
            "HostedAgent",
            url,
            body=self.body,
            answer=self.answer or None,
            context=self.context or None,
            headers=_key_header(self.key_header, key) if key and self.key_header else None,
            api_key_env=None if self.key_header else key,
            name=self.name or None,
        )

    def build(self, notebook: Notebook, *, has_history: bool = False) -> ValueWithCode:
        responder = self.responder(notebook)
        if isinstance(responder.value, Target):
            return responder
        # With no prompt, a target gets the earlier turns if it can take them: the judge will see them too.
        prompt = self.prompt if self.send == CUSTOM else self.send or (None if has_history else QUERY)
        return call(
            "Target",
            responder,
            prompt=prompt or None,
            instructions=self.instructions or None,
            name=self.variable if self.variable and self.variable not in notebook.assigned_names else None,
            offer_tools=self.offer_tools or None,
        )
