"""Input scaling in assembly. A reading in range runs straight through; any other branches aside to be clamped."""

from collections.abc import Sequence

from intnn.codegen.assembly.function import Function, join
from intnn.codegen.scaling.curves import CurveScaler, FloatCurveScaler, IntegerCurveScaler
from intnn.codegen.scaling.floats import FloatScaler, Thumb1FloatScaler
from intnn.codegen.scaling.fpu import FpuScaler
from intnn.codegen.scaling.integers import IntegerScaler
from intnn.codegen.scaling.scaler import Scaler
from intnn.cores.timing import Timing
from intnn.model.scaling import InputScaling

_LEAST_EXPONENT = -31  # One shift can do no more. Portable C takes ranges that are wider still.
_MOST_CURVES_WRITTEN_OUT = 32  # The code of more would take flash that the network makes better use of.


def tuned_scaling(scaling: InputScaling, timing: Timing) -> dict[str, Function]:
    """The functions by the end of their names, or none if the ranges are too wide."""
    if scaling.tables["exponents"].min() < _LEAST_EXPONENT:
        return {}

    def function(straight: Sequence[Scaler], curved: type[CurveScaler]) -> Function:
        fragments = []
        if scaling.straight_runs:  # The cost of each includes the registers that it must save.
            fragments.append(min((it.write() for it in straight), key=lambda fragment: join([fragment]).cycles))
        if scaling.curves:
            sharing = (True, False) if len(scaling.curves) <= _MOST_CURVES_WRITTEN_OUT else (True,)
            ways = [curved(scaling, timing, shares).write() for shares in sharing]
            fragments.append(min(ways, key=lambda fragment: fragment.cycles))
        return join(fragments)

    without_fpu = FloatScaler if timing.core.shifts_operands else Thumb1FloatScaler
    floats = function([without_fpu(scaling, timing)], FloatCurveScaler)
    if scaling.straight_runs and FpuScaler.suits(scaling, timing.core):
        floats = function(FpuScaler.variants(scaling, timing), FloatCurveScaler).or_without_fpu(floats)
    return {"scale_floats": floats, "scale_integers": function([IntegerScaler(scaling, timing)], IntegerCurveScaler)}
