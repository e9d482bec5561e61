"""What is measured. A contender is `cli ...`, `programs ...` or `calls ...`, with {} for the data's path."""

from dataclasses import dataclass
from typing import NamedTuple

EXACT = "programs exact {}"


class Peer(NamedTuple):
    contender: str
    floor: float = 0  # the speed-up that must hold, or 0 for none
    aim: float = 0  # the speed-up to tune toward
    in_seconds: bool = False  # the floor and the aim are instead the most seconds that we may add to the peer's


@dataclass(frozen=True)
class Case:
    group: str
    title: str
    data: str
    ours: str
    peers: dict[str, Peer]
    reference: str | None = EXACT  # None: the first peer
    output: str | None = None  # a file of scores to check, where the contenders write one
    clean: str | None = None  # a data set to compare with, byte for byte
    more: str | None = None  # a second data set, which a contender names as {more}

    @property
    def tolerance(self) -> float:
        """Against a float64 reference we must be exact. Where the reference is a peer, its own error is allowed for."""
        return 1e-5 if not self.reference else 1e-6 if "float32" in self.ours else 1e-9


TALL, MEDIUM, SMALL = "2000000x50", "800000x50", "200000x50"
FIT = "cli fit {} -k 10 --json"
POLARS = "Polars + PCA"
PCA = "PCA"


def _file(group: str, title: str, data: str, target: float = 1, ours: str = FIT, aim: float = 0) -> Case:
    return Case(group, title, data, ours, {POLARS: Peer("programs load_and_fit {}", target, aim)})


def _awkward(title: str, trait: str, ours: str = FIT) -> Case:
    peers = {"clean CSV, by the byte": Peer(FIT.replace("{}", "{clean}"), 1 / 1.5)}
    return Case("layouts", title, f"{MEDIUM}{trait}.csv", ours, peers, clean=f"{MEDIUM}.csv")


def _array(shape: str, target: float, trait: str = "", group: str = "arrays", onedal: bool = True) -> Case:
    peers = {PCA: Peer("calls pca {}", target)} | ({"oneDAL": Peer("calls batches {} onedal", 2)} if onedal else {})
    return Case(
        group, f"`fit`, array {shape} {trait}".strip(), f"{shape}{trait and '-'}{trait}.npy", "calls fit {}", peers
    )


def _call(group: str, title: str, data: str, name: str, target: float = 1, ours: str = "streampca") -> Case:
    peers = {"scikit-learn": Peer(f"calls {name} {{}} sklearn", target)}
    return Case(group, title, data, f"calls {name} {{}} {ours}", peers, EXACT if name == "batches" else None)


def _cluster(title: str, data: str, kind: str, target: float) -> Case:
    peers = {"dask-ml": Peer(f"calls on_cluster {{}} dask-ml {kind}", target)}
    return Case("cluster", title, data, f"calls on_cluster {{}} streampca {kind}", peers)


def _transform(title: str, data: str, output: str, target: float) -> Case:
    peers = {POLARS: Peer(f"programs polars_transform {{}} {output}", target)}
    return Case("project", title, data, f"cli transform model.npz {{}} -o {output}", peers, output=output)


def _embeddings(title: str, extension: str, flags: str, floor: float, aim: float) -> Case:
    output = f"scores.{extension}"
    peer = {"np.load + PCA" if extension == "npy" else POLARS: Peer(f"programs whole_job {{}} {output}", floor, aim)}
    ours = f"cli fit {{}} -k 128 --scores {output} {flags}"
    return Case("job", f"`fit --scores`, {title}", f"400000x768-embeddings.{extension}", ours, peer, output=output)


def _solver(title: str, data: str, option: str, solver: str, floor: float, aim: float) -> Case:
    peers = {f"PCA, {solver}": Peer(f"calls pca {{}} array {solver}", floor, aim)}
    return Case("solvers", f"`fit`, {title}", data, f"calls fit {{}} array {option}", peers)


def _stored(title: str, data: str, count: int, peer: str, program: str) -> Case:
    ours = f"cli fit {{}} -k {count} --json"
    return Case("stored", f"CLI fit, compressed {title}", data, ours, {peer: Peer(f"programs {program} {{}}", 1, 2)})


