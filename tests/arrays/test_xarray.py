"""xarray in and out."""

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from eofs.xarray import Eof

import streampca
from streampca import StreamPCAError

from ..support import assert_close, assert_same_up_to_sign, table
from .support import assert_is_pca_of, field

pytestmark = pytest.mark.usefixtures("small_splits")
SST = field()


def reloaded(model):
    model.save("model.npz")
    return streampca.load("model.npz")


@pytest.mark.parametrize("solver", ["covariance", "gram", "krylov", "qr"])
def test_eofs_with_a_mask_and_weights_are_those_of_the_eofs_library(solver):
    weights = np.sqrt(np.cos(np.deg2rad(SST.lat)))
    peer = Eof(SST, weights=weights.values[:, None])
    model = reloaded(streampca.fit(SST, 4, column_weights=weights, solver=solver))
    maps, scores, expected = model.maps(), model.transform(SST), peer.eofs(neofs=4).values
    signs = np.sign(np.nansum(maps.values * expected, axis=(1, 2)))
    assert_close(model.explained_variance, peer.eigenvalues(4), 1e-10)
    assert_close(model.explained_variance_ratio, peer.varianceFraction(4), 1e-10)
    assert_close(maps.values * signs[:, None, None], expected, 1e-7)
    assert_close(scores.values * signs, peer.pcs(npcs=4).values, 1e-7)
    assert_close(model.inverse_transform(scores) - SST.mean("time"), peer.reconstructedField(4).values, 1e-7)


def test_results_keep_their_coordinates_after_saving():
    data = SST.assign_coords(season=SST.time.dt.season, depth=5, area=SST.lat * SST.lon)
    model = reloaded(streampca.fit(data))
    maps, scores = model.maps(), model.transform(data)
    assert (maps.dims, scores.dims) == (("component", "lat", "lon"), ("time", "component"))
    assert maps.lat.attrs == {"units": "degrees_north"}
    xr.testing.assert_equal(maps.area, data.area.drop_vars("depth"))
    xr.testing.assert_identical(scores.season, data.season)
    assert scores.component.values[:2].tolist() == ["PC1", "PC2"]
    xr.testing.assert_allclose(model.inverse_transform(scores), data)
    xr.testing.assert_allclose(model.transform(data.isel(time=3)), scores.isel(time=3))
    assert model.diagnostics(data).spe.dims == ("time",)


SAME_GRID = {
    "flipped": lambda data: data.isel(lat=slice(None, None, -1)),
    "rolled": lambda data: data.roll(lon=2, roll_coords=True),
    "swapped": lambda data: data.transpose("lon", "time", "lat"),
    "other types": lambda data: data.assign_coords(lat=data.lat.astype("f4"), lon=data.lon.astype(int)),
    "lazy and flipped": lambda data: data.sortby("lat", ascending=False).chunk(time=7, lon=4),
    "in a Dataset": lambda data: data.to_dataset(),
}


@pytest.mark.parametrize("change", SAME_GRID.values(), ids=SAME_GRID)
def test_cells_are_matched_by_name_and_coordinate(change):
    weights = np.cos(np.deg2rad(SST.lat))
    whole, first = (reloaded(streampca.fit(data, 3, column_weights=weights)) for data in (SST, SST[:25]))
    assert_close(whole.transform(change(SST)).values, whole.transform(SST).values)
    second = streampca.fit(change(SST[25:]), 3, column_weights=weights, sample_dims="time")
    for model in (streampca.update(first, change(SST[25:])), streampca.merge([first, second])):
        assert_close(model.explained_variance, whole.explained_variance)
        assert_close(np.abs(reloaded(model).maps()), np.abs(whole.maps()), 1e-9)


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (SST.assign_coords(lon=SST.lon - 180), "its 'lon' lacks '180', '240', '300'"),
        (SST.assign_coords(lat=SST.lat + 0.001), "its 'lat' lacks"),
        (SST.pad(lon=1), r"\(lat: 5, lon: 8\), where \(lat: 5, lon: 6\)"),
        (SST.rename(lat="y"), r"\(y: 5, lon: 6\)"),
    ],
)
def test_another_grid_is_an_error(other, words):
    with pytest.raises(StreamPCAError, match=f"is on another grid: .*{words}"):
        streampca.fit(SST, 2).transform(other)


