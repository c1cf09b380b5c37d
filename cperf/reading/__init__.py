"""From a command, a recording or a saved profile to a result."""
