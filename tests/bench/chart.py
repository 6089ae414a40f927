# SPDX-License-Identifier: MIT
"""The SVG elements and the page that the charts share."""

from html import escape

BLUE, ORANGE, GREY = "#1c6fb8", "#d9730d", "#8b8f94"
WIDTH, MARGIN, LINE = 940, 20, 18
TOP = 70  # where a chart's own parts start, below the title and the hardware
BOLD, FAINT = 'font-weight="bold"', 'fill="#50555a"'


def text(x: float, y: float, words: str, anchor: str = "start", style: str = "") -> str:
    attributes = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" {style}'.rstrip()
    return f"<text {attributes}>{escape(words, quote=False)}</text>"


def bar(x: float, y: float, width: float, colour: str, label: str) -> list[str]:
    width = max(width, 1)
    return [
        f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="16" fill="{colour}"/>',
        text(x + width + 6, y + 13, label),
    ]


def page(title: str, hardware: str, parts: list[str], bottom: int, notes: list[str]) -> str:
    """A whole chart. Its parts end at bottom, and the notes below them explain its terms."""
    height = bottom + LINE * len(notes) + MARGIN
    footer = [text(MARGIN, bottom + LINE * n, note, style=FAINT) for n, note in enumerate(notes, 1)]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
            'font-family="sans-serif" font-size="13">',
            '<rect width="100%" height="100%" fill="white"/>',
            text(MARGIN, 30, title, style=f'{BOLD} font-size="18"'),
            text(MARGIN, 50, hardware, style=FAINT),
            *parts,
            *footer,
            "</svg>\n",
        ]
    )
