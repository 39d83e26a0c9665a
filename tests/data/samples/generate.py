"""Write the fixtures in this folder. Needs NumPy and nir 1.0.8 or later."""

from pathlib import Path

import nir
import numpy as np

HERE = Path(__file__).parent
DT = 1e-4


def write_numpy():
    x = np.arange(24).reshape(4, 2, 3)
    y = np.array([2, 0, 1, 2])
    np.save(HERE / "half.npy", x.astype("<f2"))
    np.save(HERE / "fortran_big_endian.npy", np.asfortranarray(x.astype(">i4")))
    with (HERE / "version3.npy").open("wb") as file:
        np.lib.format.write_array(file, x.astype("<f8"), version=(3, 0))
    np.savez(HERE / "stored.npz", x.astype("u1"), y)
    np.savez_compressed(
        HERE / "compressed.npz",
        images=np.asfortranarray(x.astype("f4")),
        labels=y,
        weights=np.ones(4),
        names=np.array(["a", "b", "c"]),
    )
    np.savez_compressed(HERE / "splits.npz", x_train=x[:3], y_train=y[:3], x_test=x, y_test=y)


def write_nir():
    sample, step, neuron = np.indices((2, 300, 3))
    gridded = nir.TimeGriddedData((sample + step + neuron) % 3 == 0, DT)
    events = gridded.to_event(n_events=310)
    values = events.idx + 0.5
    valued = nir.ValuedEventData(events.idx, events.time.astype("f4"), 3, events.t_max, values)
    for name, data in {"gridded": gridded, "events": events, "valued": valued}.items():
        node = nir.NIRNodeData({"spikes": data})
        nir.write_data(HERE / f"{name}.h5", nir.NIRGraphData({"input": node}))


if __name__ == "__main__":
    write_numpy()
    write_nir()
