"""Small jobs with easy classes. Each function returns a job and its rows' true labels."""

import numpy as np
import pandas as pd
from PIL import Image

from fewlabel.job.job import Job

#: A lax level keeps audits short.
QUICK = {"max_error": 0.2, "budget": 50}
SPECIES = ["finch", "owl", "swan"]
TOPICS = {
    "top_up_failed": "my top up was declined and the money never arrived",
    "lost_card": "somebody stole the wallet with the card in it",
    "exchange_rate": "which rate do you charge for euros and dollars",
}


def table_job(folder, classes=SPECIES, n_rows=300, declare=True, **options):
    rng = np.random.default_rng(0)
    codes = rng.integers(len(classes), size=n_rows)
    truth = [classes[code] for code in codes]
    frame = pd.DataFrame(
        {
            "ring": [f"{row:05}" for row in range(n_rows)],
            "wing": (10 * codes + rng.normal(size=n_rows)).round(3),
            "beak": (10 * (codes % 2) + rng.normal(size=n_rows)).round(3),
        }
    )
    for role in ("predictions", "prior_column"):
        if role in options:
            frame[options[role]] = truth
    if "score" in options:
        frame[options["score"]] = rng.uniform(0.5, 1, n_rows).round(6)
    frame.to_csv(folder / "birds.csv", index=False)
    declared = {"classes": list(classes)} if declare else {}
    return Job.open(folder / "birds.csv", **QUICK | declared | options), truth


def text_job(folder, topics=TOPICS, n_rows=300, **options):
    rng = np.random.default_rng(0)
    truth = rng.choice(list(topics), n_rows).tolist()
    openings = rng.choice(["Hello,", "Please help:", "Hi there,", "Good morning,", "Urgent!"], n_rows)
    texts = [f"{openings[row]} {topics[label]} (ticket {row})" for row, label in enumerate(truth)]
    pd.DataFrame({"message": texts}).to_csv(folder / "messages.csv", index=False)
    return Job.open(
        folder / "messages.csv", **QUICK | {"classes": list(topics), "text_model": "tfidf"} | options
    ), truth


def pixels(n_rows):
    """Return pictures that are mostly red, green or blue, and those names."""
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=n_rows)
    values = rng.integers(60, size=(n_rows, 8, 12, 3)) + 180 * np.eye(3)[codes][:, None, None]
    return values.astype(np.uint8), [["red", "green", "blue"][code] for code in codes]


def image_job(folder, n_rows=300, names=None, **options):
    values, truth = pixels(n_rows)
    names = [*(names or []), *(f"{row}.png" for row in range(len(names or []), n_rows))]
    for name, picture in zip(names, values, strict=True):
        Image.fromarray(picture).save(folder / name)
    pd.DataFrame({"photo": names}).to_csv(folder / "photos.csv", index=False)
    np.save(folder / "vectors.npy", values.reshape(n_rows, -1))
    given = {"classes": ["red", "green", "blue"], "embeddings": folder / "vectors.npy"}
    return Job.open(folder / "photos.csv", **QUICK | given | options), truth


def teach(job, truth, count):
    """Answer some questions behind the page's back."""
    rows = job.labeler.ask(count).tolist()
    job.answer(rows, [truth[row] for row in rows], by="earlier")
    return rows
