"""Stands in for `vllm serve`: a scripted server that writes what happens to it into $EVENTS."""

import json
import os
import signal
import sys

from tests.support.server import Raw, ScriptedServer, completion, failure


def note(event, **more):
    with open(os.environ["EVENTS"], "a") as file:  # noqa: PTH123
        file.write(json.dumps({"event": event, "model": model, "pid": os.getpid(), **more}) + "\n")


def answer(request):
    if request.headers["Authorization"] != f"Bearer {os.environ['VLLM_API_KEY']}":
        return failure(401)
    note("request", body=request.body)
    if "crashes" in model:
        print("EngineDeadError", flush=True)
        os._exit(1)
    whole = completion(*json.loads(os.environ.get("REPLY", '["Answer: 42"]')))
    return streamed(whole.body) if request.body.get("stream") else whole


def streamed(body):
    [choice] = body["choices"]
    deltas = [{"delta": {"content": letter}} for letter in choice["message"]["content"]]
    chunks = [{"choices": [c]} for c in (*deltas, {"finish_reason": choice["finish_reason"]})]
    events = [*map(json.dumps, [*chunks, {"choices": [], "usage": body["usage"]}]), "[DONE]"]
    return Raw(200, "".join(f"data: {event}\n\n" for event in events))


model = os.path.basename(sys.argv[2])  # noqa: PTH119
gpus, private = map(os.environ.get, ("CUDA_VISIBLE_DEVICES", "VLLM_NO_USAGE_STATS"))
note("start", arguments=sys.argv[1:], gpus=gpus, private=private)
if "too-big" in model:
    sys.exit("CUDA out of memory")
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
with ScriptedServer(int(sys.argv[sys.argv.index("--port") + 1])) as server:
    server.script = answer
    signal.sigwait([signal.SIGTERM])
note("stop")
