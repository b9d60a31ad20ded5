import copy
import csv
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from hub_upload.cards import markdown_text, read_header
from hub_upload.leaderboard.boards import arrange
from hub_upload.leaderboard.intake import take_in
from hub_upload.results.checks import check
from hub_upload.results.submission import Faulty, parse, read_submission
from lm_eval_tasks.core.caveats import Caveat, CaveatKind
from lm_eval_tasks.runs.scored import read_scored
from mathflow_models.adapter.effective_decoding import SAMPLED
from tests.support import datasets as made
from tests.support.hub_folders import build, everything_in, read, refusal, run_in, submit
from tests.support.judging import passing, with_judge
from tests.support.running import judged, mathflow, pipeline, solver
from tests.support.server import failure

pytestmark = pytest.mark.usefixtures("small_releases")
TASK = "flowverse_text_plus"
HOSTILE = "=1+1 <script>document.title='ran'</script><img src=x> *a* [b](c) | $x_1$ \\& %: {d}"


@pytest.fixture(scope="module")
def _made(flowverse_runs, tmp_path_factory):
    out = tmp_path_factory.mktemp("submitted")
    return {n: read(submit(run, out / n, "--unofficial")) for n, run in flowverse_runs.items()}


@pytest.fixture
def submissions(_made):
    return {name: copy.deepcopy(one) | {"unofficial": False} for name, one in _made.items()}


def save(folder, **submissions):
    for name, submission in submissions.items():
        made.write(folder / f"{name}.json", submission)
    return str(folder)


def only(submission, task):
    return submission | {"groups": {}, "tasks": {task: submission["tasks"][task]}}


def put(submission, path, value):
    """`path` has dots; a function gets the old value, and None deletes."""
    *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
    for key in parents:
        submission = submission[key]
    if value is None:
        del submission[last]
    else:
        submission[last] = value(submission[last]) if callable(value) else value


_TASK, _ITEMS = f"tasks.{TASK}", f"tasks.{TASK}.items"
_CONDITIONS = f"{_TASK}.conditions"
EDITS = [
    (f"{_TASK}.scores.acc", 0.76, "states acc = 0.76, but its items give 0.75"),
    (f"{_TASK}.scores.unscored", None, "does not state unscored"),
    (f"{_TASK}.scores.step_score", 1, "its items do not give"),
    (f"{_TASK}.scores.acc", float("nan"), "finite"),
    (f"{_TASK}.scores.acc", "0.75", "valid number"),
    ("groups.flowverse.cot_e", 1, "flowverse: it states cot_e = 1"),
    ("groups.mathverse", {"acc": 1}, "mathverse: it states acc"),
    (f"groups.{TASK}", {"acc": 1}, "is no group"),
    (_TASK, None, "flowverse: it states acc, which its items do not give"),
    (f"{_ITEMS}.3.answers.0.status", "correct", "but its items give 1"),
    (f"{_ITEMS}.3.answers.0.status", "unscored", "states unscored = 0"),
    (f"{_ITEMS}.3", None, "lists 3 problems, but its data has 4"),
    (_ITEMS, lambda items: [*items[:3], items[0]], "problem 1 is listed more than once"),
    (_ITEMS, [], "lists 0 problems"),
    (f"{_ITEMS}.3.answers.1", None, "has answers for steps [0, 2, 3, 4]"),
    (f"{_ITEMS}.0.id", "test-0-00001", "not marked as a sample"),
    (f"{_CONDITIONS}.data.sample", True, "not marked as unofficial"),
    (f"{_CONDITIONS}.options.cot_alpha", 0.5, "its tasks differ"),
    (f"{_CONDITIONS}.options.cot_alpha", 7, "cot_alpha"),
    (f"{_CONDITIONS}.options.flowverse_prompts", "README.md", "no option flowverse_prompts"),
    (f"{_CONDITIONS}.task_version", 999, "upgrade"),
    ("tasks", lambda tasks: {"other": tasks[TASK]}, "no such task"),
    ("system.roles", lambda roles: {"perception_ei": roles["inference"]}, "no inference model"),
    ("format", 6, "later release"),
    ("base_url", "x", "Extra inputs"),
    ("name", "two\nlines", "one line"),
    ("name", "\u202ereversed", "one line"),
]


