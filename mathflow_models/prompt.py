"""What a task asks of a model, and the trace that comes back.

The harness passes only strings between tasks and models, so both travel on `str` subclasses. The
prompt goes out on a `PromptText`. The trace has two ways back:

- On the request. Our tasks ask with a `TaskText`, and the model leaves the trace there and answers
  with the reply's own string. That saves a copy of every reply, since a `str` subclass always
  copies its text, and the trace outlives a wrapper that turns the response into a plain `str`.
- On the response, as a `TracedText`, where the request is not ours to write on. That is so inside a
  stock backend, whose parser never sees our request, and for the tasks of others.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from mathflow_models.chat import Message, Part, Reply
from mathflow_models.images import Image
from mathflow_models.reasoning import part_reasoning

PLACEHOLDER = "<image>"
UNDESCRIBED_SCREENSHOT = "screenshot_undescribed"
"""How a conversation ends if the solver can neither see a plot nor get a description of it."""
Style = Literal["facts", "caption", "tikz", "attempt"]


@dataclass(frozen=True, slots=True)
class ToolRules:
    """The limits of a conversation with the plot tool. A budget of 0 is unlimited."""

    wording: Mapping[str, str]
    max_screenshots: int = 4
    max_tokens: int = 4096
    max_turns: int = 12
    require_plot: bool = False
    optional: bool = False
    """Whether any message that asks for no plot is the answer, with or without a marker."""
    thought_is_free: bool = False
    """Whether a model that reasons spends `max_tokens` only on what it says aloud."""


@dataclass(frozen=True, slots=True)
class Prompt:
    """All that a model is asked about one problem, before perception or a tool adds to it."""

    body: tuple[Part, ...]
    """The problem, with each image in its place."""
    closing: str = ""
    """Hints and the answer format, which perception never sees."""
    history: tuple[Message, ...] = ()
    """A system message and earlier turns."""
    problem: str | None = None
    """The text for perception, where `body` also holds instructions."""
    labels: tuple[str, ...] = ()
    """A name for each image, such as "option 2"."""
    perceive: bool = True
    """False where the inference model's own reading of the image is under test."""
    tool: ToolRules | None = None
    draw: int = 0
    """Tells apart several replies of the inference model, which share one description."""
    api_fields: Mapping[str, Any] | None = None
    """What a protocol asks of a server, such as JSON mode. Other models go without."""

    @property
    def images(self) -> list[Image]:
        return [part for part in self.body if isinstance(part, Image)]

    @property
    def image_labels(self) -> tuple[str, ...]:
        return self.labels or tuple(f"image {n + 1}" for n in range(len(self.images)))

    def blind_body(self) -> tuple[str, ...]:
        """The body for a reader who gets descriptions: labels stand where images stood."""
        if len(self.images) == 1 and not self.labels:
            return tuple(part for part in self.body if isinstance(part, str))
        labels = iter(self.image_labels)
        return tuple(part if isinstance(part, str) else f"[{next(labels)}]" for part in self.body)

    @property
    def problem_text(self) -> str:
        """What perception is told of the problem."""
        if self.problem is not None:
            return self.problem
        return Message.of("user", *self.blind_body()).text().strip()

    def messages(self) -> tuple[Message, ...]:
        """The conversation for a model that reads the images itself."""
        return (*self.history, Message.of("user", *self.body, self.closing))


class Exchange(BaseModel):
    """One model call, as it is logged."""

    prompt: list[dict[str, Any]]
    reply: Reply

    @classmethod
    def of(cls, messages: tuple[Message, ...], reply: Reply) -> Self:
        return cls(prompt=[message.to_json() for message in messages], reply=reply)


class Perception(BaseModel):
    """What the perception models made of a problem's images.

    A step is None if it is off, or if its model abstained.
    """

    style: Style = Field("facts", exclude_if=lambda value: value == "facts")
    """What was asked for. `ei` may thus be a caption or TikZ code, and `rp` an attempt."""
    ei: str | None = None
    rp: str | None = None
    ei_calls: list[Exchange] = []
    rp_calls: list[Exchange] = []
    error: str | None = None

    @property
    def replies(self) -> list[Reply]:
        """Those of both steps, in order."""
        return [call.reply for call in (*self.ei_calls, *self.rp_calls)]


class Turn(BaseModel):
    """One message of the model in a tool conversation, and what it was told in return."""

    reply: Reply
    kind: Literal["tool", "final", "other"]
    arguments: dict[str, Any] | None = None
    error_code: str | None = None
    result: str | None = None
    """What the tool said: `feedback` without the reminders."""
    feedback: str | None = None
    screenshot: str | None = None
    graphed: bool = False
    description: Exchange | None = None
    """What the perception model said of the screenshot, or to a follow-up question."""


class ToolTrace(BaseModel):
    """The record of a conversation with the plot tool, or of one with follow-up questions."""

    tool: Literal["plot", "followups"] = Field("plot", exclude_if=lambda value: value == "plot")
    turns: list[Turn] = []
    tool_calls: int = 0
    failed_calls: int = 0
    screenshots: int = 0
    plots: int = 0
    """Screenshots in which something was graphed, rather than only computed."""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    tokens_estimated: bool = False
    error: str | None = None
    """Why the conversation ended, if not with an accepted final answer."""

    @property
    def undescribed(self) -> bool:
        return self.error == UNDESCRIBED_SCREENSHOT


class Trace(Exchange):
    """The inference model's prompt and last reply, and all that led to them."""

    perception: Perception | None = None
    tool: ToolTrace | None = None
    undescribed: bool = Field(False, exclude_if=lambda value: not value)
    """True if there is no reply because perception abstained, and the solver cannot see."""


class PromptText(str):
    """A request's text, which carries the whole prompt to models that know to look."""

    __slots__ = ("prompt",)
    prompt: Prompt

    @classmethod
    def of(cls, prompt: Prompt) -> Self:
        text = cls("\n\n".join(message.text(PLACEHOLDER) for message in prompt.messages()))
        text.prompt = prompt
        return text


class TracedText(str):
    """A response's text, which carries its trace back to the task."""

    trace: Trace

    @classmethod
    def of(cls, trace: Trace) -> Self:
        text = cls(part_reasoning(trace.reply.text).answer)
        text.trace = trace
        return text


class TaskText(PromptText):
    """The request of one of our tasks, on which the model leaves its trace."""

    __slots__ = ("response", "trace")
    response: str
    trace: Trace

    def trace_of(self, response: str) -> Trace:
        """The trace of a response, unless a model that is wrapped around ours has changed it."""
        if response == getattr(self, "response", None):
            return self.trace
        if isinstance(response, TracedText):
            return response.trace
        return Trace.of(self.prompt.messages(), Reply(text=response))


def response_to(request: str, trace: Trace) -> str:
    """What a model gives the harness for `request`, with `trace` on one of its ways back."""
    if not isinstance(request, TaskText):
        return TracedText.of(trace)
    request.response = part_reasoning(trace.reply.text).answer
    request.trace = trace
    return request.response
