import json
import re
import threading
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from polars.testing import assert_frame_equal

import evalkit as ek
from evalkit.data.traces import AppInsights, app_insights_query
from tests.data.traces.sample_spans import exchange, with_content_apart

pytest.importorskip("azure.monitor.query", reason="needs the azure extra")

WORKSPACE = "11111111-2222-3333-4444-555555555555"
SPANS = [each for n in range(4) for each in exchange(f"Order {n}?", "Yes.", n * 3600, trace=f"t{n}")]
DAY = {"since": "2027-01-01", "until": "2027-01-01"}


class Credential:
    def get_token(self, *scopes, **options):
        return SimpleNamespace(token="test-token", expires_on=2**33)


class Workspace(BaseHTTPRequestHandler):
    """Answers with the rows in a query's last time window. It does not run KQL."""

    def do_POST(self):
        server = self.server
        query = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["query"]
        server.seen.append((self.path, self.headers["Authorization"], query))
        content = "AppGenAIContent" in query
        if "summarize" in query:
            rows = [{"First": "2027-01-01T00:00:00Z", "Last": "2027-01-01T03:00:00Z", "Agents": '["shop"]'}]
        else:
            low, high = map(datetime.fromisoformat, re.findall(r"datetime\((.*?)\)", query)[-2:])
            table = with_content_apart(SPANS)[content]
            rows = [row for row in table if low <= datetime.fromisoformat(row["TimeGenerated"]) < high]
        times = ("TimeGenerated", "First", "Last")
        columns = [{"name": n, "type": "datetime" if n in times else "string"} for n in next(iter(rows), ())]
        kept = [list(row.values()) for row in rows[: server.most]]
        status, reply = 200, {"tables": [{"name": "PrimaryResult", "columns": columns, "rows": kept}]}
        if len(rows) > server.most and server.admits_it:
            reply["error"] = {"code": "PartialError", "message": "The result is too large."}
        if refusal := server.refusals.get("content" if content else "spans"):
            status, reply = refusal, {"error": {"code": "Refused", "message": "Not for you."}}
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def azure():
    with HTTPServer(("127.0.0.1", 0), Workspace) as server:
        server.seen, server.refusals, server.most, server.admits_it = [], {}, 1000, True
        server.source = AppInsights(WORKSPACE, Credential(), f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_spans_and_their_content_are_fetched_and_joined(azure):
    assert_frame_equal(ek.load_traces(azure.source, **DAY), ek.load_traces(SPANS))
    sent = {(path, token) for path, token, _ in azure.seen}
    assert sent == {(f"/v1/workspaces/{WORKSPACE}/query", "Bearer test-token")}


def test_a_turn_that_ends_after_the_range_is_whole(azure):
    rows = ek.load_traces(azure.source, since="2027-01-01T01:00", until="2027-01-01T01:00:01")
    assert_frame_equal(rows, ek.load_traces(SPANS, ids="t1"))


@pytest.mark.parametrize("admits_it", [True, False], ids=["partial result", "row limit"])
def test_a_reply_that_was_cut_short_is_fetched_again_in_parts(azure, admits_it, monkeypatch):
    azure.most, azure.admits_it = 5, admits_it
    if not admits_it:
        monkeypatch.setattr(app_insights_query, "ROW_LIMIT", 5)
    assert_frame_equal(ek.load_traces(azure.source, **DAY), ek.load_traces(SPANS))


def test_a_result_that_stays_partial_is_an_error(azure):
    azure.most = 0
    with pytest.raises(ek.EvalkitError, match=r"only part.*too large"):
        ek.load_traces(azure.source, **DAY)


def test_names_and_ids_never_enter_a_query(azure):
    with pytest.raises(ek.EvalkitError, match="of the agents: shop"):
        ek.load_traces(azure.source, agent='Zoe\'s "shop" | take 1', ids=["Zoe\\"], **DAY)
    assert azure.seen
    assert not any("Zoe" in query for _, _, query in azure.seen)


def test_an_empty_range_reports_what_the_workspace_holds(azure):
    with pytest.raises(ek.EvalkitError, match=r"from 2027-01-01 00:00 UTC to 2027-01-01 03:00 UTC.*shop"):
        ek.load_traces(azure.source, until="2026-06-01")


@pytest.mark.parametrize(
    ("status", "advice"), [(401, "az login"), (403, "Analytics Reader"), (404, "its id")]
)
def test_a_refusal_says_what_to_do(azure, status, advice):
    azure.refusals["spans"] = status
    with pytest.raises(ek.EvalkitError, match=advice):
        ek.load_traces(azure.source, **DAY)


def test_a_protected_content_table_names_its_role(azure):
    azure.refusals["content"] = 403
    with pytest.warns(UserWarning, match="Privileged Monitoring Data Reader"), pytest.raises(ek.EvalkitError):
        ek.load_traces(azure.source, **DAY)


def test_the_spec_holds_no_credential(azure):
    spec = json.loads(json.dumps(azure.source.to_spec()))
    assert set(spec) == {"workspace_id", "endpoint"}
    assert ek.Spec.from_dict({"data": {"traces": {"source": spec}}}).data.source == azure.source
    assert "Credential" not in repr(azure.source)
    with pytest.raises(ek.EvalkitError, match="Did you mean 'workspace_id'"):
        ek.Spec.from_dict({"data": {"traces": {"source": {"workspace": WORKSPACE}}}})


@pytest.mark.parametrize(
    "settings",
    [
        {"workspace_id": "InstrumentationKey=secret;IngestionEndpoint=x"},
        {"workspace_id": WORKSPACE, "endpoint": "https://me:secret@127.0.0.1"},
    ],
)
def test_a_setting_that_holds_a_secret_is_refused_without_showing_it(settings):
    with pytest.raises(ek.EvalkitError) as refused:
        AppInsights(credential=Credential(), **settings)
    assert "secret" not in str(refused.value)