def test_a_curved_grid_is_known_by_its_two_dimensional_coordinates():
    curved = xr.DataArray(SST.values, {"lat": (("y", "x"), table(5, 6))}, ("time", "y", "x"))
    model = reloaded(streampca.fit(curved, 2))
    assert_close(model.transform(curved.transpose("x", "y", "time")), model.transform(curved))
    with pytest.raises(StreamPCAError, match="its coordinate 'lat' differs"):
        model.transform(curved.isel(y=slice(None, None, -1)))


def test_lazy_arrays_stay_lazy():
    lazy, model = SST.chunk(time=9, lat=2), streampca.fit(SST.chunk(time=9, lat=2))

    def refuse(*_, **__):
        raise AssertionError("computed")

    with dask.config.set(scheduler=refuse):
        scores = model.transform(lazy)
        restored = model.inverse_transform(scores)
    assert_is_pca_of(model, SST, scores)
    xr.testing.assert_allclose(restored.compute(), SST)


def test_a_bad_cell_of_a_lazy_array_is_named_by_its_row():
    data = SST.copy()
    data[30, 0, 1] = np.inf
    with pytest.raises(StreamPCAError, match=r"row 31, column 'lat=-60\.1 lon=60'"):
        streampca.fit(SST, 2).transform(data.chunk(time=9)).compute()


def test_several_sample_dimensions_and_a_calendar_without_leap_years():
    times = xr.date_range("2000-02-20", periods=20, calendar="noleap", use_cftime=True)
    data = xr.concat([SST[:20].assign_coords(time=times), SST[20:].assign_coords(time=times)], "member")
    model = streampca.fit(data, 3, sample_dims=["member", "time"])
    scores = model.transform(data)
    assert_is_pca_of(model, SST, scores)
    xr.testing.assert_identical(scores.time, data.time)
    frame = pd.concat(streampca.project(model, data.chunk(member=1, time=6), where="member = 1"))
    assert frame["time"].iloc[9] == "2000-03-01 00:00:00"
    assert_close(frame[["PC1", "PC2", "PC3"]], scores[1])


def test_spectra_match_by_wavelength_and_named_columns_as_a_table():
    spectra = xr.DataArray(table(30, 4), {"nm": [400.0, 410.5, 420, 430]}, ("sample", "nm"))
    model = streampca.fit(spectra, 2)
    assert_close(model.transform(spectra.sortby("nm", ascending=False).T), model.transform(spectra))
    assert_close(model.transform(spectra.to_pandas().iloc[:, ::-1]), model.transform(spectra))
    named = spectra.assign_coords(nm=list("abcd"))
    narrow = streampca.fit(named.sel(nm=["d", "a"]))
    assert_same_up_to_sign(narrow.transform(named).values, narrow.transform(named.sel(nm=["a", "d"])).values)


def test_a_dataset_lists_its_variables_unless_one_is_meant():
    bounds = SST.lat + xr.DataArray([-15, 15], dims="side")
    data = xr.Dataset({"sst": SST, "lat_bounds": bounds})
    data["double"] = 2 * SST
    data.lat.attrs["bounds"] = "lat_bounds"
    assert_is_pca_of(streampca.fit(data.drop_vars("double"), 2), SST)
    assert_is_pca_of(streampca.fit(data, 2, dataset="double"), 2 * SST)
    with pytest.raises(StreamPCAError, match=r"several arrays. It holds 'sst' \(time: 40, lat: 5, lon: 6\), 'double'"):
        streampca.fit(data)


def test_a_first_dimension_that_is_not_the_time_is_pointed_out():
    members = SST.fillna(0).rename(lon="member").transpose("member", ...)
    assert any("sample_dims='time'" in note for note in streampca.fit(members, 2).notes)


def test_the_names_of_our_own_dimensions_give_way():
    picture = xr.DataArray(table(20, 3).reshape(4, 5, 3), dims=("row", "column", "component"))
    model = streampca.fit(picture, sample_dims=["row", "column"])
    assert model.maps().dims == ("component_", "component")
    xr.testing.assert_allclose(model.inverse_transform(model.transform(picture)), picture)
