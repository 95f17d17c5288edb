"""The names of the built-in categories. It imports nothing heavy, so that `--help` can list them."""

from typing import Literal, get_args

BuiltInCategory = Literal["natural", "webpage", "conversation", "landscape"]
BUILT_IN: tuple[str, ...] = get_args(BuiltInCategory)
