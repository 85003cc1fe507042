"""Public exports, where they lie beside the checkout, from inspect through run to a query."""

import re
from pathlib import Path

import pytest

import taktline

DATA = Path(__file__).parents[3] / "shared/data"
AIR = (9357, "2004-03-10 18:00:00", 'count(*) filter ("CO(GT)" = -200)', 1683)
TORQUE, TOPICS, EPOCH = 'sum("torque values")', "count(distinct topic)", "1970-01-01 00:00:00"

# For each file: its rows, its first time, and a figure that was worked out from the file itself.
KNOWN = {
    "exports/AirQualityUCI.csv": AIR,
    "exports/AirQualityUCI.xlsx": AIR,
    "exports/grimm_edm80_measure.dat": (
        1440,
        "2019-07-06 22:00:48",
        "sum(columns('^PM2'))",
        1793.97,
    ),
    "exports/labview_raw1.tdms": (2000, "2016-12-15 22:35:21", 'sum("First  Channel")', 129.416486),
    "exports/labview_short.lvm": (
        10,
        "2013-02-19 09:51:40.727189064",
        'sum("Excitation (Trigger)")',
        6.917138,
    ),
    "exports/skab_valve1_0.csv": (1147, "2020-03-09 10:14:33", "sum(Current)", 1152.311055),
    "exports/twincat_scope_decimal_comma.csv": (
        [4996, 1000, 201],
        "2022-05-02 13:56:24.376",
        "sum(func_OS)",
        2495502,
    ),
    "exports/wincc_hmi_ir_test.csv": (3951, "2025-11-10 00:00:57", "sum(VarValue)", 168348.435604),
    "exports/ysi_handheld.csv": (1, "2021-09-15 11:20:52", "sum(pH)", 7.13),
    "machines/Ch_000001596334.json": (624, "2022-09-05 13:43:39", TORQUE, 318.957),
    "machines/Ch_000001596335.json": (636, "2022-09-05 13:43:44", TORQUE, 348.447),
    "machines/hrss_storage.csv": (46_898, EPOCH, "sum(O_w_BLO_power)", 241472573),
    "machines/mtconnect_streams.xml": (
        11_928,
        "2017-02-07 16:02:27.75",
        "sum(sequence)",
        9840188484,
    ),
    "machines/shrinkwrapper.csv": (
        2048,
        f"{EPOCH}.008",
        "sum(columns('pCut.*l_position'))",
        1286957510286,
    ),
    "lines/aps_blue_ok.jsonl": (1686, "2026-08-07 09:19:03.972", TOPICS, 40),
    "lines/aps_three_red.jsonl": (3387, "2026-08-04 11:20:03.015", TOPICS, 38),
    "lines/ipc_cfx": (18, EPOCH, "count(TimeStamp)", 1),
    "lines/machine_shop.csv": (4953, "2012-01-02 07:00:00", 'count(distinct "Case ID")', 225),
    "lines/screw_driving.csv": (
        5000,
        "2022-09-05 13:43:39",
        "count_if(workpiece_result != 'OK')",
        911,
    ),
    "payloads/opensensemap_boxes.json": (
        1,
        "2020-03-05 03:37:34.151",
        "max(currentLocation.coordinates[3])",
        51,
    ),
    "payloads/sensor_community_api.json": (5, "2019-04-25 01:51:12", "max(id)", 3452731964),
    "payloads/shelly_pro3em.json": (1, "2024-02-07 17:28:47", 'max(status."em:0".a_voltage)', 229),
    "payloads/tasmota_sensor-payload.json": (
        1,
        "2019-06-02 22:13:07",
        "max(SonoffSC.Humidity)",
        15,
    ),
}


@pytest.mark.skipif(not DATA.exists(), reason="../shared is absent")
@pytest.mark.parametrize("name", KNOWN)
def test_an_export_is_stored_as_inspect_proposes(shop, name):
    rows, first, figure, value = KNOWN[name]
    found = taktline.inspect(DATA / name)
    shop.write("p.yaml", found.yaml)
    shop.run()
    tables = [f'inspected."{table.stream}"' for table in found.tables]
    counts = [shop.sql(f"select count(*) from {table}").item() for table in tables]
    assert counts == (rows if isinstance(rows, list) else [rows])
    start, result = shop.sql(f"select min(time)::varchar, {figure} from {tables[0]}").row(0)
    assert (start, result) == (f"{first}+00", pytest.approx(value, abs=1e-5))


@pytest.mark.skipif(not DATA.exists(), reason="../shared is absent")
@pytest.mark.parametrize(
    "name", [n for n in KNOWN if re.match(r"exports/(?!twin).*(csv|dat|lvm)", n)]
)
def test_an_export_is_stored_alike_without_any_options(shop, name):
    rows, first, figure, value = KNOWN[name]
    shop.write("p.yaml", f"streams:\n  log:\n    read: {{file: {DATA / name}}}\n    write: lake\n")
    shop.run()
    found = shop.sql(f"select count(*), min(time)::varchar, {figure} from p.log").row(0)
    assert found == (rows, f"{first}+00", pytest.approx(value, abs=1e-5))
