"""The lab, for Python programs and tests. Importing it loads only the standard library."""

from seglab.api.lab import Lab
from seglab.api.offline import classify, train
from seglab.api.records import Flow, Journey, Result
from seglab.errors import BadInput, Failure

__all__ = ["BadInput", "Failure", "Flow", "Journey", "Lab", "Result", "classify", "train"]
