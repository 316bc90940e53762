"""A kernel each of PyTorch, Triton and CuPy, for the recorder to watch."""
import cupy
import torch
import triton
import triton.language as tl


@triton.jit
def triton_axpy(x, y, out, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + places, 2 * tl.load(x + places) + tl.load(y + places))


count = 1 << 22
x, y = torch.randn(count, device="cuda"), torch.randn(count, device="cuda")
out = torch.softmax(x.view(-1, 1024), 1).view(-1)
triton_axpy[(count // 1024,)](x, y, out, BLOCK=1024)
cupy_square = cupy.ElementwiseKernel("float32 x", "float32 y", "y = x * x", "cupy_square")
print(float(cupy_square(cupy.asarray(out))[0]))
