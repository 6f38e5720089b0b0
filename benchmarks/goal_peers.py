"""The tools that make the same claims as fewlabel's goals, each with known labels standing in for the person."""

import numpy as np


def bargain_left_to_machine(guesses, scores, truth, max_error, seed):
    """Return the share of rows that BARGAIN leaves to the machine, and the share of all labels that are wrong."""
    from BARGAIN import BARGAIN_A, Oracle, Proxy

    class Machine(Proxy):
        def proxy_func(self, row):
            return guesses[row], scores[row]

    class Person(Oracle):
        def oracle_func(self, row, guess):
            return guess == truth[row], truth[row]

    # It breaks ties in the order of the rows, and a file may be sorted by class.
    rows = np.random.default_rng(seed).permutation(len(truth))
    machine, person = Machine(verbose=False, max_workers=1), Person(verbose=False, max_workers=1)
    cascade = BARGAIN_A(machine, person, target=1 - max_error, delta=0.05, verbose=False, seed=seed)
    labels, asked = cascade.process(rows, return_oracle_usage=True)
    return 1 - np.mean(asked), np.mean(np.array(labels) != truth[rows])


def screen_with_buscarpy(texts, sought, recalls, batch, seed):
    """Return, for each recall, the share of rows read when buscarpy says to stop, and the recall reached.

    Rows come at random until both kinds have turned up. From then on a linear SVM on TF-IDF picks the likeliest.
    """
    from buscarpy import calculate_h0
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.svm import LinearSVC

    X = TfidfVectorizer(sublinear_tf=True).fit_transform(texts)
    unread, read, stops = np.random.default_rng(seed).permutation(len(sought)), np.empty(0, dtype=int), {}
    while len(stops) < len(recalls):
        if len(set(sought[read])) > 1:
            model = LinearSVC(class_weight="balanced", random_state=seed).fit(X[read], sought[read])
            unread = unread[np.argsort(-model.decision_function(X[unread]), kind="stable")]
        read, unread = np.concatenate([read, unread[:batch]]), unread[batch:]
        for recall in set(recalls) - stops.keys():
            if not len(unread) or calculate_h0(sought[read].astype(int), len(sought), recall) < 0.05:
                stops[recall] = len(read) / len(sought), sought[read].sum() / sought.sum()
    return [stops[recall] for recall in recalls]


def ppi_intervals(guesses, truth, n_answers, seed):
    """Return ppi-python's 95% interval for each class's share, from a uniform sample of rows and everyone's guess."""
    from ppi_py import ppi_mean_ci

    sample, rest = np.split(np.random.default_rng(seed).permutation(len(truth)), [n_answers])
    intervals = {}
    for name in np.unique(truth).tolist():
        is_true, is_guess = (truth == name).astype(float), (guesses == name).astype(float)
        low, high = ppi_mean_ci(is_true[sample], is_guess[sample], is_guess[rest], alpha=0.05)
        intervals[name] = low.item(), high.item()
    return intervals
