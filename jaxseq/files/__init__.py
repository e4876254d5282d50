"""File formats, and the one place where files are read and written.

## Tables

- Cells are separated by commas, semicolons, tabs, spaces or Markdown's bars.
- A number may be `1234.5`, `1234,5`, `1,234.5`, `1.234,5`, `1 234,5` or `1.2345e3`, perhaps with a
  currency's sign.
- The header may be in any case and order, with units as in `x (km)`, under up to 20 title lines.
  It may be left out. A row that starts with `#` and has no data is a comment.
- A row labelled "Subtotal" or "Grand total" is skipped. So is one labelled "total" or "sum", or
  unlabelled, if it equals the sum of the rows above.
- Names come from a column headed `name`, `label`, `city`, `item` or `id`, or a column of words.
- Of a workbook, the sheet that was open is read, or else the first with a table. Hidden rows are
  read, and a message names them. A formula needs its saved value.
- Unicode and the Windows code pages 1252 and 1251 are found without `--encoding`.

## Places and distances

- An angle may be `-4.6`, `4.6° W` or `4°36'W`. The globe's radius is 6,371.0088 km.
- In one cell the latitude is first, as in ISO 6709, but in `POINT (2.35 48.85)` it is last.
  A heading such as `lon/lat` gives another order.
- GeoJSON gives its points, on the globe unless its `crs` is a projection. GPX gives its waypoints,
  or else the points of its routes or tracks.
- A matrix may have names above and to the left, and a triangle may lack its diagonal. OSRM's table
  gives its `durations`, or else its `distances`. Thousands of places read fastest as `.npy`.
- TSPLIB's `EDGE_WEIGHT_TYPE` may be `EUC_2D`, `EXACT_2D`, `CEIL_2D`, `ATT`, `MAN_2D`, `MAX_2D`,
  `GEO`, or `EXPLICIT` in all nine layouts. A field or section that may set a limit is refused.
  `EOF` is optional, so a file that is cut off inside its last number looks whole.

## Job shops

- The standard layout has a line `jobs machines`, and then for each job a line of `machine duration`
  pairs. A job that alone has another number of operations must end in `-1 -1`.
- Taillard's has that first line, a matrix of times and one of machines, with or without the lines
  `Times` and `Machines`.
- Brandimarte's has that first line, perhaps with a third number. A job's line has its count of
  operations, and for each a count of machines and that many pairs.
- Machines count from 0 or 1, and `#` starts a comment. A file may hold several shops, each under a
  line of words. A file that fits two layouts is refused.
- A table's operations run in the order of their numbers, as in `2` or `op2`, or else of their rows.

## Limits

- A file has up to 512 MiB unpacked, or 2 GiB for a data set. A pickle is never loaded.
- A table, GeoJSON or GPX has up to 501,000 lines, another file of instances 10 million, and a sheet
  20 million cells. A line has up to 30 million characters, or 1 million in a corpus.
- Numbers go up to 1e100, with up to 100 decimals in a knapsack.
- A vehicle's capacity is below 2³¹. A demand's decimals beyond about a billionth of the capacity
  are rounded up.
"""

from jaxseq.files.cities import Cities
from jaxseq.files.corpora import Splits, read_splits
from jaxseq.files.graphs import read_graph
from jaxseq.files.points import read_points
from jaxseq.files.tables.any_table import read_columns
from jaxseq.files.tsplib import read_tour, read_tsplib, write_tour
from jaxseq.files.vocabulary import TextTask, Vocabulary, load_text_task, normalised, save_text_task

__all__ = [
    "Cities",
    "Splits",
    "TextTask",
    "Vocabulary",
    "load_text_task",
    "normalised",
    "read_columns",
    "read_graph",
    "read_points",
    "read_splits",
    "read_tour",
    "read_tsplib",
    "save_text_task",
    "write_tour",
]
