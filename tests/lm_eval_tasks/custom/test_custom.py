"""`mathflow_custom`: the user's own table."""

import base64
import csv
import io
import json

import pyarrow
import pyarrow.parquet
import pytest

from mathflow_models.errors import UserError
from tests.support.datasets import png, workbook, write
from tests.support.hub_folders import build, read, submit
from tests.support.judging import verdict, with_judge
from tests.support.reports import Figures
from tests.support.running import (
    docs,
    evaluate,
    judged,
    load_run,
    mathflow,
    pipeline,
    provenance,
    save_run,
    scores,
    solver,
)

TASK = "mathflow_custom"
ROWS = [
    {"Question": "求 x {{ 7*7 }}", "ANSWER": "42", "Image": "a.png", "Choices": "", "Year": "2023"},
    {"Question": "Pick.", "ANSWER": "B", "Image": "a.png; b.png", "Choices": "3\n4", "Year": "0"},
    {"Question": "No picture.", "ANSWER": "1/2", "Image": "", "Choices": "", "Year": "2023"},
]


def saved(folder, rows, name="t.jsonl"):
    for picture, shade in (("a.png", 10), ("b.png", 20)):
        write(folder / "pictures" / picture, png(shade))
    path, lines = folder / name, [list(rows[0]), *(list(row.values()) for row in rows)]
    if path.suffix == ".xlsx":
        workbook([["Exam of 2023"], *lines]).save(path)
    elif path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    elif path.suffix in (".csv", ".tsv"):
        csv.writer(text := io.StringIO(), "excel-tab" if "tsv" in name else "excel").writerows(
            lines
        )
        write(path, text.getvalue().encode("gbk" if "gbk" in name else "utf-8-sig"))
    else:
        write(path, "\n".join(map(json.dumps, rows)) if "jsonl" in name else rows)
    return path


def run(server, path, **options):
    return evaluate(solver(server), [TASK], {"custom_data": path, **options})


def item(server, tmp_path, row, **options):
    [doc] = docs(run(server, saved(tmp_path, [row]), **options), TASK)
    return doc["item"]


@pytest.mark.parametrize(
    "name", ["t.csv", "gbk.csv", "t.tsv", "t.xlsx", "t.json", "t.jsonl", "t.parquet"]
)
def test_every_format_asks_the_same(server, tmp_path, name):
    server.script = lambda request: "Answer: B" if "Pick" in request.text else "Answer: 42"
    results = run(server, saved(tmp_path, ROWS, name))
    asked = {request.text.partition("\n")[0]: request for request in server.requests}
    assert {text.replace("<IMG>", ""): request.shades for text, request in asked.items()} == {
        "求 x {{ 7*7 }}": [10],
        "Pick.": [10, 20],
        "No picture.": [],
    }
    assert any("Options:\nA. 3\nB. 4" in request.text for request in server.requests)
    assert scores(results, TASK)["acc"] == pytest.approx(2 / 3)
    assert "cot_e" not in scores(results, TASK)
    assert results["configs"][TASK]["metric_list"][0] == {"metric": "acc"}


