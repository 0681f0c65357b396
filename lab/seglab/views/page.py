"""Builds a self-contained HTML page in the lab's look. Plain strings are always escaped; only Markup is not."""

import base64
import hashlib
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from markupsafe import Markup, escape

from seglab.console import printable

ASSETS = Path(__file__).with_name("assets")
DRAWING = [ASSETS / f"{name}.js" for name in ("elements", "network", "chart", "flow", "explainer")]

_DOCUMENT = Markup("""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<link rel="icon" href="data:,">
<title>{title} · seglab</title>
<style>{style}</style>
</head>
<body>
{body}
<script type="application/json" id="data">{data}</script>
<script>{script}</script>
</body>
</html>
""")


def tag(name: str, *children: object, **attributes: object) -> Markup:
    """`class_` stands for class, `data_x` for data-x. Children and attributes that are None are left out."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_escaped(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{written}>{''.join(_escaped(child) for child in children if child is not None)}</{name}>")


def section(title: str, *parts: Markup | None) -> Markup:
    return tag("section", tag("h2", title), *parts)


def paragraph(*text: object) -> Markup:
    return tag("p", *text)


def notes(lines: Sequence[str]) -> Markup | None:
    return tag("ul", *(tag("li", line) for line in lines), class_="notes") if lines else None


def tiles(figures: Iterable[tuple[str, str]]) -> Markup:
    """Headline figures, each with the words that go on from it."""
    return tag("div", *(tag("p", tag("strong", value), " ", words) for value, words in figures), class_="tiles")


def table(head: Sequence[object], rows: Iterable[Sequence[object]], *, text_columns: int = 1, name: str = "") -> Markup:
    """The first `text_columns` are set to the left, and the figures after them to the right."""

    def row(cell: str, values: Sequence[object]) -> Markup:
        cells = (tag(cell, value, class_="figure" if at >= text_columns else None) for at, value in enumerate(values))
        return tag("tr", *cells)

    body = tag("tbody", *(row("td", values) for values in rows))
    return tag("div", tag("table", tag("thead", row("th", head)), body, id=name or None), class_="wide")


def image(content: bytes, caption: str, kind: str = "image/svg+xml") -> Markup:
    source = f"data:{kind};base64,{base64.b64encode(content).decode()}"
    return tag("figure", Markup('<img src="{}" alt="{}">').format(source, caption), tag("figcaption", caption))


def document(title: str, subtitle: str, *parts: Markup | None, scripts: Sequence[Path] = (), data: object = 0) -> str:
    """A report: a title, then `parts` one below another."""
    header = tag("header", tag("p", "seglab", class_="brand"), tag("h1", title), paragraph(subtitle))
    return page(title, tag("main", header, *parts), [ASSETS / "report.css"], scripts, data)


def page(title: str, body: Markup, styles: Sequence[Path], scripts: Sequence[Path], data: object) -> str:
    """`scripts` share one scope, and find `data` as JSON in the element of that id."""
    return _DOCUMENT.format(
        policy=security_policy(scripts),
        title=printable(title),
        style=Markup(_joined([ASSETS / "page.css", *styles])),
        body=body,
        data=Markup(to_json(data).replace("<", "\\u003c")),
        script=Markup(_script(scripts)),
    )


def security_policy(scripts: Sequence[Path]) -> str:
    """No other script can run, and nothing is fetched from elsewhere."""
    digest = base64.b64encode(hashlib.sha256(_script(scripts).encode()).digest()).decode()
    return (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; img-src data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'"
    )


def to_json(data: object) -> str:
    return json.dumps(data, separators=(",", ":"), allow_nan=False)


def _escaped(value: object) -> str:
    return value if isinstance(value, Markup) else escape(printable(str(value)))


def _script(files: Iterable[Path]) -> str:
    return '"use strict";\n' + _joined(files)


def _joined(files: Iterable[Path]) -> str:
    return "\n".join(file.read_text(encoding="utf-8") for file in files)
