"""What an API's error means. `_MEANINGS` is the one table; its first row that fits decides."""

import json
import re
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Literal, NamedTuple

from mathflow_models.chat import Usage
from mathflow_models.support.credentials import without_keys

Action = Literal["drop", "stream", "responses", "shorten", "wait", "retry", "fail", "doubt", "stop"]
"""`shorten` lowers a token limit that was our default. `fail` leaves the item unscored. So does
`doubt`, for an error that we do not know, unless a tiny request shows that every item would."""

_MOST_CHARACTERS = 20_000
_LONGEST_CHANCE_MATCH = 12
# A request that timed out (408, 499), or met another server error, may have been worked on.
_TURNED_AWAY = {*range(300, 500), 501, 503, 529} - {408, 499}


class ApiError(ValueError):
    """A call that gave no reply.

    Attributes:
        status: The HTTP status, or the one that a 200's error names. None if there is neither.
        said: The server's body, whole, or our own words for what went wrong.
        begun: Whether the server had taken the request and begun to reply.
        usage: The token counts that came with the error.
    """

    begun = False
    usage = Usage()

    def __init__(self, status: int | None, said: object, retry_after: float | None = None) -> None:
        super().__init__()
        self.status, self.said, self.retry_after = status, said, retry_after

    def __str__(self) -> str:
        return self.describe()

    @property
    def may_be_billed(self) -> bool:
        """False only if the server is known to have done no work on the request."""
        counted = self.usage.prompt_tokens or self.usage.completion_tokens
        return bool(counted) or self.begun or self.status not in _TURNED_AWAY

    @property
    def is_token_limit(self) -> bool:
        """Whether this is OpenAI's way of saying that the limit left no room for an answer."""
        return "model output limit was reached" in str(self.said)

    def describe(self, *keys: str) -> str:
        """The error for logs: short, and without any key that the server quoted."""
        start = f"HTTP {self.status}: " if self.status else ""
        return start + without_keys(str(self.said), *keys)[:600]


class Unreadable(ApiError):
    """What came is not what this API sends."""

    def __init__(self, body: object) -> None:
        super().__init__(None, f"Unreadable reply: {body}")


class Unreachable(ApiError):
    """The connection failed or broke."""


class NotConnected(Unreachable):
    """No connection was made, so nothing was sent."""

    may_be_billed = False


class TimedOut(Unreachable):
    """The server sent nothing for too long."""


def error_within(body: Any) -> ApiError | None:
    """An error that came under status 200, because generation had begun."""
    choices = body.get("choices")
    for holder in (body, *(choices if isinstance(choices, list) else ())):
        if error := holder.get("error"):
            return ApiError(_status_in(error), error)
    return None


def _status_in(error: object) -> int | None:
    if not isinstance(error, dict):
        return None
    codes = (str(error.get(name)) for name in ("code", "status"))
    return next((int(code) for code in codes if re.fullmatch(r"[45]\d\d", code)), None)


def seconds_to_wait(headers: Mapping[str, str], said: object) -> float | None:
    """How long a server asks us to wait, by its headers or by Gemini's error body."""
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    found = re.search(r"retryDelay\W+(\d+(?:\.\d+)?)s", str(said))
    return float(found[1]) if found else None


class Meaning(NamedTuple):
    """What an error asks us to do."""

    action: Action
    detail: str = ""
    """The field to drop, or for `stop` the user's remedy."""


@dataclass(frozen=True)
class _Row:
    """An error with one of these statuses, whose text matches `words`, has this meaning."""

    meaning: Meaning
    statuses: Collection[int | None]
    words: str = ""
    with_retry_after: bool = False


_ANY, _CLIENT = {None, *range(400, 600)}, {None, *range(400, 500)}
_BAD_REQUEST = {400, 413, 415, 422}
_KEY = Meaning("stop", "{key}")
_CREDIT = Meaning("stop", "Add credit to the account, or raise its spending limit")
_NAME = Meaning("stop", "Check the model's name and the base URL, which usually ends in /v1")
_LIMIT = r"max_(?:completion_|output_|new_)?tokens"
_ABOUT_A_FIELD = _Row(Meaning("drop"), {400, 422})

