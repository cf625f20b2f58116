"""Taking turns on a torch device, and fetching results from it."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

_TURN = threading.Lock()


@contextmanager
def occupied(device: Any) -> Iterator[None]:
    """Make a GPU current, for one thread at a time: more would only multiply the memory that is in use."""
    import torch

    if device.type == "cuda":
        with _TURN, torch.cuda.device(device):
            yield
    else:
        yield


def fetched(tensors: Sequence[Any]) -> list[Any]:
    """Tensors as arrays. Copies that do not block go to pinned memory, which is several times as fast."""
    import torch

    copies = [tensor.to("cpu", non_blocking=True) for tensor in tensors]
    if tensors[0].is_cuda:
        torch.cuda.current_stream().synchronize()
    return [copy.numpy() for copy in copies]
