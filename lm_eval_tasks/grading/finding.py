"""Step 1: find the text that a response commits to, knowing only the shape of what is wanted."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from lm_eval_tasks.grading import language as say
from lm_eval_tasks.grading.claims import Claim, Force, claims, clauses, sentences
from lm_eval_tasks.grading.commitments import Commitment
from lm_eval_tasks.grading.language import REFUSES, has_words
from lm_eval_tasks.grading.names import owner, spelling, stem, terms, topics, topics_clash
from lm_eval_tasks.grading.notation import compact, flatten, trim
from lm_eval_tasks.grading.reading import are_named_apart, read
from lm_eval_tasks.grading.shapes import Shape, answers_in, family_of
from lm_eval_tasks.grading.statements import asserted, chosen_marks
from lm_eval_tasks.grading.values import is_read
from lm_eval_tasks.grading.verdict import Verdict


class Found(NamedTuple):
    source: str
    text: str
    #: Other readings. They never earn the mark, but one that fits the gold prevents `wrong`.
    rivals: tuple[str, ...] = ()
    #: Readings as good as `text`. The verdict stands only if they all lead to it.
    peers: tuple[str, ...] = ()
    #: False if `text` was pieced together from several places.
    whole: bool = True


class Absent(NamedTuple):
    """Evidence that a response has no answer."""

    reason: str


#: None means that there may be an answer, but that it was not found.
Finding = Found | Absent | None

_RECENT = 8
_COMPUTED = ("number", "formula", "range", "figure")
_UNFINISHED = re.compile(r"(?:[,=+*/(-]|\b(?:the|of|is|and|to|we|that|by))$")
_WORKING = re.compile(say.words("first|let|step|to find|we|given", "首先|由|设"))
_UP_TO_CASES = re.compile(rf"^[^=<>≤≥]*?(?={say.words('when|if', '当|若')})")
_ASKS_FOR_MARK = re.compile(r"(?:求|则|(?i:find|valueof))点?\|?\0\|?(?:[的=.?,。]|$)|\0[为取]何值")
_CONCLUDES = re.compile(say.THEREFORE)


def unanswered(finding: Absent | None) -> Verdict:
    if finding is None:
        return Verdict("undecided", None, "nothing_found")
    return Verdict("no_answer", None, finding.reason)


def find_value(
    text: str, commitments: Sequence[Commitment], shape: Shape, *, truncated: bool = False
) -> Finding:
    """The last declared value, or else the one that the response ends on."""
    declared = declared_value(text, commitments, shape)
    if not declared:
        return Absent("truncated") if truncated else concluded_value(sentences(text), shape)
    doubt = re.search(say.DOUBT, text[commitments[-1].end :])
    later = doubt and concluded_value(sentences(doubt.string[doubt.end() :]), shape)
    if isinstance(later, Found) and isinstance(declared, Found):
        return declared._replace(peers=(later.text,))
    return declared


def declared_value(text: str, commitments: Sequence[Commitment], shape: Shape) -> Finding:
    boxes = [item for item in commitments if item.source == "box"]
    for item in reversed(commitments):
        if item.source == "box":
            return _boxed([_box_claim(text, box) for box in boxes], shape)
        found = None if item.source == "pick" else _marked(item, shape)
        if isinstance(found, Found) and (not boxes or _overrules(found, item, boxes[-1], shape)):
            return found._replace(source=item.source)
        if found and not boxes:
            return found
    return None


def _overrules(found: Found, marker: Commitment, box: Commitment, shape: Shape) -> bool:
    """After a box, a marker corrects it only by giving a whole value of its own."""
    if shape.family == "words" or not is_read(read(found.text)):
        return False
    # A closing "The answer is: 12" after \boxed{12\pi} is a clipped copy.
    clipped = re.match(rf"{re.escape(compact(found.text))}(?![\d.])", compact(flatten(box.text)))
    return not clipped and found.text[:1] in flatten(marker.text[:60])[:15]


def _box_claim(text: str, box: Commitment) -> Claim:
    before = flatten(text[max(box.start - 60, 0) : box.start]).rpartition("\n")[2]
    subject = (clauses(before) or [""])[-1]
    beside = re.match(say.WHEN, subject) and "时" not in subject
    return Claim(
        subject, trim(flatten(box.text)), Force.CIRCUMSTANCE if beside else Force.STATEMENT
    )


def _boxed(boxes: list[Claim], shape: Shape) -> Finding:
    last = ([box for box in boxes if box.force > Force.CIRCUMSTANCE] or boxes)[-1]
    if not is_read(last.value) and shape.family != "words":
        if REFUSES.search(last.text):
            return Absent("refusal")
        lone = shape.family not in _COMPUTED or len(claims(last.text)) == 1
        inner = concluded_value([last.text], shape) if lone else None
        if isinstance(inner, Found):
            return inner._replace(source="box")
    said = [claim for box in boxes for claim in _separated(box)]
    if len(answers_in(last.value)) < len(shape.slots) and boxes[1:]:
        return _gathered([said], shape)._replace(source="box")
    # An earlier box that answers another question is not one that the last corrects.
    others = [claim for claim in said if _differ(claim, last) or claim.force < last.force]
    wanted = [claim for claim in others if _wanted(claim, shape) > 1 > _wanted(last, shape) - 1]
    chosen = wanted[-1] if wanted and len(shape.slots) == 1 else last
    return Found("box", chosen.text, tuple(x.text for x in (last, *others) if x is not chosen))


def _differ(first: Claim, second: Claim) -> bool:
    """Whether two claims are plainly about different things."""
    named = first.name and second.name and stem(first.name) != stem(second.name)
    unlike = family_of(first.value) != family_of(second.value)
    return bool(named) or unlike or topics_clash(first.about, second.about)


def _marked(item: Commitment, shape: Shape) -> Finding:
    if not (lines := sentences(item.text)):
        return None
    first = trim(lines[0])
    if REFUSES.search(first) and not claims(first):
        return Absent("refusal")
    value, wanted = read(first), len(shape.slots)
    count = len(answers_in(value))
    if is_read(value) and count >= wanted and (count == wanted > 1 or not has_words(first)):
        return _boxed([Claim("", first, Force.STATEMENT)], shape)
    if wanted > 1 or _WORKING.match(first) or (item.source != "marker" and lines[1:]):
        return concluded_value(lines, shape)
    if shape.family not in _COMPUTED:
        return concluded_value(lines[:1], shape)
    # The marker is the verb of whatever value follows it.
    if said := _said(f"is {first}", shape):
        return _stated([said], shape)
    if lines[1:] or re.match(say.NOT, first):
        return concluded_value(lines, shape)
    return Found(item.source, first)


def concluded_value(lines: list[str], shape: Shape) -> Finding:
    """The value that some sentences end on."""
    if not lines or _UNFINISHED.search(lines[-1]):
        return Absent("unfinished" if lines else "empty")
    bare = not has_words(lines[0]) and is_read(read(lines[0]))
    if bare and not lines[1:] and not _CONCLUDES.search(lines[0], 1):
        return Found("conclusion", trim(lines[0]))
    if all(slot.family not in _COMPUTED for slot in shape.slots):
        return _worded(lines, shape)
    if any(map(REFUSES.search, lines[-1:] if claims(lines[-1]) else lines[-2:])):
        # "So x = 6, but the problem may be wrong" is not plainly a refusal.
        firm = (claim.value for claim in claims(lines[-1]) if claim.force >= Force.FORMULA)
        return None if any(is_read(x) and shape.fits(x) for x in firm) else Absent("refusal")
    ending = _after_cue(lines[-1])
    if _CONCLUDES.search(lines[-1]) and re.search(say.NO_SUCH, ending) and not _said(ending, shape):
        return Found("conclusion", trim(ending))
    recent = _without_remarks(lines)[-_RECENT * len(shape.slots) :]
    said = [_said(line, shape) for line in recent]
    if not any(said):
        return None
    last = _closing(recent, said, shape)
    whole = read(_after_cue(recent[last]))
    items = answers_in(whole)
    if is_read(whole) and len(items) == len(shape.slots) > 1 and not any(x.note for x in items):
        return Found("conclusion", whole.source)
    if shape.by_cases:
        # Each case needs its condition, so the sentence cannot be taken apart.
        return Found("conclusion", _UP_TO_CASES.sub("", whole.source), whole=False)
    found = _stated(said[: last + 1], shape)
    # A first line that is nothing but a value is the headline, and the rest explains it.
    if bare and not re.search("[=<>≤≥:]", lines[0]) and shape.fits(read(lines[0])):
        peers = (found.text,) if _CONCLUDES.match(lines[-1]) else ()
        return Found("conclusion", trim(lines[0]), peers=peers)
    nearby = (claim.text for line in lines[-_RECENT:] + lines[:1] for claim in claims(line))
    return found._replace(rivals=(*found.rivals, *nearby) if lines[1:] else found.rivals)


def _after_cue(line: str) -> str:
    return re.sub(rf"^.*{say.THEREFORE}(?:所述|可[知得])?[,: ]*", "", line)


def _without_remarks(lines: list[str]) -> list[str]:
    """Leave out checks, notes and examples, which run on until something more is concluded."""
    kept: list[str] = []
    aside = False
    for line in lines:
        opens = bool(re.match(say.REMARK, line)) and len(kept) > 0
        aside = opens or (aside and not _CONCLUDES.search(line) and not re.match("答|即", line))
        kept += [] if aside else [line]
        aside = aside and not re.match("(?i)th[ei]se? |that |这|此时", line)
    return kept


def _said(line: str, shape: Shape) -> list[Claim]:
    """The claims of a sentence, other than those that only name something."""
    return [
        part
        for claim in claims(line)
        if re.search(r"[\dπ∞∅=<>≤≥]", claim.text) or shape.fits(claim.value)
        for part in _separated(claim)
    ]


def _separated(claim: Claim) -> list[Claim]:
    """`a = 1, b = 2` makes two claims, where `x = 1, x = 2` makes one."""
    items = answers_in(claim.value)
    if len(items) < 2 or not are_named_apart(items) or re.search(say.OR, claim.text):
        return [claim]
    return [claim._replace(text=item.source, listed=True) for item in items]


def _closing(lines: list[str], said: list[list[Claim]], shape: Shape) -> int:
    """Which sentence gives the answer: the last that can, unless one before it is plainly it."""
    filled = [n for n in range(len(lines)) if said[n]]
    cued = [n for n in filled if _CONCLUDES.search(lines[n])]
    fitting = [[claim for claim in line if shape.fits(claim.value)] for line in said]
    firm = [n for n in filled if any(claim.force >= Force.FORMULA for claim in fitting[n])]
    wanted = [n for n in filled if any(_wanted(claim, shape) for claim in fitting[n])]
    summed_up = any(re.match("综上|答:", lines[n]) for n in filled)
    last = max(cued if summed_up and cued else cued + firm + wanted or filled)
    named = [n for n in wanted if any(_wanted(claim, shape) > 1 for claim in fitting[n])]
    worded = not said[last][-1].name
    earlier = [n for n in wanted if (n in cued or not n) and (n in named or worded)]
    if last in wanted or not earlier or len(shape.slots) > 1:
        return last
    elsewhere = all(
        _differ(ours, theirs) for ours in said[last] for theirs in said[earlier[-1]][-1:]
    )
    renamed = elsewhere and all(claim.name or topics(claim.about) for claim in said[last])
    return earlier[-1] if last not in cued or renamed else last


def _wanted(claim: Claim, shape: Shape) -> int:
    """2 if a claim goes by the name that the gold or the question uses, 1 if by the same words."""
    asked, title = shape.request, shape.slots[0].title
    if topics_clash(claim.about, title or asked):
        return 0
    name = compact(claim.name).strip("|")
    marked = compact(asked).replace(name, "\0") if name else ""
    if name and (spelling(claim.name) == spelling(title) or _ASKS_FOR_MARK.search(marked)):
        return 2
    if topics(claim.about) & topics(title):
        return 2
    return int(
        bool(topics(claim.about) & topics(asked)) or len(terms(claim.subject) & terms(asked)) > 2
    )


def _stated(said: list[list[Claim]], shape: Shape) -> Found:
    """The answer in the last sentence; the others may hold more of a several-part one."""
    if len(shape.slots) > 1:
        return _gathered(said, shape)
    main = [claim for claim in said[-1] if claim.force > Force.CIRCUMSTANCE] or said[-1]
    # After "so", what came before is working, unless it is what was asked for by name.
    named = [x for x in said[-1] if _wanted(x, shape) > 1 and x.step >= main[-1].step - 1]
    late = [claim for claim in main if claim.step == main[-1].step]
    pool = [x for x in said[-1] if x in late or (x in named and all(_differ(x, y) for y in late))]
    pool += [x for x in named if x.force == Force.CIRCUMSTANCE and x not in pool]
    given = set(re.findall(r"\d+(?:\.\d+)?", shape.question))

    def rank(claim: Claim) -> tuple[int, ...]:
        new = claim.force > Force.MENTION or not set(re.findall(r"[\d.]+", claim.text)) <= given
        declared = claim.subject.strip() == "is" and not claim.listed
        return (
            declared,
            shape.fits(claim.value) and not re.match(say.MODIFIES, claim.text),
            _wanted(claim, shape),
            claim.force,
            new,
        )

    top = max(map(rank, pool))
    *others, chosen = [claim for claim in pool if rank(claim) == top]
    # Of several formulas the last is the result. Several statements stand side by side.
    peers = others if chosen.force != Force.FORMULA or chosen.listed else []
    if not chosen.subject and chosen.name and family_of(chosen.value) == "number":
        peers += [x for x in _run(said, chosen)[-2:-1] if x.text.count("=") == 1]
    rivals = tuple(claim.text for claim in said[-1] if claim.force >= Force.FORMULA)
    return Found("conclusion", _labelled(chosen, shape), rivals, tuple(x.text for x in peers))


def _labelled(claim: Claim, shape: Shape) -> str:
    """A claim's text, under its topic if the gold has one."""
    about = sorted(topics(claim.about)) if any(topics(x.title) for x in shape.slots) else ()
    return f"{' '.join(about)}: {claim.text}" if about and not claim.value.label else claim.text


