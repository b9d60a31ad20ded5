"""Options that a data set stores under keys: their order, and the one that a gold's key names."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from string import ascii_lowercase, ascii_uppercase
from typing import Any

from lm_eval_tasks.grading.golds import MISSING_VALUES, written
from lm_eval_tasks.grading.options import resolve_gold
from lm_eval_tasks.grading.verdict import STATUS, Labels, Verdict
from mathflow_models.errors import UserError

MAX_OPTIONS = len(ascii_uppercase)
LIST_COLUMNS = ("choices", "options", "answer_choices", "answer_options", "选项")
"""The usual names of a column that holds all of a question's options."""

_WORD = r"(?:answer_?)?(?:options?|choices?)|opt?|alternative|answer|ans|选项"
_WORD_AND_KEY = re.compile(rf"(?P<word>{_WORD})[ _.-]?[(\[]?(?P<key>[a-z]|\d\d?)[)\]]?")
_KEY_AND_WORD = re.compile(r"(?P<key>[a-z])[ _]?(?P<word>option|choice|选项)")
_BARE_KEY = re.compile(r"(?P<word>)\(?(?P<key>[a-z]|\d\d?)\)?")
_SEQUENCES = [
    ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"],
    ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"],
    ["1st", "2nd", "3rd", *(f"{number}th" for number in range(4, 11))],
    ["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x"],
    ["الف", "ب", "ج", "د"],
    list("甲乙丙丁戊己庚辛壬癸"),
    list("一二三四五六七八九十"),
    list("αβγδεζηθικ"),
    list("абвгдежзик"),
    list(ascii_lowercase),
]
_LABELLED = re.compile(r"(?s)(?:[(（]([A-Z])[)）]|([A-Z])\s*(?:[.．)）]|([、:：])))\s*(.+)")
_FILLERS = ("None", "null", "NULL", "NA", "N/A", "n/a", "-")


class AmbiguousGold(UserError):
    """A gold that is one option's key and another's text."""


@dataclass(frozen=True)
class KeyedOptions:
    """A question's options in their order, with the keys under which the data set has them."""

    texts: list[str | None]
    """The text of option A, B and so on. It is None where the data set has no such option."""
    places: dict[str, int]
    """The index in `texts` of each key, as `plain_key` writes it."""

    @property
    def choices(self) -> list[str]:
        """The texts as the grader takes them, with an empty one for each absent option."""
        return [text or "" for text in self.texts]

    @property
    def is_lettered(self) -> bool:
        """Whether each option's key is the letter of its place."""
        return all(key == ascii_lowercase[place] for key, place in self.places.items())

    def with_keys(self, text: str) -> tuple[int, ...] | None:
        """The options whose keys make up a text, as in `3`, `1, 3` or `甲丙`."""
        whole = plain_key(text)
        readings = [[whole], [plain_key(part) for part in re.split(r"[\s,;、，；]+", text.strip())]]
        if not whole.isascii() and whole.isalpha():
            readings.append(list(whole))
        for keys in readings:
            if all(key in self.places for key in keys):
                return tuple(sorted({self.places[key] for key in keys}))
        return None

    def resolve(self, gold: str, labels: Labels = "letters") -> tuple[int, ...] | None:
        """The options that a gold names by key, letter or text, or None if it names none.

        `labels` is "numbers" if the model saw numbered options, so that a number is a key.
        """
        by_key = self.with_keys(gold)
        by_text = resolve_gold(gold, self.choices, labels)
        if self.is_lettered:
            return by_text or by_key
        if by_key and by_text and by_key != by_text and labels == "letters":
            keyed, worded = self._quoted(by_key), self._quoted(by_text)
            raise AmbiguousGold(
                f"the answer {gold!r:.40} is ambiguous: as a key it names the option {keyed}, and "
                f"as it is written the option {worded}"
            )
        return by_key or by_text

    def _quoted(self, indices: Sequence[int]) -> str:
        return " and ".join(f"{self.texts[index]!r:.40}" for index in indices)

    def gold_for(self, gold: str, indices: Sequence[int] | None, labels: Labels = "letters") -> str:
        """`gold` itself if the grader reads it as these options, and otherwise their letters."""
        if not indices or resolve_gold(gold, self.choices, labels) == tuple(indices):
            return gold
        return ", ".join(ascii_uppercase[index] for index in indices)

    def graded_by_key(self, verdict: Verdict, gold: str, labels: Labels = "letters") -> Verdict:
        """The verdict on a response that may answer with a key such as 丙, as the gold does."""
        said = verdict.extracted or ""
        is_doubted = verdict.rule.endswith(("truncated", "ambiguous", "conflict"))
        if self.is_lettered or is_doubted or not (self.with_keys(gold) and self.with_keys(said)):
            return verdict
        rule = f"{verdict.rule.partition('/')[0]}/key"
        try:
            same = self.resolve(said, labels) == self.with_keys(gold)
        except AmbiguousGold:
            could_be_right = self.with_keys(said) == self.with_keys(gold) or verdict.correct
            return replace(verdict, status="undecided" if could_be_right else "wrong", rule=rule)
        return replace(verdict, status=STATUS[same], rule=rule)


