"""The two ways in which a command ends badly. Each message is one line that names the cause."""


class Failure(Exception):
    """The input was fine, but the work could not be done."""

    exit_status = 1


class BadInput(Failure):
    """A key, value or file that the user has to change."""

    exit_status = 2
