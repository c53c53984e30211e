"""The code under test. Try `torch.nn.functional.scaled_dot_product_attention` in `attend`."""

import torch


def attend(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    scores = query @ key.transpose(-2, -1) * query.shape[-1] ** -0.5
    return scores.softmax(dim=-1) @ value


def project(tokens: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    return torch.relu(tokens @ weights)
