"""Settings as a user must type them: in Hydra's override grammar, and quoted for the shell."""

import re
import shlex

_BARE = re.compile(r"[A-Za-z_/][A-Za-z0-9_./-]*")
_KEYWORDS = ("true", "false", "null", "inf", "nan")


def typed(key: str, value: object) -> str:
    """One word of a command, ready to paste, such as 'data.drop=[id,"weight (kg)"]'."""
    return shlex.quote(f"{key}={_spelled(value)}")


def quote(text: str) -> str:
    """Text as Hydra must be given it, to take it letter for letter."""
    # A backslash is special only before an interpolation, a quote or the closing quote.
    literal = re.sub(r"(\\*)\$\{", r"\1\1\\${", text)
    return '"' + re.sub(r'(\\*)("|\Z)', lambda m: 2 * m[1] + (m[2] and '\\"'), literal) + '"'


def _spelled(value: object) -> str:
    """Hydra reads it back with the same type."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_spelled, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return str(value).removesuffix(".0")
    return value if _BARE.fullmatch(value) and value.lower() not in _KEYWORDS else quote(value)
