"""Draws docs/speed.svg from the table of headline figures in README.md."""

import html
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
LABELS, BARS, ROW = 340, 400, 26


def chart() -> str:
    rows = re.findall(r"^\| (.*) \| (.*) \| ([\d.]+)× \|$", (ROOT / "README.md").read_text(), re.M)
    unit = BARS / max(float(ratio) for *_, ratio in rows)
    width, height = LABELS + BARS + 60, ROW * len(rows) + 44
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'font-family="sans-serif" font-size="12">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
    ]
    for i, (what, peer, ratio) in enumerate(rows):
        top, length = 12 + ROW * i, unit * float(ratio)
        what, peer = (html.escape(text.replace("`", "")) for text in (what, peer))
        parts += [
            f'<text x="{LABELS - 8}" y="{top + 13}" text-anchor="end">{what} '
            f'<tspan fill="#666">/ {peer}</tspan></text>',
            f'<rect x="{LABELS}" y="{top}" width="{length:.0f}" height="18" fill="#5b8fc7"/>',
            f'<text x="{LABELS + length + 6:.0f}" y="{top + 13}">{ratio}×</text>',
        ]
    line = f"{LABELS + unit:.0f}"
    parts += [
        f'<path d="M{line} 6V{height - 26}" stroke="#333" stroke-dasharray="3"/>',
        f'<text x="{line}" y="{height - 10}" fill="#666">1×: as fast as the peer</text>',
    ]
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    (ROOT / "docs/speed.svg").write_text(chart())
