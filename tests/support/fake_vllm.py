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


def list_models(handler):
    context = int(os.environ.get("CONTEXT", 262144))
    handler._send(Raw(200, {"data": [{"id": "mathflow", "max_model_len": context}]}))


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
    cause = "(EngineCore pid=7) ERROR 01-31 10:00:00 [core.py:9] torch.OutOfMemoryError: CUDA"
    frames = ["(APIServer pid=6)     await run_server(args)"] * 60
    print(f"{cause} out of memory.", *frames, sep="\n", flush=True)
    sys.exit("RuntimeError: Engine core initialization failed. See root cause above.")
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
server = ScriptedServer(int(sys.argv[sys.argv.index("--port") + 1]))
server.script, server.RequestHandlerClass.do_GET = answer, list_models
with server:
    signal.sigwait([signal.SIGTERM])
note("stop")
