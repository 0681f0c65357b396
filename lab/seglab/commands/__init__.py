"""One module a command. Each has an Options dataclass, whose fields are its keys, and main(options)."""
