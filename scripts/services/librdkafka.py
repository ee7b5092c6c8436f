"""A current librdkafka: the one in Confluent's Python package, which has all but Kerberos."""

from importlib.metadata import distribution
from pathlib import Path

from services.downloads import CACHE
from services.processes import locked


def current_library_folder() -> Path:
    """For LD_LIBRARY_PATH. A program that was linked with Debian's library then runs on this one."""
    package = distribution("confluent-kafka")
    (library,) = (file for file in package.files or [] if file.match("*.libs/librdkafka*"))
    folder = CACHE / f"librdkafka-{package.version}"
    link = folder / "librdkafka.so.1"
    with locked(folder):
        if not link.exists():
            link.unlink(missing_ok=True)
            link.symlink_to(library.locate())
    return folder
