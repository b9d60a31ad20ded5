"""A value in any form and any sentence is correct against itself, and never once it is changed."""

from hypothesis import given, settings
from hypothesis import strategies as st

from lm_eval_tasks.grading import grade

# Each kind of value has its forms, which all mean the same, and then some near misses. The letters
# p, q and r stand for three rising numbers.
KINDS = [
    (["<p>", "<p>.0", r"\frac{<p>}{1}", r"<p>\text{ cm}"], ["-<p>", "<p>0", "<p>.5", "<p>x"]),
    ([r"-\frac{<p>}{<q>}", "-<p>/<q>", "负<q>分之<p>"], ["<p>/<q>", "-<q>/<p>", "-<p>", "-<q>"]),
    ([r"<p>\sqrt{<q>}", "<p>√<q>", "<p>倍根号<q>"], ["<p>", r"\sqrt{<q>}", r"<p>+\sqrt{<q>}"]),
    ([r"<p>\pi", "<p>π", r"\pi\times <p>"], ["<p>", r"\pi", r"\frac{\pi}{<p>}"]),
    (["<p>x^2+<q>", "<q>+<p>x²", r"<p>x^{2} + <q>"], ["<p>x+<q>", "<p>y^2+<q>", "<p>x^2"]),
    (["y=<p>x+<q>", "<p>x-y+<q>=0"], ["y=<p>x-<q>", "x=<p>y+<q>", "y><p>x+<q>", "y=<p>x"]),
    (
        [r"<p>\le x<<q>", "[<p>, <q>)", r"x\in[<p>,<q>)", r"\{x\mid <p>\leq x\lt <q>\}"],
        ["(<p>, <q>)", "[<p>, <q>]", "x<<q>", r"x\ge <p>", "[-<p>, <q>)"],
    ),
    (
        [r"(-\infty,<p>)\cup(<q>,+\infty)", "x<<p>或x><q>", r"x<<p> \text{ or } x><q>"],
        ["x<<p>", "x><q>", "(<p>, <q>)", r"(-\infty,<p>]\cup(<q>,+\infty)"],
    ),
    (["(<p>, -<q>)", r"\left(<p>,-<q>\right)"], ["(-<q>, <p>)", "(<p>, <q>)", "<p>"]),
    (
        ["x=<p>或x=<q>", "x_1=<p>, x_2=<q>", "<q> or <p>"],
        ["x=<p>", "<q>", "<p>或<r>", "x=<p>或x=<q>或x=<r>"],
    ),
    (["a=<p>, b=<q>", "b=<q>，a=<p>"], ["a=<q>, b=<p>", "a=<p>", "b=<q>", "a=<p>, c=<q>"]),
    (
        ["(1) <p>; (2) <q>; (3) <r>", "（1）<p>；（2）<q>；（3）<r>"],
        ["(1) <p>; (2) <q>", "(1) <p>; (2) <r>; (3) <q>", "<r>", "(1) <p>; (2) -<q>; (3) <r>"],
    ),
    (["<p>:<q>", "<p>∶<q>"], ["<q>:<p>", "<p>", "<p>:<q>:<r>"]),
    (["∠ABC=∠DEF", r"\angle FED=\angle CBA"], ["∠BAC=∠DEF", "∠DEF", "∠ABC>∠DEF"]),
    (["AB∥CD", r"DC\parallel AB"], ["AB⊥CD", "AC∥BD", "AB=CD", "CD"]),
    (["①③", "③①", "①、③", "①和③"], ["①", "①②③", "②③"]),
    (["北偏东<p>°", "N<p>°E"], ["北偏西<p>°", "南偏东<p>°", "<p>°E"]),
]
SENTENCES = [
    r"\boxed{%s}", r"Done. $$\boxed{%s}$$ I hope that this helps!", "The answer is $%s$.",
    "**Final answer:** %s", "<answer>%s</answer>", "<think>Is it 1?</think>\nAnswer: %s",
    "答案为%s。", "由题意可得。\n故答案为：$%s$．", "【答案】%s\n【解析】略", "پاسخ: %s", "%s",
]  # fmt: skip
PRIMES = [3, 5, 7, 11, 13, 17, 23, 31, 43, 59, 71]
numbers = st.lists(st.sampled_from(PRIMES), min_size=3, max_size=3, unique=True).map(sorted)


def filled(form, values):
    for letter, value in zip("pqr", values, strict=True):
        form = form.replace(f"<{letter}>", str(value))
    return form


@settings(max_examples=600)
@given(st.sampled_from(KINDS), numbers, st.sampled_from(SENTENCES), st.data())
def test_every_form_is_correct_and_no_change_is(kind, values, sentence, data):
    forms, misses = map(st.sampled_from, kind)
    form, gold = data.draw(forms), filled(data.draw(forms), values)
    assert grade(sentence % filled(form, values), gold).correct

    miss = filled(data.draw(misses), values)
    assert not grade(sentence % miss, gold).correct
    # A numbered part for which the gold has no answer is not judged.
    if not miss.startswith("(1)"):
        assert not grade(sentence % filled(form, values), miss).correct

    for place in (n for n, letter in enumerate("pqr") if f"<{letter}>" in form):
        changed = [value + (n == place) for n, value in enumerate(values)]
        assert not grade(sentence % filled(form, changed), gold).correct


PIECES = [
    r"\boxed{%s}", "The answer is %s.", "So x = %s.", "Final answer: %s", "<answer>%s</answer>",
    "Question: did I halve %s? No.", "Wait, that is wrong. It is %s.", "Maybe %s.", "答案是%s。",
    "1. We get %s.", "2. Then it is %s.", "The area is %s.", "Check: %s fits.", "%s", "or %s",
    "<think>It is %s.", "</think>", "所以 x=%s。", "There are %s apples.", "\nProblem: Find %s.",
]  # fmt: skip


@settings(max_examples=400)
@given(
    st.lists(st.tuples(st.sampled_from(PIECES), st.integers(0, 2)), min_size=1, max_size=5),
    st.sampled_from(["\n", " ", "\n\n"]),
    st.sampled_from([None, "Find x.", "What is the area?"]),
)
def test_no_reply_is_correct_against_two_unequal_golds(pieces, gap, question):
    def reply(values):
        return gap.join(piece.replace("%s", values[n]) for piece, n in pieces)

    values = ["12", "24", "35"]
    golds = [*values, "12, 24", "12, 35", "24, 35", "12, 24, 35"]
    assert sum(grade(reply(values), gold, None, question).correct for gold in golds) <= 1
    for said in (reply("ABC"), reply(values)):
        assert sum(grade(said, gold, values, question).correct for gold in "ABC") <= 1
