"""What an endpoint's error means: wait, try again, give up on the row, or stop the run."""

import re
from dataclasses import dataclass
from typing import Any

from evalkit.errors import RowError, StopError
from evalkit.models.requests import Request, parts
from evalkit.models.settings import ModelSettings
from evalkit.secrets import Secrets

_SPENT = r"insufficient_quota|credit[_ ]balance|spend_limit|billing_not_active|billing_hard_limit"
# DashScope gives its limit on tokens a minute the code that OpenAI gives to an empty account.
_PER_MINUTE = r"token-limit|allocated quota|per[ _-]min|\b[rt]pm\b|throttling"
_FILTERED = (
    r"content[_ ](filter|policy|management)|ResponsibleAIPolicy|invalid_prompt|data_?inspection_?failed"
    r"|\bflagged\b"
)
_TOO_LONG = (
    r"context[_ ](length|window|size)|maximum (prompt|model|sequence) length|string_above_max_length"
    r"|(prompt|input) (is )?too (long|large)|too many (input )?tokens|input token count"
)
_WRONG_KEY = r"invalid_api_key|(incorrect|invalid) api key|api key not valid"
_NO_MODEL = (
    r"model_not_found|DeploymentNotFound|unknown[_ ]model|invalid model|model\b.{0,80}(not found|not exist)"
)
_MEDIA = r"image|audio|\bvision|multi-?modal|content.{0,40}string"
# An audio model has "audio" in its name, which its other errors repeat.
_NOT_MEDIA = rf"response[_ ]format|json[_ ]schema|temperature|max_tokens|{_NO_MODEL}"
CAP_WORDS = r"max_(completion_|output_|new_)?tokens"
_SETTING_WORDS = {
    "temperature": r"temperature",
    "reasoning_effort": r"effort|'reasoning'|support (thinking|reasoning)",
    "max_output_tokens": CAP_WORDS,
}
_HINTS = {
    r"v1/responses|responses api": "Use ek.Model(..., api='responses').",
    r"enable_thinking.{0,30}false": "Use ek.Model(..., extra_body={'enable_thinking': False}).",
    r"support tools|take 'tools'": "Use a model that takes tools.",
}


@dataclass(frozen=True)
class ApiError:
    """An error that the server sent. `labels` are its code, type and parameter."""

    status: int
    message: str
    labels: str = ""

    def __str__(self) -> str:
        return f"{self.status}: {self.message[:400].rstrip('. ')}" if self.message else str(self.status)

    @property
    def words(self) -> str:
        return f"{self.labels} {self.message}"

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.words, re.I))

    @property
    def is_transient(self) -> bool:
        return self.status in (408, 409, 424, 425) or (self.status >= 500 and self.status != 501)


class Rejected(RowError):
    """The server turned one request away. If it turns away a harmless one too, the work stops."""

    def __init__(
        self, message: str, cause: ApiError, advice: str = "", *, is_about_settings: bool = False
    ) -> None:
        super().__init__(f"{message} {advice}".strip())
        self.cause, self.is_about_settings = cause, is_about_settings

    def as_stop(self) -> StopError:
        return StopError(f"{self} It does so whatever the row. Correct that, then resume.")


class Forbidden(Rejected):
    """A 403. It is about the key, unless a firewall objects to the text of this one request."""

    def __str__(self) -> str:
        return f"The endpoint blocked this request ({self.cause}). A firewall or a filter may object to the row's text."

    def as_stop(self) -> StopError:
        return StopError(self.args[0])


MALFORMED = ApiError(502, "the answer is not in the form of the provider's API; check base_url")


