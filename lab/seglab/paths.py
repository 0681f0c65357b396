"""Where the lab's own files are, in a checkout and in an installed wheel alike."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the checkout's data folders inside the package.
ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]
P4 = ROOT / "p4"
TOPOLOGIES = ROOT / "topologies"
TOFINO = ROOT / "tofino"
TRACE = ROOT / "traces" / "demo.parquet"
SERVICES = ROOT / "traces" / "services.yaml"


def cache(kind: str) -> Path:
    """A folder for things that can be made again. It belongs to the effective user, as it holds machine code."""
    base = os.environ.get("SEGLAB_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "seglab")
    folder = Path(base, kind)
    folder.mkdir(parents=True, exist_ok=True)
    return folder
