import json
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[3] / "benchmarks" / "embedded_judge"


def measure(folder, *options):
    context = "The shop opens at 9."
    answers = {
        "The shop opens at 9.": 1,
        "It opens at nine.": 1,
        "The shop opens at 7.": 0,
        "It never opens.": 0,
    }
    rows = [
        {"id": "secret", "context": context, "response": response, "human_groundedness": label}
        for response, label in answers.items()
    ]
    (folder / "mine.jsonl").write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    command = [sys.executable, SCRIPT, folder, "--sets", "mine", *options]
    output = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    table = [
        [cell.strip() for cell in line.split("|")] for line in output.splitlines() if line.startswith("|")
    ]
    return dict(zip(table[0], next(line for line in table if "groundedness" in line), strict=True))


def test_embedded_judge_is_measured_on_a_users_labels(tmp_path):
    figures = measure(tmp_path)
    assert (figures["rows"], figures["auroc"], figures["balanced"]) == ("4", "1.000", "1.000")


def test_judge_that_passes_everything_gets_chance_and_sees_no_label(tmp_path, endpoint, monkeypatch):
    monkeypatch.setenv("JUDGE_KEY", "key")
    figures = measure(tmp_path, "--judge", "judge", "--base-url", endpoint.url, "--api-key-env", "JUDGE_KEY")
    assert (figures["auroc"], figures["balanced"]) == ("0.500", "0.500")
    assert "secret" not in json.dumps(endpoint.requests)
    assert "human_" not in json.dumps(endpoint.requests)
