from tiny_experiment import files  # noqa: F401
