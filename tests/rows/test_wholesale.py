"""The wholesale example, on its real data."""

import runpy
from pathlib import Path

import pytest


def test_the_autoencoders_match_pca_and_flag_the_planted_customer(data_dir):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "wholesale.py"))
    spending = example["read_spending"](data_dir / "tabular" / "wholesale_customers.csv")
    _, linear, default = example["errors_beside_pca"](spending)
    assert linear == pytest.approx(1, abs=0.01)
    assert default <= 1
    planted = example["planted_customer"](spending)
    assert planted["flagged"]
    assert set(planted["columns"].split("; ")) == {"Grocery", "Detergents_Paper"}
