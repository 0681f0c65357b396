"""Reads each frame's headers as far as the TCP or UDP header that follows its outermost IP header."""

import numpy as np

from seglab.traces.capture.frames import CAPTURED, LINK, OFFSET, TIME, WIRE, Bytes, Rows, kernel
from seglab.traces.table import TCP, UDP

# The columns of a batch of packets. An address takes two, and an IPv4 address the second of them alone.
SRC_HIGH, SRC_LOW, DST_HIGH, DST_LOW, PORTS, KIND, LENGTH, SEEN_AT, SYN = range(9)
PACKET_COLUMNS = 9
IS_IPV6 = 0x100  # in KIND, above the protocol
NO_SYN = -1  # in SYN, which otherwise has the sequence number with which the packet opens a connection

# What became of a frame.
USED_IPV4, USED_IPV6, NOT_IP, OTHER_PROTOCOL, LATER_FRAGMENT, CUT_SHORT, MALFORMED, ENCRYPTED, OTHER_LINK = range(9)
SKIP_REASONS = {
    NOT_IP: "not IP",
    OTHER_PROTOCOL: "neither TCP nor UDP",
    LATER_FRAGMENT: "a fragment after the first",
    CUT_SHORT: "cut off before the ports",
    MALFORMED: "a malformed IP header",
    ENCRYPTED: "encrypted on the link",
    OTHER_LINK: "unsupported link type {link}",
}
OUTCOMES = 9

# Link types, from https://www.tcpdump.org/linktypes.html
ETHERNET, PPPOE, CISCO_HDLC, WIFI, COOKED, PFLOG, RADIOTAP = 1, 51, 104, 105, 113, 117, 127
PPI, BARE_MPLS, IPNET, NFLOG, INFINIBAND, COOKED_V2 = 192, 219, 226, 239, 242, 276
LOOPBACKS, PPPS, RAW_IPS, PKTAPS = (0, 108), (9, 50), (12, 14, 101, 228, 229), (149, 258)
IP_FAMILIES = (2, 10, 23, 24, 28, 30)
HDLC_ADDRESSES = (0x0F00, 0x8F00)  # some routers write these frames under another link type
NFLOG_PAYLOAD = 9

# EtherTypes. One up to LLC is a length, with an LLC header after it.
IP, IPV6, PPP, PPPOE_SESSION, MPLS, MPLS_MULTICAST, LLC = 0x0800, 0x86DD, 0x880B, 0x8864, 0x8847, 0x8848, 1_500
VLANS, BACKBONE_BRIDGE, VN_TAG, UNKNOWN = (0x8100, 0x88A8, 0x9100, 0x9200), 0x88E7, 0x8926, 0xFFFF
FABRIC_PATH, MACSEC = 0x8903, 0x88E5
MAX_LAYERS = 32

IPV6_OPTIONS, IPV6_FRAGMENT = (0, 43, 60), 44
SYN_FLAG, ACK_FLAG = 0x02, 0x10


@kernel
def read_packets(data: Bytes, frames: Rows, packets: Rows, outcomes: Rows) -> tuple[int, int]:
    """Fills `packets` and counts `outcomes`. Returns how many packets there are, and an unsupported link type or -1."""
    count, other_link = 0, -1
    for index in range(len(frames)):
        start = frames[index, OFFSET]
        frame = data[start : start + frames[index, CAPTURED]]
        at = _find_ip(frame, frames[index, LINK])
        outcome = -at if at < 0 else _read_ip(frame, at, max(frames[index, WIRE], len(frame)), packets, count)
        outcomes[outcome] += 1
        if outcome == OTHER_LINK:
            other_link = frames[index, LINK]
        if outcome <= USED_IPV6:
            packets[count, SEEN_AT] = frames[index, TIME]
            count += 1
    return count, other_link


@kernel
def _byte(frame: Bytes, at: int) -> int:
    """Zero past the end, so that a walk needs to check where it is only once it stops."""
    return int(np.int64(frame[at])) if at < len(frame) else 0


