"""A scripted server that also has OpenAI's files and batches."""

import json
import threading
import time
from contextlib import suppress
from email.parser import BytesParser
from email.policy import HTTP
from urllib.parse import parse_qs, urlsplit

from tests.support.server import Raw, ScriptedServer, Seen, _Handler, completion, failure


class BatchServer(ScriptedServer):
    """`requests` are the live ones, and `batched` those that were answered in a batch."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = _BatchHandler
        self.files, self.batches, self.batched, self.lines = {}, {}, [], {}
        self.lock = threading.Lock()
        self.fate = lambda batch, lines: ("completed", len(lines))
        """The status that a batch has now, and how many of its lines it has answered by its end."""
        self.on_create = lambda batch: None
        """May return another response. The batch exists all the same."""
        self.refuse = lambda route: None
        self.spoil = lambda line: line
        """What becomes of a line of an output file."""

    def store(self, content):
        name = f"file-{len(self.files)}"
        self.files[name] = content
        return name

    def create(self, body):
        lines = [json.loads(line) for line in self.files[body["input_file_id"]].splitlines()]
        assert body["completion_window"] == "24h" and len({x["custom_id"] for x in lines}) == len(
            lines
        )
        assert all(x["url"] == body["endpoint"] and "stream" not in x["body"] for x in lines)
        name = f"batch_{len(self.batches)}"
        self.lines[name] = lines
        made = {
            "id": name,
            "object": "batch",
            "status": "validating",
            "created_at": int(time.time()),
        }
        self.batches[name] = body | made
        return self.batches[name]

    def advance(self, name):
        batch, lines = self.batches[name], self.lines[name]
        if batch["status"] not in ("validating", "in_progress"):
            return batch
        batch["status"], count = self.fate(batch, lines)
        if batch["status"] == "failed":
            batch["errors"] = {"data": [{"code": count, "message": "It cannot be done."}]}
        elif batch["status"] != "in_progress":
            results = [self._result(line, number < count) for number, line in enumerate(lines)]
            done = sum(ok for _, ok in results)
            batch["request_counts"] = {"completed": done, "failed": len(lines) - done}
            for field, good in (("output_file_id", True), ("error_file_id", False)):
                own = [self.spoil(json.dumps(r)) for r, ok in reversed(results) if ok == good]
                batch[field] = self.store("\n".join(own).encode()) if own else None
        return batch

    def _result(self, line, answered):
        result = {"custom_id": line["custom_id"], "response": None, "error": None}
        if not answered:
            return result | {"error": {"code": "batch_expired", "message": "Too late."}}, False
        self.batched.append(seen := Seen(line["body"], {}, line["url"]))
        raw = answer if isinstance(answer := self.script(seen), Raw) else completion(answer)
        return result | {
            "response": {"status_code": raw.status, "body": raw.body}
        }, raw.status == 200


class _BatchHandler(_Handler):
    def do_POST(self):
        if self.path not in ("/v1/files", "/v1/batches"):
            return super().do_POST()
        data = self.rfile.read(int(self.headers["Content-Length"]))
        if refusal := self.server.refuse(self.path):
            return self._answer(refusal)
        with self.server.lock:
            if self.path == "/v1/batches":
                made = self.server.create(json.loads(data))
            else:
                head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
                parts = BytesParser(policy=HTTP).parsebytes(head + data).iter_parts()
                form = {
                    p.get_param("name", header="content-disposition"): p.get_payload(decode=True)
                    for p in parts
                }
                assert form["purpose"] == b"batch"
                made = {"id": self.server.store(form["file"]), "object": "file"}
        instead = self.path == "/v1/batches" and self.server.on_create(made)
        return self._answer(instead or Raw(200, made))

    def do_GET(self):
        address, server = urlsplit(self.path), self.server
        with server.lock:
            match address.path.split("/")[2:]:
                case _ if refusal := server.refuse(address.path):
                    raw = refusal
                case ["batches"]:
                    # One to a page, so that the client has to turn them.
                    names = [*reversed(server.batches)]
                    after = parse_qs(address.query).get("after")
                    rest = names[names.index(after[0]) + 1 :] if after else names
                    page = [server.batches[name] for name in rest[:1]]
                    raw = Raw(200, {"object": "list", "data": page, "has_more": bool(rest[1:])})
                case ["batches", name] if name in server.batches:
                    raw = Raw(200, server.advance(name))
                case ["files", name, "content"]:
                    raw = Raw(200, server.files[name].decode())
                case _:
                    raw = failure(404)
        self._answer(raw)

    def do_DELETE(self):
        self.server.files[self.path.rpartition("/")[2]] = None
        self._answer(Raw(200, {"deleted": True}))

    def _answer(self, raw):
        with suppress(ConnectionError):
            self._send(raw)
