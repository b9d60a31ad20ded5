"""Control characters from data and servers are shown as text."""

from tests.support.datasets import flowverse_record, write, write_flowverse
from tests.support.running import mathflow, pairs, solver
from tests.support.server import failure

ANSI, SHOWN = "\x1b[2J\x9b", "\\x1b[2J\\u009b"


def test_ids_and_server_errors_are_shown_as_text(server, tmp_path, capsys, caplog):
    write_flowverse(tmp_path)
    record = flowverse_record(1, id=f"a{ANSI}b", solution="None")
    write(tmp_path / "final_2000.json", [record])
    assert mathflow("data", "check", tmp_path) == 0
    server.script = lambda request: failure(400, f"odd {ANSI} image")
    run = ["run", "--model", "mathflow", "--model_args", pairs(solver(server)), "--tasks"]
    run += ["flowverse_raw", "--metadata", f"flowverse_data={tmp_path}", "--seed", "0,0,None,0"]
    run += ["--output_path", tmp_path / "runs"]
    ended = mathflow(*run)
    out, err = capsys.readouterr()
    assert f"a{SHOWN}b" in out and f"a{SHOWN}b" in caplog.text
    assert not set("\x1b\x9b") & set(f"{out}{caplog.text}{ended}") and "\x1b[2J" not in err
    write(tmp_path / "final_2000.json", [record, record])
    assert f"the id a{SHOWN}b is also used" in mathflow(*run)
    assert SHOWN in mathflow("report", tmp_path / ANSI)
