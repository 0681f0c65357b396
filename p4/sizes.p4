// Every table and register size. Define EXACT_SEGMENTS for the variant that keeps segments in SRAM (table=sram).

#define FLOW_SLOTS 65536  // a power of two; 16 bits of the hash select one
#define PINS 16384

#define LAST_POSITION 30
#define MAX_LENGTH 1500
#define CELL_ZERO 2048

#ifdef EXACT_SEGMENTS
#define SEGMENTS 256
#else
#define SEGMENTS 2048
#endif
#define RUNS 8192

// The policy's tables hold two banks, so that one can be filled while the other answers.
#define POLICY_LEAVES 256
#define ADDRESS_PREFIXES 2048
#define PORT_RANGES 384  // more than there are leaves, since most take several TCAM rows
#define HOLDS 512
#define MAX_CLASSES 255

#define PORTS 512
#define DESTINATIONS 1024
#define ROUTES 2048
#define TRAFFIC_CELLS 2048
