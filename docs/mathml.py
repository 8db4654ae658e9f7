"""A Sphinx extension that writes formulas as MathML, so the site needs no script and no network."""

from typing import Any

from docutils import nodes

from fbg_agents.teaching.mathml import to_mathml


def write_formula(writer: Any, node: nodes.Element) -> None:
    """Write one formula. TeX that docutils does not know fails the build."""
    block = isinstance(node, nodes.math_block)
    formula = to_mathml(node.astext(), block)
    writer.body.append(f"<div>{formula}</div>" if block else formula)
    raise nodes.SkipNode


def setup(app: Any) -> dict[str, bool]:
    app.add_html_math_renderer("mathml", (write_formula, None), (write_formula, None))
    return {"parallel_read_safe": True}
