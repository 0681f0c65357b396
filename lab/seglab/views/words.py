"""The names and the number formats that terminal, report and dashboard share."""

SWITCHES = {"bmv2": "BMv2", "builtin": "the built-in switch"}
ROUTINGS = {"class": "class-aware", "ecmp": "class-blind"}


def figure(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def milliseconds(value: float | None) -> str:
    """Two or three digits, since latencies here span four powers of ten."""
    return figure(value, ".2f" if value is None or value < 1 else ".1f" if value < 100 else ",.0f")


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"
