"""Smarticles under the square gait in MuJoCo: planar joints, boxes and capsules, a ring of planes.

Usage: smarticles.py RADIUS X1 Y1 HEADING1 X2 ...
Prints the milliseconds that one period of 2 s takes, at Caliber's step of 0.01 s.
"""

import json
import math
import sys

import mujoco
import numpy as np

from timing import median_ms

GAIT = np.pi / 2 * np.array([[1, -1], [-1, -1], [-1, 1], [1, 1]])
STEPS_PER_MOVE = 50
SPEED = 1.8 * math.pi


def robot(index: int, x: float, y: float, heading: float) -> str:
    """Viscous joints stand for the floor, which spares MuJoCo the floor's contacts."""
    arms = "".join(
        f"""<body pos="0 {side / 2} 0">
              <joint name="arm{index}_{side}" axis="0 0 {-side}" damping="20" armature="0.1"/>
              <geom fromto="0 0 0 0 {0.9 * side} 0" mass="0.001"/>
            </body>"""
        for side in (1, -1)
    )
    return f"""<body pos="{x} {y} 0" euler="0 0 {heading}">
                 <joint type="slide" axis="1 0 0" damping="1" armature="0.1"/>
                 <joint type="slide" axis="0 1 0" damping="1" armature="0.1"/>
                 <joint axis="0 0 1" damping="0.125" armature="0.0125"/>
                 <geom type="box" size="0.28 0.53 0.3" mass="0.01"/>{arms}
               </body>"""


def world(radius: float, poses: list[list[float]]) -> str:
    sides = [(math.cos(k * math.pi / 12), math.sin(k * math.pi / 12)) for k in range(24)]
    ring = "".join(
        f'<geom type="plane" size="0 0 1" pos="{radius * c} {radius * s} 0" zaxis="{-c} {-s} 0"/>'
        for c, s in sides
    )
    robots = "".join(robot(i, *pose) for i, pose in enumerate(poses))
    motors = "".join(
        f'<position joint="arm{i}_{side}" kp="1000" forcerange="{-20 * SPEED} {20 * SPEED}"/>'
        for i in range(len(poses))
        for side in (1, -1)
    )
    return f"""<mujoco>
                 <compiler angle="radian"/>
                 <option timestep="0.01" gravity="0 0 0" integrator="implicitfast"/>
                 <default><geom type="capsule" size="0.03" friction="0.55 0 0"/></default>
                 <worldbody>{ring}{robots}</worldbody>
                 <actuator>{motors}</actuator>
               </mujoco>"""


def main() -> None:
    radius, *numbers = map(float, sys.argv[1:])
    poses = [numbers[i : i + 3] for i in range(0, len(numbers), 3)]
    model = mujoco.MjModel.from_xml_string(world(radius, poses))
    data = mujoco.MjData(model)
    data.qpos.reshape(-1, 5)[:, 3:] = GAIT[-1]

    def period() -> None:
        for move in GAIT:
            data.ctrl.reshape(-1, 2)[:] = move
            mujoco.mj_step(model, data, STEPS_PER_MOVE)

    ms = median_ms(period, 1.0)
    if any(warning.number for warning in data.warning):
        sys.exit("MuJoCo's simulation was unstable")
    print(json.dumps({"ms": ms}))


if __name__ == "__main__":
    main()
