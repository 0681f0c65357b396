"""The two switches that run the P4 program: BMv2 and the built-in one."""
