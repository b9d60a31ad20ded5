import re
import time

import pytest

from mathflow_models.chat import Message, Usage
from mathflow_models.cost import Forecast, in_words
from mathflow_models.engines import EnginePool
from mathflow_models.errors import UserError
from tests.support.datasets import flowverse_record, write_flowverse
from tests.support.judging import GOLD, UNDECIDED, judgements, verdict, with_judge
from tests.support.reports import Figures
from tests.support.running import (
    Killer,
    cost,
    evaluate,
    judged,
    load_run,
    mathflow,
    pairs,
    pipeline,
    save_run,
    solver,
)
from tests.support.server import Stream, completion, delta

TASK = "flowverse_vision_dense"


def priced(role, read=1000, written=2000):
    """A call of 11 tokens in and 7 out then costs $0.025."""
    prices = {f"{role}_price_in": read, f"{role}_price_out": written}
    return prices | {f"{role}_endpoint_id": "no probe adds to the bill"}


# A call costs $0.007, which is also the most that it can.
EXACT = priced("inference", 0, 1000) | {"inference_max_tokens": 7}


@pytest.fixture
def data(tmp_path):
    records = [flowverse_record(n, answer=GOLD) for n in range(1, 11)]
    return {"flowverse_data": write_flowverse(tmp_path / "data", records), "cot_steps": "none"}


def test_the_library_prices_known_models_and_the_users_prices_win():
    def price(spec="openai:gpt-6.1-terra", usage=None, **options):
        usage = usage or Usage(prompt_tokens=2000, completion_tokens=1000)
        return EnginePool().role("inference", spec, options).price.of(usage)

    assert price() == pytest.approx(0.007)
    assert price(price_in=3) == pytest.approx(0.011)
    assert price(extra_body={"service_tier": "flex"}) == pytest.approx(0.0035)
    assert (
        price(usage=Usage(prompt_tokens=2000, completion_tokens=1000, cached_tokens=1000)) < 0.0065
    )
    assert (
        price("openai:no-such-model") is None and price("openai:no-such-model", price_in=1) is None
    )
    assert price(base_url="http://localhost:1/v1") is None and price(usage=Usage()) is None
    assert price("vllm:some/model") == 0


def test_each_role_is_billed_once_now_and_in_total(server, data, tmp_path, capsys):
    server.script = with_judge(UNDECIDED, verdict("correct"))
    model = pipeline(server, **priced("inference"), **priced("perception", 0, 1000))
    options = data | judged(server, **priced("judge"))
    evaluate(model, TASK, options, limit=4)
    assert "$0.100 spent" in capsys.readouterr().err
    results = evaluate(model, TASK, options)
    found = {role: (e["spent"], e["total"]) for role, e in cost(results)["roles"].items()}
    # The judge's check is two calls, which the first command paid for.
    assert found == {
        "perception_ei": (0.042, 0.07),
        "perception_rp": (0.042, 0.07),
        "inference": (0.15, 0.25),
        "judge": (0.15, 0.3),
    }
    assert (cost(results)["spent"], cost(results)["total"]) == pytest.approx((0.384, 0.69))
    figures = Figures(tmp_path, "report", save_run(results, tmp_path / "run"))
    assert figures("cost", "All", "Total: Dollars") == pytest.approx(0.69)
    assert figures("cost", "Inference", "Spent by its command: Tokens in") == 66


def test_an_unknown_cost_is_never_zero(server, data, tmp_path):
    server.script = lambda r: completion("Answer: 1", tokens=0 if "[EC1 3]" in r.text else 7)
    unlimited = solver(server, inference_extra_body={"max_tokens": None}, **priced("inference"))
    assert cost(evaluate(unlimited, TASK, data))["spent"] is None
    results = evaluate(solver(server, inference="openai:other"), TASK, data, limit=1)
    assert (cost(results)["spent"], cost(results)["roles"]["inference"]["total"]) == (None, None)
    figures = Figures(tmp_path, "report", save_run(results, tmp_path / "run"))
    assert figures.line("cost", "All", "Total: Dollars")["value"] == "unknown"


def test_the_cap_holds_with_calls_in_flight_and_a_rerun_repeats_nothing(server, data):
    server.script = lambda request: time.sleep(0.05) or "Answer: 1"
    with pytest.raises(UserError, match=r"\$0.0280 of \$0.0300 is spent.*6 of inference"):
        evaluate(solver(server, max_cost=0.03, **EXACT), TASK, data)
    assert len(server.requests) == 4
    results = evaluate(solver(server, max_cost=0.042, **EXACT), TASK, data)
    assert len(server.requests) == 10 and cost(results)["total"] == pytest.approx(0.07)
    evaluate(solver(server, max_cost=0, **EXACT), TASK, data)


