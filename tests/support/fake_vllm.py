"""Stands in for `vllm serve`: a scripted server that writes what happens to it into $EVENTS."""

import json
import os
import signal
import sys

from tests.support.server import ScriptedServer, completion, failure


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
    return completion(*json.loads(os.environ.get("REPLY", '["Answer: 42"]')))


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
