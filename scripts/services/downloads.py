"""What servers need from the network, fetched once and kept outside the checkout."""

import os
import sys
from pathlib import Path

from services.processes import locked, run

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "wavegate"


def class_path(name: str, *artifacts: str) -> str:
    """The class path of some Maven artifacts, each given as group:artifact:version."""
    folder = CACHE / name
    with locked(folder):
        if not (folder / "complete").exists():
            print(f"Fetching {name} into {folder}", file=sys.stderr, flush=True)
            (folder / "pom.xml").write_text(_project(name, artifacts))
            run("mvn", "--batch-mode", "--quiet", "dependency:copy-dependencies", "-DoutputDirectory=lib", cwd=folder)
            (folder / "complete").touch()
    return f"{folder}/lib/*"


def _project(name: str, artifacts: tuple[str, ...]) -> str:
    coordinates = "<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>".format
    needs = "".join(f"<dependency>{coordinates(*artifact.split(':'))}</dependency>" for artifact in artifacts)
    own = coordinates("wavegate", name, 1)
    return f"<project><modelVersion>4.0.0</modelVersion>{own}<dependencies>{needs}</dependencies></project>"


def python_package(name: str, version: str) -> Path:
    """The folder of a package from PyPI, without those that it depends on."""
    folder = CACHE / f"{name}-{version}"
    with locked(folder):
        if not (folder / "complete").exists():
            print(f"Fetching {name} into {folder}", file=sys.stderr, flush=True)
            run(sys.executable, "-m", "pip", "install", "--upgrade", "--no-deps", "-t", folder, f"{name}=={version}")
            (folder / "complete").touch()
    return folder / name
