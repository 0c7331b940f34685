"""SubDisc's top rule, by its default beam. It runs in that package's environment: `with_subdisc.py FOLDER SEARCH`."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pysubdisc

folder = Path(sys.argv[1])
table = pd.read_csv(folder / "table.csv")
learn = table.pop("learn")
# SubDisc has no missing values, and holds numbers as 32-bit floats.
numbers = table.select_dtypes("number").columns
table = pd.DataFrame(
    {
        name: cells.fillna(cells.median()).astype(np.float32)
        if name in numbers
        else cells.fillna("?").map(str).astype(object)
        for name, cells in table.items()
    }
)
learned = table[learn].reset_index(drop=True)
pysubdisc.loadDataFrame(learned.head(10))  # starts Java

start = time.perf_counter()
search = pysubdisc.singleNumericTarget(learned, "up")
search.qualityMeasure, search.qualityMeasureMinimum = "Z_SCORE", 0
search.searchDepth, search.minimumCoverage = 3, max(2, len(learned) // 200)
search.run(verbose=False)
top = search.asDataFrame()["Conditions"][0]
seconds = time.perf_counter() - start

selected = pd.Series(True, table.index)
for condition in top.split(" AND "):
    name, sign, value = condition.split(" ", 2)
    compare = {"<=": table[name].le, ">=": table[name].ge, "=": table[name].eq}[sign]
    selected &= compare(np.float32(value.strip("'")) if name in numbers else value[1:-1])
(folder / "result.json").write_text(json.dumps({"seconds": seconds, "selected": selected.tolist()}))
