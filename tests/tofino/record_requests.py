"""Drives tofino/load.py through the SDE's real client, and counts the updates that it would send. No switch is there.

It is a process of its own, because that client's protobuf modules clash with finsy's.
"""

import json
import runpy
import sys
from collections import Counter
from pathlib import Path

from bfrt_grpc import client

proto = client.bfruntime_pb2
counts = Counter()


class Recorder:
    def _write(self, request, metadata=None):
        counts.update(proto.Update.Type.Name(update.type) for update in request.updates)
        return proto.WriteResponse()


def step(work, *arguments):
    counts.clear()
    work(*arguments)
    return dict(counts)


schema, entries = map(Path, sys.argv[1:])
info = client._BfRtInfo("seglab", schema.read_bytes(), b'{"tables": []}', Recorder())
loader = runpy.run_path(str(Path(__file__).parents[2] / "tofino" / "load.py"))["Loader"](client, info)
flow = {"low_address": 1, "high_address": 2, "low_port": 443, "high_port": 5000, "protocol": 6}

[report] = json.loads(schema.read_text())["learn_filters"]
digest = proto.DigestList(digest_id=report["id"])
record = digest.data.add()
for field in report["fields"]:
    value = (flow | {"verdict": 0x401, "opens": 0})[field["name"]]
    record.fields.add(field_id=field["id"], stream=value.to_bytes((field["type"]["width"] + 7) // 8, "big"))

pins = info.table_get("pipe.pins")
key = pins.make_key([client.KeyTuple(name, value) for name, value in flow.items()])
request = pins._entry_write_req_make(proto.WriteRequest(), [key], None, proto.Update.DELETE)
idle = proto.IdleTimeoutNotification(table_entry=request.updates[0].entity.table_entry)

steps = {
    "install": step(loader.install, json.loads(entries.read_text())),
    "ageing": step(loader.age_pins),
    "digest": step(loader.on_digest, digest),
    "same digest": step(loader.on_digest, digest),
    "idle": step(loader.on_idle, idle),
}
print(json.dumps(steps))
