import random
import struct
import zlib
from functools import reduce


def results(x, y, by, bits):
    size = 1 << bits

    def signed(value, bits=bits):
        return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)

    x, y = x % size, y % size
    i, j = signed(x), signed(y)
    values = [x + y, x - y, x * y, (x & ~y) ^ (y | 5), x << by, x >> by, min(x + y, size - 1), max(x - y, 0)]
    values += [max(min(i + j, size // 2 - 1), -size // 2), i >> by, i * j, i << by, min(x, y), min(i, j), -x]
    values += [signed(x, 4)]
    return reduce(lambda whole, value: whole << bits | value % size, values, 0).to_bytes(2 * bits, "big")


def crc16(data):
    remainder = 0
    for byte in data:
        remainder ^= byte
        for _ in range(8):
            remainder = remainder >> 1 ^ (0xA001 if remainder & 1 else 0)
    return remainder


def hashes(x, y, by):
    data = (((x << 11 | y % 2048) << 11 | 5 << 8 | by) << 2).to_bytes(19, "big")
    words = struct.unpack(">10H", data + b"\0")
    internet = ~(sum(words) % 0xFFFF or 0xFFFF) & 0xFFFF
    identity = int.from_bytes(data[4:8], "big")
    crc32 = zlib.crc32(data)
    return struct.pack(
        ">6I", crc32, crc16(data), internet, reduce(int.__xor__, words), identity, 1000 + crc32 % (by or 1)
    )


def test_operators_and_hashes_give_the_values_that_p4_defines(start):
    rng = random.Random(1)
    edges = [0, 1, 2**128 - 1, *(2**bits + step for bits in (6, 7, 31, 32, 63, 64, 99) for step in (-1, 0))]
    pairs = [(x, y) for x in edges for y in edges] + [(rng.getrandbits(128), rng.getrandbits(128)) for _ in range(200)]
    frames, expected = [], []
    for x, y in pairs:
        by = rng.choice([0, 1, 6, 7, 31, 32, 63, 64, 65, 99, 100, 128, 255, rng.randrange(256)])
        frame = x.to_bytes(16, "big") + y.to_bytes(16, "big") + bytes([by])
        frames.append((0, frame + b"payload"))
        computed = b"".join(results(x, y, by, bits) for bits in (7, 32, 64, 100)) + hashes(x, y, by)
        expected.append((1, frame + computed + b"payload"))
    assert start("arithmetic").exchange(frames) == expected
