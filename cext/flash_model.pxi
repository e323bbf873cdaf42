# When each instruction ends, on a core that fetches code and reads constants from flash that makes it wait.

from libc.stdint cimport int32_t, uint16_t

include "flash_cache.pxi"

cdef enum:
    NO_ROW = -2
    QUEUE = 16  # Neither the core nor the prefetcher runs this many words or rows ahead.
    REST_CYCLES = 1000  # Any read of the flash has ended after this long.


@cython.final
cdef class FlashModel:
    """Follows a core through its instructions, each in three calls: `issue`, `read` for any data, and `retire`.

    Make one with `intnn.cores.flash.flash_model`.
    """

    cdef int refill, lookahead, straddle_cycles, width_bits, data_wait, code_wait, prefetch_rows
    cdef bint one_bus, keeps_data_row, hides_nothing
    cdef int64_t flash_start, flash_end  # Nothing waits at other addresses.
    cdef RowCache code_cache, own_data_cache
    cdef RowCache *data_cache

    cdef int64_t now
    cdef int64_t next_address  # An instruction anywhere else is reached by a taken branch.
    cdef int64_t beats  # The running instruction has read this many words of data.

    # The core fetches whole words, ahead of the instruction that runs.
    cdef int64_t next_word, last_wanted_word, bus_free_at
    cdef int64_t word_ready_at[QUEUE]

    # The flash has one port. A read that has begun is never abandoned.
    cdef int64_t port_free_at, code_row, code_row_at, data_row, last_prefetched_row
    cdef int64_t row_ready_at[QUEUE]

    def __cinit__(self, flash, addresses, int refill, int lookahead, bint one_bus, int straddle_cycles):
        self.flash_start, self.flash_end = addresses.start, addresses.stop
        self.refill, self.lookahead, self.one_bus, self.straddle_cycles = refill, lookahead, one_bus, straddle_cycles
        self.width_bits = flash.width.bit_length() - 1
        self.data_wait, self.code_wait = flash.wait_states, flash.wait_states + flash.code_miss_cycles
        self.prefetch_rows, self.keeps_data_row = flash.prefetch_rows, flash.keeps_data_row
        self.hides_nothing = flash.hides_nothing
        open_cache(&self.code_cache, flash.code_cache, flash.width)
        open_cache(&self.own_data_cache, flash.data_cache, flash.width)
        self.data_cache = &self.code_cache if flash.shared_cache else &self.own_data_cache
        self.reset()

    def __dealloc__(self):
        close_cache(&self.code_cache)
        close_cache(&self.own_data_cache)

    def empty_caches(self):
        self.empty()

    def reset(self):
        """It then behaves as a new one would."""
        self.empty()
        self.rest()

    def replay(self, const int32_t[:, ::1] steps, const int32_t[:, ::1] reads):
        """Gives the cycles of each step, with its waits and the refill of a branch to it. The caches stay as they end.

        A step is an instruction's address, size and cycles. A read is a step's index, an address and a size, in order.
        """
        import numpy as np

        if steps.shape[1] != 3 or reads.shape[1] != 3:
            raise ValueError("steps and reads have three columns each")
        result = np.empty(steps.shape[0], np.int64)
        cdef int64_t[::1] cycles = result
        cdef Py_ssize_t step, read = 0
        cdef int64_t began
        for step in range(steps.shape[0]):
            began = self.now
            self.issue(steps[step, 0], steps[step, 1])
            while read < reads.shape[0] and reads[read, 0] == step:
                self.read(reads[read, 1], reads[read, 2])
                read += 1
            self.retire(steps[step, 2])
            cycles[step] = self.now - began
        return result

    cdef void empty(self) noexcept nogil:
        empty_cache(&self.code_cache)
        empty_cache(&self.own_data_cache)
        self.code_row = self.data_row = self.last_prefetched_row = NO_ROW

    cdef void rest(self) noexcept nogil:
        """Time passes in code that is not followed, which then branches to the next step."""
        self.now += REST_CYCLES
        self.next_address = -1

    cdef inline bint in_flash(self, int64_t address) noexcept nogil:
        return self.flash_start <= address < self.flash_end

    cdef inline void issue(self, int64_t address, int size) noexcept nogil:
        cdef int64_t own_word = (address + size - 1) >> 2
        cdef bint straddles = own_word != address >> 2
        cdef bint branched = address != self.next_address
        self.next_address, self.beats = address + size, 0
        self.last_wanted_word = max(own_word, (address + self.lookahead) >> 2)
        if branched or self.one_bus:
            self.bus_free_at = max(self.bus_free_at, self.now - 1)
        if branched:
            self.next_word = address >> 2
            self.now += self.refill
        if self.one_bus:
            while self.next_word <= self.last_wanted_word:
                self.now += self.fetch_word()
        else:
            while self.next_word <= own_word:
                self.fetch_word()
            self.now = max(self.now, self.word_ready_at[own_word & (QUEUE - 1)] - straddles)
            # The queue's last place comes free only as this instruction takes a word out of it.
            self.fetch_ahead(self.last_wanted_word - 1, self.now)
            if self.next_word == self.last_wanted_word and (address & 3) < size:
                self.bus_free_at = max(self.bus_free_at, self.now)
        if branched and straddles:
            self.now += self.straddle_cycles

    cdef inline void read(self, int64_t address, int size) noexcept nogil:
        if not self.in_flash(address):
            return
        cdef int64_t row = address >> self.width_bits, last_row = (address + size - 1) >> self.width_bits
        cdef int64_t beat = self.beats
        if not self.one_bus:
            self.fetch_ahead(self.last_wanted_word, self.now + beat)
        self.now += self.data_delay(row, self.now + beat)
        if last_row != row:
            self.now += self.data_delay(last_row, self.now + beat + 1)
        self.beats += 1

    cdef inline void retire(self, int cycles) noexcept nogil:
        self.now += cycles
        if not self.one_bus:
            self.fetch_ahead(self.last_wanted_word, self.now - 1)

    cdef inline void fetch_ahead(self, int64_t last_word, int64_t until) noexcept nogil:
        while self.next_word <= last_word and self.bus_free_at < until:
            self.fetch_word()

    cdef inline int64_t fetch_word(self) noexcept nogil:
        """Returns how long the bus waited."""
        cdef int64_t row = self.next_word << 2 >> self.width_bits, delay = 0
        if row != self.code_row and self.in_flash(self.next_word << 2):
            delay = self.code_delay(row, self.bus_free_at)
        self.bus_free_at += delay + 1
        self.word_ready_at[self.next_word & (QUEUE - 1)] = self.bus_free_at + self.refill
        self.next_word += 1
        return delay

    cdef inline int64_t code_delay(self, int64_t row, int64_t asked_at) noexcept nogil:
        self.prefetch(asked_at)
        cdef bint prefetched = self.code_row < row <= self.last_prefetched_row
        cdef int64_t ready_at = asked_at
        if not hits(&self.code_cache, row):
            if prefetched:
                ready_at = max(asked_at, self.row_ready_at[row & (QUEUE - 1)])
            else:
                ready_at = self.use_port(asked_at, self.code_wait)
            if ready_at > asked_at:  # The cache keeps only the rows that the core had to wait for.
                keep_row(&self.code_cache, row)
        if not prefetched:
            self.last_prefetched_row = row
        self.code_row, self.code_row_at = row, ready_at
        return ready_at - asked_at

    cdef inline int64_t data_delay(self, int64_t row, int64_t asked_at) noexcept nogil:
        self.prefetch(asked_at)
        if hits(self.data_cache, row) or (self.keeps_data_row and row == self.data_row):
            return 0
        keep_row(self.data_cache, row)
        self.data_row = row
        return self.use_port(asked_at, self.data_wait) - asked_at

    cdef inline void prefetch(self, int64_t until) noexcept nogil:
        """Makes the reads that the prefetcher would have begun by then."""
        cdef int64_t row = self.last_prefetched_row + 1
        while row <= self.code_row + self.prefetch_rows and max(self.code_row_at, self.port_free_at) < until:
            if self.code_row == NO_ROW or line_holding(&self.code_cache, row):
                return
            self.row_ready_at[row & (QUEUE - 1)] = self.use_port(self.code_row_at, self.code_wait)
            self.last_prefetched_row = row
            row += 1

    cdef inline int64_t use_port(self, int64_t asked_at, int wait) noexcept nogil:
        """Returns when the row is there."""
        if self.hides_nothing:  # The core stood still for the last read, so the port is free.
            return asked_at + wait
        self.port_free_at = max(asked_at, self.port_free_at) + wait + 1
        return self.port_free_at - 1
