"""Suite 3's shipped results. Nothing is played."""

from crowd_lab.benchmark.suite import learners as track
from crowd_lab.benchmark.suite import tables
from crowd_lab.benchmark.suite.cells import find_suite
from crowd_lab.benchmark.suite.scores import best_built_in
from docs.tables.common import table

SUITE = find_suite(3)


def scores() -> str:
    result, shipped, rows = SUITE.results, SUITE.shipped(), []
    policies = [name for name in SUITE.policies if name != "uniform"]
    for cell in result["table"]:
        own = {row["policy"]: row for row in shipped if row["cell"] == cell["cell"]}
        entries = (
            f"{own[name]['score']:z.2f} ± {own[name]['score_se']:.2f}" if name in own else ""
            for name in policies
        )
        room = best_built_in(SUITE.cells[cell["cell"]], shipped)["headroom"]
        ends = (f"{figure:z.3f}" for figure in (cell["floor"], cell["ceiling"], room))
        rows.append([cell["cell"], *entries, *ends])
    roomy = sum(float(row[-1]) >= 0.01 for row in rows)
    caption = (
        "Scores, ± their standard errors. The last three columns are in accuracy, or in the cell's "
        f"loss. {roomy} of the {len(rows)} cells have a point of room between the best policy and "
        f"the ceiling. {tables.credits(result['table'])}"
    )
    header = ["Cell", *(f"`{name}`" for name in policies), "Floor", "Ceiling", "Room"]
    return table(header, rows, caption)


def learners() -> str:
    own = track.table(track.shipped())
    return table([name.capitalize() for name in own.header], own.lines, own.caption, 2)
