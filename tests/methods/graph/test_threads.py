import pickle

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from fewlabel import Labeler
from fewlabel.methods.graph import rule, threads


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["internal_api"] == "openblas"}


def test_overlapping_limits_leave_the_threads_as_they_were():
    threads._controller.cache_clear()
    with threadpool_limits(2, "blas"):
        before, first, second = blas_threads(), threads.one_thread(), threads.one_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() <= {1}
        second.__exit__(None, None, None)
        assert blas_threads() == before


def test_a_model_that_is_sent_to_a_worker_predicts_the_same_on_any_number_of_threads():
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2000, 16)), rng.normal(size=(rule.BLOCK_ROWS + 1000, 16))
    labeler = Labeler(X, max_error=None, random_state=0)
    labeler.tell(range(300), X[:300, :10].argmax(axis=1))
    sent = pickle.dumps(labeler.predictor())

    def chances(n_threads):
        with threadpool_limits(n_threads, "blas"):
            return pickle.loads(sent).guesses(new)[2]

    np.testing.assert_array_equal(chances(1), chances(2))
