"""The bytes that compiled loops look for in text. With `ord` in a loop, numba would also compile its string support."""

SPACE, NEWLINE, QUOTE, APOSTROPHE, ESCAPE = b" \n\"'\\"
COMMA, COLON, POINT, PLUS, MINUS, TILDE = b",:.+-~"
OPEN_OBJECT, CLOSE_OBJECT, OPEN_LIST, CLOSE_LIST = b"{}[]"
ZERO, TWO, NINE, SMALL_E, SMALL_N, CAPITAL_N = b"029enN"
