"""Run malrefine over a corpus on Dask. The same command again goes on where it stopped."""

import argparse
import sys
from concurrent.futures import CancelledError
from dataclasses import fields

import malrefine
from malrefine.cluster import ClusterError, Features, Job, Refine, Scan, Summary, run

JOBS: dict[str, type[Job]] = {"scan": Scan, "refine": Refine, "features": Features}


def _parser() -> argparse.ArgumentParser:
    shared = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    add = shared.add_argument
    add("source", metavar="INPUT", help="a folder, or a manifest with a path on each line")
    add("-o", "--output", metavar="DIR", required=True, help="the folder of Parquet files")
    where = shared.add_mutually_exclusive_group().add_argument
    where("--scheduler", metavar="ADDRESS", help="of a running Dask cluster")
    where("--workers", metavar="N", type=int, help="to start here; one for each core by default")
    add("--retries", metavar="N", type=int, help="after an error or a worker's death; 2 by default")
    add("--part-files", metavar="N", type=int, help="the most inputs in a part; 2000 by default")
    add("--password", metavar="TEXT", help="of zip archives; `infected` by default")

    parser = argparse.ArgumentParser(prog="python -m malrefine.cluster", description=__doc__)
    commands = parser.add_subparsers(dest="job", required=True)
    scan, refine, features = (
        commands.add_parser(
            name, parents=[shared], help=job.__doc__, argument_default=argparse.SUPPRESS
        ).add_argument
        for name, job in JOBS.items()
    )
    scan("--likely", action="store_true", help="add what the learned refiner finds")
    scan("--calls", action="store_true", help="add the calls to imports")
    for add in scan, refine:
        add("--model", metavar="M", help="a refiner in place of the built-in one")
    refine("--threshold", metavar="T", type=float, help="in place of the model's own")
    refine("--keep-padding", action="store_true", help="keep a compiler's padding")
    features("--version", type=int, choices=(2, 3), help="of EMBER's features; 2 by default")
    features("--dialect", choices=("chars", "whole"), help="of version 2; chars by default")
    return parser


def _show(summary: Summary) -> None:
    if sys.stderr.isatty():
        print(f"{summary.done:,} of {summary.inputs:,} inputs", end="\r", file=sys.stderr)


def main() -> int:
    parser = _parser()
    options = vars(parser.parse_args())
    kind = JOBS[options.pop("job")]
    job = kind(**{f.name: options.pop(f.name) for f in fields(kind) if f.name in options})
    try:
        summary = run(job, **options, progress=_show)
    except malrefine.UsageError as error:
        parser.error(str(error))
    except (ClusterError, malrefine.Error, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except CancelledError:
        print("the scheduler was lost; run this again to go on", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("stopped; run this again to go on", file=sys.stderr)
        return 130
    print(
        f"{summary.inputs:,} inputs, of which {summary.resumed:,} were done before: "
        f"{summary.rows:,} rows, {summary.failed:,} of them with an error",
        file=sys.stderr,
    )
    return 1 if summary.failed else 0


if __name__ == "__main__":
    sys.exit(main())
