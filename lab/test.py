#!/usr/bin/env python3
"""Runs the tests, and first installs what they lack: `sudo python lab/test.py [pytest's arguments]`"""

import sys

if __name__ == "__main__":
    sys.dont_write_bytecode = True  # under sudo it would be root's
    from seglab.launcher import start

    sys.exit(start.main(start.test))
