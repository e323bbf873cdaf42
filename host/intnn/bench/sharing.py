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
class Tenant:
    """A program that is known to fit the board alone, and what to do with it once it runs."""

    program: Program
    measure: Callable[[Device], None]
    error: IntnnError | None = None
    notes: list[str] = field(default_factory=list)


@dataclass
class _Visit:
    image: Image
    waiting: deque[Tenant]


def run_tenants(tenants: Sequence[Tenant], board: Board, options: Options) -> IntnnError | None:
    """They run in order, so put those that are trusted first. Returns any error that is the board's and no tenant's."""
    visits = deque(_packed(tenants, board))
    while visits:
        visit, started = visits.popleft(), False
        programs = visit.image.programs
        try:
            with start(visit.image, options) as device:
                started = True
                suspects = _measure_while_sound(visit, device)
        except IntnnError as error:
            if started or not any(program.objects for program in programs):
                for tenant in (tenant for each in (visit, *visits) for tenant in each.waiting):
                    tenant.error = error
                return error if started else None
            visits.extendleft(reversed(list(_apart(visit, error))))
            continue
        if visit.waiting:
            visits.appendleft(visit)
        visits.extend(_visit([tenant], board) for tenant in suspects)
    return None


def _measure_while_sound(visit: _Visit, device: Device) -> list[Tenant]:
    """Stops when the device has to be started anew. Returns the tenant that saw it fail, if others may be to blame."""
    while visit.waiting:
        tenant = visit.waiting.popleft()
        view, tenant.error = device.for_program(tenant.program), None
        try:
            tenant.measure(view)
        except IntnnError as error:
            tenant.error = error
        if view.failure:
            others = [program for program in visit.image.programs if program is not tenant.program]
            crowded = isinstance(view.failure, StackOverflowError) and others
            meddled = tenant.program.objects and any(it.objects not in ((), tenant.program.objects) for it in others)
            return [tenant] if crowded or meddled else []
        # Foreign code may have written anywhere in the RAM, and may keep state that the next tenant must not inherit.
        if tenant.program.objects and visit.waiting and not device.reboot():
            break
    return []


def _apart(visit: _Visit, error: IntnnError) -> Iterator[_Visit]:
    """An image with foreign code did not start, as when a constructor crashes on the PC. Each is then tried alone."""
    if len(visit.image.programs) == 1:
        visit.waiting[0].error = error
        return
    yield from _packed([tenant for tenant in visit.waiting if not tenant.program.objects], visit.image.board)
    yield from (_visit([tenant], visit.image.board) for tenant in visit.waiting if tenant.program.objects)


def _packed(tenants: Sequence[Tenant], board: Board) -> list[_Visit]:
    """Only the linker knows what fits. All are tried at once, and then each goes into the first image with room."""
    if tenants and isinstance(together := _tried(tenants, board), _Visit):
        return [together]
    visits: list[_Visit] = []
    for tenant in tenants:
        obstacle = None
        for place, visit in enumerate(visits):
            if isinstance(joined := _tried([*visit.waiting, tenant], board), _Visit):
                visits[place] = joined
                break
            obstacle = obstacle or joined
        else:
            visits.append(_visit([tenant], board))
        if obstacle:
            why = "it would not link with the other code" if isinstance(obstacle, ToolError) else obstacle
            tenant.notes.append(f"it ran in another image: in the first, {why}")
    return visits


def _tried(tenants: Sequence[Tenant], board: Board) -> _Visit | IntnnError:
    try:
        return _visit(tenants, board)
    except (DoesNotFit, NameClashError, ToolError) as error:
        return error


def _visit(tenants: Sequence[Tenant], board: Board) -> _Visit:
    return _Visit(build_shared_image([tenant.program for tenant in tenants], board), deque(tenants))
