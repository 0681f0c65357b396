import random
import threading

import numpy as np
import pytest

from seglab.switches.pipeline import DuplicateEntry, Entry, NoSuchEntry, TableFull

TABLES = ["narrow_exact", "wide_exact", "prefixes", "long_prefixes", "small_mix", "large_mix", "wide_ranges", "huge"]
FIXED, KEYLESS = 8, 9
FIELDS = {"a": 4, "b": 12, "c": 16, "d": 32, "e": 64, "f": 128}
GIVE, OTHER = "In.give", "In.other"


def frame(which, **values):
    packed = which
    for name, bits in FIELDS.items():
        packed = packed << bits | values.get(name, 0)
    return packed.to_bytes(33, "big") + bytes(10)


def answer(output):
    """Whether the table hit, and the number that its action gave."""
    return bool(output[33]), int.from_bytes(output[34:43], "big")


def ask(pipeline, which, now_us=0, **values):
    ((_, output),) = pipeline.send(frame(which, **values), 0, now_us)
    return answer(output)


def random_entry(rng, layout):
    def match(field):
        top = (1 << field.bits) - 1
        value = rng.choice([rng.randint(0, top), rng.randint(0, top), rng.randint(0, 3), top])
        if field.kind == "exact":
            return value
        if field.kind == "lpm":
            length = rng.randint(0, field.bits)
            return value >> (field.bits - length) << (field.bits - length), length
        if field.kind == "range":
            return value, min(top, value + rng.getrandbits(rng.randint(0, field.bits)))
        mask = rng.choice([0, top, rng.randint(0, top) & rng.randint(0, top)])
        return value & mask, mask

    call = rng.choice([(GIVE, (rng.getrandbits(72),)), (OTHER, (rng.getrandbits(3), rng.getrandbits(17)))])
    return Entry(tuple(map(match, layout.key)), *call, rng.randint(1, 200) if layout.prioritised else 0)


def distinct_entries(rng, layout, count):
    entries = {}
    while len(entries) < count:
        entry = random_entry(rng, layout)
        entries[entry.key, entry.priority] = entry
    return list(entries.values())


def near(rng, layout, entry):
    """A key that the entry matches, or only just misses."""

    def value(field, match):
        noise = rng.getrandbits(field.bits)
        if field.kind == "range":
            return rng.choice([*match, *match, match[0] - 1, match[1] + 1]) % (1 << field.bits)
        if field.kind == "exact":
            inside = match
        else:
            inside = match[0] | (noise >> match[1] if field.kind == "lpm" else noise & ~match[1])
        return inside ^ (rng.random() < 0.2) << rng.randrange(field.bits)

    return {field.target[1]: value(field, match) for field, match in zip(layout.key, entry.key, strict=True)}


def matches(layout, entry, values):
    for field, match in zip(layout.key, entry.key, strict=True):
        value = values[field.target[1]]
        if field.kind == "exact":
            fits = value == match
        elif field.kind == "range":
            fits = match[0] <= value <= match[1]
        elif field.kind == "lpm":
            fits = (value ^ match[0]) >> (field.bits - match[1]) == 0
        else:
            fits = value & match[1] == match[0]
        if not fits:
            return False
    return True


def rank(layout, entry):
    return entry.priority if layout.prioritised or layout.exact else -entry.key[-1][1]


def number(entry):
    return entry.params[0] if entry.action == GIVE else entry.params[1] << 3 | entry.params[0]


@pytest.mark.parametrize("name", TABLES[:-1])
def test_a_full_table_answers_as_a_scan_of_its_entries(start, load, name):
    rng, switch = random.Random(name), start("tables")
    layout = load("tables").tables[f"In.{name}"].layout
    entries = distinct_entries(rng, layout, layout.size)
    for entry in entries:
        switch.insert(layout, entry)
    ranked = sorted(entries, key=lambda entry: rank(layout, entry))  # ties go to the first added
    keys = [near(rng, layout, rng.choice(entries)) for _ in range(400)]
    best = [next((entry for entry in ranked if matches(layout, entry, key)), None) for key in keys]

    outputs = switch.exchange([(0, frame(TABLES.index(name), **key)) for key in keys])

    assert len(set(best)) > 5
    assert [answer(output) for _, output in outputs] == [(True, number(one)) if one else (False, 0) for one in best]


@pytest.mark.parametrize("name", TABLES)
def test_changes_keep_a_table_right(load, name):
    rng, pipeline = random.Random(name), load("tables")
    table = pipeline.tables[f"In.{name}"]
    layout, held = table.layout, {}
    pool = distinct_entries(rng, layout, min(layout.size, 600))
    for _ in range(6):
        for entry in rng.choices(pool, k=len(pool)):
            identity = entry.key, entry.priority
            if identity not in held:
                table.insert(held.setdefault(identity, entry))
            elif rng.random() < 0.3:
                held[identity] = entry._replace(action=GIVE, params=(rng.getrandbits(72),))
                table.modify(held[identity])
            else:
                table.delete(*identity)
                del held[identity]
        pipeline.commit()
        assert table.entries == held
        for key in [near(rng, layout, entry) for entry in rng.choices(pool, k=60)]:
            found = [entry for entry in held.values() if matches(layout, entry, key)]
            top = min((rank(layout, entry) for entry in found), default=None)
            allowed = [(True, number(entry)) for entry in found if rank(layout, entry) == top] or [(False, 0)]
            assert ask(pipeline, TABLES.index(name), **key) in allowed


