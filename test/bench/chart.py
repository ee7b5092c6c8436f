"""CPU time per row on the two main paths, as an SVG whose colours read on a light page and on a dark one."""

from collections.abc import Iterator

from bench.measure import Cost
from bench.results import Results

PANELS = {"streams-to-kafka": "Streams → Kafka", "kafka-to-streams": "Kafka → Streams"}
SHAPES = ["benthos", "rsyslog", "trades"]  # all with the same rows; a program's figure comes from the last that has it
NOTES = {"kcat -P": "converts nothing", "kcat -C": "converts nothing"}

WIDTH, LEFT, LONGEST_BAR, LINE, BAR = 680, 112, 500, 24, 15
STYLE = """\
text { font: 13px system-ui, -apple-system, "Segoe UI", Helvetica, Arial, sans-serif; fill: #7a828c }
rect { fill: #8c96a3; fill-opacity: .55 }
.title { font-size: 14px; font-weight: 600 }
.note { font-size: 12px; font-style: italic }
.ours text { fill: #2f81f7; font-weight: 700 }
.ours rect { fill: #2f81f7; fill-opacity: 1 }"""


def nanoseconds(results: Results, path: str) -> dict[str, float]:
    """Each program's CPU time for a row, the least first."""
    found = {
        program: cost.cpu_seconds * 1e9 / result.rows
        for shape in SHAPES
        if (result := results.get(f"{path}/{shape}"))
        for program, cost in result.programs.items()
        if isinstance(cost, Cost)
    }
    return dict(sorted(found.items(), key=lambda item: item[1]))


def bar(program: str, figure: float, length: float, top: int) -> Iterator[str]:
    note = f'<tspan class="note" dx="8">{NOTES[program]}</tspan>' if program in NOTES else ""
    yield f'<g class="{"ours" if program == "wavegate" else "peer"}" transform="translate({LEFT} {top})">'
    yield f'  <text x="-10" y="12" text-anchor="end">{program}</text>'
    yield f'  <rect width="{length:.1f}" height="{BAR}" rx="3"/>'
    yield f'  <text x="{length + 8:.1f}" y="12">{figure:,.0f}{note}</text>'
    yield "</g>"


def chart(results: Results) -> str:
    panels = {title: figures for path, title in PANELS.items() if (figures := nanoseconds(results, path))}
    scale = LONGEST_BAR / max((max(figures.values()) for figures in panels.values()), default=1)
    lines, top = [], 4
    for title, figures in panels.items():
        note = '<tspan class="note" dx="10" font-weight="400">CPU nanoseconds a row; less is better</tspan>'
        lines.append(f'<text class="title" x="{LEFT}" y="{top + 14}">{title}{note}</text>')
        for place, (program, figure) in enumerate(figures.items(), 1):
            lines += bar(program, figure, figure * scale, top + place * LINE + 2)
        top += (len(figures) + 1) * LINE + 16
    size = f'width="{WIDTH}" height="{top - 12}" viewBox="0 0 {WIDTH} {top - 12}"'
    head = [f'<svg xmlns="http://www.w3.org/2000/svg" {size} role="img">', "<title>CPU time per row</title>"]
    return "\n".join([*head, f"<style>\n{STYLE}\n</style>", *lines, "</svg>\n"])