def _feature(data: str, flags: str, steps: str) -> Case:
    shape, _, kind = data.partition(".")
    peers = {"the same by hand": Peer(f"by_hand {{}} {steps}", 1, 2)}
    return Case("features", f"`fit {flags}`, {kind} {shape}".replace(" `,", "`,"), data, f"{FIT} {flags}", peers, None)


def _interface(shape: str, who: str, container: str, steps: str = "") -> Case:
    title = f"{'`StreamingPCA`' if who == 'estimator' else 'functions'}, {container} {shape}: {steps or 'fit'}"
    peers = {"the same by hand": Peer(f"interfaces {{}} hand {container} {steps}", aim=2)}
    return Case("interfaces", title, f"{shape}.npy", f"interfaces {{}} {who} {container} {steps}", peers, None)


def _update(title: str, ours: str, fit: str, more: str | None = None) -> Case:
    peers, ours = {"our own fit": Peer(fit, 4, 8)}, f"{ours} -o updated.npz --json"
    return Case("update", f"`update` {title}, CSV 2400000x43", "2400000x43.csv", ours, peers, None, more=more)


WHOLE_JOB = "cli fit {} -k 10 --scores scores.csv"

CASES = [
    Case(
        "job",
        "`fit --scores`, CSV 2400000x43",
        "2400000x43.csv",
        WHOLE_JOB,
        {POLARS: Peer("programs whole_job {} scores.csv", 1.85, 2.3)},
        output="scores.csv",
    ),
    Case(
        "job",
        "`fit --scores --report`, CSV 2400000x43",
        "2400000x43.csv",
        f"{WHOLE_JOB} --report report.html",
        {"our own, without the report": Peer(WHOLE_JOB, 1.2, 0.5, in_seconds=True)},
        output="scores.csv",
    ),
    _embeddings("embeddings .npy 400000x768, `--float32`", "npy", "--float32", 1.7, 2),
    _embeddings("embeddings .npy 400000x768, float64", "npy", "", 1, 1.2),
    _embeddings("embeddings as a Parquet list, `--float32`", "parquet", "--vector scores --float32", 1.6, 2.2),
    _embeddings("embeddings as a Parquet list, float64", "parquet", "--vector scores", 1, 1.2),
    _update("with no input", "cli update model.npz --standardize", f"{FIT} --standardize"),
    _update("with 1% more rows", "cli update model.npz {} {more}", "cli fit {} {more} -k 10 --json", "24000x43.csv"),
    _feature("900000x37.csv", "--where c0>100", "where"),
    _feature("900000x37.csv", "--normalize 1000 --log1p *", "total log1p"),
    _feature("900000x37.csv", "--where c0>100 --log1p * --scores out.csv", "where log1p scores"),
    _feature("150x4.csv", "--where c0>100 -k 4", "where"),
    _feature("1500000x37.lake", "--where site<3", "site"),
    _feature("1500000x37.lake", "--where c0>100 --scores out.csv", "where scores"),
    _feature("1500000x37.delta", "", ""),
    _feature("300000x384.npy", "--normalize l2", "l2"),
    _feature("300000x384.npy", "--normalize l2 --no-center", "l2 uncentred"),
    _feature("60000x500-ids.csv", "--transpose", "transpose"),
    Case(
        "features",
        "`transform --reconstruct`, csv 900000x37",
        "900000x37.csv",
        "cli transform model.npz {} --reconstruct -o out.csv",
        {"the same by hand": Peer("by_hand {} reconstruct", 1, 2)},
        None,
    ),
    *(
        _interface(shape, *row)
        for shape in ("300x6", "700000x38")
        for row in [
            ("function", "array", "total log1p"),
            ("function", "array", "l2 uncentred"),
            ("function", "array", "log1p reconstruct"),
            ("function", "array", "update"),
            ("function", "pandas", "where"),
            ("function", "pandas", "where log1p scores"),
            ("function", "polars", "where scores"),
            ("function", "lazy", "where"),
            ("function", "arrow", "where"),
            ("function", "xarray", "scores"),
            ("function", "anndata", "total log1p scores"),
            ("function", "dask-array", "total log1p scores"),
            ("function", "dask-frame", "where scores"),
            ("estimator", "array", "l2 scores"),
            ("estimator", "pandas", "total log1p scores"),
            ("estimator", "pandas", "where reconstruct"),
            ("estimator", "dask-array", "l2 scores"),
        ]
    ),
    *(_interface("30000x170", "function", container, "transpose") for container in ("array", "pandas")),
    *(_interface(shape, "function", "array") for shape in ("100x4000", "400x2500", "40x900")),
    _solver("genotypes 1200x100000", "1200x100000-genotypes.npy", "", "auto", 2.5, 4),
    _solver("cells 150000x2000, 10% filled, `float32`", "150000x2000-cells10.npz", "float32", "arpack", 2, 3),
    _solver("cells 30000x15000, 7% filled", "30000x15000-cells7.npz", "", "arpack", 1, 2),
    _solver("float32 array 200000x784, `float32`", "200000x784-float32.npy", "float32", "covariance_eigh", 0.9, 1.1),
    _solver(f'array {TALL}, `solver="qr"`', f"{TALL}.npy", "qr", "full", 2, 5),
    Case(
        "csv",
        f"CLI fit, CSV {TALL}",
        f"{TALL}.csv",
        FIT,
        {
            POLARS: Peer("programs load_and_fit {}", 2.2, 2.6),
            "pandas + IncrementalPCA": Peer("programs pandas_incremental {}"),
            "dask-ml": Peer("programs dask_ml {}", 8),
            "bare Polars loop": Peer("programs bare_loop {}", 0.87, 1),
        },
    ),
    _file("csv", "CLI fit, CSV 100000x784 integers", "100000x784-ints.csv", 2.5),
    Case(
        "csv",
        "CLI fit, CSV 150x4",
        "150x4.csv",
        "cli fit {} --json",
        {"`import numpy, pyarrow.csv`": Peer("programs bare_imports {}", 0.4)},
    ),
    _transform(f"CLI transform, CSV {TALL} to CSV", f"{TALL}.csv", "scores.csv", 2),
    Case(
        "project",
        f"CLI outliers, CSV {TALL}",
        f"{TALL}.csv",
        "cli outliers model.npz {} -o worst.csv",
        {POLARS: Peer("programs polars_outliers {}", 1)},
        None,
    ),
    Case(
        "project",
        f"CLI report, CSV {TALL}",
        f"{TALL}.csv",
        "cli report model.npz {} -o report.html",
        {"our own fit": Peer(FIT)},
        None,
    ),
    _transform(f"CLI transform, Parquet {TALL} to Parquet", f"{TALL}.parquet", "scores.parquet", 1),
    _transform("CLI transform, CSV 2000000x12 to CSV", "2000000x12.csv", "scores.csv", 1),
    _file("formats", f"CLI fit, Parquet {TALL}", f"{TALL}.parquet", 2),
    *(
        _file("formats", f"CLI fit, {kind} {MEDIUM}", f"{MEDIUM}.{kind}")
        for kind in ("arrow", "npy", "csv.gz", "csv.zst", "zip")
    ),
    _file("formats", "CLI fit, jsonl 900000x43", "900000x43.jsonl", 1.7, aim=2),
    *(_file("formats", f"CLI fit, {kind} {SMALL}", f"{SMALL}.{kind}") for kind in ("csv.bz2", "csv.xz")),
    _stored("NetCDF 20000x40x50", "20000x2000-float32.nc", 10, "xarray + PCA", "load_and_fit"),
    _stored("Zarr 20000x40x50", "20000x2000-float32.zarr", 10, "xarray + PCA", "load_and_fit"),
    _stored(".h5ad 50000x2000, 10% filled", "50000x2000-cells10.h5ad", 50, "scanpy", "scanpy_pca"),
    _awkward("semicolons and decimal commas", "-european"),
    _awkward("a quoted text column", "-labels"),
    _awkward("1% missing cells", "-gaps"),
    _awkward("through a pipe", "", "pipe {} fit - -k 10 --json"),
    _file("shapes", "CLI fit, CSV 15000000x3", "15000000x3.csv", ours="cli fit {} --json"),
    _file("shapes", "CLI fit, CSV 15000x3000", "15000x3000.csv"),
    _file("shapes", "CLI fit, CSV 500000x50, 17 digits", "500000x50-digits.csv"),
    _file("shapes", "CLI fit, 5,000 CSV files of 100x20", "500000x20.folder"),
    Case(
        "shapes",
        "CLI fit, 5 columns of CSV 100000x500",
        "100000x500.csv",
        "cli fit {} --json --columns c0,c100,c200,c300,c400",
        {POLARS: Peer("programs load_and_fit {} c0 c100 c200 c300 c400", 1)},
        "programs exact {} c0 c100 c200 c300 c400",
    ),
    Case(
        "options",
        f"CLI fit, weights, CSV {MEDIUM}",
        f"{MEDIUM}-weights.csv",
        f"{FIT} --fweights w",
        {"Polars + `np.cov`": Peer("programs numpy_weights {}", 1)},
        None,
    ),
    Case(
        "options",
        f"CLI fit, mean fill, CSV {MEDIUM}",
        f"{MEDIUM}-gaps.csv",
        f"{FIT} --missing mean",
        {POLARS: Peer("programs polars_mean_fill {}", 1)},
        None,
    ),
    Case(
        "options",
        f"CLI fit, pairwise, CSV {MEDIUM}",
        f"{MEDIUM}-gaps.csv",
        f"{FIT} --missing pairwise",
        {"`DataFrame.cov`": Peer("programs pandas_pairwise {}", 1)},
        None,
    ),
    _array("10000000x8", 2),
    _array(TALL, 1.7),
    _array("200000x784", 1),
    _array("40000x3000", 1.5),
    *(_array(TALL, 1, trait, "types", onedal=False) for trait in ("float32", "ints", "fortran")),
    _array("200000x784", 0, "float32", "types", onedal=False),
    _array("200000x784", 1, "bytes", "types", onedal=False),
    *(_array(shape, 1, group="types", onedal=False) for shape in ("20000000x3", "500000x200", "150x4")),
    *(
        Case(
            "types",
            f"`fit`, {kind} frame {TALL}",
            f"{TALL}.npy",
            f"calls fit {{}} {kind}",
            {PCA: Peer(f"calls pca {{}} {kind}", 1)},
        )
        for kind in ("pandas", "polars")
    ),
    *(
        _call("estimator", f"`partial_fit`, array {shape}", f"{shape}.npy", "batches", 10)
        for shape in ("10000000x8", TALL, "200000x784")
    ),
    *(
        Case(
            "estimator",
            f"`StreamingPCA.fit`, array {shape}",
            f"{shape}.npy",
            "calls estimator {}",
            {PCA: Peer("calls pca {}", 1)},
        )
        for shape in (TALL, "150x4")
    ),
    _call("estimator", f"`StreamingPCA.transform`, array {TALL}", f"{TALL}.npy", "transform", ours="estimator"),
    Case(
        "wide",
        "`fit`, sparse 200000x2000, 5% filled",
        "200000x2000-sparse.npz",
        "calls fit {}",
        {PCA: Peer("calls pca {}", 2.5)},
        None,
    ),
    Case(
        "wide",
        "`fit`, .npy file 5000x20000",
        "5000x20000.npy",
        "calls fit_file {}",
        {"ARPACK in memory": Peer("calls pca {} array arpack", 1)},
    ),
    _file("wide", "CLI fit, .npy 3000x100000", "3000x100000.npy"),
    _file("wide", "CLI fit, CSV 1500x20000", "1500x20000.csv"),
    _file("wide", "CLI fit, CSV 3000x10000 with ids", "3000x10000-ids.csv"),
    *(
        _call("model", f"`{name}`, array {shape}", f"{shape}.npy", name)
        for name, shape in [
            ("transform", TALL),
            ("transform", "200000x784"),
            ("transform", "150x4"),
            ("inverse", TALL),
            ("diagnostics", TALL),
        ]
    ),
    _call("model", "`load`, 50 columns", f"{SMALL}.npy", "stored", 0),
    _call("model", f"`merge` of 10 models of {SMALL}", f"{SMALL}.npy", "merged"),
    _call("records", "`transform_one`, 50 fields", "1000x50.npy", "one_record", 15),
    _call("records", "`Moments.update`, one row", "1000x50.npy", "one_update", 50),
    _call("records", f"`Window`, a model every 1,000 rows of {SMALL}", f"{SMALL}.npy", "window"),
    _cluster(f"2 workers, CSV {TALL}", f"{TALL}.csv", "file", 5),
    _cluster(f"2 workers, Dask array {TALL}", f"{TALL}.npy", "array", 3),
    _cluster(f"2 workers, Dask frame {TALL}", f"{TALL}.npy", "frame", 3),
]
