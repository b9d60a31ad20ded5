"""Properties that hold for every input, in every thread and process."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lm_eval_tasks.grading import grade, resolve_gold, reward, split_choices, states_answer
from lm_eval_tasks.grading.voting import camps

STATUSES = {"correct", "wrong", "no_answer", "undecided"}
PERSIAN = str.maketrans("0123456789", "۰۱۲۳۴۵۶۷۸۹")
FRAMES = [r"\boxed{%s}", "The answer is $%s$.", "<answer>%s</answer>", "答案为%s。", "So x = %s."]
FRAGMENTS = [
    r"\boxed{", r"\frac", r"\sqrt", r"\text{", r"\pm", r"\infty", r"\cup", r"\log_", "Answer: ",
    r"\sum_{k=1}^", "(1) ", "(2) ", "求", "证明", "所以", "Find ", "Wait, ", " and ",
    "故选", "گزینه ", "<answer>", "</think>", '"answer": "', " or ", " cm", "sin", "1e999", "one",
    "0.5", r"\overline{3}", *"{}()[]|^_=<>≤≈+-*/:;,.!%°$ \n0129xyiABπ①",
]  # fmt: skip
noise = st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join) | st.text(max_size=30)


def spellings(p, q):
    return [
        f"{p}/{q}",
        rf"\dfrac{{{3 * p}}}{{{3 * q}}}",
        f"{p}/{q}".translate(PERSIAN).replace("-", "−"),
        rf"\frac{{{p}\sqrt{{2}}}}{{\sqrt{{{2 * q * q}}}}}",
        rf"{p} \times {q}^{{-1}}",
        rf"\frac{{{p}}}{{{q}}}\text{{ cm}}",
    ]


@given(st.integers(-999, 999), st.integers(1, 99), st.sampled_from(FRAMES), st.data())
def test_spellings_of_a_value_agree_and_a_changed_value_does_not(p, q, frame, data):
    response = frame % data.draw(st.sampled_from(spellings(p, q)))
    assert grade(response, data.draw(st.sampled_from(spellings(p, q)))).status == "correct"
    assert grade(response, data.draw(st.sampled_from(spellings(p + 1, q)))).status == "wrong"


@given(st.integers(-9, 9), st.integers(-9, 9), st.integers(2, 9))
def test_a_scaled_equation_is_the_same_line(m, c, k):
    response = rf"\boxed{{y = {m}x + {c}}}"
    assert grade(response, f"{k * m}x - {k}y + {k * c} = 0").status == "correct"
    assert grade(response, f"{k * m}x - {k}y + {k * c + 1} = 0").status == "wrong"


@settings(max_examples=400)
@given(noise, noise, st.sampled_from(["%s", *FRAMES]), st.lists(noise, max_size=3), st.booleans())
def test_no_text_raises(answer, gold, frame, choices, truncated):
    assert grade(frame % answer, gold, choices, answer, truncated=truncated).status in STATUSES
    assert states_answer(answer, gold, choices) in (True, False)
    assert reward([rf"{gold}\boxed{{5}}{answer}"], [5], question=[gold]) in ([0.0], [1.0])
    assert len(camps([answer, gold, *choices], gold)) == 2 + len(choices)
    assert all(index < len(choices) for index in resolve_gold(gold, choices) or ())
    assert split_choices(answer)[0] in answer


@pytest.mark.parametrize(
    "response",
    [
        r"\boxed{9^{9^{9^9}}}",
        r"\boxed{" + "(" * 500 + "1" + ")" * 500 + "}",
        r"\boxed{" + "9" * 5000 + "}",
        *(
            piece * 20_000
            for piece in [r"\boxed{", "Answer: ", "<answer>", "1+", "(A) ", "$$", "a ", "- 1\n"]
        ),
        "答案：" + "1e999" * 60 + "倍",
    ],
    ids=lambda response: response[:12],
)
def test_enormous_answers_end_in_any_thread(response):
    with ThreadPoolExecutor() as pool:
        assert not pool.submit(grade, response, "7").result().correct


@pytest.mark.parametrize("gold", ["2xy≈3z≈4x≈999", "(i)" * 900], ids=["chain", "numbers"])
def test_a_garbled_gold_accepts_nothing(gold):
    assert not grade("The answer is 7.", gold).correct


def test_an_answer_survives_trailing_blank_lines():
    assert grade("The answer is 7." + "\n" * 100_000, "7").correct
