"""A program's machine code."""


class Program:
    """Compiled once and cached on disk. Raises Unsupported, or BadInput for what is not BMv2 JSON."""

    entry: int  # the address of `forward`; see `abi`

    def __init__(self, bmv2_json: bytes) -> None:
        raise NotImplementedError
