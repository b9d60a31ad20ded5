"""An OpenAI-compatible server that answers by a script and remembers what it was asked."""

import base64
import io
import json
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import PIL.Image

from mathflow_models.scheduler.server_weights.probes import QUESTIONS


@dataclass
class Raw:
    """An HTTP response, as it is. A status of None drops the connection."""

    status: int | None
    body: object = ""
    headers: dict = field(default_factory=dict)


@dataclass
class Stream:
    """A 200 whose pieces are sent as they come. A dict is an event; text and bytes go as they are.

    If `broken`, the client sees the connection break after them, rather than close.
    """

    pieces: Iterable
    broken: bool = False


DONE = "data: [DONE]\n\n"


def delta(content=None, finish=None, **more):
    return {"choices": [{"delta": {"content": content, **more}, "finish_reason": finish}]}


def streamed(*texts, finish="stop"):
    usage = {"choices": [], "usage": {"prompt_tokens": 11, "completion_tokens": 7}}
    return Stream([*map(delta, texts), delta(finish=finish), usage, DONE])


def response(text, *before, status="completed", **more):
    """A body of the Responses API."""
    message = {"type": "message", "content": [{"type": "output_text", "text": text}]}
    return {"status": status, "output": [*before, *([message] if text else [])], **more}


def completion(content, finish="stop", tokens=7, **message):
    body = {"choices": [{"index": 0, "message": {"content": content, **message}}]}
    body["choices"][0]["finish_reason"] = finish
    if tokens:
        body["usage"] = {"prompt_tokens": 11, "completion_tokens": tokens}
    return Raw(200, body)


def failure(status, message="failed", **headers):
    return Raw(status, {"error": {"message": message}}, headers)


class Seen:
    def __init__(self, body, headers, path):
        self.body, self.headers, self.path, self.model = body, headers, path, body["model"]
        messages = body.get("messages") or body["input"]
        self.messages = [self._flatten(message) for message in messages]
        self.text = "\n".join(self.messages)
        self.turn = sum(message["role"] == "assistant" for message in messages)

    @staticmethod
    def _flatten(message):
        content = message["content"]
        if isinstance(content, str):
            return content
        return "".join(part.get("text", "<IMG>") for part in content)

    @property
    def images(self):
        parts = (
            part
            for message in self.body["messages"]
            if isinstance(message["content"], list)
            for part in message["content"]
        )
        urls = (part["image_url"]["url"] for part in parts if part["type"] == "image_url")
        return [PIL.Image.open(io.BytesIO(base64.b64decode(u.split(",")[1]))) for u in urls]

    @property
    def shades(self):
        """Test pictures are told apart by the red of their first pixel."""
        return [image.getpixel((0, 0))[0] for image in self.images]


def _unchanged(probe):
    text = "the same as ever"
    return Raw(200, response(text)) if "input" in probe.body else completion(text, tokens=4)


class ScriptedServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script = lambda request: "Answer: 0"
        self.requests = []
        # The check of which weights it serves is kept apart from what a test asks.
        self.probe_script = _unchanged
        self.probes = []
        self.listing = None

    def asked(self, model):
        return [request for request in self.requests if request.model == model]

    def in_turn(self, *responses):
        """Give these responses in order, and then the last one for ever."""
        queue = list(responses)
        self.script = lambda request: queue.pop(0) if len(queue) > 1 else queue[0]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(Raw(200, {"data": self.server.listing} if self.server.listing else ""))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        seen, server = Seen(body, self.headers, self.path), self.server
        is_probe = any(question in seen.text for question in QUESTIONS.values())
        (server.probes if is_probe else server.requests).append(seen)
        answer = (server.probe_script if is_probe else server.script)(seen)
        # The client may have timed out, which is what some tests want.
        with suppress(ConnectionError):
            if isinstance(answer, Stream):
                self._stream(answer)
            else:
                self._send(answer if isinstance(answer, Raw) else completion(answer))

    def _send(self, raw):
        if raw.status is None:
            return
        text = raw.body if isinstance(raw.body, str) else json.dumps(raw.body)
        self.send_response(raw.status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text.encode())))
        for name, value in raw.headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(text.encode())

    def _stream(self, stream):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        if stream.broken:
            self.send_header("Content-Length", str(2**28))
        self.end_headers()
        for piece in stream.pieces:
            if isinstance(piece, dict):
                piece = f"data: {json.dumps(piece, ensure_ascii=False)}\n\n"
            self.wfile.write(piece.encode() if isinstance(piece, str) else piece)

    def log_message(self, *_):
        pass
