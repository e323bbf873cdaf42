"""Reports as terminal text and as Markdown."""

import re
from collections.abc import Callable, Iterable, Iterator

from tabulate import tabulate

from intnn.report.blocks import Banner, Block, TableBlock, TextBlock
from intnn.report.labels import printable


def as_text(blocks: Iterable[Block]) -> str:
    parts = []
    for block in _written(blocks):
        if isinstance(block, TableBlock):
            body = [_grid(block, "simple", printable)]
        else:
            prefix = "warning: " if block.warning else ""
            body = [prefix + printable(line) for line in block.lines]
        parts.append("\n".join([printable(block.title), *body]).lstrip("\n"))
    return "\n\n".join(parts)


def as_markdown(blocks: Iterable[Block]) -> str:
    parts = []
    for block in _written(blocks):
        if block.title:
            parts.append(f"### {_markdown(block.title)}")
        if isinstance(block, TableBlock):
            parts.append(_grid(block, "pipe", _markdown))
        elif block.lines:
            prefix = "- **Warning:** " if block.warning else "- "
            parts.append("\n".join(prefix + _markdown(line) for line in block.lines))
    return "\n\n".join(parts) + "\n"


def _written(blocks: Iterable[Block]) -> Iterator[TableBlock | TextBlock]:
    for block in blocks:
        if isinstance(block, Banner):
            yield TextBlock(block.reasons, f"{block.word}: {block.summary}")
        elif (isinstance(block, TableBlock) and block.rows) or (isinstance(block, TextBlock) and block.lines):
            yield block


def _grid(table: TableBlock, style: str, escape: Callable[[str], str]) -> str:
    alignments = ["left" if column < table.text_columns else "right" for column in range(len(table.header))]
    rows = [[escape(cell) for cell in row] for row in table.rows]
    return tabulate(rows, [escape(name) for name in table.header], style, colalign=alignments, disable_numparse=True)


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", printable(text))
