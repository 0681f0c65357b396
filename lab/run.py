#!/usr/bin/env python3
"""Runs the lab from a checkout, and first installs what it lacks: `sudo python lab/run.py [COMMAND] key=value ...`"""

import sys

if __name__ == "__main__":
    sys.dont_write_bytecode = True  # under sudo it would be root's
    from seglab.launcher import start

    sys.exit(start.main(start.run))
