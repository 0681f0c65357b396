"""The P4Runtime gRPC service. One server holds many devices, and requests name theirs by id."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import grpc
from finsy.proto import p4r, p4r_grpc, rpc_code, rpc_status

from seglab.switches.runtime.arbitration import Client, Election
from seglab.switches.runtime.device import Device
from seglab.switches.runtime.status import Refused, denied, invalid, not_found, premature, unimplemented

API_VERSION = "1.4.1"
_ENTITIES_A_RESPONSE = 1_024
_Get = p4r.GetForwardingPipelineConfigRequest


async def serve(devices: Mapping[int, Device], address: str) -> grpc.aio.Server:
    server = grpc.aio.server(options=[("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", 256 << 20)])
    p4r_grpc.add_P4RuntimeServicer_to_server(_Service(devices), server)  # type: ignore[arg-type]
    server.add_insecure_port(address)
    await server.start()
    return server


class _Service:
    """Nothing is awaited while state is read or changed, so requests take effect one at a time."""

    def __init__(self, devices: Mapping[int, Device]) -> None:
        self._devices = devices

    async def Capabilities(self, request: p4r.CapabilitiesRequest, context: Any) -> p4r.CapabilitiesResponse:
        return p4r.CapabilitiesResponse(p4runtime_api_version=API_VERSION)

    async def SetForwardingPipelineConfig(
        self, request: p4r.SetForwardingPipelineConfigRequest, context: Any
    ) -> p4r.SetForwardingPipelineConfigResponse:
        async with _reporting(context):
            device = _device(self._devices, request.device_id)
            device.authorise(request)
            device.configure(request)
        return p4r.SetForwardingPipelineConfigResponse()

    async def GetForwardingPipelineConfig(self, request: _Get, context: Any) -> p4r.GetForwardingPipelineConfigResponse:
        async with _reporting(context):
            config = _device(self._devices, request.device_id).config
        response = p4r.GetForwardingPipelineConfigResponse(config=config)
        if config is not None and request.response_type in (_Get.COOKIE_ONLY, _Get.DEVICE_CONFIG_AND_COOKIE):
            response.config.ClearField("p4info")
        if config is not None and request.response_type in (_Get.COOKIE_ONLY, _Get.P4INFO_AND_COOKIE):
            response.config.ClearField("p4_device_config")
        return response

    async def Write(self, request: p4r.WriteRequest, context: Any) -> p4r.WriteResponse:
        async with _reporting(context):
            device = _device(self._devices, request.device_id)
            device.authorise(request)
            state = device.state
            if request.atomicity != p4r.WriteRequest.CONTINUE_ON_ERROR:
                raise unimplemented("atomic batches")
        await _report_each(context, state.write(request.updates, device.plane.now_us()), len(request.updates))
        return p4r.WriteResponse()

    async def Read(self, request: p4r.ReadRequest, context: Any) -> None:
        async with _reporting(context):
            device = _device(self._devices, request.device_id)
            state = device.state
        responses, refusals = [p4r.ReadResponse()], {}
        for position, query in enumerate(request.entities):
            try:
                for entity in state.read(query, device.plane.now_us()):
                    if len(responses[-1].entities) == _ENTITIES_A_RESPONSE:
                        responses.append(p4r.ReadResponse())
                    responses[-1].entities.append(entity)
            except Refused as refusal:
                refusals[position] = refusal
        for response in responses:
            await context.write(response)
        await _report_each(context, refusals, len(request.entities))

    async def StreamChannel(self, requests: AsyncIterator[p4r.StreamMessageRequest], context: Any) -> None:
        stream = _Stream()
        writer = asyncio.create_task(stream.write_to(context))
        async with _reporting(context):
            try:
                async for request in requests:
                    if request.HasField("arbitration"):
                        stream.arbitrate(self._devices, request.arbitration)
                    else:
                        stream.handle(request)
            finally:
                stream.leave()
                writer.cancel()


class _Stream:
    def __init__(self) -> None:
        self._client = Client()
        self._seat: tuple[Device, Election] | None = None

    async def write_to(self, context: Any) -> None:
        while True:
            await context.write(await self._client.outbox.get())

    def arbitrate(self, devices: Mapping[int, Device], update: p4r.MasterArbitrationUpdate) -> None:
        if self._seat is None:
            device = _device(devices, update.device_id)
            self._seat = device, device.election(update.role.name)
        device, election = self._seat
        if (update.device_id, update.role.name) != (device.id, election.role):
            raise premature("a stream cannot change its device or role")
        before = election.primary
        election.bid(self._client, update)
        if election.primary is not before:
            device.greet_primary()

    def handle(self, request: p4r.StreamMessageRequest) -> None:
        """A bad message is answered on the stream, which stays open."""
        try:
            if self._seat is None or self._seat[1].primary is not self._client:
                raise denied("only the primary controller may send this")
            if request.HasField("packet"):
                self._seat[0].packet_out(request.packet)
            elif request.HasField("digest_ack"):
                self._seat[0].state.digests.acknowledge(request.digest_ack)
            else:
                raise invalid("the message is of no known kind")
        except Refused as refusal:
            error = p4r.StreamError(canonical_code=refusal.number, message=str(refusal))
            if request.HasField("packet"):
                error.packet_out.packet_out.CopyFrom(request.packet)
            elif request.HasField("digest_ack"):
                error.digest_list_ack.digest_list_ack.CopyFrom(request.digest_ack)
            else:
                error.other.other.CopyFrom(request.other)
            self._client.offer(p4r.StreamMessageResponse(error=error))

    def leave(self) -> None:
        if self._seat is not None:
            self._seat[1].leave(self._client)


def _device(devices: Mapping[int, Device], device_id: int) -> Device:
    if device_id not in devices:
        raise not_found(f"no device has the id {device_id}")
    return devices[device_id]


@asynccontextmanager
async def _reporting(context: Any) -> AsyncIterator[None]:
    try:
        yield
    except Refused as refusal:
        await context.abort(refusal.code, str(refusal))


async def _report_each(context: Any, refusals: Mapping[int, Refused], count: int) -> None:
    """A batch that fails in part says UNKNOWN, with a status for each of its items."""
    if not refusals:
        return
    summary = f"{len(refusals)} of {count} failed, first: {next(iter(refusals.values()))}"
    status = rpc_status.Status(code=rpc_code.UNKNOWN, message=summary)
    for position in range(count):
        refusal = refusals.get(position)
        status.details.add().Pack(
            p4r.Error(canonical_code=refusal.number, message=str(refusal)) if refusal else p4r.Error()
        )
    await context.abort(grpc.StatusCode.UNKNOWN, summary, (("grpc-status-details-bin", status.SerializeToString()),))
