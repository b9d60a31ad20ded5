"""Replies are held once in a run, and stay on disk in the commands that read it."""

import json
import sys
import tracemalloc
from dataclasses import replace

import pytest

from lm_eval_tasks.report import Browser, report_of
from lm_eval_tasks.report.writers.spreadsheet import spreadsheet
from lm_eval_tasks.runs.files import read_run
from lm_eval_tasks.runs.rescoring import rescore
from lm_eval_tasks.runs.scored import read_scored
from mathflow_models.errors import UserError
from tests.support.datasets import flowverse_record, write_flowverse
from tests.support.running import evaluate, load_run, mathflow, solver

pytestmark = pytest.mark.usefixtures("any_data_is_official")

RAW = "flowverse_raw"


def with_whole_records(scored):
    """The same run as if its texts were all in memory."""

    def whole(task):
        return replace(task, problems=[replace(p, record=p.whole) for p in task.problems])

    tasks = {name: whole(task) for name, task in scored.tasks.items()}
    scopes = {
        name: replace(scope, tasks=[tasks[task.name] for task in scope.tasks])
        for name, scope in scored.scopes.items()
    }
    return replace(scored, scopes=scopes)


def test_a_brief_run_gives_the_same_report(run):
    brief, loaded = read_scored([run]), read_run(run)
    whole = [with_whole_records(brief[0])]
    for name, task in brief[0].tasks.items():
        assert [problem.whole for problem in task.problems] == loaded.records(name)
        held = "".join(
            problem.record.model_dump_json(exclude={"item"}) for problem in task.problems
        )
        assert not any(words in held for words in ("<<FINAL>>", "frac{84}", "点 $D$", "STEP-"))
    assert spreadsheet(report_of(brief)) == spreadsheet(report_of(whole))
    first = [dict(Browser(runs, 2).blocks()) for runs in (brief, whole)]
    assert first[0] == first[1]


def test_a_brief_run_is_rescored_alike(run):
    whole, brief = (rescore(read_run(run, brief=b), {"judge": "none"}) for b in (False, True))
    assert brief.results == whole.results
    assert {task: brief.rows(task)[:] for task in brief.samples} == json.loads(
        json.dumps(whole.samples)
    )


def test_a_run_that_is_not_brief_holds_its_samples_as_they_were_logged(run):
    assert read_run(run).samples == load_run(run)["samples"]


def peak_of(*command):
    tracemalloc.start()
    try:
        assert mathflow(*command) == 0
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_commands_do_not_grow_with_the_replies(make_run, tmp_path):
    # Reasoning is logged but not graded, which keeps this test quick.
    thought, peaks = "因为 AB = 3, so let me think again. " * 3000, []
    for count in (2, 22):
        run = make_run(f"m{count}", f"<think>{thought}</think>Answer: 42", records=count)
        again = tmp_path / f"m{count}-rescored"
        commands = [("rescore", run), ("pack", run), ("compare", run, again)]
        if not peaks:  # What they import must not count.
            assert not any(mathflow(*command) for command in commands)
        peaks.append([peak_of(*command) for command in commands])
    assert all(many - few < 0.75 * 20 * len(thought) for few, many in zip(*peaks, strict=True))
    said = {record.attempts[0].reply.reasoning for record in read_run(again).records(RAW)}
    assert said == {thought.strip()}


def test_a_run_holds_each_reply_once(server, tmp_path):
    server.script = lambda request: "因为 AB = 3. Answer: 42"
    data = {"flowverse_data": write_flowverse(tmp_path, [flowverse_record(1)])}
    [row] = evaluate(solver(server), RAW, data)["samples"][RAW]
    for attempt, [text], filtered in zip(
        row["doc"]["attempts"], row["resps"], row["filtered_resps"], strict=True
    ):
        assert attempt["reply"]["text"] is text is filtered
        # Python keeps a second copy in a string that was once asked for its UTF-8.
        assert sys.getsizeof(text) == sys.getsizeof(text.encode().decode())


@pytest.mark.parametrize(
    ("encoding", "indent", "end"),
    [
        ("utf-8-sig", None, "\r\n\r\n"),
        ("utf-16", None, "\n"),
        ("utf-8", 2, "\n"),
        ("utf-8", None, "\r"),
    ],
)
def test_samples_that_were_saved_again_still_open(make_run, encoding, indent, end):
    run = make_run("m", "答案: 42", records=2)
    rows, [file] = load_run(run)["samples"][RAW], run.rglob("samples_*")
    lines = (json.dumps(row, indent=indent, ensure_ascii=False) + end for row in rows)
    file.write_bytes("".join(lines).encode(encoding))
    assert list(read_run(run, brief=True).rows(RAW)) == rows


def test_samples_that_change_or_break_are_named(make_run):
    run = make_run("m", records=2)
    opened, [file] = read_run(run, brief=True), run.rglob("samples_*")
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(UserError, match="changed while it was being read"):
        opened.records(RAW)
    assert "line 2 is not valid JSON" in mathflow("pack", run)
