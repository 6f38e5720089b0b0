"""How often does a Clopper-Pearson bound pass labels that are just too poor, if it is checked after every answer?

The chances are exact: no job is simulated.
"""

import numpy as np
from scipy.stats import binom

from benchmarks.common import print_table


def chance_of_a_pass(looks, max_error=0.05, alpha=0.05):
    """Return the chance that the bound passes at any of the `looks`, where each label is wrong with `max_error`.

    A look is a number of answers. The bound passes where so few errors have a chance of at most `alpha`.
    """
    looks = set(looks)
    unpassed, passed = np.ones(1), 0.0  # The chance of each count of errors, with no pass so far.
    for answers in range(1, max(looks) + 1):
        unpassed = np.convolve(unpassed, [1 - max_error, max_error])
        if answers in looks:
            too_few = int(binom.ppf(alpha, answers, max_error))
            passed += unpassed[:too_few].sum()
            unpassed[:too_few] = 0
    return passed


def main():
    rows = (
        [f"{n:,}", f"{chance_of_a_pass([n]):.1%}", f"{chance_of_a_pass(range(1, n + 1)):.1%}"]
        for n in (300, 1000, 3000)
    )
    print_table(["Answers", "Checked once, at the end", "Checked after every answer"], rows)


if __name__ == "__main__":
    main()