def test_entries_past_the_summary_of_blocks_are_found(load):
    pipeline = load("tables")
    for place in range(20_000):
        pipeline.tables["In.huge"].insert(Entry(((place, place), (place % 7, 7)), GIVE, (place,), place))
    pipeline.commit()
    for place in (0, 511, 512, 15_871, 15_872, 16_383, 16_384, 19_999):
        assert ask(pipeline, 7, c=place, d=place % 7) == (True, place)
        assert ask(pipeline, 7, c=place, d=(place + 1) % 7) == (False, 0)


def test_the_programs_own_entries_masks_and_invalid_headers(start):
    outputs = start("tables").exchange([(0, frame(FIXED) + extra) for extra in (b"\xc7", b"\x0c", b"\x08", b"")])
    assert [answer(output) for _, output in outputs] == [(True, 1), (True, 10), (False, 0), (True, 3)]


def test_packets_see_changes_only_at_the_commit(load):
    pipeline = load("tables")
    pipeline.tables["In.narrow_exact"].insert(Entry((1, 2), GIVE, (5,)))
    pipeline.tables["In.keyless"].set_default(GIVE, (6,))
    assert [ask(pipeline, 0, a=1, b=2), ask(pipeline, KEYLESS)] == [(False, 0), (False, 7)]
    pipeline.commit()
    assert [ask(pipeline, 0, a=1, b=2), ask(pipeline, KEYLESS)] == [(True, 5), (False, 6)]
    pipeline.tables["In.keyless"].set_default(None)
    pipeline.commit()
    assert ask(pipeline, KEYLESS) == (False, 7)


def test_a_refused_change_names_its_cause_and_changes_nothing(load):
    table = load("tables").tables["In.narrow_exact"]
    for value in range(300):
        table.insert(Entry((0, value), GIVE, (value,)))
    before = dict(table.entries)
    with pytest.raises(DuplicateEntry):
        table.insert(Entry((0, 1), GIVE, (9,)))
    with pytest.raises(TableFull, match="300 entries"):
        table.insert(Entry((1, 1), GIVE, (9,)))
    with pytest.raises(NoSuchEntry):
        table.modify(Entry((1, 1), GIVE, (9,)))
    with pytest.raises(NoSuchEntry):
        table.delete((1, 1))
    assert table.entries == before


def test_hits_are_timed_and_counted(load):
    pipeline = load("tables")
    table = pipeline.tables["In.wide_exact"]
    busy, quiet, lasting = (Entry((d, 0), GIVE, (d,), timeout_us=us) for d, us in ((1, 50), (2, 50), (3, 0)))
    for entry in (busy, quiet, lasting):
        table.insert(entry)
    pipeline.commit(now_us=100)
    ask(pipeline, 1, now_us=130, d=1)
    table.modify(busy)
    pipeline.commit(now_us=140)

    assert [table.last_hit(entry.key) for entry in (busy, quiet)] == [130, 100]
    assert [table.idle(now) for now in (149, 150, 180)] == [[], [quiet], [busy, quiet]]
    assert table.counter(busy.key).tolist() == [1, 43]

    table.delete(busy.key)
    table.insert(Entry((4, 0), GIVE, (4,)))  # takes the freed row
    pipeline.commit(now_us=200)
    assert (table.idle(999), table.counter((4, 0)).tolist()) == ([quiet], [0, 0])


def test_a_trace_names_the_key_the_entry_and_the_action(load):
    pipeline = load("tables")
    entry = Entry((3, (0x0A000000, 8)), OTHER, (1, 2))
    pipeline.tables["In.prefixes"].insert(entry)
    pipeline.commit()

    hit, miss = (pipeline.trace(frame(2, a=a, d=0x0A000001), 0) for a in (3, 4))

    assert hit.lookups == [("In.prefixes", {"hdr.p.a": 3, "hdr.p.d": 0x0A000001}, entry, OTHER, {"low": 1, "high": 2})]
    assert miss.lookups == [("In.prefixes", {"hdr.p.a": 4, "hdr.p.d": 0x0A000001}, None, GIVE, {"number": 0})]
    assert hit.outputs == pipeline.send(frame(2, a=3, d=0x0A000001), 0)


@pytest.mark.parametrize("name", ["wide_exact", "wide_ranges"])
def test_no_packet_misses_while_another_thread_replaces_entries(load, name):
    pipeline = load("tables")
    table = pipeline.tables[f"In.{name}"]
    entries = [Entry((d, 0) if table.layout.exact else ((d, d), (0, 0)), GIVE, (d,)) for d in range(200)]
    for entry in entries:
        table.insert(entry)
    pipeline.commit()

    def churn():
        rng = random.Random(4)
        for _ in range(300):
            chosen = rng.sample(entries, 20)
            for entry in chosen:
                table.delete(entry.key)
            for entry in chosen:
                table.insert(entry)
            pipeline.commit()

    frames = np.array([list(frame(TABLES.index(name), d=d)) for d in range(200)] * 5, np.uint8)
    writer = threading.Thread(target=churn)
    writer.start()
    while True:
        out = pipeline.process(frames, np.full(1000, 43), np.zeros(1000, int), np.zeros(1000, int))
        assert out.data[:, 33].all()
        assert (out.data[:, 42] == np.arange(1000) % 200).all()
        if not writer.is_alive():
            break
