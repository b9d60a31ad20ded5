"""Step 1: find the text that a response commits to, knowing only the shape of what is wanted."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from lm_eval_tasks.grading import language as say
from lm_eval_tasks.grading.claims import Claim, Force, claims, clauses, sentences
from lm_eval_tasks.grading.commitments import Commitment
from lm_eval_tasks.grading.language import REFUSES, has_words
from lm_eval_tasks.grading.names import same_name, spelling, topic
from lm_eval_tasks.grading.notation import compact, flatten, trim
from lm_eval_tasks.grading.reading import read
from lm_eval_tasks.grading.replies import Reply
from lm_eval_tasks.grading.shapes import Shape, family_of
from lm_eval_tasks.grading.values import Unread, Value, Words, core, leaves, members, name_of
from mathflow_models.spellings import CIRCLED


class Found(NamedTuple):
    source: str
    text: str
    #: Other readings. They never earn the mark, but one that fits the gold prevents `wrong`.
    rivals: tuple[str, ...] = ()
    #: Readings as good as `text`. The verdict stands only if they all lead to it.
    peers: tuple[str, ...] = ()


class Absent(NamedTuple):
    """Evidence that a response has no answer."""

    reason: str


_RECENT = 8
_UNFINISHED = re.compile(r"(?:[,=+*/(-]|\b(?:the|of|is|and|to|we|that|by))$")
_WORKING = re.compile(say.words("first|let|step|to find|we", "首先|由|设"))
_CONCLUDES = re.compile(say.THEREFORE)


def find_value(
    reply: Reply, commitments: Sequence[Commitment], shape: Shape, *, truncated: bool = False
) -> Found | Absent | None:
    """The last declared value, or else the conclusion. None means that neither was understood."""
    declared = declared_value(reply, commitments, shape)
    if not declared:
        return Absent("truncated") if truncated else concluded_value(reply, shape)
    doubt = re.search(say.DOUBT, reply.text[commitments[-1].end :])
    if doubt and isinstance(declared, Found):
        later = concluded_value(Reply(doubt.string[doubt.end() :]), shape)
        return declared._replace(peers=(later.text,)) if isinstance(later, Found) else declared
    return declared


def declared_value(
    reply: Reply, commitments: Sequence[Commitment], shape: Shape
) -> Found | Absent | None:
    for position, item in reversed(list(enumerate(commitments))):
        boxes = [other for other in commitments[: position + 1] if other.source == "box"]
        if item.source == "box":
            return _boxed(reply, boxes, shape)
        found = None if item.source == "pick" else _marked(item, reply, shape)
        # After a box, a marker corrects it only by giving a whole value of its own.
        if found and (not boxes or _overrules(found, item, boxes[-1], shape)):
            return found
    return None


def _overrules(found: Found | Absent, marker: Commitment, box: Commitment, shape: Shape) -> bool:
    if isinstance(found, Absent) or shape.family == "words" or not _is_read(read(found.text)):
        return False
    # A closing "The answer is: 12" after \boxed{12\pi} is a clipped copy.
    clipped = re.match(rf"{re.escape(compact(found.text))}(?![\d.])", compact(flatten(box.text)))
    return not clipped and found.text[:1] in flatten(marker.text[:60])[:15]


def _is_read(value: Value) -> bool:
    return not any(isinstance(leaf, Words | Unread) for leaf in leaves(value))


def _boxed(reply: Reply, boxes: Sequence[Commitment], shape: Shape) -> Found | Absent:
    texts = [trim(flatten(box.text)) for box in boxes]
    before = flatten(reply.text[max(boxes[-1].start - 30, 0) : boxes[-1].start])
    if len(shape.names) == 1 < len(texts) and re.match(say.WHEN, (clauses(before) or [""])[-1]):
        texts.insert(0, texts.pop())  # "The maximum is \boxed{18}, when t = \boxed{3}."
    last, value = texts[-1], read(texts[-1])
    if shape.family != "words" and not _is_read(value):
        if REFUSES.search(last):
            return Absent("refusal")
        last = (_stated([last], shape) or Found("", last)).text
    others = [text for text in dict.fromkeys(texts[::-1]) if text != texts[-1]]
    while others and _count(last) < len(shape.names):
        last = f"{others.pop(0)}, {last}"
    # An earlier box that answers another question is not one that the last corrects.
    kind = family_of(value), name_of(value)
    rivals = [x for x in others if (family_of(read(x)), name_of(read(x))) != kind]
    return Found("box", last, (*rivals, *re.findall(r"^(\d+)!$", last)))


def _count(text: str) -> int:
    return len(members(core(read(text))))


def _marked(item: Commitment, reply: Reply, shape: Shape) -> Found | Absent | None:
    lines = sentences(item.text)
    if not lines:
        return None
    if shape.family in ("words", "sign", "circled"):
        passage = trim(flatten(item.text).partition("\n")[0])
        if item.source != "marker" and lines[1:]:
            return _concluded(lines, reply, shape, item.source)
        return _worded(lines[0], shape, item.source)._replace(rivals=(passage,))
    whole = trim(lines[0])
    if REFUSES.search(whole) and not claims(whole):
        return Absent("refusal")
    bare = not has_words(whole) or len(shape.names) > 1
    if bare and _is_read(read(whole)) and _count(whole) >= len(shape.names):
        return Found(item.source, whole, tuple(re.findall(r"^(\d+)!$", whole)))
    if len(shape.names) > 1 or _WORKING.match(whole) or (item.source != "marker" and lines[1:]):
        return _concluded(lines, reply, shape, item.source)
    # The marker is the verb of whatever value follows it.
    found = _stated(["is " + whole], shape, reply.emphasised)
    if not found and not lines[1:] and not re.match(say.NOT, whole):
        found = Found("", whole)
    return (
        found._replace(source=item.source)
        if found
        else _concluded(lines, reply, shape, item.source)
    )


def concluded_value(reply: Reply, shape: Shape) -> Found | Absent | None:
    """The value that a response with no marker ends on."""
    return _concluded(sentences(reply.text), reply, shape, "conclusion")


def _concluded(lines: list[str], reply: Reply, shape: Shape, source: str) -> Found | Absent | None:
    if not lines or _UNFINISHED.search(lines[-1]):
        return Absent("unfinished" if lines else "empty")
    if len(lines) == 1 and _is_read(read(lines[0])) and not has_words(lines[0]):
        return Found(source, trim(lines[0]))
    if shape.family in ("words", "sign", "circled"):
        return _concluded_in_words(lines, shape, source)
    if REFUSES.search(lines[-1]) or (
        lines[1:] and REFUSES.search(lines[-2]) and not claims(lines[-1])
    ):
        return Absent("refusal")
    position = _closing(lines, shape)
    found = None if position is None else _stated(lines[: position + 1], shape, reply.emphasised)
    # A first line that is nothing but a value is the headline, and the rest explains it.
    if lines[1:] and len(shape.names) == 1 and re.fullmatch(r"[^=<>≤≥:]{1,30}", lines[0]):
        headline = read(lines[0])
        if _is_read(headline) and shape.fits(headline) and not has_words(lines[0]):
            concludes = found and _CONCLUDES.match(lines[-1])
            return Found(source, headline.text, peers=(found.text,) if found and concludes else ())
    if not found:
        stated = _worded(lines[-1], shape, source)
        return stated if "在" in stated.text and _is_read(read(stated.text)) else None
    nearby = (claim for line in lines[-_RECENT:] + lines[:1] for claim in claims(line))
    rivals = [claim.text for claim in nearby if claim.force != Force.MENTION or lines[1:]]
    return found._replace(source=source, rivals=(*found.rivals, *rivals[-3 * _RECENT :]))


def _closing(lines: list[str], shape: Shape) -> int | None:
    """Which sentence gives the answer: the last that can, unless one before it is plainly it."""
    ranked = []
    for position in sorted({0, *range(max(len(lines) - _RECENT, 0), len(lines))}, reverse=True):
        line = lines[position]
        said = [claim for claim in claims(line) if not _is_lone_name(claim, shape)]
        if not said:
            continue
        cued, fitting = bool(_CONCLUDES.search(line)), [c for c in said if shape.fits(read(c.text))]
        firm = any(claim.force >= Force.FORMULA for claim in fitting)
        echoes = any(_echoes(claim, shape) for claim in fitting)
        if position < len(lines) - _RECENT and not echoes:
            continue
        remark = bool(re.match(say.either(say.REMARK, "此时"), line)) or line in _examples(lines)
        ranked.append(((not remark, cued or firm or echoes, echoes and not position), position))
        if cued and not remark and (fitting or not lines[position + 1 :]):
            later = [rank for rank, _ in ranked[:-1] if rank[0] and rank[1]]
            return (
                position if echoes or not later else ranked[0][1] if ranked[0][0][0] else position
            )
        if echoes and firm and not remark:
            return position
    return max(ranked)[1] if ranked else None


def _examples(lines: list[str]) -> list[str]:
    """The sentences from "for example" on, which illustrate an answer already given."""
    starts = [n for n, line in enumerate(lines) if re.match("例如|(?i:for example)", line)]
    return [line for line in lines[starts[-1] :] if not _CONCLUDES.match(line)] if starts else []


def _is_lone_name(claim: Claim, shape: Shape) -> bool:
    return (
        shape.family != "figure"
        and not re.search(r"[\dπ∞∅=<>≤≥]", claim.text)
        and (not shape.fits(read(claim.text)) or family_of(read(claim.text)) == "words")
    )


def _echoes(claim: Claim, shape: Shape) -> bool:
    """Whether a claim is about what the question asks for."""
    name = name_of(read(claim.text))
    return shape.echo(claim.subject) > 1 or bool(name and not has_words(name) and shape.echo(name))


def _stated(lines: list[str], shape: Shape, emphasised: Sequence[str] = ()) -> Found | None:
    """The answer in the last of some sentences; the others may hold more of a several-part one."""
    said = [claim for claim in claims(lines[-1]) if not _is_lone_name(claim, shape)]
    if not said:
        return None
    rivals = tuple(claim.text for claim in said if claim.force >= Force.FORMULA)
    if len(shape.names) > 1:
        return _gathered(lines, said, shape)
    bold = {compact(trim(flatten(text))) for text in emphasised}
    main = [claim for claim in said if claim.force > Force.CIRCUMSTANCE] or said
    main = [claim for claim in main if claim.step == main[-1].step]
    beside = [
        x for x in said if x not in main and x.force == Force.CIRCUMSTANCE and _is_wanted(x, shape)
    ]
    given = set(re.findall(r"\d+(?:\.\d+)?", shape.question))

    def rank(claim: Claim) -> tuple[int, ...]:
        head = re.match(r"[^ ]*", claim.text)
        numbers = set(re.findall(r"\d+(?:\.\d+)?", claim.text))
        return (
            claim.step == 0 and claim.subject.strip() == "is",
            claim.text in bold or compact(claim.text) in bold or bool(head and head[0] in bold),
            shape.fits(read(claim.text)),
            _is_wanted(claim, shape),
            claim.force,
            claim.force > Force.MENTION or not numbers <= given,
            shape.echo(claim.subject) if claim.force == Force.STATEMENT else 0,
        )

    top = max(map(rank, main + beside))
    *others, chosen = [claim for claim in main + beside if rank(claim) == top]
    # Of several formulas the last is the result. Several statements stand side by side.
    peers = () if chosen.force == Force.FORMULA else tuple(claim.text for claim in others)
    text = _wanted_member(chosen.text, shape)
    if (about := topic(chosen.subject)) and topic(shape.names[0]) and not name_of(read(text)):
        text = f"{about}: {text}"
    return Found("conclusion", text, rivals, (*peers, *_siblings(lines, chosen)))


def _is_wanted(claim: Claim, shape: Shape) -> bool:
    """Whether a claim goes by the gold's name, or by the symbol that the question asks for."""
    name = name_of(read(claim.text))
    if shape.names[0] and _goes_by(claim.subject, name, shape.names[0]):
        return True
    symbol = rf"\|?{re.escape(name or '')}\|?"
    asked = rf"(?:求|则|(?i:find|value of) ) ?{symbol} ?(?:的(?:值|长|度数)|[=.?,。]|$)"
    return bool(name and re.search(rf"{asked}|{re.escape(name)} ?[为取]何值", shape.question))


