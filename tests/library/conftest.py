from tests.cli.conftest import cli, jpegs, put

__all__ = ["cli", "jpegs", "put"]
