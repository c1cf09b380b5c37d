"""What listings and source files say about code. It knows nothing of profiles."""
