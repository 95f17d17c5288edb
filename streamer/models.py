"""Everything that is loaded from disk: the networks and the fitted categories. One copy serves all streams."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from streamer.categories import BUILT_IN
from streamer.errors import InputError
from streamer.eyes.category import Category
from streamer.options import Options
from streamer.saliency.presets import Presets

AUTO = "auto"
ASSETS = Path(__file__).parent / "assets"


@cache
def built_in_category(tag: str) -> Category:
    return Category.load(ASSETS / f"{tag}.npz")


class Models:
    """The shipped models, and a user's own.

    `categories` maps tags to files from `gaze-streamer fit`, `saliency` maps preset names to ONNX files, and
    `providers` lists the ONNX Runtime execution providers to run on. Raises `InputError` for a file that is missing
    or damaged, or for a name that is reserved.
    """

    def __init__(
        self,
        categories: Mapping[str, Path | str] | None = None,
        saliency: Mapping[str, Path | str] | None = None,
        providers: Sequence[str] | None = None,
    ) -> None:
        own = {tag.strip().lower(): Category.load(Path(path)) for tag, path in (categories or {}).items()}
        if AUTO in own:
            raise InputError("bad_category", f"the tag {AUTO!r} is taken; give your category another")
        self._categories = {tag: built_in_category(tag) for tag in BUILT_IN} | own
        self.saliency = Presets(
            {name.strip().lower(): Path(path) for name, path in (saliency or {}).items()},
            providers,
            like={tag: category.like for tag, category in own.items()},
        )

    @property
    def tags(self) -> list[str]:
        """The values that the option `category` may have."""
        return [*self._categories, AUTO]

    @property
    def presets(self) -> list[str]:
        """The values that the option `saliency` may have."""
        return list(self.saliency.names)

    def category(self, tag: str) -> Category:
        """The fitted category with this tag. Raises `InputError` if there is none."""
        if tag not in self._categories:
            raise InputError("unknown_category", f"unknown category {tag!r}; use one of {', '.join(self.tags)}")
        return self._categories[tag]

    def check(self, options: Options) -> None:
        """Raises `InputError` if the options name a category or a saliency preset that is not here."""
        if options.category != AUTO:
            self.category(options.category)
        if options.saliency not in self.presets:
            raise InputError(
                "bad_option", f"unknown saliency {options.saliency!r}; use one of {', '.join(self.presets)}"
            )


@cache
def shipped_models() -> Models:
    """The models that a simulator uses unless it is given others. They are loaded once."""
    return Models()
