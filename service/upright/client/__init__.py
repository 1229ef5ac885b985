"""The service's calls over HTTP, with the answers and the errors of `Analyzer`."""

from upright.client.clients import AsyncClient, Client

__all__ = ["AsyncClient", "Client"]
