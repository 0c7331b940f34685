"""pysubgroup's top rule. It runs in that package's environment: `with_pysubgroup.py FOLDER SEARCH`."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pysubgroup as ps

folder, search = Path(sys.argv[1]), sys.argv[2]
table = pd.read_csv(folder / "table.csv")
table = table.astype({name: object for name in table if not pd.api.types.is_numeric_dtype(table[name])})
learned = table[table.pop("learn")].reset_index(drop=True)

start = time.perf_counter()
if search == "one-sided":  # its best answers: 8 cuts a number, each usable from either side
    space = ps.create_nominal_selectors(learned, ignore=["up"])
    for name in learned.drop(columns="up").select_dtypes("number"):
        for cut in np.unique(learned[name].quantile(np.arange(1, 9) / 9, interpolation="higher").dropna()):
            space += [ps.IntervalSelector(name, -np.inf, cut), ps.IntervalSelector(name, cut, np.inf)]
else:  # its default, and far smaller, space
    space = ps.create_selectors(learned, ignore=["up"])
task = ps.SubgroupDiscoveryTask(
    learned,
    ps.NumericTarget("up"),
    space,
    ps.StandardQFNumeric(0.5),
    result_set_size=10,
    depth=3,
    constraints=[ps.MinSupportConstraint(max(1, len(learned) // 200))],
)
algorithm = {"apriori": ps.Apriori, "dfs": ps.DFSNumeric}.get(search, ps.BeamSearch)
top = algorithm().execute(task).results[0][1]
seconds = time.perf_counter() - start
(folder / "result.json").write_text(json.dumps({"seconds": seconds, "selected": top.covers(table).tolist()}))
