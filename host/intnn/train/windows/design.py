"""Choosing the feature blocks, the augmentation and the network's width, on the training windows alone."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Any

import numpy as np

from intnn.data.dataset import Dataset, Indexes
from intnn.progress import Progress, no_progress
from intnn.signal.blocks import BLOCKS, FeatureBlock, FilterBlock
from intnn.signal.cost import cost
from intnn.signal.front_end import FrontEnd
from intnn.train.options import TrainingOptions
from intnn.train.threads import ThreadPool
from intnn.train.windows.augmentation import UNALTERED, Augmentation, alterations_for
from intnn.train.windows.judge import Judge, Judgement
from intnn.train.windows.training_windows import TrainingWindows

Menu = frozenset[FeatureBlock]

_USUAL_WIDTH, _WIDTHS = 32, (16, 32, 64)
_DEFAULT_BLOCKS = ("mean", "peaks", "octaves")  # These serve most sensors, where nothing can be validated.
_MOST_FEATURES_OF_A_BLOCK = 600  # A block with more needs too much RAM, and too many windows to learn from.

# A design is scored by the logarithm of its loss, so that each charge below is a share of that loss.
_CHARGE_PER_DOUBLING = 0.07  # of the cycles of a decision
_CHARGE_PER_CHOICE = 0.01  # Each block, and augmenting at all, must gain more than the judge's own noise does.
_CHARGE_FOR_RAM, _MOST_RAM = 0.3, 3_600  # This keeps the whole call within 4 KB, unless that costs much accuracy.
_NEGLIGIBLE_LOSS = {"classification": 0.03, "regression": 0.002}  # Far below this, a lower loss is worth little.
_CLOSE_BEHIND = 0.2  # Augmentation seldom makes up more than this.
_CLEARLY_CHEAPER = 0.9  # A search falls back on a menu only if it takes at most this share of the last one's cycles.
_CYCLES_PER_FEATURE, _CYCLES_PER_WEIGHT = 25, 2  # on a Cortex-M0

# The judge sees at most so many windows, and so many of their readings. As many again may be altered copies.
_MOST_JUDGED_WINDOWS, _MOST_JUDGED_READINGS = 8_000, 2**24
_MOST_COPIES_OF_A_WINDOW = 24
_MOST_COPIES, _MOST_COPIED_READINGS = 20_000, 2**26
_EXPECTED_STEPS = 200_000  # for the progress bar


@dataclass(frozen=True)
class ModelDesign:
    blocks: Menu
    hidden: tuple[int, ...]
    augmentation: Augmentation = UNALTERED


@dataclass(frozen=True)
class JudgedDesign:
    design: ModelDesign
    front_end: FrontEnd
    judgement: Judgement | None  # It is None if there were too few windows to validate on.

    @property
    def cycles(self) -> int:
        """An estimate for each decision on a Cortex-M0."""
        features = len(self.front_end.feature_names)
        first_layer = features * (*self.design.hidden, 1)[0]
        return cost(self.front_end).cycles + _CYCLES_PER_FEATURE * features + _CYCLES_PER_WEIGHT * first_layer

    def as_json(self) -> dict[str, Any]:
        return {
            "blocks": [block.name for block in self.front_end.blocks],
            "features": len(self.front_end.feature_names),
            "hidden": self.design.hidden,
            "augmentation": str(self.design.augmentation),
            "validation_error": self.judgement and self.judgement.error,
            "estimated_m0_cycles": self.cycles,
        }


@dataclass(eq=False)
class _Designer:
    windows: TrainingWindows
    front_end: FrontEnd  # It has every block that may be chosen.
    options: TrainingOptions
    threads: ThreadPool
    tried: dict[ModelDesign, JudgedDesign] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._most = _affordable(self.front_end, _MOST_JUDGED_WINDOWS, _MOST_JUDGED_READINGS)
        self._chosen = np.sort(np.random.default_rng(self.options.seed).permutation(len(self.windows))[: self._most])
        self._rows = self.windows.dataset(self.front_end, self._chosen)
        self.use(UNALTERED, frozenset(self.front_end.blocks))

    def use(self, augmentation: Augmentation, blocks: Menu) -> None:
        """Makes ready to judge designs with this augmentation, and with any of these blocks."""
        self._offered = _with_blocks(self.front_end, blocks)
        rows, copies = self._rows.with_features(columns_of(self.front_end, blocks).tolist()), None
        if augmentation:
            repeated = np.resize(self._chosen, min(self._most, _MOST_COPIES_OF_A_WINDOW * len(self._chosen)))
            copies = self.windows.dataset(self._offered, repeated, augmentation, self.options.seed)
        self.judge = Judge.of(rows, copies, self.options, self.threads)

    def score(self, design: ModelDesign) -> float:
        if design not in self.tried:
            judgement = self.judge(columns_of(self._offered, design.blocks), design.hidden)
            self.tried[design] = JudgedDesign(design, _with_blocks(self.front_end, design.blocks), judgement)
        judged = self.tried[design]
        assert judged.judgement
        return (
            math.log(judged.judgement.loss + _NEGLIGIBLE_LOSS[self._rows.schema.task])
            + _CHARGE_PER_DOUBLING * math.log2(judged.cycles)
            + _CHARGE_PER_CHOICE * (len(design.blocks) + bool(design.augmentation))
            + _CHARGE_FOR_RAM * (cost(judged.front_end).ram > _MOST_RAM)
        )

    def improve_blocks(self, design: ModelDesign) -> ModelDesign:
        """Takes the best change of one block for as long as that gains."""
        while True:
            best = min((replace(design, blocks=menu) for menu in self._neighbours(design.blocks)), key=self.score)
            if best == design:
                return design
            design = best

    def _neighbours(self, blocks: Menu) -> Iterator[Menu]:
        """The menu itself, and each with one block more or less. One bank of filters displaces another."""
        unfiltered = _unfiltered(blocks)
        added = (
            (unfiltered if isinstance(block, FilterBlock) else blocks) | {block} for block in self.front_end.blocks
        )
        removed = (blocks - {block} for block in self.front_end.blocks)
        return filter(None, (blocks, *added, *removed))

    def with_unfiltered_rival(self, design: ModelDesign) -> list[ModelDesign]:
        """The design, and the best one with no filters if that is close behind.

        Filters blur what tilting and mirroring teach, so those may gain only on the cheaper blocks, and win with them.
        """
        unfiltered = (each for each in self.tried if each.blocks == _unfiltered(each.blocks))
        rival = min(unfiltered, key=self.score)
        is_close = rival != design and self.score(rival) < self.score(design) + _CLOSE_BEHIND
        return [design, rival] if is_close else [design]

    def improve_with_copies(self, design: ModelDesign, usual: Menu) -> ModelDesign:
        """Chooses the augmentation, and then the blocks again."""
        if not self._could_repay_a_choice(design):
            return design
        design = self._improve_augmentation(design)
        if not design.augmentation:
            return design
        self.use(design.augmentation, frozenset(self.front_end.blocks))
        return min(map(self.improve_blocks, (design, replace(design, blocks=design.blocks | usual))), key=self.score)

    def _could_repay_a_choice(self, design: ModelDesign) -> bool:
        """Whether losing all of its loss would outweigh the charge for one more choice."""
        judgement = self.tried[design].judgement
        assert judgement
        return math.log1p(judgement.loss / _NEGLIGIBLE_LOSS[self._rows.schema.task]) > _CHARGE_PER_CHOICE

    def _improve_augmentation(self, design: ModelDesign) -> ModelDesign:
        """Tries each alteration on top of those that have gained. The first, a shift, lies under all the others."""
        best = base = design
        for rivals in alterations_for(self.front_end):
            designs = [replace(base, augmentation=replace(base.augmentation, **changes)) for changes in rivals]
            for each in designs:
                self.use(each.augmentation, each.blocks)
                self.score(each)
            base = min([*designs, base] if base.augmentation else designs, key=self.score)
            best = min(best, base, key=self.score)
        return best


def choose_design(
    windows: TrainingWindows, options: TrainingOptions, choose_width: bool, progress: Progress = no_progress
) -> list[JudgedDesign]:
    """Every design that was tried, with the chosen one first. Without `choose_width`, the options' layers stand."""
    offered = windows.windows.front_end
    sizes = {block: columns.stop - columns.start for block, columns in offered.columns.items()}
    front_end = _with_blocks(offered, frozenset(block for block in sizes if sizes[block] <= _MOST_FEATURES_OF_A_BLOCK))
    hidden = (_USUAL_WIDTH,) if choose_width else options.hidden
    with ThreadPool(options.threads, progress, "Choosing features", _EXPECTED_STEPS) as threads:
        designer = _Designer(windows, front_end, options, threads)
        usual = ModelDesign(frozenset(map(BLOCKS.__getitem__, _DEFAULT_BLOCKS)) & frozenset(front_end.blocks), hidden)
        if not designer.judge.data.fold_count:
            return [JudgedDesign(usual, _with_blocks(front_end, usual.blocks), None)]
        # Blocks that help only together are missed from an empty menu, and a good one alone is missed from the usual.
        design = min(map(designer.improve_blocks, (ModelDesign(frozenset(), hidden), usual)), key=designer.score)
        if len(windows) < _MOST_COPIES:  # More windows than that are varied enough.
            starts = designer.with_unfiltered_rival(design)
            design = min((designer.improve_with_copies(start, usual.blocks) for start in starts), key=designer.score)
        if choose_width:
            designer.use(design.augmentation, design.blocks)
            design = min((replace(design, hidden=(width,)) for width in _WIDTHS), key=designer.score)
    return sorted(designer.tried.values(), key=lambda judged: judged.design != design)


