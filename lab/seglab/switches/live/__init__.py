"""The process that runs the built-in switch on real interfaces."""
