"""Times anyshape beside its peers."""

import json
import platform
import re
import sys
from importlib import metadata
from pathlib import Path

import click
import tables
from engines import ENGINES, OURS
from measure import measure

from anyshape.runtime.linker import host
from anyshape.runtime.processors import usable_processors


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("names", nargs=-1)
@click.option("--engine", "engines", multiple=True, type=click.Choice(list(ENGINES)), help="[default: all installed]")
@click.option("--threads", type=click.IntRange(min=1), default=2, show_default=True)
@click.option("--seconds", type=click.FloatRange(min=0), default=0.6, show_default=True, help="For each case.")
@click.option("--check", is_flag=True, help="Only compare the results with PyTorch's.")
@click.option("--json", "json_path", type=click.Path(path_type=Path), help="Write every figure to this file too.")
def main(
    folder: Path,
    names: tuple[str, ...],
    engines: tuple[str, ...],
    threads: int,
    seconds: float,
    check: bool,
    json_path: Path | None,
) -> None:
    """Race on the workloads that make_workloads.py wrote to FOLDER, or on those named, and print Markdown.

    The exit status is 1 if anyshape fails on any.
    """
    present = sorted(path.stem for path in folder.glob("*.onnx"))
    if missing := [name for name in names or ["workloads"] * (not present) if name not in present]:
        raise click.UsageError(f"{folder} has no {missing[0]}; see make_workloads.py")
    engines = engines or tuple(name for name, engine in ENGINES.items() if _version(engine.package))
    results = {name: {} for name in names or present}
    for name, outcomes in results.items():
        for engine in engines:
            if (model := folder / f"{name}{ENGINES[engine].suffix}").exists():
                outcomes[engine] = measure(engine, model, threads, 0 if check else seconds)
                click.echo(f"{name}, {engine}: {outcomes[engine].failure or 'right'}", err=True)
    if json_path:
        figures = {name: {engine: o._asdict() for engine, o in outcomes.items()} for name, outcomes in results.items()}
        json_path.write_text(json.dumps(figures, indent=1))
    if check:
        click.echo(tables.failures(results) or "Every result is right.")
    else:
        click.echo(f"{_setting(engines, threads)}\n\n{tables.markdown(results, engines)}")
    sys.exit(any(outcomes[engine].failure for outcomes in results.values() for engine in outcomes.keys() & OURS))


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _setting(engines: tuple[str, ...], threads: int) -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"^model name\s*: (.*)", cpuinfo.read_text(), re.MULTILINE) if cpuinfo.exists() else None
    packages = dict.fromkeys(ENGINES[engine].package for engine in engines)
    return (
        f"- Hardware: {model[1] if model else platform.machine()} ({host().cpu}), {usable_processors()} usable "
        f"processors, {platform.system()}\n- Threads: {threads}\n- Software: Python {platform.python_version()}, "
        + ", ".join(f"{package} {_version(package)}" for package in packages)
    )


if __name__ == "__main__":
    main()
