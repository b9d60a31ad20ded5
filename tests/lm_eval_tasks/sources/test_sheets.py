"""A CSV file gives the clean file's values, or a message that names the cause."""

import pytest

from mathflow_models.errors import UserError
from tests.support.datasets import write
from tests.support.tables import CLEAN, rows_of, values


@pytest.mark.parametrize(
    "text",
    [
        'question,answer\n求面积,2.5\n"Half; or, less",1/2\n',
        "Question\tANSWER\r\n求面积\t2.5\r\nHalf; or, less\t1/2",
        'sep=;\nquestion;answer\n求面积;2.5\n"Half; or, less";="1/2"\n;\n',
        'Test 1, week 2, 2024\nBy;me\n\nquestion;answer\n求面积;2.5\n"Half; or, less";1/2\n',
        ',question,answer,,\n0,求面积,2.5,,\n,question,answer,,\n1,"Half; or, less",1/2,,\n',
        'question,answer,when\n求面积,2.5,2-Jan\n"Half; or, less",1/2,#N/A\n',
    ],
)
def test_a_csv_file_reads_like_the_clean_one(tmp_path, text):
    assert values(write(tmp_path / "a.csv", text)) == CLEAN


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *((f"question;answer\nq;{cell}", "decimal comma") for cell in ("2,5", "-1.234,5", "2,5%")),
        *((f"question,answer\nq,{c}", "into a date") for c in ("2-Jan", "1月2日", "03:04:00")),
        *(
            (f"question,answer,more\nq,{cell},{beside}", "into a date")
            for cell, beside in [
                ("1/2/2025", "\"['1/2', '1/3']\""),
                ("3/4/2025", "3/4/2025"),
                ("2-Jan", "On 12-Jan"),
                ("5/1/2009", ""),
            ]
        ),
        ("question,answer\nq,#N/A", "'#N/A'.* error value"),
        ("question,answer\nq,1.23457E+11", "rounded"),
        ("question,answer,answer\nq,1,2", "line 1: two columns are headed 'answer'"),
        ("question,Answer,answer\nq,1,2", "same name"),
        ("question,answer\nq,2,5", "line 2: 3 cells under 2 headings"),
        ('question,answer\n"q,2', "not valid CSV"),
    ],
)
def test_what_a_csv_file_has_lost_is_named(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        values(write(tmp_path / "a.csv", text))


@pytest.mark.parametrize("mark", [",", "\t"])
@pytest.mark.parametrize(
    ("answer", "beside"),
    [
        ("04/02/2005", ""),
        ("04/02/2025", "\"['04/06/2025', '04/02/2025']\""),
        ("7:30:00", "Does it leave at 7:30:00 or later?"),
    ],
)
def test_a_true_date_is_read(tmp_path, mark, answer, beside):
    text = f"question{mark}answer{mark}choices\nq{mark}{answer}{mark}{beside}"
    assert values(write(tmp_path / "a.csv", text)) == [("q", answer)]


def test_only_closing_rows_of_numbers_are_totals(tmp_path):
    text = "question,answer\nTotal,3\nSum,x\nq,4\n合计,7\nAverage:,3.5"
    faults = [bool(row.fault) for row in rows_of(write(tmp_path / "a.csv", text))]
    assert faults == [False, False, False, True, True]
