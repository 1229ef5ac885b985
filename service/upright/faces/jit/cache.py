"""Lets Numba use the cache beside the source on a read-only file system."""

from numba.core.caching import InTreeCacheLocator


class ReadOnlyLocator(InTreeCacheLocator):
    def ensure_cache_path(self) -> None:
        """Numba's own version insists on writing a file here, even to read."""
