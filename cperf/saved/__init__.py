"""The saved profile: JSON that needs no binaries to read. docs/saved-format.md defines it."""

FORMAT = "cperf-profile"
VERSION = 1
