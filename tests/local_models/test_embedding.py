import numpy as np

from evalkit.local_models.checkpoints import ENGLISH_ENCODER
from evalkit.local_models.embedding import embed


def test_translations_are_close_and_other_topics_are_not():
    cat, chinese_cat, stocks = embed(["The cat is sleeping.", "猫在睡觉。", "Stock prices fell."])
    assert cat @ chinese_cat > 0.9
    assert cat @ stocks < 0.3


def test_english_encoder_reads_meaning_and_word_order():
    texts = [
        "The dog bit the man.",
        "A man was bitten by a dog.",
        "Stock prices fell.",
        "The man bit the dog.",
    ]
    sentence, paraphrase, other, swapped = embed(texts, ENGLISH_ENCODER)
    assert sentence @ paraphrase > sentence @ other + 0.5
    assert sentence @ swapped < 0.97


def test_every_text_gives_a_unit_row():
    vectors = embed(["", " ", "</s>", "🙂", "word " * 700])
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert embed([]).shape == (0, vectors.shape[1])


def test_end_of_a_long_text_counts():
    start, end = "The invoice is due next month. " * 80, "Penguins swim in cold water. " * 40
    whole, without, penguins = embed([start + end, start, "penguins"])
    assert whole @ penguins > without @ penguins + 0.15


def test_vector_does_not_depend_on_its_neighbours():
    text = "Where is my parcel?"
    together = embed(["a much longer text about something else " * 5, text, "hi", text])
    np.testing.assert_allclose(together[1], embed([text])[0], atol=1e-6)
    assert together[1].tolist() == together[3].tolist()
