"""The `upright` command."""

import argparse
from pathlib import Path


def main() -> int:
    parser = argparse.ArgumentParser(prog="upright")
    command = parser.add_subparsers(required=True).add_parser("serve", help="run the service")
    command.add_argument("--host")
    command.add_argument("--port", type=int)
    command.add_argument("--workers", type=int)
    command.add_argument("--model", type=Path)
    arguments = parser.parse_args()

    from upright.api.server import serve

    serve(arguments.host, arguments.port, arguments.workers, arguments.model)
    return 0
