from products import doubles, integers, mv_dense, mv_sparse

SIZE, STRIDE = 128, 2


def test_mv_dense(benchmark):
    matrix, y = doubles([3] * SIZE * SIZE), doubles([0] * SIZE)
    benchmark(mv_dense, SIZE, matrix, doubles([2] * SIZE), y)
    assert set(y) == {6 * SIZE}


def test_mv_sparse(benchmark):
    columns, y = integers([*range(0, SIZE, STRIDE)] * SIZE), doubles([0] * SIZE)
    starts = integers(range(0, len(columns) + 1, SIZE // STRIDE))
    benchmark(mv_sparse, SIZE, starts, columns, doubles([3] * len(columns)), doubles([2] * SIZE), y)
    assert set(y) == {6 * SIZE / STRIDE}
