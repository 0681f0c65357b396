"""The optional libraries: the extras of pyproject.toml."""

import importlib
import importlib.util
import shlex
import sys
from typing import NamedTuple

from seglab.errors import Failure
from seglab.launcher import environment


class Extra(NamedTuple):
    module: str
    package: str
    purpose: str


EXTRAS = {
    "teacher": Extra("lightgbm", "lightgbm", "the teacher that labels flows"),
    "xgboost": Extra("xgboost", "xgboost-cpu", "XGBoost as the teacher"),
    "paper": Extra("torch", "torch", "method=paper and the neural baselines"),
    "figures": Extra("matplotlib", "matplotlib", "the figures of compare"),
    "dpi": Extra("nfstream", "nfstream", "labels from nDPI"),
    "cluster": Extra("distributed", "dask[distributed]", "training on a Dask cluster"),
}


def installed(name: str) -> bool:
    return importlib.util.find_spec(EXTRAS[name].module) is not None


def install_command(name: str) -> str:
    return shlex.join([sys.executable, "-m", "pip", "install", EXTRAS[name].package])


def require(name: str) -> None:
    """Make sure that an extra can be imported. Call it before the lab is sealed: nothing can be fetched inside."""
    folder = environment.launched()
    if folder and not environment.holds(folder, name):
        from seglab.launcher import pip

        pip.install(folder, [name])
        importlib.invalidate_caches()
    if not installed(name):
        extra = EXTRAS[name]
        raise Failure(f"{extra.package} is needed for {extra.purpose}; install it with: {install_command(name)}")
