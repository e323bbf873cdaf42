"""Reports as one self-contained page."""

import base64
from collections.abc import Iterable

from jinja2 import Environment, PackageLoader, StrictUndefined

from intnn.report.blocks import Block, Chart
from intnn.report.labels import printable
from intnn.report.pictures import render


def as_html(title: str, blocks: Iterable[Block]) -> str:
    loader = PackageLoader("intnn.report", ".")
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, finalize=printable)
    kinds = [(type(block).__name__, block) for block in blocks]
    return pages.get_template("page.html").render(title=title, blocks=kinds, data_url=_data_url)


def _data_url(chart: Chart) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(render(chart, 'svg')).decode()}"
