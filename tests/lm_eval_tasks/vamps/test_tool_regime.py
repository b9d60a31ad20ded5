"""The tool regime against a scripted model."""

import re
from types import SimpleNamespace

import pytest

from mathflow_models.errors import UserError
from tests.support.datasets import vamps_record, write_vamps
from tests.support.environment import isolate
from tests.support.judging import judgements, with_judge
from tests.support.running import (
    command,
    docs,
    evaluate,
    judged,
    load_run,
    pairs,
    pipeline,
    provenance,
    scores,
    solver,
)
from tests.support.server import ScriptedServer, completion, failure
from tests.support.vamps import final, report, tool

TASK = "vamps_tool_konkour_en"
PLOT, RIGHT = tool("y=x^2-4", label_zeros=True), final("2")
METRICS = ("acc", "acc_gated", "acc_filtered")
VISUAL, ANALYTIC = "visual_evidence_based", "solved_analytically"

# What the model says; the judge's category; the error codes that it gets; how it ends; and
# whether it counts for acc, acc_gated and acc_filtered. Limits: 2 screenshots, 100 tokens, 9 turns.
CASES = {
    "plain": ([f"Let me look. {PLOT} and more", RIGHT], VISUAL, [], None, "111"),
    "analytic": ([PLOT, RIGHT], ANALYTIC, [], None, "110"),
    "wrong": ([PLOT, final("3")], VISUAL, [], None, "000"),
    "no-plot": ([RIGHT], VISUAL, [], None, "100"),
    "numbers-only": ([tool("2+3"), RIGHT], VISUAL, [], None, "100"),
    "probe-only": (
        [tool("y=q", probe_points=[{"x": 1, "y": 1}]), RIGHT],
        *(VISUAL, ["desmos_plot_rejected"], None, "100"),
    ),
    "malformed": (
        [
            "<<TOOL>>",
            "<<TOOL>>{name: oops",
            "<<TOOL>>[1]",
            '<<TOOL>>{"arguments": {}}',
            '<<TOOL>>{"name": "desmos_plot", "arguments": 1}',
            tool("y=x", rationale=" "),
            PLOT,
            RIGHT,
        ],
        VISUAL,
        [
            "empty_tool_payload",
            "invalid_json",
            "tool_payload_not_object",
            "missing_tool_name",
            "missing_or_invalid_arguments",
            "missing_rationale",
        ],
        *(None, "111"),
    ),
    "failures-are-free": (
        [
            tool("y=x", name="python"),
            '<<TOOL>>{"name": "desmos_plot", "arguments": {"rationale": "x"}}',
            tool(expressions="y=x"),
            tool("y=\\nonsense"),
            PLOT,
            tool("y=x"),
            RIGHT,
        ],
        VISUAL,
        ["unknown_tool", "missing_arguments", "tool_exception", "desmos_plot_rejected"],
        *(None, "111"),
    ),
    "repaired": (
        [
            '<<TOOL>>{"name": "desmos_plot", "arguments": {"rationale": "x", "bounds": {"left": '
            '-2*pi,}, "expressions": [{"latex": "y=\\sqrt{x}", "latex": "y=\\frac{1}{x}"}',
            RIGHT,
        ],
        *(VISUAL, [], None, "111"),
    ),
    "screenshot-limit": (
        [PLOT, PLOT, PLOT, "<<TOOL>>{", tool("y=x", name="other"), "Hmm.", final("N/A")],
        "no_definitive_answer",
        ["screenshot_limit_reached", "screenshot_limit_reached", "unknown_tool"],
        *(None, "000"),
    ),
    "nudged": (
        ["Hmm.", PLOT + RIGHT, PLOT + PLOT, "<<tool>>{}", RIGHT + RIGHT, PLOT, RIGHT],
        *(VISUAL, [], None, "111"),
    ),
    "final-is-not-validated": ([PLOT, "<<FINAL>> selected_option: 2"], VISUAL, [], None, "111"),
    "budget-runs-no-tool": (
        [completion(PLOT, tokens=100)],
        *("other", [], "completion_token_budget_exceeded", "000"),
    ),
    "budget-accepts-a-final": ([PLOT, completion(RIGHT, tokens=93)], VISUAL, [], None, "111"),
    "budget-scores-the-last-reply": (
        [PLOT, completion("The answer is 2.", tokens=93)],
        *(VISUAL, [], "completion_token_budget_exceeded", "111"),
    ),
    "no-usage": (
        [completion("hm " * 80, tokens=None)] * 2,
        *("other", [], "completion_token_budget_exceeded", "000"),
    ),
    "turn-limit": (["Hmm."] * 9, "other", [], "turn_limit_reached", "000"),
    "api-failure": ([PLOT, failure(400)], None, [], "question_failed", "000"),
}


