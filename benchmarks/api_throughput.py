"""How well the `openai:` engine keeps 64 requests in flight, against a loopback server.

python benchmarks/api_throughput.py [direct pipeline tool slow_tool quota quota_retry_after]

The ideal is the sum of the server's delays divided by 64. The time taken runs from the first
request's arrival to the last reply. Under the quota, the server takes 3 calls in any one second
and refuses the rest with a 429. The tool runs are made twice, first drawing one plot at a time.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import deque
from itertools import count
from pathlib import Path
from random import Random

import psutil
from aiohttp import web
from full_size_data import write_many

from lm_eval_tasks.generated.graph_questions import write_graph_questions
from mathflow_models.plotting import plot

CONCURRENCY, QUOTA = 64, 3
# The mean delay in seconds. Each call takes between a quarter of it and 1.75 times it.
DELAYS = {"direct": 1.0, "pipeline": 1.0, "tool": 1.0, "slow_tool": 2.0}
DELAYS |= {"quota": 1.0, "quota_retry_after": 1.0}
ONE_AT_A_TIME = """
from lm_eval_tasks.cli.application import main
from mathflow_models.scheduler import event_loop
event_loop._MOST_THREADS = 1
main()
"""


class Server:
    """Answers after a random delay, and notes how long each call was open."""

    def __init__(self, mean_delay: float) -> None:
        self._mean, self._rng, self._serial = mean_delay, Random(0), count()
        self.spans: list[tuple[float, float]] = []
        self.delay = 0.0
        self.idle: list[float] = []
        """The machine's idle seconds so far, as each call began and ended."""

    async def answer(self, request: web.Request) -> web.Response:
        start = time.perf_counter()
        body = await request.read()
        delay = self._mean * self._rng.uniform(0.25, 1.75)
        self.delay += delay
        self.idle.append(psutil.cpu_times().idle)
        await asyncio.sleep(delay)
        self.idle.append(psutil.cpu_times().idle)
        self.spans.append((start, time.perf_counter()))
        message = {"content": self._text(body)}
        return web.json_response({"choices": [{"message": message, "finish_reason": "stop"}]})

    def _text(self, body: bytes) -> str:
        serial = next(self._serial)
        if b"<<TOOL>>" not in body:
            return f"Reply {serial}. Answer: A"
        if any(message["role"] == "assistant" for message in json.loads(body)["messages"]):
            return '<<FINAL>>{"steps_summary": "", "selected_option": "1", "errors": []}'
        return "<<TOOL>>" + json.dumps({"name": "desmos_plot", "arguments": parabola(serial)})


def parabola(serial: int) -> dict[str, object]:
    return {"rationale": "look", "expressions": [{"latex": f"y=x^2-{serial}/300"}]}


def seconds_for_a_plot() -> float:
    plot(parabola(0))
    start = time.process_time()
    for serial in range(1, 41):
        plot(parabola(serial))
    return (time.process_time() - start) / 40


class ServerWithQuota(Server):
    """Also refuses the calls beyond its quota."""

    def __init__(self, mean_delay: float, *, retry_after: bool) -> None:
        super().__init__(mean_delay)
        self._headers = {"Retry-After": "1"} if retry_after else {}
        self._taken = deque([float("-inf")] * QUOTA, maxlen=QUOTA)
        self.refusals = 0

    async def answer(self, request: web.Request) -> web.Response:
        await request.read()
        if (now := time.perf_counter()) - self._taken[0] < 1:
            self.refusals += 1
            error = {"error": {"message": "Rate limit reached"}}
            return web.json_response(error, status=429, headers=self._headers)
        self._taken.append(now)
        return await super().answer(request)


async def measure(kind: str, scratch: Path, *, pool: bool) -> str:
    server = Server(DELAYS[kind])
    if kind.startswith("quota"):
        server = ServerWithQuota(DELAYS[kind], retry_after=kind == "quota_retry_after")
    application = web.Application(client_max_size=2**26)
    application.router.add_post("/v1/chat/completions", server.answer)
    runner = web.AppRunner(application)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    # Roles with the same model and options share one engine, and so the 64.
    roles = ["inference", "perception"] if kind == "pipeline" else ["inference"]
    models = [
        f"{role}=openai:m,{role}_base_url={url},{role}_concurrency={CONCURRENCY},"
        f"{role}_endpoint_id=unprobed"
        for role in roles
    ]
    if kind.endswith("tool"):
        write_graph_questions(scratch / "Konkour_EN", 800, 0, "en")
        task = ["vamps_tool_konkour_en", "--metadata", f"vamps_data={scratch}"]
    else:
        problems = 15 if isinstance(server, ServerWithQuota) else 120
        task = ["flowverse", "--metadata", f"flowverse_data={write_many(scratch, problems)}"]
    command = [Path(sys.executable).with_name("mathflow")]
    command = command if pool else [sys.executable, "-c", ONE_AT_A_TIME]
    await asyncio.to_thread(
        subprocess.run,
        [*command, "run", "--model", "mathflow",
         "--model_args", ",".join(models), "--output_path", scratch / "run", "--tasks", *task],
        env=os.environ | {"MATHFLOW_CACHE": str(scratch / ".cache")},
        capture_output=True,
        check=True,
    )  # fmt: skip
    await runner.cleanup()
    taken = max(end for _, end in server.spans) - min(start for start, _ in server.spans)
    [results] = (scratch / "run").rglob("results_*.json")
    failed = json.loads(results.read_bytes())["config"]["mathflow"]["failed_requests"]
    calls = len(server.spans)
    said = f"{calls:,} calls in {taken:.1f} s, {failed} unscored"
    if isinstance(server, ServerWithQuota):
        used, refusals = calls / (QUOTA * taken), server.refusals / calls
        return f"{said}, {used:.1%} of the quota, {refusals:.2f} refusals for each success"
    busy = 1 - (server.idle[-1] - server.idle[0]) / taken / psutil.cpu_count()
    return f"{said}, {server.delay / CONCURRENCY / taken:.1%} of the ideal, cores {busy:.0%} busy"


def report(title: str, kind: str, *, pool: bool) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        result = asyncio.run(measure(kind, Path(scratch), pool=pool))
    print(f"{title}: {result}", flush=True)


def main() -> None:
    for kind in sys.argv[1:] or DELAYS:
        if kind.endswith("tool"):
            print(f"{kind}: a plot takes {1000 * seconds_for_a_plot():.0f} ms of CPU time")
            report(f"{kind}, one plot at a time", kind, pool=False)
        report(kind, kind, pool=True)


if __name__ == "__main__":
    main()
