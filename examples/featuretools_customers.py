"""Which customers will leave? Features from their orders, chosen before they are all computed."""

import featuretools as ft
import lightgbm
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from lfe_plugins.adapters.featuretools import pruned_dfs

# A made-up shop, in which customers leave when shipping is dear beside the price.
random = np.random.default_rng(0)
customers = pd.DataFrame({"customer": range(3_000), "age": random.uniform(18, 80, 3_000)})
orders = pd.DataFrame({"order": range(30_000), "customer": random.integers(3_000, size=30_000)})
orders["placed"] = pd.Timestamp("2024") + pd.to_timedelta(random.uniform(0, 365, 30_000), "D")
orders["price"] = random.lognormal(3, 1, 30_000)
orders["shipping"] = orders["price"] * random.uniform(0.05, 0.25, 30_000)
orders["days_late"] = random.exponential(1, 30_000)

cutoff = pd.Timestamp("2024-10-01")
known = orders[orders["placed"] <= cutoff]
burden = (known["shipping"] / known["price"]).groupby(known["customer"]).mean()
left = burden + random.normal(0, 0.01, len(burden)) > 0.16  # Indexed by customer.
train, test = left.iloc[:2_000], left.iloc[2_000:]

entityset = ft.EntitySet(
    "shop",
    {"customers": (customers, "customer"), "orders": (orders, "order", "placed")},
    [("customers", "customer", "orders", "customer")],
)
arguments = {
    "entityset": entityset,
    "target_dataframe_name": "customers",
    "cutoff_time": cutoff,
    "agg_primitives": ["count", "mean", "max", "std", "sum"],
    "trans_primitives": ["add_numeric", "multiply_numeric", "divide_numeric"],
}
matrix, features = pruned_dfs(y=train, **arguments)
print(f"dfs would compute {len(ft.dfs(features_only=True, **arguments))} features. Kept:")
print(*(f"  {feature.get_name()}" for feature in features), sep="\n")

model = lightgbm.LGBMClassifier(num_leaves=4, verbose=-1).fit(matrix.loc[train.index], train)

# The definitions are ordinary ones: save them, and compute them for other rows later.
loaded = ft.load_features(ft.save_features(features))
later = ft.calculate_feature_matrix(loaded, entityset, cutoff, instance_ids=test.index)
print(f"AUC on other customers: {roc_auc_score(test, model.predict_proba(later)[:, 1]):.3f}")
