"""Comparing profiles: which function changed, whether that is noise, and in which instructions."""
