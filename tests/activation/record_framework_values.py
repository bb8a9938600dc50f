"""Record PyTorch's and JAX's own activation values in tests/data/frameworks.jsonl. Needs both installed."""

import json
from pathlib import Path

POINTS = [-30, -7, -3.5, -2.9, -1.25, -0.75, -0.4, -0.01, 0.01, 0.3, 0.6, 0.9, 1.5, 2.75, 3.25, 5.5, 6.5, 19]
TORCH = """ReLU() ReLU6() LeakyReLU() LeakyReLU(0.2) PReLU() PReLU(init=0.5) RReLU() RReLU(0.1,0.3) ELU()
ELU(alpha=0.5) CELU() CELU(alpha=2.0) SELU() Softsign() Identity() Sigmoid() Tanh() Tanhshrink() Softplus()
Softplus(beta=2,threshold=5) LogSigmoid() SiLU() Mish() GELU() GELU(approximate='tanh') Hardtanh()
Hardtanh(min_val=-2,max_val=3) Hardsigmoid() Hardswish() Softshrink() Softshrink(lambd=1) Hardshrink()
Hardshrink(lambd=1) Threshold(0.5,-2)"""
JAX = """relu(x) relu6(x) leaky_relu(x) leaky_relu(x,negative_slope=0.3) elu(x) elu(x,2.0) celu(x) celu(x,0.5)
selu(x) soft_sign(x) identity(x) sigmoid(x) tanh(x) softplus(x) log_sigmoid(x) silu(x) swish(x) mish(x)
gelu(x,approximate=False) gelu(x,approximate=True) squareplus(x) squareplus(x,b=1) hard_tanh(x)
hard_sigmoid(x) hard_swish(x) hard_silu(x) sparse_sigmoid(x) sparse_plus(x)"""


def main():
    import jax
    import torch

    jax.config.update("jax_enable_x64", True)
    torch.set_default_dtype(torch.float64)
    rows = []
    for call in TORCH.split():
        layer = eval(f"torch.nn.{call}", {"torch": torch}).eval()
        rows.append((f"torch {torch.__version__}", f"torch.nn.{call}", layer(torch.tensor(POINTS))))
    for call in JAX.split():
        values = eval(f"jax.nn.{call}", {"jax": jax, "x": jax.numpy.array(POINTS)})
        rows.append((f"jax {jax.__version__}", f"jax.nn.{call}", values))
    lines = [
        json.dumps({"library": library, "call": call, "x": POINTS, "values": values.tolist()})
        for library, call, values in rows
    ]
    (Path(__file__).parents[1] / "data" / "frameworks.jsonl").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
