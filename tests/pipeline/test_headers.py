import random

import pytest

# A frame, and what leaves: the order, two bytes of report (error and checksum flag, egress length), and the rest.
CASES = {
    "two tags and a long choice": ("00 81 02 912345 ff", "00 0009 81 02 912345 ff"),
    "too short": ("00 81", "00 0204 81"),
    "BMv2 accepts where no case matches": ("01 f0", "01 0004 f0"),
    "a fourth tag": ("00 81 82 83 04", "00 0607 81 82 83 04"),
    "varbit too long": ("02 48 0000 000000000000000000", "02 080f 48 0000 000000000000000000"),
    "varbit inside a byte": ("02 04 0000 00", "02 0a07 04 0000 00"),
    "verify": ("00 7f 00", "00 0c05 7f 00"),
    "advance discards": ("03 1122 33", "03 0006 33"),
    "push": ("10 01 912345", "10 0008 aa 01 912345"),
    "pop": ("20 81 82 03 912345", "20 0009 03 912345"),
    "run-time index": ("34 81 02 912345", "34 0008 81 11 912345"),
    "a union holds one member": ("41 01", "41 0207 abcdef"),
    "headers removed": ("52 10 0000 aabb cc dd", "52 cc dd"),
    "header copied": ("60 05 912345", "60 0007 05 05 912345"),
    "truncate": ("81 912345 0102", "81 0008 912345"),
    "right checksum": ("02 10 4d15 aabb cc", "02 0009 10 4d15 aabb cc"),
    "wrong checksum mended": ("02 10 0000 aabb cc", "02 0109 10 4d15 aabb cc"),
}


def test_parser_and_deparser(start):
    outputs = start("headers").exchange([(0, bytes.fromhex(frame)) for frame, _ in CASES.values()])
    got = {name: frame.hex() for name, (_, frame) in zip(CASES, outputs, strict=True)}
    assert got == {name: expected.replace(" ", "") for name, (_, expected) in CASES.items()}


@pytest.mark.parametrize(("frame", "passes"), [("70 81 81 02", False), ("70 81 82 02", True), ("71 00", False)])
def test_headers_are_equal_in_their_fields_or_when_both_are_invalid(load, frame, passes):
    assert bool(load("headers").send(bytes.fromhex(frame), 0)) == passes


def test_an_empty_frame_passes(load):
    assert load("headers").send(b"", 0) == [(1, b"")]


def test_random_frames_leave_as_from_bmv2(load, start_bmv2):
    rng = random.Random(2)
    likely = [0x00, 0x08, 0x10, 0x40, 0x81, 0x7F, 0x90]
    frames = [
        (0, rng.randbytes(1) + bytes(rng.choice([*likely, rng.randrange(256)]) for _ in range(rng.randrange(20))))
        for _ in range(5000)
    ]
    pipeline = load("headers")
    assert [out for port, frame in frames for out in pipeline.send(frame, port)] == start_bmv2("headers").exchange(
        frames
    )
