"""The service's settings, each read from the environment as `UPRIGHT_<NAME>`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    ByteSize,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from upright.errors import BadSetting
from upright.photo.source import Limits

MIB = 1 << 20
_PORT = 8000
_Bytes = Annotated[ByteSize, Field(gt=0)]


def _port(value: object) -> object:
    """Kubernetes sets UPRIGHT_PORT=tcp://HOST:PORT in every pod, if a Service is named upright."""
    return _PORT if isinstance(value, str) and "://" in value else value


def _origins(value: object) -> object:
    if isinstance(value, str):
        return [origin.rstrip("/") for origin in value.replace(",", " ").split()]
    return value


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="UPRIGHT_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: Annotated[int, BeforeValidator(_port)] = Field(_PORT, ge=0, le=65535)
    model: Path | None = None
    workers: PositiveInt = 1
    threads: PositiveInt | None = None

    max_bytes: _Bytes = ByteSize(Limits().max_bytes)
    max_pixels: PositiveInt = Limits().max_pixels
    max_batch_files: PositiveInt = 100
    max_batch_bytes: _Bytes = ByteSize(Limits().max_bytes)
    stall_timeout: PositiveFloat = 10
    upload_timeout: PositiveFloat = 120

    max_requests: PositiveInt = 128
    memory: _Bytes | None = None
    upload_memory: _Bytes | None = None
    decode_memory: _Bytes | None = None

    api_key: SecretStr | None = None
    cors_origins: Annotated[list[str], NoDecode, BeforeValidator(_origins)] = []
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)
    ] = "info"

    @classmethod
    def read(cls, **overrides: Any) -> "Settings":
        """The environment's settings, under those of `overrides` that are not None."""
        try:
            return cls(**{name: value for name, value in overrides.items() if value is not None})
        except ValidationError as error:
            causes = (f"UPRIGHT_{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
            raise BadSetting("; ".join(causes)) from None

    @property
    def limits(self) -> Limits:
        return Limits(max_bytes=int(self.max_bytes), max_pixels=self.max_pixels)

    @property
    def threads_per_worker(self) -> int:
        """By default, a share of the CPUs that affinity and the container's quota allow."""
        import cv2  # Only in a worker: the supervisor and the health check stay light.

        return self.threads or -(-cv2.getNumberOfCPUs() // self.workers)
