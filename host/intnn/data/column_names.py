"""What a column's name suggests that it holds."""

import re
from enum import Enum, auto


class Hint(Enum):
    PERSON = auto()
    DEVICE = auto()
    RUN = auto()
    SOME_ID = auto()  # it numbers or names something, but the name does not say what, or has other meanings
    CLOCK = auto()  # whatever its values are
    PERHAPS_A_CLOCK = auto()  # `time` may be a duration, and `ticks` may come from an encoder
    COUNTER = auto()  # it may number the rows, which says nothing of time
    INPUT = auto()  # a physical quantity or a kind of thing
    NONE = auto()


def _set_of(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ID = _set_of("id uid uuid guid identifier no nr num number idx index name code key")
_PLAIN_ID = _set_of("id uid uuid guid identifier")
_NOUNS = {
    Hint.PERSON: _set_of(
        "subject subj patient person participant user username volunteer speaker wearer individual athlete "
        "driver customer animal proband who mrn"
    ),
    Hint.DEVICE: _set_of("device serial mac imei eui deveui dut"),
    Hint.RUN: _set_of("run trial session recording experiment file filename"),
    Hint.SOME_ID: _set_of(
        "unit board node machine engine sensor chip module robot vehicle battery cell bearing motor pump meter "
        "batch lot wafer specimen operator player student worker rec rep repetition episode host hostname tag name "
        "group sub pid dev sn exp take trip flight capture"
    ),
}
_NOUN_PREFIXES = _set_of("test source src log data")
_CLOCK = _set_of("millis micros uptime timestamp epoch unix unixtime systick datetime")
_PERHAPS_A_CLOCK = _set_of(
    "time t ms us µs μs ns s sec secs second seconds msec usec milliseconds microseconds minutes elapsed clock "
    "stamp rtc tick ticks ts utc zeit tiempo"
)
_COUNTER = _set_of("counter seq sequence sample frame packet row line")
_CLOCK_FILLERS = _set_of("since boot start in of sys system rel relative abs device host log pc local cpu count")
_INPUT = _set_of(
    "adc dac raw volt volts voltage v mv current ma amps temp temperature pressure humidity freq frequency hz angle "
    "deg rpm speed distance position pos pwm duty wavelength resistance load force torque power level dose setpoint "
    "x y z age weight height mass length width depth price hour month weekday gear "
    "type kind class category species breed mode model state status activity gesture material colour color "
    "site station location region zone room city country channel product"
)


def hint_of(name: str) -> Hint:
    words = words_in(name)
    joined = "".join(words)
    if joined in ("xvalue", "xaxis"):  # as LabVIEW and oscilloscopes name their time
        return Hint.PERHAPS_A_CLOCK
    # `sensor3` and `t1` are one channel of several, but `ESP32 ID` is not.
    if re.search(r"\d", name) and not _PLAIN_ID & set(words[1:][-1:]):
        return Hint.INPUT if _INPUT & set(words) else Hint.NONE
    if _names_a_clock(words):
        if _CLOCK & set(words):
            return Hint.CLOCK
        if name == "T":  # the usual symbol for a temperature
            return Hint.NONE
        return Hint.PERHAPS_A_CLOCK if _PERHAPS_A_CLOCK & set(words) else Hint.COUNTER
    nouns = {word for word in words if word not in _ID | _NOUN_PREFIXES}
    for hint, known in _NOUNS.items():
        if (nouns and nouns <= known) or joined.removesuffix("id") in known:
            return hint
    if _INPUT & set(words):
        return Hint.INPUT
    every_noun = frozenset().union(*_NOUNS.values())
    if _PLAIN_ID & set(words) or (nouns and nouns <= every_noun):
        return Hint.SOME_ID
    return Hint.NONE


def says_id(name: str) -> bool:
    """Whether the name calls its values numbers or codes, as `unit_no` and `nodeid` do."""
    return bool(_ID & set(words_in(name))) or re.search(r"(?i)\w\wid$|#", name) is not None


def words_in(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-zµμ]+", name)]


def _names_a_clock(words: list[str]) -> bool:
    if words[-1:] == ["timestamp"]:  # ST's app logs a NodeTimestamp, for example.
        return True
    clock_words = _CLOCK | _PERHAPS_A_CLOCK | _COUNTER
    return bool(clock_words & set(words)) and set(words) <= clock_words | _CLOCK_FILLERS | (_ID - _PLAIN_ID)
