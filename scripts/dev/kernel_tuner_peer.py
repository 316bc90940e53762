"""Tunes the spaces of sgemm.lua and conv2d.lua with Kernel Tuner, for the comparison in docs/performance.md.

Usage: kernel_tuner_peer.py FOLDER [--device-check]. FOLDER has the two .cu files and gets NAME.kt.json.
With --device-check, the data and the comparison stay on the GPU, in CuPy.
"""
import os
import sys
import time

import kernel_tuner
import numpy as np

N = 4096
folder, on_device = sys.argv[1], "--device-check" in sys.argv
random = np.random.default_rng(1)


def tune(name, args, answer, space, restrictions, divisors):
    options = {"cache": f"{folder}/{name}.kt.json"}
    if on_device:
        import cupy

        args = [cupy.asarray(a) if isinstance(a, np.ndarray) else a for a in args]
        wanted, options = cupy.asarray(answer), {"lang": "cupy"}  # it would copy an `answer` to the host
    else:
        wanted, options["answer"] = answer, [answer] + [None] * (len(args) - 1)
        if os.path.exists(options["cache"]):
            os.remove(options["cache"])
    close = cupy.allclose if on_device else np.allclose
    with open(f"{folder}/{name}.cu") as file:
        source = file.read()
    start = time.time()
    rows, _ = kernel_tuner.tune_kernel(
        name, source, (N, N), args, space, restrictions=restrictions, block_size_names=["BX", "BY"],
        grid_div_x=["BX", divisors[0]], grid_div_y=["BY", divisors[1]],
        verify=lambda _, got, atol: bool(close(got[0], wanted, rtol=1e-4)), quiet=True, **options)
    parts = [sum(row.get(key, 0) for row in rows) / 1e3 for key in ("compile_time", "verification_time", "benchmark_time")]
    print(f"Kernel Tuner {kernel_tuner.__version__}, {name}: {len(rows)} rows in {time.time() - start:.1f} s",
          "(compile %.1f, verify %.1f, time %.1f)" % tuple(parts), flush=True)


def sgemm():
    a, b = random.random((2, N, N), np.float32)
    tune("sgemm", [np.zeros_like(a), a, b, np.int32(N)], a @ b,
         dict(BX=[8, 16, 32], BY=[8, 16, 32], TM=[4, 8], TN=[4, 8], BK=[8, 16, 32], UNROLL=[2, 8], MINB=[1, 2]),
         ["BX*BY*MINB <= 512", "4*BK*(BY*TM + 4 + BX*TN) <= 49152"], ["TN", "TM"])


def conv2d():
    image, taps = random.random((N + 6, N + 6), np.float32), random.random((7, 7), np.float32)
    answer = sum(taps[y, x] * image[y:y + N, x:x + N] for y in range(7) for x in range(7))
    tune("conv2d", [np.zeros_like(answer), image, taps, np.int32(N), np.int32(N)], answer,
         dict(BX=[16, 32, 64, 128], BY=[1, 2, 4, 8, 16], TX=[1, 2, 4], TY=[1, 2, 4, 8], STAGE=[0, 1]),
         ["64 <= BX*BY <= 512", "STAGE*4*(BX*TX + 6)*(BY*TY + 6) <= 49152"], ["TX", "TY"])


for run in (sgemm, conv2d):
    if len(set(sys.argv) & {"sgemm", "conv2d"}) == 0 or run.__name__ in sys.argv:
        run()
