"""Prepares a machine for a checkout of the lab. It imports only the standard library, as nothing else is there yet."""

import sys

# Checked here, before the modules that an older Python cannot load.
if sys.hexversion < 0x030A0000:
    sys.exit("seglab: this needs Python 3.10 or later, and " + sys.executable + " is " + sys.version.split()[0])
