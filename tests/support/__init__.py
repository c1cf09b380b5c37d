"""What the tests build their inputs with, and where their expected values come from."""
