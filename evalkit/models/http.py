"""One HTTP exchange with a model's endpoint, with no retries and no deadline of its own.

Requests go straight through aiohttp, at a third of the openai SDK's CPU. A client that the user passed is
used as it is, since it may carry a proxy, certificates or a way to sign in.
"""

import asyncio
import inspect
import os
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager
from functools import cache, lru_cache, partial
from typing import Any

import aiohttp
import msgspec
from aiohttp_socks import ProxyConnectionError, ProxyConnector, ProxyError, ProxyTimeoutError
from yarl import URL

from evalkit.concurrency.event_loop import at_exit
from evalkit.errors import StopError
from evalkit.models.addresses import Address
from evalkit.models.credentials import Credentials
from evalkit.models.response import ConnectionFailed, Response
from evalkit.models.settings import ModelSettings
from evalkit.secrets import described

_CONNECT_SECONDS = 10
_CLIENT_THREADS = 64
PROXY_ERRORS = (ProxyConnectionError, ProxyError, ProxyTimeoutError)


class HttpTransport:
    def __init__(self, model: ModelSettings, credentials: Credentials) -> None:
        self._model, self._credentials = model, credentials

    async def send(self, operation: str, content: bytes | None) -> Response:
        headers = await self._credentials.headers()
        headers["content-type"] = "application/json"
        url = _url(self._model.address, operation, self._model.name)
        try:
            async with http_request(
                "GET" if content is None else "POST", url, data=content, headers=headers
            ) as response:
                closes = response.version == (1, 0) or response.headers.get("connection") == "close"
                return Response(response.status, response.headers, await response.read(), closes)
        except aiohttp.ClientSSLError as error:
            raise StopError(
                f"The secure connection to {self._model.shown_url} failed: {error.os_error}. "
                "Check http or https in base_url; for a private authority, set SSL_CERT_FILE."
            ) from None
        except aiohttp.ClientConnectorError as error:
            cause = error.os_error
            refused = isinstance(cause, ConnectionRefusedError)
            raise ConnectionFailed("connection refused" if refused else str(cause), connected=False) from None
        except aiohttp.ConnectionTimeoutError:
            raise ConnectionFailed(f"no connection within {_CONNECT_SECONDS} s", connected=False) from None
        except aiohttp.ClientHttpProxyError as error:
            raise ConnectionFailed(f"the proxy answered {error.status}", connected=False) from None
        except PROXY_ERRORS as error:
            raise ConnectionFailed(f"the proxy failed: {type(error).__name__}", connected=False) from None
        except (aiohttp.ClientError, OSError) as error:
            # Only the type is shown: some of these quote the URL, with its query.
            raise ConnectionFailed(
                f"the connection was dropped ({type(error).__name__})", connected=True
            ) from None


class ClientTransport:
    def __init__(self, model: ModelSettings) -> None:
        import openai

        client: Any = model.client
        # The engine retries and keeps the deadline. The SDK's limit only frees a thread that was given up on.
        options: dict[str, Any] = {"max_retries": 0, "timeout": 3 * model.timeout}
        if type(getattr(client, "_client", None)).__name__ == "AsyncHttpxClientWrapper":
            # Connections belong to the loop that opened them, so the default pool cannot be shared with ours.
            options["http_client"] = openai.DefaultAioHttpClient()
            at_exit(options["http_client"].aclose)
        self._client = client.with_options(**options, default_headers=model.extra_headers())

    async def send(self, operation: str, content: bytes | None) -> Response:
        import httpx2
        import openai

        method = (
            self._client.get
            if content is None
            else partial(self._client.post, body=msgspec.json.decode(content))
        )
        call = partial(method, f"/{operation}", cast_to=httpx2.Response, options={"follow_redirects": False})
        try:
            if inspect.iscoroutinefunction(self._client.post):
                response = await call()
            else:
                response = await asyncio.get_running_loop().run_in_executor(_threads(os.getpid()), call)
        except openai.APIStatusError as error:
            response = error.response
        except openai.APIConnectionError as error:
            unreachable = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
            raise ConnectionFailed(
                type(error.__cause__ or error).__name__, connected=not unreachable
            ) from None
        except Exception as error:
            raise StopError(f"The openai client failed: {described(error)}") from None
        return Response(response.status_code, response.headers, response.content)


def http_request(
    method: str, url: URL, **options: Any
) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
    """A request over the shared pool of connections, through the environment's proxy. Use it on the event loop.

    Redirects are not followed, so that rows and keys go only where the user said.
    """
    proxy = _proxy(url.scheme, url.host or "")
    socks = proxy if proxy and proxy.startswith("socks") else None
    tls = _tls() if url.scheme == "https" else True
    session = _session(os.getpid(), socks)
    return session.request(
        method, url, proxy=None if socks else proxy, ssl=tls, allow_redirects=False, **options
    )


@lru_cache(maxsize=256)
def _url(where: Address, operation: str, name: str) -> URL:
    return URL(where.url(operation, name))


@lru_cache(maxsize=256)
def _proxy(scheme: str, host: str) -> str | None:
    # aiohttp's own look-up runs at every request, and would also send logins from .netrc.
    if host in ("localhost", "127.0.0.1", "::1") or urllib.request.proxy_bypass(host):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


@cache
def _session(process: int, socks: str | None) -> aiohttp.ClientSession:
    # The proxy looks names up under either scheme, which is what socks5h asks for.
    through = socks and socks.replace("socks5h:", "socks5:")
    session = aiohttp.ClientSession(
        connector=ProxyConnector.from_url(through, limit=0) if through else aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),
        headers={"user-agent": "evalkit"},
    )
    at_exit(session.close)
    return session


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_CLIENT_THREADS, thread_name_prefix="evalkit-client")


@cache
def _tls() -> Any:
    """Trusts what the openai SDK trusts: SSL_CERT_FILE, or else the system's store."""
    import httpx2

    return httpx2.create_ssl_context()