@pytest.mark.parametrize(
    ("fields", "columns", "choices", "right"),
    [
        ({"options": ["3", "4"], "answer": "4"}, None, ["3", "4"], [1]),
        ({"options": "A. 3 B. 4 C. 5", "answer": "AC"}, None, ["3", "4", "5"], [0, 2]),
        ({"choices": ["None", "One"], "answer": "One"}, None, ["None", "One"], [1]),
        ({"choices": ["None", "None"], "answer": "4"}, None, [], None),
        ({"A": "None", "B": "One", "C": "", "answer": "a"}, None, ["None", "One"], [0]),
        ({"Option A": "A. 3", "Option B": "B. 4", "answer": "(B)"}, None, ["3", "4"], [1]),
        ({"question": "求x（ ）\nA．3 B．4", "answer": "B"}, None, ["3", "4"], [1]),
        *(
            ({"question": "x? A. 3 B. 4 C. 5 D. 6", "answer": answer}, columns, [*"3456"], right)
            for answer, columns, right in [
                ("b", None, [1]),
                ("Ｂ", None, [1]),
                ("B. 4", None, [1]),
                ("4", None, [1]),
                ("A、C", None, [0, 2]),
                ("3", "answer_index:answer", [3]),
                ("3", "answer_number:answer", [2]),
            ]
        ),
        ({"question": "Find: (A) x (B) y (C) z (D) x + y", "answer": "1, 2, 3, 3"}, None, [], None),
        ({"question": "Find 3![x](x + 1) if a <img b.", "answer": "6"}, None, [], None),
        ({"question": "x? ![](a.png)", "image": "a.png", "answer": "6"}, None, [], None),
        ({"question": "x? ![](a.png)", "answer": "6"}, "image:none", [], None),
        ({"choices": ["1", "0"], "answer": 0}, "answer_index:answer", ["1", "0"], [0]),
        ({"choices": ["2", "1"], "key": "2"}, "answer_number:key", ["2", "1"], [1]),
        ({"x": "7", "y": "8", "答案": "8"}, "choices:x;choices:Y；answer：答案", ["7", "8"], [1]),
        ({"x": ["7", "8"], "answer": "8"}, {"choices": "x"}, ["7", "8"], [1]),
        ({"options": ["3", "4"], "answer": "4"}, "choices:none", [], None),
        ({"option_1": "2", "option_2": "3", "answer": 2}, "answer_text:answer", [*"23"], [0]),
        ({"option_1": "2", "option_2": "3", "answer": 2}, "answer_number:answer", [*"23"], [1]),
        ({"choices": ["B", "A"], "answer": "A"}, "answer_text:answer", [*"BA"], [1]),
        ({"choices": ["3", "4", "nan", "nan"], "answer": "B"}, None, [*"34"], [1]),
        ({"choices": "['3', nan, '4', nan]", "answer": "C"}, None, [*"34"], [1]),
        ({"choices": ["3", "4", "None", "None"], "answer": "B"}, None, [*"34"], [1]),
        ({"choices": ["A. Smith", "T. Lee"], "answer": "B"}, None, ["A. Smith", "T. Lee"], [1]),
        ({"choices": "A. 3 B. 4\nC. 5 D. 6", "answer": "C"}, None, [*"3456"], [2]),
        ({"choices": None, "A": "3", "B": "4", "n": "9", "answer": "B"}, None, [*"34"], [1]),
        ({"option": "A. 3; B. 4", "answer": "B"}, None, [*"34"], [1]),
        ({"choice": "B", "answer_1": "3", "answer_2": "4", "answer": "3, 4"}, None, [], None),
    ],
)
def test_options(server, tmp_path, fields, columns, choices, right):
    options = {"custom_columns": columns} if columns else {}
    found = item(server, tmp_path, {"question": "Find x."} | fields, **options)
    assert (found["choices"], found["gold_indices"]) == (choices, right)


@pytest.mark.parametrize(
    ("fields", "shades"),
    [
        ({"images": ["b.png", "a.png"]}, [20, 10]),
        ({"images": "['b.png', 'a.png']"}, [20, 10]),
        ({"image_10": "a.png", "Image 2": "b.png", "image3": None}, [20, 10]),
        ({"image": "a.png", "image_id": 17}, [10]),
        ({"diagram": "", "figure_type": "none"}, []),
        ({"image": base64.b64encode(png(30)).decode()}, [30]),
        ({"image": {"bytes": None, "path": "pictures\\a.png"}}, [10]),
    ],
)
def test_images(server, tmp_path, fields, shades):
    question = "<image>\n" * bool(shades) + "Find x."
    found = item(server, tmp_path, {"question": question, "answer": "1"} | fields)
    assert server.requests[0].shades == shades and found["question"] == "Find x."


def test_images_inside_parquet(server, tmp_path):
    pictures = [{"bytes": png(shade), "path": None} for shade in (5, 6)]
    run(
        server, saved(tmp_path, [{"question": "x", "answer": "1", "images": pictures}], "t.parquet")
    )
    assert server.requests[0].shades == [5, 6]


@pytest.mark.parametrize(
    ("fields", "steps"),
    [
        ({"solution": ["one\nstill one", "two"]}, 2),
        ({"Solution": "one\n\ntwo\n$$\nx = 1\n$$\nthree"}, 3),
        ({"step 1": "one", "step 2": "two", "step 3": ""}, 2),
    ],
)
def test_solution_steps_give_cot_e(server, tmp_path, fields, steps):
    server.script = lambda request: f"Answer: {int('two' in request.text)}"
    results = run(server, saved(tmp_path, [{"question": "x?", "answer": "1"} | fields]))
    assert len(server.requests) == steps + 1
    assert scores(results, TASK)["cot_e"] == pytest.approx(0.8 * (steps - 1) / steps)


