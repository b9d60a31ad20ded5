"""Scripts for a judge."""

import json

# The rules can neither accept nor reject this for the gold below.
GOLD, UNDECIDED = "The lines are parallel", "Answer: they never meet"


def verdict(word, **more):
    return json.dumps({"reason": "because", "answer": "x", "verdict": word} | more)


def with_judge(solve, judge):
    """A script in which the judge passes its check, and otherwise follows `judge`."""

    def script(request):
        if request.model != "judge":
            return solve(request) if callable(solve) else solve
        if is_check(request):
            return passing(request)
        return judge(request) if callable(judge) else judge

    return script


def passing(request):
    """What a good judge says to its check, in the form that is asked for."""
    form = request.text.rpartition("in this form:")[2]
    right = "which is seven" in request.text
    option = "3" if right else "2"
    answers = {
        "number": {"number": "472" if request.images else ""},
        "selected_option": {"rationale": "r", "category": "other", "selected_option": option},
        "step_marks": {"reason": "r", "step_marks": [1], "final_mark": 1},
        "final_answer": {"steps": ["I take half of 14"], "final_answer": "7"},
        "category": {"reason": "r", "category": "reasoning"},
    }
    answer = next((answer for key, answer in answers.items() if f'"{key}"' in form), None)
    return json.dumps(answer) if answer else verdict("correct" if right else "wrong")


def is_check(request):
    return "half of 14" in request.text or "printed in the picture" in request.text


def judgements(server):
    return [request for request in server.asked("judge") if not is_check(request)]
