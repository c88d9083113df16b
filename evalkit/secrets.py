"""Keeping credentials out of everything that is stored or shown, and fetching tokens from key functions.

Nobody can tell which header or query value is a secret, so each counts as one unless it is known not to be.
A ${NAME} stands for an environment variable, and is stored as it is written.
"""

import asyncio
import base64
import inspect
import os
import re
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import Any
from urllib.parse import quote, unquote, urlsplit, urlunsplit

from evalkit.errors import SettingError, StopError, storable

HIDDEN = "***"
KeyFunction = Callable[[], str | Awaitable[str]]

_WORDS = r"key|token|secret|passw(?:or)?d|pwd|credentials?|auth(?:orization)?|sig(?:nature)?"
SECRET_VARIABLE = re.compile(rf"(?:{_WORDS}|_pass|_pat|connection_?string)(?:_|$)", re.I)
_SECRET_FIELD = re.compile(rf"(?:{_WORDS})$", re.I)
# The fields of a model's request that are surely credentials. Others, such as eos_token, change its answers.
CREDENTIAL_FIELD = re.compile(
    r"api[_-]?key|secret|password|authori[sz]ation|authentication|^(access_|auth_)?token$", re.I
)
# The groups hold what stands before the secret: a query's name, a URL's user, or the word Bearer.
SECRET_IN_TEXT = re.compile(
    rf"""([?&][\w.-]*(?:{_WORDS}|code)=)(?!\$\{{)[^\s&#"'<>)]+"""
    r"|(://(?:[^\s/:@]*:)?)[^\s/@]+(?=@)|(\bBearer )(?=[a-z._~+/-]*\d)[\w.~+/-]{8,}",
    re.I,
)
# Webhook addresses carry their secret as a long, random part of the path.
_RANDOM = re.compile(r"(?=[^/]*\d)(?=[^/]*[A-Za-z])[^/]*(?:[A-Za-z0-9]{16}|[0-9a-f]{4}-[0-9a-f]{12})[^/]*")
_HARMLESS = {"accept", "accept-language", "content-type", "user-agent", "api-version", "stream"}
_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
_ONLY_VARIABLES = re.compile(rf"([A-Za-z-]{{1,10}} )?({_VARIABLE.pattern}:?)+")
# A shorter value, such as USE_AUTH=true or version=2, is too likely to occur by chance.
_LONG = 8
# Key functions renew a token some minutes before it expires, and some start a process at every call.
_TOKEN_SECONDS = 60.0


def scrub(text: str, known: Iterable[str] = ()) -> str:
    """The text without the `known` secrets, those of the environment, and whatever looks like one."""
    variables = (os.environ[name].strip() for name in os.environ if SECRET_VARIABLE.search(name))
    secrets = {*filter(None, known), *(value for value in variables if len(value) >= _LONG)}
    for secret in sorted(secrets, key=len, reverse=True):
        for form in (secret, quote(secret, safe="", errors="replace")):
            if len(form) >= _LONG:
                text = text.replace(form, HIDDEN)
            else:
                text = re.sub(rf"(?<!\w){re.escape(form)}(?!\w)", HIDDEN, text)
    return storable(SECRET_IN_TEXT.sub(rf"\1\2\3{HIDDEN}", text))


def described(error: BaseException) -> str:
    """An exception of a user's code as text that is safe to store and show.

    >>> described(OSError("401 for https://host/v1?q=cats&api_key=abc123"))
    'OSError: 401 for https://host/v1?q=cats&api_key=***'
    """
    return scrub(f"{type(error).__name__}: {error}")


class Secrets:
    """The secrets of one model or hosted agent. It gives each setting's safe form, and remembers what it hid."""

    def __init__(self) -> None:
        self._known: set[str] = set()

    def scrub(self, text: str) -> str:
        """Text from a server or a library, which may quote what it was sent."""
        return scrub(text, self._known)

    def hide(self, value: str) -> str:
        if _ONLY_VARIABLES.fullmatch(value) or not value:
            return value
        self._known |= {value, unquote(value), value.split(" ")[-1]}
        return HIDDEN

    def named(self, name: str, value: str) -> str:
        """The value of a header or of a query parameter."""
        return value if name.lower() in _HARMLESS else self.hide(value)

    def url(self, url: str) -> str:
        """
        >>> Secrets().url("https://me:pw@host/chat?code=abc&api-version=1&key=${KEY}")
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

    def body(self, value: Any, name: str = "") -> Any:
        """JSON values. A field is known for a secret by its name, unless it is filled from a {{placeholder}}."""
        if isinstance(value, dict):
            return {name: self.body(inner, name) for name, inner in value.items()}
        if isinstance(value, list):
            return [self.body(inner, name) for inner in value]
        is_secret = isinstance(value, str) and _SECRET_FIELD.search(name) and "{{" not in value
        return self.hide(value) if is_secret else value

    def expand(self, setting: Any, owner: str) -> Any:
        """Text or JSON values, with each ${NAME} replaced by that environment variable."""

        def look_up(found: re.Match[str]) -> str:
            if not (value := os.environ.get(found[1], "").strip()):
                raise SettingError(f"{owner} needs the environment variable {found[1]}. Set it.")
            self.hide(value)
            return value

        if isinstance(setting, dict):
            return {name: self.expand(inner, owner) for name, inner in setting.items()}
        if isinstance(setting, list):
            return [self.expand(inner, owner) for inner in setting]
        return _VARIABLE.sub(look_up, setting) if isinstance(setting, str) else setting


class TokenFetcher:
    """Calls a plain or async key function, and reuses its token for a minute."""

    def __init__(self, function: KeyFunction, owner: str, secrets: Secrets) -> None:
        self._function, self._owner, self._secrets = function, owner, secrets
        self._token = ""
        self._expires = 0.0
        self._fetching = asyncio.Lock()

    async def token(self) -> str:
        async with self._fetching:
            if time.monotonic() >= self._expires:
                self._token = await self._fetch()
                self._expires = time.monotonic() + _TOKEN_SECONDS
            return self._token

    def expire(self) -> None:
        """Call this after a 401, so that the next request gets a new token."""
        self._expires = 0.0

    async def _fetch(self) -> str:
        try:
            token = await asyncio.to_thread(self._function)
            token = await token if inspect.isawaitable(token) else token
        except Exception as error:
            problem = self._secrets.scrub(described(error))
            raise StopError(f"The api_key function of {self._owner} raised {problem}") from error
        if not isinstance(token, str) or not token.strip():
            raise StopError(f"The api_key function of {self._owner} must return the token as text.")
        self._secrets.hide(token.strip())
        return token.strip()
