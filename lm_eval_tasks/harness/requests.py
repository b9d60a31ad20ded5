"""Turn a problem into the harness's requests, and their responses into its record."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from lm_eval.api.instance import Instance

from lm_eval_tasks.benchmark import Ask, Benchmark, Posed
from lm_eval_tasks.core.records import PROTOCOL_FORMAT, Attempt, Record
from lm_eval_tasks.dataset import DataSet
from lm_eval_tasks.protocols.protocol import Asking
from mathflow_models.chat import Message
from mathflow_models.errors import UserError
from mathflow_models.perception_styles import FACTS
from mathflow_models.prompt import TaskText
from mathflow_models.tool_loop import with_plot_tool


def pose(benchmark: Benchmark[Any], data: DataSet[Any], problem: Any) -> Posed:
    """The problem's prompts, as the protocol, a control, the plot tool and `description` ask."""
    posed = replace(benchmark.pose(problem, data), originals=benchmark.originals(problem))
    if asking := benchmark.asking:
        asks = [_reworded(asking, problem, posed, ask) for ask in posed.asks]
        posed = replace(posed, asks=asks, is_reworded=True)
    if benchmark.options.control:
        posed = _as_control(benchmark, problem, posed)
    if benchmark.options.plot_tool:
        if any(ask.prompt.tool for ask in posed.asks):  # It is this task's own protocol.
            benchmark.options = benchmark.options.model_copy(update={"plot_tool": False})
        asks = [replace(ask, prompt=with_plot_tool(ask.prompt)) for ask in posed.asks]
        posed = replace(posed, asks=asks)
    return with_system_text(posed, benchmark.templates.description(benchmark.doc(problem)))


def _reworded(asking: Asking, problem: Any, posed: Posed, ask: Ask) -> Ask:
    # A perception model is told the problem as ever, without their instructions to a solver.
    ours = replace(ask.prompt, problem=ask.prompt.problem_text)
    return replace(ask, prompt=asking.prompt(problem, posed.item, ours, ask.step))


def _as_control(benchmark: Benchmark[Any], problem: Any, posed: Posed) -> Posed:
    """The prompts that a pipeline's solver would get, with the true description or with none.

    The item keeps its pictures, so that it pairs with a plain run's, and a judge can see them.
    """
    if any(ask.prompt.tool for ask in posed.asks):
        raise UserError(
            f"With {benchmark.options.control}=true no model sees a picture, but {benchmark.name} "
            f"{benchmark.variant} is a conversation with the plot tool. Name only the other tasks."
        )
    told = []
    if benchmark.options.oracle and any(ask.prompt.images for ask in posed.asks):
        told = [FACTS.as_text(benchmark.true_description(problem))]
    asks = [
        replace(ask, prompt=replace(ask.prompt, body=(*ask.prompt.blind_body(), *told), labels=()))
        for ask in posed.asks
    ]
    return replace(posed, asks=asks)


def with_system_text(posed: Posed, text: str | None) -> Posed:
    """The problem with `text` ahead of any system message that its prompts have."""
    if not text:
        return posed
    asks = []
    for ask in posed.asks:
        own = [part for message in ask.prompt.history for part in message.parts]
        history = (Message.of("system", str(text), *own),)
        asks.append(replace(ask, prompt=replace(ask.prompt, history=history)))
    return replace(posed, asks=asks)


def requests_for(
    posed: Posed, repeats: int, generation_kwargs: Mapping[str, Any], task: str, doc_id: int
) -> list[Instance]:
    """One request for each draw of each of a problem's prompts."""
    doc = {"id": posed.id, "item": posed.item.model_dump()}
    decoding = dict(generation_kwargs)
    requests = []
    for index, (draw, ask) in enumerate(_draws(posed, repeats)):
        prompt = replace(ask.prompt, draw=draw) if draw else ask.prompt
        images = {"visual": [image.digest for image in prompt.images]}
        arguments = (TaskText.of(prompt), decoding, images)
        requests.append(Instance("generate_until", doc, arguments, index, (task, doc_id, 1)))
    return requests


def record_of(posed: Posed, repeats: int, requests: Sequence[Instance]) -> Record:
    """The problem's record, once the requests of `requests_for` have their responses."""
    record = Record(id=posed.id, item=posed.item, attempts=[], originals=dict(posed.originals))
    if posed.is_reworded:
        record.record_format = PROTOCOL_FORMAT
    for (draw, ask), request in zip(_draws(posed, repeats), requests, strict=True):
        # Any later response is padding that evens out the ranks.
        trace = request.args[0].trace_of(request.resps[0])
        record.perception = trace.perception
        record.attempts.append(
            Attempt(
                step=ask.step,
                repeat=draw,
                hint_states_answer=ask.hint_states_answer,
                prompt=trace.prompt,
                reply=trace.reply,
                tool=trace.tool,
                undescribed=trace.undescribed,
            )
        )
    return record


def _draws(posed: Posed, repeats: int) -> list[tuple[int, Ask]]:
    return list(product(range(repeats), posed.asks))
