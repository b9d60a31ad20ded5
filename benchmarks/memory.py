"""How peak memory grows with the number of long replies, in a run and in the commands that read it.

python benchmarks/memory.py [--baseline CHECKOUT] [--replies 240 2400] [--characters 40000]

Each command is a process of its own, and the run's model is a loopback server. Growth is the
difference between the two peaks, divided by the difference in the characters of all replies.
`compare` reads the run and its rescored copy, and so twice as many. It needs Linux.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from typing import NamedTuple

from full_size_data import long_reply, write_many

REPLIES_TO_A_PROBLEM = 24
# The kernel's `ru_maxrss` would start at the peak of this process.
MEASURED = """
import atexit, re, time
peak = lambda: re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
atexit.register(lambda: print(time.process_time(), 1024 * int(peak())))
from lm_eval_tasks.cli.application import main
main()
"""


class Usage(NamedTuple):
    cpu_seconds: float
    peak_bytes: float


def serve(characters: int) -> ThreadingHTTPServer:
    """Start a model whose replies all differ, and have this length."""
    numbers = count()

    class Model(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            message = {"content": long_reply(next(numbers), characters)}
            body = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]})
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def measure(checkout: Path, data: Path, port: int) -> dict[str, Usage]:
    """What each command of a checkout uses on this data."""
    model = f"inference=openai:long,inference_base_url=http://127.0.0.1:{port}/v1"
    model += ",inference_endpoint_id=unprobed"
    commands = {
        "run": f"run --model mathflow --model_args {model} --tasks flowverse --log_samples "
        f"--output_path run --metadata flowverse_data={data}",
        "rescore": "rescore run --out again",
        "report": "report run",
        "pack": "pack run",
        "compare": "compare run again --out compare.html",
        "hub results": "hub results run --unofficial",
    }
    figures = {}
    with tempfile.TemporaryDirectory() as scratch:
        settings = {"PYTHONPATH": str(checkout.resolve()), "MATHFLOW_CACHE": f"{scratch}/cache"}
        for name, arguments in commands.items():
            done = subprocess.run(
                [sys.executable, "-c", MEASURED, *arguments.split()],
                cwd=scratch,
                env=os.environ | settings,
                capture_output=True,
                text=True,
                check=False,
            )
            if done.returncode:
                raise SystemExit(done.stderr[-3000:])
            seconds, peak = done.stdout.split()[-2:]
            figures[name] = Usage(float(seconds), float(peak))
    return figures


def describe(command: str, small: Usage, large: Usage, added_characters: int) -> str:
    runs_read = 2 if command == "compare" else 1
    growth = (large.peak_bytes - small.peak_bytes) / (added_characters * runs_read)
    return (
        f"{command}: {growth:.2f} bytes a character, from {small.peak_bytes / 1e6:,.0f} "
        f"to {large.peak_bytes / 1e6:,.0f} MB; the larger took {large.cpu_seconds:.1f} s of CPU"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", type=Path, help="another checkout, to measure as well")
    parser.add_argument("--replies", type=int, nargs=2, default=[240, 2400])
    parser.add_argument("--characters", type=int, default=40_000)
    arguments = parser.parse_args()
    few, many = (replies // REPLIES_TO_A_PROBLEM for replies in arguments.replies)
    added = (many - few) * REPLIES_TO_A_PROBLEM * arguments.characters
    port = serve(arguments.characters).server_port
    checkouts = {"This checkout": Path(__file__).parents[1]}
    if arguments.baseline:
        checkouts["The baseline"] = arguments.baseline
    with tempfile.TemporaryDirectory() as scratch:
        data = [write_many(Path(scratch, str(problems)), problems) for problems in (few, many)]
        for title, checkout in checkouts.items():
            small, large = (measure(checkout, folder, port) for folder in data)
            print(title)
            for command in large:
                print(f"  {describe(command, small[command], large[command], added)}", flush=True)


if __name__ == "__main__":
    main()