def _goes_by(subject: str, name: str | None, wanted: str) -> bool:
    if name and not has_words(name):
        return same_name(name, wanted)
    about = f"{subject} {name or ''}"
    return has_words(wanted) and (
        topic(about) == topic(wanted) if topic(wanted) else wanted in about
    )


def _wanted_member(text: str, shape: Shape) -> str:
    """Of "b = 2, c = 3", the one that was asked for, if that is plain."""
    items = members(read(text))
    wanted = [x for x in items if _is_wanted(Claim("", x.text, Force.FORMULA, 0), shape)]
    distinct = len({re.sub(r"_\d", "", spelling(name_of(x) or "")) for x in items}) == len(items)
    return wanted[0].text if len(wanted) == 1 and distinct and all(map(name_of, items)) else text


def _siblings(lines: list[str], chosen: Claim) -> list[str]:
    """The `x₁ = 3` on the line above `x₂ = -1`, which belongs to the same answer."""
    said = claims(lines[-2]) if lines[1:] and not chosen.subject else []
    names = [name_of(read(claim.text)) or "" for claim in (*said[-1:], chosen)]
    roots = len(names) == 2 and len({re.sub(r"_\d$", "", spelling(x)) for x in names if x}) == 1
    solved = roots and all(names) and family_of(read(said[-1].text)) == "number"
    return [said[-1].text] if solved and not has_words(lines[-1]) else []