@pytest.mark.parametrize(("path", "value", "why"), EDITS)
def test_what_does_not_add_up_is_rejected(path, value, why, submissions):
    check(parse(edited := submissions["strong"]))
    put(edited, path, value)
    with pytest.raises(Faulty) as caught:
        check(parse(edited))
    assert why in str(caught.value)


def _paths(value, prefix=""):
    entries = enumerate(value) if isinstance(value, list) else value.items()
    for key, entry in entries:
        yield f"{prefix}{key}"
        if isinstance(entry, dict | list):
            yield from _paths(entry, f"{prefix}{key}.")


@settings(max_examples=150)
@given(st.data())
def test_no_edit_crashes_the_check_or_raises_a_score(_made, data):
    edited = copy.deepcopy(only(_made["strong"], TASK))
    odd = [None, -1, 0, 1, 10**30, 0.5, True, "", "correct", "\ud800", [], {}, [[]], {"a": 1}]
    put(edited, data.draw(st.sampled_from(list(_paths(edited)))), data.draw(st.sampled_from(odd)))
    try:
        checked = check(parse(edited))
    except Faulty as error:
        assert error.reasons
    else:
        assert checked.tallies[TASK].value("cot_e") == pytest.approx(0.9)


def test_a_submission_in_format_one_stays_readable():
    checked = check(read_submission(Path(__file__).with_name("submission_format_1.json")))
    assert checked.tallies["flowverse_raw"].value("cot_e") == pytest.approx(0.5)


def test_a_problem_dropped_from_the_counts_too_is_caught_by_the_others(submissions, tmp_path):
    cheat = only(submissions["strong"], TASK)
    put(cheat, f"{_ITEMS}.3", None)
    put(cheat, f"{_CONDITIONS}.data", lambda data: data | {"problems": 3, "left_out": 1})
    put(cheat, f"{_TASK}.scores", lambda scores: scores | {"acc": 1, "cot_e": 1})
    accepted, [rejection] = take_in([save(tmp_path, cheat=cheat, weak=submissions["weak"])])
    assert [one.submission.name for one in accepted] == ["weak"]
    assert "claims the data of weak.json, but lists other problems" in rejection.reasons[0]


def test_rejections_are_listed_and_the_rest_is_ranked(submissions, tmp_path, capsys):
    again = submissions["weak"] | {"name": "renamed"}
    source = save(tmp_path / "in", **submissions, x_again=again, y_cut='{"format": 1, ', z=[1])
    out = tmp_path / "out"
    assert "3 of 6 submissions were rejected" in refusal(
        "leaderboard", source, "--out", out, "--strict"
    )
    assert not out.exists()

    build("leaderboard", source, f"{source}/weak.json", "--out", out)

    assert "Accepted: 3. Rejected: 3. Tables: 1." in capsys.readouterr().out
    text = everything_in(out)
    assert all(s in text for s in ("repeats the models", "not valid JSON", "not a submission"))
    assert str(tmp_path) not in text


JUDGE = {"engine": "openai", "name": "judge"}
CONDITIONS = [
    ("task_version", 0, 2),
    ("data.fingerprint", "other", 2),
    ("wording", "other", 2),
    ("prompts", "other", 2),
    ("grader", 99, 2),
    ("judge", JUDGE, 2),
    ("options.cot_seed", 5, 1),
    ("data.from_release", True, 1),
]


@pytest.mark.parametrize(("path", "value", "boards"), CONDITIONS)
def test_only_equal_conditions_share_a_board(path, value, boards, submissions):
    other = only(submissions["weak"], TASK)
    put(other, f"{_CONDITIONS}.{path}", value)
    assert len(arrange([check(parse(one)) for one in (submissions["strong"], other)])) == boards


def test_real_differences_between_runs_keep_them_apart(server, tmp_path):
    records = [made.flowverse_record(n, solution=["STEP-a"]) for n in range(4)]
    data = {"flowverse_data": made.write_flowverse(tmp_path / "data", records)}
    server.script = with_judge("42", "")
    ways = {
        "plain": ({}, {}),
        "warmer": ({}, {"gen_kwargs": {"temperature": 0.7}}),
        "instructed": ({}, {"system_instruction": "The answer is 42."}),
        "alpha": ({"cot_alpha": 0.5}, {}),
        "judged": (judged(server), {}),
        "judged otherwise": (judged(server, judge_temperature=0.5), {}),
    }
    for name, (metadata, options) in ways.items():
        run = run_in(tmp_path / "runs" / name, solver(server), TASK, data | metadata, **options)
        submit(run, tmp_path / "in" / name, "--name", name)
    boards = arrange(take_in([str(tmp_path / "in")])[0])
    names = [sorted(entry.submission.name for entry in board.entries) for board in boards]
    assert names[0] == ["plain", "warmer"]
    assert sorted(names[1:]) == [["alpha"], ["instructed"], ["judged"], ["judged otherwise"]]
    told = {tuple(boards[0].differences(board)) for board in boards[1:]}
    assert told >= {("cot_alpha=0.5",), ("prompts",)}


