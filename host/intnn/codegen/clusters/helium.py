"""A detector for Helium, which gathers eight codes in one instruction: the terms of a cut, or eight residuals."""

import numpy as np

from intnn.codegen.assembly.operands import Address, Pooled, PostIndexed, Register
from intnn.codegen.clusters.writer import CODE_BYTES, DistanceWriter
from intnn.codegen.graph.helium import VECTOR_BYTES, vector_address
from intnn.codegen.graph.loops import in_batches, stepping
from intnn.model.arrays import Integers

_LANES = VECTOR_BYTES // CODE_BYTES
_CODES, _CONSTANTS, _EVEN_SUMS, _ODD_SUMS, _PRODUCTS = "q0", "q1", "q2", "q3", "q4"
_VECTORS_PER_PASS = 8


class HeliumDistance(DistanceWriter):
    name = "Helium cluster"

    def cut_terms(self) -> Integers:
        """Each vector of weights comes after a vector of its codes' offsets."""
        parts = _in_vectors(CODE_BYTES * self.op.cut_inputs), _in_vectors(self.op.cut_weights)
        return np.concatenate(parts, axis=2).reshape(self.op.cuts, -1)

    def sum_cut(self, total: Register) -> None:
        for vector in range(_in_vectors(self.op.cut_inputs).shape[1]):
            at = 2 * VECTOR_BYTES * vector
            self._gather(Address(self.table.register, at))
            self.code.emit("vldrh.u16", _CONSTANTS, Address(self.table.register, at + VECTOR_BYTES))
            self.code.emit("vmladava.s16" if vector else "vmladav.s16", total, _CODES, _CONSTANTS)

    def cluster_terms(self) -> Integers:
        """For each eight residuals, a vector of weights for each term, and then their biases."""
        constants = np.concatenate([self.op.weights.swapaxes(1, 2), self.op.biases[:, None]], axis=1)
        return _in_vectors(constants).swapaxes(1, 2).reshape(self.op.clusters, -1)

    def add_residuals(self) -> None:
        """The sum of squares has 64 bits, and the faults take its upper word."""
        code, inputs = self.code, self.op.residual_inputs
        whole, rest = divmod(len(inputs), _LANES)
        # A whole vector's own codes lie side by side, but a last one that is not full must not read past the end.
        offsets = _in_vectors(CODE_BYTES * inputs.T).swapaxes(0, 1)
        listed = np.append(offsets[:whole, 1:], offsets[whole:])
        upper, places = code.registers.take_from(["r5", "r7"]), code.registers.take()
        code.constant(upper, 0)
        self.table.move_to(0)
        if listed.size:
            code.emit("ldr", places, Pooled(len(code.data), code.data_label))
            code.data += listed.astype("<u2").tobytes()
        if whole:
            with code.registers.temporary() as own:
                code.emit("mov", own, self.codes.register)
                code.add_constant(own, CODE_BYTES * int(inputs[0, 0]))
                with stepping(code, whole):
                    self._add_vector(own, places, upper)
        if rest:
            self._add_vector(None, places, upper)
        code.add(self.faults, upper)
        self.check_overflow()
        code.registers.release(upper, places)

    def _add_vector(self, own: Register | None, places: Register, upper: Register) -> None:
        code, constants = self.code, PostIndexed(self.table.register, VECTOR_BYTES)
        for term in range(self.op.residual_inputs.shape[1]):
            if own and not term:
                code.emit("vldrh.u16", _CODES, PostIndexed(own, VECTOR_BYTES))
            else:
                self._gather(PostIndexed(places, VECTOR_BYTES))
            code.emit("vldrh.u16", _CONSTANTS, constants)
            for half, sums in ("b", _EVEN_SUMS), ("t", _ODD_SUMS):
                code.emit(f"vmull{half}.s16", _PRODUCTS if term else sums, _CODES, _CONSTANTS)
                if term:
                    code.registers.touched.add(_PRODUCTS)
                    code.emit("vadd.i32", sums, sums, _PRODUCTS)
        # A shifted sum may wrap round in 16 bits, but adding the bias then brings it back.
        code.emit("vshrnb.i32", _CODES, _EVEN_SUMS, self.op.shift)
        code.emit("vshrnt.i32", _CODES, _ODD_SUMS, self.op.shift)
        code.emit("vldrh.u16", _CONSTANTS, constants)
        code.emit("vadd.i16", _CODES, _CODES, _CONSTANTS)
        code.emit("vmlaldava.s16", self.score, upper, _CODES, _CODES)

    def _gather(self, offsets: Address | PostIndexed) -> None:
        self.code.emit("vldrh.u16", _CONSTANTS, offsets)
        self.code.emit("vldrh.u16", _CODES, Address(self.codes.register, _CONSTANTS))

    def check_range(self) -> None:
        code, whole = self.code, self.inputs // _LANES
        if whole:
            with code.registers.temporary() as least, code.registers.temporary() as greatest:
                code.constant(least, 1)
                code.constant(greatest, self.op.top - 1)
                for vectors in in_batches(code, whole, _VECTORS_PER_PASS, (self.codes, VECTOR_BYTES)):
                    for vector in vectors:
                        code.emit("vldrh.u16", _CODES, vector_address(self.codes, VECTOR_BYTES * vector))
                        code.emit("vminv.u16", least, _CODES)
                        code.emit("vmaxv.u16", greatest, _CODES)
                # Either can only have moved outwards, so they are as far apart as before only if neither has moved.
                code.subtract(greatest, least)
                code.add_constant(greatest, 2 - self.op.top)
                code.add(self.faults, greatest)
        self.check_codes(whole * _LANES, _LANES)


def _in_vectors(values: Integers) -> Integers:
    """Pads the last axis with zeros, and parts it into vectors."""
    padded = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, -values.shape[-1] % _LANES)])
    return padded.reshape(*values.shape[:-1], -1, _LANES)
