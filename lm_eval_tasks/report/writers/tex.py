"""Pieces of LaTeX: any text in a form that every engine compiles, and the frame of a table."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from lm_eval_tasks.runs.escaping import one_line
from mathflow_models.text import LOOK_ALIKES

OTHER_SCRIPT = r"\mathflowscript"
PREAMBLE = (
    "% Needs \\usepackage{booktabs,graphicx}. pdfLaTeX prints a placeholder for other scripts;\n"
    "% XeLaTeX and LuaLaTeX print them, given a font that has them.\n"
    rf"\providecommand{{{OTHER_SCRIPT}}}[2]{{\ifdefined\Umathcode #1\else #2\fi}}%"
)

# pylatexenc does worse on real answers. For ∽, ≌, ∴ and □ it writes commands that stop pdfLaTeX
# without further packages. It leaves Chinese punctuation as it is, and guards no `[`, `*` or `|`.
# Each entry is a character and then the name of its command.
_MATHS = (
    "×times ·cdot ÷div ±pm ∓mp ≤le ≥ge ≠ne ≈approx ≡equiv √surd ∞infty ∈in ∉notin ∪cup ∩cap "
    "⊂subset ⊆subseteq ∅emptyset ∠angle △triangle ⊙odot ∥parallel ⊥perp ∽sim ≌cong ⌒frown "
    "→to ←gets ⇒Rightarrow ⇔Leftrightarrow ∑sum ∫int ∂partial ∀forall ∃exists ⌊lfloor ⌋rfloor "
    "⌈lceil ⌉rceil αalpha βbeta γgamma δdelta εvarepsilon ζzeta ηeta θtheta κkappa λlambda μmu "
    "νnu ξxi πpi ρrho σsigma τtau φvarphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΠPi "
    "ΣSigma ΦPhi ΩOmega"
)
_ACCENTS = {
    "\N{COMBINING GRAVE ACCENT}": "`",
    "\N{COMBINING ACUTE ACCENT}": "'",
    "\N{COMBINING CIRCUMFLEX ACCENT}": "^",
    "\N{COMBINING TILDE}": "~",
    "\N{COMBINING MACRON}": "=",
    "\N{COMBINING BREVE}": "u",
    "\N{COMBINING DOT ABOVE}": ".",
    "\N{COMBINING DIAERESIS}": '"',
    "\N{COMBINING RING ABOVE}": "r",
    "\N{COMBINING DOUBLE ACUTE ACCENT}": "H",
    "\N{COMBINING CARON}": "v",
    "\N{COMBINING CEDILLA}": "c",
}
_LETTERS = {"ß": "ss", "ø": "o", "Ø": "O", "æ": "ae", "ł": "l", "Ł": "L", "ı": "i"}
_ESCAPES = (
    {character: f"\\{character}" for character in "#$%&_{}"}
    # After a line break, LaTeX would read `[` and `*` as its options.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {entry[0]: rf"$\{entry[1:]}$" for entry in _MATHS.split()}
    | {letter: rf"{{\{name}}}" for letter, name in _LETTERS.items()}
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


class ColumnHead(NamedTuple):
    """A column's alignment, its heading, and the heading that it shares with its neighbours."""

    side: str
    heading: str
    shared_heading: str = ""


def text(raw: str) -> str:
    """Untrusted text as one line of LaTeX, which needs no package."""
    known = "".join(map(_character, unicodedata.normalize("NFC", one_line(raw))))
    return _UNKNOWN.sub(lambda run: f"{OTHER_SCRIPT}{{{run[0]}}}{{{_placeholder(run[0])}}}", known)


def line(cells: Iterable[str]) -> str:
    """One row of a tabular."""
    return " & ".join(cells) + r" \\"


def tabular(heads: Sequence[ColumnHead], body: Iterable[str]) -> str:
    """A table with booktabs' rules."""
    sides = "".join(head.side for head in heads)
    lines = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule"]
    if any(head.shared_heading for head in heads):
        lines += _shared_headings(heads)
    lines += [line(head.heading for head in heads), r"\midrule"]
    return "\n".join([*lines, *body, r"\bottomrule", r"\end{tabular}"])


def stack(lines: Iterable[str], side: str, anchor: str = "t") -> str:
    """Several lines in one cell."""
    body = r"\\".join(lines)
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{body}\end{{tabular}}"


def one_below_another(tabulars: Sequence[str]) -> str:
    """Tabulars in one box, so that they shrink alike."""
    if len(tabulars) == 1:
        return tabulars[0]
    gap = r"\\\noalign{\medskip}" + "\n"
    return stack([gap.join(tabulars)], "l")


def shrunk_to_fit(box: str) -> str:
    """A box that is scaled down if it is wider than the line."""
    return r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%" + f"\n{box}}}"


def _shared_headings(heads: Sequence[ColumnHead]) -> list[str]:
    cells = []
    rules = []
    first = 1
    for heading, below in groupby(head.shared_heading for head in heads):
        count = len(list(below))
        cells.append(rf"\multicolumn{{{count}}}{{c}}{{{heading}}}")
        if heading:
            rules.append(rf"\cmidrule(lr){{{first}-{first + count - 1}}}")
        first += count
    return [line(cells), *rules]


def _character(character: str) -> str:
    """A character as LaTeX, or unchanged if there is no command for it."""
    if character in _ESCAPES or character.isascii():
        return _ESCAPES.get(character, character)
    base, *marks = list(unicodedata.normalize("NFD", character))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    plain = LOOK_ALIKES.get(character) or unicodedata.normalize("NFKC", character)
    plain = plain.replace("\N{FRACTION SLASH}", "/")
    if not all(part.isascii() or part in _ESCAPES for part in plain):
        return character
    written = "".join(_ESCAPES.get(part, part) for part in plain)
    match unicodedata.decomposition(character).partition(" ")[0]:
        case "<super>":
            return rf"\textsuperscript{{{written}}}"
        case "<sub>":
            return rf"\textsubscript{{{written}}}"
        case "<fraction>":
            # Without the space, 1½ would read as 11/2.
            return f" {written}"
    return written


def _placeholder(run: str) -> str:
    """What pdfLaTeX prints for characters of another script."""
    if len(run) == 1:
        return f"[U+{ord(run):04X}]"
    script = unicodedata.name(run[0], "other").split()[0]
    return f"[{script.replace('ARABIC', 'Arabic')} text]"
