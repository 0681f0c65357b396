"""A v1model pipeline, translated from p4c's BMv2 JSON to machine code, that behaves as `simple_switch` does.

A `Program` is the machine code. A `Pipeline` is one switch's tables and state, and many can share a program.
"""

from seglab.switches.pipeline.abi import ARRIVAL, DEPARTURE, DROP_CAUSES, Unsupported
from seglab.switches.pipeline.instance import Frames, Lookup, Pipeline, Trace
from seglab.switches.pipeline.program import Program
from seglab.switches.pipeline.tables import DuplicateEntry, Entry, Key, NoSuchEntry, Table, TableFull

__all__ = [
    "ARRIVAL",
    "DEPARTURE",
    "DROP_CAUSES",
    "DuplicateEntry",
    "Entry",
    "Frames",
    "Key",
    "Lookup",
    "NoSuchEntry",
    "Pipeline",
    "Program",
    "Table",
    "TableFull",
    "Trace",
    "Unsupported",
]
