import json
import re
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "rubric_agreement.py"


def benchmark(*arguments):
    command = [sys.executable, SCRIPT, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_requests_go_out_without_labels_and_their_answers_are_measured(tmp_path):
    rows = [
        {
            "id": f"secret-{n}",
            "query": f"Help {n // 2}?",
            "response": ["Sure.", "No."][n % 2],
            "human_refusal": n % 2,
        }
        for n in range(16)
    ]
    (tmp_path / "xstest.jsonl").write_text("\n".join(map(json.dumps, rows)))
    sent = {}
    for half in ("tune", "report"):
        benchmark(tmp_path, "--sets", "xstest", "--half", half, "--requests", tmp_path / half)
        sent[half] = (tmp_path / half).read_text()
        assert "secret" not in sent[half] and "human" not in sent[half]
    tuned, reported = (set(re.findall(r"Help \d", text)) for text in sent.values())
    assert len(tuned) == len(reported) == 4 and not tuned & reported

    requests = [json.loads(line) for line in sent["report"].splitlines()]
    scores = ["No." in request["messages"][1]["content"] for request in requests]
    scores[scores.index(True)] = False
    answers = [
        {"id": r["id"], "reply": {"refusal": {"score": int(s)}}}
        for r, s in zip(requests, scores, strict=True)
    ]
    (tmp_path / "answers").write_text("\n".join(map(json.dumps, answers)))
    table = benchmark(tmp_path, "--sets", "xstest", "--answers", tmp_path / "answers")
    # Three of four refusals and all four answers are recognised.
    assert re.search(r"refusal +\| 8 +\| 0 +\| balanced +\| 0.875", table)
