"""Tests against the real caliber program, which must be on PATH."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import gymnasium as gym
import numpy as np
from numpy.testing import assert_array_equal

import caliber
from caliber._layout import Layout

ROOT = Path(__file__).parents[2]


def train(case, task, *flags, cwd=None):
    folder = tempfile.TemporaryDirectory()
    case.addClassCleanup(folder.cleanup)
    run = Path(folder.name, "a run")
    command = ["caliber", "train", task, "--agent=sac", "--steps=5", "--out", run, *flags]
    subprocess.run(command, check=True, capture_output=True, cwd=cwd)
    return run


def act(run, rows):
    lines = "".join(f"{json.dumps(row)}\n" for row in rows)
    out = subprocess.check_output(["caliber", "act", run], input=lines, text=True)
    return np.float32([json.loads(line) for line in out.splitlines()])


class AgentTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = train(cls, "pendulum")

    def setUp(self):
        self.agent = caliber.Agent(self.folder)
        self.addCleanup(self.agent.close)

    def test_one_observation(self):
        action, state = self.agent.predict(np.float32([1, 0, 0.5]), deterministic=True)
        assert_array_equal(action, act(self.folder, [[1, 0, 0.5]])[0], strict=True)
        self.assertIsNone(state)
        self.assertTrue(gym.make("Pendulum-v1").action_space.contains(action))

    def test_a_batch(self):
        rows = [[1, 0, 0.5], [0, 1, -3], [0, -1, 2]]
        for count in (1, 3, 2):
            actions, _ = self.agent.predict(rows[:count], episode_start=np.ones(count, bool))
            assert_array_equal(actions, act(self.folder, rows[:count]), strict=True)

    def test_a_bad_observation_leaves_the_agent_usable(self):
        for observation in ([1, 0], [[1, 0]], [1, 0, np.nan], [1, 0, 1e39], {"a": 1}, 3):
            with self.assertRaises(ValueError):
                self.agent.predict(observation)
        self.assertEqual(self.agent.predict((1, 0, 0))[0].shape, (1,))

    def test_resets_reach_the_right_servers(self):
        self.agent.predict(np.zeros((2, 3)))
        told = [[], []]
        for server, lines in zip(self.agent._servers, told, strict=True):
            server.tell = lambda line, to=lines, tell=server.tell: (to.append(line), tell(line))
        self.agent.predict(np.zeros((2, 3)), episode_start=[False, True])
        self.agent.reset()
        zeros = "[0.0, 0.0, 0.0]"
        self.assertEqual(told, [[zeros, "reset"], ["reset", zeros, "reset"]])

    def test_an_interrupted_call_does_not_shift_later_answers(self):
        want, _ = self.agent.predict([1, 0, 0])
        self.agent._servers[0].ask("[0, 1, 8]")
        assert_array_equal(self.agent.predict([1, 0, 0])[0], want)

    def test_processes_end(self):
        self.agent.predict([1, 0, 0])
        process = self.agent._servers[0]._process
        self.agent.close()
        self.assertIsNotNone(process.returncode)
        self.agent.predict([1, 0, 0])
        self.agent._servers[0]._process.kill()
        self.agent._servers[0]._process.wait()
        with self.assertRaisesRegex(caliber.CaliberError, "ended with status"):
            self.agent.predict([1, 0, 0])

    def test_errors_name_their_cause(self):
        with self.assertRaisesRegex(caliber.CaliberError, "no-such-run"):
            caliber.Agent("no-such-run")
        with self.assertRaisesRegex(caliber.CaliberError, "no-such-program was not found"):
            caliber.Agent(self.folder, executable="no-such-program")


class StructureTest(unittest.TestCase):
    def test_dicts_are_flattened_as_in_training(self):
        run = train(self, "gym:samples:Nested-v0", cwd=ROOT / "env/process/testdata")
        one = {"a": (6, [0, 1]), "z": [[0.25], [-2]]}
        batch = {"a": ([6, 5], [[0, 1], [0, 0]]), "z": [[[0.25], [-2]], [[1], [3]]]}
        flat = [[0.25, -2, 0, 1, 1, 0, 1], [1, 3, 1, 0, 1, 1, 0]]
        want = act(run, flat)
        with caliber.Agent(run) as agent:
            assert_array_equal(agent.predict(one)[0], want[0], strict=True)
            assert_array_equal(agent.predict(batch)[0], want, strict=True)
            assert_array_equal(agent.predict(flat[1])[0], want[1], strict=True)
            with self.assertRaisesRegex(ValueError, "lacks z"):
                agent.predict({"a": one["a"]})

    def test_shapes(self):
        for names, observation, rows, batched in (
            (["[0]", "[1]"], [[1], [2]], [[1, 2]], False),
            (["[0]"], [1], [[1]], False),
            (["[0]"], [[1], [2]], [[1], [2]], True),
            (["[0]=0", "[0]=1"], 1, [[0, 1]], False),
            (["[0]=0", "[0]=1"], [1, 0], [[0, 1], [1, 0]], True),
            (["q[0]", "q[2]"], [1, 2], [[1, 2]], False),
        ):
            got = Layout(len(names), names).flatten(observation)
            self.assertEqual((got[0].tolist(), got[1]), (rows, batched))


class ExampleTest(unittest.TestCase):
    def test_the_swimmer_script_scores_both_bodies(self):
        run = train(self, "swimmer-light")
        script = [sys.executable, ROOT / "python/examples/swimmer.py", run, "--episodes=1"]
        env = {**os.environ, "PYTHONPATH": str(ROOT / "python")}
        result = json.loads(subprocess.check_output(script, env=env))
        self.assertAlmostEqual(result["ratio"], result["mujoco"][0] / result["builtin"][0])
