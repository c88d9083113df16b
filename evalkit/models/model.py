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
        base_url: The endpoint. The default is OPENAI_BASE_URL, or else OpenAI, and only that is sent
            OPENAI_API_KEY. With `api="anthropic"` the variables are ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY.
        api_key: The key, or a plain or async function that returns a token. It is never stored.
        api_key_env: The name of the environment variable that holds the key.
        api_version: The version of Azure's older API, which has the deployment in the path.
        headers: Further HTTP headers. `${NAME}` here, in `base_url` or as a value in `extra_body` is read from
            the environment at each call. A spec stores that form, and *** in place of a literal secret.
        client: An `openai` client, plain or async, to use in place of `base_url` and a key.
        function: A plain or async function to call in place of an endpoint. It takes `messages` (or `prompt`, as
            text) and any other fields of a request that it names, and returns text or the API's response.
        api: "chat" for Chat Completions, "responses", or "anthropic" for the Messages API. By default Chat
            Completions, and Responses if the server refers a request there.
        temperature: Overrides evalkit's choice, which is 0 for a judge.
        max_output_tokens: Unset by default, because a cap can leave a reasoning model no room to answer.
        reasoning_effort: Passed on as given.
        extra_body: Further fields of each request. None as a value removes a field.
        price: US dollars a million tokens: (input, output), (input, output, cached), or a mapping that
            may also have cache_write, audio_input and audio_output. By default, the list price.
        max_input_tokens: The context window, for `estimate` to point out rows that are too long.
        max_concurrency: The most requests in flight. Pacing needs no caps; they leave room for others.
            A function gets 16 calls at a time by default.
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
        """The settings as JSON values, without the key or the client, and with *** for every other secret."""
        return self.storable_settings()


def as_model(model: Model | str) -> Model:
    if not isinstance(model, Model | str):
        raise SettingError(
            f"Expected an ek.Model or a model's name, not a {type(model).__name__}. "
            "For an openai client, pass ek.Model(name, client=client); for a function, ek.Model(name, function=...)."
        )
    return Model(model) if isinstance(model, str) else model
