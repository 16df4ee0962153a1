"""A model as HTML. Every text is escaped, and a picture is an image, which can run nothing."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from html import escape

from theta import text
from theta.errors import Document

PLOTS = ("importance", "fit", "roc", "residuals", "clusters", "cost")
MAX_TERMS = 40


def page(model: Document, summary: str, plots: Mapping[str, bytes]) -> str:
    header, rows = text.figures(model["metrics"])
    notices = "".join(f"<li>{escape(notice['detail'])}</li>" for notice in model["warnings"])
    parts = [
        f"<h4>{escape(text.headline(model))}</h4>",
        f"<table>{_row('th', header)}{''.join(_row('td', row) for row in rows)}</table>",
        f"<ul>{notices}</ul>" if notices else "",
        f"<pre>{escape(summary)}</pre>",
        *(_image(kind, svg) for kind, svg in plots.items()),
    ]
    # The classes keep a notebook from reading the text between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _row(tag: str, values: Sequence[object]) -> str:
    cells = "".join(f"<{tag}>{escape(text.spelled(value))}</{tag}>" for value in values)
    return f"<tr>{cells}</tr>"


def _image(kind: str, svg: bytes) -> str:
    source = f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
    return f'<img alt="{kind}" src="{source}" style="display:inline-block;width:30em">'
