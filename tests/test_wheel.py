"""The package, installed outside the checkout."""

import os
import subprocess
import sys
import sysconfig

import pytest

from commands import needs_lab, results
from seglab import paths

pytestmark = [needs_lab, pytest.mark.skipif(not (paths.ROOT / ".git").exists(), reason="this is no git checkout")]


def pip(*words):
    subprocess.run(
        [sys.executable, "-m", "pip", *map(str, words), "--quiet", "--no-deps", "--no-build-isolation"], check=True
    )


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_the_lab_and_carries_all_that_it_needs(tmp_path, source):
    """The libraries come from the environment that runs the tests, so that nothing is downloaded."""
    pytest.importorskip("hatchling")
    if source == "wheel":
        pip("wheel", paths.ROOT, "--wheel-dir", tmp_path)
    site = tmp_path / "site"
    pip("install", "--target", site, next(tmp_path.glob("*.whl"), f"git+file://{paths.ROOT}"))
    variables = os.environ | {
        "PYTHONPATH": f"{site}:{sysconfig.get_path('purelib')}",
        "SEGLAB_CACHE": str(tmp_path / "cache"),
    }
    variables.pop("SEGLAB_ENVIRONMENT", None)

    def seglab(*words):
        subprocess.run([site / "bin" / "seglab", *words], env=variables, cwd=tmp_path, check=True)

    seglab("topo=leafspine", "switch=builtin", "pace=max", "routing=class", "out=run")
    assert results(tmp_path / "run")[0]["macro_f1"] > 0.9
    seglab("export", "format=bfrt", "out=entries")
    assert (tmp_path / "entries" / "s1.json").exists() and (site / "seglab" / "bundled" / "tofino" / "load.py").exists()
