"""The saved profile: its tables as JSON, which docs/saved-format.md defines."""
