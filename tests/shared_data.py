"""Public data sets, which sit beside the checkout and are never committed."""

import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("SEGLAB_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data")
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason=f"the public data sets are not in {DATA}; set SEGLAB_DATA")
