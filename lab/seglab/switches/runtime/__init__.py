"""P4Runtime for the built-in switch. `state` applies messages to a pipeline, and `service` serves that over gRPC."""
