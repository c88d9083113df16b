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
from itertools import pairwise
from typing import Any, TypeVar, cast
from urllib.parse import quote, unquote, urlsplit, urlunsplit

from evalkit.errors import SettingError, StopError, storable

T = TypeVar("T")

HIDDEN = "***"
# In an answer the mark says what it replaced, so that a judge or a reader can still see that a key was given away.
HIDDEN_KEY = "[secret key, hidden by evalkit]"
KeyFunction = Callable[[], str | Awaitable[str]]

_WORDS = r"key|token|secret|passw(?:or)?d|pwd|credentials?|auth(?:orization)?|sig(?:nature)?"
SECRET_VARIABLE = re.compile(rf"(?:{_WORDS}|_pass|_pat|connection_?string)(?:_|$)", re.I)
_SECRET_NAME = re.compile(rf"(?:{_WORDS}|key[_-]?id|connection_?string)$", re.I)
# Fields of a request that only look like credentials.
_NOT_SECRET = re.compile(r"(cache|routing|idempotency)[_-]?key|(bos|eos|pad|stop|start|end)_token", re.I)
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
# A part of a URL's path that is long and random, as in a webhook's, or that begins as keys do.
_SECRET_SEGMENT = re.compile(
    r"(?=.*\d)(?=.*[A-Za-z]).*(?:[A-Za-z0-9]{16}|[0-9a-f]{4}-[0-9a-f]{12}).*|.*[A-Za-z]{24}.*"
    r"|(?=.*\d)(?=.*[a-z])(?=.*[A-Z])[\w-]{20,}|(?i:(?:[a-z]+[_-])?(?:sk|pk|key|token|secret)[_-].{6,})"
)
_SAFE_SEGMENT = re.compile(r"v\d+|openai|chat")
# Headers and query parameters that say what is wanted, and not who is asking.
_HARMLESS = re.compile(
    r"accept(-encoding|-language)?|content-type|user-agent|stream"
    r"|(.*[_-])?(version|beta|model|deployment|provider|region|route)([_-](name|id))?",
    re.I,
)
_SCHEME = re.compile(r"^[A-Za-z-]{1,10} (?=\S+$)")
_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
_ONLY_VARIABLES = re.compile(rf"([A-Za-z-]{{1,10}} )?({_VARIABLE.pattern}:?)+")
# A shorter value, such as USE_AUTH=true or version=2, is too likely to occur by chance.
_LONG = 8
# Placeholders for keys, such as "ollama" or "sk-no-key-required", are short or have no digit.
_REAL_KEY = re.compile(r"(?=.*\d)\S{12,}")
# Key functions renew a token some minutes before it expires, and some start a process at every call.
_TOKEN_SECONDS = 60.0


# The secrets of every model and agent in this process, since a target's exception may quote a judge's key.
_in_use: set[str] = set()
_key_variables: set[str] = set()
# Those of them that are surely keys. The value of any other header, such as a tenant, may belong in an answer.
_keys: set[str] = set()


def is_secret_name(name: str) -> bool:
    return bool(CREDENTIAL_FIELD.search(name) or (_SECRET_NAME.search(name) and not _NOT_SECRET.search(name)))


def has_variable(text: str | None) -> bool:
    return bool(text and _VARIABLE.search(text))


def hide_variables(text: str) -> str:
    return _VARIABLE.sub(HIDDEN, text)


def watch_variable(name: str | None) -> None:
    """Treat an environment variable as a secret, whatever its name."""
    _key_variables.add(name or "")
    _note_key(os.environ.get(name or "", "").strip())


def looks_random(text: str) -> bool:
    return bool(_SECRET_SEGMENT.fullmatch(text))


def _note_key(value: str, name: str = "key") -> None:
    is_key = is_secret_name(name) or (looks_random(value) and not name.lower().endswith("id"))
    if is_key and _REAL_KEY.fullmatch(value):
        _keys.update((value, quote(value, safe="", errors="replace")))


def without_keys(value: T) -> T:
    """An answer or a reason, as text or JSON values, without the keys in use. Unlike `scrub`, it guesses at none."""
    return cast(T, _without(sorted(_keys, key=len, reverse=True), value)) if _keys else value


