"""The slot that the lab's own program gives a flow."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seglab.limits import FLOW_SLOTS

KEY = np.dtype([("low", ">u4"), ("high", ">u4"), ("low_port", ">u2"), ("high_port", ">u2"), ("protocol", "u1")])


def flow_slots(flows: NDArray[Any]) -> NDArray[np.uint32]:
    """As p4/endpoints.p4 finds them."""
    src, dst = (flows[f"{end}_port"].astype(np.int64) << 32 | flows[end] for end in ("src", "dst"))
    keys = np.empty(len(flows), KEY)
    for end, endpoint in (("low", np.minimum(src, dst)), ("high", np.maximum(src, dst))):
        keys[end], keys[f"{end}_port"] = endpoint, endpoint >> 32
    keys["protocol"] = flows["protocol"]
    # A CRC is linear: that of all zeros, and what each byte adds in its place.
    zeros = zlib.crc32(bytes(KEY.itemsize))
    crc = np.full(len(flows), zeros, np.uint32)
    for place, column in enumerate(keys.view(np.uint8).reshape(-1, KEY.itemsize).T):
        alone = [zlib.crc32(bytes([*[0] * place, byte]).ljust(KEY.itemsize, b"\0")) ^ zeros for byte in range(256)]
        crc ^= np.array(alone, np.uint32)[column]
    return crc % np.uint32(FLOW_SLOTS)
