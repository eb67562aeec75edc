"""Ten training steps of a small network, with NVTX ranges. Needs a GPU."""

import torch
from torch.cuda import nvtx

STEPS: int = 10


def main() -> None:
    model = torch.nn.Sequential(
        torch.nn.Linear(1024, 4096), torch.nn.ReLU(), torch.nn.Linear(4096, 10)
    ).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for step in range(STEPS):
        with nvtx.range(f"Step {step}"):
            with nvtx.range("load"):
                inputs, targets = torch.randn(256, 1024), torch.randint(10, (256,))
            with nvtx.range("upload"):
                inputs, targets = inputs.cuda(), targets.cuda()
            with nvtx.range("forward"):
                loss = torch.nn.functional.cross_entropy(model(inputs), targets)
            with nvtx.range("backward"):
                loss.backward()
            with nvtx.range("update"):
                optimizer.step()
                optimizer.zero_grad()
    print(f"loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
