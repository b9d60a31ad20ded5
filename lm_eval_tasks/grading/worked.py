"""Find the answer to each numbered part of a worked solution."""

import re

from lm_eval_tasks.grading import language as say
from lm_eval_tasks.grading.commitments import TAG, Commitment, find_commitments
from lm_eval_tasks.grading.finding import Absent, Found, find_value
from lm_eval_tasks.grading.notation import flatten
from lm_eval_tasks.grading.numbering import passages
from lm_eval_tasks.grading.reading import read
from lm_eval_tasks.grading.replies import Reply
from lm_eval_tasks.grading.shapes import Shape, family_of

_PROVES = re.compile(say.words(r"proof|prove[dn]?|Q\.?E\.?D", "证明|得证|证毕"))


def unboxed_numbers(reply: Reply) -> Reply:
    """The reply without its tags, and with each box that spans several parts laid out as lines."""
    text = TAG.sub("\n", reply.text)
    for box in reversed(find_commitments(text)):
        content = flatten(box.text) if box.source == "box" else ""
        if re.match(r"[ ,]*(?:\((?:\d|[iI]+)\)|第)", content):
            content = re.sub(r", *(?=\(\d\))", "\n", content)
            text = f"{text[: box.start]}\n{content.lstrip(' ,')}\n{text[box.end :]}"
    return reply._replace(text=re.sub(r"(?m)^(?:\$|\\\(|\\text(?:bf)?\{)+(?=\(\d\))", "", text))


def find_part(
    reply: Reply, number: tuple[int, ...], shape: Shape, *, truncated: bool = False
) -> Found | Absent | None:
    """What the last passage on a part commits to. Earlier passages serve if it has no value."""
    results = []
    for passage in reversed(passages(reply.text, number)[-4:]):
        commitments: list[Commitment] = find_commitments(passage)
        results.append(
            find_value(reply._replace(text=passage), commitments, shape, truncated=truncated)
        )
    found = [result for result in results if isinstance(result, Found)]
    if not found or results[0] == Absent("refusal"):
        return results[0] if results else None
    chosen = next((x for x in found if family_of(read(x.text)) == shape.family), found[0])
    # What an earlier passage found may be right where a summary was misread.
    return chosen._replace(rivals=tuple(text for x in found for text in (x.text, *x.rivals)))


def attempts_proof(reply: Reply, number: tuple[int, ...]) -> bool:
    """A proof is reasoning, which is not judged. It only has to be there."""
    written = passages(reply.text, number)
    return (
        not say.REFUSES.search(written[-1][-200:]) if written else bool(_PROVES.search(reply.text))
    )