def read_api_error(status: int, payload: Any, secrets: Secrets) -> ApiError:
    """Read the error bodies of OpenAI, Azure, Ollama, vLLM, llama.cpp and FastAPI, or a page's text."""
    error = payload[0] if isinstance(payload, list) and payload else payload
    if isinstance(error, dict):
        error = error.get("error") or error.get("detail") or error
    if isinstance(error, list):
        # A validation error also quotes the whole request, whose words must not be mistaken for the cause.
        error = "; ".join(f"{e.get('loc')} {e.get('msg')}" if isinstance(e, dict) else str(e) for e in error)
    if not isinstance(error, dict):
        page = re.sub(r"<[^<>]*>", " ", str(error or "")[:4000])
        return ApiError(status, secrets.scrub(" ".join(page.split())))
    code = error.get("code")
    if status == 200:  # a gateway that had already sent its headers, or a failed response
        status = (
            code if isinstance(code, int) and code >= 400 else 429 if code == "rate_limit_exceeded" else 502
        )
    labels = " ".join(str(error[name]) for name in ("code", "type", "param") if error.get(name))
    # OpenRouter's own message says only that the provider failed.
    behind = error["metadata"] if isinstance(error.get("metadata"), dict) else {}
    causes = (behind.get(name) for name in ("provider_name", "error_type", "raw", "reasons"))
    message = ": ".join(str(part) for part in (error.get("message") or labels, *causes) if part)
    return ApiError(status, secrets.scrub(message), labels)


def final_error(
    model: ModelSettings, request: Request | None, error: ApiError
) -> RowError | StopError | None:
    """The error to raise, when neither waiting nor another form of the request can help."""
    status, where = error.status, f"{model.name!r} at {model.shown_url}"
    if status == 402 or (error.says(_SPENT) and not (status == 429 and error.says(_PER_MINUTE))):
        return StopError(f"The quota for {where} is used up ({error}). Add credit, then resume the run.")
    if error.says(_FILTERED):
        return RowError(f"The provider's content filter blocked the request ({error}).")
    if status in (401, 403) or error.says(_WRONG_KEY):
        message = f"Access to {where} was refused ({error}). {_key_advice(model)}"
        return Forbidden(message, error, is_about_settings=True) if status == 403 else StopError(message)
    if request and _is_about_media(error) and _has_media(request):
        return RowError(f"{model.name!r} cannot take this row's image or audio ({error}).")
    if status in (404, 405) or (status == 400 and error.says(_NO_MODEL)):
        return StopError(
            f"The model {where} was not found ({error}). Check the name (on Azure, the deployment's; "
            "list_models() shows what is offered) and base_url, which usually ends in /v1."
        )
    if 300 <= status < 400:
        return StopError(f"{model.shown_url} redirects elsewhere ({status}). Give the final URL as base_url.")
    if status == 429 and error.says("request too large"):
        return RowError(f"The request is larger than a whole minute's quota ({error}).")
    if status == 413 or (status != 429 and error.says(_TOO_LONG)):
        return Rejected(f"The request is too long for {model.name!r} ({error}). Nothing was cut.", error)
    return None


def rejection(model: ModelSettings, error: ApiError) -> Rejected:
    """The error for a refusal of no known kind. It names the user's setting, if the server does."""
    given = {name: words for name, words in _SETTING_WORDS.items() if getattr(model, name) is not None}
    advice_by_words = {
        **_HINTS,
        **{words: f"Change or remove {name}={getattr(model, name)!r}." for name, words in given.items()},
        **{
            rf"\b{re.escape(name)}\b": f"Change or remove {name!r} in extra_body."
            for name in model.extra_body or {}
        },
    }
    advice = next((advice for words, advice in advice_by_words.items() if error.says(words)), "")
    problem = f"{model.name!r} rejected the request ({error})."
    if model.function:
        problem = f"The function of {model.name!r} failed ({str(error).removeprefix('400: ')})."
    return Rejected(problem, error, advice, is_about_settings=bool(advice))


def _is_about_media(error: ApiError) -> bool:
    # Ollama and llama.cpp say so with a 500, and some gateways with a 404.
    plausible = error.status in (400, 404, 415, 422, 500, 501)
    return plausible and error.says(_MEDIA) and not error.says(_NOT_MEDIA)


def _has_media(request: Request) -> bool:
    return any("text" not in part for message in request.messages for part in parts(message))


def _key_advice(model: ModelSettings) -> str:
    if model.api_key or model.client or model.function:
        return "Check the API key, and that it may use this model."
    if model.api_key_env:
        return f"Check the API key in {model.api_key_env}."
    key, url = model.provider.variable("API_KEY"), model.provider.variable("BASE_URL")
    return f"Pass the API key as api_key= or api_key_env=. {key} is sent only to {url}."
