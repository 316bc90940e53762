"""Prints the median milliseconds of a training step of a small transformer."""
import statistics
import time

import torch

layer = torch.nn.TransformerEncoderLayer(512, 8, 2048, batch_first=True)
model = torch.nn.TransformerEncoder(layer, 6).cuda()
optimizer = torch.optim.AdamW(model.parameters())
batch = torch.randn(32, 128, 512, device="cuda")

times = []
for _ in range(100):
    start = time.perf_counter()
    optimizer.zero_grad()
    model(batch).square().mean().backward()
    optimizer.step()
    torch.cuda.synchronize()
    times.append(time.perf_counter() - start)
print(1e3 * statistics.median(times[20:]))
