"""PyTorch doing the work of one step of the thesis's agent, on random data.

Arguments: states, actions, batch, samples, horizon, then the hidden widths.
Prints milliseconds: the whole step, and its rollouts alone in two precisions.
"""

import copy
import json
import sys
from itertools import pairwise

import torch
from torch import Tensor, nn

from timing import median_ms

STATES, ACTIONS, BATCH, SAMPLES, HORIZON, *HIDDEN = map(int, sys.argv[1:])
UPDATES = 5
DIFFUSED = 4


def network(outputs: int) -> nn.Sequential:
    net, inputs = nn.Sequential(), STATES + ACTIONS
    for width in HIDDEN:
        net.append(nn.Linear(inputs, width)).append(nn.ReLU(inplace=True))
        inputs = width
    return net.append(nn.Linear(inputs, outputs))


@torch.inference_mode()
def rollouts(
    model: nn.Module, value: nn.Module, actions: Tensor, precision: torch.dtype
) -> tuple[Tensor, list[Tensor]]:
    """Each sample's summed value, and the states at each step."""
    states, worth = [torch.zeros(SAMPLES, STATES)], torch.zeros(SAMPLES, 1)
    for action in actions:
        inputs = torch.cat((states[-1], action), dim=1).to(precision)
        worth += value(inputs)
        states.append(states[-1] + model(inputs))
    return worth.squeeze(1), states[1:]


class Agent:
    def __init__(self) -> None:
        self.model, self.value = network(STATES), network(1)
        parameters = nn.ModuleList([self.model, self.value]).parameters()
        self.adam = torch.optim.Adam(parameters, lr=3e-4, weight_decay=1e-4, fused=True)
        self.replay = torch.randn(10_000, STATES + ACTIONS)
        self.plan = torch.zeros(HORIZON, 1, ACTIONS)

    @torch.inference_mode()
    def improve_plan(self) -> None:
        noise = torch.randn(HORIZON, SAMPLES, ACTIONS).mul_(0.25)
        for earlier, later in pairwise(noise):
            later.add_(earlier, alpha=0.5)
        worth, states = rollouts(self.model, self.value, self.plan + noise, torch.float32)
        paths = torch.stack(states, dim=1)[..., :DIFFUSED]
        centred = paths - paths.mean(dim=1, keepdim=True)
        covariance = centred.mT @ centred / (HORIZON - 1) + 1e-4 * torch.eye(DIFFUSED)
        weights = torch.softmax(10 * (worth + covariance.logdet().nan_to_num() / 2), dim=0)
        self.plan = weights[None] @ noise

    def update(self) -> None:
        picks = torch.randint(len(self.replay) - 1, (BATCH,))
        before, after = self.replay[picks], self.replay[picks + 1]
        with torch.no_grad():
            target = before[:, :1] + 0.95 * self.value(after)
        loss = nn.functional.mse_loss(self.model(before), (after - before)[:, :STATES])
        loss += nn.functional.mse_loss(self.value(before), target)
        self.adam.zero_grad()
        torch.autograd.backward(loss)
        self.adam.step()

    def step(self) -> None:
        self.improve_plan()
        for _ in range(UPDATES):
            self.update()


def time_rollouts(agent: Agent, precision: torch.dtype) -> float:
    model, value = (copy.deepcopy(net).to(precision) for net in (agent.model, agent.value))
    actions = torch.randn(HORIZON, SAMPLES, ACTIONS)
    return median_ms(lambda: rollouts(model, value, actions, precision))


def main() -> None:
    torch.set_flush_denormal(True)
    agent = Agent()
    figures = {"float32": time_rollouts(agent, torch.float32), "step": median_ms(agent.step)}
    # Where the processor lacks bfloat16, PyTorch emulates it, many times slower.
    figures["bfloat16"] = time_rollouts(agent, torch.bfloat16)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
