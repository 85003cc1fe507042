"""Public exports, where they lie beside the checkout, from inspect through run to a query."""

from pathlib import Path

import pytest

import taktline

DATA = Path(__file__).parents[3] / "shared/data"
AIR = (9357, "2004-03-10 18:00:00", 'count(*) filter ("CO(GT)" = -200)', 1683)

# For each file: its rows, its first time, and a figure that was worked out from the file itself.
KNOWN = {
    "exports/AirQualityUCI.csv": AIR,
    "exports/AirQualityUCI.xlsx": AIR,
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
    assert (start, result) == (f"{first}+00", pytest.approx(value))
