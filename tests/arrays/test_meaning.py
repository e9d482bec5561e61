"""Arrays that have the right shape and mean something else."""

import h5py
import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import streampca
from streampca import StreamPCAError

from ..support import as_csv, assert_close, run, table
from .support import assert_is_pca_of, cells, field


@pytest.fixture(autouse=True)
def in_a_new_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def measured(name, units=None, seed=0, **coordinates):
    return field(seed=seed).rename(name).assign_coords(coordinates).assign_attrs({"units": units} if units else {})


def test_a_model_reads_the_variable_that_it_was_fitted_on():
    both = xr.merge([measured("u"), measured("v", seed=1)])
    both.to_netcdf("wind.nc")
    streampca.fit(both.v, 2, output="model.npz")
    model = streampca.load("model.npz")
    assert_is_pca_of(model, both.v, model.transform("wind.nc"))
    assert_is_pca_of(model, both.v, model.transform(both))
    assert_close(model.transform(streampca.read("wind.nc", dataset="u")), model.transform(both.u).values)


def test_a_model_reads_the_layer_that_it_was_fitted_on():
    data = cells()
    data.layers["logged"] = data.X.log1p()
    data.write_h5ad("cells.h5ad")
    model = streampca.fit(data, 2, dataset="logged")
    for source in (data, "cells.h5ad"):
        assert_is_pca_of(model, data.layers["logged"].toarray(), model.transform(source), 1e-6)
    with pytest.raises(StreamPCAError, match="no array 'layers/logged'"):
        model.transform(cells())


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        (measured("u"), measured("v", seed=1), "'u'"),
        (measured("t", "K"), measured("t", "degC", seed=1), "is in 'degC', where 'K' is needed"),
        (measured("z", plev=500), measured("z", seed=1, plev=850.0), "lies at 'plev=850'"),
    ],
)
def test_other_quantities_are_not_joined_or_scored(first, second, words):
    first.to_netcdf("a.nc")
    second.to_netcdf("b.nc")
    model = streampca.fit("a.nc", 2)
    for job in (
        lambda: streampca.fit(["a.nc", "b.nc"]),
        lambda: streampca.fit([first, second]),
        lambda: streampca.merge([model, streampca.fit(second, 2)]),
        lambda: streampca.update(model, "b.nc"),
        lambda: model.transform("b.nc"),
    ):
        with pytest.raises(StreamPCAError, match=words):
            job()


def test_a_renamed_variable_is_added_as_the_message_says():
    first, second = measured("sst"), measured("analysed_sst", seed=1)
    second.to_netcdf("b.nc")
    model = streampca.update(streampca.fit(first, 2), "b.nc", dataset="analysed_sst")
    assert_is_pca_of(model, np.concatenate([first, second]))


@pytest.mark.parametrize(
    "spellings",
    [
        ("K", "kelvin"),
        ("degC", "degrees_Celsius"),
        ("m/s", "m s**-1"),
        ("kg/m2/s", "kg m-2 s-1"),
        ("mb", "hPa"),
        ("1", "K"),
    ],
)
def test_units_may_be_spelled_in_other_ways(spellings):
    parts = [measured("x", units, seed) for seed, units in enumerate(spellings)]
    assert_is_pca_of(streampca.fit(parts, 2), np.concatenate(parts))


def test_a_field_that_starts_with_a_place_needs_its_rows_named():
    field().rename(time="valid_time").transpose("lon", "lat", ...).to_netcdf("turned.nc")
    assert run("fit", "turned.nc", expect=2).stderr.endswith("Try: --sample-dims valid_time\n")
    assert_is_pca_of(streampca.fit("turned.nc", 2, sample_dims="valid_time"), field().transpose(..., "lon", "lat"))
    forecast = field().drop_vars("time").assign_coords(forecast_reference_time=0).assign_coords(time=field().time)
    for day in range(3):
        forecast[day].to_netcdf(f"day{day}.nc")
    with pytest.raises(StreamPCAError, match="Try: sample_dims='time'"):
        streampca.fit("day*.nc")


def test_a_loom_file_has_its_cells_in_columns():
    rows = table(30, 8)
    with h5py.File("cells.loom", "w") as file:
        file["matrix"], file["row_attrs/Gene"], file["col_attrs/CellID"] = rows.T, np.arange(8), np.arange(30)
    with pytest.raises(StreamPCAError, match="Try: sample_dims=1"):
        streampca.fit("cells.loom")
    for way in ({"sample_dims": 1}, {"transpose": True}):
        assert_is_pca_of(streampca.fit("cells.loom", 2, **way), rows)


