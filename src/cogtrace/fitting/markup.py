"""Item text as it reads on a screen, without its HTML and LaTeX. A formula keeps its meaning."""

import html
import logging
import re
from functools import cache, lru_cache
from typing import Any

_LONGEST = 5000  # letters of a text that are read
# A closing tag, or one with no content, proves HTML. "a<b and c>d" and a question about `<div>` are not.
_HTML = re.compile(r"</[a-z]\w*>|<(?:br|img|hr)\b[^<>]*>|&(?:#\d+|[a-z]+);", re.IGNORECASE)
_TAG = re.compile(r"<(style|script)\b[^<>]*>[^<]*</\1>|</?[a-z][\w:]*(?:\s[^<>]*)?/?>", re.IGNORECASE)
_INLINE_TAG = re.compile(r"</?(?:b|i|u|em|strong|span|code|sub)(?:\s[^<>]*)?>", re.IGNORECASE)
_POWER = re.compile(r"<sup>([^<>]*)</sup>", re.IGNORECASE)
_LATEX = re.compile(r"\\\(|\\[a-zA-Z]+\s*\{")
_LATEX_COMMAND = re.compile(r"\\([a-zA-Z]{2,})")
# In a question, % starts no comment, and a dollar is money unless it is one of a pair around a formula.
_FORMULA_OR_SIGN = re.compile(r"(\\.|\$\$|\$[^$]+\$(?!\d))|\$", re.DOTALL)
_SET = re.compile(r"(?<![\w}\]^\\])\{([^{}\\]*,[^{}\\]*)\}")  # a list in braces that no command takes
_FRACTIONS = ("frac", "dfrac", "tfrac", "cfrac")
_MIXED_NUMBER = re.compile(r"(?<=\d)(?=\\[dtc]?frac)")
_SIGNS = {"lt": "<", "gt": ">", "ne": "≠", "degree": "°"}  # of MathJax, which the library would drop


@lru_cache(maxsize=4096)  # a fit reads each text for the search, for names and for the page
def plain_text(text: str) -> str:
    """Return the text with HTML and LaTeX turned into words and symbols."""
    text = text[:_LONGEST]
    if _HTML.search(text):
        text = _POWER.sub(lambda power: f"^{_bracketed(power[1])}", _INLINE_TAG.sub("", text))
        text = html.unescape(_TAG.sub(" ", text))
    commands = _LATEX_COMMAND.findall(text)
    if _LATEX.search(text) or (commands and any(map(_latex()[1].latex_context.get_macro_spec, commands))):
        text = _from_latex(text)
    return re.sub(r"[^\S\n]+", " ", text).strip()


def _bracketed(part: str) -> str:
    """Return a part of a formula, in brackets unless it is one number or one word."""
    part = part.strip()
    return part if re.fullmatch(r"[\d.]+|[^\W\d]+|.?", part) else f"({part})"


@cache
def _latex() -> tuple[Any, Any]:
    """Return the commands to parse, and the writer. Left to itself, the library writes 3½ as 31/2."""
    from pylatexenc import latex2text, latexwalker
    from pylatexenc.macrospec import MacroSpec

    def fraction(over: str, under: str) -> str:
        return f"{_bracketed(over)}/{_bracketed(under)}"

    def from_arguments(write: Any) -> Any:
        return lambda node, l2tobj: write(*(l2tobj.nodelist_to_text([each]) for each in node.nodeargd.argnlist))

    commands = {
        **dict.fromkeys(_FRACTIONS, ("{{", fraction)),
        "binom": ("{{", "({} choose {})".format),
        "sqrt": ("[{", lambda degree, part: f"root{degree}({part})" if degree else f"√({part})"),
        "overline": ("{", lambda part: "".join(f"{letter}\N{COMBINING OVERLINE}" for letter in part)),
        "bracketed": ("{", _bracketed),
    }
    parsed, written = latexwalker.get_default_latex_context_db(), latex2text.get_default_latex_context_db()
    parsed.add_context_category("maths", [MacroSpec(name, own[0]) for name, own in commands.items()], prepend=True)
    writers = _SIGNS | {name: from_arguments(own[1]) for name, own in commands.items()}
    written.add_context_category("maths", [latex2text.MacroTextSpec(*each) for each in writers.items()], prepend=True)
    logging.getLogger("pylatexenc").addHandler(logging.NullHandler())  # its warnings are not about the log
    return parsed, latex2text.LatexNodes2Text(written)


def _from_latex(text: str) -> str:
    escaped = re.sub(r"(?<!\\)[%&]", r"\\\g<0>", _FORMULA_OR_SIGN.sub(lambda found: found[1] or r"\$", text))
    grouped = re.sub(r"(?<=[_^])\{", r"\\bracketed{", _MIXED_NUMBER.sub(" ", _SET.sub(r"\\{\1\\}", escaped)))
    commands, writer = _latex()
    try:
        plain = writer.latex_to_text(grouped, latex_context=commands)
    except Exception:  # on a command that lacks its arguments, the parser raises errors of many kinds
        return text
    return text if "%s" in plain else plain  # or it leaves its template unfilled
