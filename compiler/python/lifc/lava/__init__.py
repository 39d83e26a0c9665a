"""A Lava process that runs a compiled program on lifc's engine. It needs Lava 0.10.

    network = lifc.lava.Network("compiled")
    source.s_out.connect(network.s_in)
    network.s_out.connect(sink.a_in)

This is a package because Lava, in search of models, executes every module beside a process's own.
"""

try:
    from lifc.lava.process import Network
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"lifc.lava needs Lava 0.10: {error}\n  help: install lifc into an environment with "
        "conda-forge's python=3.10 lava=0.10.0 asteval numpy=1.26",
        name=error.name,
    ) from error

__all__ = ["Network"]
