"""The sections of an ablation. Size 0 is what can be had without any sensor."""

from functools import partial

from engagekit.analysis.report import score_tables, tidy
from engagekit.analysis.report.blocks import MISSING, Block, Chart, Details, Fields, Section, Table
from engagekit.analysis.report.page import note
from engagekit.analysis.report.score_charts import draw_burden


def ablation_sections(result: Fields) -> list[Section]:
    choices = [[entry["size"], *map(", ".join, entry["chosen_per_fold"])] for entry in result["sizes"]]
    folds = [f"Fold {number}" for number in range(1, len(choices[0]))]
    caption = (
        "The band is a 95% interval over people. The best dash of a size was picked by looking at the test "
        "people, so it is too good: report the line."
    )
    blocks: list[Block] = [
        *map(note, score_tables.notes_of(result)),
        Chart(partial(draw_burden, result, *tidy.size_zero(result)), caption, "burden"),
        _sizes(result),
        Details("What each fold chose", [Table(["Size", *folds], choices, name="choices")]),
    ]
    design, finding = score_tables.design_in_words(result), result.get("conclusion", "")
    return [
        Section("Accuracy against burden", blocks, design, finding=finding),
        *score_tables.comparisons(result),
        *score_tables.methods(result),
    ]


def _sizes(result: Fields) -> Table:
    reference, bare = tidy.size_zero(result)
    rows = [[0, f"{reference} (no sensor)", MISSING, 0, *score_tables.headline_cells(bare)]]
    for entry in (*result["sizes"], {**result["best"], "size": "any"}):
        agreed = f"{entry['chosen_in_folds']} of {len(entry['chosen_per_fold'])}"
        about = entry["size"], ", ".join(entry["subset"]), agreed, len(entry["devices"])
        rows.append([*about, *score_tables.headline_cells(entry)])
    columns = [
        "Size",
        "Most often chosen",
        "In folds",
        "Devices",
        *score_tables.headline_metrics(bare).values(),
    ]
    caption = score_tables.headline_caption(bare)
    title = f"{result['model']} by {result['by']}: chosen with training people, scored on the others"
    # A terminal has room for the names of the sensors or for every metric, not for both.
    kept = [i for i, column in enumerate(columns) if column not in ("Devices", "ROC AUC")]
    brief = Table(
        [columns[i] for i in kept],
        [[row[i] for i in kept] for row in rows],
        score_tables.headline_caption(bare, without="roc_auc"),
        title,
    )
    return Table(columns, rows, caption, title, name="sizes", records=tidy.score_records(result), brief=brief)