def altered_copies(windows: TrainingWindows, front_end: FrontEnd, how: Augmentation, seed: int) -> Dataset | None:
    if not how:
        return None
    count = min(_MOST_COPIES_OF_A_WINDOW * len(windows), _affordable(front_end, _MOST_COPIES, _MOST_COPIED_READINGS))
    return windows.dataset(
        front_end, np.resize(np.random.default_rng(seed).permutation(len(windows)), count), how, seed
    )


def menus_by_cost(tried: Sequence[JudgedDesign]) -> list[Menu]:
    """The chosen menu, and then cheaper and cheaper ones, each the best that was found at its cost."""
    chosen, *others = tried
    plain = [(each.judgement.loss, each) for each in others if each.judgement and not each.design.augmentation]
    front = [chosen]
    for _, judged in sorted(plain, key=itemgetter(0)):
        if cost(judged.front_end).cycles < _CLEARLY_CHEAPER * cost(front[-1].front_end).cycles:
            front.append(judged)
    return [judged.design.blocks for judged in front]


def columns_of(front_end: FrontEnd, blocks: Menu | Sequence[FeatureBlock]) -> Indexes:
    return np.r_[tuple(columns for block, columns in front_end.columns.items() if block in blocks)]


def _unfiltered(blocks: Menu) -> Menu:
    return frozenset(block for block in blocks if not isinstance(block, FilterBlock))


def _with_blocks(front_end: FrontEnd, blocks: Menu) -> FrontEnd:
    return replace(front_end, blocks=tuple(block for block in front_end.blocks if block in blocks))


def _affordable(front_end: FrontEnd, windows: int, readings: int) -> int:
    return max(min(windows, readings // (front_end.window * len(front_end.channels))), 1)
