"""MPPI on formulas and on NumPy functions."""

import json
import os
import struct
import subprocess
import time
import unittest

import gymnasium as gym
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from support import ROOT, Case

import caliber

UNICYCLE = {
    "dt": 0.05,
    "integrator": "euler",
    "parameters": {"goal_x": 3, "goal_y": 2},
    "states": {"x": 0, "y": 0, "heading": 0},
    "actions": {"speed": [-1, 1], "turn": [-1, 1]},
    "derivatives": {"x": "speed * cos(heading)", "y": "speed * sin(heading)", "heading": "turn"},
    "cost": "(x - goal_x)^2 + (y - goal_y)^2",
    "angles": ["heading"],
}


def drive(x, u):
    return x + 0.05 * np.stack([u[:, 0] * np.cos(x[:, 2]), u[:, 0] * np.sin(x[:, 2]), u[:, 1]], 1)


def distance(x, u):
    return (x[:, 0] - 3) ** 2 + (x[:, 1] - 2) ** 2


def follow(controller, steps):
    path = np.zeros((steps + 1, 3))
    for t in range(steps):
        path[t + 1] = drive(path[None, t], controller.act(path[t])[None])
    return path


class MPPITest(Case):
    def test_both_forms_reach_the_goal_and_repeat_after_a_reset(self):
        for controller in (
            caliber.MPPI(UNICYCLE),
            caliber.MPPI(drive, distance, low=[-1, -1], high=1),
        ):
            with controller:
                path = follow(controller, 140)
                assert_allclose(path[-1, :2], [3, 2], atol=0.2)
                controller.reset()
                assert_array_equal(follow(controller, 5), path[:6])

    def test_functions_can_work_in_float32(self):
        seen = set()

        def cost(x, u):
            seen.update((x.dtype.name, u.dtype.name))
            return distance(x, u)

        actions = []
        for dtype in ("float32", "float64"):
            with caliber.MPPI(drive, cost, low=[-1, -1], high=1, dtype=dtype) as controller:
                actions.append(controller.act([0, 0, 0]))
            self.assertEqual({seen.pop(), *seen}, {dtype})
        assert_allclose(*actions, atol=1e-3)
        with self.assertRaisesRegex(caliber.ArgumentError, "dtype is int64"):
            caliber.MPPI(drive, cost, low=-1, high=1, dtype="int64")

    def test_a_dict_gives_the_commands_numbers(self):
        words = ["caliber", "act", ROOT / "examples/models/unicycle.yaml", "--seed=4"]
        lines = subprocess.check_output(words, input="[0,0,1]\n[1,0,0]\n", text=True).splitlines()
        with caliber.MPPI(UNICYCLE, seed=4) as controller:
            ours = [controller.act([0, 0, 1]), controller.act({"heading": 0, "y": 0, "x": 1})]
        assert_array_equal(ours, [json.loads(line) for line in lines])

    def test_a_goal_can_move(self):
        with caliber.MPPI(UNICYCLE) as controller:
            controller.set(goal_x=-1, goal_y=0)
            controller.close()
            with self.assertRaisesRegex(caliber.ArgumentError, 'did you mean "goal_x"'):
                controller.set(gaol_x=1)
            assert_allclose(follow(controller, 60)[-1, :2], [-1, 0], atol=0.2)

    def test_control_drives_a_live_plant(self):
        class Plant(gym.Env):
            observation_space = gym.spaces.Box(-9, 9, (3,), float)
            action_space = gym.spaces.Box(-1, 1, (2,), float)

            def reset(self, seed=None, options=None):
                self.x = np.zeros((1, 3))
                return self.x[0], {}

            def step(self, action):
                self.x = drive(self.x, 0.9 * action[None])
                return self.x[0], 0.0, False, False, {}

        plant = Plant()
        path = caliber.control(UNICYCLE, plant, steps=150).tables["trajectory"]
        assert_allclose([plant.x[0, :2], [path.x[-1], path.y[-1]]], [[3, 2]] * 2, atol=0.2)

    def test_one_update_has_its_closed_form(self):
        """With u ~ N(0, 1) and the weight exp(-(u - 1)²), the mean is 2/3."""
        with caliber.MPPI(
            lambda x, u: x + u,
            final_cost=lambda x: (x - 1) ** 2,
            low=-np.inf,
            high=np.inf,
            samples=100_000,
            horizon=1,
            noise=1,
            lambda_=1,
        ) as controller:
            assert_allclose(controller.act([0]), 2 / 3, atol=0.015)

    @unittest.skipIf(os.name == "nt", "its pipes always block")
    def test_the_program_waits_on_a_non_blocking_stdin(self):
        reader, writer = os.pipe()
        os.set_blocking(reader, False)
        request = json.dumps({"command": ["version"]}).encode()
        with subprocess.Popen(["caliber", "call"], stdin=reader, stdout=subprocess.PIPE) as program:
            channel, text, data = struct.unpack("<IIQ", program.stdout.read(16))
            program.stdout.read(text + data)
            time.sleep(0.1)
            os.write(writer, struct.pack("<IIQ", channel, len(request), 0) + request)
            self.assertIn(b'"version"', program.stdout.read())
        os.close(reader)
        os.close(writer)

    def test_nothing_is_charged_after_done(self):
        """Right is cheap only for a rollout that ends at x = 1 before the cliff."""

        def cost(x, u):
            return np.where(x[:, 0] > 2, 1e6, 1.0)

        options = {"done": lambda x: x[:, 0] > 1, "low": -1, "high": 0.5}
        with self.assertRaisesRegex(caliber.ArgumentError, "final_cost=lambda x: 0"):
            caliber.MPPI(lambda x, u: x + u + 0.5, cost, **options)
        with self.assertRaisesRegex(caliber.ArgumentError, "final_cost: 0"):
            caliber.MPPI({**UNICYCLE, "done": "y < -1"})
        with caliber.MPPI(lambda x, u: x + u + 0.5, cost, final_cost=lambda x: 0, **options) as c:
            self.assertGreater(c.act([0.4])[0], 0.1)

    def test_path_entropy_sees_the_states(self):
        def spread(alpha):
            options = {"low": [-1, -1], "high": 1, "coordinates": [0, 1], "alpha": alpha}
            with caliber.MPPI(drive, lambda x, u: 0.01 * (u**2).sum(1), **options) as controller:
                return follow(controller, 40)[:, :2].std(0).sum()

        self.assertGreater(spread(5), 3 * spread(0))

    def test_errors_leave_it_usable(self):
        with self.assertRaisesRegex(caliber.ArgumentError, 'did you mean "samples"'):
            caliber.MPPI(drive, distance, low=-1, high=1, smaples=3)
        with self.assertRaisesRegex(caliber.CaliberError, r'model.*unknown symbol "sped"'):
            caliber.MPPI({**UNICYCLE, "cost": "sped"})
        shapes = [(2,), None]
        with caliber.MPPI(
            drive, lambda x, u: np.ones(shapes[0] or len(x)), low=[0, 0], high=1
        ) as c:
            with self.assertRaisesRegex(ValueError, r"cost returned the shape \(2,\)"):
                c.act([0, 0, 0])
            del shapes[0]
            self.assertEqual(c.act([0, 0, 0]).shape, (2,))
            for state in ([0, 0], [0, 0, np.nan]):
                with self.assertRaises(ValueError):
                    c.act(state)
