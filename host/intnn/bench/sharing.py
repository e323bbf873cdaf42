"""Runs many programs on one board, in as few images as will hold them. What goes wrong with one loses no other."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from intnn.errors import IntnnError, ToolError
from intnn.image.board import Board
from intnn.image.build import DoesNotFit, Image, NameClashError, build_shared_image
from intnn.image.program import Program
from intnn.link.channel import StackOverflowError
from intnn.targets.device import Device
from intnn.targets.options import Options
from intnn.targets.start import start


@dataclass(eq=False)
class QueuedProgram:
    """A program that is known to fit the board alone, and what to do with it once it runs."""

    program: Program
    measure: Callable[[Device], None]
    error: IntnnError | None = None
    notes: list[str] = field(default_factory=list)


@dataclass
class _ImageQueue:
    """An image, and those of its programs that have yet to run."""

    image: Image
    waiting: deque[QueuedProgram]


def run_programs(entries: Sequence[QueuedProgram], board: Board, options: Options) -> IntnnError | None:
    """They run in order, so put the trusted ones first. Returns any error that is the board's and no program's."""
    queues = deque(_packed(entries, board))
    while queues:
        queue, started = queues.popleft(), False
        programs = queue.image.programs
        try:
            with start(queue.image, options) as device:
                started = True
                to_retry = _measure_while_sound(queue, device)
        except IntnnError as error:
            if started or not any(program.objects for program in programs):
                for entry in (entry for each in (queue, *queues) for entry in each.waiting):
                    entry.error = error
                return error if started else None
            queues.extendleft(reversed(list(_apart(queue, error))))
            continue
        if queue.waiting:
            queues.appendleft(queue)
        queues.extend(_queue_of([entry], board) for entry in to_retry)
    return None


def _measure_while_sound(queue: _ImageQueue, device: Device) -> list[QueuedProgram]:
    """Stops when the device has to be started anew. Returns the program that saw it fail, if others may be to blame."""
    while queue.waiting:
        entry = queue.waiting.popleft()
        view, entry.error = device.for_program(entry.program), None
        try:
            entry.measure(view)
        except IntnnError as error:
            entry.error = error
        if view.failure:
            others = [program for program in queue.image.programs if program is not entry.program]
            lacked_room = isinstance(view.failure, StackOverflowError) and others
            # Its set-up call also ran the static constructors of any other foreign code in the image.
            own = entry.program.objects
            ran_other_code = own and any(it.objects not in ((), own) for it in others)
            return [entry] if lacked_room or ran_other_code else []
        # Foreign code may have written anywhere in the RAM, and may keep state that the next program must not inherit.
        if entry.program.objects and queue.waiting and not device.reboot():
            break
    return []


def _apart(queue: _ImageQueue, error: IntnnError) -> Iterator[_ImageQueue]:
    """An image with foreign code did not start, as when a constructor crashes on the PC. Each is then tried alone."""
    if len(queue.image.programs) == 1:
        queue.waiting[0].error = error
        return
    yield from _packed([entry for entry in queue.waiting if not entry.program.objects], queue.image.board)
    yield from (_queue_of([entry], queue.image.board) for entry in queue.waiting if entry.program.objects)


def _packed(entries: Sequence[QueuedProgram], board: Board) -> list[_ImageQueue]:
    """Only the linker knows what fits. All are tried at once, and then each goes into the first image with room."""
    if entries and isinstance(together := _tried(entries, board), _ImageQueue):
        return [together]
    queues: list[_ImageQueue] = []
    for entry in entries:
        obstacle = None
        for place, queue in enumerate(queues):
            if isinstance(joined := _tried([*queue.waiting, entry], board), _ImageQueue):
                queues[place] = joined
                break
            obstacle = obstacle or joined
        else:
            queues.append(_queue_of([entry], board))
        if obstacle:
            why = "it would not link with the other code" if isinstance(obstacle, ToolError) else obstacle
            entry.notes.append(f"it ran in another image: in the first, {why}")
    return queues


def _tried(entries: Sequence[QueuedProgram], board: Board) -> _ImageQueue | IntnnError:
    try:
        return _queue_of(entries, board)
    except (DoesNotFit, NameClashError, ToolError) as error:
        return error


def _queue_of(entries: Sequence[QueuedProgram], board: Board) -> _ImageQueue:
    return _ImageQueue(build_shared_image([entry.program for entry in entries], board), deque(entries))
