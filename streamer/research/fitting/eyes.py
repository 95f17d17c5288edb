"""Fits a category to recordings: the paper's tables, and all the terms of the default eyes together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from streamer.arrays import Floats, Ints
from streamer.errors import InputError
from streamer.eyes import candidates, terms
from streamer.eyes.category import Category
from streamer.eyes.terms import DURATION, OCTAVE, SPAN, TABLES, TRAITS, Axis, Term, Weights
from streamer.eyes.view import View
from streamer.research.fitting.calibration import calibrated
from streamer.research.fitting.logit import Choices, WeightTable
from streamer.research.fitting.recorded_paths import MapSource, RecordedPaths, network_views, stand_in_views
from streamer.research.fitting.viewing_biases import fit_biases
from streamer.research.recordings import Stimulus
from streamer.research.saccades import saccades
from streamer.saliency.presets import Presets

MIN_SACCADES = 50
MAX_FIXATIONS_A_SOURCE = 80_000  # more are thinned at random, which bounds the time and memory
_ALTERNATIVES = 40
_MIN_SACCADES_A_TRAIT = 100
_SOURCE = Axis(len(MapSource), "none")
# Terms that soak up how the other kinds of map differ from the one in use. They are fitted and then thrown away.
_MAP_TABLES = {"map_power": (_SOURCE,), "map_amplitude": (_SOURCE, OCTAVE), "map_duration": (_SOURCE, SPAN)}


def fit_category(sources: Sequence[Sequence[Stimulus]], base: Category, presets: Presets, trained_on: bool) -> Category:
    """Starts from `base`, and keeps of it what the data does not speak of.

    The first source gives the paper's tables and the spread between observers; all of them fit the default eyes,
    pictures and videos apart. If only one of those kinds is there, it stands for the other too.
    `trained_on` says that the network has been trained on these recordings, apart from those held out.
    """
    steps = saccades(sources[0])
    if len(steps) < MIN_SACCADES:
        raise InputError("too_little_data", f"found {len(steps)} saccades, and a fit needs {MIN_SACCADES} at least")
    biases, cell_saccades = fit_biases(steps)
    usual_width_deg = float(np.median([stimulus.width_deg for stimulus in sources[0]]))
    base = replace(base, biases=biases, cell_saccades=cell_saccades, usual_width_deg=usual_width_deg)

    # Each source's observers are different people, whatever they are called.
    people = [
        (k, str(name)) for k, source in enumerate(sources) for one in source for name in one.fixations.observer.unique()
    ]
    numbers = {person: number for number, person in enumerate(dict.fromkeys(people))}

    def fitted(prior: Weights, *, video: bool) -> Weights | None:
        kept = [[stimulus for stimulus in source if (stimulus.fps is not None) == video] for source in sources]
        if not any(kept):
            return None
        evidence = _Evidence(prior, base, len(numbers), any(stimulus.path for source in kept for stimulus in source))
        for k, source in enumerate(kept):
            evidence.read(source, {name: n for (own, name), n in numbers.items() if own == k}, presets, trained_on)
        return prior | evidence.targets.fit() | evidence.durations.fit()

    still = fitted(base.still, video=False)
    # What pictures have shown of these viewers is the best first guess for videos.
    moving = fitted(
        {name: base.moving[name] + (still or base.still)[name] - base.still[name] for name in TABLES}, video=True
    )

    own = (moving if sources[0][0].fps else still) or {}
    counts = steps.observer.value_counts()
    well_known = [numbers[0, str(name)] for name in counts.index[counts >= _MIN_SACCADES_A_TRAIT]]
    spread = [
        own[trait][well_known].std(ddof=1) if len(well_known) >= 5 and trait in own else usual
        for trait, usual in zip(TRAITS, base.trait_spread, strict=True)
    ]
    category = _with_weights(replace(base, trait_spread=np.array(spread)), still, moving)

    still = still and calibrated(category, sources, presets, video=False, trained_on=trained_on)
    moving = moving and calibrated(category, sources, presets, video=True, trained_on=trained_on)
    return _with_weights(category, still, moving)


def _with_weights(category: Category, still: Weights | None, moving: Weights | None) -> Category:
    """One kind stands in for the other if that is missing. The recorded people's own traits are left out."""
    either = still or moving or category.still
    still, moving = ({name: (weights or either)[name] for name in TABLES} for weights in (still, moving))
    return replace(category, still=still, moving=moving)


