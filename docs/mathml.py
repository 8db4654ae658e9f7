"""A Sphinx extension that writes formulas as MathML, so the site needs no script and no network."""

import re
from typing import Any

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml

FONTS = "'Latin Modern Math', 'STIX Two Math', 'Cambria Math', 'DejaVu Math TeX Gyre', math"
REWRITES = {
    r"\\[Bb]ig\b": "",
    r"frac(\d)(\d)": r"frac{\1}{\2}",
    r"\\dots": r"\\ldots",
    r"\\(hat|bar|tilde)\s*(\\[a-zA-Z]+|\w|\{[^{}]*\})(?=[_^])": r"\g<0>{}",
    r"(?<=[\w}] )\\(ln|log|exp)\b": r"\\,\g<0>",
    r"\\(ln|log|exp)(?= )": r"\g<0>\\,",
}
"""Docutils lacks two commands, takes two digits for one number, puts a subscript under an accented
letter, and crowds logarithms."""


def write_formula(writer: Any, node: nodes.Element) -> None:
    """Write one formula. TeX that docutils does not know fails the build."""
    tex = node.astext()
    block = isinstance(node, nodes.math_block)
    for pattern, replacement in REWRITES.items():
        tex = re.sub(pattern, replacement, tex)
    formula = tex2mathml(tex, block).replace("<math", f'<math style="font-family: {FONTS}"')
    writer.body.append(f"<div>{formula}</div>" if block else formula)
    raise nodes.SkipNode


def setup(app: Any) -> dict[str, bool]:
    app.add_html_math_renderer("mathml", (write_formula, None), (write_formula, None))
    return {"parallel_read_safe": True}
