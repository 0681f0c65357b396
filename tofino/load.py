"""Installs exported entries on a Tofino through BF-RT, then pins final verdicts and ages them out.

It needs Python 3.10, the SDE's bfrt_grpc on PYTHONPATH and this checkout, and none of the lab's other dependencies.
"""

import argparse
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[1] / "lab"))

from seglab.controller.pins import KEY_FIELDS, Change, Pins, Report
from seglab.entries import bfrt
from seglab.limits import PIN_IDLE_SECONDS

POLL_SECONDS = 0.05
MOST_AT_ONCE = 64  # notifications of one kind, before the other kind has its turn
PINS = f"{bfrt.PIPE}.pins"
# Every table that the control plane fills. An earlier model's entries must not stay beside the new ones.
FORWARDING = ("ports", "probes", "marks", "treatments", "destinations", "paths")
CLASSIFIER = ("low_address_codes", "high_address_codes", "low_port_codes", "high_port_codes", "leaves", "hand_over")
SEGMENTS = {"tcam": ("segments",), "sram": ("segments", "phases", "runs1", "runs2", "runs3", "runs4")}


class Loader:
    """`client` is the module bfrt_grpc.client, and `info` what it says of the running program."""

    def __init__(self, client: Any, info: Any, device: int = 0) -> None:
        self._client, self._info = client, info
        self._target = client.Target(device_id=device)
        self._pins = Pins(info.table_get(PINS).info.size_get())

    def install(self, exported: dict[str, Any]) -> None:
        """A file of the classifier alone leaves the forwarding tables as they are."""
        entries = sorted(exported["entries"], key=lambda entry: entry["table"])
        if (f"{bfrt.PIPE}.runs1" in self._info.table_dict) != (exported["table"] == "sram"):
            raise SystemExit(f"these entries need the program built with table={exported['table']}")
        forwards = any(entry["table"] == f"{bfrt.PIPE}.paths" for entry in entries)
        for name in ("pins", *CLASSIFIER, *SEGMENTS[exported["table"]], *(FORWARDING if forwards else ())):
            self._info.table_get(f"{bfrt.PIPE}.{name}").entry_del(self._target, None)
        for name, group in groupby(entries, lambda entry: entry["table"]):
            table, own = self._info.table_get(name), list(group)
            if "key" in own[0]:
                table.entry_add(self._target, [self._key(one) for one in own], [self._data(one) for one in own])
            else:
                table.default_entry_set(self._target, self._data(own[0]))

    def age_pins(self) -> None:
        self._info.table_get(PINS).attribute_idle_time_set(self._target, enable=True, ttl_query_interval=1_000)

    def on_digest(self, digest: Any) -> None:
        learn = next(one for name, one in self._info.learn_dict.items() if name.endswith("report_t"))
        records = (data.to_dict() for data in learn.make_data_list(digest))
        reports = (
            Report(tuple(one[name] for name in KEY_FIELDS), one["verdict"], bool(one["opens"])) for one in records
        )
        self._write(self._pins.on_reports(reports))

    def on_idle(self, notification: Any) -> None:
        key = self._info.key_from_idletime_notification(notification).to_dict()
        self._write(self._pins.on_idle([tuple(key[name]["value"] for name in KEY_FIELDS)]))

    def _write(self, changes: list[Change]) -> None:
        table, fields = self._info.table_get(PINS), dict.fromkeys(KEY_FIELDS, ("exact", 0))
        for kind, group in groupby(changes, lambda change: change[0]):
            pins = [bfrt.spell(entry, fields) for _, entry in group]
            keys = [self._key(pin) for pin in pins]
            if kind == "delete":
                table.entry_del(self._target, keys)
            else:
                data = [self._data(pin, {"$ENTRY_TTL": 1_000 * PIN_IDLE_SECONDS}) for pin in pins]
                (table.entry_add if kind == "insert" else table.entry_mod)(self._target, keys, data)

    def _key(self, entry: dict[str, Any]) -> Any:
        fields = [self._client.KeyTuple(name, **match) for name, match in entry["key"].items()]
        return self._info.table_get(entry["table"]).make_key(fields)

    def _data(self, entry: dict[str, Any], more: dict[str, int] | None = None) -> Any:
        fields = [self._client.DataTuple(name, value) for name, value in (entry["data"] | (more or {})).items()]
        return self._info.table_get(entry["table"]).make_data(fields, entry["action"])


def _waiting(get: Callable[[float], Any]) -> Iterator[Any]:
    """The client raises RuntimeError when nothing has come."""
    with suppress(RuntimeError):
        for _ in range(MOST_AT_ONCE):
            yield get(POLL_SECONDS)


def main() -> None:
    parser = argparse.ArgumentParser(description=str(__doc__).splitlines()[0])
    parser.add_argument("entries", type=Path, help="a file from `export format=bfrt` or `format=vectors`")
    parser.add_argument("--address", default="127.0.0.1:50052", help="of bf_switchd's BF-RT server")
    parser.add_argument("--device", type=int, default=0)
    parser.add_argument("--program", default="seglab")
    parser.add_argument("--no-pins", action="store_true", help="install the entries and end, as the vectors need")
    arguments = parser.parse_args()
    try:
        exported = json.loads(arguments.entries.read_bytes())
        if exported["format"] != bfrt.FORMAT:
            raise ValueError(f"its format is {exported['format']}")
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"{arguments.entries} is not a file of exported entries: {error}")
    try:
        from bfrt_grpc import client
    except ImportError as error:
        raise SystemExit(f"the SDE's BF-RT client is not on PYTHONPATH: {error}") from error

    interface = client.ClientInterface(arguments.address, client_id=0, device_id=arguments.device)
    try:
        interface.bind_pipeline_config(arguments.program)
        loader = Loader(client, interface.bfrt_info_get(arguments.program), arguments.device)
        loader.install(exported)
        print(f"Installed {len(exported['entries']):,} entries.")
        loader.age_pins()
        while not arguments.no_pins:
            for digest in _waiting(interface.digest_get):
                loader.on_digest(digest)
            for notification in _waiting(interface.idletime_notification_get):
                loader.on_idle(notification)
    except KeyboardInterrupt:
        pass
    finally:
        interface.tear_down_stream()


if __name__ == "__main__":
    main()
