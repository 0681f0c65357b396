"""The sizes and codes of the P4 program. A test holds them to p4/sizes.p4."""

SERVICES = ("sensitive", "moderate", "tolerant")
MAX_CLASSES = 255

FLOW_SLOTS = 65_536
PINS = 16_384
PIN_IDLE_SECONDS = 30
WINDOW = 4
LAST_POSITION = 30  # a verdict is final at this packet
MAX_LENGTH = 1_500
TIMER_MS = 256
MAX_TIMER_MS = 60_000
TICK_US = 1 << 14  # the slot clock counts these, in 16 bits
CLOCK_PERIOD_US = TICK_US << 16

# A window cell is CELL_ZERO plus the signed length, or EMPTY_CELL before the flow has that many packets.
EMPTY_CELL = 0
CELL_ZERO = 2_048
CELL_BITS = 12
POSITION_BITS = 5
MAX_WEIGHT = 2_047  # so that LAST_POSITION votes cannot overflow 16 bits

# Range entries, the backup tree's included, and the TCAM rows that they may expand to.
SEGMENTS = {"tcam": 2_048, "sram": 256}
SEGMENT_ROWS = {"tcam": 4_096, "sram": 512}
RUNS = 8_192  # exact entries for each run size, with table=sram
PHASES = 32

# For one bank of the packet policy.
POLICY_LEAVES = 256
ADDRESS_PREFIXES = 2_048  # for each address field
HOLDS = 512
