"""A Mininet and P4 lab that classifies traffic in the switch and routes it by class."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from seglab.api import BadInput, Failure, Flow, Journey, Lab, Result, classify, train

__all__ = ["BadInput", "Failure", "Flow", "Journey", "Lab", "Result", "classify", "train"]


def __getattr__(name: str) -> object:
    """The API is imported on first use, so that commands do not wait for it."""
    if name not in __all__:
        raise AttributeError(f"module 'seglab' has no attribute {name!r}")
    from seglab import api

    return getattr(api, name)
