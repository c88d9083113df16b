"""Which key a model's endpoint is given, and in which header."""

import base64
import os

from evalkit.errors import SettingError, StopError
from evalkit.models.addresses import address, default_url
from evalkit.models.settings import ModelSettings
from evalkit.secrets import TokenFetcher


class Credentials:
    def __init__(self, model: ModelSettings) -> None:
        self._model, key = model, model.api_key
        self.tokens = TokenFetcher(key, repr(model.name), model.secrets) if callable(key) else None

    async def headers(self) -> dict[str, str]:
        model, where = self._model, self._model.address
        key = await self.tokens.token() if self.tokens else _key_of(model)
        model.secrets.hide(key)
        headers = dict(model.provider.headers)
        if self.tokens:
            headers["authorization"] = f"Bearer {key}"
        elif key:
            headers |= {"api-key": key} if where.is_deployment_form else model.provider.key_headers(key)
        if where.login:
            headers["authorization"] = f"Basic {base64.b64encode(where.login.encode()).decode()}"
        headers |= model.extra_headers()
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            raise StopError(
                f"The key or a header of {model.name!r} holds a line break or a character that is not ASCII. "
                "Copy it again."
            )
        return headers


def _key_of(model: ModelSettings) -> str:
    if isinstance(model.api_key, str):
        return model.api_key.strip()
    if model.api_key_env:
        if key := os.environ.get(model.api_key_env, "").strip():
            return key
        raise StopError(f"The key of {model.name!r} is read from {model.api_key_env}, which is not set.")
    provider = model.provider
    key = os.environ.get(provider.variable("API_KEY"), "").strip() if _is_default(model) else ""
    if not key and not model.headers and model.address.root == provider.vendor_url:
        raise StopError(
            f"There is no key for {model.name!r} at {provider.vendor}. Set {provider.variable('API_KEY')} or pass "
            f"api_key=. For another server, pass base_url= or set {provider.variable('BASE_URL')}."
        )
    return key


def _is_default(model: ModelSettings) -> bool:
    try:
        return model.address.root == address(default_url(model.provider), None, model.api).root
    except SettingError:
        return False
