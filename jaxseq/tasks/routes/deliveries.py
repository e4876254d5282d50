"""A delivery list: a table of places with their demands, their times, and the fleet's limits."""

import re
from fractions import Fraction

from jaxseq._support.errors import InputError
from jaxseq.files import places
from jaxseq.files.cities import check_city_count, with_distances
from jaxseq.files.disk import listed
from jaxseq.files.inputs import Input
from jaxseq.files.tables import columns
from jaxseq.files.tables.columns import GLOBE, PLANE, UNIT, Columns, Roles
from jaxseq.files.tables.numerals import parse_amount
from jaxseq.tasks.routes.demands import countable
from jaxseq.tasks.routes.instance import Customers
from jaxseq.tasks.routes.timetables import TIMES, WINDOW, Timetable, read_timetable

_VEHICLE = r"(vehicle|truck|van|car|driver|courier|route|salesm[ae]n|fleet)"
_LOAD = r"(.*[\W_])?(demand|load|quantity|qty|parcel|package|pallet|weight|volume)s?"
_IN_TIME = r"([\W_]+(s|secs?|seconds|mins?|minutes|h|hrs?|hours)\W?)?"
_KM = r"([\W_]+km\W?)?"
_DEMAND: Roles = {"demand": (f"demands?{UNIT}", _LOAD + UNIT)}
_FLEET: Roles = {
    "capacity": (
        rf"((max|{_VEHICLE}s?)[\W_]?)*(capacity|cap|payload){UNIT}",
        rf"({_VEHICLE}[\W_]?)?max(imum)?[\W_]?(load|weight){UNIT}",
    ),
    "vehicles": (
        rf"(n|no|nr|num|number|max|total|available)[\W_]*(of[\W_]?)?{_VEHICLE}s?",
        rf"{_VEHICLE}s?[\W_]?(count|available|limit)|fleet([\W_]?size)?",
        r"vehicles|trucks|vans|drivers|couriers|salesmen",
    ),
    "max_distance": (rf"max(imum)?[\W_]?({_VEHICLE}[\W_]?)?(dist(ance)?|length|km){_KM}",),
    "max_duration": (rf"max(imum)?[\W_]?(({_VEHICLE}|shift)[\W_]?)?(duration|time){_IN_TIME}",),
}
# No search keeps to what such a heading names, if it is not one of the roles above.
_OTHER_LIMIT = (
    r"(.*[\W_])?(max(imum)?|limits?|capacity|fleet|deadline|due|earliest|latest|ready|windows?|tw"
    r"|shift|demands?|pick[\W_]?ups?|backhauls?|skills?|preceden(ce|t)|predecessors?|release"
    r"|range|autonomy|cut[\W_]?off|curfew|(working|driving)[\W_]?(hours|time)|breaks?|reloads?"
    r"|speed|vehicles|required[\W_]?vehicle|allowed)([\W_\d].*)?"
)
_MOST_STOPS = r"max(imum)?[\W_](stop|visit|customer|order)s([\W_].*)?"
_DEPOT = re.compile(r"(?<![^\W\d_])(depot|dépôt|warehouse)(?![^\W\d_])", re.IGNORECASE)
_YES, _NO = {"1", "true", "yes", "y", "x"}, {"", "0", "false", "no", "n"}


def has_demands(source: Input) -> bool:
    """Whether a table names places and demands. A weight beside a value is no demand."""
    header = _header(source)
    return bool(columns.headed(header, _DEMAND["demand"][: 1 if _has_values(header) else 2]))


def poses_routes(source: Input) -> bool:
    """Whether a table of places comes with a limit that one plain tour would not keep to."""
    header = _header(source)
    if not header or (_has_values(header) and not has_demands(source)):
        return False
    limits = [*TIMES["due"], *WINDOW["window"][:1], *_FLEET["vehicles"]]
    limits += [*_FLEET["max_distance"], *_FLEET["max_duration"], _MOST_STOPS]
    limits += [*_FLEET["capacity"], TIMES["ready"][0]] if has_demands(source) else []
    return (source.capacity, source.speed) != (None, None) or bool(columns.headed(header, limits))