def _gathered(lines: list[str], said: list[Claim], shape: Shape) -> Found:
    """Several answers: one list, or values that go by the wanted names, or a run of results."""
    firm = [claim for claim in said if claim.force >= Force.FORMULA] or said
    if _count(firm[-1].text) == len(shape.names):
        return Found("conclusion", firm[-1].text)
    if len(said) == len(shape.names) and any(map(has_words, shape.names)):
        about = (topic(claim.subject[-12:]) for claim in said)
        listed = (f"{x}: {c.text}" if x else c.text for x, c in zip(about, said, strict=True))
        return Found("conclusion", ", ".join(listed))
    recent = [claim for line in lines[-3 * _RECENT :] for claim in claims(line)]
    named = [
        (c.subject, item)
        for c in recent
        if c.force != Force.MENTION or c in said
        for item in _items(c)
    ]
    picks = [
        next(
            (x for subject, x in named[::-1] if name and _goes_by(subject, name_of(x), name)), None
        )
        for name in shape.names
    ]
    run = [claim for claim in firm if claim.step == firm[-1].step]
    position = len(lines) - 1
    while position and not _CONCLUDES.search(lines[position]):
        position -= 1
        before = [claim for claim in claims(lines[position]) if claim.force >= Force.FORMULA]
        if not before or sum(_count(claim.text) for claim in run) >= len(shape.names) + 1:
            break
        run = before[-len(shape.names) :] + run
    texts = list(dict.fromkeys(claim.text for claim in run))
    nearby = ", ".join(list(dict.fromkeys(x.text for _, x in named))[-len(shape.names) :])
    roots = len({re.sub(r"_\d$", "", spelling(name)) for name in shape.names}) == 1
    if (
        all(picks)
        and (not roots or shape.names[0][0] != "x")
        and len({id(x) for x in picks}) == len(picks)
    ):
        labelled = (
            x.text if name_of(x) and not has_words(n) else f"{n}: {core(x).text}"
            for n, x in zip(shape.names, picks, strict=True)
            if x
        )
        return Found("conclusion", ", ".join(labelled), (nearby,))
    return Found("conclusion", ", ".join(texts), (nearby, ", ".join(texts[-len(shape.names) :])))


