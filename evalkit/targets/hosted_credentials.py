"""Keeping a hosted agent's credentials out of specs, errors and reprs.

Nobody can tell which header or query value is a secret, so each counts as one unless it is known not to be.
A ${NAME} stands for an environment variable, and is stored as it is written.
"""

import base64
import os
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, unquote, urlsplit, urlunsplit

from evalkit.errors import SettingError
from evalkit.targets.templates import map_text, placeholders

WITHHELD = "***"

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
_ONLY_VARIABLES = re.compile(rf"([A-Za-z-]{{1,10}} )?({_VARIABLE.pattern}:?)+")
_HARMLESS = {"accept", "accept-language", "content-type", "user-agent", "api-version", "stream"}
_SECRET_KEY = re.compile(
    r"(key|token|secret|password|passwd|credentials?|auth|authorization|signature)$", re.I
)
# Webhook addresses carry their secret as a long, random part of the path.
_RANDOM = re.compile(r"(?=[^/]*\d)(?=[^/]*[A-Za-z])[^/]*(?:[A-Za-z0-9]{16}|[0-9a-f]{4}-[0-9a-f]{12})[^/]*")


class Credentials:
    """Gives the form of each setting that is safe to show, and remembers what it left out."""

    def __init__(self) -> None:
        self._secrets: set[str] = set()

    def hide(self, value: str) -> str:
        if _ONLY_VARIABLES.fullmatch(value) or not value:
            return value
        self._secrets |= {value, unquote(value), quote(value, safe=""), value.split(" ")[-1]}
        return WITHHELD

    def named(self, name: str, value: str) -> str:
        return value if name.lower() in _HARMLESS else self.hide(value)

    def url(self, url: str) -> str:
        """
        >>> Credentials().url("https://me:pw@host/chat?code=abc&api-version=1&key=${KEY}")
        'https://***@host/chat?code=***&api-version=1&key=${KEY}'
        """
        parts = urlsplit(url)
        login, _, host = parts.netloc.rpartition("@")
        if login:
            self.hide(login.partition(":")[2])
            self.hide(base64.b64encode(unquote(login).encode()).decode())
            host = f"{self.hide(login)}@{host}"
        path = "/".join(
            self.hide(part) if _RANDOM.fullmatch(part) else part for part in parts.path.split("/")
        )
        pairs = (pair.partition("=") for pair in parts.query.split("&") if pair)
        query = "&".join(
            f"{name}={self.named(name, value)}" if eq else self.hide(name) for name, eq, value in pairs
        )
        return urlunsplit((parts.scheme, host, path, query, ""))

    def body(self, value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {name: self.body(inner, name) for name, inner in value.items()}
        if isinstance(value, list):
            return [self.body(inner, key) for inner in value]
        secret = isinstance(value, str) and _SECRET_KEY.search(key) and not placeholders(value)
        return self.hide(value) if secret else value

    def expand(self, setting: Any) -> Any:
        """The setting with the values of its environment variables."""

        def look_up(found: re.Match[str]) -> str:
            if not (value := os.environ.get(found[1], "").strip()):
                raise SettingError(f"The hosted agent needs the environment variable {found[1]}. Set it.")
            self.hide(value)
            return value

        return map_text(setting, lambda text: _VARIABLE.sub(look_up, text))

    def scrub(self, text: str) -> str:
        """Text from a server or a library, which may quote what it was sent."""
        for secret in _longest_first(self._secrets):
            # A short value, such as version=2, is hidden only where it stands alone.
            pattern = re.escape(secret) if len(secret) >= 8 else rf"(?<!\w){re.escape(secret)}(?!\w)"
            text = re.sub(pattern, WITHHELD, text)
        return text


def _longest_first(secrets: Iterable[str]) -> list[str]:
    return sorted(filter(None, secrets), key=len, reverse=True)
