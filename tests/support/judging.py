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
            return verdict("correct")
        return judge(request) if callable(judge) else judge

    return script


def is_check(request):
    return "half of 14" in request.text


def judgements(server):
    return [request for request in server.asked("judge") if not is_check(request)]
