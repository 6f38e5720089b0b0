from threadpoolctl import threadpool_info, threadpool_limits

from fewlabel.methods.graph import threads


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
