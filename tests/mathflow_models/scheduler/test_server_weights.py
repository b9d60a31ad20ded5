"""A user's own server never gets the replies of weights that it no longer has."""

import random
import re
import time

import pytest

from mathflow_models.adapter.model import MathFlow
from mathflow_models.errors import UserError
from tests.support.asking import ask, role_at, texts_of, write_old_cache
from tests.support.datasets import flowverse_record, write_flowverse
from tests.support.judging import GOLD, UNDECIDED, verdict, with_judge
from tests.support.running import cost, evaluate, judged, pipeline, provenance, scores, solver
from tests.support.server import ScriptedServer, completion, failure

TASK = "flowverse_vision_dense"


def serve(server, weights, probe=None):
    """Every reply, a probe's too, then names these weights."""
    server.script = lambda request: weights
    server.probe_script = probe or server.script
    server.requests.clear()
    server.probes.clear()


def with_logprobs(*values, model=None):
    raw = completion("word " * len(values))
    tokens = [{"token": "word", "logprob": value} for value in values]
    raw.body["choices"][0]["logprobs"] = {"content": tokens}
    raw.body["model"] = model
    return raw


def answered(server, **options):
    return texts_of(ask(server.url, **options))[0], len(server.requests)


@pytest.fixture
def data(tmp_path):
    return {"flowverse_data": write_flowverse(tmp_path / "data"), "cot_steps": "none"}


def test_each_set_of_weights_keeps_its_own_replies(server, caplog):
    for weights, calls in [("A", 1), ("A", 0), ("B", 1), ("B", 0), ("A", 0), ("C", 1), ("B", 0)]:
        serve(server, weights)
        assert answered(server) == (weights, calls)
    assert caplog.text.count("other weights than last time") == 4


def test_an_unchanged_server_is_asked_three_short_questions(server):
    ask(server.url)
    serve(server, "new", server.probe_script)
    assert answered(server) == ("Answer: 0", 0)
    asked = [(p.body["max_tokens"], p.body["temperature"], len(p.images)) for p in server.probes]
    assert asked == [(40, 0, 0), (40, 0, 0), (40, 0, 1)]


def test_the_roles_own_sampling_does_not_reach_the_probe_but_its_adapter_does(server):
    ask(server.url, temperature=0.7, extra_body={"top_p": 0.5, "max_tokens": 9, "lora_path": "a"})
    body = server.probes[0].body
    assert (body["temperature"], body["max_tokens"], body["lora_path"]) == (0, 40, "a")
    assert "top_p" not in body


def test_a_change_of_the_vision_encoder_alone_is_seen(server):
    for eyes in "AB":
        serve(server, eyes, lambda probe, eyes=eyes: eyes if probe.images else "the same")
        assert answered(server) == (eyes, 1)


def test_a_small_step_shows_in_the_probabilities_though_the_words_stay(server):
    for weights, shift, expected in [("A", 0, "A"), ("B", 1e-5, "A"), ("C", 0.01, "C")]:
        serve(server, weights, lambda _, shift=shift: with_logprobs(-1 + shift, -2 - shift))
        assert answered(server)[0] == expected


@pytest.mark.parametrize("seed", range(5))
def test_a_busy_servers_noise_is_no_change_and_hides_no_larger_one(server, seed):
    chance = random.Random(seed)

    def noisy(centre):
        return lambda _: with_logprobs(*(chance.gauss(centre, 0.03) for _ in range(40)))

    for weights, centre, expected in [("A", -1, "A"), ("B", -1, "A"), ("C", -1.1, "C")]:
        serve(server, weights, noisy(centre))
        [reply] = ask(server.url)
        assert (reply.text, reply.unconfirmed) == (expected, None)


@pytest.mark.parametrize(
    "listing",
    [
        lambda name: [
            {"id": "other"},
            {"id": "m", "root": f"/runs/{name}", "created": time.time()},
        ],
        lambda name: [{"id": "model.gguf", "meta": {"size": ord(name)}}],
    ],
)
def test_what_a_server_says_of_itself_is_enough_to_tell(server, listing):
    for weights, calls in [("A", 1), ("A", 0), ("B", 1)]:
        serve(server, weights, lambda _: "the same")
        server.listing = listing(weights)
        assert answered(server) == (weights, calls)


