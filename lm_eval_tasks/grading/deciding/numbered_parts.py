"""Grade a worked solution against a gold in numbered parts, each part by its own passage."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from lm_eval_tasks.grading.comparing.quantities import Context
from lm_eval_tasks.grading.deciding.free_form import grade_found
from lm_eval_tasks.grading.deciding.proofs import holds_a_proof, is_proof, proof_status
from lm_eval_tasks.grading.finding.clauses import Force, sentences
from lm_eval_tasks.grading.finding.commitments import TAG, find_commitments
from lm_eval_tasks.grading.finding.conclusions import stated_in
from lm_eval_tasks.grading.finding.declarations import find_value
from lm_eval_tasks.grading.finding.findings import Absent, Finding, Found
from lm_eval_tasks.grading.finding.selection import as_answer, for_each_ask
from lm_eval_tasks.grading.language import JOIN, has_words
from lm_eval_tasks.grading.notation import flatten, trim
from lm_eval_tasks.grading.reading.families import answers_in, family_of
from lm_eval_tasks.grading.reading.numbering import (
    PartNumber,
    numbered_parts,
    part_name,
    passages,
    sections,
)
from lm_eval_tasks.grading.reading.questions import ParsedQuestion, read_question
from lm_eval_tasks.grading.reading.reader import gold_texts, read
from lm_eval_tasks.grading.reading.statements import statements_in
from lm_eval_tasks.grading.reading.values import Parts, Proof, Value, is_read, members
from lm_eval_tasks.grading.verdict import STATUS, UNCHECKED_PROOF, PartVerdict, Verdict, all_true

_SAME = {"correct": True, "undecided": None}
_PROVE_EACH = re.compile(r"(?:证明|求证|(?i:(?:prove|show) that)):(?=\s*\([1Ia]\))")
_SECOND_PART = re.compile(r"\((?:2|II|ii|b)\)")
_TYPESET_NUMBER = re.compile(r"(?m)^(?:\$|\\\(|\\text(?:bf)?\{)+ ?(\(\d\)) ?\}?")


class Part(NamedTuple):
    """One numbered part of a problem."""

    number: PartNumber
    gold: Value
    question: ParsedQuestion

    @property
    def is_proof(self) -> bool:
        return is_proof(self.gold, self.question)

    @property
    def has_proof(self) -> bool:
        """Whether it asks for a proof, with or without a value."""
        return self.is_proof or self.question.asks_for_proof


def parts_of(gold: Value, question: ParsedQuestion, reply: str) -> list[Part]:
    """The parts of a numbered gold. One without numbers takes the reply's, if it has as many."""
    if not isinstance(gold, Parts):
        return []
    numbers = gold.numbers
    if not numbers and gold.joint in ("sequence", "list"):
        numbers = tuple((number,) for number in sections(reply))
        are_as_many = numbers == tuple((n + 1,) for n in range(len(gold.items)))
        if not are_as_many or not _numbers_parts(reply, question):
            return []
    pairs = zip(numbers, gold.items, strict=False)
    parts = [Part(number, item, _part_of(question, number)) for number, item in pairs]
    is_misplaced = any(part.is_proof and family_of(part.gold) == "number" for part in parts)
    return [] if is_misplaced and not gold.numbers else parts


def _numbers_parts(reply: str, question: ParsedQuestion) -> bool:
    """Whether a reply's numbers are those of a problem's parts, and not of steps to one answer."""
    if not question.text:
        return _boxes_each_part(reply)
    return len(question.asks) > 1 or len(sections(question.text)) > 1


def answers_several_parts(reply: str, question: ParsedQuestion) -> bool:
    """Whether a reply works through numbered parts that call for more than one value."""
    if not question.text:
        return _boxes_each_part(reply)
    if not _SECOND_PART.search(question.text) or len(sections(reply)) < 2:
        return False
    parts = map(ParsedQuestion, sections(question.text).values())
    return sum(len(part.asks) for part in parts if part.is_a_request) > 1


def _boxes_each_part(reply: str) -> bool:
    """Whether a reply has several numbered parts, each with a boxed answer."""
    if reply.count("\\boxed") < 2:
        return False
    parts = sections(reply).values()
    return len(parts) > 1 and all("\\boxed" in part for part in parts)