def read_deliveries(source: Input) -> tuple[Customers, str]:
    """The instance, and how it was read, in words. Without demands, there is one vehicle."""
    if found := places.named_places(source):
        for roles in (_FLEET, _DEMAND, WINDOW, TIMES):
            found.add(roles)
    if not found or (
        "demand" not in found.places and (source.capacity is not None or not poses_routes(source))
    ):
        advice = "say what each column holds, as in --columns name,x,y,demand,ready,due,service"
        raise InputError(f"{source}: routes need places and their demands", advice, "columns")
    check_city_count(len(found.rows), str(source))
    demands, depot = _demands_and_depot(found)
    found.check_no_other([_OTHER_LIMIT])
    cities = with_distances(places.read_places(source, found), source.distances)
    timetable = read_timetable(source, found, cities, depot)

    capacity, vehicles = Fraction(1), found.constant("vehicles")
    if "demand" in found.places:
        stated = found.constant("capacity") if source.capacity is None else None
        capacity = source.capacity_or(stated, found.cells(*found.places))
    elif vehicles is None:
        vehicles = Fraction(1)
    if vehicles is not None and (vehicles.denominator > 1 or not vehicles):
        raise InputError(f"{source}: {float(vehicles):g} is no number of vehicles")
    customers = Customers.from_numbers(
        cities,
        *countable(demands, capacity),
        depot,
        timetable.times,
        None if vehicles is None else int(vehicles),
        _max_length(found, timetable),
        pace=timetable.pace,
        times_of_day=timetable.times_of_day,
    )
    return customers, f"{found.account()}, {found.rows[depot][0].rpartition(', ')[2]} as the depot"


def _header(source: Input) -> list[str]:
    """That of a table of places; or for any other input, none."""
    header = source.headings or []
    if not header and source.array is None:
        start = columns.find_header(table := places.place_table(source), [PLANE, GLOBE])
        header = [] if start is None else table.top[start][1]
    return header if columns.named_layouts(header, [PLANE, GLOBE]) else []


def _has_values(header: list[str]) -> bool:
    return bool(columns.headed(header, [f"(item[_ ])?(v|value|profit)s?{UNIT}"]))


def _demands_and_depot(found: Columns) -> tuple[list[Fraction], int]:
    rows = [(where, ["0"]) for where, _ in found.rows]
    if "demand" in found.places:
        rows = found.table.plain(found.cells("demand"), found.cells(*found.places))
    try:
        demands = [parse_amount(cell or "0", "demand", where) for where, [cell] in rows]
    except InputError as error:
        heading = found.called(found.places["demand"])
        raise InputError(error.cause, f"{heading} must hold each demand as a number") from None
    depot = _depot(found, [row for row, demand in enumerate(demands) if not demand])
    for row, (where, [cell]) in enumerate(rows):
        if not cell and row != depot:
            raise InputError(f"{where}: the demand is missing")
    return demands, depot


def _depot(found: Columns, idle: list[int]) -> int:
    """The row that is marked or called so; or else the first or only one of the `idle` rows."""
    name, marked = found.table.name, []
    for i in columns.headed(found.header, [r"is[\W_]?depot|depot([\W_]?(id|name|no))?\??"]):
        cells = [cell.lower() for cell in found.column(i)]
        if set(cells) <= _YES | _NO and set(cells) & _NO:
            found.places["is_depot"] = i
            marked = [row for row, cell in enumerate(cells) if cell in _YES]
        elif len(named := set(cells) - {""}) > 1:
            cause = f"{name}: {found.called(i)} names {len(named)} depots"
            raise InputError(cause, "routes start from one, so give each depot a file")
    called = [row for row, (_, cells) in enumerate(found.rows) if any(map(_DEPOT.search, cells))]
    depots = marked or sorted({*idle} & {*called}) or called[: len(called) == 1 and not idle]
    if len(depots) > 1:
        lines = listed(found.rows[row][0].rpartition(", ")[2] for row in depots)
        raise InputError(f"{name}: there are several depots ({lines}), and routes start from one")
    if len(depots := depots or (idle[:1] if 0 in idle else idle)) != 1:
        cause = f"{name}: one row must be the depot, and {len(depots)} could be"
        raise InputError(cause, "call it depot, and give it no demand")
    return depots[0]


def _max_length(found: Columns, timetable: Timetable) -> float | None:
    """`Customers` limits the journeys and the service together, without the waits."""
    (ready, _, service), limits = timetable.times.T, []
    if (distance := found.constant("max_distance")) is not None:
        if service.any():
            raise found.refusal(found.places["max_distance"], " beside service times")
        limits.append(float(distance) * timetable.pace)
    if (duration := found.constant("max_duration")) is not None:
        column = found.places["max_duration"]
        if ready.any():
            raise found.refusal(column, " beside ready times")
        limits.append(timetable.in_unit(float(duration), found.header[column]))
    return min(limits, default=None)
