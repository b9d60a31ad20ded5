"""Tell a model's reasoning from its answer in plain text. Engines and the grader share this."""

import re
from typing import NamedTuple

_NAMES = r"(?:\w{2,8}:)?(?:think|thinking|thought|reasoning|scratchpad)"
_MARKS = [
    (rf"<{_NAMES}>", rf"</{_NAMES}>"),
    (r"\[THINK\]", r"\[/THINK\]"),  # Mistral
    ("◁think▷", "◁/think▷"),  # Kimi-VL
    (r"<\|channel>(?:thought)?", r"<channel\|>"),  # Gemma 4
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Command
    (r"<\|content_thinking\|>", r"<\|content_text\|>"),  # Inkling
    (r"to=self<\|message\|>", r"(?:<\|eom\|><\|start\|>assistant )?to=user<\|message\|>"),  # Muse
    (  # gpt-oss, with its special tokens and without
        r"<\|channel\|>analysis<\|message\|>",
        r"(?:<\|end\|><\|start\|>assistant)?<\|channel\|>final<\|message\|>|assistantfinal",
    ),
]
_OPENING, _CLOSING = ("|".join(marks) for marks in zip(*_MARKS, strict=True))
_MARK = re.compile(rf"(?=[<\[◁]|to=|assi)(?:(?P<opens>{_OPENING})|{_CLOSING})", re.IGNORECASE)
# The pattern is slow on long texts. Every mark holds a clue and a word, and most texts do not.
_WORDS = ("think", "thought", "reasoning", "scratchpad", "channel", "<|", "assistantfinal")
_CLUES = ("<", "[THINK", "[think", "[/", "◁", "assistantfinal")
_QUOTES = ('"', "'", "`")
_TAGGED_ANSWER = re.compile(r"<answer>[^<]{1,500}</answer>\s*$")
_EMPTY_TAGS = re.compile(r"(?:\s|</?answer>)*")
_DECLARES = re.compile(
    r"\\boxed\b|<\|begin_of_box\|>|<answer>|(?i:\banswer(?:\*\*)?(?: is\b|:))"
    r"|答案(?:\*\*)?[是为:：]|【答案】|故选|پاسخ[^\n:]{0,10}:"
)
_LONGEST_CLOSING = 400
_COMPLETE = re.compile(r"[.。!}$*>)\]]$")


class Parted(NamedTuple):
    """A text, split into its answer and its reasoning."""

    answer: str
    """The text itself, unchanged, if it has no reasoning."""
    reasoning: str | None = None
    unfinished: bool = False
    """Whether the text ends inside its reasoning."""
    opened_by_prompt: bool = False
    """Whether a block closes that the text never opened, as when a chat template opens it."""

    @property
    def final_answer(self) -> str:
        """The answer of a reply that ended by itself.

        Some models never leave their reasoning. If it ends by declaring an answer and nothing else
        was said, the reasoning is the reply.
        """
        is_blank = _EMPTY_TAGS.fullmatch(self.answer)
        if is_blank and self.reasoning and _ends_on_answer(self.reasoning):
            return self.reasoning
        return self.answer


def part_reasoning(text: str) -> Parted:
    """Split `text` at its reasoning tags.

    The answer is what follows the last block, or else what stands before that block.
    """
    marks = _marks(text)
    if not marks:
        return Parted(text)
    edges = [0, *(edge for mark in marks for edge in mark.span()), len(text)]
    pieces = [text[start:end].strip() for start, end in zip(edges[::2], edges[1::2], strict=True)]
    opens = [mark["opens"] is not None for mark in marks]
    unfinished = opens[-1]
    # Some models go from reasoning to the answer tag without closing the block.
    if unfinished and (tagged := _TAGGED_ANSWER.search(pieces[-1])):
        pieces[-1:] = [pieces[-1][: tagged.start()].strip(), tagged[0]]
        opens.append(False)
        unfinished = False
    # The first piece is a thought if a tag closes it, and any other if a tag opens it.
    inside = [not opens[0], *opens]
    said = max((n for n, piece in enumerate(pieces) if piece and not inside[n]), default=None)
    reasoning = "\n\n".join(piece for n, piece in enumerate(pieces) if piece and n != said)
    answer = "" if said is None else pieces[said]
    return Parted(answer, reasoning or None, unfinished, opened_by_prompt=not opens[0])


def open_block(prompt: str) -> str:
    """The tag with which a rendered prompt ends, if it leaves the model inside its reasoning."""
    ending = prompt.rstrip()[-64:]
    marks = _marks(ending)
    if marks and marks[-1]["opens"] and marks[-1].end() == len(ending):
        return marks[-1][0]
    return ""


def closes_block(prompt: str) -> bool:
    """Whether a rendered prompt ends by closing the reasoning, so that the model skips it."""
    ending = prompt.rstrip()[-64:]
    return any(not mark["opens"] and mark.end() == len(ending) for mark in _marks(ending))


def tags_in(text: str) -> set[str]:
    """The reasoning tags that `text` holds, quoted ones too, as in a chat template's source."""
    return {mark[0] for mark in _MARK.finditer(text)}


def without_tokens(text: str, tokens: re.Pattern[str]) -> str:
    """`text` without its special `tokens`, except for those that make up a reasoning tag."""
    either = f"(?P<tag>(?i:{_OPENING}|{_CLOSING}))|{tokens.pattern}"
    return re.sub(either, lambda found: found["tag"] or "", text)


def _marks(text: str) -> list[re.Match[str]]:
    if not any(clue in text for clue in _CLUES):
        return []
    lowered = text.lower()
    if not any(word in lowered for word in _WORDS):
        return []
    return [mark for mark in _MARK.finditer(text) if not _is_quoted(mark)]


def _is_quoted(mark: re.Match[str]) -> bool:
    """A judge may quote a tag. A thought may end in a quotation mark, so a close needs both."""
    before = mark.string[max(mark.start() - 1, 0) : mark.start()]
    after = mark.string[mark.end() : mark.end() + 1]
    return before in _QUOTES and (mark["opens"] is not None or after == before)


def _ends_on_answer(reasoning: str) -> bool:
    ending = reasoning.rstrip()[-_LONGEST_CLOSING:]
    declarations = list(_DECLARES.finditer(ending))
    if not declarations:
        return False
    after = ending[declarations[-1].end() :].strip()
    is_only_a_value = 0 < len(after.split()) <= 3
    return is_only_a_value or bool(_COMPLETE.search(after))
