"""The `Trainer` of transformers on detprep's loaders."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import torch
import transformers

from ._loader import Loader


class _Inputs(torch.utils.data.IterableDataset):
    def __init__(self, loader: Loader, epoch: Callable[[], int]) -> None:
        self.loader, self.epoch = loader, epoch

    def __len__(self) -> int:
        return len(self.loader)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        self.loader.set_epoch(self.epoch())
        return (batch.huggingface() for batch in self.loader)


class Trainer(transformers.Trainer):
    """Takes a `detprep.Loader` as `train_dataset` and as `eval_dataset`.

    The loaders' batch sizes and seeds count, not those of the arguments.
    """

    def _batches(self, loader: Loader) -> Any:
        # The trainer's own count is right after a resume too.
        inputs = _Inputs(loader, lambda: int(self.state.epoch or 0))
        return torch.utils.data.DataLoader(inputs, batch_size=None, collate_fn=dict)

    def get_train_dataloader(self) -> Any:
        self._train_batch_size = self.train_dataset.batch_size
        return self._batches(self.train_dataset)

    def get_eval_dataloader(self, eval_dataset: Loader | str | None = None) -> Any:
        if isinstance(eval_dataset, str):
            return self._batches(self.eval_dataset[eval_dataset])
        return self._batches(self.eval_dataset if eval_dataset is None else eval_dataset)
