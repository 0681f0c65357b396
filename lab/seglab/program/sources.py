"""The P4 sources: the lab's own, or a changed copy."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from seglab import paths
from seglab.errors import BadInput

TOP = "seglab.p4"
_INCLUDE = re.compile(rb'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)


@dataclass(frozen=True)
class Sources:
    top: Path

    @staticmethod
    def of(p4: Path | None = None) -> "Sources":
        """`p4` is a copy of the p4 folder, or its top file. Other files that it lacks are taken from the lab's own."""
        top = paths.P4 / TOP if p4 is None else p4 / TOP if p4.is_dir() else p4
        if not top.is_file():
            raise BadInput(f"p4: {top} does not exist, and a copy needs at least that file")
        return Sources(top.absolute())

    def flags(self, table: str) -> list[str]:
        """What every compiler needs, before the top file's name."""
        return ["-I", str(paths.P4), *(["-DEXACT_SEGMENTS"] if table == "sram" else [])]

    def digest(self) -> str:
        """A hash of the top file and of all that it includes."""
        files, total = [self.top], hashlib.sha256()
        for file in files:
            text = file.read_bytes().replace(b"\r\n", b"\n")
            total.update(hashlib.sha256(text).digest())
            for name in _INCLUDE.findall(text):
                places = [(folder / name.decode(errors="replace")).resolve() for folder in (file.parent, paths.P4)]
                found = next((place for place in places if place.is_file()), None)
                if found and found not in files:
                    files.append(found)
        return total.hexdigest()
