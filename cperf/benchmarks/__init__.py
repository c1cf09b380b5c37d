"""From commands, or from folders of recordings, to a verdict."""