def read_keyed(
    given: Mapping[Any, Any] | Iterable[Any], to_text: Callable[[Any], str] | None = None
) -> KeyedOptions:
    """Read options from an object by key, or from a list of texts, pairs or labelled records.

    Letters and numbers from 1 keep their places, so `{A, B, D}` leaves C absent. Other keys that
    count are put in order, and any others stay as they came. `to_text` writes one option.
    """
    entries = _entries(given)
    if len(entries) > MAX_OPTIONS:
        raise UserError(f"there are {len(entries)} options, and at most {MAX_OPTIONS} have letters")
    texts = _texts([value for _, value in entries], to_text or _written_option)
    keys = [plain_key(key) for key, _ in entries if key is not None]
    if not keys and (labelled := _out_of_sequence(texts)):
        return read_keyed(labelled)
    if len(set(keys)) < len(keys):
        raise UserError(f"two options have the same key, among {', '.join(keys):.80}")
    places = _places(keys) if keys else range(len(texts))
    by_place = dict(zip(places, texts, strict=True))
    ordered = [by_place.get(place) for place in range(max(places, default=-1) + 1)]
    return KeyedOptions(without_letters(ordered), dict(zip(keys, places, strict=False)))


def plain_key(key: object) -> str:
    """A key in one spelling: `(B)`, `Ｂ.` and `option_b` are `b`, and `②` and `2.0` are `2`."""
    text = unicodedata.normalize("NFKC", str(key)).casefold().strip(" ()[]【】.:、")
    if found := _WORD_AND_KEY.fullmatch(text) or _KEY_AND_WORD.fullmatch(text):
        text = found["key"]
    number = re.fullmatch(r"(\d{1,9})(?:\.0)?", text)
    return str(int(number[1])) if number else text


def keyed_columns(names: Iterable[str]) -> list[str]:
    """The columns that hold one option each, such as `A` to `D` or `option_1` to `option_4`."""
    # Columns are of one family if they have the same word, and all have numbers or all letters.
    families: dict[tuple[bool, str], dict[int, str]] = {}
    for name in names:
        plain = unicodedata.normalize("NFKC", name).casefold()
        found = (
            _WORD_AND_KEY.fullmatch(plain)
            or _KEY_AND_WORD.fullmatch(plain)
            or _BARE_KEY.fullmatch(plain)
        )
        if found:
            key = found["key"]
            is_numbered = key.isdecimal()
            number = int(key) if is_numbered else ascii_lowercase.index(key) + 1
            families.setdefault((is_numbered, found["word"]), {})[number] = name
    # answer_1 and answer_2 are more often the parts of one answer.
    families.pop((True, "answer"), None)
    for (_, word), family in sorted(families.items()):
        numbers = sorted(family) if word else _unbroken_run(sorted(family))
        if len(numbers) > 1 and (word or {1, 2} <= family.keys()):
            return [family[number] for number in numbers]
    return []


