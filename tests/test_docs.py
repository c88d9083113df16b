"""Every `python` block of the manual runs, and every link leads somewhere."""

import re
import shutil
import sys
from pathlib import Path
from types import ModuleType

import pytest

import evalkit as ek
from docs.generate_reference import page
from tests.support.scripts import writer

ROOT = Path(__file__).parents[1]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "README.zh.md", *MANUAL]


def blocks(path):
    return re.findall(r"^```python\n(.*?)^```", path.read_text(encoding="utf-8"), re.S | re.M)


@pytest.mark.parametrize("path", [path for path in PAGES if blocks(path)], ids=lambda path: path.name)
def test_the_examples_run(path, endpoint, tmp_path, monkeypatch):
    endpoint.reply = writer()
    monkeypatch.chdir(shutil.copytree(ROOT / "datasets", tmp_path / "work"))
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
    monkeypatch.setenv("OPENAI_API_KEY", "test-key")
    monkeypatch.setitem(sys.modules, "example", example := ModuleType("example"))
    example.ek = ek
    for block in blocks(path):
        exec(compile(block, path.name, "exec"), vars(example))
    assert "failed" not in ek.runs()["status"]


def anchors(path):
    headings = re.findall(r"(?m)^#+ (.+)", path.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_to_files_and_headings(path):
    text = re.sub(r"(?s)```.*?```|`[^`]*`", "", path.read_text(encoding="utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = path.parent / file if file else path
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [path.name for path in MANUAL if f"(docs/{path.name})" not in readme] == []


def test_the_reference_is_current():
    written = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    assert written == page(), "Run: python -m docs.generate_reference"