def test_what_a_call_did_not_need_is_free_for_the_next(server, data):
    evaluate(solver(server, max_cost=0.17, **EXACT | {"inference_max_tokens": 100}), TASK, data)
    assert len(server.requests) == 10


def test_a_server_that_passes_the_limit_is_reckoned_with(server, data, caplog):
    server.script = lambda request: completion("Answer: 1", tokens=21)
    with pytest.raises(UserError, match=r"\$0.0420 of"):
        evaluate(solver(server, max_cost=0.06, inference_concurrency=1, **EXACT), TASK, data)
    assert "max_cost cannot be sure to hold" in caplog.text


def test_a_broken_attempt_counts_against_the_cap(server, data, no_backoff):
    server.script = lambda request: Stream([delta("Ans")], broken=True)
    with pytest.raises(UserError, match="Stopped at max_cost"):
        evaluate(solver(server, max_cost=0.015, **EXACT), TASK, data, limit=1)
    assert len(server.requests) == 2


def test_results_progress_and_report_say_how_much_is_an_upper_estimate(
    server, data, tmp_path, capsys, no_backoff
):
    server.in_turn(Stream([delta("Ans"), 'data: {"cho']), "Answer: 1")
    model = solver(server, **EXACT | {"inference_max_tokens": 100})
    results = evaluate(model, TASK, data)
    assert "$0.170 spent ($0.100 of it an upper estimate)" in capsys.readouterr().err
    for entry in (cost(results), cost(results)["roles"]["inference"]):
        assert (entry["spent"], entry["estimated"]) == (0.17, {"spent": 0.1, "total": 0.1})
    figures = Figures(tmp_path, "report", save_run(results, tmp_path / "run"))
    assert figures("cost", "All", "Spent by its command: Upper estimate") == 0.1
    assert figures("cost", "All", "Spent by its command: Calls") == 10


def test_a_cached_reply_without_counts_is_in_the_total_at_its_reservation(server, data):
    server.in_turn(completion("Answer: 1", tokens=None))
    evaluate(solver(server, **EXACT), TASK, data)
    found = cost(evaluate(solver(server, **EXACT), TASK, data))
    assert (found["spent"], found["total"], found["estimated"]["total"]) == (0, 0.07, 0.07)


def test_a_cap_that_cannot_hold_is_refused(server, data):
    for model, options, said in [
        (solver(server), {}, "inference_price_in"),
        (pipeline(server, **EXACT), {}, "perception_price_in"),
        (solver(server, inference="openai:grok-4.7", **EXACT), {}, "not bound the reasoning"),
        ({"inference": "harness:dummy", **EXACT, "inference_endpoint_id": None}, {}, "its retries"),
        (solver(server, **EXACT), judged(server), "judge_price_in"),
        (
            solver(server, inference_extra_body={"max_tokens": None}, **EXACT),
            {},
            "token limit away",
        ),
    ]:
        with pytest.raises(UserError, match=said):
            evaluate(model | {"max_cost": 1}, TASK, data | options)
    stock = {"model": "m", "base_url": f"{server.url}/chat/completions", "max_cost": 1}
    with pytest.raises(UserError, match="max_cost needs --model mathflow"):
        evaluate(stock, TASK, data, model="local-chat-completions", apply_chat_template=True)
    assert not server.requests


def test_the_judge_shares_the_cap_also_in_rescoring(server, data, tmp_path):
    server.script = with_judge(UNDECIDED, verdict("correct"))
    judge = judged(server, judge_max_tokens=7, **priced("judge", 0, 1000))
    with pytest.raises(UserError, match="9 of judge"):
        evaluate(solver(server, max_cost=0.091, **EXACT), TASK, data | judge)
    run = save_run(evaluate(solver(server, **EXACT), TASK, data), tmp_path / "run")
    assert "5 of judge" in mathflow("rescore", run, pairs(judge), "--max-cost", 0.03)
    assert mathflow("rescore", run, pairs(judge), "max_cost=1") == 0
    found = cost(load_run(tmp_path / "run-rescored"))
    assert (found["spent"], found["total"]) == pytest.approx((0.035, 0.154))
    assert len(judgements(server)) == 10
    assert "without a judge" in mathflow("rescore", run, "--max-cost", 1)


def test_a_judge_beside_a_stock_model_is_billed(server, data, tmp_path):
    server.script = with_judge(UNDECIDED, verdict("correct"))
    stock = {"model": "m", "base_url": f"{server.url}/chat/completions"}
    options = data | judged(server, **priced("judge"))
    results = evaluate(
        stock, TASK, options, model="local-chat-completions", apply_chat_template=True, limit=1
    )
    figures = Figures(tmp_path, "report", save_run(results, tmp_path / "run"))
    assert figures("cost", "Judge", "Total: Dollars") == pytest.approx(0.075)


