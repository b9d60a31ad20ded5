import re

import pytest

from hub_upload.metric.cot_e import compute_cot_e
from mathflow_models.errors import UserError
from tests.support import datasets as made
from tests.support import hub_worker as worker
from tests.support.hub_folders import build, refusal
from tests.support.judging import GOLD, UNDECIDED
from tests.support.running import docs, evaluate, scores, solver
from tests.support.server import completion, failure

TASK = "flowverse_text_plus"


@pytest.mark.parametrize("options", [{}, {"alpha": 0.3}, {"protocol": "script"}])
def test_evaluate_gives_the_numbers_of_the_task(options, server, tmp_path, online):
    records = [
        made.flowverse_record(1),
        made.flowverse_record(2, choices=["7", "42"], answer="B", solution=["STEP-a", "STEP-b"]),
        made.flowverse_record(3, answer=GOLD, solution=[]),
    ]

    def script(request):
        if " 3]" in request.text:
            return UNDECIDED
        if "STEP-d" in request.text:
            return completion("So we get 42", "length")
        if "STEP-b" in request.text:
            return "Answer: 42"
        # Two early failures have the engine ask "Say OK.", which must not look like an outage.
        return "Answer: 7" if "STEP" in request.text or "Say OK" in request.text else failure(400)

    server.script = script
    metadata = {f"cot_{name}": value for name, value in options.items()}
    metadata["flowverse_data"] = made.write_flowverse(tmp_path / "data", records)
    results = evaluate(solver(server), TASK, metadata)
    items = [doc["item"] for doc in docs(results, TASK)]
    replies = [[attempt["reply"] for attempt in doc["attempts"]] for doc in docs(results, TASK)]
    texts = [[None if reply["error"] else reply["text"] for reply in row] for row in replies]
    build("metric", "--out", out := tmp_path / "cot-e")

    found = online(
        worker.compute,
        str(out),
        [
            {"predictions": [row], "references": [item["gold"]]}
            for row, item in zip(texts, items, strict=True)
        ],
        questions=[item["question"] for item in items],
        choices=[item["choices"] for item in items],
        truncated=[[reply["finish_reason"] == "length" for reply in row] for row in replies],
        **options,
    )

    expected = scores(results, TASK)
    assert all(expected[name] > 0 for name in ("cot_e", "unscored", "undecided", "truncated"))
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_the_card_s_example_gives_what_it_says(tmp_path, online):
    build("metric", "--out", out := tmp_path / "cot_e")
    card = (out / "README.md").read_text()
    assert 'evaluate.load("./cot_e")' in card
    batch = {"predictions": [re.findall(r'"(Answer: \d+)"', card)], "references": ["42"]}
    said = float(re.search(r'"cot_e"\]  # (.*)', card)[1])
    assert online(worker.compute, str(out), [batch])["cot_e"] == pytest.approx(said)


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        ({"predictions": ["42"]}, "lists of texts"),
        ({"predictions": [[]]}, "lists of texts"),
        ({"references": [" "]}, "no reference"),
        ({"choices": ["A", "B"]}, "an entry for each"),
        ({"truncated": [[True, False]]}, "a flag for each"),
        ({"alpha": 2}, "cot_alpha"),
    ],
)
def test_bad_input_is_named(arguments, why):
    with pytest.raises(UserError, match=why):
        compute_cot_e(**{"predictions": [["42"]], "references": ["42"]} | arguments)


def test_a_name_that_evaluate_cannot_import_is_refused(tmp_path):
    assert "cannot import" in refusal("metric", "--out", tmp_path / "cot.e")