def test_a_replys_model_is_enough_to_tell_unless_every_probability_is_the_same(server):
    def from_file(name, *logprobs):
        serve(server, name, lambda _: with_logprobs(*logprobs, model=f"/scratch/{name}.gguf"))
        return answered(server)[0]

    assert [from_file(name, 0, 0) for name in "AB"] == ["A", "B"]
    assert [from_file(name, -1, -2, -3) for name in "CD"] == ["C", "C"]


def test_a_server_may_refuse_probabilities_and_pictures(server, no_backoff):
    def picky(weights):
        return lambda probe: (
            failure(500, "image input is not supported")
            if probe.images
            else failure(422, "Unexpected fields")
            if "logprobs" in probe.body
            else weights
        )

    serve(server, "with eyes")
    ask(server.url)
    for weights, calls in [("A", 1), ("A", 0), ("B", 1)]:
        serve(server, weights, picky(weights))
        assert answered(server) == (weights, calls)


def test_an_endpoint_id_is_the_users_word_and_can_claim_earlier_replies(server, caplog):
    for weights in "ABC":
        serve(server, weights)
        ask(server.url)
    serve(server, "D")
    claims = re.findall(r"inference_endpoint_id=(\S+)", caplog.text)
    assert [answered(server, endpoint_id=claim) for claim in claims] == [("A", 0), ("B", 0)]
    assert not server.probes


def test_replies_from_before_any_check_go_to_the_first_weights_seen(server):
    write_old_cache(server.url, {"hi": {"text": "old"}})
    serve(server, "A")
    assert answered(server) == ("old", 0)
    serve(server, "B")
    assert answered(server) == ("B", 1)


def test_weights_that_change_during_a_run_stop_it_and_neither_gets_the_mix(server):
    def script(request):
        if len(server.requests) == 3:
            server.probe_script = lambda _: "B"
        return server.probe_script(request)

    serve(server, "A")
    server.script = script
    with pytest.raises(UserError, match="changed during the run"):
        ask(server.url, "abcdef", concurrency=1)
    for weights in "BA":
        serve(server, weights)
        assert texts_of(ask(server.url, "abcdef")) == [weights] * 6


def test_one_of_several_servers_may_change_or_be_down(server, no_backoff):
    with ScriptedServer() as other:
        both = f"{server.url}|{other.url}"
        ask(both, "ab")
        serve(other, "B")
        assert "B" in texts_of(ask(both, "ab", concurrency=1))
    server.requests.clear()
    assert len(ask(both, "abc")) == 3
    assert [request.text for request in server.requests] == ["c"]


def test_a_provider_and_a_gateway_to_one_are_not_probed(server):
    assert not role_at("https://api.deepseek.com/v1").engine.own_server.needs_check
    assert role_at("https://abc-8000.proxy.example.invalid/v1").engine.own_server.needs_check
    ask(server.url, model="gpt-4o")
    assert not server.probes
    server.listing = [{"id": "gpt-4o", "root": "/runs/step-100"}]
    ask(server.url, model="gpt-4o")
    assert server.probes


def test_a_server_that_cannot_show_its_weights_says_so_beside_the_score(data, no_backoff):
    with ScriptedServer() as server:
        serve(server, "Answer: 42")
        assert provenance(evaluate(solver(server), TASK, data), TASK)["caveat"] is None
    results = evaluate(solver(server), TASK, data)
    assert scores(results, TASK)["acc"] == 1
    assert "unconfirmed weights" in provenance(results, TASK)["caveat"]
    with pytest.raises(UserError, match="Connection failed"):
        evaluate(solver(server, inference_max_tokens=9), TASK, data)


def test_a_server_that_never_repeats_itself_keeps_its_replies_unconfirmed(server):
    chance = random.Random(0)
    for weights in "AB":
        serve(server, weights, lambda _: str(chance.getrandbits(99)))
        [reply] = ask(server.url)
    assert (reply.text, reply.unconfirmed) == ("A", True)