def case_of(request):
    return re.search(r"\[([\w-]+)\] Where", request.text)[1]


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """Every case, in one run of the real command."""
    out = tmp_path_factory.mktemp("cases")
    folder = write_vamps(out / "data", list(map(vamps_record, CASES)))
    limits = {"vamps_max_screenshots": 2, "vamps_max_tokens": 100, "vamps_max_turns": 9}
    with pytest.MonkeyPatch.context() as patch, ScriptedServer() as server:
        isolate(patch, tmp_path_factory.mktemp("cache"))
        server.script = with_judge(
            lambda request: CASES[case_of(request)][0][request.turn],
            lambda request: report(CASES[case_of(request)][1]),
        )
        command(
            *("lm_eval", "--model", "mathflow", "--model_args", pairs(solver(server))),
            *("--tasks", TASK, "--metadata", pairs(judged(server, vamps_data=folder, **limits))),
            *("--gen_kwargs", "temperature=0.3,top_p=0.9", "--output_path", out, "--log_samples"),
        )
    results = load_run(out)
    rows = {row["doc"]["id"]: row for row in results["samples"][TASK]}
    return SimpleNamespace(
        results=results,
        rows=rows,
        traces={name: row["doc"]["attempts"][0]["tool"] for name, row in rows.items()},
        asked={name: [r for r in server.asked("solver") if case_of(r) == name] for name in CASES},
        judged=judgements(server),
    )


@pytest.mark.parametrize("name", CASES)
def test_each_conversation_goes_and_counts_as_the_rules_say(cases, name):
    messages, _, codes, ending, counts = CASES[name]
    trace, asked = cases.traces[name], cases.asked[name]
    assert len(asked) == len(trace["turns"]) == len(messages)
    assert re.findall(r"Tool ERROR \[code=(\w+)\]", asked[-1].text) == codes
    assert trace["failed_calls"] == len(codes)
    assert (trace["error"] and trace["error"].split(":")[0]) == ending
    assert "".join(str(int(cases.rows[name][metric])) for metric in METRICS) == counts
    assert len(asked[-1].images) == trace["screenshots"]


def test_the_scores_add_up_and_name_the_renderer(cases):
    expected = dict(zip(METRICS, (12 / 18, 9 / 18, 8 / 18), strict=True))
    expected |= {"cat_visual": 12 / 18, "cat_analytic": 1 / 18, "cat_no_answer": 1 / 18}
    expected |= {
        "cat_other": 3 / 18,
        "unscored": 1 / 18,
        "undecided": 0,
        "truncated": 0,
        "undescribed": 0,
    }
    assert scores(cases.results, TASK) == pytest.approx(expected)
    assert "not Desmos" in provenance(cases.results, TASK)["renderer"]


def test_every_turn_has_the_decoding_and_what_is_left_of_the_budget(cases):
    assert [request.body["max_tokens"] for request in cases.asked["plain"]] == [100, 93]
    for request in cases.asked["nudged"]:
        assert (request.body["temperature"], request.body["top_p"]) == (0.3, 0.9)


def test_the_model_is_told_of_its_plot_but_no_coordinates(cases):
    request = cases.asked["plain"][1]
    roles = [message["role"] for message in request.body["messages"]]
    assert roles == ["system", "user", "assistant", "user"]
    told = request.messages[-1]
    assert "zeros: 2" in told and "Screenshots left: 1" in told and told.endswith("<IMG>")
    assert "-2" not in told


