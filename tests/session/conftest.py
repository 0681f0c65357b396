from namespaces import pytest_runtest_protocol  # noqa: F401
