"""Analyses, solvers and simulations."""

import gc
import pickle

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal
from support import ROOT, Case, command

import caliber

CHAIN = np.array([[0.5, 0.5, 0], [0.25, 0.5, 0.25], [0, 0.5, 0.5]])


def tracks(count=6, frames=300):
    walks = np.random.default_rng(0).normal(size=(2, count, frames)).cumsum(2).reshape(2, -1)
    particle, frame = np.divmod(np.arange(count * frames), frames)
    return pd.DataFrame({"frame": frame, "particle": particle, "x": walks[0], "y": walks[1]})


class AnalysisTest(Case):
    def test_a_data_frame_gives_the_commands_numbers(self):
        for name, table in {
            "msd": tracks(),
            "spread": tracks(),
            "recurrence": tracks(1),
            "bursts": tracks(1).drop(columns="y"),
            "rattling": tracks(1, 2000),
        }.items():
            table.to_csv(self.dir / "data", index=False)
            with self.subTest(name):
                printed = command("analyze", name, "data", "--dt=0.1", cwd=self.dir)
                self.assert_same(getattr(caliber, name)(table, dt=0.1).to_dict(), printed)

    def test_every_form_of_a_table_is_the_same_table(self):
        table = tracks()
        want = caliber.msd(table).msd
        cube = table[["x", "y"]].to_numpy().reshape(6, -1, 2)
        for name, data in {
            "trackpy's index": table.set_index("frame", drop=False),
            "two levels": table.set_index(["particle", "frame"]),
            "shuffled": table.sample(frac=1, random_state=0),
            "nullable": table.convert_dtypes(),
            "names": table.assign(particle="µ" + table.particle.astype(str), file="a"),
            "categories": table.astype({"particle": "category"}),
            "dates": table.assign(frame=pd.to_datetime(table.frame, unit="s", utc=True)),
            "dict": {name: table[name].tolist() for name in table},
            "records": table.to_records(index=False),
            "cube": cube,
            "list": list(cube),
        }.items():
            with self.subTest(name):
                assert_allclose(caliber.msd(data).msd, want, rtol=1e-12)

    def test_a_column_can_have_any_name(self):
        names = ['it\'s "x" \\ µ', "位置 '😀'"]
        table = tracks().rename(columns=dict(zip("xy", names, strict=True)))
        result = caliber.msd(table)
        assert_array_equal(result.msd, caliber.msd(tracks()).msd)
        self.assertIn(", ".join(names), repr(result))

    def test_tables_and_plots_come_when_wanted(self):
        result = caliber.msd(tracks(), max_lag=7)
        assert_array_equal(result.tables["msd"].msd, result.msd)
        self.assertEqual(
            pd.DataFrame(result.tables["msd"]).pairs.tolist(), [6 * (299 - k) for k in range(7)]
        )
        self.assertIn("diffusion", repr(result))
        self.assertEqual(result._repr_html_().count("<img"), len(result.figures))
        self.assertIn("mean-squared-displacement", result.figures)
        self.assertEqual(pickle.loads(pickle.dumps(result)).diffusion, result.diffusion)
        report = result.report
        self.assertTrue(report.exists())
        del result
        gc.collect()
        self.assertFalse(report.parent.parent.exists())

    def test_tables_never_come_from_other_data(self):
        path = self.dir / "tracks.csv"
        tracks().to_csv(path)
        late, written = caliber.msd(path), caliber.msd(path, out=self.dir / "out")
        tracks(7).to_csv(path)
        with self.assertRaisesRegex(caliber.CaliberError, "has changed"):
            late.tables["msd"]
        assert_array_equal(written.tables["msd"].msd, late.msd)

    def test_errors_name_arguments(self):
        for settings, message in (
            ({"max_lg": 3}, '^unknown argument "max_lg"; did you mean "max_lag"'),
            ({"per_trak": True}, 'did you mean "per_track"'),
            ({"max_lag": "x"}, "^max_lag: "),
            ({"columns": ["x", "q"]}, '^data has no column "q"'),
            ({"dt": print}, "^dt is a builtin_function"),
        ):
            with self.assertRaisesRegex(caliber.CaliberError, message):
                caliber.msd(tracks(), **settings)
        with self.assertRaisesRegex(AttributeError, "did you mean diffusion"):
            _ = caliber.msd(tracks()).difusion

    def test_a_simulation_feeds_an_analysis(self):
        ours = caliber.simulate("smarticles", runs=2, duration=20, seed=1)
        theirs = self.dir / "theirs"
        printed = command(
            "simulate", "smarticles", "--runs=2", "--duration=20", "--seed=1", "--out", theirs
        )
        self.assert_same(ours.to_dict(), printed)
        want = pd.read_csv(theirs / "trajectory.csv", float_precision="round_trip")
        assert_array_equal(pd.DataFrame(ours.tables["trajectory"]), want)
        self.assertEqual(caliber.rattling(ours).mean_rattling, caliber.rattling(want).mean_rattling)


