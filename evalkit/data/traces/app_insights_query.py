"""Live queries of Application Insights, through its Log Analytics workspace."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlsplit

from evalkit.data.json_values import structure
from evalkit.data.traces.formats.app_insights import CONTENT
from evalkit.data.traces.formats.production import SCORE_EVENT
from evalkit.data.traces.spans import Attributes
from evalkit.errors import DataError, SettingError

_PUBLIC = "https://api.loganalytics.io"
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
ROW_LIMIT = 500_000  # the service's, for one reply
MAX_QUERIES = 200
# A turn that starts inside the range may end after it, and its conversation may have begun before.
_MARGIN = timedelta(hours=1)

# Only dates are ever put into these. Agents and ids are matched after the rows have arrived.
_GEN_AI = 'tostring(Properties) has_any ("gen_ai", "openinference")'
_SPANS = f"""let wanted = union isfuzzy=true AppDependencies, AppRequests
| where {{whole}} and {_GEN_AI} | distinct OperationId;
union isfuzzy=true AppDependencies, AppRequests, (AppTraces | where {_GEN_AI}), (AppEvents | where {_GEN_AI})
| where {{part}} and (OperationId in (wanted) or Name == "{SCORE_EVENT}")
| project Type, TimeGenerated, OperationId, Id, ParentId, Name, Message, DurationMs, Success,
AppRoleName, AppVersion, UserId, UserAuthenticatedId, Properties"""
# The empty table keeps the query valid in a workspace that has no content table.
_CONTENT = f"""union isfuzzy=true AppGenAIContent,
(datatable(TimeGenerated: datetime, TraceId: string, SpanId: string)[])
| where {{part}} | project-keep TimeGenerated, TraceId, SpanId, {"*, ".join(CONTENT)}*"""
_EXTENT = f"""union isfuzzy=true AppDependencies, AppRequests | where {_GEN_AI}
| summarize First = min(TimeGenerated), Last = max(TimeGenerated),
Agents = make_set(tostring(Properties["gen_ai.agent.name"]), 50)"""


@dataclass(frozen=True)
class AppInsights:
    """The traces that Application Insights holds, as a source for `load_traces`.

    It needs the `azure` extra. `since` defaults to seven days.

    Args:
        workspace_id: The id of the Log Analytics workspace behind the resource.
        credential: An Azure credential. The default is Azure's default chain (`az login`, a managed identity).
        endpoint: The query address, for other Azure clouds.
    """

    workspace_id: str
    credential: Any = field(default=None, repr=False, compare=False)
    endpoint: str = _PUBLIC

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[0-9A-Za-z-]{1,64}", str(self.workspace_id)):
            # Not echoed: the usual mistake is a connection string, which holds a key.
            raise SettingError(
                "workspace_id must be the Workspace ID (a GUID) on the Overview page of the Log Analytics "
                "workspace behind Application Insights, not a connection string or a resource path."
            )
        url = urlsplit(self.endpoint)
        safe = url.scheme == "https" or (url.scheme == "http" and url.hostname in _LOOPBACK)
        if not safe or "@" in url.netloc or url.query or url.fragment:
            raise SettingError(f"endpoint must be a plain https address, such as {_PUBLIC}.")

    def __str__(self) -> str:
        return f"Application Insights workspace {self.workspace_id}"

    def to_spec(self) -> dict[str, str]:
        """Its settings as JSON values, without the credential."""
        return {"workspace_id": self.workspace_id} | (
            {} if self.endpoint == _PUBLIC else {"endpoint": self.endpoint}
        )

    def rows(self, since: datetime, until: datetime | None) -> list[Attributes]:
        """The rows of every agent trace in a range, with their content."""
        start, end = since - _MARGIN, (until or datetime.now(UTC)) + _MARGIN
        with self._client() as client:
            rows = self._all(client, _SPANS, start, end)
            try:
                return rows and rows + self._all(client, _CONTENT, start, end)
            except _Forbidden:
                warnings.warn(
                    "The table AppGenAIContent could not be read, so only messages stored in the spans are "
                    "used. Reading it takes the role Privileged Monitoring Data Reader.",
                    stacklevel=2,
                )
                return rows

    def extent(self) -> tuple[datetime, datetime, list[str]] | None:
        """The first and last moments of the workspace's agent traces, and their agents."""
        with self._client() as client:
            rows, _ = self._query(client, _EXTENT, None)
        if not rows or not isinstance(rows[0].get("First"), datetime):
            return None
        return rows[0]["First"], rows[0]["Last"], list(structure(rows[0]["Agents"]) or ())

    def _all(self, client: Any, query: str, start: datetime, end: datetime) -> list[Attributes]:
        """Every row of a query. A reply that was cut short is thrown away, and asked for again in halves."""
        rows: list[Attributes] = []
        parts = [(start, end)]
        for _ in range(MAX_QUERIES):
            low, high = parts.pop()
            text = query.format(whole=_between(start, end), part=_between(low, high))
            found, problem = self._query(client, text, (start, end))
            if not problem:
                rows += found
            elif high - low > timedelta(seconds=1):
                middle = low + (high - low) / 2
                parts += (middle, high), (low, middle)
            else:
                raise DataError(f"{self} returns only part of even one second ({problem}). Try again later.")
            if not parts:
                return rows
        raise DataError(
            f"{self} holds more than {MAX_QUERIES} queries can fetch. Choose a shorter time range."
        )

    def _query(self, client: Any, text: str, span: Any) -> tuple[list[Attributes], str | None]:
        from azure.core.exceptions import AzureError, ClientAuthenticationError

        plain = {"enforce_https": False} if self.endpoint.startswith("http:") else {}
        try:
            reply = client.query_workspace(
                self.workspace_id, text, timespan=span, server_timeout=600, **plain
            )
        except AzureError as error:
            status, said = getattr(error, "status_code", None), str(error.message).partition("\n")[0]
            if status == 403:
                raise _Forbidden(
                    f"{self} refused the query ({said}). Ask for the role Log Analytics Reader."
                ) from None
            if status == 401 or isinstance(error, ClientAuthenticationError):
                raise DataError(
                    f"Could not sign in to {self} ({said}). Run `az login`, or pass credential=."
                ) from None
            raise DataError(
                f"{self} could not be queried ({said}). Check its id and the connection."
            ) from None
        if partial := getattr(reply, "partial_error", None):
            return [], str(partial.message or partial.code)
        rows = [
            dict(zip(table.columns, row, strict=True)) for table in reply.tables[:1] for row in table.rows
        ]
        return rows, "the row limit" if len(rows) >= ROW_LIMIT else None

    @contextmanager
    def _client(self) -> Iterator[Any]:
        try:
            from azure.monitor.query import LogsQueryClient

            credential = self.credential
            if credential is None:
                from azure.identity import DefaultAzureCredential

                credential = DefaultAzureCredential()
        except ImportError:
            raise SettingError(
                "Live queries need Azure's client libraries: pip install azure-monitor-query azure-identity"
            ) from None
        with LogsQueryClient(credential, endpoint=self.endpoint.rstrip("/"), retry_total=4) as client:
            yield client


class _Forbidden(DataError):
    pass


def _between(start: datetime, end: datetime) -> str:
    low, high = (f"datetime({moment:%Y-%m-%dT%H:%M:%S.%f}Z)" for moment in (start, end))
    return f"TimeGenerated >= {low} and TimeGenerated < {high}"