def _items(claim: Claim) -> list[Value]:
    value = read(claim.text)
    return members(value) if all(map(name_of, members(value))) else [value]


def _concluded_in_words(lines: list[str], shape: Shape, source: str) -> Found | Absent | None:
    if shape.family == "circled":
        listing = [line for line in lines if re.search(f"[{CIRCLED}]", line)]
        sums_up = say.either(say.THEREFORE + f".*[是有为] ?[{CIRCLED}]", "综上", "^[^正错]*$")
        if listing and not re.search(sums_up, listing[-1]):
            # Each statement has had its own verdict, and nothing sums them up.
            verdict = rf"[{CIRCLED}] ?(?:是|is )?(?:不?正确|错误|true|false)"
            verdicts = re.findall(verdict, " ".join(listing))
            if len(listing) > 1:
                return Found(source, ", ".join(verdicts) or listing[-1], (listing[-1],))
        if not listing:
            return None
        first = re.search(f"[{CIRCLED}].*", re.sub(r", ?共.*", "", listing[-1]))
        return Found(source, first[0] if first else listing[-1])
    if opening := re.match(r"(?i)(?:yes|no|true|false|不?是|不?能|不?存在)(?=,|$)", lines[0]):
        return Found(source, opening[0])
    recent = [line for line in lines[-3:] if _CONCLUDES.search(line) and not line.endswith("?")]
    return _worded((recent or lines)[-1], shape, source)


def _worded(sentence: str, shape: Shape, source: str) -> Found:
    text = trim(re.sub(rf"^(?:.*{say.THEREFORE}(?:所述|可知)?|,| )+", "", sentence))
    return Found(source, text)
