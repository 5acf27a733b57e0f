"""Train one set of weights, on a GPU if there is one. Validation losses are only reported.

python -m training.train microscopy microscopy.pt --steps 5000
"""

import argparse
import random
from pathlib import Path

import torch

from .distillation import DistillationTask
from .optimizer import Optimizer
from .tasks import Dinov2Task, MicroscopyTask
from .weights import load_network

REPORT_COUNT = 10


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=["photo", "dinov2", "microscopy"])
    parser.add_argument("checkpoint", type=Path, help="rewritten at every report")
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--start", type=Path, help="a checkpoint; default: the shipped weights")
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--learning-rate", type=float, default=0.004)
    parser.add_argument("--bank-size", type=int, default=2000, help="of crops or synthetic fields")
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def build_task(name: str, bank_size: int) -> DistillationTask | Dinov2Task | MicroscopyTask:
    if name == "photo":
        return DistillationTask()
    return Dinov2Task(bank_size) if name == "dinov2" else MicroscopyTask(bank_size)


def main() -> None:
    options = parse_arguments()
    torch.manual_seed(options.seed)
    random.seed(options.seed)
    torch.set_flush_denormal(True)
    if torch.cuda.is_available():
        torch.set_default_device("cuda")
    network = load_network(options.network, options.start).to(memory_format=torch.channels_last)
    task, optimizer = build_task(options.network, options.bank_size), Optimizer(network)
    loss_weights = torch.tensor(task.loss_weights)
    recent_losses = torch.zeros_like(loss_weights)
    for step in range(1, options.steps + 1):
        losses = task.compute_losses(network.train(), options.batch_size)
        schedule = min(step / 50, 1 - (step - 1) / options.steps)
        optimizer.step(losses @ loss_weights, options.learning_rate * schedule)
        recent_losses.lerp_(losses.detach(), max(1 / step, 0.01))
        if step * REPORT_COUNT % options.steps < REPORT_COUNT:
            partial_path = options.checkpoint.with_suffix(".partial")
            torch.save(network.state_dict(), partial_path)
            partial_path.replace(options.checkpoint)
            with torch.no_grad(), torch.random.fork_rng():
                torch.manual_seed(0)
                validation_losses = task.validate(network.eval())
            print(
                f"step {step}: train {recent_losses.cpu().numpy().round(4)}, "
                f"val {validation_losses.cpu().numpy().round(4)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
