"""Data that changes: twelve weekly files, and the check on new rows. Known labels stand in for the person."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs

from benchmarks.common import chosen_sections, load_pool, parser, pool_names, print_table
from fewlabel import Job
from fewlabel.methods.novelty import find_novelty

WEEKS, GROWTH, EDITS, REMOVALS, MAX_ERROR = 12, 1.2, 3, 3, 0.05
EASY_WEEK = 120  # The answers that a week of easy rows should take at most.


@dataclass
class Week:
    answers: int  #: Given this week, those to edited rows included.
    lost_or_moved: int
    certified: float  #: The share of the rows that nobody has answered.
    errors: dict[int, float]  #: The true error of each batch's certified rows, for the batches that have any.


def clusters(n_rows, seed):
    """Return an easy pool: three classes that hardly overlap."""
    return make_blobs(n_rows, centers=4.5 * np.eye(3, 4), random_state=seed)


def weekly_job(X, y, first_rows, folder, seed, *, weeks=WEEKS, batch_size=20, **options):
    """Yield each week of a job on one CSV file, which gains, loses and edits rows and is shuffled every week.

    An edit gives a row the cells and the class of an unused one. Each week, one edit and one removal hit answered rows.
    """
    rng, path = np.random.default_rng(seed), folder / "weekly.csv"
    unused, source, answers, batch_of, n_ids = iter(rng.permutation(len(y))), {}, {}, {}, 0

    def some_ids(count):
        return {rng.choice([key for key in answers if key in source]), *rng.choice(list(source), count - 1)}

    for week in range(weeks + 1):
        edited = some_ids(EDITS) if week else set()
        source |= {key: next(unused) for key in sorted(edited)}
        added = range(n_ids, n_ids := n_ids + (round((GROWTH - 1) * len(source)) if week else first_rows))
        for key in some_ids(REMOVALS) - edited if week else ():
            del source[key]
        source |= {key: next(unused) for key in added}
        ids = rng.permutation(list(source))
        pd.DataFrame(X[[source[key] for key in ids]].round(4)).add_prefix("x").assign(id=ids).to_csv(path, index=False)

        job = Job.open(path, max_error=MAX_ERROR, seed=seed, **options)
        kept = exported(job).query("label_source == 'person'").label.to_dict()
        lost_or_moved = len(kept.items() ^ {(key, label) for key, label in answers.items() if key in source})
        rows, count = job.labeler.status().to_check, 0
        while len(rows := rows or job.labeler.ask(batch_size).tolist()):
            given = {(key := int(job.record(row)["id"])): f"c{y[source[key]]}" for row in rows}
            job.answer(rows, list(given.values()))
            answers, count, rows = answers | given, count + len(rows), []

        batch_of |= dict.fromkeys(added, job.labeler.status().batches[-1].number)
        labeled = exported(job)
        certified = labeled.query("label_source == 'certified'")
        wrong = certified.label != [f"c{y[source[key]]}" for key in certified.index]
        share = len(certified) / max(1, (labeled.label_source != "person").sum())
        yield Week(count, lost_or_moved, share, wrong.groupby(batch_of).mean().to_dict())


def exported(job):
    job.export(path := job.path.with_name("labeled.csv"), listed=False)
    return pd.read_csv(path, index_col="id")


def twelve_weeks(options):
    def line(name):
        jobs = []
        for seed in range(options.seeds):
            X, y = clusters(10 * options.first_rows, seed) if name == "clusters" else load_pool(options.data, name)
            with tempfile.TemporaryDirectory() as folder:
                jobs.append(list(weekly_job(X, y, min(options.first_rows, len(y) // 10), Path(folder), seed)))
        later = [week.answers for job in jobs for week in job[1:]]
        batches = [{batch for week in job for batch in week.errors} for job in jobs]
        false = [{batch for week in job for batch, error in week.errors.items() if error > MAX_ERROR} for job in jobs]
        return (
            name,
            f"{np.mean([job[0].answers for job in jobs]):.0f}",
            f"{np.median(later):.0f} ({min(later)} to {max(later)})",
            f"{sum(count > EASY_WEEK for count in later)} of {len(later)}",
            f"{np.mean([job[-1].certified for job in jobs]):.0%}",
            sum(week.lost_or_moved for job in jobs for week in job),
            f"{sum(map(len, false))} of {sum(map(len, batches))}",
        )

    header = ["Pool", "Answers at first", "A later week", f"Weeks over {EASY_WEEK}", "Certified at the end"]
    header += ["Lost or moved answers", "False certificates"]
    print_table(header, map(line, options.pools))


def new_rows(options):
    """Add 200 rows to 1,000: rows like them, or with 20 or 60 of a class that the 1,000 lack."""

    def alarms(X, y, n_foreign):
        for seed in range(options.draws):
            rng = np.random.default_rng(seed)
            rows = rng.permutation(len(y))
            foreign = y[rows] == (rng.choice(np.flatnonzero(np.bincount(y) >= 60)) if n_foreign else -1)
            pool = np.concatenate([rows[~foreign][: 1200 - n_foreign], rows[foreign][:n_foreign]])
            novelty = find_novelty(X[pool], np.arange(1000), np.arange(1000, 1200), seed)
            yield bool(novelty.far_share or novelty.group)

    def line(name):
        X, y = load_pool(options.data, name)
        return name, *(f"{np.mean(list(alarms(X, y, count))):.0%}" for count in (0, 20, 60))

    print_table(["Pool", "False alarms", "Found: 20 of a new class", "60"], map(line, pool_names(options.data)))


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--pools", nargs="+", default=["clusters", "satellite"], help="for the twelve weeks")
    arguments.add_argument("--first-rows", type=int, default=1000)
    arguments.add_argument("--seeds", type=int, default=4)
    arguments.add_argument("--draws", type=int, default=100, help="for the new rows")
    chosen, sections = chosen_sections(arguments, [twelve_weeks, new_rows])
    for section in sections:
        section(chosen)
