"""VAMPS's data, its direct and provided regimes, and answer extraction."""

import pytest

from lm_eval_tasks.catalog import task_options
from lm_eval_tasks.core.records import Attempt, Item
from lm_eval_tasks.vamps.benchmark import Vamps
from mathflow_models.chat import Reply
from mathflow_models.errors import UserError
from tests.support.datasets import png, vamps_image, vamps_record, write, write_vamps
from tests.support.hub import serve_splits
from tests.support.judging import judgements, with_judge
from tests.support.running import docs, evaluate, judged, pipeline, provenance, scores, solver
from tests.support.vamps import final, report

DIRECT, PROVIDED = "vamps_direct_konkour_en", "vamps_provided_konkour_en"
IN_PLACE = (
    "Question image 1:<IMG>Options:\n1. 10<IMG>2. 20<IMG>3. 30\n4. 40<IMG>",
    [9, 1, 2, 4],
)


@pytest.fixture
def data(tmp_path):
    record = vamps_record("a", stem=9, pictures=(1, 2, None, 4))
    return {"vamps_data": write_vamps(tmp_path / "data", [record])}


def layout(request):
    return request.messages[1].partition("axis?\n\n")[2], request.shades


@pytest.mark.parametrize("backend", ["mathflow", "local-chat-completions"])
def test_each_image_is_sent_in_its_place(server, data, backend):
    server.in_turn(final("2"))
    stock = {"model": "m", "base_url": server.url}
    results = evaluate(solver(server) if backend == "mathflow" else stock, DIRECT, data, backend)
    assert layout(server.requests[0]) == IN_PLACE
    assert "<<FINAL>>" in server.requests[0].messages[0]
    assert scores(results, DIRECT) == {
        "acc": 1,
        "unscored": 0,
        "undecided": 0,
        "truncated": 0,
        "undescribed": 0,
    }


def test_the_question_image_can_be_left_out(server, data):
    evaluate(solver(server), DIRECT, data | {"vamps_question_image": False})
    assert server.requests[0].shades == [1, 2, 4]


def test_inference_learns_which_description_belongs_to_which_option(server, data):
    server.script = lambda request: f"shades {request.shades}"
    evaluate(pipeline(server), DIRECT, data)
    [request] = server.asked("solver")
    for label, shade in [("stem", 9), ("option 1", 1), ("option 2", 2), ("option 4", 4)]:
        assert f"[{label}]\nshades [{shade}]" in request.text
    assert "4. 40\n\n[option 4]" in request.text and not request.images


def test_the_hub_copy_and_a_group_that_pools_its_splits(server, monkeypatch):
    def row(number):
        options = {f"option_{n}_text": f"{10 * n}" for n in (1, 2, 3, 4)}
        options |= {f"option_{n}_image": png(n) if n != 3 else None for n in (1, 2, 3, 4)}
        question = vamps_record(number)["question_text"]
        return {"qnum": number, "question_text": question, "question_image": png(9)} | options

    sizes = {"Konkour_EN": 1, "Konkour_FA": 1, "Synth_EN": 4, "Synth_FA": 4}
    splits = {
        ("VAMPSBenchmark/VAMPS", None, name): [row(n) | {"answer": 2} for n in range(1, size + 1)]
        for name, size in sizes.items()
    }
    serve_splits(monkeypatch, splits, ["question_image", *(f"option_{n}_image" for n in "1234")])
    server.script = lambda request: final("2" if "[1]" in request.text else "1")
    results = evaluate(solver(server), "vamps_direct_*", {})
    assert layout(server.requests[0]) == IN_PLACE
    assert scores(results, "vamps-direct")["acc"] == pytest.approx(4 / 10)
    assert docs(results, DIRECT)[0]["id"] == "Konkour_EN-1"


def test_one_split_is_never_passed_off_as_another(server, data):
    for source in (data["vamps_data"], data["vamps_data"] / "Konkour_EN"):
        with pytest.raises(UserError, match="not named for this split|not synth_fa"):
            evaluate(solver(server), "vamps_direct_synth_fa", {"vamps_data": source})


def test_all_twelve_tasks_run_on_generated_problems(server):
    server.in_turn(final("1"))
    results = evaluate(solver(server), "vamps_*", {"vamps_data": "sample"}, limit=2)
    assert sorted(results["groups"]) == ["vamps-direct", "vamps-provided", "vamps-tool"]
    assert len(results["samples"]) == 12
    assert all("acc,sample" in row for row in results["results"].values())
    marked = {name for name, row in results["results"].items() if "self-drawn" in row["alias"]}
    assert marked == {name for name in results["results"] if "provided" in name}


