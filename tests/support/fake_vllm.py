"""Stands in for `vllm serve`: a scripted server that writes what happens to it into $EVENTS."""

import json
import os
import signal
import sys

from tests.support.server import ScriptedServer, failure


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
    return "Answer: 42"


model = os.path.basename(sys.argv[2])  # noqa: PTH119
note("start", arguments=sys.argv[1:], gpus=os.environ.get("CUDA_VISIBLE_DEVICES"))
if "too-big" in model:
    sys.exit("CUDA out of memory")
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
with ScriptedServer(int(sys.argv[sys.argv.index("--port") + 1])) as server:
    server.script = answer
    signal.sigwait([signal.SIGTERM])
note("stop")
