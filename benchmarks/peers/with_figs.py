"""The predictions of FIGS and of a small tree. It runs in imodels' environment: `with_figs.py FOLDER`."""

import json
import sys
from pathlib import Path

import pandas as pd
from imodels import FIGSRegressor
from sklearn.tree import DecisionTreeRegressor

MAX_VALUES = 30  # of a category get a column each

folder = Path(sys.argv[1])
table = pd.read_csv(folder / "table.csv")
up, learn = table.pop("up").to_numpy(), table.pop("learn").to_numpy()
for name in table.select_dtypes(exclude="number"):
    table[name] = table[name].where(table[name].isin(table[name][learn].value_counts().index[:MAX_VALUES]))
cells = pd.get_dummies(table).astype(float)
cells = cells.fillna(cells[learn].median()).to_numpy()
models = {"FIGS": FIGSRegressor(max_rules=5, max_depth=3), "tree": DecisionTreeRegressor(max_leaf_nodes=6, max_depth=3)}
found = {name: model.fit(cells[learn], up[learn]).predict(cells).ravel().tolist() for name, model in models.items()}
(folder / "result.json").write_text(json.dumps(found))