class SolverTest(Case):
    def test_kl_solves_its_linear_equation(self):
        n = 300  # so that the arrays are files
        chain = np.random.default_rng(0).dirichlet(np.ones(n), n)
        cost = np.linspace(0.1, 1, n)
        cost[1] = np.inf
        g = np.exp(-cost[1:, None]) * chain[1:]
        z = np.linalg.solve(np.eye(n - 1) - g[:, 1:], g[:, 0])
        got = caliber.kl(chain, cost=cost, terminal=np.array([0])).cost_to_go
        assert_allclose(np.exp(-got[1:]), z, rtol=1e-9)
        self.assertEqual(got[1], np.inf)

    def test_a_problem_may_be_keywords_a_dict_or_a_file(self):
        expect = [{"per_state": [0, 0, 1], "total": 1.5}]
        problem = {"transitions": CHAIN.tolist(), "start": {0: 1}, "horizon": 4, "expect": expect}
        path = self.dir / "visits.yaml"
        path.write_text("".join(f"{key}: {value}\n" for key, value in problem.items()))
        printed = command("solve", "maxcal", path)
        for result in (caliber.maxcal(**problem), caliber.maxcal(problem), caliber.maxcal(path)):
            self.assert_same(result.to_dict(), printed)

    def test_bridge_agrees_with_sinkhorn(self):
        x, y = np.random.default_rng(0).normal(size=(2, 200, 2))
        cost = ((x[:, None] - y) ** 2).sum(2) / 2
        coupling = np.exp(-cost / 0.5)
        for _ in range(300):
            coupling /= 200 * coupling.sum(0)
            coupling /= 200 * coupling.sum(1, keepdims=True)
        got = caliber.bridge(x, pd.DataFrame(y, columns=["x", "y"]), noise=0.5)
        assert_allclose(got.transport_cost, (coupling * cost).sum(), rtol=1e-7)
        with self.assertRaises(caliber.CaliberError) as caught:
            caliber.bridge(x, y, noise=1e-3, max_iterations=3)
        self.assertFalse(caught.exception.result.converged)

    def test_the_other_solvers_give_the_commands_numbers(self):
        random, model = np.random.default_rng(0), ROOT / "examples/models/unicycle.yaml"
        work = random.normal(2, 1, 500)
        np.save(self.dir / "work.npy", work)
        steps = pd.DataFrame(random.integers(3, size=(500, 2)), columns=["from", "to"]).assign(
            cost=1
        )
        steps.to_csv(self.dir / "steps.csv", index=False)
        for ours, words in (
            (caliber.jarzynski(work, kt=1), ["jarzynski", "work.npy", "--set=kt=1"]),
            (
                caliber.kl_learning(steps, terminal=[2]),
                ["kl-learning", "steps.csv", "--set=terminal=[2]"],
            ),
            (caliber.pontryagin(model, horizon=10), ["pontryagin", model, "--set=horizon=10"]),
            (caliber.pathint(model, horizon=10), ["pathint", model, "--set=horizon=10"]),
        ):
            self.assert_same(ours.to_dict(), command("solve", *words, cwd=self.dir))
