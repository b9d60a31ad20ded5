"""Text in both languages, and the stock phrases of exam questions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Language = Literal["zh", "en"]


@dataclass(frozen=True)
class Text:
    """The same words in English and Chinese.

    A capital letter with no small letter after it names a point, and is relettered.
    """

    en: str
    zh: str

    def __getitem__(self, language: Language) -> str:
        return self.en if language == "en" else self.zh


@dataclass(frozen=True)
class Statement:
    """A fact in symbols, which decides its mark in the diagram, and the words that state it."""

    fact: str
    words: Text
    caption: Text | None = None


@dataclass(frozen=True)
class Step:
    """A step of a solution: a reason in English and Chinese, and what follows from it.

    `result` is checked against the figure's coordinates.
    """

    en: str
    zh: str
    result: str

    def __getitem__(self, language: Language) -> str:
        if language == "en":
            return f"{self.en}, so {self.result}."
        joint = "得" if self.zh.startswith("由") else "所以"
        return f"{self.zh}，{joint}{self.result}。"


def statement(fact: str | Statement) -> Statement:
    """A bare fact as a statement, whose words are its symbols."""
    return fact if isinstance(fact, Statement) else Statement(fact, Text(fact, fact))


def midpoint(point: str, segment: str) -> Statement:
    words = Text(f"{point} is the midpoint of {segment}", f"{point}是{segment}的中点")
    return Statement(f"{segment[0]}{point} = {point}{segment[1]}", words)


def bisects(ray: str, angle: str) -> Statement:
    fact = f"∠{angle[:2]}{ray[1]} = ∠{ray[1]}{angle[1:]}"
    return Statement(fact, Text(f"{ray} bisects ∠{angle}", f"{ray}平分∠{angle}"))


def area(triangle: str, value: object) -> Statement:
    words = Text(f"the area of △{triangle} is {value}", f"△{triangle}的面积为{value}")
    caption = f"S△{triangle} = {value}"
    return Statement(f"area({triangle}) = {value}", words, Text(caption, caption))


def located(point: str, x: object, y: object) -> Statement:
    pair = f"({x}, {y})"
    words = Text(f"{point} has coordinates {pair}", f"点{point}的坐标为{pair}")
    return Statement(point + pair, words)


def graph(equation: str, en: str, zh: str) -> Statement:
    return Statement(
        equation, Text(f"the {en} has equation {equation}", f"{zh}的解析式为{equation}")
    )


def represents(point: str, value: object) -> Statement:
    words = Text(f"point {point} represents {value}", f"点{point}表示的数是{value}")
    return Statement(f"{point} = {value}", words)


def sentence(opening: Text, statements: Sequence[Statement], language: Language) -> str:
    """The statements in one sentence, after an opening such as "It is given that"."""
    clauses = [item.words[language] for item in statements]
    if language == "zh":
        return f"{opening.zh}{'，'.join(clauses)}。"
    *earlier, last = clauses
    listed = f"{', '.join(earlier)} and {last}" if earlier else last
    return f"{opening.en} {listed}."


def reletter(text: str, letters: dict[str, str]) -> str:
    """The text with each point's letter replaced."""
    return re.sub("[A-Z](?![a-z])", lambda match: letters.get(match[0], match[0]), text)
