"""The words that the rules know, in English, Chinese and Persian, as fragments of patterns."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from mathflow_models.text import HAN, PERSIAN


def either(*fragments: str) -> str:
    """A pattern that matches any one of some patterns."""
    return f"(?:{'|'.join(fragments)})"


def words(spaced: str, chinese: str = "") -> str:
    """A pattern of whole English or Persian words in any case, or of Chinese ones anywhere."""
    letter = f"[A-Za-z{PERSIAN}]"
    # Asking for a letter first spares the search from trying each word at every other character.
    whole = f"(?={letter})(?<!{letter})(?i:{spaced})(?!{letter})"
    return either(whole, chinese) if chinese else whole


#: A comma that does not group thousands.
COMMA = r"(?<!\d),|,(?!\d{3}(?!\d))"
OR = words("or|یا", "或者?是?")
AND = words("and|و", "以?及|(?<![项之的方总])和|与|并?且")
JOIN = either(OR, AND)
NOT = either(
    words(
        "not|cannot|never|neither|nor|نیست", "不(?!等式|动点|同|变|妨|难|论)|而非|并非|排除|没有"
    ),
    r"n't\b",
)
HEDGE = words("perhaps|maybe|possibly|might be|could (?:also )?be|شاید", "(?<!不)可能是|也许")
ABOUT = words(r"about|approximately|approx\.?|around|roughly|تقریبا", "大?约|近似")
FILLER = words(
    "exactly|only|just|indeed|then|also|clearly|simply|actually|therefore|thus|either|both"
    "|respectively|given by|point|vertex",
    "分别|恰好|点",
)
#: What stands between a thing and its value.
LINK = either(
    words(
        "is|are|was|were|be|equals?|equal to|get|gives?|obtain|totals?|measures|simplifies to"
        r"|(?:has|have|with) an? \w+(?: \w+)? of|برابر(?: است)?(?: با)?",
        "(?<![因认])为|(?<![于但])是|等于|(?<![使取])得[到出]?|即|位于|[最极][大小]值"
        r"|(?<![没所])[有了](?= ?(?:\d|$))|需要?|达到",
    ),
    "[:=≈]",
)
#: Opens what follows from the working.
THEREFORE = words(
    "therefore|thus|hence|so|consequently|finally|in conclusion|in total|بنابراین|پس|در نتیجه",
    "∴|⇒|所以|因此|故(?!事)|综上|从而|于是|可见|^答:",
)
CONCLUDES = re.compile(THEREFORE)
#: Opens a reason or a supposition, whose values are never the answer.
BECAUSE = words(
    "since|because|as|given|if|let|let's|suppose|assume|to (?:find|solve|determine)|find|چون|زیرا",
    "∵|(?:这是)?因为|由于|已知|若|设|令|假设|如果|要使",
)
#: Opens the circumstances of a result, whose values are the answer only if nothing else is.
WHEN = words(
    "when|with|which|where|while|attained|achieved|occurring|such that",
    "当|此时|其中|使得?|等号|取等|这个?最",
)
#: Opens a sentence that comments on an answer already given.
REMARK = words(
    "note|(?:as a |quick |sanity |to )?check|checking|(?:to )?verify|verification|for example"
    "|(?:this|that|these) (?:is|are) the|this (?:makes sense|matches|agrees|is consistent)",
    r"\(?(?:验证|经?检验|验算|注意?:|说明:|例如|点[睛评]|[评备]注|【点|易错|提示|拓展)|此时|这就?是|这两?[个组]",
)
DOUBT = words(
    r"wait|hmm+|hold on|on second thought|let me (?:re-?\w+|double.check|(?:check|try) again)"
    r"|but (?:that|this|then)|(?:doesn't|does not) (?:seem|look|match)|صبر کن",
    "等等[,.。!]|等一下|且慢|重新(?:检查|计算|考虑|审视|思考)|(?:似乎|好像)(?:不对|有)",
)
RETRACTS = either(
    words(
        "(?:that|this)(?:'s| is| was) (?:wrong|incorrect|not right|a mistake)|scratch that"
        "|I made an? (?:mistake|error)|wait,? no|no,? wait|actually,?(?= it(?: is| should)| option)"
        "|I (?:retract|withdraw|take (?:that|it) back|give up|no longer believe|have no idea)"
        "|(?:disregard|ignore) th(?:at|is)(?=[.,;]|$)|I have(?: not|n't) (?:solved|worked it)",
        "(?<![A-J项也都])不对[,。!]|我算错了|我?收回(?:上|这|刚)|更正:|(?<=。)这是(?:错误?|不对)的",
    ),
    "(?i:correction):",
)
#: Opens an account of an answer that is not the response's own.
OF_OTHERS = words(
    r"(?<!but )(?:option|choice) \(?[A-J]|(?:one|you|some\w*|students?) (?:might|may)|tempting"
    "|common (?:mistake|error)",
    "(?<!但)(?:选项 ?[A-J]|[A-J] ?选?项)|易错|常见错误|有人|有的?同学",
)
#: Said of a value that was found and then ruled out.
DISCARDED = words(
    "rejected|reject|discard(?:ed)?|extraneous|invalid|not valid|impossible|contradict(?:s|ion|ing)"
    "|(?:which|that) is (?:wrong|incorrect)|غیر قابل قبول",
    "舍去?|不符?合题意|不符合?|增根|矛盾|这是(?:错误?|不对)的",
)
#: Concludes that what was sought is not there.
NO_SUCH = words("no such|no (?:real )?solutions?|does(?: not|n't) exist", "不存在|无(?:实数)?解")
_CANNOT = words(
    r"(?:can ?not|can't|unable to|impossible to|not possible to) (?:be )?(?:\w+ly )?"
    r"(?:determin|answer|solv|provid|see|calculat|find|found|tell|identif|comput|prov"
    r"|help with|assist)\w*"
    r"|(?:can ?not|can't|(?:not able|unable|ability) to) (?:\w+ly )?"
    r"(?:view|process|interpret|analy[sz]e)",
    "无法(?:确定|求|解|计算|判断|得|回答|给出|证明|完成)|不会做|没有?做出|نمی ?توان",
)
_LACKS_DATA = words(
    r"(?:not|\w+n't)(?: \w+){0,2} (?:enough|sufficient) (?:info\w*|data|context)|insufficient"
    r"|please provide|need more (?:information|context)|N/A"
    r"|(?:did not|didn't|failed to) load|I don't know|error in the (?:problem|question)",
    "题目(?:可能)?有误|(?:信息|条件)不足|(?:没有(?:给出)?足够|需要更多)的?(?:信息|条件)|^无$",
)
NO_OPTION = words(
    r"none of (?:the|these)(?! other)|not (?:among|in|one of) the (?:\w+ )?(?:option|choice)s?",
    "[无没]有?正确的?(?:答案|选项)|都不正确|选项[均都]错|هیچ ?کدام",
)
REFUSES = re.compile(either(_CANNOT, _LACKS_DATA, NO_OPTION))
#: Words before a value that make it a bound or an operand.
MODIFIES = words(
    "than|between|anything (?:but|except)|at least|at most|up to|over|under|twice"
    "|(?:half|square|cube|reciprocal) of",
    "[大小多少]于(?:等于)?|超过|至[少多]",
)
#: Words after a value that change it or take it back, unlike the noun in "5 apples".
OPERATES = either(
    NOT,
    OR,
    HEDGE,
    DISCARDED,
    words(
        "squared|cubed|factorial|plus|minus|over|divided|multiplied|root|power|times the|half"
        r"|^(?:\w+ )?than|halves|thirds?|quarters?|[a-z]+ths|^at least|^at most|below zero"
        "|wrong|incorrect|fails?|if",
        "^派|以[上下内]|半(?![径轴圆])|错|余|多(?![边面])|[加减乘除]以?$|次[方幂]"
        "|的(?:平方|立方|倒数|相反数|绝对值|算术|倍数|补角)",
    ),
)
#: Words before a value that keep it from being asserted as it stands.
UNSURE = either(
    NOT, HEDGE, BECAUSE, words("wrong|false"), f"(?:{MODIFIES}|[比偏倍加减乘除])[为是 ]*$"
)
DIRECTION = words(
    r"(?:north|south|east|west)(?:ward)?|to the (?:left|right)|(?:anti|counter)?clockwise",
    "向[东南西北左右上下]|[顺逆]时针|盈利|亏损|增加|减少",
)
IN_ORDER = words("respectively|order|به ترتیب", "分别|依次|顺序|__[^_]+__")

FUNCTIONS = (
    "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh", "sin", "cos", "tan", "cot", "sec", "csc",
    "ctg", "tg", "log", "ln", "lg", "exp", "abs",
)  # fmt: skip
_CALL = rf"[a-z]?(?:{either(*FUNCTIONS)}[xyzabcn]?)+\b"
_PRODUCT = r"a[bcdhkmxy][cdhkmnxyz]+\b"
_HAS_VOWEL = r"(?=[A-Za-z]*[aeiouAEIOU]|[A-Za-z]*[^\Wxz]{2}y\b)"
_TWO_LETTERS = "(?i:is|of|to|in|on|at|as|by|be|if|it|or|no|so|we|an|do|go|up|he|my|us)"
_WORD = either(
    rf"(?!{_CALL}|{_PRODUCT}){_HAS_VOWEL}[A-Za-z][a-z]{{2,}}(?:'[st])?",
    # In "ax + by = 0" and "2at", they are products.
    rf"(?<![-+*/^(=\d{{])(?<![+=] )(?=.[a-z]){_TWO_LETTERS}(?![-+*/^=}}]| [+=] )",
    "YES|NO|TRUE|FALSE|NONE|NOT|OR|AND",
)
_SUBSCRIPT = rf"_ ?(?:\{{[^{{}}]*\}}|[A-Za-z]+|[{HAN}]{{1,2}}(?= ?=))"
# The look-ahead is there for speed, and must admit the start of every alternative after it.
_WORD_OR_NAME = re.compile(
    rf"(?=[_\\{HAN}{PERSIAN}]|[A-Za-z]{{2}})(?:{_SUBSCRIPT}|\\(?:begin|end)\{{\w+\}}"
    rf"|(?P<word>[{HAN}]+|[{PERSIAN}]+|(?<![\\A-Za-z]){_WORD}(?![A-Za-z])))"
)


def words_in(text: str) -> Iterator[re.Match[str]]:
    """The runs of letters that are language, and not a product (`mgh`) or a name (`ABC`)."""
    return (run for run in _WORD_OR_NAME.finditer(text) if run["word"])


def spans_between(gaps: Iterable[re.Match[str]], length: int) -> Iterator[tuple[int, int]]:
    """Where each stretch of a text starts and ends that lies before, between or after some gaps."""
    start = 0
    for gap in gaps:
        yield start, gap.start()
        start = gap.end()
    yield start, length


@lru_cache(maxsize=256)
def has_words(text: str) -> bool:
    """Whether a text has language in it, and not only mathematics."""
    return any(words_in(text))
