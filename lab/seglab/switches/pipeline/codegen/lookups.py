"""From a table's key to the number of the row that it hits, or 0."""

import operator
from collections.abc import Sequence
from functools import reduce

from llvmlite import ir

from seglab.switches.pipeline.codegen.code import Int
from seglab.switches.pipeline.index import SUMMARY_BITS
from seglab.switches.pipeline.layout import BLOCK_ENTRIES, HASH_MULTIPLIER, WORD, Probe, TableLayout

BLOCK_WORDS = BLOCK_ENTRIES // 64


def look_up(state: Int, table: TableLayout, key: Sequence[Int]) -> Int:
    if not key:
        return state.code.const(0)
    return _exact(state, table, key) if table.exact else _bit_vectors(state, table, key)


def _exact(state: Int, table: TableLayout, key: Sequence[Int]) -> Int:
    code = state.code
    packed = code.concatenate(key[::-1])
    if not table.hashed:
        return code.load(state + table.buckets + packed.to(64) * 4, 32).to(64)
    packed = packed.to(8 * table.key_size)
    mixed = code.const(0)
    for shift in range(0, table.key_bits, 64):
        mixed = (mixed ^ mixed >> 32 ^ packed.part(shift, 64)) * HASH_MULTIPLIER
    bucket = mixed >> 1 >> (63 - table.bucket_bits)

    number = code.variable(code.load(state + table.buckets + bucket * 4, 32).to(64))
    again, done = code.block(), code.block()
    code.enter(again)
    code.goto_if(number.get().equals(0), done)
    row = state + table.rows + number.get() * table.row_size
    code.goto_if(code.load(row + table.key_at, packed.bits).equals(packed), done)
    number.set(code.load(row + table.next_at, 32))
    code.goto(again)
    code.at(done)
    return number.get()


def _bit_vectors(state: Int, table: TableLayout, key: Sequence[Int]) -> Int:
    code = state.code
    index = code.load(state + table.index)
    cells = [_cell(index, probe, key[probe.field].part(probe.shift, probe.bits).to(64)) for probe in table.probes]
    common = reduce(operator.and_, cells)

    def row_of(rank: Int) -> Int:
        return code.load(index + table.row_numbers_at + rank * 4, 32).to(64)

    if table.one_word:
        return row_of((common | 1 << 63).lowest_bit())

    vectors = [index + (cell & 0xFFFFFFFF) for cell in cells]
    summary = common.shift_signed(32)
    number, block = code.variable(0), code.variable(0)
    again, done = code.block(), code.block()
    code.enter(again)
    ahead = summary.shift_signed(block.get().at_most(SUMMARY_BITS))
    code.goto_if(ahead.equals(0), done)
    current = block.get() + ahead.lowest_bit()
    if table.size > (SUMMARY_BITS - 1) * BLOCK_ENTRIES:
        code.goto_if(~(current < code.load(index + table.blocks_at)), done)
    block.set(current + 1)
    words = _words_in_common([vector + current * (BLOCK_WORDS * WORD) for vector in vectors])
    code.goto_if(words.equals(0), again)
    word = current * BLOCK_WORDS + words.to(64).lowest_bit()
    matches = reduce(operator.and_, [code.load(vector + word * WORD) for vector in vectors])
    number.set(row_of(word * 64 + matches.lowest_bit()))
    code.enter(done)
    return number.get()


def _words_in_common(blocks: Sequence[Int]) -> Int:
    """A bit for each word in which the blocks share a bit."""
    code = blocks[0].code
    builder, kind = code.builder, ir.VectorType(ir.IntType(64), BLOCK_WORDS)
    common = reduce(builder.and_, [builder.load(code.pointer(block, kind), align=64) for block in blocks])
    return Int(
        code, builder.bitcast(builder.icmp_unsigned("!=", common, ir.Constant(kind, None)), ir.IntType(BLOCK_WORDS))
    )


def _cell(index: Int, probe: Probe, value: Int) -> Int:
    code = index.code
    if not probe.searched:
        return code.load(index + probe.offset + value * WORD)
    # Bisect the (start, cell) pairs for the last that starts at or before the value.
    pair = code.variable(index + code.load(index + probe.offset, 32).to(64))
    count = code.variable(code.load(index + (probe.offset + 4), 32).to(64))
    again, done = code.block(), code.block()
    code.enter(again)
    code.goto_if(count.get() < 2, done)
    half = count.get() >> 1
    middle = pair.get() + half * (2 * WORD)
    pair.set((code.load(middle) > value).select(pair.get(), middle))
    count.set(count.get() - half)
    code.goto(again)
    code.at(done)
    return code.load(pair.get() + WORD)
