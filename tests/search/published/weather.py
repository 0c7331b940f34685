"""The weather table of J. R. Quinlan, C4.5: Programs for Machine Learning (1993)."""

COLUMNS = ("outlook", "Temp", "Humid", "windy", "play")
ROWS = [
    ("sunny", 85, 85, False, "no"),
    ("sunny", 80, 90, True, "no"),
    ("overcast", 83, 86, False, "yes"),
    ("rainy", 70, 96, False, "yes"),
    ("rainy", 68, 80, False, "yes"),
    ("rainy", 65, 70, True, "no"),
    ("overcast", 64, 65, True, "yes"),
    ("sunny", 72, 95, False, "no"),
    ("sunny", 69, 70, False, "yes"),
    ("rainy", 75, 80, False, "yes"),
    ("sunny", 75, 70, True, "yes"),
    ("overcast", 72, 90, True, "yes"),
    ("overcast", 81, 75, False, "yes"),
    ("rainy", 71, 91, True, "no"),
]
WEATHER = [dict(zip(COLUMNS, row, strict=True)) for row in ROWS]
