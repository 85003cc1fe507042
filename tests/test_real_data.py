"""Public recordings, where they lie beside the checkout."""

from pathlib import Path

import pytest

DEBS = Path(__file__).parents[2] / "shared/data/debs2012/DEBS2012-small.txt"


@pytest.mark.skipif(not DEBS.exists(), reason="../shared is absent")
def test_the_largest_variation_in_the_debs_sample(shop):
    shop.write(
        "p.yaml",
        """
        params: {input: }
        streams:
          seconds:
            read: {file: "${input}"}
            format: {tsv: {columns: [ts, index, mf01, mf02, mf03]}}
            steps:
              - window: {every: 1s}
              - stats: {mf01: [variation], mf02: [variation], mf03: [variation]}
            write: [lake]
        """,
    )
    shop.run(input=DEBS)
    largest = "max(greatest(mf01_variation, mf02_variation, mf03_variation))"
    found = shop.sql(f"select sum(samples), round({largest}, 4) from p.seconds").row(0)
    assert found == (17_000, 0.2988)