def test_plots_are_drawn_at_the_chosen_level_and_counted(server, tmp_path):
    records = [vamps_record("a"), vamps_record("b", question_text="Which is prime?")]
    data = {"vamps_data": write_vamps(tmp_path, records)}
    drawn = set()
    for level in ("curves", "marked", "labelled"):
        results = evaluate(solver(server), PROVIDED, data | {"vamps_level": level})
        first, second = (doc["item"]["images"] for doc in docs(results, PROVIDED))
        assert (len(first), second) == (1, [])
        drawn.update(first)
    assert len(drawn) == 3
    assert provenance(results, PROVIDED)["visualizations"] == {
        "source": "drawn",
        "items_with_one": 1,
    }


def test_the_datas_plots_or_a_folders_replace_drawing(server, tmp_path):
    record = vamps_record("a", stem=9, pictures=(1, None, None, None))
    record["visualization_images"] = [vamps_image(7)]
    data = {"vamps_data": write_vamps(tmp_path / "data", [record])}
    results = evaluate(solver(server), [DIRECT, PROVIDED], data)
    assert sorted(request.shades for request in server.requests) == [[9, 1], [9, 7, 1]]
    assert results["results"][PROVIDED]["alias"] == PROVIDED
    write(tmp_path / "plots/Synth_EN/a.png", png(50))
    data |= {"vamps_visualizations": tmp_path / "plots"}
    with pytest.raises(UserError, match=r"as in a\.png"):
        evaluate(solver(server), PROVIDED, data)
    for number in (1, 2):
        write(tmp_path / f"plots/Konkour_EN/a_{number}.png", png(60 + number))
    evaluate(solver(server), PROVIDED, data)
    assert server.requests[-1].shades == [9, 61, 62, 1]


@pytest.mark.parametrize(
    ("response", "scope", "acc"),
    [(final("3"), "undecided", 0), (final("3"), "all", 1), (final("twenty"), "undecided", 1)],
)
def test_the_judge_sees_question_and_reply_and_categorises_every_item(
    server, data, response, scope, acc
):
    server.script = with_judge(response, report("solved_analytically", "2"))
    result = scores(
        evaluate(solver(server), DIRECT, data | judged(server, judge_scope=scope)), DIRECT
    )
    assert (result["acc"], result["cat_analytic"], result["cat_visual"]) == (acc, 1, 0)
    assert "acc_filtered" not in result
    [request] = judgements(server)
    assert "[a] Where" in request.text and response in request.text
    assert request.shades == [9, 1, 2, 4]


def test_an_unknown_category_is_unscored_and_a_text_judge_gets_no_images(server, data):
    server.script = with_judge(final("2"), report("guessed", "2"))
    options = judged(server, vamps_judge_images=False)
    result = scores(evaluate(solver(server), DIRECT, data | options), DIRECT)
    assert (result["acc"], result["unscored"], result["cat_other"]) == (1, 1, 0)
    assert not any(request.images for request in server.asked("judge"))


@pytest.mark.parametrize(
    ("response", "lenient", "strict"),
    [
        (final("2"), "2", "2"),
        (final(2), "2", "2"),
        (final("1") + final(" `3` "), "3", "3"),
        (final("3") + "<<FINAL>>{broken", "3", "3"),
        ("<<final>> {'selected_option': '4', 'errors': []}", "4", "4"),
        ('<<FINAL>>{"Answer": "1", "selected_option": "2"}', "1", "1"),
        ('<<FINAL>>{"steps_summary": "\\sqrt{2} }", "selected_option": "2"}', "2", "2"),
        ('<<FINAL>>{"steps_summary": "a "b" c", "selected_option": "2"}', "2", "2"),
        ('<<FINAL>>{"steps_summary": "option 2 fits"}', None, None),
        (final("B"), "2", None),
        (final("۳"), "3", None),
        (final("Option 4"), "4", None),
        (final("N/A"), None, None),
        (f"<think>{final('1')}</think>{final('2')}", "2", "2"),
        (f"<think>{final('1')}", None, None),
        ('```json\n{"selected_option": "3"}\n```', "3", "3"),
        ('So $\\frac{1}{2}$, and {"choice": 1}', "1", None),
        ("Option 1 fails. The final answer is **3**.", "3", None),
        ("Answer: (D)", "4", None),
        ("I pick option 2, since option 3 is wrong.", "2", None),
        ("Check each option and see.", None, None),
        ("The answer is 1 or 2", None, None),
        ("It is option 1 or option 2", None, None),
        ("The answer is 30", "3", None),
        ("The answer is 1/2", None, None),
        ("گزینه ۳ صحیح است", "3", None),
    ],
)
def test_extraction(response, lenient, strict):
    def accepted(mode):
        benchmark = Vamps("direct_synth_en", task_options()(vamps_extraction=mode))
        common = {"question": "", "choices": ["10", "20", "30", "40"], "labels": "numbers"}
        items = [Item(gold=str(n + 1), gold_indices=[n], **common) for n in range(4)]
        attempt = Attempt(reply=Reply(text=response))
        return [item.gold for item in items if benchmark.mark(item, attempt).status == "correct"]

    assert accepted("lenient") == ([lenient] if lenient else [])
    assert accepted("strict") == ([strict] if strict else [])