def test_a_new_solver_is_asked_again_and_the_descriptions_are_kept(server, data):
    identities = []
    for answer, right, descriptions in [(42, 1, 2), (41, 0, 0)]:
        serve(server, "", lambda r, n=answer: "AB = 3" if r.model == "eyes" else f"Answer: {n}")
        server.script = server.probe_script
        results = evaluate(pipeline(server), TASK, data)
        assert scores(results, TASK)["acc"] == right
        assert (len(server.asked("eyes")), len(server.asked("solver"))) == (descriptions, 1)
        identities.append(results["config"]["mathflow"]["roles"]["inference"]["identity"])
    assert identities[0] != identities[1]


def test_a_stock_backend_in_a_role_is_checked_too(server, data):
    model = {
        "inference": "harness:local-chat-completions",
        "inference_model_args": f"model=solver|base_url={server.url}/chat/completions",
    }
    for answer, right, calls in [(42, 1, 1), (42, 1, 0), (41, 0, 1)]:
        serve(server, f"Answer: {answer}")
        results = evaluate(dict(model), TASK, data)
        assert (scores(results, TASK)["acc"], len(server.requests)) == (right, calls)


def test_a_judge_is_checked_too(server, tmp_path):
    data = {"flowverse_data": write_flowverse(tmp_path, [flowverse_record(1, answer=GOLD)])}
    for correct in (True, False):
        server.script = with_judge(UNDECIDED, verdict("correct" if correct else "wrong"))
        server.probe_script = lambda r, c=correct: str(c and r.model == "judge")
        results = evaluate(solver(server), TASK, data | judged(server, cot_steps="none"))
        assert scores(results, TASK)["acc"] == correct


def test_probes_are_paid_for_and_a_dry_run_makes_none(server, data):
    model = solver(server, inference_price_in=0, inference_price_out=1000)
    with pytest.raises(SystemExit):
        evaluate(model | {"dry_run": True}, TASK, data)
    assert not server.probes
    results = evaluate(dict(model), TASK, data)
    assert cost(results)["spent"] == pytest.approx(0.007 + 0.004 * len(server.probes))
    assert cost(results)["roles"]["inference"]["tokens"]["spent"]["calls"] == 1
    server.probes.clear()
    capped = evaluate(model | {"max_cost": 0}, TASK, data)
    assert not server.probes and "unconfirmed weights" in provenance(capped, TASK)["caveat"]


def test_a_command_identifies_the_weights_once(server, tmp_path):
    data = {"flowverse_data": write_flowverse(tmp_path, [flowverse_record(1, answer=GOLD)])}
    options = data | judged(server, cot_steps="none")
    server.script = with_judge(UNDECIDED, verdict("correct"))
    evaluate(solver(server), "flowverse_text_*", options)
    server.probes.clear()
    evaluate(solver(server), "flowverse_text_*", options)
    assert sorted(probe.model for probe in server.probes) == ["judge"] * 3 + ["solver"] * 3


def test_even_one_call_long_after_the_identification_is_confirmed(server, tmp_path):
    def solver_outlasts_the_judges_weights(request):
        if request.model == "solver":
            server.probe_script = lambda probe: "new" if probe.model == "judge" else "old"
        return with_judge(UNDECIDED, verdict("correct"))(request)

    serve(server, "old")
    server.script = solver_outlasts_the_judges_weights
    data = {"flowverse_data": write_flowverse(tmp_path, [flowverse_record(1, answer=GOLD)])}
    with pytest.raises(UserError, match="openai:judge .* changed during the run"):
        evaluate(solver(server), TASK, data | judged(server, cot_steps="none"))


def test_a_model_that_a_script_keeps_is_checked_at_each_evaluation(server, data):
    model = MathFlow(**solver(server))
    for answer, right in [(42, 1), (41, 0), (42, 1)]:
        serve(server, f"Answer: {answer}")
        assert scores(evaluate(None, TASK, data, model=model), TASK)["acc"] == right
