"""`ek.Model`: a model's settings, with the calls that users make on it."""

from evalkit.concurrency.event_loop import run
from evalkit.errors import SettingError
from evalkit.jobs import Job
from evalkit.models import client
from evalkit.models.requests import GREETING, Json, Reply
from evalkit.models.settings import ModelSettings


class Model(ModelSettings):
    """A model to judge with, to test, or to generate data with.

    >>> Model("llama3.2", base_url="http://localhost:11434/v1", api_key="secret")
    Model('llama3.2', base_url='http://localhost:11434/v1')

    Args:
        name: The model's name. On Azure, the deployment's.
        base_url: The endpoint. The default is OPENAI_BASE_URL, or else OpenAI; only that gets OPENAI_API_KEY.
        api_key: The key, or a plain or async function that returns a token. It is never stored.
        api_key_env: The name of the environment variable that holds the key.
        api_version: The version of Azure's older API, which has the deployment in the path.
        headers: Further HTTP headers. They are never stored.
        client: An `openai` client, plain or async, to use in place of `base_url` and a key.
        api: "chat" for Chat Completions, or "responses".
        temperature: Overrides evalkit's choice, which is 0 for a judge.
        max_output_tokens: Unset by default, because a cap can leave a reasoning model no room to answer.
        reasoning_effort: Passed on as given.
        extra_body: Further fields of each request. None as a value removes a field.
        price: US dollars a million tokens: (input, output) or (input, output, cached input).
        max_input_tokens: The context window, for `estimate` to point out rows that are too long.
        max_concurrency: The most requests in flight. Pacing needs no caps; they leave room for others.
        requests_per_minute: A cap, spread evenly over the minute.
        tokens_per_minute: A cap, spread evenly over the minute.
        quota_share: The fraction of the caps, and of the quota that the server announces, for this process.
        timeout: Seconds to wait for an answer.
    """

    def list_models(self) -> list[str]:
        """The names of the models that the endpoint offers."""
        return run(client.list_models(self))

    def check(self) -> Reply:
        """Make one small call. If the URL, key or name is wrong, the error says which."""
        return run(client.complete(self, GREETING, Job(), "judge"))

    def to_spec(self) -> Json:
        """The settings as JSON values, without keys, headers or the client."""
        return self.storable_settings()


def as_model(model: Model | str) -> Model:
    if not isinstance(model, Model | str):
        raise SettingError(
            f"Expected an ek.Model or a model's name, not a {type(model).__name__}. "
            "To use an openai client, pass ek.Model(name, client=client)."
        )
    return Model(model) if isinstance(model, str) else model
