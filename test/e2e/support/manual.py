"""The examples of the manual: each fenced block of the README and docs/, and each file in conf/."""

import re
from dataclasses import dataclass

from support.gateway import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Example:
    file: str
    line: int
    language: str
    text: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    def commands(self) -> list[tuple[str, str | None]]:
        """Each command, with what it prints if that is shown. A configuration has them in its comments."""
        if self.language == "yaml":
            return [(command, None) for command in re.findall(r"^# +(wavegate .*?)  ", self.text, re.MULTILINE)]
        text = self.text.replace("\\\n", "")
        if self.language == "sh":
            return [(line, None) for line in text.splitlines()]
        before, *steps = re.split(r"^\$ (.*)\n", text, flags=re.MULTILINE)
        assert not before, f"{self} does not start with a command"
        return list(zip(steps[::2], steps[1::2], strict=True))

    def configuration_above(self) -> "Example":
        """The nearest on its page, or else the README's."""
        configurations = [other for other in EXAMPLES if other.language == "yaml"]
        above = [other for other in configurations if other.file == self.file and other.line < self.line]
        return above[-1] if above else configurations[0]


def _find_examples() -> list[Example]:
    examples = []
    for page in PAGES:
        text = page.read_text()
        for block in FENCED.finditer(text):
            if "─" not in block[2]:  # A drawing is no example.
                line = text.count("\n", 0, block.start()) + 1
                examples.append(Example(str(page.relative_to(ROOT)), line, block[1], block[2]))
    for file in sorted(ROOT.glob("conf/*.*")):
        examples.append(Example(str(file.relative_to(ROOT)), 1, file.suffix[1:], file.read_text()))
    return examples


EXAMPLES = _find_examples()
