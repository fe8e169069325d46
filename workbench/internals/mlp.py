"""A two-layer probe on hidden states."""

import math
from copy import deepcopy

import numpy as np
import torch
from sklearn.utils.class_weight import compute_class_weight
from torch.nn.functional import cross_entropy

from workbench.inference.compute.hardware import pick_device

_WIDTH = 128
_BATCH = 256
_MOST_EPOCHS = 200
_PATIENCE = 20


def fit_and_predict(
    states: torch.Tensor,
    labels: np.ndarray,
    training: np.ndarray,
    validation: np.ndarray,
    seed: int,
    paper_loss: bool = False,
) -> np.ndarray:
    """Every row's class probabilities, from the epoch with the least loss on `validation`."""
    device = pick_device()
    classes = np.unique(labels[training])
    learnt = states[np.flatnonzero(training)]
    inputs = ((states - learnt.mean(0)) / learnt.std(0).clamp(min=1e-6)).to(device)
    targets = torch.tensor(labels, device=device)
    weights = torch.zeros(int(labels.max()) + 1)
    weights[classes] = torch.tensor(
        compute_class_weight("balanced", classes=classes, y=labels[training]), dtype=torch.float32
    )
    weights = weights.to(device)
    torch.manual_seed(seed)
    probe = torch.nn.Sequential(
        torch.nn.Linear(inputs.shape[1], _WIDTH),
        torch.nn.ReLU(),
        torch.nn.Linear(_WIDTH, len(weights)),
    ).to(device)
    optimizer = torch.optim.AdamW(probe.parameters(), lr=1e-3, weight_decay=0.1, fused=True)

    def loss(rows: torch.Tensor) -> torch.Tensor:
        logits = probe(inputs[rows])
        return cross_entropy(logits, targets[rows], weights) + paper_loss * paper_terms(logits)

    rows = torch.tensor(np.flatnonzero(training))
    judged = torch.tensor(np.flatnonzero(validation & np.isin(labels, classes)))
    best = math.inf
    best_epoch = 0
    kept = probe
    for epoch in range(_MOST_EPOCHS if len(judged) else _PATIENCE):
        for batch in rows[torch.randperm(len(rows))].split(_BATCH):
            optimizer.zero_grad()
            loss(batch).backward()
            optimizer.step()
        with torch.no_grad():
            if len(judged) and (found := float(loss(judged))) < best - 1e-3:
                best = found
                best_epoch = epoch
                kept = deepcopy(probe)
        if epoch - best_epoch >= _PATIENCE:
            break
    with torch.no_grad():
        return kept(inputs).softmax(-1).cpu().numpy()


def paper_terms(logits: torch.Tensor) -> torch.Tensor:
    """Equations 4 and 5. They hold no label, so they can only be an addition."""
    chances = logits.sigmoid()
    return ((chances.sum(-1) - 1) ** 2 + (1 - chances.amax(-1)) ** 2).mean()
