import pytest

from evalkit.synthetic.duplicates import Distinct


@pytest.mark.parametrize(
    ("first", "second", "new"),
    [
        ("How do I get a refund?", "  HOW DO I GET A REFUND ", False),
        ("How do I get a refund?", "Hi, could you tell me how to get a refund, please?", False),
        ("What is the refund policy for boots?", "What's the refund polcy for boots", False),
        ("What is the refund policy for boots?", "What is the exact refund policy for boots?", False),
        ("Wie bekomme ich mein Geld zurück?", "Wie bekomme ich denn mein Geld zurück", False),
        ("退货需要多长时间？", "请问退货需要多长时间呢", False),
        ("What is the refund policy for boots?", "What is the refund policy for hats?", True),
        ("Can I return it after 10 days?", "Can I return it after 100 days?", True),
        ("When is my refund paid?", "Where is my refund paid?", True),
        ("我想知道这件外套的退货政策是什么", "我想知道这件帐篷的退货政策是什么", True),
        ("Is it?", "?!", False),
    ],
)
def test_near_duplicates_are_told_from_new_texts(first, second, new):
    seen = Distinct()
    assert seen.add(first)
    assert seen.add(second) == new