def _without(keys: list[str], value: Any) -> Any:
    if isinstance(value, str):
        for key in keys:
            value = value.replace(key, HIDDEN_KEY)
        return value
    if isinstance(value, dict):
        return {name: _without(keys, inner) for name, inner in value.items()}
    return [_without(keys, inner) for inner in value] if isinstance(value, list) else value


def scrub(text: str, known: Iterable[str] = ()) -> str:
    """The text without the `known` secrets, those in use or in the environment, and whatever looks like one."""
    names = (name for name in os.environ if name in _key_variables or SECRET_VARIABLE.search(name))
    others = (*_in_use, *(os.environ[name].strip() for name in names))
    secrets = {
        *(value for value in known if len(value) > 2),
        *(value for value in others if len(value) >= _LONG),
    }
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

    def hide(self, value: str, name: str = "key") -> str:
        if value in self._known:
            return HIDDEN
        if _ONLY_VARIABLES.fullmatch(value) or not value:
            for variable in _VARIABLE.findall(value):
                _key_variables.add(variable)
                _note_key(
                    os.environ.get(variable, "").strip(), variable if is_secret_name(variable) else name
                )
            return value
        # Of "Bearer abc", the secret is the second word.
        secret = _SCHEME.sub("", value)
        if secret != HIDDEN:
            self._known |= {secret, unquote(secret)}
            _in_use.update((secret, unquote(secret)))
            _note_key(secret, name)
            _note_key(unquote(secret), name)
        return HIDDEN

    def named(self, name: str, value: str) -> str:
        """The value of a header or of a query parameter."""
        is_harmless = _HARMLESS.fullmatch(name) and not (is_secret_name(name) or looks_random(value))
        return value if is_harmless or name.lower() == "user-agent" else self.hide(value, name)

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
        path = "/".join(self._segment(*pair) for pair in pairwise(["", *parts.path.split("/")]))
        pairs = (pair.partition("=") for pair in parts.query.split("&") if pair)
        query = "&".join(
            f"{name}={self.named(name, value)}" if eq else self.hide(name) for name, eq, value in pairs
        )
        return urlunsplit((parts.scheme, host, path, query, ""))

    def _segment(self, before: str, part: str) -> str:
        is_secret = is_secret_name(before) or (before != "deployments" and looks_random(part))
        return self.hide(part) if is_secret and not _SAFE_SEGMENT.fullmatch(part) else part

    def body(self, value: Any, name: str = "") -> Any:
        """JSON values. A field is known for a secret by its name, unless it is filled from a {{placeholder}}."""
        if isinstance(value, dict):
            # All that stands under "authentication" is hidden, but for the word that says which kind it is.
            outer = name if CREDENTIAL_FIELD.search(name) else ""
            return {
                key: self.body(inner, key if key == "type" else outer or key) for key, inner in value.items()
            }
        if isinstance(value, list):
            return [self.body(inner, name) for inner in value]
        if not isinstance(value, str) or "{{" in value:
            return value
        return self.hide(value) if is_secret_name(name) or SECRET_IN_TEXT.search(value) else value

    def expand(self, setting: Any, owner: str, *, whole: bool = False) -> Any:
        """Text or JSON values, with each ${NAME} replaced by that environment variable.

        With `whole`, only where the variable is the whole text, since longer text may be a template.
        """

        def look_up(found: re.Match[str]) -> str:
            if not (value := os.environ.get(found[1], "").strip()):
                raise SettingError(f"{owner} needs the environment variable {found[1]}. Set it.")
            self.hide(value, found[1])
            return value

        if isinstance(setting, dict):
            return {name: self.expand(inner, owner, whole=whole) for name, inner in setting.items()}
        if isinstance(setting, list):
            return [self.expand(inner, owner, whole=whole) for inner in setting]
        if (
            not isinstance(setting, str)
            or "${" not in setting
            or (whole and not _ONLY_VARIABLES.fullmatch(setting))
        ):
            return setting
        return _VARIABLE.sub(look_up, setting)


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