def asks_for_proof(gold: str, question: str) -> bool:
    """Whether any part of a problem is a proof, or includes one."""
    value = read(gold_texts(gold)[0])
    asked = read_question(question)
    # A gold without numbers takes those of the question.
    parts = parts_of(value, asked, asked.text)
    return any(x.has_proof for x in parts) or any(isinstance(x, Proof) for x in members(value))


def _part_of(question: ParsedQuestion, number: PartNumber) -> ParsedQuestion:
    """The question of one numbered part."""
    found = passages(question.text, number)
    own = found[-1] if found else ""
    stem = _PROVE_EACH.search(question.text)
    return ParsedQuestion(f"{stem[0]} {own}" if stem and own else own)


def grade_parts(
    reply: str, closing: Finding, parts: list[Part], context: Context, truncated: bool
) -> Verdict:
    """Grade each part by its own passage, unless one list of all the answers has the last word.

    Args:
        closing: What the reply ends on, taken as a whole.
    """
    text = _laid_out(reply)
    computed = [part.gold for part in parts if not part.is_proof]
    if not computed:
        return Verdict("undecided", None, "parts/proof")
    numbers = tuple(part.number for part in parts if not part.is_proof)
    together = Parts("; ".join(x.source for x in computed), tuple(computed), "sequence", numbers)
    listed = grade_found(closing, [together if len(computed) > 1 else computed[0]], context)
    if not sections(text):
        return _with_proofs(listed, parts, proved=holds_a_proof(text) and not truncated)
    most = parts[-1].number[0]
    graded = {
        part.number: _grade_part(text, part, most, context, truncated and part.number[0] == most)
        for part in _as_the_reply_divides(parts, text, context.question)
    }
    has_last_word = listed.correct or not _numbers_its_last_box(reply)
    if len(computed) > 1 and has_last_word and _lists_all_answers(closing, listed):
        proofs = (graded.get(part.number) for part in parts if part.is_proof)
        return _with_proofs(listed, parts, proved=all(x and x.status == "correct" for x in proofs))
    same = all_true(_SAME.get(part.status, False) for part in graded.values())
    shown = [
        f"{part_name(number)} {part.extracted or 'missing'}"
        for number, part in graded.items()
        if part.extracted or part.status != "correct"
    ]
    verdict = Verdict(STATUS[same], "; ".join(shown) or None, "numbered/parts", (*graded.values(),))
    return _with_proofs(verdict, parts, proved=True)


def _with_proofs(verdict: Verdict, parts: list[Part], *, proved: bool) -> Verdict:
    """A verdict on a problem's values, amended for its proofs, which the rules cannot check."""
    if not verdict.correct or not any(part.has_proof for part in parts):
        return verdict
    if proved or not any(part.is_proof for part in parts):
        return replace(verdict, rule=UNCHECKED_PROOF)
    return replace(verdict, status="undecided", rule="parts/proof")


def _lists_all_answers(closing: Finding, verdict: Verdict) -> bool:
    """Whether a reply's last box or sentence is a list of the parts' answers, in their places."""
    if not isinstance(closing, Found):
        return False
    if isinstance(closing.value, Parts) and closing.value.numbers:
        return False
    in_place = any(part.status == "correct" and part.extracted for part in verdict.parts)
    return verdict.correct or (closing.source in ("box", "marker") and in_place)


def _numbers_its_last_box(reply: str) -> bool:
    """Whether a reply ends on boxes that are set out part by part, and so are no single list."""
    boxes = [item for item in find_commitments(reply)[-2:] if item.source == "box"]
    if len(boxes) < 2:
        return False
    between = reply[boxes[0].end : boxes[1].start]
    return bool(re.search(r"\((?:\d|I+)\)[^\n]{0,20}$", between))


