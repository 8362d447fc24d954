"""Scan, refine or extract features over a corpus, on Dask, into a folder of Parquet files."""

from malrefine.cluster.driver import Summary, local_cluster, run
from malrefine.cluster.errors import ClusterError
from malrefine.cluster.jobs import Features, Job, Refine, Scan

__all__ = ["ClusterError", "Features", "Job", "Refine", "Scan", "Summary", "local_cluster", "run"]
