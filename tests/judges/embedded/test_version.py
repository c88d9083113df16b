import shutil
from pathlib import Path

import pytest

import evalkit
from evalkit.judges.embedded.version import version


@pytest.mark.parametrize(
    ("file", "old", "new", "changes"),
    [
        ("judges/embedded/evidence.py", "# A passage", "# Each passage", False),
        ("judges/embedded/evidence.py", '"""What a response', '"""All that a response', False),
        ("judges/embedded/units.yaml", "# For each", "# For every", False),
        ("judges/embedded/agreement.json", "news", "press", False),
        ("judges/embedded/evidence.py", "You said: ", "They said: ", True),
        ("judges/embedded/coefficients/correctness.json", '"bias": ', '"bias": 1, "old": ', True),
        (
            "local_models/entailment.py",
            "*premise, SEPARATOR, *hypothesis",
            "*hypothesis, SEPARATOR, *premise",
            True,
        ),
        ("local_models/checkpoints.py", "6f5cf0a2", "00000000", True),
    ],
)
def test_version_follows_behaviour_and_not_comments(tmp_path, file, old, new, changes):
    for folder in ("judges/embedded", "local_models"):
        shutil.copytree(Path(evalkit.__file__).parent / folder, tmp_path / folder)
    text = (tmp_path / file).read_text(encoding="utf-8")
    assert old in text
    (tmp_path / file).write_text(text.replace(old, new), encoding="utf-8")
    assert (version(tmp_path) != version()) == changes
