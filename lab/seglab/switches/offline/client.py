"""A blocking P4Runtime client that programs one switch."""

import queue
from collections.abc import Iterable
from itertools import islice

import grpc
from finsy.proto import p4i, p4r, p4r_grpc, rpc_code, rpc_status

from seglab.errors import Failure
from seglab.switches.process import PATIENCE_SECONDS

_BATCH = 1_000
_ELECTION_ID = p4r.Uint128(low=1)


class Programmer:
    def __init__(self, address: str, bmv2_json: bytes, p4info: p4i.P4Info) -> None:
        self._channel = grpc.insecure_channel(
            address, [("grpc.max_metadata_size", 1 << 22), ("grpc.enable_http_proxy", 0)]
        )
        self._stub = p4r_grpc.P4RuntimeStub(self._channel)
        self._requests: queue.SimpleQueue[p4r.StreamMessageRequest | None] = queue.SimpleQueue()
        self._requests.put(p4r.StreamMessageRequest(arbitration=p4r.MasterArbitrationUpdate(election_id=_ELECTION_ID)))
        self._stream = self._stub.StreamChannel(iter(self._requests.get, None))
        request = p4r.SetForwardingPipelineConfigRequest(
            election_id=_ELECTION_ID,
            action=p4r.SetForwardingPipelineConfigRequest.VERIFY_AND_COMMIT,
            config=p4r.ForwardingPipelineConfig(p4info=p4info, p4_device_config=bmv2_json),
        )
        try:
            next(self._stream)
            self._stub.SetForwardingPipelineConfig(request, timeout=PATIENCE_SECONDS)
        except grpc.RpcError as error:
            self.close()
            raise Failure(f"the switch refused the program: {_cause(error)}") from None

    def write(self, updates: Iterable[p4r.Update]) -> None:
        causes = []
        remaining = iter(updates)
        while batch := list(islice(remaining, _BATCH)):
            try:
                self._stub.Write(p4r.WriteRequest(election_id=_ELECTION_ID, updates=batch), timeout=PATIENCE_SECONDS)
            except grpc.RpcError as error:
                causes.append(_cause(error))
        if causes:
            raise Failure(f"the switch refused an entry: {causes[0]}")

    def close(self) -> None:
        self._requests.put(None)
        self._channel.close()


def _cause(error: grpc.RpcError) -> str:
    details = dict(error.trailing_metadata() or ()).get("grpc-status-details-bin", b"")
    for packed in rpc_status.Status.FromString(details).details:
        item = p4r.Error.FromString(packed.value)
        if item.canonical_code:
            return f"{rpc_code.Code.Name(item.canonical_code)}: {item.message}"
    return f"{error.code().name}: {error.details()}"