def estimate(capsys, model, options):
    capsys.readouterr()
    with pytest.raises(SystemExit) as end:
        evaluate(model | {"dry_run": True}, TASK, options)
    said = capsys.readouterr().err
    assert end.value.code == 0
    found = re.search(r"Estimated cost: \$([\d.]+) to \$([\d.]+)\.", said.replace(",", ""))
    return (float(found[1]), float(found[2])) if found else None, said


def test_a_dry_run_brackets_the_cost_and_a_trial_narrows_it(server, data, capsys):
    def counted(text):
        def script(request):
            raw = completion(text, tokens=60)
            raw.body["usage"]["prompt_tokens"] = len(request.text) // 3 + 100 * len(request.images)
            return raw

        return script

    server.script = with_judge(counted(UNDECIDED.ljust(180, ".")), counted(verdict("correct")))
    prices = priced("inference", 10, 40) | priced("perception", 10, 40)
    model, options = pipeline(server, **prices), data | judged(server, **priced("judge", 10, 40))
    wide, said = estimate(capsys, model, options)
    assert not server.requests and "judge (openai:judge): 0 to 10 new calls" in said
    assert "to the limit of 4,096" in said and "characters a token" in said
    trial = evaluate(model, TASK, options, limit=5)
    narrow, said = estimate(capsys, model, options)
    rest = cost(evaluate(model, TASK, options))["spent"]
    assert wide[0] < cost(trial)["spent"] + rest < wide[1] and "like the 5 that are cached" in said
    assert narrow[0] < rest < narrow[1] < 2 * rest
    assert "Estimated cost: $0.00." in estimate(capsys, model, options)[1]
    assert "Estimated cost: unknown" in estimate(capsys, solver(server), data)[1]


DASHSCOPE = "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"


@pytest.mark.parametrize(
    ("model", "options", "limit"),
    [
        ("grok-4.7", {"base_url": "https://api.x.ai/v1"}, None),
        ("x-ai/grok-3-mini", {}, None),
        ("grok-4.20-0309-non-reasoning", {}, 100),
        ("qwen3.7-plus", {}, None),
        ("qwen3.7-plus", {"extra_body": {"thinking_budget": 900}}, 1000),
        ("qwen3.7-plus", {"extra_body": {"enable_thinking": False}}, 100),
        ("qwen-vl-max", {"base_url": DASHSCOPE}, 100),
        ("qwen3-vl-plus", {"extra_body": {"enable_thinking": True}}, None),
        ("qwen3.5-27b", {"base_url": DASHSCOPE}, None),
        ("qwen3.5-27b", {}, 100),
        ("deepseek-r1", {"base_url": DASHSCOPE, "extra_body": {"thinking_budget": 900}}, None),
        ("m", {"extra_body": {"max_tokens": None}}, None),
        ("m", {"extra_body": {"max_tokens": 300}}, 300),
    ],
)
def test_a_dry_runs_upper_figure_is_a_bound_or_is_said_to_be_missing(model, options, limit):
    settings = {"max_tokens": 100, "price_in": 0, "price_out": 10_000} | options
    role, forecast = EnginePool().role("inference", f"openai:{model}", settings), Forecast()
    call = role.call([Message.of("user", "hi")], role.decoding())
    forecast.note(call, "key", None, certain=True, bought=False)
    expected = (
        f"$0.0500 to ${limit / 100:.2f}." if limit else "$0.0500 or more, with no upper bound."
    )
    assert f"Estimated cost: {expected}" in list(in_words(forecast.estimates()))


@pytest.mark.parametrize("model", ["openai:grok-4.7", "openai:behind-a-gateway"])
def test_a_trial_that_passed_the_limit_is_believed(server, data, capsys, model):
    server.in_turn(completion("Answer: 1", tokens=700))
    arguments = solver(server, inference=model, **EXACT)
    evaluate(arguments, TASK, data, limit=5)
    (low, high), said = estimate(capsys, arguments, data)
    assert low < 3.5 < high and "has no upper bound" in said


@pytest.mark.slow
def test_a_run_killed_under_a_cap_resumes(server, data):
    killer = Killer()

    def script(request):
        if len(server.requests) == 3:
            killer.hold()
        return "Answer: 1"

    server.script = script
    model = solver(server, max_cost=0.06, inference_concurrency=1, **EXACT)
    killer.evaluate(model, TASK, data)
    assert cost(evaluate(model, TASK, data))["spent"] == pytest.approx(8 * 0.007)
