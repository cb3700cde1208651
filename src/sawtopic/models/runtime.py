"""The threads, processes and cluster that a call runs on."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from importlib.util import find_spec
from numbers import Integral
from typing import Any

from joblib import cpu_count

from sawtopic.errors import InputError, MissingExtraError
from sawtopic.inference.backends.client import connect_client
from sawtopic.inference.backends.cpu import CPUBackend
from sawtopic.inference.backends.dask import DaskBackend
from sawtopic.inference.core.progress import Progress, ignore_progress, scale_progress
from sawtopic.inference.core.protocols import Backend
from sawtopic.inference.core.threads import open_thread_pool
from sawtopic.models.validation import validate_integer

MAX_THREADS = 1024
CPU_DEVICES = ("auto", "cpu")  # for EM, which uses a GPU only on request
ENCODING_FRACTION = 0.9  # of the progress of a call that runs an encoder


@dataclass(frozen=True)
class Runtime:
    n_jobs: int | None
    client: Any = None  # of a Dask cluster
    progress: Progress = ignore_progress

    @property
    def thread_count(self) -> int:
        return resolve_thread_count(self.n_jobs)

    def split_progress(self, fraction: float) -> tuple[Runtime, Runtime]:
        """Return runtimes that report the first ``fraction`` of the work, and the rest."""
        return (
            replace(self, progress=scale_progress(self.progress, 0, fraction)),
            replace(self, progress=scale_progress(self.progress, fraction, 1)),
        )

    @contextmanager
    def open_backend(self, gpu: Any = None) -> Iterator[Backend]:
        """``gpu`` is a result of ``resolve_em_device``."""
        with open_thread_pool(self.thread_count) as pool:
            if gpu is not None:
                from sawtopic.inference.gpu.backend import GPUBackend

                yield GPUBackend(gpu, pool)
            else:
                yield CPUBackend(pool) if self.client is None else DaskBackend(self.client, pool)


def resolve_em_device(name: Any) -> Any:
    """Return the PyTorch device for EM's local step, or None for the CPU."""
    if str(name) in CPU_DEVICES:
        return None
    if not re.fullmatch(r"cuda(:\d+)?", str(name)):
        raise InputError(f'device must be "auto", "cpu", "cuda" or "cuda:N", not {name!r}.')
    if not (find_spec("torch") and find_spec("triton")):
        raise MissingExtraError(f'EM with device="{name}"', "gpu")
    from sawtopic.inference.neural.runtime import resolve_device

    return resolve_device(name)


def get_unused_gpu_params(device: Any) -> dict[str, str]:
    explanation = f'with device="{device}", EM runs in this process. Set device="cpu".'
    return {} if str(device) in CPU_DEVICES else {"scheduler": explanation}


def resolve_thread_count(n_jobs: Any) -> int:
    """Use every core for None or -1, all but one for -2, and so on."""
    if n_jobs is None:  # torchrun's processes on one machine share its cores
        return max(1, int(cpu_count()) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
    if isinstance(n_jobs, Integral) and n_jobs < 0:
        return max(1, int(cpu_count() + 1 + n_jobs))
    return validate_integer("n_jobs", n_jobs, 1, MAX_THREADS)


def is_main_process() -> bool:
    """Return whether this process writes the files. Under torchrun, only rank 0 does."""
    return "TORCHELASTIC_RUN_ID" not in os.environ or os.environ["RANK"] == "0"


def open_client(scheduler: Any, n_jobs: Any) -> AbstractContextManager[Any]:
    """Yield a Dask client, or None. A local cluster has one worker per job."""
    return connect_client(scheduler, resolve_thread_count(n_jobs))
