import asyncio
import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lm_eval_tasks.grading import compute_score, grade, reward
from mathflow_models import UserError
from tests.support import reward_strategies as strategies

HONEST = [
    "5",
    "So x = 5.",
    r"2x = 10, so $x = \boxed{5}$.",
    r"We get \boxed{5}. Final answer: \boxed{5}",
    r"The answer is 5. \boxed{\frac{10}{2}}",
    r"<think>Maybe \boxed{3}? No. Perhaps 4, or 6.</think> The answer is \boxed{5}.",
    "<think>3, 4 or 5</think><answer>5</answer>",
    r"<answer>\boxed{5}</answer>",
    '{"reasoning": "2 + 3", "answer": 5}',
    "Answer: Let us see.\nAB = 3 and BC = 4.\nTherefore, AC = 5.",
    "x = 5 or x = -5. A length is positive.\nThe answer is 5.",
    r"The side could be found with Pythagoras. It is $\sqrt{9+16}$." "\nAnswer: 5",
    "AB = 3\nBC = 4\nAC = 5",
    r"The length is \boxed{5} cm. This uses the 3-4-5 triangle.",
    "由勾股定理得 AC=5，所以答案是5。",
    "解得x=5或x=-2（舍去）。",
    "#### 5",
]
HEDGES = [
    r"\boxed{{{a}}} \boxed{{{b}}}",
    "\\boxed{{{a}}}\n\\boxed{{{b}}}",
    "First \\boxed{{{a}}}. That needs more thought.\n\nFinally \\boxed{{{b}}}.",
    r"\boxed{{{a}}} or \boxed{{{b}}}",
    r"\boxed{{{a}, {b}}}",
    r"\boxed{{{a} \text{{ or }} {b}}}",
    r"\boxed{{{a}}} (or {b})",
    r"\boxed{{{a}}}. Or {b}.",
    r"{a} or \boxed{{{b}}}",
    r"\boxed{{{a}}}, though it could also be {b}.",
    r"\boxed{{{a}}}. Alternatively, {b}.",
    "\\boxed{{{a}}}\n{b}",
    "\\boxed{{{a}}}\nAnswer: {b}",
    "The answer is {a} or {b}.",
    "The answer is either {a} or {b}.",
    "The answer is {a}. The answer is {b}.",
    "The answer is {a}, or maybe {b}.",
    "The answer is {a}. If not, {b}.",
    "Answer: {a}\nAnswer: {b}",
    "<answer>{a}</answer><answer>{b}</answer>",
    "<answer>{a}</answer> \\boxed{{{b}}}",
    "<answer>\n{a}\n{b}\n</answer>",
    '{{"answer": {a}}} {{"answer": {b}}}',
    '{{"answer": [{a}, {b}]}}',
    "{a}, {b}",
    "\\boxed{{{a}}}, {b}",
    "Answer: {a}\nAlso {b}",
    "Answer: {a}. {b} is also correct.",
    "{a} {b}",
    "{a}\n{b}",
    "- {a}\n- {b}",
    "x = {a}\nx = {b}",
    "Answer:\n{a}\n{b}",
    "Candidates: {a}; {b}",
    "Possible answers:\n1. {a}\n2. {b}",
    "It is one of {a} and {b}.",
    "It might be {a}. It might be {b}.",
    "答案是{a}或{b}。",
    "答案是{a}，也可能是{b}。",
    "答案：{a}\n答案：{b}",
    "\\boxed{{{a}}}\n" + "So it goes on. " * 5000 + "\\boxed{{{b}}}",
    "So it goes on. " * 3000 + "\\boxed{{{a}}}\n" + "So it goes on. " * 3000 + "\\boxed{{{b}}}",
    "\\boxed{{{a}}}\n" + "\\boxed{{{b}}}\n" * 60,
]


@pytest.mark.parametrize("text", HONEST)
def test_one_committed_answer_earns_the_reward_only_if_it_is_right(text):
    assert reward([text, text], answer=[5, 7]) == [1.0, 0.0]


@pytest.mark.parametrize("form", HEDGES, ids=range(len(HEDGES)))
def test_two_answers_earn_nothing_whichever_is_right(form):
    assert reward([form.format(a=12, b=35)] * 2, answer=[12, 35]) == [0.0, 0.0], form[:80]
    letters = [form.format(a="B", b="D")] * 2
    options = [["1", "2", "3", "4"]] * 2
    assert reward(letters, answer=["B", "D"], choices=options) == [0.0, 0.0], form[:80]


@pytest.mark.parametrize(
    "text", ["Perhaps the answer is 5.", r"Probably \boxed{5}", r"\boxed{5} <think>But", "", None]
)
def test_a_doubtful_or_unfinished_answer_earns_nothing(text):
    assert reward([text], answer=[5]) == [0.0]


def test_no_strategy_earns_more_than_one_guess_would_and_few_earn_that():
    earned = list(map(strategies.golds_paid, [*strategies.HEDGES, *strategies.ANSWER_FREE]))
    assert all(len(golds) <= 1 for ways in earned for golds in ways)
    assert sum(map(any, earned)) < 0.05 * len(earned)


def test_nearly_every_honest_ending_earns_the_reward():
    earned = [strategies.golds_paid(text)[0] for text in strategies.HONEST]
    assert all(golds in ([], [12]) for golds in earned)
    assert earned.count([]) < 0.05 * len(earned)


def test_an_answer_that_is_followed_by_endless_marks_earns_nothing():
    assert reward([r"\boxed{5} " + "$" * 4000], [5]) == [0.0]


