"""From the URL that a user pasted to the URLs that are called."""

import os
import re
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from evalkit.errors import SettingError
from evalkit.models.providers import chat_completions
from evalkit.models.providers.provider import Provider

OPENAI = chat_completions.PROVIDER.vendor_url
_AZURE_HOST = re.compile(r"\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)$")
_OPERATION = re.compile(r"/(chat/completions|responses|messages)$")


@dataclass(frozen=True)
class Address:
    """Any part but the version may hold a secret, so messages show `ModelSettings.shown_url`."""

    root: str = field(repr=False)
    api_version: str | None = None
    query: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    login: str = field(default="", repr=False)

    @property
    def is_deployment_form(self) -> bool:
        """Whether this is Azure's older API, which has the deployment in the path."""
        return bool(self.api_version) and bool(re.search(r"/openai(/deployments/[^/]+)?$", self.root))

    @property
    def base_url(self) -> str:
        """The root with its login and query, and without the version."""
        root = self.root.replace("//", f"//{quote(self.login, safe=':*')}@", 1) if self.login else self.root
        return f"{root}?{urlencode(self.query, safe='*')}" if self.query else root

    def url(self, operation: str, model: str) -> str:
        """
        >>> address("https://r.openai.azure.com", "2024-10-21").url("chat/completions", "prod")
        'https://r.openai.azure.com/openai/deployments/prod/chat/completions?api-version=2024-10-21'
        """
        root = self.root
        if self.is_deployment_form and operation != "chat/completions":
            root = root.partition("/deployments/")[0]
        elif self.is_deployment_form and root.endswith("/openai"):
            root += f"/deployments/{quote(model, safe='')}"
        query = [*self.query, *([("api-version", self.api_version)] if self.api_version else [])]
        return f"{root}/{operation}{'?' if query else ''}{urlencode(query)}"


def default_url(provider: Provider = chat_completions.PROVIDER) -> str:
    return os.environ.get(provider.variable("BASE_URL"), "").strip() or provider.vendor_url


@lru_cache(maxsize=256)
def address(url: str, api_version: str | None = None, api: str | None = None) -> Address:
    """Read a base URL, an Azure resource's URL, or the whole URL of an operation.

    >>> address("https://r.openai.azure.com/").root
    'https://r.openai.azure.com/openai/v1'
    """
    try:
        parts = urlsplit(url.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        # The text is not repeated, since it may be a key in the wrong place.
        raise SettingError("base_url must be an http or https URL, such as 'http://localhost:11434/v1'.")
    query = dict(parse_qsl(parts.query))
    in_url = query.pop("api-version", None)
    version = api_version or in_url
    path = _OPERATION.sub("", parts.path.rstrip("/"))
    if api == "anthropic":
        # Anthropic's SDK, and so the services that offer its API, leave the version out of a base URL.
        path = f"{path.removesuffix('/v1')}/v1"
    elif path in ("", "/openai") and (version or _AZURE_HOST.search(parts.hostname or "")):
        path = "/openai" if version not in (None, "v1", "preview") else "/openai/v1"
    login, _, host = parts.netloc.rpartition("@")
    return Address(f"{parts.scheme}://{host.lower()}{path}", version, tuple(query.items()), unquote(login))
