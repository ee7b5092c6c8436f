"""Checks that includes run one way: sources and sinks, then gateway, then codec. The engine knows no system."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

MAY_INCLUDE = {
    "codec": {"codec"},
    "gateway": {"codec", "gateway"},
    "gateway/core": {"codec", "gateway/core"},
    "gateway/engine": {"codec", *(f"gateway/{part}" for part in ("config", "core", "engine", "rejects", "transform"))},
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
                if not any(map(header.is_relative_to, allowed)) or ".." in header.parts:
                    yield f"{file}:{number}: includes {header}, but may include only from {', '.join(sorted(allowed))}"


if __name__ == "__main__":
    sys.exit("\n".join(fault for folder in MAY_INCLUDE for fault in faults(folder)) or 0)
