"""Refusals, with the status codes that the P4Runtime specification gives them."""

from grpc import StatusCode

from seglab.errors import Failure


class Refused(Failure):
    def __init__(self, code: StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code

    @property
    def number(self) -> int:
        """The code as google.rpc.Code has it."""
        return self.code.value[0]


def invalid(message: str) -> Refused:
    return Refused(StatusCode.INVALID_ARGUMENT, message)


def not_found(message: str) -> Refused:
    return Refused(StatusCode.NOT_FOUND, message)


def already_exists(message: str) -> Refused:
    return Refused(StatusCode.ALREADY_EXISTS, message)


def denied(message: str) -> Refused:
    return Refused(StatusCode.PERMISSION_DENIED, message)


def premature(message: str) -> Refused:
    return Refused(StatusCode.FAILED_PRECONDITION, message)


def unimplemented(feature: str) -> Refused:
    return Refused(StatusCode.UNIMPLEMENTED, f"the built-in switch does not support {feature}")
