"""A profile: its tables, and the objects that are views of them."""
