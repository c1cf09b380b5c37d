"""Folders of benchmarks whose counts are known."""

from support.scenes import Scene

WOBBLES = -0.01, 0.0, 0.01, 0.005, -0.005


def with_command(recording, *command):
    """Note the command that perf ran."""
    words = "perf", "record", "-e", "cpu-clock", "-o", "perf.data", *command
    recording.features[11] = recording.pack("I", len(words)) + b"".join(
        map(recording.string, words)
    )
    return recording


def write_runs(folder, pattern, program, counts, command=(), runs=4):
    """`pattern` is a path with {} for the run's number, and `counts` is {function: samples}."""
    paths = []
    for number, wobble in enumerate(WOBBLES[:runs], 1):
        scene = with_command(Scene(program), *command)
        for name, count in counts.items():
            scene.hit(name, round(count * (1 + wobble)), period=10**6)
        paths.append(folder / pattern.format(number))
        paths[-1].parent.mkdir(parents=True, exist_ok=True)
        scene.write(paths[-1])
    return paths
