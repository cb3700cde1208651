"""Data-parallel training under ``torchrun``: each process takes a shard of every batch."""

from __future__ import annotations

import atexit
import os

import numpy as np
import torch
from torch import distributed, nn

from sawtopic.errors import InputError


def get_local_gpu() -> torch.device:
    """Return the GPU whose index is the process's rank on its machine."""
    process_count, gpu_count = int(os.environ["LOCAL_WORLD_SIZE"]), torch.cuda.device_count()
    if process_count > gpu_count:
        raise InputError(
            f"torchrun started {process_count} processes on this machine, and each needs its own "
            f'GPU. Use --nproc-per-node {gpu_count}, or device="cpu" (--device cpu).'
        )
    return torch.device("cuda", int(os.environ["LOCAL_RANK"]))


class ProcessGroup:
    """The processes of one fit. Outside ``torchrun``, the group has size 1."""

    def __init__(self, device: torch.device, fingerprint: float) -> None:
        self.rank, self.size, self.device = 0, 1, device
        if not (distributed.is_available() and distributed.is_torchelastic_launched()):
            return
        if device.type == "cuda" and device.index is None:
            self.device = get_local_gpu()
        if not distributed.is_initialized():
            if device.type == "cuda":
                distributed.init_process_group("nccl", device_id=self.device)
            else:
                distributed.init_process_group("gloo")
            atexit.register(distributed.destroy_process_group)
        self.rank, self.size = distributed.get_rank(), distributed.get_world_size()
        self.check_ranks_agree(fingerprint, "fit the same documents")

    def check_ranks_agree(self, value: float, requirement: str) -> None:
        values = self.sum_over_ranks(np.eye(self.size)[self.rank] * value)
        if np.ptp(values):
            raise InputError(f"Under torchrun, every process must {requirement}.")

    def wrap_module(self, module: nn.Module) -> nn.Module:
        """Return a module whose gradients are averaged over the processes."""
        if self.size == 1:
            return module
        return nn.parallel.DistributedDataParallel(module, find_unused_parameters=True)

    def sum_over_ranks(self, values: np.ndarray) -> np.ndarray:
        if self.size == 1:
            return values
        tensor = torch.tensor(values, device=self.device)
        distributed.all_reduce(tensor)
        return tensor.cpu().numpy()

    def broadcast_buffers(self, module: nn.Module) -> None:
        for buffer in module.buffers() if self.size > 1 else ():
            distributed.broadcast(buffer, 0)
