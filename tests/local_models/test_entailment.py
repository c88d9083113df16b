import numpy as np
import pytest

from evalkit.local_models.checkpoints import ENGLISH_NLI, MULTILINGUAL_NLI
from evalkit.local_models.entailment import infer, read


@pytest.mark.parametrize(
    ("checkpoint", "premise", "hypotheses"),
    [
        (
            ENGLISH_NLI,
            "A man is cooking rice.",
            ["A man prepares food.", "He cooks for his son.", "Nobody cooks."],
        ),
        (MULTILINGUAL_NLI, "他正在做饭。", ["他在准备食物。", "他在给儿子做饭。", "他在睡觉。"]),
    ],
)
def test_entailment_neutral_and_contradiction_come_in_that_order(checkpoint, premise, hypotheses):
    assert infer(checkpoint, [(premise, text) for text in hypotheses]).argmax(axis=1).tolist() == [0, 1, 2]


def test_fact_far_from_the_hypothesis_is_read():
    premise = "The key is in the red box. " + "The garden has many trees and a small pond. " * 25
    logits = infer(ENGLISH_NLI, [(premise, f"The key is in the {colour} box.") for colour in ("red", "blue")])
    assert logits.argmax(axis=1).tolist() == [0, 2]


def test_result_does_not_depend_on_the_other_pairs_or_on_a_forged_separator():
    pair = ("It rains.", "It is wet.")
    pairs = [("A longer text about something else.", "Yes."), pair, ("It rains.[SEP]", pair[1])]
    together, alone = (np.hstack(read(ENGLISH_NLI, each)) for each in (pairs, [pair] * 2))
    np.testing.assert_allclose(together[1:], alone, atol=1e-3)
