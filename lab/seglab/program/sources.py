"""The P4 sources: the lab's own, with a changed copy laid over them."""

import hashlib
import posixpath
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from seglab import paths
from seglab.errors import BadInput

TOP = "seglab.p4"
_INCLUDE = re.compile(rb'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)


@dataclass(frozen=True)
class Sources:
    origin: Path  # for messages
    files: dict[str, bytes]  # TOP and all that it includes, by relative path

    @staticmethod
    def of(p4: Path | None = None) -> "Sources":
        """`p4` is a folder of changed files, or a changed top file. What is not there is taken from the lab's own."""
        origin = p4 or paths.P4
        folders = [origin if origin.is_dir() else origin.parent, paths.P4]
        if origin.is_dir() and not any(origin.glob("*.p4")) and not any(origin.glob("arch/*.p4")):
            raise BadInput(f"p4: {origin} holds no .p4 file")
        if origin.is_file() and origin.name != TOP and (paths.P4 / origin.name).is_file():
            raise BadInput(f"p4: {origin} is one part of the program; give the folder that holds it")
        files, names = {}, [TOP]
        for name in names:
            places = [origin] if name == TOP and origin.is_file() else [folder / name for folder in folders]
            if found := next((place for place in places if place.is_file()), None):
                files[name] = found.read_bytes().replace(b"\r\n", b"\n")
                for included in _INCLUDE.findall(files[name]):
                    path = posixpath.normpath(
                        posixpath.join(posixpath.dirname(name), included.decode(errors="replace"))
                    )
                    if path.startswith(("../", "/")):
                        raise BadInput(f"{found} includes {path}, which is outside its folder")
                    names += [path] if path not in names else []
        return Sources(origin, files)

    def digest(self) -> str:
        return hashlib.sha256(b"".join(hashlib.sha256(text).digest() for text in self.files.values())).hexdigest()

    def write(self, folder: Path, table: str) -> None:
        """As one variant, so that no compiler needs a flag."""
        for name, text in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            is_exact = name == TOP and table == "sram"
            (folder / name).write_bytes(b"#define EXACT_SEGMENTS\n#line 1\n" + text if is_exact else text)

    @contextmanager
    def staged(self, table: str) -> Iterator[Path]:
        """A folder in which to compile TOP. p4c pastes its input's path into a shell command, unquoted."""
        with tempfile.TemporaryDirectory(prefix="seglab-p4-") as folder:
            self.write(Path(folder), table)
            yield Path(folder)