def _as_the_reply_divides(parts: list[Part], text: str, question: ParsedQuestion) -> Iterator[Part]:
    """The parts, with (2)(i) and (2)(ii) as one where the reply does not number them."""
    for main, group in groupby(parts, key=lambda part: part.number[:1]):
        inner = list(group)
        if any(part.is_proof or passages(text, part.number) for part in inner):
            yield from inner
            continue
        source = "; ".join(part.gold.source for part in inner)
        both = Parts(source, tuple(part.gold for part in inner), "sequence", source=source)
        yield Part(main, both if len(inner) > 1 else inner[0].gold, _part_of(question, main))


def _grade_part(text: str, part: Part, most: int, context: Context, cut: bool) -> PartVerdict:
    name = f"{part_name(part.number)} {part.gold.source}"
    written = passages(text, part.number, most)
    if part.is_proof:
        status = "undecided" if cut else proof_status(written, part.gold, part.question)
        return PartVerdict(name, status)
    found = _find_part(written, part.question, cut)
    golds = [part.gold, *_values_in(part.gold, part.question)]
    verdict = grade_found(found, golds, context._replace(question=part.question))
    if verdict.status == "wrong" and isinstance(found, Found) and not _are_alike(found, part.gold):
        return PartVerdict(name, "undecided", verdict.extracted)
    return PartVerdict(name, verdict.status, verdict.extracted)


def _are_alike(found: Found, gold: Value) -> bool:
    """Whether a value is of the gold's kind. If not, it may not be the passage's answer at all."""
    ours, theirs = ([family_of(x) for x in answers_in(side)] for side in (found.value, gold))
    if has_words(re.sub(JOIN, "", gold.source)):
        return sorted(ours) == sorted(theirs)
    return set(ours) == set(theirs) or not found.sentence


def _values_in(gold: Value, question: ParsedQuestion) -> list[Value]:
    """The bare answer of a gold that is a sentence, if it has one for each thing that is asked."""
    lines = sentences(gold.source) if has_words(gold.source) else []
    if lines and question.families == {"words"}:
        return list(map(read, statements_in(lines[-1])))
    said = [stated_in(line, question) for line in lines]
    firm = [claim for line in said for claim in line if claim.force != Force.MENTION]
    are_values = all(ask.family != "words" for ask in question.asks)
    if are_values and len(firm) == len(question.asks) > 1:
        return [as_answer("gold", firm).value]
    asked = for_each_ask(said, question)
    # Whatever else it says must be the claim to prove, and not a further case.
    is_whole = len(asked) == len(firm) or question.asks_for_proof
    return [as_answer("gold", asked).value] if asked and is_whole else []


def _laid_out(text: str) -> str:
    """A reply without its tags, and with each list of numbered answers made into boxes."""
    text = re.sub(r"(?m)^\((\d)([a-e]|i{1,3})\)", r"(\1)(\2)", TAG.sub("\n", text))
    for item in reversed(find_commitments(text)):
        said = item.text.partition("\n")[0]
        end = item.end
        parts = numbered_parts(trim(flatten(said)))
        if item.source != "box":
            # Only a line that holds nothing but answers is as good as a box.
            if len(parts) < 2 or not is_read(read(flatten(said))) or said not in text[end:]:
                continue
            end = text.index(said, end) + len(said)
        if parts:
            lines = (f"\n{part_name(n)} \\boxed{{{trim(part)}}}" for n, part in parts.items())
            text = f"{text[: item.start]}\n答案:{''.join(lines)}\n{text[end:]}"
    return _TYPESET_NUMBER.sub(r"\1 ", text)


def _find_part(written: list[str], question: ParsedQuestion, truncated: bool) -> Finding:
    """What the last passage on a part commits to. Earlier passages serve if it has no value."""
    results = [
        find_value(trim(passage), find_commitments(passage), question, truncated=truncated)
        for passage in reversed(written)
    ]
    latest = results[0] if results else None
    found = [result for result in results if isinstance(result, Found)]
    if not found or latest == Absent("refusal"):
        return None if latest == Absent("unfinished") else latest
    chosen = next((x for x in found if family_of(answers_in(x.value)[0]) != "words"), found[0])
    # What an earlier passage found may be right where a summary was misread.
    rivals = tuple(text for x in found for text in (x.text, *x.rivals))
    return chosen._replace(rivals=rivals, nearby=tuple(line for x in found for line in x.nearby))
