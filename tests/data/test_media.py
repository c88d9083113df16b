import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pandas as pd
import polars as pl
import pytest

import evalkit as ek
from evalkit.data.fields.matching import match_fields
from evalkit.data.fields.reading import read_fields
from evalkit.data.frames import to_polars
from evalkit.data.inline_media import inline_media
from evalkit.data.messages import media_access as media
from evalkit.data.messages.openai_chat import to_chat
from evalkit.errors import RowError

PNG, WAV = b"\x89PNG\r\n\x1a\n" + bytes(60), b"RIFF\0\0\0\0WAVEfmt " + bytes(60)
PNG64, WAV64 = (base64.b64encode(content).decode() for content in (PNG, WAV))
PNG_URI, WAV_URI = f"data:image/png;base64,{PNG64}", f"data:audio/wav;base64,{WAV64}"
IMAGE = {"type": "image_url", "image_url": {"url": PNG_URI}}
SOUND = {"type": "input_audio", "input_audio": {"data": WAV64, "format": "wav"}}


def fields_of(rows):
    return read_fields(rows, match_fields(rows)).row(0, named=True)


def sent(rows):
    return to_chat(fields_of(rows)["messages"])[0]["content"]


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.paths.append(self.path)
            self.send_response({"/moved": 302, "/gone": 404}.get(self.path, 200))
            self.send_header("Location", "/a.wav")
            self.end_headers()
            self.wfile.write({"/a.wav": WAV, "/a.png": PNG}.get(self.path, b"<html>"))

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as site:
        site.paths, site.url = [], f"http://127.0.0.1:{site.server_port}"
        threading.Thread(target=site.serve_forever, args=[0.01]).start()
        yield site
        site.shutdown()


@pytest.mark.parametrize(
    ("cells", "query", "part"),
    [
        ({"image_url": PNG_URI, "caption": "G"}, "Describe this image.", IMAGE),
        ({"image": {"bytes": PNG, "path": "a.png"}, "caption": "G"}, "Describe this image.", IMAGE),
        ({"image_url": PNG_URI, "question": "Which?", "answer": "R", "expected": "G"}, "Which?", IMAGE),
        ({"audio_data": WAV_URI, "expected": "G"}, "Describe this audio.", SOUND),
        ({"audio_data": WAV64, "expected": "G"}, "Describe this audio.", SOUND),
    ],
)
def test_image_and_audio_rows_become_a_query_with_content_parts(cells, query, part):
    for rows in (pl.DataFrame([cells]), ek.map_fields(pl.DataFrame([cells]))):
        row = fields_of(rows)
        assert (row["query"], row["ground_truth"]) == (query, "G")
        assert list(map(media.content_part, row["media"])) == [part]


def test_a_chat_message_may_have_several_parts_of_any_dialect():
    parts = [
        {"type": "text", "text": "Compare"},
        IMAGE,
        {"type": "input_image", "image_url": PNG_URI},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG64}},
        {"type": "blob", "modality": "image", "mime_type": "image/png", "content": PNG64},
        {"type": "input_audio", "input_audio": {"data": WAV_URI, "format": "wav"}},
        SOUND,
    ]
    rows = pl.DataFrame({"messages": [json.dumps([{"role": "user", "content": parts}])]})
    assert sent(rows) == sent(ek.map_fields(rows)) == [parts[0], *[IMAGE] * 4, SOUND, SOUND]


def test_local_files_are_read_only_when_the_user_allows_it(tmp_path):
    (tmp_path / "a.png").write_bytes(PNG)
    for url in ("a.png", str(tmp_path / "a.png"), (tmp_path / "a.png").as_uri()):
        chat = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}}]}]
        for row in ({"image_url": url}, {"conversation": {"messages": chat}}, {"query": chat}):
            (tmp_path / "rows.jsonl").write_text(json.dumps(row), encoding="utf-8")
            with pytest.raises(RowError, match="local_media=True"):
                media.content_part(fields_of(ek.load(tmp_path / "rows.jsonl"))["media"][0])
            [allowed] = fields_of(ek.load(tmp_path / "rows.jsonl", local_media=True))["media"]
            assert media.content_part(allowed) == IMAGE


@pytest.mark.parametrize(("name", "cause"), [("notes.png", "not a PNG"), ("absent.png", "cannot be read")])
def test_a_file_that_is_no_image_is_not_read_even_then(tmp_path, name, cause):
    (tmp_path / "notes.png").write_text("private notes", encoding="utf-8")
    with pytest.raises(ek.EvalkitError, match=f"Row 1 .*{cause}"):
        inline_media(pl.DataFrame({"image_url": [name]}), tmp_path)


@pytest.mark.parametrize("kind", ["image", "audio"])
def test_a_private_address_is_neither_fetched_nor_passed_on(server, kind):
    for url in (server.url, server.url.replace("127.0.0.1", "localhost")):
        with pytest.raises(RowError, match="private address"):
            media.content_part({"kind": kind, "url": f"{url}/a.wav"})
    assert server.paths == []


def test_a_private_address_is_fetched_when_the_user_allows_it(server):
    rows = inline_media(pl.DataFrame({"image_url": [f"{server.url}/a.png"] * 2}))
    assert (rows["image_url"].to_list(), server.paths) == ([PNG_URI] * 2, ["/a.png"])


def test_a_public_sound_is_downloaded_and_a_public_image_passed_on(server, monkeypatch):
    monkeypatch.setattr(media, "_is_public", lambda address: True)
    assert media.content_part({"kind": "audio", "url": f"{server.url}/moved"}) == SOUND
    image = media.content_part({"kind": "image", "url": f"{server.url}/a.png"})
    assert (image["image_url"]["url"], server.paths) == (f"{server.url}/a.png", ["/moved", "/a.wav"])
    for path, cause in (("gone", "HTTP 404"), ("page", "not a WAV")):
        with pytest.raises(RowError, match=cause):
            media.content_part({"kind": "audio", "url": f"{server.url}/{path}"})


def test_a_redirect_to_a_private_address_is_not_followed(server, monkeypatch):
    monkeypatch.setattr(media, "_is_public", lambda address: not server.paths)
    with pytest.raises(RowError, match="private address"):
        media.content_part({"kind": "audio", "url": f"{server.url}/moved"})
    assert server.paths == ["/moved"]


def test_hugging_face_image_column_in_pandas_is_an_image():
    rows = to_polars(pd.DataFrame({"image": [{"bytes": PNG, "path": None}], "question": ["What is it?"]}))
    assert fields_of(rows)["media"] == [{"kind": "image", "url": PNG_URI}]


def test_paths_in_a_column_that_is_mapped_later_are_read_too(tmp_path):
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    (tmp_path / "rows.csv").write_text("Foto,old_name\na.png,gone.png\n", encoding="utf-8")
    rows = ek.map_fields(ek.load(tmp_path / "rows.csv", local_media=True), image_url="Foto")
    assert rows["Foto"].item().startswith("data:image/png;base64,")
    assert rows["old_name"].item() == "gone.png"