@kernel
def _short(frame: Bytes, at: int) -> int:
    return _byte(frame, at) << 8 | _byte(frame, at + 1)


@kernel
def _little_short(frame: Bytes, at: int) -> int:
    return _byte(frame, at + 1) << 8 | _byte(frame, at)


@kernel
def _word(frame: Bytes, at: int) -> int:
    return _short(frame, at) << 16 | _short(frame, at + 2)


@kernel
def _find_ip(frame: Bytes, link: int) -> int:
    """Where the IP header starts, or the negated reason why there is none."""
    at, ether_type = _skip_link(frame, link)
    if at < 0:
        return at
    for _ in range(MAX_LAYERS):
        if at >= len(frame):
            return -CUT_SHORT
        if ether_type in (IP, IPV6):
            return at
        if ether_type in VLANS:
            at, ether_type = at + 4, _short(frame, at + 2)
        elif ether_type in (MPLS, MPLS_MULTICAST):
            is_last, at = _byte(frame, at + 2) & 1, at + 4
            if is_last and _byte(frame, at) >> 4 in (4, 6):
                ether_type = IP
            elif is_last:  # Ethernet on a pseudowire, with or without a control word
                at += 18 if _byte(frame, at) >> 4 == 0 and _short(frame, at + 12) not in (IP, IPV6) else 14
                ether_type = _short(frame, at - 2)
        elif ether_type == PPPOE_SESSION:
            at, ether_type = at + 6, PPP
        elif ether_type == PPP:
            at += 2 if _short(frame, at) == 0xFF03 else 0
            at, protocol = (at + 1, _byte(frame, at)) if _byte(frame, at) & 1 else (at + 2, _short(frame, at))
            ether_type = IP if protocol in (0x21, 0x57) else MPLS if protocol in (0x281, 0x283) else UNKNOWN
        elif ether_type == BACKBONE_BRIDGE:
            at, ether_type = at + 18, _short(frame, at + 16)
        elif ether_type == FABRIC_PATH:
            at, ether_type = at + 16, _short(frame, at + 14)
        elif ether_type == MACSEC:
            if _byte(frame, at) & 0x0C:
                return -ENCRYPTED
            at += 16 if _byte(frame, at) & 0x20 else 8
            ether_type = _short(frame, at - 2)
        elif ether_type == VN_TAG:
            at, ether_type = at + 6, _short(frame, at + 4)
        elif ether_type <= LLC and _word(frame, at) == 0xAAAA0300 and _short(frame, at + 4) in (0, 0xF8):
            at, ether_type = at + 8, _short(frame, at + 6)
        else:
            break
    return -NOT_IP


@kernel
def _skip_link(frame: Bytes, link: int) -> tuple[int, int]:
    """Where the link header ends, or a negated reason, and the EtherType of what follows."""
    at = 0
    if link == PPI:
        at, link = _little_short(frame, 2), _little_short(frame, 4)
    elif link in PKTAPS:
        at, link = _little_short(frame, 0), _little_short(frame, 8)
    if link == RADIOTAP:
        at, link = at + _little_short(frame, at + 2), WIFI
    if link == ETHERNET:
        return at + 14, _short(frame, at + 12)
    if link == COOKED:
        return at + 16, _short(frame, at + 14)
    if link == COOKED_V2:
        return at + 20, _short(frame, at)
    if link in RAW_IPS:
        return at, IP
    if link == CISCO_HDLC or ((link in PPPS or link in LOOPBACKS) and _short(frame, at) in HDLC_ADDRESSES):
        return at + 4, _short(frame, at + 2)
    if link in LOOPBACKS:  # the family is in the byte order of the machine that captured
        return at + 4, IP if _byte(frame, at) | _byte(frame, at + 3) in IP_FAMILIES else UNKNOWN
    if link in PPPS:
        return at, PPP
    if link == PPPOE:
        return at, PPPOE_SESSION
    if link == BARE_MPLS:
        return at, MPLS
    if link == PFLOG:
        return at + ((_byte(frame, at) + 3) & ~3), IP
    if link == INFINIBAND:
        return at + 44, _short(frame, at + 40)
    if link == IPNET:
        return at + 24, IP
    if link == NFLOG:
        return _skip_nflog(frame, at), IP if _byte(frame, at) in IP_FAMILIES else UNKNOWN
    if link == WIFI:
        return _skip_wifi(frame, at), LLC
    return -OTHER_LINK, UNKNOWN


