"""440 customers' spending in two numbers each, beside PCA, and a customer who does not fit.

Usage: python examples/wholesale.py wholesale_customers.csv

The data are Margarida Cardoso's "Wholesale customers", in the UCI Machine Learning Repository.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

import graphae as ga

SPENDING = ["Fresh", "Milk", "Grocery", "Frozen", "Detergents_Paper", "Delicassen"]
MODELS = {
    "PCA": ga.PCA(dim=2),
    "linear ae, from random weights": ga.AE(dim=2, hidden=(), start="random", lr=0.03),
    "default ae": ga.AE(dim=2),
}


def read_spending(path: str) -> pd.DataFrame:
    """In logarithms, since a few customers spend far more than the rest."""
    return np.log1p(pd.read_csv(path)[SPENDING])


def errors_beside_pca(spending: pd.DataFrame, splits: int = 10) -> pd.Series:
    """Each model's mean error on a held-out fifth of the customers, as a multiple of PCA's."""
    parts = [train_test_split(spending, test_size=0.2, random_state=seed) for seed in range(splits)]
    errors = pd.DataFrame(
        {name: model.clone().fit(train).outlier_factors(valid).mean() for name, model in MODELS.items()}
        for train, valid in parts
    ).mean()
    return errors / errors["PCA"]


def planted_customer(spending: pd.DataFrame) -> pd.Series:
    """How a customer fares who is typical, but buys the most groceries and almost no detergent."""
    planted = spending.median().to_frame("planted").T
    planted[["Grocery", "Detergents_Paper"]] = spending["Grocery"].max(), np.log1p(3)
    return ga.find_anomalies(planted, normal=spending, model=MODELS["default ae"]).iloc[0]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    customers = read_spending(sys.argv[1])
    print(errors_beside_pca(customers).round(3).to_string(), planted_customer(customers).to_string(), sep="\n\n")
