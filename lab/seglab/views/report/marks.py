"""Small things that the report's tables draw."""

from markupsafe import Markup

from seglab.views.page import tag


def service_mark(service: str) -> Markup:
    return tag("span", service, class_=f"marked {service}")


def with_bar(text: str, share: float, service: str = "") -> Markup:
    return tag("span", text, tag("span", tag("span", style=f"width:{share:.1%}"), class_=f"bar {service}"))
