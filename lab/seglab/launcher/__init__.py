"""Prepares a machine for a checkout of the lab. It imports only the standard library, as nothing else is there yet."""

import sys

# Checked here, in syntax that every Python reads, before the modules that an older one cannot load.
if sys.hexversion < 0x030A0000:
    sys.exit("seglab: this needs Python 3.10 or later, and " + sys.executable + " is " + sys.version.split()[0])
