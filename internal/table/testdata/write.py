"""Write the NumPy files of the tests into the current folder."""

from pathlib import PurePosixPath

import numpy as np

columns = {
    "id": np.array(["a", "#2", "é"]),
    "n": np.array([-1, 2, 3], ">i2"),
    "x (µm)": np.array([0.5, np.nan, 2], "f4"),
    "done": np.array([False, True, False]),
    "when": np.array(["2024-01-01T00:00:01.5", "2024-01-01", "NaT"], "M8[ns]"),
    "obs": np.asfortranarray(np.arange(6.0).reshape(3, 2)),
}
scalars = {"frames_per_second": 25, "body_length": np.float64(1.5)}
fields = [(name, values.dtype, values.shape[1:]) for name, values in columns.items()]
records = np.zeros(3, np.dtype(fields, align=True))
for name, values in columns.items():
    records[name] = values
np.save("records.npy", records)
whole = {**columns, **scalars}
record = np.zeros((), [(name, np.asarray(a).dtype, np.shape(a)) for name, a in whole.items()])
for name, values in whole.items():
    record[name] = values
np.save("record.npy", record)
np.savez_compressed("columns.npz", **columns, **scalars, short=np.zeros(2))
others = {"video_paths": [PurePosixPath("a.avi")], "areas": {"mean": np.ones(2)}, "unit": None}
np.save("dictionary.npy", {"trajectories": np.arange(12.0).reshape(3, 2, 2), **scalars, **others})
