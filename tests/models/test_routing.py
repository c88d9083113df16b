"""Gateways: headers and queries that choose the model, secrets as ${NAME}, and proxies."""

import json
import socket
import threading
from contextlib import suppress

import pytest

import evalkit as ek
from evalkit.cli import main
from evalkit.errors import SettingError
from evalkit.evaluation.spec_format import read_model
from tests.support.judging import numbered


@pytest.mark.parametrize("by", ["query", "header", "unknown header", "variable"])
def test_judges_that_a_query_or_header_chooses_have_their_own_verdicts(endpoint, monkeypatch, by):
    for choice in "abb":
        monkeypatch.setenv("CHOICE", choice)
        settings = {
            "query": {"base_url": f"{endpoint.url}?deployment={choice}"},
            "header": {"headers": {"X-Model": choice}},
            "unknown header": {"headers": {"X-Backend-Pool": choice}},
            "variable": {"headers": {"X-Model": "${CHOICE}"}},
        }
        ek.score(numbered(1), ["fluency"], judge=endpoint.make_model(**settings[by]))
    assert len(endpoint.requests) == 2


def test_credentials_and_labels_leave_the_identity_as_it_was(endpoint):
    headers = {"Authorization": "Bearer a", "Ocp-Apim-Subscription-Key": "b", "X-Request-Id": "c"}
    keyed = endpoint.make_model(base_url=f"{endpoint.url}?code=d&api-key=e", headers=headers, api="chat")
    assert keyed.identity == json.dumps({"base_url": endpoint.url, "name": "judge"})


def test_a_resume_refuses_a_judge_that_another_header_chooses(endpoint):
    endpoint.refuse("bad_request", times=1)
    run = ek.evaluate(numbered(3), ["fluency"], judge=endpoint.make_model(headers={"X-Pool": "a"}))
    with pytest.raises(SettingError, match="another judge"):
        run.resume(judge=endpoint.make_model(headers={"X-Pool": "b"}))
    assert run.resume(judge=endpoint.make_model(headers={"X-Pool": "a"})).status == "completed"


def test_variables_survive_a_spec_and_are_read_at_the_call(endpoint, monkeypatch):
    given = {
        "name": "judge",
        "base_url": endpoint.origin + "/${TENANT}/v1?deployment=eu&code=${GATE}",
        "headers": {"X-Gateway-Key": "Key ${GATE}", "anthropic-beta": "x"},
        "extra_body": {"azure_ad_token": "${GATE}", "template": "Say ${GATE} now"},
    }
    model = read_model(given)
    assert model.to_spec() == given
    with pytest.raises(SettingError, match="environment variable TENANT"):
        model.check()
    monkeypatch.setenv("TENANT", "t1")
    monkeypatch.setenv("GATE", "open-sesame")
    model.check()
    assert endpoint.paths == ["/t1/v1/chat/completions?deployment=eu&code=open-sesame"]
    assert endpoint.headers[0]["x-gateway-key"] == "Key open-sesame"
    assert (endpoint.requests[0]["azure_ad_token"], endpoint.requests[0]["template"]) == (
        "open-sesame",
        "Say ${GATE} now",
    )


def test_a_spec_refuses_a_literal_key_in_a_header(endpoint):
    with pytest.raises(SettingError, match=r"write that as \$\{NAME\}") as raised:
        read_model({"name": "judge", "base_url": endpoint.url, "headers": {"X-Gateway-Key": "open-sesame"}})
    assert "sesame" not in str(raised.value)


def test_the_command_line_takes_headers_and_an_api(endpoint, monkeypatch, tmp_path):
    monkeypatch.setenv("GATE", "open-sesame")
    numbered(1).write_csv(path := tmp_path / "rows.csv")
    where = ["--base-url", endpoint.url, "--api", "anthropic", "--header", "X-Gateway-Key: ${GATE}"]
    assert main(["run", str(path), "-e", "fluency", "--judge", "judge", *where]) == 0
    assert (endpoint.paths, endpoint.headers[0]["x-gateway-key"]) == (["/v1/messages"], "open-sesame")
    assert ek.open_run("rows").info.spec["judge"]["headers"] == {"X-Gateway-Key": "${GATE}"}


def test_all_proxy_is_used_for_http(endpoint, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("ALL_PROXY", endpoint.origin)
    ek.Model("judge", "http://behind-http.invalid/v1", "k").check()
    assert endpoint.headers[0]["host"] == "behind-http.invalid"


def test_a_socks_proxy_is_spoken_to_in_socks(monkeypatch):
    asked, content = [], b'{"choices": [{"message": {"content": "Through."}}]}'

    def serve(listener):
        with suppress(OSError), listener.accept()[0] as client:
            for answer in (b"\x05\x00", b"\x05\x00\x00\x01" + bytes(6)):
                asked.append(client.recv(512))
                client.sendall(answer)
            request = b""
            while not request.endswith(b"}"):
                request += client.recv(65536)
            client.sendall(
                b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: %d\r\n\r\n%s"
                % (len(content), content)
            )

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=(listener,), daemon=True).start()
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("ALL_PROXY", f"socks5h://127.0.0.1:{listener.getsockname()[1]}")
        assert ek.Model("judge", "http://behind-socks.invalid/v1", "k").check().text == "Through."
    assert b"behind-socks.invalid" in asked[1]
