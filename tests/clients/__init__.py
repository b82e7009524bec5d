"""A package, so that mypy can tell this conftest.py from the others."""
