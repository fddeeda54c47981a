"""DrQ's random shift."""

import torch
from torch import Tensor


def random_shifts(images: Tensor, most: int, views: int = 1) -> Tensor:
    """Move each view of each image by up to `most` whole pixels each way, repeating its edges.

    [B, H, W, C] -> [views·B, H, W, C], one view of the whole batch after another.
    """
    (count, height, width, channels), device = images.shape, images.device
    # Not `F.pad`, which is several times slower over so few channels.
    left, right = (edge.expand(-1, -1, most, -1) for edge in (images[:, :, :1], images[:, :, -1:]))
    wide = torch.cat([left, images, right], 2)
    # The line that starts at each pixel, as a view, so that whole lines are copied.
    lines = wide.flatten().unfold(0, width * channels, channels)
    down, across = torch.randint(2 * most + 1, (2, views, count, 1), device=device)
    rows = (torch.arange(height, device=device) + down - most).clamp(0, height - 1)
    rows = rows + height * torch.arange(count, device=device)[:, None]
    starts = rows * wide.shape[2] + across
    return lines.index_select(0, starts.flatten()).view(-1, height, width, channels)
