"""What a caveat or a note means follows from its kind, in a live run and in a stored one."""

import pytest

from lm_eval_tasks.core.caveats import Caveat, CaveatKind, explained
from lm_eval_tasks.core.provenance import Data, stored_notes
from lm_eval_tasks.dataset import Note

DATA = {"source": "x", "sample": False, "problems": 5, "evaluated": 5, "fingerprint": ""}


@pytest.mark.parametrize(
    ("stored", "kind"),
    [
        ("skipped 1 of 4 records", CaveatKind.SKIPPED),
        ("odd records: 1 of 4 left out", CaveatKind.ODD_RECORDS),
        ("derived from flowverse_raw", CaveatKind.DERIVED),
        ("imported", CaveatKind.IMPORTED),
        ("incomplete groups: 1 of 2", CaveatKind.INCOMPLETE_BUNDLES),
        ("repeated 3 times", CaveatKind.REPEATED),
        ("with the plot tool", CaveatKind.PLOT_TOOL),
        ("sampled replies", CaveatKind.SAMPLED),
        ("sampled descriptions", CaveatKind.SAMPLED_DESCRIPTIONS),
        ("short samples kept", CaveatKind.SHORT_SAMPLES_KEPT),
        ("several served models", CaveatKind.SEVERAL_MODELS),
        ("unconfirmed weights", CaveatKind.UNCONFIRMED_WEIGHTS),
        ("cut-off descriptions", CaveatKind.CUT_OFF_DESCRIPTIONS),
        ("self-drawn plots, labelled", CaveatKind.SELF_DRAWN_PLOTS),
        ("of a later release", CaveatKind.REMARK),
    ],
)
def test_a_stored_caveat_keeps_its_kind_and_its_words(stored, kind):
    caveat = Caveat.from_stored(stored)
    assert (caveat.kind, str(caveat)) == (kind, stored)


def test_a_remark_is_not_taken_for_the_kind_that_it_sounds_like():
    assert explained([Caveat.remark("sample data of my own")]) == []


@pytest.mark.parametrize(
    ("note", "left_out"),
    [(Note("never asked", leaves_out=True), 2), (Note("left-handed, and asked"), 0)],
)
def test_the_words_of_a_note_do_not_decide_what_is_left_out(note, left_out):
    stored = Data(**DATA, **stored_notes({note: ["1", "2"]})).as_json()
    assert Data.model_validate(stored).left_out == left_out


def test_a_run_of_the_first_release_still_counts_what_it_left_out():
    notes = {"left out for having no answer": ["1", "2"], "without an image": ["3"]}
    assert Data.model_validate(DATA | {"notes": notes}).left_out == 2


@pytest.mark.parametrize(
    ("caveat", "sentence"),
    [
        (Caveat(CaveatKind.SAMPLED_DESCRIPTIONS, side="A"), "A: sampled descriptions."),
        (Caveat(CaveatKind.UNSCORED, count=1200), "1,200 unscored."),
        (Caveat(CaveatKind.CORRECTED, ": 1 gold"), "Corrected: 1 gold."),
        (Caveat.remark("imported from afar"), "Imported from afar."),
        (
            Caveat(CaveatKind.DERIVED, " from a:b"),
            f"Derived from a:b: {CaveatKind.DERIVED.meaning}",
        ),
    ],
)
def test_the_kind_of_a_caveat_decides_whether_its_sentence_explains_it(caveat, sentence):
    assert caveat.as_sentence() == sentence


def test_advice_stands_in_a_report_but_not_under_a_table():
    caveat = Caveat(CaveatKind.CUT_OFF_DESCRIPTIONS)
    meaning = "Cut-off descriptions: some ended at the token limit."
    assert caveat.as_sentence() == meaning
    assert explained([caveat]) == [f"{meaning} Raise perception_max_tokens."]