def test_an_official_board_stands_before_a_larger_one_that_is_not(submissions):
    official, *others = (only(one, TASK) for one in submissions.values())
    for other in others:
        other["unofficial"] = True
        put(other, f"{_CONDITIONS}.data.skipped", 1)
    boards = arrange([check(parse(one)) for one in (*others, official)])
    assert [(board.is_official, len(board.entries)) for board in boards] == [(True, 1), (False, 2)]


def test_a_copy_is_flagged_until_a_run_on_the_release_matches_it(submissions):
    copied, original = (only(submissions[name], TASK) for name in ("weak", "strong"))
    put(original, f"{_CONDITIONS}.data.from_release", True)
    assert arrange([check(parse(copied))])[0].warnings == [Caveat(CaveatKind.COPY)]
    assert arrange([check(parse(copied)), check(parse(original))])[0].warnings == []


@given(st.text("ab_*`[]()<>&|~$#!:/\\-+=@. \n1w") | st.just(HOSTILE))
def test_markdown_shows_any_text_as_it_is(text):
    markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    tokens = markdown.parse(f"| a |\n|---|\n| x {markdown_text(text)} x |")
    cell = [token for token in tokens if token.type == "inline"][1]
    assert [child.type for child in cell.children] == ["text"]
    assert cell.children[0].content == f"x {' '.join(text.split())} x"


def test_hostile_text_stays_text_in_the_card_and_the_csv(submissions, tmp_path):
    source, out = save(tmp_path / "in", a=submissions["weak"] | {"name": HOSTILE}), tmp_path / "out"
    title = f"x\n---\nsdk: docker\n{HOSTILE}"
    build("leaderboard", source, "--out", out, "--title", title)
    assert (read_header(out)["sdk"], read_header(out)["title"]) == (
        "static",
        " ".join(title.split()),
    )
    body = (out / "README.md").read_text().partition("\n---\n")[2]
    assert "<script" not in MarkdownIt("commonmark").render(body)
    with (out / "leaderboard.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert {row["name"] for row in rows} == {f"'{HOSTILE}"}
    [total] = [row for row in rows if (row["task"], row["metric"]) == ("flowverse", "acc")]
    assert float(total["value"]) == pytest.approx(1 / 6, abs=1e-6)


def test_the_csv_marks_a_sampled_entry_and_no_other(submissions, tmp_path):
    sampled = submissions["weak"] | {"name": "sampled"}
    greedy = copy.deepcopy(sampled) | {"name": "greedy", "date": "2020-01-01"}
    for task in sampled["tasks"].values():
        task["decoding"]["sampled"] = True
    build("leaderboard", save(tmp_path / "in", a=sampled, b=greedy), "--out", tmp_path / "out")
    with (tmp_path / "out" / "leaderboard.csv").open(encoding="utf-8-sig") as file:
        marked = {(row["name"], SAMPLED in row["caveat"]) for row in csv.DictReader(file)}
    assert marked == {("sampled", True), ("greedy", False)}


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ({}, "eyes+solver"),
        ({"inference": "openai:lab/llama3:8b"}, "eyes+llama3-8b"),
        ({"model": "my baseline"}, "my baseline"),
    ],
)
def test_an_entry_has_the_name_that_a_report_gives_it(server, tmp_path, arguments, name):
    data = {"flowverse_data": made.write_flowverse(tmp_path / "data", [made.flowverse_record(1)])}
    run = run_in(tmp_path / "run", pipeline(server, **arguments), "flowverse_vision_dense", data)
    [reported] = read_scored([run])
    assert read(submit(run, tmp_path / "out", "--unofficial"))["name"] == reported.name == name


