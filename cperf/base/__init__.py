"""What all other folders may use: writing files, and making text safe to show."""
