"""A cart to be parked at 0. Try: caliber train 'exec:python3 python/examples/cart.py'."""

import json
import random
import sys

DT = 0.05
position, velocity, steps = 0.0, 0.0, 0
answer: dict[str, object]

for line in sys.stdin:
    request = json.loads(line)
    if request["op"] == "open":
        answer = {"protocol": 1, "observations": 2, "low": [-1], "high": [1], "episode_steps": 100}
    elif request["op"] == "reset":
        position, velocity, steps = random.Random(request["seed"]).uniform(-1, 1), 0.0, 0
        answer = {"observation": [position, velocity]}
    elif request["op"] == "step":
        velocity += DT * request["action"][0]
        position += DT * velocity
        steps += 1
        answer = {
            "observation": [position, velocity],
            "reward": -(position**2),
            "truncated": steps >= 100,
        }
    else:  # "stop"
        break
    print(json.dumps(answer), flush=True)

# A real machine is brought to rest here.
