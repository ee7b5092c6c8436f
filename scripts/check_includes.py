"""Checks that includes run one way: sources and sinks, then gateway, then codec."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

MAY_INCLUDE = {
    "codec": {"codec"},
    "gateway": {"codec", "gateway"},
    "sources": {"codec", "gateway", "sources"},
    "sinks": {"codec", "gateway", "sinks"},
}
INCLUDE = re.compile(r'\s*#\s*include\s*(?:"([^"]+)"|<((?:codec|gateway|sources|sinks|test)/[^>]+)>)')


def faults(folder: str) -> Iterator[str]:
    allowed = MAY_INCLUDE[folder]
    for file in sorted(Path(folder).rglob("*.[ch]")):
        for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
            if match := INCLUDE.match(line):
                header = Path(match[1] or match[2])
                if header.parts[0] not in allowed or ".." in header.parts:
                    yield f"{file}:{number}: includes {header}, but may include only from {', '.join(sorted(allowed))}"


if __name__ == "__main__":
    sys.exit("\n".join(fault for folder in MAY_INCLUDE for fault in faults(folder)) or 0)
