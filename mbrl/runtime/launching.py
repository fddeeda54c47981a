"""Running an update: as it is, compiled, or replayed as a CUDA graph. The update is the same."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from mbrl.errors import MbrlError
from mbrl.types import Count

EAGER_CALLS = 3  # Before a capture, so that optimisers and cuDNN have made what they keep.


@dataclass(frozen=True)
class Speed:
    """configs/config.yaml explains each one."""

    compile: bool = False
    cuda_graphs: bool = False
    background: bool = False
    jobs_per_gpu: Count = 1

    def check(self, device: torch.device, processes: int) -> None:
        if self.cuda_graphs and device.type != "cuda":
            raise MbrlError(f"speed.cuda_graphs needs a GPU, and the device is {device}.")
        if self.cuda_graphs and processes > 1:
            raise MbrlError("speed.cuda_graphs does not work under torchrun.")


class Launcher:
    """An update is a function of tensors and of constants. It keeps all its state in tensors."""

    def __init__(self, speed: Speed = Speed(), device: torch.device | None = None) -> None:
        self.speed, self.device = speed, device
        self._compiled: dict[Hashable, Callable[..., Any]] = {}
        self._graphs: dict[Hashable, Graph] = {}

    def __call__[Result](self, update: Callable[..., Result], *arguments: Any) -> Result:
        if self.speed.compile:
            if update not in self._compiled:
                self._compiled[update] = torch.compile(update, dynamic=False)
            update = self._compiled[update]
        if not self.speed.cuda_graphs:
            return update(*arguments)
        leaves = tree_leaves(arguments)
        kind = (update, *(x.shape if isinstance(x, Tensor) else _identity(x) for x in leaves))
        if kind not in self._graphs:
            self._graphs[kind] = Graph(update, self.device)
        return self._graphs[kind](arguments)


def _identity(constant: object) -> Hashable:
    return constant if isinstance(constant, int | float | str) else id(constant)


class Graph:
    """One update's kernels, recorded once and then launched all together."""

    def __init__(self, update: Callable[..., Any], device: torch.device | None) -> None:
        self._update, self._device, self._calls = update, device, 0
        self._stream, self._graph = torch.cuda.Stream(device), torch.cuda.CUDAGraph()

    def __call__(self, arguments: tuple[Any, ...]) -> Any:
        self._calls += 1
        with torch.cuda.device(self._device):
            # The same tensors from the first call on, so that nothing is compiled during capture.
            if self._calls == 1:
                self._inputs = tree_map_only(Tensor, Tensor.clone, arguments)
            for kept, new in zip(tree_leaves(self._inputs), tree_leaves(arguments), strict=True):
                if isinstance(kept, Tensor):
                    kept.copy_(new)
            if self._calls <= EAGER_CALLS:
                return self._warm_up(self._inputs)
            if self._calls == EAGER_CALLS + 1:
                # Other threads may use the GPU meanwhile, as a checkpoint's writer does.
                with torch.cuda.graph(
                    self._graph, stream=self._stream, capture_error_mode="thread_local"
                ):
                    self._outputs = self._update(*self._inputs)
            self._graph.replay()
            # The next replay writes over them, and metrics are read only every so often.
            return tree_map_only(Tensor, Tensor.clone, self._outputs)

    def _warm_up(self, arguments: tuple[Any, ...]) -> Any:
        """A real update, on the stream that will be captured."""
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            result = self._update(*arguments)
        torch.cuda.synchronize()
        return result
