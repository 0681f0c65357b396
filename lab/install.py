#!/usr/bin/env python3
"""Installs ahead of time, and prints the environment's Python: `sudo python lab/install.py [EXTRA ... | all]`"""

import sys

if __name__ == "__main__":
    sys.dont_write_bytecode = True  # under sudo it would be root's
    from seglab.launcher import start

    sys.exit(start.main(start.install))