def test_a_reminder_offers_only_the_moves_that_are_left(cases):
    nudge = cases.asked["nudged"][1].messages[-1]
    assert all(word in nudge for word in ("<<TOOL>>", "<<FINAL>>", "successful plot", "left: 93"))
    for request in cases.asked["screenshot-limit"][2:]:
        assert "<<TOOL>>" not in request.messages[-1] and "select N/A" in request.messages[-1]


def test_the_trace_records_repairs_estimates_and_screenshots_without_a_plot(cases):
    traces = cases.traces
    repaired = traces["repaired"]["turns"][0]["arguments"]
    assert repaired["expressions"] == [{"latex": "y=\\sqrt{x}"}, {"latex": "y=\\frac{1}{x}"}]
    assert repaired["bounds"] == {"left": "-2*pi"}
    assert traces["no-usage"]["tokens_estimated"]
    assert (traces["numbers-only"]["screenshots"], traces["numbers-only"]["plots"]) == (1, 0)


def test_the_judge_sees_the_plot_but_neither_reminders_nor_the_gold(cases):
    [seen] = [request for request in cases.judged if case_of(request) == "nudged"]
    assert len(seen.images) == 1 and "zeros: 2" in seen.text
    assert "exactly one marker" not in seen.text and "BEGIN reference" not in seen.text


@pytest.fixture
def data(tmp_path):
    return {"vamps_data": write_vamps(tmp_path, [vamps_record("a")])}


def trace_of(results):
    return docs(results, TASK)[0]["attempts"][0]["tool"]


def test_a_plot_can_be_required(server, data):
    data |= {"vamps_require_plot": True}
    server.script = lambda request: [RIGHT, PLOT, RIGHT][request.turn]
    assert scores(evaluate(solver(server), TASK, data), TASK)["acc_gated"] == 1
    assert "successful plot" in server.requests[1].messages[-1]
    results = evaluate(solver(server), TASK, data | {"vamps_max_tokens": 7})
    assert trace_of(results)["error"] == "final_before_successful_plot"


def test_zero_lifts_both_budgets(server, data):
    server.script = lambda r: completion(PLOT if r.turn < 5 else RIGHT, tokens=3000)
    limits = {"vamps_max_screenshots": 0, "vamps_max_tokens": 0}
    results = evaluate(solver(server), TASK, data | limits)
    assert (trace_of(results)["screenshots"], scores(results, TASK)["acc"]) == (5, 1)
    assert "acc_filtered" not in scores(results, TASK)


def test_a_conversation_resumes_where_it_failed(server, data):
    server.script = lambda request: [PLOT, tool("y=x"), failure(400)][request.turn]
    assert scores(evaluate(solver(server), TASK, data), TASK)["unscored"] == 1
    server.requests.clear()
    server.in_turn(RIGHT)
    assert scores(evaluate(solver(server), TASK, data), TASK)["acc_gated"] == 1
    assert [request.turn for request in server.requests] == [2]


def test_reasoning_is_not_replayed(server, data):
    first = completion(f"<think>maybe <<FINAL>></think>{PLOT}", reasoning_content="SECRET")
    server.script = lambda request: [first, RIGHT][request.turn]
    evaluate(solver(server), TASK, data)
    assert server.requests[1].messages[2] == PLOT and "SECRET" not in server.requests[1].text


def test_a_text_model_uses_the_tool_through_perception(server, data):
    server.script = lambda r: "ZEROS AT 2" if r.model == "eyes" else [PLOT, RIGHT][r.turn]
    results = evaluate(pipeline(server), TASK, data)
    [looked] = server.asked("eyes")
    assert looked.images[0].size == (1280, 720) and "<<" not in looked.text
    assert not any(request.images for request in server.asked("solver"))
    assert "ZEROS AT 2" in server.asked("solver")[1].messages[-1]
    assert trace_of(results)["turns"][0]["description"]["reply"]["text"] == "ZEROS AT 2"
    assert scores(results, TASK)["acc_gated"] == 1


def test_a_stock_backend_is_refused_before_generating(server, data):
    arguments = {"model": "m", "base_url": server.url}
    with pytest.raises(UserError, match="plot tool.*--model mathflow"):
        evaluate(arguments, ["vamps_direct_konkour_en", TASK], data, "local-chat-completions")
    assert server.requests == []