class _Evidence:
    """People's choices of places and of durations, each beside alternatives that they passed over."""

    def __init__(self, prior: Weights, base: Category, observers: int, pictured: bool) -> None:
        self._base = base
        self._pictured = pictured
        self._random = np.random.default_rng(0)
        tables = {name: WeightTable(axes, prior[name], *_firmness(axes)) for name, axes in TABLES.items()}
        tables |= {name: WeightTable((Axis(observers, "none"),), np.zeros(observers), 50, 0) for name in TRAITS}
        tables |= {
            name: WeightTable(axes, np.zeros([a.size for a in axes]), 0.01, 1) for name, axes in _MAP_TABLES.items()
        }
        self.targets = Choices(tables)
        self.durations = Choices(tables)

    def read(self, source: Sequence[Stimulus], numbers: dict[str, int], presets: Presets, trained_on: bool) -> None:
        fixations = sum(len(stimulus.fixations) for stimulus in source)
        for stimulus in tqdm(source, "Reading", unit=" stimuli", leave=False, disable=None):
            paths = RecordedPaths.of(stimulus, numbers, self._base.flight)
            if stimulus.path:
                views = network_views(stimulus, paths, self._base.like, presets)
            else:
                views = stand_in_views(stimulus, paths)
            for rows, view in views:
                kept = self._random.random(len(rows)) < MAX_FIXATIONS_A_SOURCE / fixations
                self._add(paths, rows[kept], view, MapSource.of(stimulus, trained_on))

    def _add(self, paths: RecordedPaths, rows: Ints, view: View, source: MapSource) -> None:
        reached = rows[paths.by_saccade[rows] == 1]
        if len(reached):
            self._add_targets(paths, reached, view, source)
        timed = rows[paths.whole[rows] == 1]
        if len(timed):
            history = replace(paths.after[timed], duration_ms=paths.before.duration_ms[timed])
            found = terms.duration_terms(history, view)
            salience = found["duration_by_salience"]
            found["map_duration"] = _if(
                source != MapSource.UNSEEN, Term((np.array(source), *salience.bins), salience.value)
            )
            chosen = terms.duration_bin(paths.after.duration_ms[timed])
            self.durations.add(found, np.zeros((len(timed), DURATION.size)), chosen)

    def _add_targets(self, paths: RecordedPaths, rows: Ints, view: View, source: MapSource) -> None:
        """The chosen place comes first, among a random sample of candidates (McFadden 1978)."""
        history = paths.before[rows]
        sample = self._random.random((len(rows), candidates.COUNT)).argsort(axis=1)[:, :_ALTERNATIVES]
        drawn = candidates.draw(history, view, self._random.random((3, len(rows), candidates.COUNT)))
        x, y = (
            np.column_stack([chosen, np.take_along_axis(others, sample, axis=1)])
            for chosen, others in zip(paths.after.places[rows, 0].T, drawn, strict=True)
        )
        features = view.at(x, y)
        found = terms.target_terms(history, view, x, y, features, self._base.usual_width_deg)
        octave, log_salience = found["salience_by_amplitude"]
        found["map_power"] = _if(source != MapSource.UNSEEN, Term((np.array(source),), log_salience))
        found["map_amplitude"] = _if(source == MapSource.PEOPLE and self._pictured, Term((np.array(source), *octave)))
        self.targets.add(found, candidates.correction(history, view, x, y, features), np.zeros(len(rows), np.intp))


def _if(applies: bool, term: Term) -> Term:
    return term if applies else Term(term.bins, np.zeros(()))


def _firmness(axes: tuple[Axis, ...]) -> tuple[float, float]:
    """Stiffness and smoothness, chosen by the likelihood of stimuli left out of the fit."""
    return (0.3, 6.0) if len(axes) > 1 else (0.1, 6.0)


def fit_flight(amplitude_deg: Floats, duration_ms: Floats) -> Floats:
    """The power law of `Category.flight`, by least squares on the logarithms."""
    exponent, log_scale = np.polyfit(np.log(amplitude_deg), np.log(duration_ms), 1)
    return np.array([np.exp(log_scale), exponent])
