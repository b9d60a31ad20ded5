import json

import pytest

from tests.support.datasets import workbook, write
from tests.support.judging import GOLD, UNDECIDED, verdict, with_judge
from tests.support.running import judged, mathflow, pairs

ROWS = [
    {"id": "a", "response": "答案是12。", "gold": 12},
    {"response": "So it is 35°.", "gold": "B", "choices": ["20°", "35°"]},
    {"response": "\\boxed{3}", "gold": "4"},
    {"response": "", "gold": "4"},
    {"response": UNDECIDED, "gold": GOLD},
]
CSV = (
    "Response;Gold;Choices\r\n答案是12。;12;\r\n"
    'So it is 35°.;B;"[""20°"", ""35°""]"\r\n\\boxed{3};4;\r\n;4;\r\n'
    f"{UNDECIDED};{GOLD};\r\n\r\n"
)
FILES = {
    "rows.jsonl": "\n".join(map(json.dumps, ROWS)),
    "rows.json": ROWS,
    "rows.csv": CSV.encode("gbk"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_verdict_for_each_row_and_the_totals(tmp_path, capsys, name):
    assert mathflow("grade", write(tmp_path / name, FILES[name])) == 0
    out, totals = capsys.readouterr()
    statuses = [json.loads(line)["status"] for line in out.splitlines()]
    assert statuses == ["correct", "correct", "wrong", "no_answer", "undecided"]
    assert "5 rows, accuracy 0.4000: 2 correct, 1 wrong, 1 no answer, 1 undecided" in totals


@pytest.mark.parametrize(
    "choices", [{"B": "1", "A": "2"}, "2\n1", "A. 2 B. 1 C. 3", ["None", "1"], ["", "1", ""]]
)
def test_options_keep_their_letters_in_any_form(tmp_path, capsys, choices):
    rows = [{"response": "Answer: 1", "gold": gold, "choices": choices} for gold in "AB"]
    assert mathflow("grade", write(tmp_path / "rows.json", rows)) == 0
    verdicts = map(json.loads, capsys.readouterr().out.splitlines())
    assert [row["correct"] for row in verdicts] == [False, True]


@pytest.mark.parametrize(
    ("choices", "gold", "response", "status"),
    [
        ({str(n): str(100 + n) for n in range(1, 11)}, "B", "Answer: 102", "correct"),
        ({"first": "5", "second": "6", "third": "7", "fourth": "8"}, "B", "Answer: 6", "correct"),
        ({"A": "1", "B": "2", "C": ""}, "C", "Answer: A", "wrong"),
    ],
)
def test_an_object_keeps_all_its_options_and_without_letters_their_order(
    tmp_path, capsys, choices, gold, response, status
):
    rows = [{"response": response, "gold": gold, "choices": choices}]
    assert mathflow("grade", write(tmp_path / "rows.json", rows)) == 0
    assert json.loads(capsys.readouterr().out)["status"] == status


CYCLE = {"甲": "5", "乙": "6", "丙": "7", "丁": "8"}


@pytest.mark.parametrize(
    ("fields", "gold", "statuses"),
    [
        ({"options": ["5", "6"]}, "B", {"6": "correct", "5": "wrong"}),
        ({"choices": "", "A": "5", "B": "6", "C": ""}, "B", {"6": "correct", "C": "wrong"}),
        ({"A": "5", "B": "6", "C": ""}, "C", {"C": "correct", "5": "wrong"}),
        (
            {"choices": {"A": "5", "B": "6", "D": "8", "E": "9"}},
            "D",
            {"D": "correct", "9": "wrong"},
        ),
        ({"choices": CYCLE}, "丙", {"丙": "correct", "7": "correct", "丁": "wrong"}),
        ({"choices": {"1": "9", "2": "8"}}, 2, {"2": "correct", "8": "correct", "1": "wrong"}),
        ({"choices": {"1": "9", "2": "1"}}, 2, {"B": "correct", "1": "undecided"}),
        ({"choices": {"1": "2", "2": "3"}, "labels": "numbers"}, 2, {"2": "correct", "1": "wrong"}),
    ],
)
def test_a_response_may_name_an_option_by_letter_key_or_text(
    tmp_path, capsys, fields, gold, statuses
):
    rows = [{"response": f"Answer: {said}", "gold": gold} | fields for said in statuses]
    assert mathflow("grade", write(tmp_path / "rows.json", rows)) == 0
    verdicts = map(json.loads, capsys.readouterr().out.splitlines())
    assert [row["status"] for row in verdicts] == list(statuses.values())


def test_a_judge_decides_the_rest(tmp_path, server, capsys):
    server.script = with_judge(None, verdict("correct"))
    file, out = write(tmp_path / "rows.json", ROWS), tmp_path / "out.jsonl"
    assert mathflow("grade", file, "--metadata", pairs(judged(server)), "--out", out) == 0
    last = json.loads(out.read_text().splitlines()[-1])
    assert (last["id"], last["correct"], last["rule"]) == ("5", True, "judge")
    assert "accuracy 0.6000" in capsys.readouterr().out


def test_bad_rows_are_all_named_and_the_input_is_safe(tmp_path):
    file = write(tmp_path / "r.json", [{"output": "1", "gold": "1"}, ROWS[0], {"response": "1"}])
    message = mathflow("grade", file)
    assert "record 1: it needs response and gold; it has output, gold" in message
    assert "record 3" in message
    assert "did not write it" in mathflow("grade", file, "--out", file)


@pytest.mark.parametrize("content", ["notes", "[1]", '{"correct": 1, "rule": "a", "mine": 2}'])
def test_out_replaces_only_earlier_verdicts(tmp_path, content):
    file, out = write(tmp_path / "rows.json", ROWS), tmp_path / "out.jsonl"
    assert [mathflow("grade", file, "--out", out) for _ in range(2)] == [0, 0]
    assert "did not write it" in mathflow("grade", file, "--out", write(out, content))
    assert out.read_text() == content


def test_a_workbook_and_its_csv(tmp_path, capsys):
    lines = [["Results"], ["response", "gold", "truncated"], ["So 3 and", 3, 1.0], ["7", 7, 0.0]]
    workbook(lines).save(tmp_path / "a.xlsx")
    write(tmp_path / "a.csv", "\n".join(";".join(map(str, line)) for line in lines))
    for name in ("a.xlsx", "a.csv"):
        assert mathflow("grade", tmp_path / name) == 0
        assert "1 correct, 0 wrong, 1 no answer" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "response;gold\n2.5;2,5", "line 2: gold ('2,5') may have a decimal comma"),
        ("a.csv", "response,gold\n1,#N/A", "line 2: gold ('#N/A') is a spreadsheet's error"),
        ("a.csv", "response,gold,truncated\n1,1,maybe", "true or false, not 'maybe'"),
        ("a.csv", "response,answer\n1,1", "no column gold. Its columns are response, answer"),
        ("a.csv", "response,gold\n1,1\nTotal,1", "line 3: it is a row of totals"),
        ("a.csv", "id,response,gold\na,1,1\nTotal,1,1", "line 3: it is a row of totals"),
        ("a.csv", "response,gold\n1,NaN", "line 2: its gold is NaN"),
        ("a.json", '{"response": "1", "gold": NaN}', "its gold is empty"),
        ("a.csv", "response,gold,option_1,option_2\n3,2,2,3", "key it names the option '3'"),
        ("a.json", r'{"response": "1", "gold": "\frac12"}', r"where \frac was meant"),
    ],
)
def test_a_doubtful_cell_is_never_graded(tmp_path, name, content, cause):
    assert cause in mathflow("grade", write(tmp_path / name, content))
