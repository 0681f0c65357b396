import gc
import sys

# A third of the start-up: collections among the imports' lasting objects, and Numba's look for SciPy.
gc.disable()
sys.modules["scipy"] = None  # type: ignore[assignment]

from seglab.switches.live.main import main  # noqa: E402

main(sys.argv[1:])
