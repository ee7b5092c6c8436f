"""An unreliable disk under a gateway's state and files. test/preload/unreliable_disk.c is its other half."""

import contextlib
import enum
import mmap
import os
import random
import shutil
import struct
from collections.abc import Iterator
from pathlib import Path

from support.gateway import ROOT, Gateway

LIBRARY = ROOT / "build/unreliable_disk.so"
ORDERS = struct.Struct("qqq")
WAITS_FROM = struct.Struct("q")
FOLDER = 0

Names = dict[Path, int]  # the inode of each


class Harm(enum.IntEnum):
    NONE = 0
    HALT_BEFORE = 1  # The step and every later one hang, until the test kills the gateway.
    HALT_AFTER = 2
    FILL_UP = 3  # Until `mend`, files grow only by as much as is removed.
    FAIL_SYNC = 4  # Once, and what it covered will never reach the disk unless it is written again.


class Disk:
    """Holds the gateway's state folder, and whatever else is put under `root`."""

    def __init__(self, gateway: Gateway) -> None:
        self.root, self._shadow = gateway.folder.resolve() / "disk", gateway.folder / "shadow"
        self.root.mkdir()
        self._shadow.mkdir()
        with (self._shadow / "orders").open("w+b") as orders:
            orders.truncate(ORDERS.size)
            self._orders = mmap.mmap(orders.fileno(), ORDERS.size)
        gateway.state = self.root / "state"
        gateway.environment |= {
            "STATE_DIRECTORY": str(gateway.state),
            "LD_PRELOAD": str(LIBRARY),
            "DISK_ROOT": str(self.root),
            "DISK_SHADOW": str(self._shadow),
            "ASAN_OPTIONS": "verify_asan_link_order=0",
        }

    def arm(self, harm: Harm, steps_to_spare: int = 0) -> None:
        """Only the steps that can come to this harm count."""
        self._orders[:8] = bytes(8)
        self._orders[8:] = ORDERS.pack(harm, steps_to_spare, False)[8:]
        self._orders[0] = harm

    def mend(self) -> None:
        self.arm(Harm.NONE)

    @contextlib.contextmanager
    def spared(self) -> Iterator[None]:
        """For a command that the test runs in between."""
        harm, self._orders[0] = self._orders[0], Harm.NONE
        yield
        self._orders[0] = harm

    def has_struck(self) -> bool:
        return bool(ORDERS.unpack(self._orders)[2])

    def has_synced_name(self, file: Path) -> bool:
        return f"{file.stat().st_ino} {file.name}" in self._listing(file.parent).read_text().splitlines()

    def cut_power(self, chance: random.Random) -> None:
        """Follows a kill. Unsynced names all stay or all go. A file keeps none, some or all of its unsynced bytes, and
        may have zeros in place of the others."""
        names = self._current_names() if chance.random() < 0.3 else self._synced_names()
        for inode in set(names.values()) - {FOLDER}:
            self._lose_unsynced_bytes(inode, chance)
        self._rebuild(names)
        for file in self._shadow.iterdir():
            if file.name != "orders":
                file.unlink()
        for folder in (self.root, *(path for path, inode in self._current_names().items() if inode == FOLDER)):
            inside = (f"{inode} {path.name}\n" for path, inode in names.items() if path.parent == folder)
            self._listing(folder).write_text("".join(inside))

    def _pin(self, inode: int) -> Path:
        return self._shadow / f"pin-{inode}"

    def _listing(self, folder: Path) -> Path:
        return self._shadow / f"names-{str(folder).removeprefix(str(self.root)).replace('/', '|')}"

    def _current_names(self) -> Names:
        """Pins each file too."""
        names = {}
        for path in self.root.rglob("*"):
            if path.is_dir():
                names[path] = FOLDER
            elif path.is_file():
                names[path] = path.stat().st_ino
                if not self._pin(names[path]).exists():
                    os.link(path, self._pin(names[path]))
        return names

    def _synced_names(self) -> Names:
        """A rename is atomic, so a file that its new folder lists has left the old one."""
        current, names, folders = self._current_names(), {}, [self.root]
        for folder in folders:
            listing = self._listing(folder)
            for line in listing.read_text().splitlines() if listing.exists() else []:
                inode, name = line.split(" ", 1)
                names[folder / name] = int(inode)
                if int(inode) == FOLDER:
                    folders.append(folder / name)
        homes = {inode: path.parent for path, inode in names.items() if inode != FOLDER and current.get(path) == inode}
        return {path: inode for path, inode in names.items() if homes.get(inode, path.parent) == path.parent}

    def _lose_unsynced_bytes(self, inode: int, chance: random.Random) -> None:
        shadow = self._shadow / f"data-{inode}"
        stored = shadow.read_bytes() if shadow.exists() else b""
        if len(stored) < WAITS_FROM.size:
            return
        (start,), kept, current = (
            WAITS_FROM.unpack_from(stored),
            stored[WAITS_FROM.size :],
            self._pin(inode).read_bytes(),
        )
        if start < len(current) and kept:
            end = chance.choice([start, start, chance.randint(start, len(current)), len(current)])
            kept = kept[:start].ljust(start, b"\0") + current[start:end] + kept[end:]
            kept = kept.ljust(len(current), b"\0") if chance.random() < 0.25 else kept
        if kept != current:
            self._pin(inode).write_bytes(kept)

    def _rebuild(self, names: Names) -> None:
        shutil.rmtree(self.root)
        self.root.mkdir()
        for path, inode in sorted(names.items()):
            path.mkdir() if inode == FOLDER else os.link(self._pin(inode), path)