def _unbroken_run(numbers: list[int]) -> list[int]:
    """Rising numbers up to the first wide gap. A lone x or n after A to D is some other column."""
    run: list[int] = []
    previous = 0
    for number in numbers:
        if number > previous + 2:
            break
        run.append(number)
        previous = number
    return run


def without_letters(texts: Sequence[str | None]) -> list[str | None]:
    """The options without their own letters, if all carry one, as in `A. 3` or `(B) 4`."""
    bare: list[str | None] = []
    for letter, text in zip(ascii_uppercase, texts, strict=False):
        found = _LABELLED.fullmatch(text or "")
        if text and not (found and letter in found.group(1, 2)):
            return list(texts)
        bare.append(found[4] if found else text)
    return bare


def _entries(given: Mapping[Any, Any] | Iterable[Any]) -> list[tuple[Any, Any]]:
    """Each option's key, which a plain list lacks, and its value."""
    if isinstance(given, Mapping):
        parallel = _key_and_text(given)
        if parallel and all(isinstance(part, list) for part in parallel):
            if len(parallel[0]) != len(parallel[1]):
                raise UserError("the options have not as many labels as texts")
            return list(zip(*parallel, strict=True))
        return list(given.items())
    values = list(given)
    pairs = [pair for value in values if (pair := _key_and_text(value))]
    return pairs if len(pairs) == len(values) else [(None, value) for value in values]


def _key_and_text(value: Any) -> tuple[Any, Any] | None:
    """The two parts of `{"label": "A", "text": "3"}`, or of the pair that Arrow's maps hold."""
    if isinstance(value, tuple) and len(value) == 2 and isinstance(value[0], str):
        return value[0], value[1]
    if not isinstance(value, Mapping):
        return None
    keys = [value[name] for name in ("label", "key", "letter", "id") if name in value]
    texts = [value[name] for name in ("text", "content", "value") if name in value]
    # A further field, such as a picture, would be lost.
    is_whole = sum(field is not None for field in value.values()) <= 2
    return (keys[0], texts[0]) if keys and texts and is_whole else None


def _written_option(value: Any) -> str:
    return written(value, "An option")


def _is_null(value: Any) -> bool:
    return value is None or (isinstance(value, Real) and str(value) == "nan")


def _texts(values: Sequence[Any], to_text: Callable[[Any], str]) -> list[str | None]:
    """The text of each option, or None if it is absent.

    One "None" may be an answer, but several only fill places.
    """
    texts = [None if _is_null(value) else to_text(value) for value in values]
    absent = [*MISSING_VALUES, *(filler for filler in _FILLERS if texts.count(filler) > 1)]
    return [None if text in absent else text for text in texts]


def _out_of_sequence(texts: Sequence[str | None]) -> dict[str, str] | None:
    """Options by the letters that they carry, if those are shuffled or skip one."""
    present = [text for text in texts if text]
    labelled = (_LABELLED.fullmatch(text) for text in present)
    # `B、C` and `B:C` are as likely to be two points or a ratio.
    by_letter = {found[1] or found[2]: found[4] for found in labelled if found and not found[3]}
    letters = "".join(by_letter)
    if len(letters) < max(2, len(present)) or ascii_uppercase.startswith(letters):
        return None
    # Initials, as in "A. Smith" and "T. Jones", are far apart.
    is_run = "A" in letters and ascii_uppercase.index(max(letters)) <= len(letters) + 1
    return by_letter if is_run else None


def _places(keys: Sequence[str]) -> Sequence[int]:
    """The index that each key gives its option."""
    if set(keys) <= set(ascii_lowercase) and ("a" in keys or max(keys) <= "j"):
        return [ascii_lowercase.index(key) for key in keys]
    if all(key.isdecimal() for key in keys):
        ranks = [int(key[:20]) for key in keys]
        if min(ranks) == 1 and max(ranks) <= MAX_OPTIONS:
            return [rank - 1 for rank in ranks]
    elif sequence := next((known for known in _SEQUENCES if set(keys) <= set(known)), None):
        ranks = [sequence.index(key) for key in keys]
    else:
        return range(len(keys))
    order = sorted(range(len(keys)), key=ranks.__getitem__)
    return [order.index(index) for index in range(len(keys))]
