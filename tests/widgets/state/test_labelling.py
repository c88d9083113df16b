import evalkit as ek
from evalkit.widgets.state.labelling import Labelling


def test_labels_are_given_blind_on_a_random_sample_that_continues(cells):
    run = ek.evaluate("support.csv", ["f1"])
    labelling = Labelling(run, "f1")
    order = labelling.order
    assert sorted(order) == list(range(30)) != order
    run.label("f1", order[-1], False)
    for passed in (True, False, True):
        labelling.mark(passed)
    labelling.undo()
    later = Labelling(ek.open_run(run.id), "f1")
    assert (later.done, later.row) == (2, order[2])
    assert "f1" not in later.blind(order[0])
    assert ek.corrected_pass_rate(later.sample(), "f1")["labelled"].item() == 2