def test_metrics_have_the_reports_titles_and_are_explained(submissions, server, tmp_path):
    server.script = with_judge("Answer: 1", passing)
    data = made.write_vamps(tmp_path / "data", [made.vamps_record("q1")])
    options = {"vamps_data": data, "vamps_max_turns": 1} | judged(server)
    run = run_in(tmp_path / "run", solver(server), "vamps_tool_konkour_en", options)
    tool = read(submit(run, tmp_path / "out", "--unofficial"))
    source = save(tmp_path / "in", tool=tool, weak=submissions["weak"])
    build("leaderboard", source, "--out", tmp_path / "site")
    assert mathflow("report", run, "--out", tmp_path / "report.md") == 0
    page, report = ((tmp_path / name).read_text() for name in ("site/index.html", "report.md"))
    for title in ("Acc", "Gated acc", "Filtered acc (model-labelled)"):
        assert f">{title}</button>" in page and f"| {title} " in report
    assert "<b>CoT-E</b> blends the answer given without a hint" in page


@pytest.fixture
def show(browser, tmp_path):
    """Opens a leaderboard, which may neither fail nor fetch anything."""
    pages, trouble = [], []

    def open_page(source, **options):
        build("leaderboard", source, "--out", tmp_path / "site")
        pages.append(page := browser.new_page(**options))
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda r: r.url.endswith("index.html") or trouble.append(r.url))
        page.goto((tmp_path / "site/index.html").as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert trouble == []


def ranking(page):
    rows = page.locator("section:first-child tbody tr:visible")
    return list(zip(*(rows.locator(s).all_inner_texts() for s in (".rank", ".name")), strict=True))


def test_the_page_ranks_sorts_and_filters(submissions, tmp_path, show):
    part = only(submissions["strong"], "flowverse_vision_primary") | {"name": "partial"}
    page = show(save(tmp_path / "in", **submissions, part=part))
    assert ranking(page) == [("1", "strong"), ("2", "middling"), ("3", "weak"), ("–", "partial")]
    assert page.locator(".lead b:visible").all_inner_texts() == ["90.0", "80.0", "66.7"]

    page.get_by_role("button", name="Acc").click()
    assert page.locator(".lead b:visible").all_inner_texts() == ["75.0", "50.0", "16.7"]
    # Wilson's interval for 3 of 4: six versions that agree are four trials, not 24.
    assert page.locator(".lead small:visible").first.inner_text() == "30.1–95.4"

    page.get_by_role("button", name="Vision Primary").click()
    assert ranking(page) == [("1", "weak"), ("2", "strong"), ("2", "partial"), ("4", "middling")]
    page.get_by_role("button", name="Vision Primary").press("Enter")
    assert ranking(page)[0] == ("4", "middling")
    page.get_by_role("button", name="Model").click()
    assert [name for _, name in ranking(page)] == ["middling", "partial", "strong", "weak"]
    page.get_by_role("searchbox").fill("WEAK")
    assert ranking(page) == [("1", "weak")]


def test_the_page_shows_caveats_and_runs_no_submitted_text(submissions, server, tmp_path, show):
    record = made.flowverse_record(1, generated={"format": 1}, solution=["STEP-a"])
    data = {"flowverse_data": made.write_flowverse(tmp_path / "data", [record])}
    server.script = lambda request: failure(400) if "STEP" in request.text else "42"
    run = run_in(tmp_path / "run", solver(server), TASK, data)
    flawed = read(submit(run, tmp_path / "out", "--unofficial", "--accept-unscored"))
    hostile = submissions["weak"] | {"name": HOSTILE}
    put(hostile, "system.roles.inference.name", HOSTILE)
    rejected = {"<img src=x>": json.dumps(submissions["strong"] | {HOSTILE: 1})}

    source = save(tmp_path / "in", hostile=hostile, flawed=flawed, **rejected)
    page = show(source, viewport={"width": 390, "height": 800})

    assert page.title() == "Visual mathematics"
    assert ranking(page) == [("1", HOSTILE)]
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
    assert HOSTILE in page.locator("#rejected").inner_text()
    second = page.locator("#flowverse-2")
    assert second.locator(".badge").inner_text() == "sample data"
    assert "data fingerprint" in second.locator(".apart").last.inner_text()
    assert second.locator(".unscored:visible").inner_text().split() == ["1", "of", "2"]
    assert second.locator(".narrow:visible").inner_text() == "1 unscored"
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
