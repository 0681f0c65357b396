"""A script: writes nDPI's verdicts as a label CSV. Standard input maps each file to read to the name to report."""

import csv
import json
import sys
from operator import attrgetter
from pathlib import Path

COLUMNS = ["src_ip", "dst_ip", "src_port", "dst_port", "protocol"]
COLUMNS += ["bidirectional_first_seen_ms", "bidirectional_last_seen_ms"]


def main(field: str, out: Path) -> None:
    from nfstream import NFStreamer

    cells = attrgetter(*COLUMNS, field)
    with out.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*COLUMNS, "label"])
        for source, name in json.load(sys.stdin).items():
            try:
                flows = NFStreamer(source, decode_tunnels=False, n_meters=1)
                writer.writerows(
                    cells(flow) for flow in flows if getattr(flow, field) not in ("Unknown", "Unspecified")
                )
            except ValueError as error:
                sys.exit(f"{name}: nfstream cannot read it: {error}")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