def _run(said: list[list[Claim]], last: Claim) -> list[Claim]:
    """The claims like the last, in as many sentences before it as each have one."""
    run: list[Claim] = []
    for line in reversed(said):
        like = [x for x in line if not _differ(x, last) and stem(x.name) == stem(last.name)]
        like = [x for x in like if x.force >= min(last.force, Force.FORMULA)]
        run = like + run
        if not like or any(claim.step for claim in like):
            break
    return run


def _gathered(said: list[list[Claim]], shape: Shape) -> Found:
    """Several answers: one list, a run of roots, or the latest value for each slot."""
    closing, wanted = [x for x in said[-1] if shape.fits(x.value)] or said[-1], len(shape.slots)
    last = ([claim for claim in closing if claim.force >= Force.FORMULA] or closing)[-1]
    run = [last] if len(answers_in(last.value)) >= wanted else _run(said, last)
    texts = list(dict.fromkeys(claim.text for claim in run))
    count = sum(len(answers_in(read(text))) for text in texts)
    if count >= wanted and (run == [last] or not shape.apart):
        return Found(
            "conclusion", ", ".join(texts), (", ".join(texts[-wanted:]),), whole=not run[1:]
        )
    pool = [x for line in said[:-1] for x in line if x.force >= Force.MENTION] + closing
    titles, picks = [slot.title for slot in shape.slots], dict[int, Claim]()
    for claim in pool:
        n = owner(claim.about, titles)
        if n is not None and family_of(claim.value) == shape.slots[n].family:
            picks[n] = claim
    for n in reversed(range(wanted)):
        free = [x for x in pool if x.force >= Force.FORMULA or x in closing]
        free = [x for x in free if family_of(x.value) == shape.slots[n].family]
        free = [x for x in free if x.text not in {pick.text for pick in picks.values()}]
        if n not in picks and free and shape.apart:
            picks[n] = free[-1]
    if len(picks) < wanted:
        chosen = ", ".join(claim.text for claim in closing if claim.step == last.step)
    else:
        chosen = "; ".join(_labelled(picks[n], shape) for n in range(wanted))
    return Found("conclusion", chosen, tuple(claim.text for claim in pool), whole=False)


def _worded(lines: list[str], shape: Shape) -> Finding:
    """The statement or the phrase that some sentences open or conclude with."""
    if shape.family == "circled":
        marks = chosen_marks(lines, shape.request)
        return Found("conclusion", marks or lines[-1])
    recent = [line for line in lines[-4:] if _CONCLUDES.search(line) and not line.endswith("?")]
    ends = [_after_cue(line) for line in recent or lines[-1:]]
    if shape.family != "words":
        for line in (*ends[::-1], lines[0]):
            if stated := asserted(shape.family, line):
                return Found("conclusion", trim(stated))
    return Found("conclusion", trim(ends[-1]))
