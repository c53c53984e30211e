// A square matrix times a vector. A sparse matrix is stored as compressed rows.
#include "linalg.h"

extern "C" void mv_dense(int size, const double* matrix, const double* x, double* y) {
  for (int row = 0; row < size; ++row) y[row] = dot(size, matrix + row * size, x);
}

extern "C" void mv_sparse(int size, const int* starts, const int* columns, const double* values,
                          const double* x, double* y) {
  for (int row = 0; row < size; ++row) {
    int start = starts[row];
    y[row] = sparse_dot(starts[row + 1] - start, values + start, columns + start, x);
  }
}
