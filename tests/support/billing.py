"""A provider that goes wrong in many ways, and keeps its own account of what it has billed."""

import threading

from tests.support.batches import BatchServer
from tests.support.server import DONE, Raw, Stream, delta, failure, response

PRICES = {"price_in": 100, "price_out": 1000}
ZEROS = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}


def chat(usage, text="Answer: 5", finish="stop"):
    choice = {"message": {"content": text}, "finish_reason": finish}
    return Raw(200, {"choices": [choice], "usage": usage})


def error(status, message, usage=None, code=None):
    return Raw(status, {"error": {"message": message, "code": code}, "usage": usage})


def failed_response(usage):
    counts = {"input_tokens": usage["prompt_tokens"], "output_tokens": usage["completion_tokens"]}
    return Raw(200, response("", status="failed", error={"code": "server_error"}, usage=counts))


def early(usage):
    """The running count of a stream that has only begun."""
    return delta("An") | {"usage": usage | {"completion_tokens": 1}}


# Each outcome makes its response of the true token counts. Those of a batch are no streams.
COUNTED = {
    "answer": chat,
    "empty": lambda usage: chat(usage, ""),
    "blocked": lambda usage: chat(usage, "", "content_filter"),
    "gave up": lambda usage: chat(usage, "So", "error"),
    "error under 200": lambda usage: error(200, "Lost", usage, 502),
    "moderated under 200": lambda usage: error(200, "Flagged", usage, 403),
    "500 with usage": lambda usage: error(500, "Oops", usage),
    "400 with usage": lambda usage: error(400, "Flagged", usage),
    "no choices": lambda usage: Raw(200, {"choices": [], "usage": usage}),
    "failed response": failed_response,
}
UNCOUNTED = {
    "no usage": lambda usage: chat(None),
    "zeros": lambda usage: chat(ZEROS),
    "no completion count": lambda usage: chat(usage | {"completion_tokens": 0}),
    "cut off as a 400": lambda usage: failure(400, "The model output limit was reached."),
    "torn JSON": lambda usage: Raw(200, '{"choices": [{"mess'),
    "quota under 200": lambda usage: error(200, "Upstream", code=429),
    "unknown error under 200": lambda usage: error(200, "No", code=400),
    "500": lambda usage: failure(500),
    "504": lambda usage: failure(504),
}
COUNTED_LIVE = {
    "stream": lambda usage: Stream([early(usage), delta("5", "stop"), {"usage": usage}, DONE]),
    "error in a stream": lambda usage: Stream([delta("An"), error(0, "Lost", usage).body]),
}
UNCOUNTED_LIVE = {
    "dropped": lambda usage: Raw(None),
    "torn stream": lambda usage: Stream([early(usage), 'data: {"choi']),
    "broken stream": lambda usage: Stream([early(usage)], broken=True),
    "torn before its usage": lambda usage: Stream([early(usage), delta("5", "stop"), "data: {"]),
    "refused field": lambda usage: error(200, "temperature is not supported", code=400),
}
FREE = {
    "quota": lambda usage: failure(429),
    "overloaded": lambda usage: failure(503),
    "bad request": lambda usage: failure(400, "No"),
    "no credit": lambda usage: failure(402),
}
IN_BATCHES = COUNTED | UNCOUNTED | FREE
OUTCOMES = IN_BATCHES | COUNTED_LIVE | UNCOUNTED_LIVE


class BillingServer(BatchServer):
    """`outcome(request, batched)` names what happens, and `length(limit)` gives its tokens."""

    def __init__(self):
        super().__init__()
        self.billed, self._counting = 0.0, threading.Lock()
        self.outcome = lambda request, batched: "answer"
        self.length = lambda limit: limit // 2
        self.script = self._bill

    def _bill(self, request):
        with self._counting:
            batched = not request.headers
            name = self.outcome(request, batched)
            limit = request.body.get("max_tokens") or request.body["max_output_tokens"]
            read, written = len(request.text) // 3 + 5, self.length(limit)
            if name not in FREE:
                price = (read * PRICES["price_in"] + written * PRICES["price_out"]) / 1e6
                self.billed += price / 2 if batched else price
        return OUTCOMES[name]({"prompt_tokens": read, "completion_tokens": written})
