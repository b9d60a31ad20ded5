"""Tell a proof that is given from one that is left out. The rules never check a proof."""

import re

from lm_eval_tasks.grading import language
from lm_eval_tasks.grading.language import either, words
from lm_eval_tasks.grading.reading.questions import ParsedQuestion
from lm_eval_tasks.grading.reading.values import Proof, Value
from lm_eval_tasks.grading.verdict import Status

_REASONS = re.compile(
    either(language.THEREFORE, language.BECAUSE, words("then|by|implies", "[由则得知即]"))
)
_PROVES = re.compile(words(r"proof|prove[dn]?|Q\.?E\.?D", "证明|得证|证毕"))
_OMITS = re.compile(
    words(
        r"omit\w*|skip\w*|(?:could|did) ?n[o']t (?:finish|prove|complete)|"
        r"left (?:as|to|out)|(?:claim|statement) is (?:false|wrong|not true)",
        "(?<![策忽])略(?![大小高低微])|跳过|留给|留作|不会|没有?(?:思路|想)|[未没][能有]?(?:完成|给出|证|做|推)"
        "|(?:命题|结论)(?:是?错误|不成立|有误)",
    )
)
_OMITS_THE_PROOF = re.compile(
    words(
        r"(?:omit|skip)\w* (?:the |this )?proof|proof (?:\w+ ){0,3}(?:omitted|skipped|left)",
        r"证明(?:过程)?[^,。\n]{0,4}(?:略(?![大小高低微])|跳过)|(?:不再?给出|省略|略去|跳过)[^,。\n]{0,6}证明",
    )
)
_DRAWS = re.compile(words("draw|sketch|plot", "如图所示$|画|作图|图略|列表|分布列"))
_SHORTEST_PROOF = 16
_ENDING = 80


def is_proof(gold: Value, question: ParsedQuestion) -> bool:
    """Whether a part has no value to compare. Its gold may restate the claim or sketch a proof."""
    if isinstance(gold, Proof):
        return True
    return question.asks_for_proof and not question.asks


def proof_status(passages: list[str], gold: Value, question: ParsedQuestion) -> Status:
    """`correct` if a part's passages argue for something, and `no_answer` if they decline to."""
    if passages and language.REFUSES.search(passages[-1][-200:]):
        return "no_answer"
    argued = [passage for passage in passages if _argues(passage, question)]
    if any(map(_OMITS_THE_PROOF.search, passages)):
        # It may be only a like case that is left out.
        return "undecided" if argued else "no_answer"
    given = [passage for passage in passages if not _OMITS.search(passage[-_ENDING:])]
    is_a_drawing = _DRAWS.search(gold.source) or _DRAWS.search(question.request)
    if any(is_a_drawing or passage in argued for passage in given):
        return "correct"
    is_declined = passages and not argued and not given
    return "no_answer" if is_declined else "undecided"


def holds_a_proof(text: str) -> bool:
    """Whether a reply without numbered parts says that it proves something, and gives reasons."""
    if not _PROVES.search(text) or _OMITS.search(text):
        return False
    return len(_REASONS.findall(text)) > 1


def _argues(passage: str, question: ParsedQuestion) -> bool:
    own = " ".join(line for line in passage.splitlines() if line not in question.text)
    return len(own) >= _SHORTEST_PROOF and bool(_REASONS.search(own))