@kernel
def _skip_nflog(frame: Bytes, at: int) -> int:
    at += 4
    while at < len(frame):
        is_big_endian = _byte(frame, at + 2) == 0
        if _byte(frame, at + (3 if is_big_endian else 2)) == NFLOG_PAYLOAD:
            return at + 4
        size = _short(frame, at) if is_big_endian else _little_short(frame, at)
        at += max(4, (size + 3) & ~3)
    return at


@kernel
def _skip_wifi(frame: Bytes, at: int) -> int:
    control, flags = _byte(frame, at), _byte(frame, at + 1)
    if control & 0x4C != 0x08:  # no data frame, or one with no body
        return -NOT_IP
    if flags & 0x40:
        return -ENCRYPTED
    size = 30 if flags & 3 == 3 else 24
    if control & 0x80:  # QoS, perhaps with an HT control field or a sub-frame header
        size += 2 + (4 if flags & 0x80 else 0) + (14 if _byte(frame, at + size) & 0x80 else 0)
    is_padded = _short(frame, at + size) != 0xAAAA
    return at + ((size + 3) & ~3 if is_padded else size)


@kernel
def _read_ip(frame: Bytes, ip: int, wire: int, packets: Rows, row: int) -> int:
    version = _byte(frame, ip) >> 4
    if version not in (4, 6):
        return MALFORMED
    if ip + (20 if version == 4 else 40) > len(frame):
        return CUT_SHORT
    # A stated length of zero was left for the network card to fill in.
    if version == 4:
        at, protocol = ip + 4 * (_byte(frame, ip) & 15), _byte(frame, ip + 9)
        length = _short(frame, ip + 2) or wire - ip
        if at < ip + 20:
            return MALFORMED
        if _short(frame, ip + 6) & 0x1FFF:
            return LATER_FRAGMENT
        packets[row, SRC_HIGH], packets[row, SRC_LOW] = 0, _word(frame, ip + 12)
        packets[row, DST_HIGH], packets[row, DST_LOW] = 0, _word(frame, ip + 16)
    else:
        at, protocol = ip + 40, _byte(frame, ip + 6)
        length = 40 + _short(frame, ip + 4) if _short(frame, ip + 4) else wire - ip
        while protocol in IPV6_OPTIONS or protocol == IPV6_FRAGMENT:
            if at + 4 > len(frame):
                return CUT_SHORT
            if protocol == IPV6_FRAGMENT and _short(frame, at + 2) >> 3:
                return LATER_FRAGMENT
            at, protocol = at + 8 + (0 if protocol == IPV6_FRAGMENT else 8 * _byte(frame, at + 1)), _byte(frame, at)
        for half in range(4):
            packets[row, SRC_HIGH + half] = _word(frame, ip + 8 + 8 * half) << 32 | _word(frame, ip + 12 + 8 * half)
    if protocol not in (TCP, UDP):
        return OTHER_PROTOCOL
    if at + 4 > ip + length:
        return MALFORMED
    if at + 4 > len(frame):
        return CUT_SHORT
    opens = protocol == TCP and at + 13 < ip + length and _byte(frame, at + 13) & (SYN_FLAG | ACK_FLAG) == SYN_FLAG
    packets[row, PORTS], packets[row, KIND] = _word(frame, at), protocol | (IS_IPV6 if version == 6 else 0)
    packets[row, LENGTH], packets[row, SYN] = min(length, 2**31 - 1), _word(frame, at + 4) if opens else NO_SYN
    return USED_IPV4 if version == 4 else USED_IPV6
