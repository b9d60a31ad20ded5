"""Find the answer to each numbered part of a worked solution."""

import re

from lm_eval_tasks.grading import language as say
from lm_eval_tasks.grading.commitments import TAG, find_commitments
from lm_eval_tasks.grading.finding import Absent, Finding, Found, find_value
from lm_eval_tasks.grading.notation import flatten, trim
from lm_eval_tasks.grading.numbering import Number, numbered_parts, passages
from lm_eval_tasks.grading.reading import read
from lm_eval_tasks.grading.shapes import Shape, answers_in, family_of
from lm_eval_tasks.grading.values import is_read

_PROVES = re.compile(say.words(r"proof|prove[dn]?|Q\.?E\.?D", "证明|得证|证毕"))
_DRESSED_NUMBER = re.compile(r"(?m)^(?:\$|\\\(|\\text(?:bf)?\{)+ ?(\(\d\)) ?\}?")


def laid_out(text: str) -> str:
    """A reply without its tags, and with each list of numbered answers made into boxes."""
    text = TAG.sub("\n", text)
    for item in reversed(find_commitments(text)):
        said, end = item.text.partition("\n")[0], item.end
        parts = numbered_parts(trim(flatten(said)))
        if item.source != "box":
            # Only a line that holds nothing but answers is as good as a box.
            if len(parts) < 2 or not is_read(read(flatten(said))) or said not in text[end:]:
                continue
            end = text.index(said, end) + len(said)
        if parts:
            lines = (f"\n{part_name(n)} \\boxed{{{trim(part)}}}" for n, part in parts.items())
            text = f"{text[: item.start]}\n答案:{''.join(lines)}\n{text[end:]}"
    return _DRESSED_NUMBER.sub(r"\1 ", text)


def part_name(number: Number) -> str:
    return f"({number[0]})" + "".join(f"({'i' * n})" for n in number[1:])


def find_part(written: list[str], shape: Shape, *, truncated: bool = False) -> Finding:
    """What the last passage on a part commits to. Earlier passages serve if it has no value."""
    results = [
        find_value(passage, find_commitments(passage), shape, truncated=truncated)
        for passage in reversed(written)
    ]
    found = [result for result in results if isinstance(result, Found)]
    if not found or results[0] == Absent("refusal"):
        return results[0] if results and results[0] != Absent("unfinished") else None
    chosen = next((x for x in found if family_of(answers_in(read(x.text))[0]) != "words"), found[0])
    # What an earlier passage found may be right where a summary was misread.
    return chosen._replace(rivals=tuple(text for x in found for text in (x.text, *x.rivals)))


def attempts_proof(text: str, number: Number) -> bool:
    """A proof is reasoning, which is not judged. It only has to be there."""
    written = passages(text, number)
    return not say.REFUSES.search(written[-1][-200:]) if written else bool(_PROVES.search(text))
