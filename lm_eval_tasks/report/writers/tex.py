"""Any text as LaTeX that compiles with every engine, and needs no package."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import groupby

from lm_eval_tasks.runs.escaping import one_line
from mathflow_models.text.spellings import LOOK_ALIKES

OTHER_SCRIPT = r"\mathflowscript"
PREAMBLE = (
    "% Needs \\usepackage{booktabs,graphicx}. pdfLaTeX prints a placeholder for other scripts;\n"
    "% XeLaTeX and LuaLaTeX print them, given a font that has them.\n"
    rf"\providecommand{{{OTHER_SCRIPT}}}[2]{{\ifdefined\Umathcode #1\else #2\fi}}%"
)
SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"

_MATHS = (
    "×times ·cdot ÷div ±pm ∓mp ≤le ≥ge ≠ne ≈approx ≡equiv √surd ∞infty ∈in ∉notin ∪cup ∩cap "
    "⊂subset ⊆subseteq ∅emptyset ∠angle △triangle ⊙odot ∥parallel ⊥perp ∽sim ≌cong ⌒frown "
    "→to ←gets ⇒Rightarrow ⇔Leftrightarrow ∑sum ∫int ∂partial ∀forall ∃exists ⌊lfloor ⌋rfloor "
    "⌈lceil ⌉rceil αalpha βbeta γgamma δdelta εvarepsilon ζzeta ηeta θtheta κkappa λlambda μmu "
    "νnu ξxi πpi ρrho σsigma τtau φvarphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΠPi "
    "ΣSigma ΦPhi ΩOmega"
)
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_ESCAPES = (
    {character: f"\\{character}" for character in "#$%&_{}"}
    # After a line break, LaTeX would read `[` and `*` as its options.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {entry[0]: rf"$\{entry[1:]}$" for entry in _MATHS.split()}
    | {
        letter: rf"{{\{name}}}"
        for letter, name in zip("ßøØæłŁı", ["ss", "o", "O", "ae", "l", "L", "i"], strict=True)
    }
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "−": "$-$",
        "–": "--",
        "—": "---",
        "†": r"$^\dagger$",
        "…": r"\dots{}",
        "°": r"$^\circ$",
        "、": ", ",
        "。": ". ",
    }
)
_UNKNOWN = re.compile(r"[^\x00-\x7f]+")


def text(raw: str) -> str:
    known = "".join(map(_character, unicodedata.normalize("NFC", one_line(raw))))
    return _UNKNOWN.sub(lambda run: f"{OTHER_SCRIPT}{{{run[0]}}}{{{_placeholder(run[0])}}}", known)


def line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def tabular(sides: str, headings: Sequence[str], names: Iterable[str], body: Iterable[str]) -> str:
    """Neighbours with the same one of `headings` share it, above their own `names`."""
    lines = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule"]
    if any(headings):
        spans, left = [(name, len(list(own))) for name, own in groupby(headings)], 0
        lines.append(line(rf"\multicolumn{{{count}}}{{c}}{{{name}}}" for name, count in spans))
        for name, count in spans:
            lines += [rf"\cmidrule(lr){{{left + 1}-{left + count}}}"] if name else []
            left += count
    return "\n".join([*lines, line(names), r"\midrule", *body, r"\bottomrule", r"\end{tabular}"])


def stack(lines: Iterable[str], side: str, anchor: str = "t") -> str:
    return (
        rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"
    )


def _character(character: str) -> str:
    if character in _ESCAPES or character.isascii():
        return _ESCAPES.get(character, character)
    base, *marks = list(unicodedata.normalize("NFD", character))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    plain = LOOK_ALIKES.get(character) or unicodedata.normalize("NFKC", character)
    if not all(part.isascii() or part in _ESCAPES for part in plain.replace("⁄", "/")):
        return character
    written = "".join(_ESCAPES.get(part, part) for part in plain.replace("⁄", "/"))
    kind = unicodedata.decomposition(character).partition(" ")[0]
    shift = {"<super>": "textsuperscript", "<sub>": "textsubscript"}.get(kind)
    return (
        rf"\{shift}{{{written}}}" if shift else f" {written}" if kind == "<fraction>" else written
    )


def _placeholder(run: str) -> str:
    if not run[1:]:
        return f"[U+{ord(run):04X}]"
    return f"[{unicodedata.name(run[0], 'other').split()[0].replace('ARABIC', 'Arabic')} text]"