_MEANINGS = (
    _Row(
        Meaning("responses"),
        _CLIENT,
        r"v1/responses|\b(?:use|only|with)\b.{0,30}responses api|chatcompletion operation does not",
    ),
    _Row(
        Meaning("stream"),
        _CLIENT,
        r"only supports? stream|non-streaming calls|does not support http call"
        r"|stream(?:ing)?(?: mode)? is required|must have stream"
        r"|stream\W+must be (?:set to )?true",
    ),
    _Row(
        _CREDIT,
        _CLIENT,
        r"credit_balance_exhausted|spend_limit_exceeded|billing_(?:not_active|hard_limit)|arrearage"
        r"|credit balance is too low|insufficient.(?:balance|credit|funds)|余额不足",
    ),
    # From OpenAI this means no credit. From DashScope it is a minute's limit, in the same words.
    _Row(_CREDIT, _CLIENT, r"\A(?=.*insufficient_quota).*\bopenai\.com"),
    _Row(Meaning("shorten"), {413, 429}, r"request too large.*tokens"),
    _Row(Meaning("wait"), {402}, with_retry_after=True),
    _Row(_CREDIT, {402}),
    _Row(Meaning("wait"), {429}),
    _Row(Meaning("wait"), {None, 400, 403}, r"rate.?limit|throttling|too many requests"),
    _Row(_KEY, {401}),
    _Row(
        _KEY,
        _CLIENT,
        r"api.?key (?:is )?(?:not valid|invalid|expired)"
        r"|(?:invalid|incorrect|a valid).(?:x-)?api.?key",
    ),
    _Row(
        Meaning("fail"),
        _ANY,
        r"data.?inspection.?failed|content.(?:filter|policy|management|exists risk)|moderation"
        r"|flagged|invalid_prompt|inappropriate content",
    ),
    _Row(
        _NAME,
        _CLIENT,
        r"model_?not_?found|deployment_?not_?found|supported api model names"
        r"|(?:unknown|invalid|no such|not a valid) model|\bmodel\b\W*\S*\W*"
        r"(?:does not exist|not exist|(?:is |was )?not found|has been decommissioned)",
    ),
    _Row(_NAME, {404, 405, 410}),
    _Row(
        Meaning("shorten"),
        _BAD_REQUEST,
        rf"context.(?:length|size|window)|{_LIMIT}.{{0,80}}(?:too large|range|at most|less than"
        rf"|greater than|maximum|exceed|<=|between)|range of {_LIMIT}",
    ),
    _ABOUT_A_FIELD,
    _Row(Meaning("retry"), {None, 408, 409, *range(500, 600)}),
)

_REFUSAL = (
    r"unsupported|n[o']t (?:be )?(?:support|allowed|permitted|available|accept|compatible)|\bonly\b"
    r"|unrecognized|unknown|unexpected|deprecated|no longer|cannot|can't|must be verified|不支持"
)
_TOGETHER = r"\bboth\b|together|only one of|same time"
_TELLING_KEYS = {"error", "errors", "message", "msg", "detail", "metadata", "raw", "code", "type"}
_PAIR = r"\w+\s*=\s*[^\s,;)]+"
# How a server quotes the request: as JSON or Python, or as a run of `name=value`.
_ECHO = re.compile(
    r"""\\?["'](?:temperature|top_[pk]|seed|stop|stream\w*|\w+_tokens|\w+_penalty)\\?["']:\s*"""
    rf"""(?:[-\d.]+|true|false|[\[{{])|\b{_PAIR}(?:[,;&]?\s+{_PAIR})+""",
    re.IGNORECASE,
)


def meaning_of(error: ApiError, fields: Collection[str], prompts: Collection[str] = ()) -> Meaning:
    """What to do about an error.

    `fields` are those of the request that could be left out, and `prompts` are its texts.
    """
    words = _without_quoted(prompts, "\n".join(_words(error.said)))
    words = _ECHO.sub(" ", words[:_MOST_CHARACTERS]).lower()
    for row in _MEANINGS:
        if error.status not in row.statuses or (row.with_retry_after and error.retry_after is None):
            continue
        if row is _ABOUT_A_FIELD:
            if field := _refused_field(words, fields):
                return Meaning("drop", field)
        elif re.search(row.words, words, re.DOTALL):
            return row.meaning
    return Meaning("doubt")


def _without_quoted(prompts: Collection[str], words: str) -> str:
    """A problem may well be about temperature or quotas, and a server may quote only its start."""
    for prompt in prompts:
        for sentence in re.split(r"\n|(?<=[.?;,])\s", prompt):
            if len(sentence) > _LONGEST_CHANCE_MATCH:
                for spelling in (sentence, json.dumps(sentence)[1:-1], repr(sentence)[1:-1]):
                    words = words.replace(spelling, " ")
    return words


def _words(said: object) -> Iterator[str]:
    """An error's own words. Other entries, such as pydantic's `input`, may hold the request."""
    if isinstance(said, list):
        for entry in said:
            yield from _words(entry)
    elif isinstance(said, dict):
        about = said.get("param") or said.get("loc")
        if isinstance(about, list) and about:
            about = about[-1]
        telling = [value for key, value in said.items() if key in _TELLING_KEYS]
        for words in _words(telling):
            yield f"{words.rstrip('.')} ({about})" if about else words
    elif said is not None:
        yield str(said)


def _refused_field(words: str, fields: Collection[str]) -> str | None:
    for sentence in re.split(r"\n|[.;]\s", words):
        if not re.search(_REFUSAL, sentence) or re.search(r"image|\bmessages\b", sentence):
            continue
        names = re.findall(r"\w+", sentence.replace("streaming", "stream"))
        named = [name for name in names if name in fields]
        if len(set(named)) > 1 and re.search(_TOGETHER, sentence):
            named = [name for name in named if name != "temperature"]
        if named:
            return str(named[0])
    return None
