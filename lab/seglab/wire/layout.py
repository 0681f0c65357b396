"""The one record that holds a wire's state. Compiled code gets it as a bare pointer."""

import numpy as np

MAX_FRAME = 1_598  # a longer frame is counted, and not received
MAX_PORTS = 4_096
MAX_INDEXES = 65_536  # interface indexes, from each namespace's lowest to its highest
MAX_SENDERS = 32
MAX_POLLED = 17
BATCH = 64
OUTGOING_BYTES = 2_624  # room for added headers; not a power of two, so that buffers spread over the cache

BLOCK = 1 << 16  # a ring is made of blocks, and no slot spans two
SLOT_HEADER = 66  # where the kernel puts an Ethernet frame in its slot

STATE = np.dtype(
    [
        ("outgoing", "u1", (BATCH, OUTGOING_BYTES)),
        ("messages", "i8", (BATCH, 8)),  # struct mmsghdr
        ("vectors", "i8", (BATCH, 2)),  # struct iovec
        ("queued", "i8"),
        ("queued_port", "i8", (BATCH,)),
        ("queued_tag", "i8", (BATCH,)),
        ("sending", "i8", (BATCH,)),  # which queued frame each message is
        ("refused_tags", "i8", (BATCH,)),
        ("refused", "i8"),
        ("oversized", "i8"),
        ("held", "i8"),  # the slot that the caller is reading, or 0
        ("current", "i8"),  # the ring that it came from
        ("rings", "i8"),
        ("slot_bytes", "i8"),
        ("ring_bytes", "i8"),
        ("waker", "i8"),
        ("polled", "i8"),
        ("poll", "i4", (MAX_POLLED, 2)),  # struct pollfd
        ("scratch", "i8", (2,)),
        # For each ring, that is, each network namespace:
        ("address", "i8", (MAX_PORTS,)),
        ("offset", "i8", (MAX_PORTS,)),
        ("lowest_index", "i8", (MAX_PORTS,)),
        ("index_count", "i8", (MAX_PORTS,)),
        ("first_index", "i8", (MAX_PORTS,)),  # where its part of port_of_index starts
        ("send_buffer", "i8", (MAX_PORTS,)),
        ("sender", "i8", (MAX_PORTS,)),
        ("sender_count", "i8", (MAX_PORTS,)),
        ("sockets", "i4", (MAX_PORTS, MAX_SENDERS)),  # the first one owns the ring
        # For each port:
        ("ring_of_port", "i4", (MAX_PORTS,)),
        ("link_address", "i4", (MAX_PORTS, 5)),  # struct sockaddr_ll
        ("port_of_index", "i4", (MAX_INDEXES,)),
    ],
    align=True,
)
