"""TeX as MathML, which a browser shows with no script and no network."""

import re

from docutils.utils.math.latex2mathml import tex2mathml

_FONTS = "'Latin Modern Math', 'STIX Two Math', 'Cambria Math', 'DejaVu Math TeX Gyre', math"
_REWRITES = {
    r"\\[Bb]ig\b": "",
    r"frac(\d)(\d)": r"frac{\1}{\2}",
    r"\\dots": r"\\ldots",
    r"\\(hat|bar|tilde)\s*(\\[a-zA-Z]+|\w|\{[^{}]*\})(?=[_^])": r"\g<0>{}",
    r"(?<=[\w}] )\\(ln|log|exp)\b": r"\\,\g<0>",
    r"\\(ln|log|exp)(?= )": r"\g<0>\\,",
}
"""Docutils lacks two commands, takes two digits for one number, puts a subscript under an accented
letter, and crowds logarithms."""


def to_mathml(tex: str, block: bool) -> str:
    """One formula, in a line of text or as a block. TeX that docutils does not know is an error."""
    for pattern, replacement in _REWRITES.items():
        tex = re.sub(pattern, replacement, tex)
    formula: str = tex2mathml(tex, block)
    return formula.replace("<math", f'<math style="font-family: {_FONTS}"')
