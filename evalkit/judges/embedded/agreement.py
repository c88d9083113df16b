"""What a run says about the embedded judge's accuracy. benchmarks/embedded_judge writes the figures."""

import json
from pathlib import Path

FILE = Path(__file__).with_name("agreement.json")


def agreement_note(evaluator: str) -> str:
    """The evaluator's measured agreement with labelled data, with the most realistic set first."""
    measured = [each for each in json.loads(FILE.read_bytes()) if each["evaluator"] == evaluator]
    first, *others = measured
    note = (
        f"On {first['about']} it missed {1 - first['recall']:.0%} of the bad rows and failed "
        f"{first['false_alarms']:.0%} of the good ones (AUROC {first['auroc']:.2f})."
    )
    rest = ", ".join(f"{each['auroc']:.2f} on {each['about']}" for each in others)
    return " ".join([note, *[f"AUROC is {rest}."] * bool(rest), "A pass is no proof."])