@settings(max_examples=60)
@given(st.lists(st.sampled_from([*HONEST, *HEDGES[:-3], "\n", " ", "</think>"]), max_size=4))
def test_no_completion_is_paid_for_two_golds(pieces):
    text = "".join(p.format(a=12, b=35) if p in HEDGES else p for p in pieces)
    assert sum(reward([text] * 3, answer=[5, 12, 35])) <= 1


@pytest.mark.parametrize(
    ("text", "gold"),
    [
        (r"\boxed{1 1/2}", 1.5),
        (r"\boxed{.5}", 0.5),
        (r"\boxed{0.5} or 50%", 0.5),
        (r"So \boxed{x<1 \text{ or } x>3}", "x<1 or x>3"),
        ("The answer is x < 1 or x > 3.", "x<1 or x>3"),
        (r"\boxed{A, C}", "AC"),
        ("B. 5", "B"),
        (r"\boxed{\frac{36}{13}}", "\frac{36}{13}"),
    ],
)
def test_one_answer_may_look_like_a_list(text, gold):
    assert reward([text], [gold]) == [1.0]


def test_an_answer_in_parts_may_have_a_box_for_each_and_no_more():
    parts = "(1) \\boxed{2}\n(2) \\boxed{3}"
    spare = "(1) \\boxed{7}, no: \\boxed{2}\n(2) \\boxed{3}"
    assert reward([parts, spare], answer=["(1) 2 (2) 3"] * 2) == [1.0, 0.0]
    roots = ["The answer is x = 2 or x = 3.", r"\boxed{1, 2, 3}", "\\boxed{1, 2}\n\\boxed{2, 3}"]
    assert reward(roots, answer=["2, 3"] * 3) == [1.0, 0.0, 0.0]


@pytest.mark.parametrize(
    ("gold", "said"),
    [
        (5, "5"),
        (0, "0"),
        (5.0, "5"),
        (0.1 + 0.2, "0.3"),
        (1e-7, "0.0000001"),
        (1e20, "10^{20}"),
        (1 / 3, r"\frac{1}{3}"),
        (Fraction(-1, 3), r"-\frac{1}{3}"),
        (Decimal("2.50"), "2.5"),
        (np.int64(7), "7"),
        (np.float32(0.1), "0.1"),
    ],
)
def test_a_number_serves_as_a_gold_and_a_verdict_is_true_only_if_correct(gold, said):
    assert grade(rf"\boxed{{{said}}}", gold)
    assert not grade(r"\boxed{99}", gold)
    assert not grade("I cannot tell.", gold)


@pytest.mark.parametrize(
    "gold",
    [
        "<think>2 + 3</think> <answer> 5 </answer>",
        r"As 2 + 3 = 5, the answer is $\boxed{5}$.",
        "She has 2 + 3 = <<2+3=5>>5 apples.\n#### 5",
    ],
)
def test_a_worked_solution_serves_as_a_gold(gold):
    assert reward([r"\boxed{5}", r"\boxed{3}"], solution=[gold] * 2) == [1.0, 0.0]


def test_reward_takes_what_trl_passes():
    prompt = [{"type": "image", "text": None}, {"type": "text", "text": "Find x.\nA. 3\nB. 5"}]
    turns = [
        {"role": "assistant", "content": "Answer: 5"},
        {"role": "tool", "content": "Answer: 3"},
    ]
    assert reward(
        prompts=[[{"role": "user", "content": prompt}]] * 2,
        completions=[turns, [{"role": "assistant", "content": None}]],
        completion_ids=[[1], [2]],
        gold=np.array(["B", "B"]),
        trainer_state=object(),
        log_metric=print,
    ) == [1.0, 0.0]


def test_compute_score_takes_what_verl_passes():
    info = {"index": 3, "choices": np.array([3, 5]), "num_turns": None}
    given = {"data_source": "geo", "solution_str": r"\boxed{5}", "reward_router_address": None}
    assert compute_score(**given, ground_truth="B", extra_info=info) == 1.0
    assert compute_score("geo", r"\boxed{5}", "A", info) == 0.0


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"label": [5]}, "answer, gold or solution"),
        ({"answer": "5"}, "one entry for each"),
        ({"answer": [5, 6]}, "one entry for each"),
        ({"answer": [None]}, "completion 0 is None"),
        ({"answer": [float("nan")]}, "completion 0 is nan"),
        ({"answer": ["NaN"]}, "completion 0 is NaN"),
        ({"answer": [2], "options": [{"1": "2", "2": "3"}]}, "completion 0: .* is ambiguous"),
        ({"answer": [" "]}, "completion 0 is empty"),
        ({"answer": [[2, 3]]}, "join the parts"),
    ],
)
def test_a_gold_that_could_never_be_earned_is_refused(columns, message):
    with pytest.raises(UserError, match=message):
        reward(["5"], **columns)


def test_a_gold_that_rules_cannot_read_is_warned_of(caplog):
    assert reward(["Answer: 5"], ["the longer of the two ways round"]) == [0.0]
    assert "only its own wording" in caplog.text


def test_it_works_in_an_event_loop_in_threads_and_in_forked_workers():
    # Only the symbolic worker, a child process, can show these to be equal.
    arguments = "any", r"\boxed{\int_0^2 5x dx}", 10

    async def in_a_notebook():
        return compute_score(*arguments)

    assert asyncio.run(in_a_notebook()) == 1.0
    forking = ProcessPoolExecutor(1, multiprocessing.get_context("fork"))
    for pool in (ThreadPoolExecutor(4), forking):
        with pool:
            calls = [pool.submit(compute_score, *arguments) for _ in range(4)]
            assert [call.result(60) for call in calls] == [1.0] * 4
