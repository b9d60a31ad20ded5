import pytest

from lm_eval_tasks.grading import grade
from mathflow_models.chat import Reply
from mathflow_models.reasoning import open_block, part_reasoning

FORMS = [
    "<think>{}</think>{}",
    "<think>\n{}\n</think>\n\n{}",
    "{}\n</think>\n\n{}",
    "<THINKING>{}</THINKING>{}",
    "<seed:think>{}</seed:think>{}",
    "[THINK]{}[/THINK]{}",
    "◁think▷{}◁/think▷{}",
    "<|channel>thought\n{}<channel|>{}",
    "<|START_THINKING|>{}<|END_THINKING|>{}",
    "<|channel|>analysis<|message|>{}<|channel|>final<|message|>{}",
    "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}",
    "<|content_thinking|>{}<|content_text|>{}",
    " to=self<|message|>{}<|eom|><|start|>assistant to=user<|message|>{}",
    "<think>{}</think>{}</think>",
]


@pytest.mark.parametrize("form", FORMS)
def test_every_reader_parts_a_reply_alike(form):
    text = form.format("Maybe the answer is 2.", "The answer is 3.")
    settled = Reply(text=text).settled()
    assert (settled.text, settled.reasoning) == ("The answer is 3.", "Maybe the answer is 2.")
    assert Reply(text=text).spoken == settled.spoken == "The answer is 3."
    assert settled.settled() == settled
    assert grade(text, "3").correct


@pytest.mark.parametrize("form", [form for form in FORMS if not form.startswith("{}")])
def test_a_thought_that_was_cut_off_is_no_answer_and_no_failure(form):
    text = form.partition("{}")[0] + "The answer is 3."
    settled = Reply(text=text, finish_reason="length").settled()
    assert (settled.text, settled.error, settled.truncated) == ("", None, True)
    assert grade(text, "3", truncated=True).status == "no_answer"


@pytest.mark.parametrize(
    "text",
    [
        " 3 < x < 5\n",
        '{"reason": "it wrote `<think>` and then `</think>`", "verdict": "wrong"}',
        '{"rationale": "<think>Look at the plot"}',
        "I think [so].",
    ],
)
def test_text_without_reasoning_is_left_as_it_is(text):
    assert part_reasoning(text) == (text, None, False, False)


def test_an_answer_before_its_reasoning_is_kept():
    assert part_reasoning("Answer: 5\n<reasoning>2 + 3</reasoning>")[:2] == ("Answer: 5", "2 + 3")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(text=" \n"), "empty"),
        (Reply(text="<think>5</think>", finish_reason="stop"), "reasoning parser"),
        (Reply(reasoning="First find the side.", finish_reason="stop"), "reasoning parser"),
    ],
)
def test_a_finished_reply_that_says_nothing_is_a_failure(reply, cause):
    assert cause in reply.settled().error


def test_reasoning_that_ends_by_itself_on_an_answer_is_the_reply():
    reply = Reply(reasoning="The answer is 5.", finish_reason="stop").settled()
    assert (reply.text, reply.reasoning, reply.error) == ("The answer is 5.", None, None)


def test_a_prompt_may_leave_a_block_open():
    assert open_block("<|im_start|>assistant\n<think>\n") == "<think>"
    assert open_block("<|im_start|>assistant\n<think>\n\n</think>\n\n") == ""
    assert open_block("Use <think> tags.\nassistant\n") == ""