def test_a_variable_on_its_own_keeps_its_coordinates():
    model, flipped = streampca.fit(field(), 2), field().isel(lat=slice(None, None, -1))
    flipped.to_zarr("store.zarr", consolidated=False)
    flipped.to_netcdf("flipped.nc")
    with netCDF4.Dataset("flipped.nc") as file:
        for source in ("store.zarr/sst", file["sst"]):
            assert_is_pca_of(model, field(), model.transform(source))


@pytest.mark.parametrize("bounds", [{"valid_range": np.uint8([0, 100])}, {"valid_max": np.uint8(100)}])
def test_flags_outside_the_valid_range_are_missing(bounds):
    ice = np.random.default_rng(0).integers(0, 101, (30, 3, 4), np.uint8)
    ice[:, 0, 0], ice[7, 1, 1] = 254, 251
    xr.DataArray(ice, dims=("time", "y", "x"), name="ice", attrs=bounds).to_netcdf("ice.nc")
    with netCDF4.Dataset("ice.nc") as file:
        decoded = file["ice"][:].astype(float).filled(np.nan)
    assert_is_pca_of(streampca.fit("ice.nc", 2), np.delete(decoded, 7, axis=0))


def test_a_labelled_mask_goes_by_its_labels():
    frame = pd.DataFrame(table(20, 4), columns=list("abcd"))
    mask = pd.Series([True, True, False], list("dba"))
    assert streampca.fit(frame, columns=mask).columns == ["b", "d"]
    assert streampca.fit(frame, exclude=mask).columns == ["a", "c"]


def test_named_scores_go_by_their_names():
    model = streampca.fit(field(), 3)
    scores = model.transform(field())
    assert_close(model.inverse_transform(scores[:, ::-1]).values, model.inverse_transform(scores).values)
    with pytest.raises(StreamPCAError, match="no column 'PC1'"):
        model.inverse_transform(pd.DataFrame(scores.values, columns=["PC2", "PC3", "PC4"]))


def test_weights_in_another_order_are_refused():
    data, sst = cells(), field()
    for source, weights in ((data, data.obs["total"] + 1), (sst, sst.time.dt.day)):
        assert streampca.fit(source, 2, aweights=weights).n_rows == len(weights)
        with pytest.raises(StreamPCAError, match="index is not the data's"):
            streampca.fit(source, 2, aweights=weights[::-1])


def test_totals_over_all_genes_are_had_as_the_hint_says(caplog):
    data, chosen = cells(n_genes=40), np.arange(40) % 2 == 0
    streampca.fit(data, 2, columns=chosen, normalize=100)
    assert "over the 20 chosen columns" in caplog.text
    model, counts = (
        streampca.fit(data, 2, column_weights=chosen, normalize=100, log1p="*"),
        data.X.toarray().astype(float),
    )
    expected = streampca.fit(np.log1p(100 * counts / counts.sum(axis=1, keepdims=True))[:, chosen], 2)
    assert_close(model.explained_variance, expected.explained_variance, 1e-6)


def test_an_axis_is_no_sample(write):
    spectra, axis = table(6, 40), np.linspace(400, 700, 40)
    columns, samples = np.column_stack([axis, spectra.T]), [f"s{n}" for n in range(6)]
    for heading in ("Raman shift (cm-1)", "ppm", "2theta", "Energy [eV]"):
        assert_is_pca_of(streampca.fit(write(as_csv(columns, [heading, *samples])), 2, transpose=True), spectra)
    path = write(as_csv(columns))
    with pytest.raises(StreamPCAError, match="Try: exclude='x0'"):
        streampca.fit(path, 2, transpose=True)
    assert_is_pca_of(streampca.fit(path, 2, transpose=True, exclude="x0"), spectra)
    assert streampca.fit(path, 2, transpose=True, columns="x0:").n_rows == 7


def test_a_pedigree_is_no_genotype(write):
    random = np.random.default_rng(0)
    rows = np.hstack([random.integers(1, 50, (30, 6)), random.integers(0, 3, (30, 5))])
    names = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE", *(f"rs{n}_A" for n in range(5))]
    assert_is_pca_of(streampca.fit(write(as_csv(rows, names, " "), "genotypes.raw"), 2), rows[:, 6:])
