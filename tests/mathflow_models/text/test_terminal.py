import json
import logging
import subprocess
import sys

from mathflow_models.text import escape_logs, printable
from tests.support.server import Raw

ANSI, SHOWN = "\x1b[2J\x9b", "\\x1b[2J\\u009b"


def test_printable():
    assert printable(f"{ANSI}\r\0\u202e\ud800") == f"{SHOWN}\\r\\x00\\u202e\\ud800"
    assert printable(kept := "می\u200cشود\u200d\t图 \\frac\n") == kept
    assert json.loads(printable(json.dumps(ANSI, ensure_ascii=False))) == ANSI


def test_only_our_logs_are_escaped(caplog):
    escape_logs()
    for name in ("lm_eval_tasks.any", "theirs"):
        logging.getLogger(name).warning("100%% %s", ANSI)
    assert caplog.messages == [f"100% {SHOWN}", f"100% {ANSI}"]


def test_a_script_that_sets_up_no_logging_is_safe_and_keeps_its_own_records(server):
    server.script = lambda request: Raw(400, f"flagged {ANSI}")
    script = f"""
import contextlib, logging
before = logging.getLogRecordFactory()
from mathflow_models import UserError, solve
with contextlib.suppress(UserError):
    solve(None, "?", inference="openai:m", inference_base_url={server.url!r})
assert logging.getLogRecordFactory() is before
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert SHOWN in done.stderr and "\x1b" not in done.stderr