@pytest.mark.parametrize(
    ("fields", "options", "message"),
    [
        ({"figure": "a.png"}, {}, "figure holds images.*custom_columns=image:figure"),
        ({"image": "c.png"}, {}, "No image c.png.*custom_images"),
        ({"image": "https://example.invalid/a.png"}, {}, "not downloaded"),
        ({"question": "如图 ![图](图 (1).PNG)"}, {}, "picture that would not be sent.*PNG"),
        ({"question": "<p><IMG alt='' src='a.png'/>x?</p>"}, {}, "would not be sent.*a.png"),
        ({"question": r"x? \includegraphics[width=3cm]{a}"}, {}, "would not be sent"),
        ({"choices": ["1", '<img src="a.png">']}, {}, "would not be sent"),
        ({"question": "<image>\nFind x."}, {}, r"would not be sent \(<image>"),
        ({"question": "In <image 1>, find x.", "image": ""}, {}, "would not be sent"),
        ({"Image URL": "https://example.invalid/7"}, {}, "Image URL holds images"),
        ({"配图": "7.svg"}, {}, "配图 holds images"),
        ({"image": "a.png", "back": "b.png"}, {}, "custom_columns=image:image;image:back"),
        ({"image": "a.png", "figure_2": "7.svg"}, {}, "figure_2 holds images"),
        ({"image": "a.png", "question": "![](a.png) ![](b.png)"}, {}, "not be sent.*b.png"),
        ({"hint": "See <image 1>."}, {}, "would not be sent"),
        ({"distractor1": "2", "distractor2": "3"}, {}, "options in distractor1, distractor2"),
        ({"choices": {"1": "2", "2": "3"}, "answer": 2}, {}, "key .* '3'.* written .* '2'"),
        ({"choices": {"a": "1", "A": "2"}}, {}, "same key"),
        ({"option_1": "x", "option_2": "y", "answer": 0}, {"skip_faulty": True}, "answer_index"),
        ({"question": "x?\nA. 2\nB. 1", "choices": [1, 2]}, {}, "in another order"),
        ({"choices": ["1", "2", ""], "answer": "C"}, {}, "option that is empty"),
        ({"answer": "nan"}, {}, "answer is nan"),
        ({"answer": " "}, {}, "answer is empty"),
        ({"answer": "\frac12"}, {}, r"where \\frac was meant"),
        ({"choices": ["x", "y"]}, {"skip_faulty": True}, "answer_index"),
        ({"choices": ["a.png", "b.png"]}, {}, "options are image files"),
        ({"A": "1", "B": "", "C": "2", "answer": "B"}, {}, "option that is absent"),
        ({"choices": ["x", "y"], "n": 2}, {"custom_columns": "answer_index:n"}, "runs over 0, 1"),
        ({}, {"custom_columns": "question:text"}, "no column text"),
        ({}, {"custom_columns": "gold:answer"}, "The roles are"),
        ({}, {"custom_columns": 3}, "The roles are"),
        ({}, {"cot_alpha": 0.5}, "cot_alpha has no effect"),
        ({}, {"custom_data": None}, "custom_data=PATH"),
    ],
)
def test_what_would_be_misread_is_refused_before_a_call(server, tmp_path, fields, options, message):
    path = saved(tmp_path, [{"question": "Find x.", "answer": "1"} | fields])
    with pytest.raises(UserError, match=message):
        evaluate(solver(server), [TASK], {"custom_data": path} | options)
    assert not server.requests


def test_positions_are_not_taken_for_values_by_skipping_the_rest(server, tmp_path):
    rows = [{"question": "x?", "choices": ["1", c], "answer": n} for c, n in (("5", 1), ("6", 0))]
    with pytest.raises(UserError, match="answer_index"):
        run(server, saved(tmp_path, rows), skip_faulty=True)


def test_a_letter_among_answers_that_are_texts_is_not_guessed(server, tmp_path):
    rows = [{"question": "x?", "choices": ["B", "A", "P"], "answer": a} for a in ("P", "A")]
    with pytest.raises(UserError, match="line 2: the answer A is one option's letter and another"):
        run(server, saved(tmp_path, rows))


