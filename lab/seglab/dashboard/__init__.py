"""The live page of `dashboard=true`."""
