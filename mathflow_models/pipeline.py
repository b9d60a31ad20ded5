"""MathFlow: perception describes the diagram, then inference solves the problem."""

from dataclasses import dataclass
from functools import partial

from mathflow_models.chat import Decoding, Message, Reply
from mathflow_models.engines import Role
from mathflow_models.followups import WORDING as FOLLOWUP_WORDING
from mathflow_models.followups import Witness, converse_with_witness, offer
from mathflow_models.perception import (
    abstains,
    describe_screenshot,
    labelled,
    leaves_undescribed,
    perceive,
)
from mathflow_models.perception_styles import FACTS, PerceptionPrompts
from mathflow_models.prompt import Perception, Prompt, Trace
from mathflow_models.scheduler import Job
from mathflow_models.support.hashing import fingerprint
from mathflow_models.tool_loop import ScreenshotDescriber, converse


@dataclass(frozen=True)
class Pipeline:
    """The roles that solve a problem.

    With neither perception step, the inference model reads the images: the direct baseline.
    """

    inference: Role
    ei: Role | None = None
    rp: Role | None = None
    inference_sees_images: bool = False
    prompts: PerceptionPrompts = FACTS
    followups: int = 0
    """How many questions the inference model may put to the perception model."""

    @property
    def roles(self) -> list[Role]:
        return [role for role in (self.ei, self.rp, self.inference) if role]

    @property
    def describer(self) -> Role | None:
        """The first perception role, which also reads screenshots and answers questions."""
        return self.ei or self.rp

    @property
    def prompt_hash(self) -> str | None:
        """What a results file records of how perception is asked, if there is any."""
        if not self.describer:
            return None
        if self.followups:
            return fingerprint([self.prompts.fingerprint, self.followups, FOLLOWUP_WORDING])
        return self.prompts.fingerprint

    def solve(self, prompt: Prompt, wanted: Decoding | None = None, repeat: int = 0) -> Job[Trace]:
        """Describe the images if there is a model for that, and then ask for the solution."""
        messages = prompt.messages()
        seen = None
        witness = self._witness(prompt, repeat)
        if self.describes(prompt):
            seen = yield from self.describe(prompt, repeat)
            if seen.error:
                return Trace(prompt=[], reply=Reply(error=seen.error), perception=seen)
            if self.leaves_blind(seen):
                return Trace(prompt=[], reply=Reply(), perception=seen, undescribed=True)
            if description := self.prompts.as_text(seen):
                body = prompt.body if self.inference_sees_images else prompt.blind_body()
                offered = offer(self.followups) if witness else ""
                question = Message.of("user", *body, description, prompt.closing, offered)
                messages = (*prompt.history, question)
            else:  # It is asked as in a direct run, whose cached reply then serves.
                witness = None
        decoding = self.inference.decoding(wanted)
        if prompt.api_fields:
            decoding = decoding.model_copy(update={"api_fields": dict(prompt.api_fields)})
        draw = prompt.draw or repeat
        tool = None
        if prompt.tool:
            describer = self._screenshot_describer(prompt, repeat)
            reply, tool = yield from converse(
                self.inference, messages, prompt.tool, decoding, draw, describer
            )
        elif witness:
            reply, tool = yield from converse_with_witness(
                self.inference, messages, decoding, draw, witness, self.followups
            )
        else:
            [reply] = yield [self.inference.call(messages, decoding, draw)]
        logged = [message.to_json() for message in messages]
        undescribed = bool(tool and tool.undescribed)
        return Trace(
            prompt=logged, reply=reply, perception=seen, tool=tool, undescribed=undescribed
        )

    def leaves_blind(self, seen: Perception) -> bool:
        """Whether the solver would have to guess at a picture, and so is not asked."""
        return leaves_undescribed(seen) and not self.inference_sees_images

    def _witness(self, prompt: Prompt, repeat: int) -> Witness | None:
        """Who answers follow-up questions about this problem, if it can have any."""
        role = self.describer
        if not (role and self.followups and self.describes(prompt)):
            return None
        pictures = labelled(prompt.images, _labels(prompt))
        problem = self.prompts.titled("problem", prompt.problem_text)
        return Witness(role, (*pictures, problem), repeat)

    def screenshot_readers(self) -> list[Role]:
        """The roles that a tool conversation sends images to."""
        describer = self.describer
        if not describer:
            return [self.inference]
        return [describer, self.inference] if self.inference_sees_images else [describer]

    def _screenshot_describer(self, prompt: Prompt, repeat: int) -> ScreenshotDescriber | None:
        role = self.describer
        if not role:
            return None
        describe = partial(describe_screenshot, self.prompts, role, prompt.problem_text, repeat)
        return ScreenshotDescriber(describe, abstains, self.inference_sees_images)

    def describes(self, prompt: Prompt) -> bool:
        return bool(prompt.images and prompt.perceive and self.describer)

    def describe(self, prompt: Prompt, repeat: int = 0) -> Job[Perception]:
        images, problem = prompt.images, prompt.problem_text
        return perceive(self.prompts, images, _labels(prompt), problem, self.ei, self.rp, repeat)


def variant_suffix(style: str, followups: int) -> str:
    """What a pipeline's name ends on if it is not the paper's, as in `-caption-followups2`."""
    of_style = "" if style == "facts" else f"-{style}"
    return f"{of_style}-followups{followups}" if followups else of_style


def _labels(prompt: Prompt) -> tuple[str, ...]:
    """The names of a problem's images. A lone image needs none."""
    return prompt.image_labels if len(prompt.images) > 1 else prompt.labels