def test_options_in_a_second_column_are_not_lost(server, tmp_path):
    rows = [{"question": "x?", "answer": "B", name: ["3", "4"]} for name in ("choices", "options")]
    with pytest.raises(UserError, match="line 2 has options in options that would not be sent"):
        run(server, saved(tmp_path, rows))


def test_letters_stay_if_the_row_cites_one_that_would_move(server, tmp_path, caplog):
    choices = {"A": "3", "B": "4", "D": "5", "E": "Both A and D"}
    found = item(server, tmp_path, {"question": "x?", "choices": choices, "answer": "D"})
    assert "Options:\nA. 3\nB. 4\nD. 5\nE. Both A and D\n" in server.requests[0].text
    assert (found["gold"], found["gold_indices"]) == ("D", [3])
    assert "1 problem with a gap among the options" in caplog.text


@pytest.mark.parametrize(
    ("fields", "columns", "before"),
    [
        ({"hint": "Add.", "Passage": "Tom has 3."}, None, "Passage: Tom has 3.\n\nHint: Add.\n\n"),
        ({"context": ["One.", "Two."]}, None, "Context: One.\nTwo.\n\n"),
        ({"table": {"x": [1, 2]}}, None, 'Table: {"x": [1, 2]}\n\n'),
        ({"facts": "x > 0"}, "context:facts", "Facts: x > 0\n\n"),
        ({"hint": "nan"}, None, ""),
        ({"hint": "Add."}, "context:none", ""),
        ({"context": "bar chart"}, None, ""),
        ({"passage": "in the figure that is shown"}, None, ""),
    ],
)
def test_context_goes_before_the_question(server, tmp_path, fields, columns, before):
    question = "Find x in the figure that is shown."
    rows = [{"question": question, "answer": "1"} | fields] * 2
    run(server, saved(tmp_path, rows), **({"custom_columns": columns} if columns else {}))
    assert server.requests[0].text.startswith(before + question)


def test_pipeline_judge_rescore_report_and_leaderboard(server, tmp_path):
    def solve(request):
        return "a sketch" if request.model == "eyes" else "Answer: it is what the oracle names"

    server.script = with_judge(solve, lambda request: verdict("correct"))
    rows = [row | {"notes": "long " * 50, "task": "t"} for row in ROWS]
    options = judged(server, judge_scope="all") | {"custom_data": saved(tmp_path, rows, "t.csv")}
    results = evaluate(pipeline(server), [TASK], options)
    assert scores(results, TASK)["acc"] == 1
    assert server.asked("eyes") and not any(r.images for r in server.asked("solver"))
    assert docs(results, TASK)[1]["item"]["tags"].keys() == {"question_type", "year", "task"}
    folder = save_run(results, tmp_path / "run")
    figures = Figures(tmp_path, "report", folder)
    assert figures("custom", TASK, "Acc") == 1 and not figures.warnings
    assert figures("custom-breakdown", "Year / 2023", "Problems") == 2
    assert figures("custom-breakdown", "Year / 0", "Problems") == 1
    assert mathflow("rescore", folder, "--judge", "none", "--out", tmp_path / "plain") == 0
    rescored = load_run(tmp_path / "plain")
    assert scores(rescored, TASK)["acc"] == 0 and "cot_e" not in scores(rescored, TASK)
    assert read(submit(folder, tmp_path / "hub"))["tasks"][TASK]["scores"]["acc"] == 1
    build("leaderboard", tmp_path / "hub", "--strict", "--out", tmp_path / "board")
    fingerprint = provenance(results, TASK)["data"]["fingerprint"]
    assert f"data, fingerprint {fingerprint}" in (tmp_path / "board/leaderboard.csv").read_text()


@pytest.mark.parametrize("name", ["t.xlsx", "t.csv", "t.jsonl"])
def test_data_check_tells_a_table_from_the_benchmarks(tmp_path, capsys, name):
    rows = [{"id": "7", "question": "x?", "options": "", "answer": "C", "image": "a.png"}]
    assert mathflow("data", "check", saved(tmp_path, rows, name)) == 0
    said = capsys.readouterr().out
    assert "custom table: 1 problem, 0 faults" in said and "have no options: 7" in said
    path = saved(tmp_path, [{"题目": "x?", "answer": "1", "image": "lost.png"}], name)
    assert "custom_columns=question:COLUMN" in mathflow("data", "check", path)
    assert mathflow("data", "check", path, "--metadata", "custom_columns=question:题目") == 1
    assert "No image lost.png" in capsys.readouterr().out
